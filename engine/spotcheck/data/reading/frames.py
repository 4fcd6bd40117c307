"""Reading DataFrames: the user's own, and the batches that libraries read from typed files and databases."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing

import pandas as pd

from spotcheck.data.reading.names import unique_names
from spotcheck.data.reading.source import Source
from spotcheck.data.reading.table import (
    HEAD_CELLS,
    HEAD_ROWS,
    MIN_HEAD_ROWS,
    NumberText,
    OpenedTable,
    Row,
    WantedColumns,
)
from spotcheck.errors import NoRows, SpotcheckError
from spotcheck.runtime.parsing.cells import Cells

Batches = Generator[pd.DataFrame, None, None]


def flat_frame(frame: pd.DataFrame, name: str, expected: Sequence[str] = ()) -> pd.DataFrame:
    """Give a frame a plain index and unique text names. A named index, or one of times, becomes a column."""
    if frame.empty:
        raise NoRows(f"{name} has no {'rows' if len(frame.columns) else 'columns'}.")
    if frame.columns.nlevels > 1:
        raise SpotcheckError(
            f"{name} has several levels of column names. Give it one in pandas, such as "
            "frame.columns = frame.columns.map('_'.join)."
        )
    is_data = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    is_copy = all(level in frame.columns for level in frame.index.names)
    frame = frame.reset_index(drop=is_copy or not is_data, allow_duplicates=True)
    frame = frame.set_axis(unique_names([str(column) for column in frame.columns], expected), axis=1)
    if found := [column for column, dtype in frame.dtypes.items() if dtype.kind == "c"]:
        raise SpotcheckError(f"{name} has complex numbers in column {found[0]!r}. Give them as real ones.")
    return frame


def rows_in_batch(source: Source, columns: int, cells: int) -> int:
    """Return the number of rows in a batch of about this many cells, or in the head for a preview."""
    if source.head_only:
        return _rows_in_head(columns)
    return max(HEAD_ROWS, cells // max(columns, 1))


def _rows_in_head(columns: int) -> int:
    return max(MIN_HEAD_ROWS, min(HEAD_ROWS, HEAD_CELLS // max(columns, 1)))


def open_batches(
    source: Source, batches: Callable[[], Batches], rows: int | None, reading: list[str]
) -> OpenedTable:
    """Open a table that comes as DataFrames with the same columns. Each pass calls `batches` once."""

    def flat_batches() -> Batches:
        with closing(batches()) as frames:
            yield from (flat_frame(frame, source.name) for frame in frames if len(frame))

    started = [flat_batches()]  # the first pass goes on from the head, so that a query runs once
    if (first := next(started[0], None)) is None:
        raise NoRows(f"{source.name} has no rows.")
    if source.head_only:
        started[0].close()

    def frames() -> Iterator[pd.DataFrame]:
        if started:
            yield first
        yield from started.pop() if started else flat_batches()

    def scan(wanted: WantedColumns) -> Iterator[list[Cells]]:
        return ([Cells.of(frame[frame.columns[at]]) for at in wanted] for frame in frames())

    head = first.head(_rows_in_head(first.shape[1]))
    return OpenedTable(
        list(first.columns),
        [list(row) for row in zip(*(_texts(series) for _, series in head.items()), strict=True)],
        rows,
        scan,
        reading,
        typed=True,
        declared_text={at for at, dtype in enumerate(first.dtypes) if isinstance(dtype, pd.CategoricalDtype)},
    )


def _texts(series: pd.Series) -> Row:
    cells = Cells.of(series)
    kind = str if cells.written or cells.holds_dates else NumberText
    return [kind(text) if text else text for text in cells.as_written()]
