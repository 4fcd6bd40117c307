"""A pandas DataFrame becomes a Dataset, typed as the same table in a file would be."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.combine import check_present
from spotcheck.data.dataset import Dataset
from spotcheck.data.read import sampled
from spotcheck.data.reading.assemble import unread_cells
from spotcheck.data.reading.convert import Reader, Typed
from spotcheck.data.reading.edges import unique_names
from spotcheck.data.reading.gather import Cells
from spotcheck.data.reading.styles import Expected, Typist
from spotcheck.data.schema import Schema
from spotcheck.data.values import number_text, spellings, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

Data = pd.DataFrame | str | os.PathLike[str]
NAME = "DataFrame"
LARGEST_EXACT = 2**53


def from_frame(frame: pd.DataFrame, options: Options, like: Schema | None = None) -> Dataset:
    """With `like`, the columns in use get the types that they had in training. `frame` is not changed."""
    expected = _expected(like)
    frame = _flat(frame, expected)
    plain = {name: _plain(name, frame[name], options, expected) for name in frame.columns}
    readers = {name: column for name, column in plain.items() if isinstance(column, Reader)}
    typist = Typist(list(readers.values()), options, expected, NAME)
    typed = {}
    for name, column in plain.items():
        if isinstance(column, Typed):
            typed[name] = column
        elif _is_declared_category(frame[name]) and name not in expected.columns:
            typed[name] = column.as_text()
        else:
            typed[name] = typist.convert(column)
    dataset = Dataset(
        NAME,
        pd.DataFrame({name: column.values for name, column in typed.items()}),
        ("from Python",),
        findings=unread_cells(typed),
        styles={name: column.style for name, column in typed.items() if column.style},
    )
    if like is None:
        return sampled(dataset, options)
    check_present(like.features, dataset, expected.names, "that the model was trained on")
    return dataset


def frame_or_path(data: Data) -> tuple[pd.DataFrame | None, str | None]:
    if isinstance(data, pd.DataFrame):
        return data, None
    if not isinstance(data, str | os.PathLike):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
        raise SpotcheckError(f"The table must be a pandas DataFrame or a file's path, not {kind}.")
    return None, os.fspath(data)


def _expected(like: Schema | None) -> Expected:
    if like is None:
        return Expected()
    features = set(like.features)
    return Expected(
        tuple(column.name for column in like.columns),
        {c.name: replace(c, stored=c.stored or "text") for c in like.columns if c.name in features},
        {item.source for item in like.inputs if item.na_is_level},
    )


def _flat(frame: pd.DataFrame, expected: Expected) -> pd.DataFrame:
    """An index with a name, or of dates, says something about the rows, and so becomes a column."""
    if frame.empty:
        raise SpotcheckError(f"The {NAME} has no {'rows' if len(frame.columns) else 'columns'}.")
    if frame.columns.nlevels > 1:
        raise SpotcheckError(
            f"The {NAME} has several levels of column names. Give it one, such as "
            "frame.columns = frame.columns.map('_'.join)."
        )
    says_something = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
    is_copy = all(name in frame.columns for name in frame.index.names)
    frame = frame.reset_index(drop=is_copy or not says_something, allow_duplicates=True)
    return frame.set_axis(unique_names([str(name) for name in frame.columns], expected.names), axis=1)


def _is_declared_category(series: pd.Series) -> bool:
    return isinstance(series.dtype, pd.CategoricalDtype)


def _plain(name: str, series: pd.Series, options: Options, expected: Expected) -> Typed | Reader:
    """Numbers and dates as they are; anything else as cells that are yet to be read."""
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind in "mc":
        advice = "Give it as numbers" + (", with .dt.total_seconds()" if series.dtype.kind == "m" else "")
        raise SpotcheckError(f"Column {name!r} of the {NAME} holds {series.dtype} values. {advice}.")
    trained, stored = expected.columns.get(name), stored_as(series)
    if stored == "date":
        series = pd.to_datetime(series, utc=True).dt.tz_localize(None).astype("datetime64[us]")
        if trained is None or trained.stored == "date":
            return Typed(series.to_numpy())
    elif stored == "number" and (trained is None or trained.stored == "number"):
        numbers = series.to_numpy(dtype="float64", na_value=np.nan, copy=True)
        if series.dtype.kind == "f" or trained or not (np.abs(numbers) > LARGEST_EXACT).any():
            markers = pd.to_numeric(pd.Series(options.na, dtype=object), errors="coerce")
            return Typed(np.where(np.isin(numbers, markers), np.nan, numbers))
    return Reader(name, _cells(name, series), options.na, options.decimal)


def _cells(name: str, series: pd.Series) -> Cells:
    try:
        if series.dtype.kind in "fM":
            return Cells(None, *spellings(series), None)
        codes, distinct = pd.factorize(series)
    except TypeError as error:
        raise SpotcheckError(
            f"Column {name!r} of the {NAME} holds lists or the like ({error}). Drop it, or give it as text."
        ) from error
    words = [number_text(cell) if type(cell) is float else str(cell) for cell in distinct.tolist()]
    return Cells(None, codes, words, None)
