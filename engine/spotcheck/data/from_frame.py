"""A pandas DataFrame, read as the same table in a file would be."""

import os
from collections.abc import Sequence

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.read import sampled
from spotcheck.data.reading.convert import convert_table
from spotcheck.data.reading.edges import unique_names
from spotcheck.data.reading.table import FileTable
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.cells import Cells

Data = pd.DataFrame | str | os.PathLike[str]
NAME = "DataFrame"


def from_frame(frame: pd.DataFrame, options: Options) -> Dataset:
    """`frame` is not changed."""
    return sampled(convert_table(raw_frame(frame, options), options), options)


def raw_frame(frame: pd.DataFrame, options: Options, expected: Sequence[str] = ()) -> FileTable:
    frame = flat_frame(frame, expected)
    columns = {name: _cells(name, frame[name]) for name in frame.columns}
    declared = set(frame.select_dtypes("category").columns)
    said = (options.decimal, options.date_format, options.na)
    return FileTable(NAME, columns, None, *said, reading=("from Python",), declared_text=declared)


def frame_or_path(data: Data) -> tuple[pd.DataFrame | None, str | None]:
    if isinstance(data, pd.DataFrame):
        return data, None
    if not isinstance(data, str | os.PathLike):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
        raise SpotcheckError(f"The table must be a pandas DataFrame or a file's path, not {kind}.")
    return None, os.fspath(data)


def flat_frame(frame: pd.DataFrame, expected: Sequence[str]) -> pd.DataFrame:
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
    return frame.set_axis(unique_names([str(name) for name in frame.columns], expected), axis=1)


def _cells(name: str, series: pd.Series) -> Cells:
    if series.dtype.kind == "c":
        raise SpotcheckError(f"Column {name!r} of the {NAME} holds complex numbers. Give it as real ones.")
    try:
        return Cells.of(series)
    except TypeError as error:
        raise SpotcheckError(
            f"Column {name!r} of the {NAME} holds lists or the like ({error}). Drop it, or give it as text."
        ) from error
