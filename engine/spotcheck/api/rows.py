"""The tables that the row viewer shows: the user's own rows, and those that a model has just predicted."""

from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.browsing import (
    RowFinder,
    RowQuery,
    identifying,
    numbered_rows,
    on_local_clock,
)
from spotcheck.api.table import TableView
from spotcheck.data.reading.table import FileTable
from spotcheck.data.values import unused_name
from spotcheck.delivery.card import ModelCard
from spotcheck.runtime.parsing.cells import Style, parse
from spotcheck.runtime.parsing.new_table import read_columns

__all__ = ["RowFinder", "RowQuery", "predicted_rows", "table_rows"]


def table_rows(table: TableView) -> pd.DataFrame:
    """Return a table's picked columns, after its identifiers."""
    identifiers = identifying(table.schema.columns)
    frame = table.frame[list(dict.fromkeys([*identifiers, *table.picked_frame]))]
    return numbered_rows(frame.index.to_numpy(), on_local_clock(frame, table.dataset), identifiers, {})


def predicted_rows(
    card: ModelCard, predictions: pd.DataFrame, table: FileTable | None
) -> tuple[pd.DataFrame, RowQuery]:
    """Return the predictions beside the table's own columns, and the query that puts the highest first.

    A forecast keeps the order of its steps.
    """
    positions = np.arange(len(predictions))
    if forecast := card.schema.forecast:
        keys = [name for name in predictions if name in (forecast.timeline.time, *forecast.timeline.series)]
        return numbered_rows(
            positions, predictions[keys], keys, dict(predictions.drop(columns=keys))
        ), RowQuery()
    assert table is not None
    trained = card.delivery.schema(card).derive.columns
    original = pd.DataFrame({name: _cells(table, name, trained) for name in table.columns})
    original = original.rename(
        columns={name: unused_name(f"actual {name}", original) for name in card.targets}
    )
    copied = [str(name) for name in predictions if name in original]
    original[copied] = predictions[copied]  # where they are numbers, they then sort as numbers
    identifiers = copied or [name for name in identifying(card.schema.columns) if name in original]
    computed = {str(name): cells for name, cells in predictions.drop(columns=copied).items()}
    scores = [name for label in card.labels if (name := f"p({label})") in computed]
    if len(scores) > 2:
        computed = {
            card.target: computed[card.target],
            unused_name("confidence", computed): predictions[scores].max(axis=1),
        } | computed
    elif scores:
        del computed[scores[0]]
    frame = numbered_rows(positions, original, identifiers, computed)
    ours = frame.attrs["ours"]
    return frame, RowQuery(sort=(ours[1 if scores or card.output == "outliers" else 0], True))


def _cells(table: FileTable, name: str, trained: dict[str, Any]) -> Any:
    """Return a column as the model read it if that is as numbers or dates, and otherwise as it is written."""
    cells = table.columns[name]
    if name in trained and trained[name].type != "text":
        kind = trained[name].type
        return parse(
            *read_columns(table, {name: trained[name]})[name], "local date" if kind == "date" else kind
        )
    if cells.values is not None and not cells.present():
        return cells.values
    return parse(cells, Style(na_is_label=True), "text")
