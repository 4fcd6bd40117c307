"""The interface that every format's reader provides, and the check that a table fits in memory."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.runtime.parsing.cells import Cells
from spotcheck.runtime.parsing.changes import Change
from spotcheck.runtime.parsing.labels import fold
from spotcheck.runtime.parsing.numbers import PLAIN
from spotcheck.runtime.parsing.styles import RawTable
from spotcheck.system.limits import free_memory

Row = list[str]
# The columns to read, by position. Where a decimal mark is given ("" for whole numbers), plain numbers
# are converted during the scan, which spares a string for each cell. TYPED converts the format's own
# numbers, and None keeps the text.
WantedColumns = dict[int, str | None]
TYPED = "typed"

HEAD_ROWS = 1000
HEAD_CELLS = 100_000
MIN_HEAD_ROWS = 20
BATCH_CELLS = 400_000
MAX_LINE_LENGTH_KEPT = 200
COPIES = 4  # a run holds the table, its prepared form, and a fold or two
STRING_BYTES = 100  # the overhead of a string, beside its characters


class NumberText(str):
    """The text of a cell that its format types as a number, so that its point is always a decimal point."""


@dataclass(frozen=True)
class TrainingColumns:
    """The columns and labels seen in training. They are empty unless the file is one to predict."""

    names: tuple[str, ...] = ()
    as_text: Collection[str] = ()  # the columns that are needed as they are written
    labels: Collection[str] = ()  # the labels of all its categories, case-folded

    def is_label(self, word: str) -> bool:
        """Return whether a word was a category's label in training."""
        return word in self.labels or fold(word) in self.labels


class RowLog:
    """A record of the lines that the latest pass over a file kept and left out."""

    def __init__(self) -> None:
        self.lines = array("q")  # the line on which each kept row begins
        self._left_out: dict[tuple[str, str], list[int]] = {}

    def start(self, left_out: Iterable[tuple[str, int, Row]]) -> None:
        self.lines, self._left_out = array("q"), {}
        for entry in left_out:
            self.leave_out(*entry)

    def leave_out(self, kind: str, line: int, row: Row) -> None:
        text = ", ".join(word for cell in row if (word := cell.strip()))[:MAX_LINE_LENGTH_KEPT]
        self._left_out.setdefault((kind, text), []).append(line)

    def changes(self) -> list[Change]:
        entries = sorted(self._left_out.items(), key=lambda entry: entry[1][0])
        return [Change.of(kind, "", text, "", at) for (kind, text), at in entries]


@dataclass(eq=False)
class FileTable(RawTable):
    """A RawTable with the facts about its file that its Dataset will need."""

    reading: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    declared_text: Collection[str] = ()
    declared_dates: dict[str, str] = field(default_factory=dict)  # the format of each
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column and code
    missing_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # as for "Refused"
    sheets: tuple[str, ...] = ()
    sampled_from: int = 0
    paths: tuple[str, ...] = ()
    encoding: str = ""
    has_header: bool = True
    notes: tuple[str, ...] = ()  # messages for the user who asked for predictions


class IrregularFile(Exception):
    """A signal that the fast scan met something that only the Python reader can read or explain."""


Scan = Callable[[WantedColumns], Iterator[list[Cells]]]  # one pass, in batches of the wanted columns


@dataclass
class OpenedTable:
    """A table whose column names and first rows are read, with a function that scans all its rows."""

    names: Row  # as written, so perhaps blank or repeated
    head: list[Row]
    rows: int | None  # an estimate, if there is one, until the first pass has counted them
    scan: Scan
    reading: list[str]
    quick_scan: Scan | None = None  # may raise IrregularFile
    typed: bool = False  # the format has numbers of its own, which arrive as NumberText
    has_header: bool = True
    has_free_layout: bool = False  # there may be totals and empty margins, as in a spreadsheet
    separator: str = ""
    encoding: str = ""
    log: RowLog = field(default_factory=RowLog)
    ends_in_mid_line: bool = False
    declared_text: set[int] = field(default_factory=set)
    declared_dates: dict[int, str] = field(default_factory=dict)
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)
    missing_codes: dict[int, tuple[float, ...]] = field(default_factory=dict)
    merged: list[tuple[int, str, range]] = field(default_factory=list)  # column, value and lines filled
    sheets: tuple[str, ...] = ()
    name: str = ""  # where it is not the source's, as for a database's table
    find_all_names: Callable[[], Row] | None = None  # where later rows may bring more columns


def take_head(rows: Iterable[Row]) -> list[Row]:
    """Return the first rows, and fewer of them for a wide table."""
    head: list[Row] = []
    cells = 0
    for row in islice(rows, HEAD_ROWS):
        head.append(row)
        cells += len(row)
        if cells > HEAD_CELLS and len(head) >= MIN_HEAD_ROWS:
            break
    return head


def scan_rows(rows: Callable[[], Iterable[Row]]) -> Scan:
    """Return a Scan over rows of text that all have the same length."""

    def scan(wanted: WantedColumns) -> Iterator[list[Cells]]:
        stream = iter(rows())
        for first in stream:
            batch = [first, *islice(stream, max(100, BATCH_CELLS // len(first)))]
            columns = list(zip(*batch, strict=True))
            yield [_cells(columns[position], mark) for position, mark in wanted.items()]

    return scan


def _is_exact_number(cell: str) -> bool:
    return type(cell) is NumberText and not (len(cell) > 15 and cell.lstrip("-").isdigit())


def _cells(cells: Sequence[str], mark: str | None) -> Cells:
    if mark is None:
        return Cells.of_words(np.array(cells, dtype=object))
    plain = _is_exact_number if mark == TYPED else PLAIN[mark].fullmatch
    numbers = np.array([float(cell.replace(",", ".")) if plain(cell) else np.nan for cell in cells])
    if not (others := np.isnan(numbers)).any():
        return Cells.from_values(numbers)
    return Cells.of_words(np.where(others, np.array(cells, dtype=object), None), numbers)  # type: ignore[call-overload]


def format_bytes(size: float) -> str:
    """Format a number of bytes as MB or GB."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def row_bytes(table: OpenedTable, wanted: WantedColumns) -> float:
    """Estimate the memory that a row takes once it is read, from the table's head."""
    size = 8.0 * len(wanted)
    for position in (position for position, mark in wanted.items() if mark is None):
        words = {row[position] for row in table.head}
        if len(words) > len(table.head) / 2:  # labels that repeat are kept once
            size += sum(len(word) + STRING_BYTES for word in words) / len(table.head) / 2
    return size


def check_memory(name: str, rows: int, size: float, qualifier: str = "about") -> None:
    """Raise an error if `rows` of `size` bytes each would not fit in memory during a run."""
    if rows * size * COPIES > (free := free_memory()):
        fitting = max(10, int(float(f"{free / size / COPIES / 2:.1g}")))
        raise SpotcheckError(
            f"{name} is too large: {qualifier} {int(float(f'{rows:.2g}')):,} rows need "
            f"{format_bytes(rows * size * COPIES)} of memory, and {format_bytes(free)} is free. "
            f"Use part of it with --sample ROWS, such as --sample {fitting}."
        )
