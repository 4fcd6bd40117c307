"""Reading a Dataset from a file, a folder, a database, standard input, a sample or a DataFrame."""

import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from zoneinfo import available_timezones

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.convert import convert_table
from spotcheck.data.reading.folder import FolderReader
from spotcheck.data.reading.frames import flat_frame
from spotcheck.data.reading.opening import open_table, refuse_database_options
from spotcheck.data.reading.sampling import Reader, choose_rows, key_columns, read_sampled, sample_phrase
from spotcheck.data.reading.source import Progress, ReadMonitor
from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.data.samples import PREFIX, load_sample, read_sample
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells
from spotcheck.runtime.parsing.styles import RawTable

Data = pd.DataFrame | str | os.PathLike[str]
NAME = "DataFrame"


def read_table(
    options: Options, progress: Progress | None = None, cancelled: threading.Event | None = None
) -> Dataset:
    """Read `options.data`. `progress` is called with the current activity and, if known, the share done."""
    monitor = ReadMonitor(progress, cancelled)
    monitor.check()
    if _validated_source(options).startswith(PREFIX):
        return sampled(read_sample(str(options.data)), options)
    raw = read_raw(options, TrainingColumns(), monitor)
    monitor.tell("Working out the columns")
    return convert_table(raw, options, monitor)


def read_raw(options: Options, expected: TrainingColumns, monitor: ReadMonitor | None = None) -> FileTable:
    """Read the cells of `options.data`, without converting them."""
    data = _validated_source(options)
    if data.startswith(PREFIX):
        return FileTable(data, RawTable.of(load_sample(data)).columns)
    table = read_sampled(_reader(options, expected, monitor or ReadMonitor(), head_only=False), options)
    return replace(table, timezone=_timezone(options))


def preview_table(options: Options, rows: int = 50) -> Dataset:
    """Read the first rows, with types inferred from the file's head alone.

    Ambiguous dates or decimal marks raise no error.
    """
    data = _validated_source(options)
    if data.startswith(PREFIX):
        dataset = read_sample(data)
    else:
        head = _reader(options, TrainingColumns(), ReadMonitor(), head_only=True).read(None)
        dataset = convert_table(head, options, strict=False)
    return dataset.take(slice(rows))


def _validated_source(options: Options) -> str:
    if not options.data:
        raise SpotcheckError("No table was named. Give a file, '-' for standard input, or sample:iris.")
    if options.data.startswith(PREFIX):
        refuse_database_options(options, options.data)
    if options.decimal not in (None, ".", ","):
        raise SpotcheckError(f"--decimal must be '.' or ',', not {options.decimal!r}.")
    if options.date_format is not None:
        _check_date_format(options.date_format)
    return options.data


def _timezone(options: Options) -> str | None:
    if options.timezone and options.timezone not in (known := available_timezones()):
        raise unknown_name("time zone", options.timezone, sorted(known))
    return options.timezone


def _check_date_format(date_format: str) -> None:
    with suppress(ValueError, re.error):
        written = datetime(2024, 1, 31).strftime(date_format)
        if written != date_format:
            pd.to_datetime([written], format=date_format, errors="coerce")
            return
    raise SpotcheckError(f"--date-format {date_format!r} is not a date format. Write one such as %d/%m/%Y.")


def _reader(options: Options, expected: TrainingColumns, monitor: ReadMonitor, head_only: bool) -> Reader:
    is_folder = options.data != "-" and os.path.isdir(os.path.expanduser(str(options.data)))
    return (FolderReader if is_folder else open_table)(options, expected, monitor, head_only)


def sampled(dataset: Dataset, options: Options) -> Dataset:
    """Return the rows that --sample selects, or the whole dataset if it has no more than that."""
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
    """Convert a DataFrame to a Dataset, without modifying it."""
    return sampled(convert_table(raw_frame(frame, options), options), options)


def raw_frame(frame: pd.DataFrame, options: Options, expected: Sequence[str] = ()) -> FileTable:
    """Return the cells of a DataFrame as an unconverted table."""
    refuse_database_options(options, f"A {NAME}")
    frame = flat_frame(frame, f"The {NAME}", expected)
    columns = {name: Cells.of(frame[name]) for name in frame.columns}
    declared = set(frame.select_dtypes("category").columns)
    table = FileTable(NAME, columns, None, options.decimal, options.date_format, options.na)
    return replace(table, timezone=_timezone(options), reading=("from Python",), declared_text=declared)
