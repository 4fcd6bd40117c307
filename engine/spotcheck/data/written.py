"""Switching a column between its parsed numbers and its original text, once its role is known."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.convert import declared_style
from spotcheck.data.schema import Kind
from spotcheck.data.values import merge_spellings, stored_as
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import MISSING_WORD, Cells, Style, Styled, parse
from spotcheck.runtime.parsing.changes import Change, changed_cells
from spotcheck.runtime.parsing.dates import COUNTS, ISO, days_since_1970


def as_labels(dataset: Dataset, names: Collection[str], targets: Collection[str] = ()) -> Dataset:
    """Turn numeric columns back into their original text.

    In a target, a word that occurs only once among numbers counts as missing, and not as a class.
    """
    for name in names:
        if name not in dataset.written or stored_as(dataset.frame[name]) == "text":
            continue
        cells, style = _written_cells(dataset, name), dataset.style(name)
        unread = [change for change in dataset.changes if change.column == name and change.kind == "unread"]
        missing = [change for change in unread if _means_missing(change, name in targets)]
        style = style._replace(markers=(*style.markers, *(change.written.strip() for change in missing)))
        text, merged = merge_spellings(name, parse(cells, style, "text"))
        dataset = _with_column(dataset, name, text, style, [*missing, *merged])
    return dataset


def _means_missing(change: Change, is_target: bool) -> bool:
    return bool(MISSING_WORD.fullmatch(change.written.strip())) or (is_target and change.total == 1)


def as_read(dataset: Dataset) -> Dataset:
    """Undo `as_labels`."""
    for name in (name for name in dataset.written if stored_as(dataset.frame[name]) == "text"):
        dataset = _as_numbers(dataset, name, dataset.style(name))
    return dataset


def with_kinds(dataset: Dataset, kinds: Mapping[str, Kind], options: Options) -> Dataset:
    """Set the styles for parsing the columns that the user has declared to be numbers or dates."""
    for name, kind in kinds.items():
        stored, style = stored_as(dataset.frame[name]), dataset.style(name)
        if kind == "number" == stored and style.sentinels:
            dataset = _as_numbers(dataset, name, style._replace(sentinels=()))
        elif kind == "number" and stored == "date" and style.date_format in COUNTS:
            epoch, per_day, _, _ = COUNTS[style.date_format]
            counts = (days_since_1970(dataset.frame[name].to_numpy()) * per_day + epoch).round(5)
            dataset = _with_column(dataset, name, counts, style._replace(date_format=ISO), [])
        elif kind in ("number", "date") and stored not in (kind, "date"):
            cells, wanted = dataset.styled([name])[name].cells, "date" if kind == "date" else "number"
            style = declared_style(dataset.name, name, cells, wanted, options, style)  # type: ignore[arg-type]
            changes = changed_cells(name, cells, style, parse(cells, style, wanted))  # type: ignore[arg-type]
            dataset = _with_column(dataset, name, dataset.frame[name], style, changes)
    return dataset


def _as_numbers(dataset: Dataset, name: str, style: Style) -> Dataset:
    cells = _written_cells(dataset, name)
    numbers = parse(cells, style, "number")
    return _with_column(dataset, name, numbers, style, changed_cells(name, cells, style, numbers))


def written_column(dataset: Dataset, name: str) -> Styled:
    """Return a column with the text that its file had, as a key needs it."""
    if name in dataset.written:
        return Styled(_written_cells(dataset, name), dataset.style(name))
    frame = pd.DataFrame({name: dataset.unmerged.get(name, dataset.frame[name])})
    return replace(dataset, frame=frame).styled([name])[name]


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
