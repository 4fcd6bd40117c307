"""Once a column's role is known, whether it holds the numbers that it was read as or the text as written."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.convert import style_as
from spotcheck.data.schema import Kind
from spotcheck.data.values import merge_spellings, stored_as
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import MISSING_WORD, Cells, Style, parse
from spotcheck.runtime.parsing.changes import Change, changed_cells
from spotcheck.runtime.parsing.dates import COUNTS, ISO, days_since_1970


def as_labels(dataset: Dataset, names: Collection[str], targets: Collection[str] = ()) -> Dataset:
    """These columns as they were written. In a target, a word that stands alone among numbers is no class."""
    for name in (
        name for name in names if name in dataset.written and stored_as(dataset.frame[name]) != "text"
    ):
        cells, style = _written_cells(dataset, name), dataset.style(name)
        unread = [change for change in dataset.changes if change.column == name and change.kind == "unread"]
        lost = [
            c
            for c in unread
            if MISSING_WORD.fullmatch(c.written.strip()) or (name in targets and c.total == 1)
        ]
        style = style._replace(markers=(*style.markers, *(change.written.strip() for change in lost)))
        text, merged = merge_spellings(name, parse(cells, style, "text"))
        dataset = _with_column(dataset, name, text, style, [*lost, *merged])
    return dataset


def as_read(dataset: Dataset) -> Dataset:
    """Undo `as_labels`."""
    for name in (name for name in dataset.written if stored_as(dataset.frame[name]) == "text"):
        dataset = _as_numbers(dataset, name, dataset.style(name))
    return dataset


def with_kinds(dataset: Dataset, kinds: Mapping[str, Kind], options: Options) -> Dataset:
    """With the styles in which the columns that the user calls numbers or dates are read as such."""
    for name, kind in kinds.items():
        stored, style = stored_as(dataset.frame[name]), dataset.style(name)
        if kind == "number" == stored and style.sentinels:
            dataset = _as_numbers(dataset, name, style._replace(sentinels=()))
        elif kind == "number" and stored == "date" and style.date_format in COUNTS:
            at_1970, in_a_day, _, _ = COUNTS[style.date_format]
            counts = (days_since_1970(dataset.frame[name].to_numpy()) * in_a_day + at_1970).round(5)
            dataset = _with_column(dataset, name, counts, style._replace(date_format=ISO), [])
        elif kind in ("number", "date") and stored not in (kind, "date"):
            cells, wanted = dataset.styled([name])[name].cells, "date" if kind == "date" else "number"
            style = style_as(dataset.name, name, cells, wanted, options, style)  # type: ignore[arg-type]
            changes = changed_cells(name, cells, style, parse(cells, style, wanted))  # type: ignore[arg-type]
            dataset = _with_column(dataset, name, dataset.frame[name], style, changes)
    return dataset


def _as_numbers(dataset: Dataset, name: str, style: Style) -> Dataset:
    cells = _written_cells(dataset, name)
    numbers = parse(cells, style, "number")
    return _with_column(dataset, name, numbers, style, changed_cells(name, cells, style, numbers))


def _written_cells(dataset: Dataset, name: str) -> Cells:
    written, series = dataset.written[name].cat, dataset.frame[name]
    codes = written.codes.to_numpy(np.int32)
    if stored_as(series) == "text":
        series = pd.Series(parse(*dataset.styled([name])[name], "number"))
    return Cells(codes, written.categories.tolist(), np.where(codes < 0, series, np.nan))


def _with_column(dataset: Dataset, name: str, values: Any, style: Style, changes: list[Change]) -> Dataset:
    frame = dataset.frame.copy(deep=False)
    frame[name] = values
    kept = [c for c in dataset.changes if c.column != name or c.kind in ("missing", "merged")]
    changes = kept + [change for change in changes if change.kind != "missing"]
    return replace(dataset, frame=frame, styles=dataset.styles | {name: style}, changes=tuple(changes))
