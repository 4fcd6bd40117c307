"""From an opened file to the cells of its table."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import is_code_name
from spotcheck.data.reading.layout import check_last_cell, is_blank, unique_names
from spotcheck.data.reading.sampling import choose_rows, key_columns
from spotcheck.data.reading.source import Source
from spotcheck.data.reading.summaries import summary_rows
from spotcheck.data.reading.table import (
    TYPED,
    Expected,
    FileTable,
    Irregular,
    NumberText,
    OpenedTable,
    Part,
    Scan,
    Wanted,
    check_room,
)
from spotcheck.data.values import merge_spellings
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.cells import MARKERS, Cells, Style, parse, spread
from spotcheck.runtime.changes import Change
from spotcheck.runtime.dates import is_as_long_as
from spotcheck.runtime.numbers import PLAIN, parse_number
from spotcheck.runtime.words import counted

# Decimals that repeat may be labels, such as 1.1 and 1.10. A large table keeps the text of fewer.
MAX_CELLS_OF_A_SMALL_TABLE = 2_000_000
MAX_LABELS_IN_A_LARGE_TABLE = 50


class _Column:
    def __init__(self, mark: str | None) -> None:
        self.mark = mark
        self.rows = 0
        self.numbers: list[np.ndarray] = []
        self.codes: list[tuple[int, np.ndarray]] = []
        self.known: dict[str, int] = {}

    def add(self, part: Part) -> None:
        if part.numbers is not None:
            self.numbers.append(part.numbers)
        if part.words is not None:
            codes, words = pd.factorize(part.words)
            known = self.known
            table = [known.setdefault(word, len(known)) for word in map(str, words.tolist())]
            self.codes.append((self.rows, spread(table, codes, -1, np.int32)))
        self.rows += len(part)

    def finish(self) -> Cells:
        codes = np.full(self.rows, -1, np.int32) if self.codes else np.broadcast_to(np.int32(-1), self.rows)
        for start, part in self.codes:
            codes[start : start + len(part)] = part
        numbers = np.concatenate(self.numbers) if self.numbers else None
        self.numbers, self.codes = [], []
        return Cells(codes, list(self.known), numbers, self.mark if self.mark in (".", ",") else "")


def gather(
    table: OpenedTable, wanted: Wanted, tell: Callable[[float], None], kept: np.ndarray | None = None
) -> dict[int, Cells]:
    """The wanted columns, of all rows or of those at the sorted positions `kept`."""
    if table.quick_scan:
        try:
            return _gather(table.quick_scan, table, wanted, tell, kept)
        except Irregular:
            table.quick_scan = None
    return _gather(table.scan, table, wanted, tell, kept)


def _gather(
    scan: Scan, table: OpenedTable, wanted: Wanted, tell: Callable[[float], None], kept: np.ndarray | None
) -> dict[int, Cells]:
    columns = {position: _Column(mark) for position, mark in wanted.items()}
    start = 0
    for parts in scan(wanted):
        end = start + len(parts[0])
        here = None if kept is None else kept[slice(*np.searchsorted(kept, [start, end]))] - start
        for column, part in zip(columns.values(), parts, strict=True):
            column.add(part if here is None else part.take(here))
        start = end
        tell(min(end / max(table.rows, 1), 0.99))
    table.rows = start
    return {position: column.finish() for position, column in columns.items()}


class Assembly:
    def __init__(self, source: Source, table: OpenedTable, options: Options, expected: Expected) -> None:
        self.source, self.table, self.options, self.expected = source, table, options, expected
        self.markers = tuple(marker.strip() for marker in options.na)
        self.reading = list(table.reading)
        self.names = unique_names(table.names, expected.names)
        self.total = 0  # the file's rows, if only some are kept

    def raw_table(self) -> FileTable:
        table, source, options = self.table, self.source, self.options
        if not table.head:
            raise SpotcheckError(f"{source.name} has column names but no rows.")
        wanted = {position: self._plain_mark(position) for position in range(len(self.names))}
        if not source.head_only:
            if table.find_all_names:
                self.names = unique_names(table.find_all_names(), self.expected.names)
            check_room(table, wanted, source.name, options.sample)
            wanted = {
                at: None if name in self.expected.as_text else TYPED for at, name in enumerate(self.names)
            } | wanted
        kept = self._sample(wanted) if options.sample and not source.head_only else None
        tell = partial(source.watch.tell, f"Reading {source.name}")
        tell(0.0)
        columns = gather(table, wanted, tell, kept)
        if table.ends_in_mid_line and kept is None:
            check_last_cell(columns[len(wanted) - 1], source.name)
        raw = FileTable(
            source.name,
            {self.names[position]: columns[position] for position in self._used(columns)},
            table.separator,
            options.decimal,
            options.date_format,
            self.markers,
            declared_text={self.names[position] for position in table.declared_text},
            declared_dates={self.names[position]: own for position, own in table.declared_dates.items()},
            sheets=table.sheets,
            sampled_from=self.total,
            paths=() if source.is_piped else (str(source.path.resolve()),),
            encoding=table.encoding,
        )
        if table.laid_out and not source.head_only:
            self._leave_out_summaries(raw, kept)
        raw.reading, raw.has_header = tuple(self.reading), self.table.has_header
        return raw

    def _plain_mark(self, position: int) -> str | None:
        """The decimal mark under which a column is converted on the way, or None to keep its text."""
        table, name, chosen = self.table, self.names[position], self.options.date_format
        if (
            position in table.declared_text
            or position in table.declared_dates
            or name in self.expected.as_text
        ):
            return None
        cells = [row[position] for row in table.head]
        if table.typed:
            return TYPED if NumberText in map(type, cells) or not any(cells) else None
        missing = MARKERS.union(self.markers)
        words = [word for cell in cells if (word := cell.strip()) not in missing]
        mark = _proven_mark(words)
        if mark == "" and chosen and is_as_long_as(chosen, words):
            return None
        return (
            None
            if mark and (self.options.decimal not in (None, mark) or self._may_be_labels(name, words))
            else mark
        )

    def _may_be_labels(self, name: str, words: list[str]) -> bool:
        options = self.options
        named = [
            options.group,
            options.fold_column,
            *(setting.rpartition("=")[0] for setting in options.kind),
        ]
        if name in named or is_code_name(name) or (options.task and name in options.target):
            return True
        is_small = self.table.rows * len(self.names) <= MAX_CELLS_OF_A_SMALL_TABLE
        return len(set(words)) <= min(len(words) / 2, len(words) if is_small else MAX_LABELS_IN_A_LARGE_TABLE)

    def _used(self, columns: dict[int, Cells]) -> list[int]:
        """All columns but empty margins."""
        positions = sorted(columns)
        if not self.table.laid_out:
            return positions
        if not self.table.has_header:
            while (
                positions[1:]
                and self.names[positions[-1]] not in self.expected.names
                and is_blank(columns[positions[-1]])
            ):
                positions.pop()
            return positions
        return [at for at in positions if self.table.names[at].strip() or not is_blank(columns[at])]

    def _leave_out_summaries(self, raw: FileTable, kept: np.ndarray | None) -> None:
        log = self.table.log
        lines = (
            np.asarray(log.lines)
            if len(log.lines) == self.table.rows
            else log.lines[0] + np.arange(self.table.rows)
        )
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

    def _sample(self, wanted: Wanted) -> np.ndarray | None:
        """A first pass holds only the columns that decide which rows to keep."""
        targets, groups = key_columns(self.names, self.options, self.source.name)
        keys = {position: wanted[position] for position in map(self.names.index, targets + groups)}
        # Any column will do to count the rows, and one of numbers takes the least room.
        position = min(wanted, key=lambda position: wanted[position] is None)
        tell = partial(self.source.watch.tell, "Choosing rows")
        nothing = None if keys else np.empty(0, int)
        columns = gather(self.table, keys or {position: wanted[position]}, tell, nothing)
        total = self.table.rows
        if total <= (self.options.sample or total):
            return None
        series = {self.names[at]: self._key(at, columns[at]) for at in keys}
        target = series[targets[0]] if targets else None
        kept, group = choose_rows(total, self.options, target, [series[name] for name in groups])
        self.total = total
        self.reading.append(sample_phrase(len(kept), total, group))
        return kept

    def _key(self, position: int, cells: Cells) -> pd.Series:
        """Values that are equal where the cells are, whatever their type turns out to be."""
        name = self.names[position]
        if cells.values is None:
            text = parse(cells, Style(self.markers, na_is_label=True), "text")
            return pd.Series(merge_spellings(name, text)[0], name=name)
        is_word = np.isin(cells.codes, cells.present(self.markers))
        return pd.Series(np.where(is_word, 1e15 + cells.codes, cells.values), name=name)


def _proven_mark(words: Sequence[str]) -> str | None:
    """The mark under which a column's first cells are nearly all plain numbers, if that is beyond doubt."""
    for mark, plain in PLAIN.items():
        matching = [word for word in words if plain.fullmatch(word)]
        if not mark and words and len(matching) == len(words):
            return ""
        if mark and len(matching) > 0.9 * len(words):
            numbers = (parse_number(word) for word in matching if mark in word)
            if any(number and number.proves for number in numbers):
                return mark
    return None


def sample_phrase(kept: int, total: int, group: str) -> str:
    return f"a sample of {kept:,} of {total:,} rows" + (f", each {group} whole" if group else "")
