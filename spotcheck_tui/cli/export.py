"""`spotcheck export`"""

from typing import Any

import click

from spotcheck.api.launch import warm_up
from spotcheck.api.requests import ExportRequest
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.delivering import may_overwrite, open_refit, report, watching


@click.command(
    cls=cli.Command,
    short_help="Save a model, fitted on all rows.",
    examples=["export last --out model.skops", "export last --model logistic --out model.py"],
    common=["out", "model", "threshold", "overwrite"],
)
@cli.run_argument
@cli.request_options(ExportRequest, required=["out"])
@cli.overwrite_option
@cli.engine_options("plugin", "timeout", "memory", "cluster")
@cli.json_option
@cli.ascii_option
def export(reference: str, overwrite: bool, as_json: bool, ascii_only: bool, **values: Any) -> int:
    """Save a model of RUN with its preprocessing and your labels. The file's suffix sets the format.

    \b
    .skops   is fitted. `spotcheck predict` loads it, and runs no code from it.
    .joblib  is fitted. It takes a DataFrame in Python, without spotcheck.
    .py      is a short script that fits the model anew with scikit-learn.
    """
    request = cli.to_request(ExportRequest, values)
    out = str(request.out)
    if not out.lower().endswith(".py"):
        warm_up()
    from spotcheck.api import deliver

    options = cli.to_options(None, values)
    overwrite = may_overwrite(out, deliver.FORMATS, overwrite)
    with watching(ascii_only) as watch:
        watch.begin("Opening the run")
        done = deliver.export(
            open_refit(reference, request.model, request.threshold, options), out, overwrite, watch
        )
    report(done, as_json)
    return 0
