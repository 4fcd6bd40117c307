"""`spotcheck predict`"""

from dataclasses import replace
from typing import Any

import click

from spotcheck.api.launch import warm_up
from spotcheck.errors import SpotcheckError
from spotcheck.options import READING_OPTIONS
from spotcheck_tui.cli.delivering import (
    may_overwrite,
    model_option,
    open_refit,
    overwrite_option,
    report,
    threshold_option,
    watching,
)
from spotcheck_tui.cli.shared import GroupedCommand, ascii_option, engine_options, split_lists, to_options


@click.command(cls=GroupedCommand, short_help="Predict the rows of a new table.")
@click.argument("reference", metavar="RUN|MODEL", type=click.Path())
@click.argument("data", type=click.Path(allow_dash=True))
@click.option(
    "--out", "file", required=True, type=click.Path(), metavar="FILE", help=".csv, .tsv, .parquet or .jsonl."
)
@click.option("--id", "ids", multiple=True, metavar="COLUMN", help="Copy this column of DATA to the output.")
@click.option("--probabilities", is_flag=True, help="Add a column p(LABEL) for each class.")
@model_option
@threshold_option
@overwrite_option
@engine_options(*READING_OPTIONS, "plugin", "timeout", "memory", "cluster")
@ascii_option
def predict(
    reference: str,
    data: str,
    file: str,
    ids: tuple[str, ...],
    probabilities: bool,
    model: str | None,
    threshold: str | None,
    overwrite: bool,
    ascii_only: bool,
    **values: Any,
) -> int:
    """Write one prediction for each row of DATA, in order.

    The model is the winner of RUN, fitted on all its rows, or a .skops file from `spotcheck export`.
    """
    if not reference.lower().endswith(".skops"):
        warm_up()
    from spotcheck.api import deliver
    from spotcheck.data.write import WRITERS
    from spotcheck.delivery.predict import read_new_table

    options = to_options(data, values)
    deliver.check_output(file, list(WRITERS), True, [data, reference])
    overwrite = may_overwrite(file, overwrite)
    deliver.check_output(file, list(WRITERS), overwrite)
    with watching(ascii_only) as watch:
        watch.begin("Opening the model")
        source: Any
        if deliver.is_model_file(reference):
            source, notes = deliver.open_model(reference, threshold)
            card = source.card
            if model not in (None, card.model):
                raise SpotcheckError(
                    f"{reference} holds {card.model} alone. For {model}, predict from the run."
                )
        else:
            source, notes = open_refit(reference, model, threshold, options), []
            card = source.unfitted.card
        watch.begin(f"Reading {data}")
        table = read_new_table(card, options, split_lists(ids))
        done = deliver.predict(source, table, file, split_lists(ids), probabilities, overwrite, watch)
    report(replace(done, notes=(*notes, *done.notes)))
    return 0
