"""A path, standard input, a sample or a DataFrame becomes a Dataset."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from importlib import import_module

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.assemble import Assembly, sample_phrase
from spotcheck.data.reading.convert import convert_table
from spotcheck.data.reading.layout import unique_names
from spotcheck.data.reading.sampling import choose_rows, key_columns
from spotcheck.data.reading.source import Progress, ReadMonitor, Source, find_format, find_source
from spotcheck.data.reading.table import Expected, FileTable, OpenedTable, scan_rows
from spotcheck.data.samples import PREFIX, load_sample, read_sample
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.cells import Cells
from spotcheck.runtime.styles import RawTable

# A format's library is loaded only when a file needs it.
OPENERS = {
    "csv": ("delimited", "open_delimited"),
    "parquet": ("queries", "open_parquet"),
    "excel": ("workbook", "open_workbook"),
    "arff": ("arff", "open_arff"),
    "jsonl": ("records", "open_json"),
}
Data = pd.DataFrame | str | os.PathLike[str]
NAME = "DataFrame"


def read_table(
    options: Options, progress: Progress | None = None, cancelled: threading.Event | None = None
) -> Dataset:
    """Read `options.data`. `progress` is told what is being done and, where known, the share done."""
    watch = ReadMonitor(progress, cancelled)
    watch.check()
    if _checked(options).startswith(PREFIX):
        return sampled(read_sample(str(options.data)), options)
    raw = read_raw(options, Expected(), watch)
    watch.tell("Working out the columns")
    return convert_table(raw, options, watch)


def read_raw(options: Options, expected: Expected, watch: ReadMonitor | None = None) -> FileTable:
    """The cells of `options.data`, not yet converted."""
    data = _checked(options)
    if data.startswith(PREFIX):
        return FileTable(data, RawTable.of(load_sample(data)).columns)
    source = find_source(data, watch or ReadMonitor(), head_only=False)
    return Assembly(source, _open(source, options, expected), options, expected).raw_table()


def preview_table(options: Options, rows: int = 50) -> Dataset:
    """The first rows, typed by the file's head alone. A doubt about dates or decimals stops nothing."""
    data = _checked(options)
    if data.startswith(PREFIX):
        dataset = read_sample(data)
    else:
        source = find_source(data, ReadMonitor(), head_only=True)
        table = _open(source, options, Expected())
        table.scan = scan_rows(lambda: table.head)
        dataset = convert_table(
            Assembly(source, table, options, Expected()).raw_table(), options, strict=False
        )
    return dataset.take(slice(rows))


def _checked(options: Options) -> str:
    if not options.data:
        raise SpotcheckError("No table was named. Give a file, '-' for standard input, or sample:iris.")
    if options.decimal not in (None, ".", ","):
        raise SpotcheckError(f"--decimal must be '.' or ',', not {options.decimal!r}.")
    if options.date_format is not None:
        _check_date_format(options.date_format)
    return options.data


def _check_date_format(date_format: str) -> None:
    with suppress(ValueError, re.error):
        written = datetime(2024, 1, 31).strftime(date_format)
        if written != date_format:
            pd.to_datetime([written], format=date_format, errors="coerce")
            return
    raise SpotcheckError(f"--date-format {date_format!r} is not a date format. Write one such as %d/%m/%Y.")


def _open(source: Source, options: Options, expected: Expected) -> OpenedTable:
    module, function = OPENERS[find_format(source, options)]
    opener: Callable[..., OpenedTable] = getattr(import_module(f"spotcheck.data.reading.{module}"), function)
    return opener(source, options, expected)


def sampled(dataset: Dataset, options: Options) -> Dataset:
    frame = dataset.frame
    if not options.sample or options.sample >= len(frame):
        return dataset
    options = replace(options, target=options.target or dataset.default_target)
    targets, groups = key_columns(list(frame.columns), options, dataset.name)
    target = frame[targets[0]] if targets else None
    kept, group = choose_rows(len(frame), options, target, [frame[name] for name in groups])
    return replace(
        dataset.take(kept),
        reading=(*dataset.reading, sample_phrase(len(kept), len(frame), group)),
        sampled_from=len(frame),
    )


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
