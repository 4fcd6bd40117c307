"""One pass over a table, into compact columns."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spotcheck.data.reading.table import Irregular, Part, Scan, Table, Wanted
from spotcheck.runtime.cells import Cells, spread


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
    table: Table, wanted: Wanted, tell: Callable[[float], None], kept: np.ndarray | None = None
) -> dict[int, Cells]:
    """The wanted columns, of all rows or of those at the sorted positions `kept`."""
    if table.quick_scan:
        try:
            return _gather(table.quick_scan, table, wanted, tell, kept)
        except Irregular:
            table.quick_scan = None
    return _gather(table.scan, table, wanted, tell, kept)


def _gather(
    scan: Scan, table: Table, wanted: Wanted, tell: Callable[[float], None], kept: np.ndarray | None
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
