"""`spotcheck evaluate`"""

from dataclasses import replace
from typing import Any

import click

from spotcheck.api.requests import ModelRequest
from spotcheck.errors import SpotcheckError
from spotcheck.options import JOIN_OPTIONS, READING_OPTIONS
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.delivering import open_source, warm_up_for, watching
from spotcheck_tui.cli.output import EXIT_NOT_AS_EXPECTED, print_json, print_page


@click.command(
    cls=cli.Command,
    short_help="Check a model on later rows: its score, and the columns that drifted.",
    examples=["evaluate last sample:churn_later", "evaluate last sample:churn_later --model logistic --json"],
    common=["model", "fail_on_drift", "as_json"],
)
@click.argument("reference", metavar="RUN|MODEL", type=click.Path())
@click.argument("data", type=click.Path(allow_dash=True))
@cli.request_options(ModelRequest)
@cli.option("--fail-on-drift", is_flag=True, help="Exit with 1 if a column has drifted, too.")
@cli.engine_options(*READING_OPTIONS, *JOIN_OPTIONS, "plugin", "timeout", "memory", "cluster")
@cli.json_option
@cli.ascii_option
def evaluate(
    reference: str, data: str, fail_on_drift: bool, as_json: bool, ascii_only: bool, **values: Any
) -> int:
    """Score a model on the rows of DATA, say whether that is as expected, and name the columns that drifted.

    The model is the winner of RUN, fitted on all its rows, or a .skops file. If DATA has no target, only
    drift is reported. The exit code is 1 if the score is worse than expected.
    """
    warm_up_for(reference, values["model"])
    from spotcheck.api import deliver
    from spotcheck_tui.pages.evaluation import evaluation_page

    request, options = cli.to_request(ModelRequest, values), cli.to_options(data, values)
    with watching(ascii_only) as watch:
        watch.begin("Opening the model")
        source, notes = open_source(reference, request.model, None, options)
        found = deliver.evaluate(source, options, watch)
    found = replace(found, notes=(*notes, *found.notes))
    print_json(found.as_json) if as_json else print_page(evaluation_page(found), ascii_only)
    if fail_on_drift and found.card.reference is None:
        raise SpotcheckError(
            "--fail-on-drift cannot be met, since this model's file allows no check for drift."
        )
    return EXIT_NOT_AS_EXPECTED * (found.as_expected is False or (fail_on_drift and bool(found.drift)))
