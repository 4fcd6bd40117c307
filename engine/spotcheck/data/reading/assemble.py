"""Reading the cells of an opened table into columns."""

from collections.abc import Callable, Sequence

import numpy as np

from spotcheck.data.identifiers import is_code_name
from spotcheck.data.reading.gather import gather
from spotcheck.data.reading.layout import check_last_cell, is_blank
from spotcheck.data.reading.names import unique_names
from spotcheck.data.reading.source import Source
from spotcheck.data.reading.summaries import summary_rows
from spotcheck.data.reading.table import (
    TYPED,
    FileTable,
    NumberText,
    OpenedTable,
    TrainingColumns,
    WantedColumns,
    check_memory,
    row_bytes,
    scan_rows,
)
from spotcheck.errors import NoRows
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import MARKERS, Cells
from spotcheck.runtime.parsing.changes import Change
from spotcheck.runtime.parsing.dates import has_format_length
from spotcheck.runtime.parsing.numbers import PLAIN, parse_number
from spotcheck.runtime.words import counted

# Decimals that repeat may be labels, such as 1.1 and 1.10. A large table keeps the text of fewer.
MAX_CELLS_OF_A_SMALL_TABLE = 2_000_000
MAX_LABELS_IN_A_LARGE_TABLE = 50


class TableReader:
    """The `Reader` of one opened file or database table."""

    def __init__(
        self, source: Source, table: OpenedTable, options: Options, expected: TrainingColumns
    ) -> None:
        self.source, self.table, self.options, self.expected = source, table, options, expected
        self.name = table.name or source.name
        if not table.head:
            raise NoRows(f"{self.name} has column names but no rows.")
        if source.head_only:
            table.scan = scan_rows(lambda: table.head)
        self.markers = tuple(marker.strip() for marker in options.na)
        self.reading = list(table.reading)
        self.names = unique_names(table.names, expected.names)
        self.wanted: WantedColumns = {at: self._scan_mark(at) for at in range(len(self.names))}
        self.row_bytes = row_bytes(table, self.wanted)
        if table.find_all_names and not source.head_only:
            self.names = unique_names(table.find_all_names(), expected.names)
            later = {at: None if name in expected.as_text else TYPED for at, name in enumerate(self.names)}
            self.wanted = later | self.wanted

    @property
    def rows(self) -> int:
        return self.table.rows or 0

    def read_keys(self, names: Sequence[str]) -> dict[str, Cells]:
        keys = {position: self.wanted[position] for position in map(self.names.index, names)}
        # Any column will do to count the rows, and one of numbers takes the least room.
        position = min(self.wanted, key=lambda position: self.wanted[position] is None)
        kept = None if keys else np.empty(0, int)
        report = self._progress_reporter("Choosing rows", 8.0 * len(keys))
        columns = gather(self.table, keys or {position: self.wanted[position]}, report, kept)
        return {self.names[position]: columns[position] for position in keys}

    def read(self, kept: np.ndarray | None) -> FileTable:
        table, options = self.table, self.options
        report = self._progress_reporter(f"Reading {self.name}", self.row_bytes if kept is None else 0)
        report(0)
        columns = gather(table, self.wanted, report, kept)
        if table.ends_in_mid_line and kept is None:
            check_last_cell(columns[len(self.wanted) - 1], self.name)
        raw = FileTable(
            self.name,
            {self.names[position]: columns[position] for position in self._used_positions(columns)},
            table.separator,
            options.decimal,
            options.date_format,
            self.markers,
            declared_text={self.names[position] for position in table.declared_text},
            declared_dates={self.names[position]: value for position, value in table.declared_dates.items()},
            value_labels={self.names[position]: value for position, value in table.value_labels.items()},
            missing_codes={self.names[position]: value for position, value in table.missing_codes.items()},
            sheets=table.sheets,
            sampled_from=0 if kept is None else self.rows,
            paths=self.source.paths,
            encoding=table.encoding,
        )
        if table.has_free_layout and not self.source.head_only:
            self._drop_summary_rows(raw, kept)
        raw.reading, raw.has_header = tuple(self.reading), self.table.has_header
        return raw

    def _progress_reporter(self, stage: str, size: float) -> Callable[[int], None]:
        """Return a function that reports the progress of a pass that keeps `size` bytes of each row."""

        def report(rows: int) -> None:
            if self.table.rows is not None:
                return self.source.monitor.tell(stage, min(rows / max(self.rows, 1), 0.99))
            check_memory(self.name, rows, size, "its first")  # the length of a query shows only as it is read
            return self.source.monitor.tell(f"{stage}: {counted(rows, 'row')}")

        return report

    def _scan_mark(self, position: int) -> str | None:
        """Return the decimal mark for converting a column during the scan, or None to keep its text."""
        table, name, chosen = self.table, self.names[position], self.options.date_format
        is_declared = position in table.declared_text or position in table.declared_dates
        if is_declared or name in self.expected.as_text:
            return None
        cells = [row[position] for row in table.head]
        if table.typed:
            return TYPED if NumberText in map(type, cells) or not any(cells) else None
        missing = MARKERS.union(self.markers)
        words = [word for cell in cells if (word := cell.strip()) not in missing]
        mark = _evident_mark(words)
        if mark == "" and chosen and has_format_length(chosen, words):
            return None
        if mark and (self.options.decimal not in (None, mark) or self._may_be_labels(name, words)):
            return None
        return mark

    def _may_be_labels(self, name: str, words: list[str]) -> bool:
        """Return whether a column of decimals may hold labels, so that its text must be kept."""
        options = self.options
        with_kind = [setting.rpartition("=")[0] for setting in options.kind]
        named = [options.group, options.fold_column, *with_kind]
        if name in named or is_code_name(name) or (options.task and name in options.target):
            return True
        is_small = self.rows * len(self.names) <= MAX_CELLS_OF_A_SMALL_TABLE
        return len(set(words)) <= min(len(words) / 2, len(words) if is_small else MAX_LABELS_IN_A_LARGE_TABLE)

    def _used_positions(self, columns: dict[int, Cells]) -> list[int]:
        """Return the positions of all columns but the empty margins."""
        positions = sorted(columns)
        if not self.table.has_free_layout:
            return positions
        if not self.table.has_header:
            while len(positions) > 1 and is_blank(columns[positions[-1]]):
                if self.names[positions[-1]] in self.expected.names:
                    break
                positions.pop()
            return positions
        return [at for at in positions if self.table.names[at].strip() or not is_blank(columns[at])]

    def _drop_summary_rows(self, raw: FileTable, kept: np.ndarray | None) -> None:
        log = self.table.log
        lines = np.asarray(log.lines) if len(log.lines) == self.rows else log.lines[0] + np.arange(self.rows)
        lines = lines if kept is None else lines[kept]
        if summaries := summary_rows(raw, self.expected):
            texts = [cells.take(np.array(summaries)).as_written() for cells in raw.columns.values()]
            for line, row in zip(lines[summaries].tolist(), zip(*texts, strict=True), strict=True):
                log.leave_out("summary", line, list(row))
            rest = np.delete(np.arange(raw.rows), summaries)
            raw.columns, lines = {name: cells.take(rest) for name, cells in raw.columns.items()}, lines[rest]
            self.reading.append(f"{counted(len(summaries), 'summary row')} skipped")
        raw.changes = (*log.changes(), *self._merged_cells(lines))

    def _merged_cells(self, lines: np.ndarray) -> list[Change]:
        rows: dict[tuple[str, str], list[int]] = {}
        for position, value, filled in self.table.merged:
            start, stop = np.searchsorted(lines, [filled.start, filled.stop])
            rows.setdefault((self.names[position], value), []).extend(range(start + 1, stop + 1))
        changes = [Change.of("merged", n, "", v, at) for (n, v), at in rows.items() if at]
        if changes:
            self.reading.append(f"{counted(sum(change.total for change in changes), 'merged cell')} filled")
        return changes


def _evident_mark(words: Sequence[str]) -> str | None:
    """Return the decimal mark under which nearly all these cells are plain numbers.

    The mark is "" for whole numbers, and None if there is any doubt.
    """
    for mark, plain in PLAIN.items():
        matching = [word for word in words if plain.fullmatch(word)]
        if not mark and words and len(matching) == len(words):
            return ""
        if mark and len(matching) > 0.9 * len(words):
            numbers = (parse_number(word) for word in matching if mark in word)
            if any(number and number.implied_mark for number in numbers):
                return mark
    return None
