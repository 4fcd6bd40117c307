"""From an opened table to a Dataset."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from spotcheck.data.column_findings import sentences
from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.reading import dates, edges
from spotcheck.data.reading.convert import Reader, Typed
from spotcheck.data.reading.gather import Cells, gather
from spotcheck.data.reading.numbers import plain_mark
from spotcheck.data.reading.room import check_room
from spotcheck.data.reading.sampling import choose_rows, key_columns
from spotcheck.data.reading.source import Source
from spotcheck.data.reading.styles import Expected, Typist
from spotcheck.data.reading.table import Table, Wanted
from spotcheck.data.values import counted, listed
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

CELLS_SHOWN = 3
LONGEST_SHOWN = 30
MANY_COLUMNS = 100


class Assembly:
    def __init__(self, source: Source, table: Table, options: Options, expected: Expected) -> None:
        self.source, self.table, self.options, self.expected = source, table, options, expected
        self.markers = {marker.strip() for marker in options.na}
        self.reading = list(table.reading)
        self.names = edges.unique_names(table.names, expected.names)
        self.total = 0  # the file's rows, if only some are kept

    def dataset(self) -> Dataset:
        table, file = self.table, self.source.name
        if not table.head:
            raise SpotcheckError(f"{file} has column names but no rows.")
        wanted = {position: self._plain_mark(position) for position in range(len(self.names))}
        if not self.source.head_only:
            check_room(table, wanted, file, self.options.sample)
            if table.find_all_names:
                self.names = edges.unique_names(table.find_all_names(), self.expected.names)
                wanted = dict.fromkeys(range(len(self.names))) | wanted
        kept = self._sample(wanted) if self.options.sample and not self.source.head_only else None
        readers = self._read(wanted, kept, f"Reading {file}")
        self.source.watch.tell("Working out the columns")
        typist = Typist(
            list(readers.values()), self.options, self.expected, file, table, not self.source.head_only
        )
        typed = {}
        for position in self._used(readers):
            self.source.watch.check()
            typed[self.names[position]] = typist.convert(readers.pop(position))
        # Many separate blocks would slow every later step, and joining them costs a copy.
        frame = pd.DataFrame(
            {name: column.values for name, column in typed.items()}, copy=len(typed) > MANY_COLUMNS
        )
        styles = {name: column.style for name, column in typed.items() if column.style}
        reading = (*self.reading, *_style_phrases(styles.values()))
        return Dataset(file, frame, reading, (), unread_cells(typed), table.sheets, styles, self.total)

    def _plain_mark(self, position: int) -> str | None:
        trained, chosen = self.expected.columns.get(self.names[position]), self.options.date_format
        if position in self.table.declared_text or (trained and trained.stored != "number"):
            return None
        cells = [row[position] for row in self.table.head if row[position].strip() not in self.markers]
        mark = plain_mark(cells)
        if mark is None and self.table.typed and plain_mark([*cells, "0.5"]) == "." and any(cells):
            mark = "."
        if mark == "" and chosen and dates.is_as_long_as(chosen, [cell for cell in cells if cell]):
            return None
        return None if mark and self.options.decimal not in (None, mark) else mark

    def _read(self, wanted: Wanted, kept: np.ndarray | None, doing: str) -> dict[int, Reader]:
        tell = partial(self.source.watch.tell, doing)
        tell(0.0)
        columns = gather(self.table, wanted, tell, kept)
        rows = len(next(iter(columns.values())).codes)
        if len(wanted) == len(self.names) and self.table.laid_out and not self.source.head_only:
            if self.table.ends_in_mid_line and kept is None:
                edges.check_last_cell(columns[len(wanted) - 1], self.source.name)
            if edges.ends_in_totals(list(columns.values())):
                rows -= 1
                self.reading.append("a row of totals skipped")
        readers = {position: self._reader(position, cells.first(rows)) for position, cells in columns.items()}
        # A column that began as numbers and turned out otherwise needs its cells as they were written.
        again: Wanted = {
            position: None
            for position, reader in readers.items()
            if wanted[position] is not None
            and reader.name not in self.expected.columns
            and not reader.is_numbers
        }
        if again:
            for position, cells in gather(self.table, again, tell, kept).items():
                readers[position] = self._reader(position, cells.first(rows))
        return readers

    def _reader(self, position: int, cells: Cells) -> Reader:
        decimal = None if self.table.typed and self.options.decimal == "," else self.options.decimal
        return Reader(self.names[position], cells, self.markers, decimal)

    def _used(self, readers: dict[int, Reader]) -> list[int]:
        """All columns but empty margins."""
        positions = list(readers)
        if not self.table.laid_out:
            return positions
        if "no header" in self.table.reading:
            while self.names[positions[-1]] not in self.expected.columns and edges.is_blank(
                readers[positions[-1]].cells
            ):
                positions.pop()
            return positions
        return [
            at for at in positions if self.table.names[at].strip() or not edges.is_blank(readers[at].cells)
        ]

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
        reader = self._reader(position, cells)
        if cells.numbers is None:
            return pd.Series(reader.as_text().values, name=reader.name)
        words = np.isin(cells.codes, reader.present)
        return pd.Series(np.where(words, 1e15 + cells.codes, cells.numbers), name=reader.name)


def sample_phrase(kept: int, total: int, group: str) -> str:
    return f"a sample of {kept:,} of {total:,} rows" + (f", each {group} whole" if group else "")


def _style_phrases(styles: Collection[str]) -> list[str]:
    phrases = ["decimal commas"] if any(style.startswith(",") for style in styles) else []
    spellings = dict.fromkeys(style for style in styles if style[0] not in ".," and style != dates.ISO)
    return phrases + [f"dates as {spelling}" for spelling in spellings]


def unread_cells(typed: dict[str, Typed]) -> tuple[Finding, ...]:
    unread = {name: column.unread for name, column in typed.items() if column.unread}
    if not unread:
        return ()
    facts = {
        name: f"has {counted(sum(words.values()), 'cell')} that could not be read as a "
        f"{'date' if typed[name].values.dtype.kind == 'M' else 'number'}: "
        + listed([repr(word[:LONGEST_SHOWN]) for word in words], CELLS_SHOWN)
        for name, words in unread.items()
    }
    total = sum(sum(words.values()) for words in unread.values())
    headline = f"{counted(total, 'cell')} not read in {listed(list(unread))}"
    undo = "Mend them in the file, or declare a marker for missing values with --na."
    return (
        Finding("unread-cells", tuple(unread), headline, sentences(facts), "They count as missing.", undo),
    )
