"""Detecting the rows of totals and other statistics that spreadsheets put below or among the data."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.runtime.parsing.cells import Style, parse, tidy
from spotcheck.runtime.parsing.numbers import number_text, parse_number
from spotcheck.runtime.parsing.units import unit_counts

Statistic = Callable[[np.ndarray], Any]

TOTALS = (
    r"(grand |sub-? ?)?(totals?|sums?|summe|gesamt(summe)?|totale|totaal|totalt|somme|suma"
    r"|итого|всего|合计|总计|合計)"
)
MEANS = r"(averages?|avg|means?|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|среднее|平均值?)"
STATISTICS: dict[str, tuple[Statistic, ...]] = {
    TOTALS: (np.nansum,),
    MEANS: (np.nanmean,),
    "overall|all": (np.nansum, np.nanmean),
    "median[ae]?": (np.nanmedian,),
    "max(imum|imo)?|highest": (np.nanmax,),
    "min(imum|imo)?|lowest": (np.nanmin,),
    r"st(andar)?d?\.? ?dev(iation)?|std|sd": (partial(np.nanstd, ddof=1), np.nanstd),
    "var(iance)?": (partial(np.nanvar, ddof=1), np.nanvar),
    "count|n|anzahl": (lambda values: np.count_nonzero(values == values),),
    "range|q[13]|iqr|sem?|mode": (),  # these count only beside the others
}
BARE_LABELS = {re.compile(rf"({words})\.?:?", re.I): functions for words, functions in STATISTICS.items()}
# Such as "North total" or "Average price".
TOTAL_PHRASE = re.compile(rf"(\S+ ){{0,2}}{TOTALS}\.?( \S+){{0,2}}:?", re.I)
MEAN_PHRASE = re.compile(rf"(\S+ ){{0,2}}{MEANS}\.?( \S+){{0,2}}:?", re.I)
LABELS: dict[re.Pattern[str], tuple[Statistic, ...]] = BARE_LABELS | {
    TOTAL_PHRASE: (np.nansum,),
    MEAN_PHRASE: (np.nanmean,),
}
MAX_LABEL_LENGTH = 60
MAX_CLOSING_ROWS = 12
MAX_SUBTOTALS = 5000
MIN_ROWS_SUMMED = 5  # one number could be the sum of fewer by chance


class Label(NamedTuple):
    """A cell that names a statistic, such as "Total"."""

    column: str
    word: str
    uses: int  # in its column
    statistics: tuple[Statistic, ...]

    @property
    def is_sum_or_mean(self) -> bool:
        return np.nansum in self.statistics or np.nanmean in self.statistics


def summary_rows(table: FileTable, expected: TrainingColumns) -> list[int]:
    """Return the positions of a table's summary rows.

    In a table to predict, a row counts as one only if all its numbers match the statistic.
    """
    if table.rows < 3:
        return []
    with warnings.catch_warnings(action="ignore"):  # NumPy warns about blank or infinite cells
        finder = _Finder(table, expected)
        subtotals = finder.subtotals()
        rest = np.delete(np.arange(table.rows), subtotals)
        return sorted({*subtotals, *finder.opening_row(rest), *finder.closing_rows(rest)})


class _Finder:
    def __init__(self, table: FileTable, expected: TrainingColumns) -> None:
        self.table, self.expected, self.is_new_data = table, expected, bool(expected.names)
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
        """Yield the column, the word and its count in that column, for each cell that is not a number."""
        for name, cells in self.table.columns.items():
            code = cells.codes[row]
            if code >= 0 and (word := tidy(cells.written[code])) and not parse_number(word):
                yield name, word, cells.counts[code]

    def label(self, row: int) -> Label | None:
        for name, word, uses in self.words(row):
            for pattern, statistics in LABELS.items():
                if self._is_label(word, pattern):
                    return Label(name, word, uses, statistics)
        return None

    def _is_label(self, word: str, pattern: re.Pattern[str]) -> bool:
        is_match = len(word) < MAX_LABEL_LENGTH and bool(pattern.fullmatch(word))
        return is_match and not self.expected.is_label(word)

    def count_matches(self, row: int, others: np.ndarray, *statistics: Statistic) -> int:
        """Count the columns in which a row holds one of these statistics of the `others`.

        The count is 0 unless most columns match.
        """
        hits = misses = 0
        for name in self.numeric:
            if not np.isfinite(value := self.values(name)[row]):
                continue
            rest = self.values(name)[others]
            decimals = len(number_text(value).partition(".")[2])
            tolerance = max(10.0**-decimals / 2, 1e-4 * abs(value)) * (1 + 1e-9)
            if matching := [f for f in statistics if abs(value - f(rest)) <= tolerance]:
                if _is_distinctive(matching[0], value, rest):
                    hits += 1
            elif (misses := misses + 1) > hits + 2:
                break
        max_misses = hits if np.nansum in statistics else hits - 1
        return hits if misses <= (0 if self.is_new_data else max_misses) else 0

    def subtotals(self) -> list[int]:
        """Return the rows that are labelled as totals and add up the rows since the previous one."""
        candidates = self._labelled_totals()
        if not candidates or len(candidates) * self.table.rows > MAX_SUBTOTALS**2:
            return []
        likely = [row for row in candidates if self._is_likely_subtotal(row, candidates)]
        if self.table.sampled_from:  # the rows that they add up are not all here
            return likely
        found: list[int] = []
        for at, row in enumerate(candidates):
            earlier = (found[-1:], likely[: bisect_left(likely, row)][-1:], candidates[:at][-1:])
            for start in dict.fromkeys(rows[0] + 1 if rows else 0 for rows in earlier):
                needed = 1 if row - start >= MIN_ROWS_SUMMED else min(2, len(self.numeric))
                if self.count_matches(row, np.arange(start, row), np.nansum) >= needed > 0:
                    found.append(row)
                    break
        # Where several subtotals add up, one that does not is probably stale, and is dropped too.
        return sorted({*found, *likely}) if len(found) > 2 and not self.is_new_data else found

    def _labelled_totals(self) -> list[int]:
        rows: set[int] = set()
        for cells in self.table.columns.values():
            words = [word[:MAX_LABEL_LENGTH] for word in cells.written[:MAX_SUBTOTALS]]
            if re.search(TOTALS, " ".join(words), re.I):
                codes = [code for code, word in enumerate(words) if self._is_label(tidy(word), TOTAL_PHRASE)]
                rows.update(np.flatnonzero(np.isin(cells.codes, codes)).tolist())
        return sorted(rows)

    def _is_likely_subtotal(self, row: int, candidates: list[int]) -> bool:
        """Return whether a row looks like a subtotal, without checking its sums.

        Its label must be unique or begin with "sub", and a number must be larger than any ordinary row's.
        """
        label = self.label(row)
        if not label or (label.uses > 1 and not label.word.lower().startswith("sub")):
            return False
        return self._is_largest(row, candidates)

    def _is_largest(self, row: int, excluded: list[int]) -> bool:
        sizes = (np.abs(self.values(name)) for name in self.numeric)
        return any(size[row] > np.nanmax(np.delete(size, excluded), initial=0) for size in sizes)

    def opening_row(self, rows: np.ndarray) -> list[int]:
        """Return the first row in a list if it holds the sums or means of the rest, or else no rows."""
        label = self.label(rows[0])
        if label and len(rows) > MIN_ROWS_SUMMED and self._is_confirmed(rows[0], rows[1:], label):
            return [int(rows[0])] if label.is_sum_or_mean else []
        return []

    def closing_rows(self, rows: np.ndarray) -> list[int]:
        """Return the longest run of rows at the end that summarize all the rows above them."""
        for count in range(min(MAX_CLOSING_ROWS, len(rows) - 2), 0, -1):
            if self.label(rows[-count]) and self._is_footer(rows[-count:].tolist(), rows[:-count]):
                return list(rows[-count:].tolist())
        words = self.words(rows[-1])
        is_unique = all(uses == 1 and not self.expected.is_label(word) for _, word, uses in words)
        may_be_total = len(rows) > MIN_ROWS_SUMMED and is_unique
        if may_be_total and self.count_matches(rows[-1], rows[:-1], np.nansum) > 1:
            return [int(rows[-1])]
        return []

    def _is_footer(self, rows: list[int], others: np.ndarray) -> bool:
        labels = {row: label for row in rows if (label := self.label(row))}
        confirmed = [row for row, label in labels.items() if self._is_confirmed(row, others, label)]
        if self.is_new_data:
            return confirmed == rows and any(label.is_sum_or_mean for label in labels.values())
        for row in (row for row in rows if row not in confirmed):
            words = list(self.words(row))
            if len(words) > 1 or any(uses > 1 for _, _, uses in words):
                return False
            if row not in labels or not any(pattern.fullmatch(labels[row].word) for pattern in BARE_LABELS):
                if len(confirmed) < 2 or row == rows[0]:
                    return False
            elif not (confirmed or self._is_evident_summary(row, labels[row], len(labels))):
                return False
        return True

    def _is_confirmed(self, row: int, others: np.ndarray, label: Label) -> bool:
        """Return whether a row's numbers confirm the statistic that its label names."""
        hits = self.count_matches(row, others, *label.statistics) if label.statistics else 0
        if np.nansum in label.statistics:
            return hits > 0
        if label.uses > 1:  # a rating may be "average", and some row may hit the mean of a column or two
            return hits > 1 and any(0 < self.values(name)[row] % 1 < 1 for name in self.numeric)
        return hits > (1 if self.is_new_data and len(self.numeric) > 1 else 0)

    def _is_evident_summary(self, row: int, label: Label, labelled: int) -> bool:
        """Return whether a labelled row is a summary even though its numbers do not confirm it.

        A total may be stale, and a sample lacks most of the rows that a statistic covers.
        """
        if labelled > 2 or (label.column in self.numeric and len(label.word) > 2):
            return True
        if TOTAL_PHRASE.fullmatch(label.word):
            return self._is_largest(row, [row])
        return bool(MEAN_PHRASE.fullmatch(label.word) and (labelled > 1 or self.table.sampled_from))


def _is_distinctive(statistic: Statistic, value: float, rest: np.ndarray) -> bool:
    """Return whether an ordinary row would be unlikely to hold this statistic."""
    if statistic is np.nansum:
        return bool(abs(value) > np.nanmax(np.abs(rest), initial=0))
    return bool(np.mean(rest == value) <= 0.2 or np.count_nonzero(rest == value) < 2)
