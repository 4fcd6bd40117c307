"""`spotcheck stack`"""

from typing import Any

import click

from spotcheck.catalog.recipe import TOPS
from spotcheck.options import SPECS
from spotcheck_tui.cli.improving import improve, show_option
from spotcheck_tui.cli.run import detach_option
from spotcheck_tui.cli.shared import (
    ascii_option,
    engine_options,
    json_option,
    run_argument,
    split_lists,
    to_options,
)


@click.command(short_help="Combine models into one.")
@run_argument
@click.option(
    "--models",
    "names",
    multiple=True,
    metavar="NAMES",
    help="Models or families; a varied few of the best by default.",
)
@click.option("--with", "way", metavar="|".join(TOPS), help="What stands on top; greedy weights by default.")
@click.option(
    "--param", "settings", multiple=True, metavar="NAME=VALUE", help="A setting of the top: xgb.max_depth=3."
)
@engine_options("budget", "workers", "timeout", "memory", "plugin", "top")
@show_option
@detach_option
@json_option
@ascii_option
def stack(
    reference: str, names: tuple[str, ...], way: str | None, settings: tuple[str, ...], **values: Any
) -> int:
    """Combine models of RUN from their out-of-fold predictions. The stack joins the board."""
    from spotcheck.api import improve as api

    options = to_options(None, {name: value for name, value in values.items() if name in SPECS})
    return improve(
        reference,
        options,
        values,
        lambda run: api.stack(run, split_lists(names), way, settings, options.budget),
    )
