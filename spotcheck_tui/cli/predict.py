"""`spotcheck predict`"""

from dataclasses import replace
from typing import Any

import click

from spotcheck.api.requests import PredictRequest
from spotcheck.options import JOIN_OPTIONS, READING_OPTIONS
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.delivering import may_overwrite, open_source, report, warm_up_for, watching


@click.command(
    cls=cli.Command,
    short_help="Predict the rows of a new table.",
    examples=[
        "predict last sample:churn_later --id customer_id --out predictions.csv",
        "predict last sample:churn_later --probabilities --reasons 3 --out reasons.csv",
    ],
    common=["out", "id", "probabilities", "interval", "reasons", "model", "threshold", "overwrite"],
)
@click.argument("reference", metavar="RUN|MODEL", type=click.Path())
@click.argument("data", required=False, type=click.Path(allow_dash=True))
@cli.request_options(PredictRequest, required=["out"])
@cli.overwrite_option
@cli.engine_options(*READING_OPTIONS, *JOIN_OPTIONS, "plugin", "timeout", "memory", "cluster")
@cli.json_option
@cli.ascii_option
def predict(
    reference: str, data: str | None, overwrite: bool, as_json: bool, ascii_only: bool, **values: Any
) -> int:
    """Write one prediction for each row of DATA, in order, as .csv, .tsv, .parquet or .jsonl.

    The model is the winner of RUN, fitted on all its rows, or a .skops file from `spotcheck export`.

    After --horizon, it writes the next steps of each series. DATA may then be left out, or hold newer history
    and the columns that are known in advance.
    """
    warm_up_for(reference, values["model"])
    from spotcheck.api import deliver

    request = cli.to_request(PredictRequest, values)
    out, options = str(request.out), cli.to_options(data, values)
    overwrite = may_overwrite(out, deliver.WRITERS, overwrite, data, reference)
    with watching(ascii_only) as watch:
        watch.begin("Opening the model")
        source, notes = open_source(reference, request.model, request.threshold, options)
        table = None
        if data is not None:
            watch.begin(f"Reading {options.data}")
            table = deliver.read_new_table(source.preview().card, options, request.id)
        done = deliver.predict(source, table, request, overwrite, watch)
    report(replace(done, notes=(*notes, *done.notes)), as_json)
    return 0
