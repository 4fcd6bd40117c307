"""Reading a --test file like a table to predict, and appending it to the training table."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.read import read_raw
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.data.values import factorize_as_text, stored_as
from spotcheck.errors import SpotcheckError, nearest_name
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells, Styled, categorical, local_offsets, parse
from spotcheck.runtime.parsing.changes import Change, changed_cells
from spotcheck.runtime.parsing.dates import days_since_1970
from spotcheck.runtime.parsing.labels import fold, match_labels, match_names
from spotcheck.runtime.parsing.new_table import ColumnSchema, infer_style
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.parsing.units import Span
from spotcheck.runtime.words import listed


def read_test(options: Options, dataset: Dataset) -> FileTable:
    """Read the cells of the test set, expecting the columns and labels of the training table."""
    # How the first file is laid out says nothing about the second.
    source = Options(options.test or options.data, table=options.test_table, query=options.test_query)
    source = replace(source, na=options.na, date_format=options.date_format, encoding=options.encoding)
    if not source.data:
        raise SpotcheckError("Name the database that holds the test set with --test.")
    names = dataset.file_columns
    text = {name for name in names if stored_as(dataset.frame[name]) == "text"}
    labels = {fold(label) for name in text for label in dataset.frame[name].cat.categories}
    try:
        return read_raw(source, TrainingColumns(tuple(names), text | set(dataset.written), labels))
    except SpotcheckError as error:
        raise SpotcheckError(re.sub(r"--(table|query)\b", r"--test-\1", str(error))) from error


def append_rows(
    dataset: Dataset, other: FileTable | Dataset, needed: Collection[str], targets: Collection[str] = ()
) -> tuple[Dataset, list[Change]]:
    """Append the rows of `other` in the columns and types of `dataset`, and also return the changed cells.

    The `needed` columns must be present. A column that cannot be read is left blank, unless it is needed or
    is one of the `targets`.
    """
    names = list(dataset.frame.columns)
    if isinstance(other, Dataset):
        columns, rows = other.styled(other.frame.columns), len(other.frame)
    else:
        columns, rows = _read_like(dataset, other, [*needed, *targets]), other.rows
    check_present(needed, other.name, columns, names, f"of {dataset.name}")
    frame, changes = {}, list(other.changes)
    written, offsets = dict(dataset.written), dict(dataset.utc_offsets)
    for name, series in dataset.frame.items():
        cells, style = columns.get(name := str(name), Styled(Cells.from_values(np.full(rows, np.nan))))
        values = parse(cells, style, stored_as(series))
        changes += changed_cells(name, cells, style, values)
        frame[name] = _concatenate(series, values)
        if name in written:
            written[name] = written[name].reindex(range(len(series) + rows))
        has_local_clock = stored_as(series) == "date" and style.local_clock
        if has_local_clock and np.nan_to_num(new_offsets := local_offsets(cells, style)).any():
            offsets[name] = pd.Series(np.append(offsets.get(name, np.zeros(len(series))), new_offsets))
        elif name in offsets:
            offsets[name] = offsets[name].reindex(range(len(series) + rows))
    paths = (*dataset.paths, *other.paths)
    combined = replace(
        dataset, frame=pd.DataFrame(frame), written=written, unmerged={}, utc_offsets=offsets, paths=paths
    )
    return combined, changes


def _read_like(dataset: Dataset, other: FileTable, needed: Collection[str]) -> dict[str, Styled]:
    present = match_names(list(other.columns), list(dataset.frame.columns))
    numeric = [name for name in dataset.frame.columns if stored_as(dataset.frame[name]) == "number"]
    renamed = dict(zip(present, other.columns.values(), strict=True))
    other = replace(other, columns=renamed, numeric=numeric, _formats={})
    columns = {name: Styled(cells) for name, cells in other.columns.items() if name not in dataset.frame}
    with reraise_unreadable():
        for name in (name for name in present if name in dataset.frame):
            series = dataset.frame[name]
            known = ColumnSchema(stored_as(series), dataset.style(name), span_of(series))
            try:
                columns[name] = Styled(other.columns[name], infer_style(other, name, known))
            except Unreadable:
                if name in needed:
                    raise
    return columns


def span_of(series: pd.Series) -> Span | None:
    """Return the range of a column of numbers or dates, or None for text."""
    if stored_as(series) == "text":
        return None
    values = series.to_numpy()
    return Span.of(days_since_1970(values) if stored_as(series) == "date" else values)


def check_present(
    needed: Iterable[str], file: str, present: Collection[str], known: Collection[str], whose: str
) -> None:
    """Raise an error if a file lacks `needed` columns, and suggest a likely misspelling."""
    absent = [name for name in needed if name not in present]
    if not absent:
        return
    what = "a column" if len(absent) == 1 else f"{len(absent):,} columns"
    extra = [name for name in present if name not in known]
    guess = nearest_name(absent[0], extra)
    advice = "Add what is absent; its cells may be blank."
    if guess:
        advice = f"If {guess!r} is {absent[0]!r}, rename it."
    raise SpotcheckError(f"{file} lacks {what} {whose}: {listed(list(map(repr, absent)), 12)}. {advice}")


def _concatenate(first: pd.Series, appended: np.ndarray | pd.Categorical) -> np.ndarray | pd.Categorical:
    if isinstance(appended, np.ndarray):
        return np.concatenate([first.to_numpy(), appended])
    codes, labels = factorize_as_text(first)
    words = appended.categories.tolist()
    words = [label or word for word, label in zip(words, match_labels(words, labels), strict=True)]
    new_codes = np.where(appended.codes < 0, -1, appended.codes.astype(np.int64) + len(labels))
    return categorical(np.concatenate([codes, new_codes]), [*labels, *words])
