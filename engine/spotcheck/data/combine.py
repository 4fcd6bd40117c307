"""A second file, read to match the first."""

import threading
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import without_derived
from spotcheck.data.read import read_table
from spotcheck.data.reading.assemble import unread_cells
from spotcheck.data.reading.convert import Reader, Typed
from spotcheck.data.reading.edges import respelt
from spotcheck.data.reading.gather import Cells
from spotcheck.data.reading.source import Progress
from spotcheck.data.reading.styles import Expected, Typist
from spotcheck.data.schema import Column, Schema
from spotcheck.data.values import categorical, code_width, listed, spellings, stored_as
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options

STORED_BY_KIND = {"number": "number", "date": "date"}


def read_like(
    options: Options,
    schema: Schema,
    progress: Progress | None = None,
    cancelled: threading.Event | None = None,
) -> Dataset:
    """Read all of `options.data` so that the columns in use get the types that they had in training.

    An absent feature is refused. Other columns are read as numbers or text, ready to be copied.
    """
    columns = {
        column.name: replace(column, stored=column.stored or STORED_BY_KIND.get(column.kind, "text"))
        for column in schema.columns
        if column.name in schema.features or column.role not in ("ignored", "target")
    }
    na_levels = {item.source for item in schema.inputs if item.na_is_level}
    expected = Expected(tuple(column.name for column in schema.columns), columns, na_levels)
    dataset = read_table(replace(options, sample=None), progress, cancelled, expected)
    check_present(schema.features, dataset, expected.names, "that the model was trained on")
    return dataset


def read_test(options: Options, dataset: Dataset) -> Dataset:
    """Read `options.test` with the column types of `dataset`, for `append_rows`."""
    # How the first file is laid out says nothing about the second.
    own = Options(options.test, na=options.na, date_format=options.date_format, encoding=options.encoding)
    return read_table(own, expected=_expected(without_derived(dataset)))


def append_rows(dataset: Dataset, other: Dataset, needed: Iterable[str] | None = None) -> Dataset:
    """`other`'s rows after `dataset`'s, in `dataset`'s columns and types.

    The `needed` columns (all, by default) must be there; the rest are left blank where absent.
    """
    names = list(dataset.frame.columns)
    other = replace(other, frame=other.frame.set_axis(respelt(list(other.frame.columns), names), axis=1))
    check_present(names if needed is None else needed, other, names, f"of {dataset.name}")
    blank = pd.Series(np.nan, other.frame.index)
    expected = _expected(dataset)
    matched = {
        name: _matched(other.frame.get(name, blank), dataset.frame[name], expected, other.name)
        for name in names
    }
    frame = pd.DataFrame({name: _joined(dataset.frame[name], matched[name].values) for name in names})
    noticed = [
        replace(
            finding, headline=f"{other.name}: {finding.headline}", seen=f"In {other.name}: {finding.seen}"
        )
        for finding in (*other.findings, *unread_cells(matched))
    ]
    return replace(dataset, frame=frame, findings=(*dataset.findings, *noticed))


def _expected(dataset: Dataset) -> Expected:
    columns, na_levels = {}, set()
    for name in dataset.frame.columns:
        series = dataset.frame[name]
        columns[name] = Column(
            name, "number", "feature", 0, 0, "", stored_as(series), dataset.styles.get(name, "")
        )
        if stored_as(series) == "text" and (series == "NA").any():
            na_levels.add(name)
    return Expected(tuple(columns), columns, na_levels)


def check_present(needed: Iterable[str], dataset: Dataset, known: Collection[str], whose: str) -> None:
    absent = [name for name in needed if name not in dataset.frame.columns]
    if not absent:
        return
    what = "a column" if len(absent) == 1 else f"{len(absent):,} columns"
    extra = [name for name in dataset.frame.columns if name not in known]
    guess = str(unknown_name("column", absent[0], extra)).partition(" Did you mean ")[2].removesuffix("?")
    advice = (
        f"If {guess} is {absent[0]!r}, rename it." if guess else "Add what is absent; its cells may be blank."
    )
    raise SpotcheckError(
        f"{dataset.name} lacks {what} {whose}: {listed(list(map(repr, absent)), 12)}. {advice}"
    )


def _matched(series: pd.Series, first: pd.Series, expected: Expected, file: str) -> Typed:
    """`series` in the type of `first`."""
    name = str(first.name)
    if stored_as(first) == stored_as(series) != "text":
        return Typed(series.to_numpy())
    codes, words = spellings(series)
    if stored_as(first) == "text":
        width = code_width(spellings(first)[1])
        return Typed(categorical(codes, [word.zfill(width) if word.isdigit() else word for word in words]))
    reader = Reader(name, Cells(None, codes, words, None), (), None)
    return Typist([reader], Options(), expected, file).convert(reader)


def _joined(first: pd.Series, more: np.ndarray | pd.Categorical) -> np.ndarray | pd.Categorical:
    if isinstance(more, np.ndarray):
        return np.concatenate([first.to_numpy(), more])
    codes, words = spellings(first)
    later = np.where(more.codes < 0, -1, more.codes.astype(np.int64) + len(words))
    return categorical(np.concatenate([codes, later]), [*words, *more.categories])
