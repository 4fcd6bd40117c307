"""Rows of totals and other statistics, which spreadsheets put below or among the data."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

import numpy as np

from spotcheck.data.reading.table import Expected
from spotcheck.runtime.cells import Style, parse, tidy
from spotcheck.runtime.numbers import number_text, parse_number
from spotcheck.runtime.styles import RawTable, unit_counts

TOTALS = (
    r"(grand |sub-? ?)?(totals?|sums?|summe|gesamt(summe)?|totale|totaal|totalt|somme|suma"
    r"|итого|всего|合计|总计|合計)"
)
STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    TOTALS: np.nansum,
    r"(averages?|avg|means?|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|среднее|平均值?)": np.nanmean,
    r"median[ae]?": np.nanmedian,
    r"(max(imum|imo)?|highest)": np.nanmax,
    r"(min(imum|imo)?|lowest)": np.nanmin,
    r"(st(andar)?d?\.? ?(dev(iation)?)?|sd)": lambda values: np.nanstd(values, ddof=1),
    r"var(iance)?": lambda values: np.nanvar(values, ddof=1),
    r"(count|n|anzahl)": lambda values: int(np.count_nonzero(values == values)),
}
LABELS = {re.compile(rf"(\S+ ){{0,2}}{words}\.?( \S+){{0,2}}:?", re.I): f for words, f in STATISTICS.items()}
ANY_TOTAL = next(iter(LABELS))
BARE_LABEL = re.compile(f"({'|'.join(STATISTICS)})\\.?:?", re.I)
MAX_CLOSING_ROWS = 12
MAX_SUBTOTALS = 5000
MIN_ROWS_UNDER_BARE_SUM = 5  # a row with no label could be the sum of fewer by chance


def summary_rows(table: RawTable, expected: Expected) -> list[int]:
    """Their positions. In a table to predict, a row must prove itself one by its numbers."""
    if table.rows < 3:
        return []
    with warnings.catch_warnings(action="ignore"):  # of statistics of blank or infinite cells
        finder = _Finder(table, expected)
        subtotals = list(finder.subtotals())
        rest = np.delete(np.arange(table.rows), subtotals)
        return sorted([*subtotals, *finder.closing_rows(rest)])


class _Finder:
    def __init__(self, table: RawTable, expected: Expected) -> None:
        self.table, self.expected = table, expected
        self._values: dict[str, np.ndarray] = {}

    @cached_property
    def numeric(self) -> list[str]:
        return [name for name in self.table.columns if self.table.may_be_numbers(name)]

    def values(self, name: str) -> np.ndarray:
        if name not in self._values:
            cells = self.table.columns[name]
            factors = dict.fromkeys(["", *unit_counts(cells)], 1)
            style = Style(self.table.markers, decimal=self.table.decimal_mark(name) or ".", factors=factors)
            self._values[name] = parse(cells, style, "number")
        return self._values[name]

    def words(self, row: int) -> Iterator[tuple[str, str, int]]:
        """Each cell that is no number: its column, its word, and how often the column has that."""
        for name, cells in self.table.columns.items():
            if (
                (code := cells.codes[row]) >= 0
                and (word := tidy(cells.written[code]))
                and not parse_number(word)
            ):
                yield name, word, cells.counts[code]

    def agrees(self, row: int, others: np.ndarray, statistic: Callable[[np.ndarray], float]) -> int:
        """In how many columns the row holds that statistic of the others; 0 unless it is so in most."""
        hits = misses = 0
        for name in self.numeric:
            if not np.isfinite(value := self.values(name)[row]):
                continue
            rest = self.values(name)[others]
            rounding = 10.0 ** -len(number_text(value).partition(".")[2]) / 2
            if abs(value - statistic(rest)) <= max(rounding, 1e-4 * abs(value)) * (1 + 1e-9):
                # A sum that is no larger than a single value proves nothing.
                hits += statistic is not np.nansum or abs(value) > np.nanmax(np.abs(rest), initial=0)
            elif (misses := misses + 1) > hits + 2:
                break
        return int(hits) if hits >= misses else 0

    def subtotals(self) -> Iterator[int]:
        """Rows that are labelled as totals and add up the rows since the last such row, or all below them."""
        candidates: set[int] = set()
        for cells in self.table.columns.values():
            may_be = [word for word in cells.written[:MAX_SUBTOTALS] if len(word) < 60]
            if re.search(TOTALS, " ".join(may_be), re.I):
                is_total = [self._is_label(tidy(word), ANY_TOTAL) for word in cells.written[:MAX_SUBTOTALS]]
                candidates.update(np.flatnonzero(np.isin(cells.codes, np.flatnonzero(is_total))).tolist())
        start = 0
        for row in sorted(candidates) if len(candidates) * self.table.rows < MAX_SUBTOTALS**2 else ():
            others = np.arange(start, row) if row else np.arange(1, self.table.rows)
            if (
                self.agrees(row, others, np.nansum)
                >= (1 if len(others) >= MIN_ROWS_UNDER_BARE_SUM else min(2, len(self.numeric)))
                > 0
            ):
                start = row + 1
                yield row

    def closing_rows(self, rows: np.ndarray) -> Collection[int]:
        """The most rows at the end that each sum up those above them all."""
        labelled = 0
        while labelled < min(MAX_CLOSING_ROWS, len(rows) - 2) and self._label(rows[-1 - labelled]):
            labelled += 1
        for count in range(labelled, 0, -1):
            if all(self._sums_up(row, rows[:-count], count) for row in rows[-count:]):
                return rows[-count:].tolist()
        is_unique = all(
            count == 1 and not self.expected.is_label(word) for _, word, count in self.words(rows[-1])
        )
        if (
            len(rows) > MIN_ROWS_UNDER_BARE_SUM
            and is_unique
            and self.agrees(rows[-1], rows[:-1], np.nansum) > 1
        ):
            return rows[-1:].tolist()
        return []

    def _is_label(self, word: str, pattern: re.Pattern[str]) -> bool:
        return len(word) < 60 and bool(pattern.fullmatch(word)) and not self.expected.is_label(word)

    def _label(self, row: int) -> tuple[str, str, int, Callable[[np.ndarray], float]] | None:
        found = (
            (*cell, f) for cell in self.words(row) for p, f in LABELS.items() if self._is_label(cell[1], p)
        )
        return next(found, None)

    def _sums_up(self, row: int, others: np.ndarray, closing: int) -> bool:
        name, word, count, statistic = self._label(row)  # type: ignore[misc]
        if count > 1 and statistic is not np.nansum:  # a rating may be "average"
            return False
        if self.agrees(row, others, statistic):
            return True
        stands_alone = count == 1 and len(list(self.words(row))) == 1 and BARE_LABEL.fullmatch(word)
        is_telling = statistic is np.nansum or name in self.numeric or closing > 1
        return bool(stands_alone and is_telling and not self.expected.names)
