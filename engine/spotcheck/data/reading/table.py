"""What every format offers: names, a head, and a pass over the rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from spotcheck.data.reading.numbers import PLAIN

Row = list[str]
# The columns to read, by position. Where a decimal mark is given ("" for whole numbers), plain numbers
# are converted on the way, which spares a string for each cell.
Wanted = dict[int, str | None]

HEAD_ROWS = 1000
HEAD_CELLS = 100_000
FEWEST_HEAD_ROWS = 20
BATCH_CELLS = 400_000


class Irregular(Exception):
    """The quick way through a file met something that only the careful way can read or explain."""


@dataclass(frozen=True)
class Part:
    """Some rows of one column. Each cell is in one of the arrays, or in neither if it is blank."""

    numbers: np.ndarray | None
    words: np.ndarray | None

    def __len__(self) -> int:
        return len(self.numbers if self.numbers is not None else self.words)  # type: ignore[arg-type]

    def take(self, rows: np.ndarray) -> "Part":
        return Part(*(None if cells is None else cells[rows] for cells in (self.numbers, self.words)))


Scan = Callable[[Wanted], Iterator[list[Part]]]


@dataclass
class Table:
    names: Row  # as written, so perhaps blank or alike
    head: list[Row]
    rows: int  # an estimate, until the first pass has counted them
    scan: Scan
    reading: list[str]
    quick_scan: Scan | None = None  # may raise Irregular
    typed: bool = False  # the format has numbers of its own, which arrive with a decimal point
    laid_out: bool = False  # by a person, so there may be totals and empty margins
    separator: str = ""
    ends_in_mid_line: bool = False
    declared_text: set[int] = field(default_factory=set)
    sheets: tuple[str, ...] = ()
    find_all_names: Callable[[], Row] | None = None  # where later rows may bring more columns


def take_head(rows: Iterable[Row]) -> list[Row]:
    head: list[Row] = []
    cells = 0
    for row in islice(rows, HEAD_ROWS):
        head.append(row)
        cells += len(row)
        if cells > HEAD_CELLS and len(head) >= FEWEST_HEAD_ROWS:
            break
    return head


def scan_rows(rows: Callable[[], Iterable[Row]]) -> Scan:
    """A Scan over equally long rows of text."""

    def scan(wanted: Wanted) -> Iterator[list[Part]]:
        stream = iter(rows())
        for first in stream:
            batch = [first, *islice(stream, max(100, BATCH_CELLS // len(first)))]
            columns = list(zip(*batch, strict=True))
            yield [_part(columns[position], mark) for position, mark in wanted.items()]

    return scan


def _part(cells: Sequence[str], mark: str | None) -> Part:
    if mark is None:
        return Part(None, np.array(cells, dtype=object))
    plain = PLAIN[mark].fullmatch
    numbers = np.array([float(cell.replace(",", ".")) if plain(cell) else np.nan for cell in cells])
    others = np.isnan(numbers)
    return Part(numbers, np.where(others, np.array(cells, dtype=object), None) if others.any() else None)  # type: ignore[call-overload]
