"""A --test file, read as a table to predict is and appended to the training table."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.read import read_raw
from spotcheck.data.reading.convert import refusing
from spotcheck.data.reading.table import Expected, FileTable
from spotcheck.data.values import spellings, stored_as
from spotcheck.errors import SpotcheckError, nearest_name
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells, Styled, categorical, local_offsets, parse
from spotcheck.runtime.parsing.changes import Change, changed_cells
from spotcheck.runtime.parsing.dates import days_since_1970
from spotcheck.runtime.parsing.labels import fold, match_labels, match_names
from spotcheck.runtime.parsing.new_table import ColumnSchema, own_style
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.parsing.units import Span
from spotcheck.runtime.words import listed


def read_test(options: Options, dataset: Dataset) -> FileTable:
    # How the first file is laid out says nothing about the second.
    own = Options(options.test or options.data, table=options.test_table, query=options.test_query)
    own = replace(own, na=options.na, date_format=options.date_format, encoding=options.encoding)
    if not own.data:
        raise SpotcheckError("Name the database that holds the test set with --test.")
    names = dataset.file_columns
    text = {name for name in names if stored_as(dataset.frame[name]) == "text"}
    labels = {fold(label) for name in text for label in dataset.frame[name].cat.categories}
    try:
        return read_raw(own, Expected(tuple(names), text | set(dataset.written), labels))
    except SpotcheckError as error:
        raise SpotcheckError(re.sub(r"--(table|query)\b", r"--test-\1", str(error))) from error


def append_rows(
    dataset: Dataset, other: FileTable | Dataset, needed: Collection[str], targets: Collection[str] = ()
) -> tuple[Dataset, list[Change]]:
    """`other`'s rows after `dataset`'s, in `dataset`'s columns and types, and what was changed in them.

    The `needed` columns must be there. Any but those and the `targets` is left blank if it cannot be read.
    """
    names = list(dataset.frame.columns)
    if isinstance(other, Dataset):
        columns, rows = other.styled(other.frame.columns), len(other.frame)
    else:
        columns, rows = _read_like(dataset, other, [*needed, *targets]), other.rows
    check_present(needed, other.name, columns, names, f"of {dataset.name}")
    frame, written, offsets, changes = (
        {},
        dict(dataset.written),
        dict(dataset.utc_offsets),
        list(other.changes),
    )
    for name, first in dataset.frame.items():
        cells, style = columns.get(name := str(name), Styled(Cells.ready(np.full(rows, np.nan))))
        values = parse(cells, style, stored_as(first))
        changes += changed_cells(name, cells, style, values)
        frame[name] = _joined(first, values)
        if name in written:
            written[name] = written[name].reindex(range(len(first) + rows))
        if (
            stored_as(first) == "date"
            and style.local_clock
            and np.nan_to_num(later := local_offsets(cells, style)).any()
        ):
            offsets[name] = pd.Series(np.append(offsets.get(name, np.zeros(len(first))), later))
        elif name in offsets:
            offsets[name] = offsets[name].reindex(range(len(first) + rows))
    paths = (*dataset.paths, *other.paths)
    return replace(
        dataset, frame=pd.DataFrame(frame), written=written, utc_offsets=offsets, paths=paths
    ), changes


def _read_like(dataset: Dataset, other: FileTable, needed: Collection[str]) -> dict[str, Styled]:
    present = match_names(list(other.columns), list(dataset.frame.columns))
    numeric = [name for name in dataset.frame.columns if stored_as(dataset.frame[name]) == "number"]
    renamed = dict(zip(present, other.columns.values(), strict=True))
    other = replace(other, columns=renamed, numeric=numeric, _formats={})
    columns = {name: Styled(cells) for name, cells in other.columns.items() if name not in dataset.frame}
    with refusing():
        for name in (name for name in present if name in dataset.frame):
            series = dataset.frame[name]
            known = ColumnSchema(stored_as(series), dataset.style(name), span_of(series))
            try:
                columns[name] = Styled(other.columns[name], own_style(other, name, known))
            except Unreadable:
                if name in needed:
                    raise
    return columns


def span_of(series: pd.Series) -> Span | None:
    if stored_as(series) == "text":
        return None
    values = series.to_numpy()
    return Span.of(days_since_1970(values) if stored_as(series) == "date" else values)


def check_present(
    needed: Iterable[str], file: str, present: Collection[str], known: Collection[str], whose: str
) -> None:
    absent = [name for name in needed if name not in present]
    if not absent:
        return
    what = "a column" if len(absent) == 1 else f"{len(absent):,} columns"
    extra = [name for name in present if name not in known]
    guess = nearest_name(absent[0], extra)
    advice = (
        f"If {guess!r} is {absent[0]!r}, rename it."
        if guess
        else "Add what is absent; its cells may be blank."
    )
    raise SpotcheckError(f"{file} lacks {what} {whose}: {listed(list(map(repr, absent)), 12)}. {advice}")


def _joined(first: pd.Series, more: np.ndarray | pd.Categorical) -> np.ndarray | pd.Categorical:
    if isinstance(more, np.ndarray):
        return np.concatenate([first.to_numpy(), more])
    codes, labels = spellings(first)
    words = more.categories.tolist()
    words = [label or word for word, label in zip(words, match_labels(words, labels), strict=True)]
    later = np.where(more.codes < 0, -1, more.codes.astype(np.int64) + len(labels))
    return categorical(np.concatenate([codes, later]), [*labels, *words])
