"""Joining the batches of a table's rows into whole columns."""

from collections.abc import Callable

import numpy as np

from spotcheck.data.reading.table import IrregularFile, OpenedTable, Scan, WantedColumns
from spotcheck.runtime.parsing.cells import Cells, spread
from spotcheck.runtime.parsing.dates import NO_DATE


class ColumnBuilder:
    """A builder that collects one column from its batches, and stores each distinct word once."""

    def __init__(self, decimal: str = "") -> None:
        self._decimal = decimal
        self._words: dict[str, int] = {}
        self._batches: list[Cells] = []  # their codes point into `_words`

    def add(self, cells: Cells) -> None:
        self._decimal = self._decimal or cells.decimal
        self._batches.append(self._recode(cells))

    def finish(self) -> Cells:
        batches, self._batches = self._batches, []
        if are_dates := any(batch.holds_dates for batch in batches):
            if any(self._words) or any(batch.typed_count and not batch.holds_dates for batch in batches):
                batches = [self._recode(_dates_as_words(b)) if b.holds_dates else b for b in batches]
                are_dates = False
            else:
                batches = [
                    b if b.holds_dates else Cells.from_values(np.full(len(b), NO_DATE)) for b in batches
                ]
        values = _concatenate(batches, [batch.values for batch in batches])
        if values is not None and (are_dates or not self._words):
            offsets = _concatenate(batches, [batch.offsets for batch in batches])
            return Cells(Cells.from_values(values).codes, [], values, self._decimal, offsets)
        codes = np.concatenate([np.empty(0, np.int32), *(batch.codes for batch in batches)], dtype=np.int32)
        return Cells(codes, list(self._words), values, self._decimal)

    def _recode(self, cells: Cells) -> Cells:
        if not cells.written:
            return cells
        known = self._words
        codes = [known.setdefault(word, len(known)) for word in cells.written]
        return Cells(spread(codes, cells.codes, -1, np.int32), [], cells.values)


def _concatenate(batches: list[Cells], arrays: list[np.ndarray | None]) -> np.ndarray | None:
    """Concatenate one array from each batch, with NaN for a batch that has none."""
    if all(array is None for array in arrays):
        return None
    pairs = zip(batches, arrays, strict=True)
    return np.concatenate([np.full(len(batch), np.nan) if array is None else array for batch, array in pairs])


def _dates_as_words(cells: Cells) -> Cells:
    """Convert dates to ISO 8601 text, for a column whose other batches hold its dates as text."""
    assert cells.values is not None
    minutes = cells.utc_offsets()
    local = cells.values + np.nan_to_num(minutes).astype("timedelta64[m]")
    zones = [_offset_text(offset) for offset in minutes.tolist()]
    words = np.char.add(np.datetime_as_string(local), zones).astype(object)
    return Cells.of_words(np.where(np.isnat(local), "", words))


def _offset_text(offset: float) -> str:
    if offset != offset:  # NaN
        return ""
    hours, minutes = divmod(abs(offset), 60)
    return f"{'-' if offset < 0 else '+'}{hours:02.0f}:{minutes:02.0f}"


def gather(
    table: OpenedTable, wanted: WantedColumns, report: Callable[[int], None], kept: np.ndarray | None = None
) -> dict[int, Cells]:
    """Read the wanted columns, of all rows or of those at the sorted positions `kept`.

    After each batch, `report` is called with the number of rows scanned so far.
    """
    if table.quick_scan:
        try:
            return _gather(table.quick_scan, table, wanted, report, kept)
        except IrregularFile:
            table.quick_scan = None
    return _gather(table.scan, table, wanted, report, kept)


def _gather(
    scan: Scan,
    table: OpenedTable,
    wanted: WantedColumns,
    report: Callable[[int], None],
    kept: np.ndarray | None,
) -> dict[int, Cells]:
    columns = {at: ColumnBuilder(mark if mark in (".", ",") else "") for at, mark in wanted.items()}
    start = 0
    for batch in scan(wanted):
        end = start + len(batch[0])
        here = None if kept is None else kept[slice(*np.searchsorted(kept, [start, end]))] - start
        for column, cells in zip(columns.values(), batch, strict=True):
            column.add(cells if here is None else cells.take(here))
        start = end
        report(end)
    table.rows = start
    return {position: column.finish() for position, column in columns.items()}
