"""`spotcheck tune`"""

from typing import Any

import click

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

FOLDS = click.IntRange(min=2)


@click.command(short_help="Search for a model's best settings.")
@run_argument
@click.option(
    "--models", "names", multiple=True, metavar="NAMES", help="Models or families; the winner by default."
)
@click.option(
    "--param",
    "lists",
    multiple=True,
    metavar="FAMILY.NAME=VALUES",
    help="Values to search: logistic.C=1e-4..1e3:log, or a view's: pca.components=2,5.",
)
@click.option("--search", metavar="grid|random|tpe", help="grid for your own values, else tpe, by default.")
@click.option(
    "--trials",
    type=click.IntRange(min=1),
    metavar="N",
    help="Settings to try for each model; 30, or a whole grid, by default.",
)
@click.option("--nested", is_flag=True, help="Also score the whole search on outer folds.")
@click.option(
    "--outer",
    type=FOLDS,
    metavar="N",
    help="Outer folds; the run's own by default, or 5 in place of over ten.",
)
@click.option("--inner", type=FOLDS, metavar="N", help="Inner folds; 5 by default.")
@engine_options("budget", "workers", "timeout", "memory", "plugin", "top")
@show_option
@detach_option
@json_option
@ascii_option
def tune(reference: str, names: tuple[str, ...], lists: tuple[str, ...], **values: Any) -> int:
    """Try other settings of a model of RUN, on the same folds. The best joins the board, marked as tuned.

    Without --param, the family's own usual values are searched.
    """
    from spotcheck.api import improve as api

    options = to_options(None, {name: value for name, value in values.items() if name in SPECS})
    how = {name: values[name] for name in ("search", "trials", "budget", "nested", "outer", "inner")}
    request = api.TuneRequest(split_lists(names), lists, **how)
    return improve(reference, options, values, lambda run: api.tune(run, request))
