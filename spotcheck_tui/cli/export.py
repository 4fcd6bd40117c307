"""`spotcheck export`"""

from typing import Any

import click

from spotcheck.api.launch import warm_up
from spotcheck_tui.cli.delivering import (
    may_overwrite,
    model_option,
    open_refit,
    overwrite_option,
    report,
    threshold_option,
    watching,
)
from spotcheck_tui.cli.shared import ascii_option, engine_options, run_argument, to_options


@click.command(short_help="Save a model, fitted on all rows.")
@run_argument
@click.option(
    "--out", "file", required=True, type=click.Path(), metavar="FILE", help=".skops, .joblib or .py."
)
@model_option
@threshold_option
@overwrite_option
@engine_options("plugin", "timeout", "memory", "cluster")
@ascii_option
def export(
    reference: str,
    file: str,
    model: str | None,
    threshold: str | None,
    overwrite: bool,
    ascii_only: bool,
    **values: Any,
) -> int:
    """Save a model of RUN with its preparation and your labels. The file's suffix sets the format.

    \b
    .skops   fitted; `spotcheck predict` loads it and runs no code from it
    .joblib  fitted; takes a DataFrame in Python, with no spotcheck installed
    .py      a script that fits it anew with pandas and scikit-learn
    """
    if not file.lower().endswith(".py"):
        warm_up()
    from spotcheck.api import deliver

    options = to_options(None, values)
    deliver.check_output(file, list(deliver.FORMATS), True)
    overwrite = may_overwrite(file, overwrite)
    deliver.check_output(file, list(deliver.FORMATS), overwrite)
    with watching(ascii_only) as watch:
        watch.begin("Opening the run")
        done = deliver.export(open_refit(reference, model, threshold, options), file, overwrite, watch)
    report(done)
    return 0
