"""What a table's columns hold further down, by which its first rows are judged."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from spotcheck.data.reading.table import Expected, Row
from spotcheck.runtime.parsing.cells import MARKERS, MISSING_WORD
from spotcheck.runtime.parsing.dates import DATE_SHAPE
from spotcheck.runtime.parsing.numbers import parse_number

MAX_ROWS_ABOVE = 40
ROWS_PROFILED = 60
EDGE_COLUMNS = 40  # of a wide table, only so many at each side are looked at
RULE = re.compile(r"-|[-=+:| ]{3,}")  # a ruled line, or "no unit"
UNIT = re.compile(
    r"[(\[].+[)\]]|[%$€£¥]|°[CF]?|[kcmµ]?[gmlsWV][23²³]?(/\w+)?|kWh|lbs?|EUR|USD|GBP|h|min|days|years|count|pcs|units?"
)
MIN_ROWS_TO_KNOW_LABELS = 10


def filled(row: Row) -> Row:
    return [word for cell in row if (word := cell.strip())]


class Evidence(NamedTuple):
    """How one row compares with the columns below it."""

    words: Row  # over columns of numbers or dates, the cells that do not fit them
    values: Row  # and those that do
    again: int  # the number of its labels that come again below


class Profile:
    """Which columns hold numbers, dates or labels, by the rows in the middle of a table's head."""

    def __init__(self, rows: list[Row], markers: Collection[str], by_spaces: bool) -> None:
        self.by_spaces = by_spaces  # whether spaces separate the cells, as they do the words of a sentence
        self.markers = MARKERS.union(markers)
        tabular = [row for row in rows if len(row) > 1] or rows
        self.width = Counter(map(len, tabular)).most_common(1)[0][0]
        self.rows = [row for row in rows if len(row) == self.width]
        self.body = self.rows[min(MAX_ROWS_ABOVE, len(self.rows) // 2) :][:ROWS_PROFILED]
        self.fullest = max(len(filled(row)) for row in self.body)
        self.typed: list[int] = []  # the columns of numbers or dates
        self.dated: set[int] = set()
        self.labels: dict[int, Counter[str]] = {}
        for position in range(self.width):
            if EDGE_COLUMNS <= position < self.width - EDGE_COLUMNS:
                continue
            words = [word for row in self.body if not self.is_missing(word := row[position].strip())]
            if words and sum(map(is_value, words)) >= 0.7 * len(words):
                self.typed.append(position)
                if any(map(DATE_SHAPE.fullmatch, words)):
                    self.dated.add(position)
            elif words:
                self.labels[position] = Counter(row[position].strip() for row in self.rows)

    def is_missing(self, word: str) -> bool:
        return word in self.markers or bool(MISSING_WORD.fullmatch(word))

    def is_note(self, row: Row) -> bool:
        words = filled(row)
        if words[0].startswith("#") and (len(row) != self.width or self._is_comment(row)):
            return True
        alone = len(words) == 1 and not is_bare_number(words[0])
        # The header of one unnamed column and one named is no title.
        return alone and (
            len(row) < self.width or (self.fullest > 1 and bool(row[0].strip())) or self.fullest > 2
        )

    def _is_comment(self, row: Row) -> bool:
        """Between spaces, a comment may have a row's width by chance, unless `#` heads the row numbers."""
        if not (self.by_spaces and row[0] == "#"):
            return False
        counts = [other[0].strip() for other in self.body]
        return not (all(map(str.isdigit, counts)) and len(set(counts)) == len(counts))

    def evidence(self, row: Row) -> Evidence:
        """Compare a row with the columns below it. This one rule tells headers from data."""
        cells = [cell.strip() for cell in row] + [""] * (self.width - len(row))
        over = [at for at in self.typed if not self.is_missing(cells[at])]
        copies = self.rows.count(row)
        again = sum(
            not self.is_missing(cells[position]) and counts[cells[position]] > copies
            for position, counts in self.labels.items()
        )
        fitting = [at for at in over if self._fits(cells[at], at)]
        if not again and self._is_sequence(row, fitting):
            fitting = []
        return Evidence([cells[at] for at in over if at not in fitting], [cells[at] for at in fitting], again)

    def _fits(self, word: str, position: int) -> bool:
        if not (number := parse_number(word)):
            return position in self.dated and bool(DATE_SHAPE.fullmatch(word))
        below = parse_number(self.body[-1][position].strip())
        return is_bare_number(word) or bool(number.footnote or (below and number.unit == below.unit))

    def _is_sequence(self, row: Row, positions: list[int]) -> bool:
        """Positions, years or wavelengths are names if they are more regular than the rows below."""
        if len(positions) < 2 or not (regularity := _regularity([row[at].strip() for at in positions])):
            return False
        below = [[other[at].strip() for at in positions] for other in self.body[:6] if other is not row]
        if [row[at].strip() for at in positions] == list(map(str, range(len(positions)))):
            regularity = 2 * (len(positions) > 4 or not all(w.isdigit() for other in below for w in other))
        elif all(self._is_within_range(row[at], at) for at in positions):
            return False
        return bool(below) and regularity > max(map(_regularity, below))

    def _is_within_range(self, word: str, position: int) -> bool:
        value, below = _numbers([word]), _numbers([row[position] for row in self.body])
        return bool(value and below) and min(below) <= value[0] <= max(below)

    def is_plainly_header(self, row: Row) -> bool:
        words, values, again = self.evidence(row)
        return len(words) > len(values) and 2 * len(words) >= len(self.typed) and not again

    def is_header(self, row: Row) -> bool:
        words, values, again = self.evidence(row)
        if words and len(words) >= len(values) + again:
            return True
        if not words and not values:
            return 2 * again < max(len(self.labels), 1)
        return not again and bool(words) and all(map(str.isdigit, values))

    def are_like_data(self, rows: list[Row], but_column: int) -> bool | None:
        """None where no column has values that would tell."""
        is_usual = sum("\n" in row[but_column] for row in self.rows) > max(2, len(self.rows) / 5)
        if is_usual and all(row[but_column].strip() for row in rows):  # unlike ditto marks
            return False
        known = [
            at for at, counts in self.labels.items() if len(counts) <= len(self.rows) / 2 and at != but_column
        ]
        fits = [self.is_missing(w := row[at].strip()) or is_value(w) for row in rows for at in self.typed]
        fits += [row[at].strip() in self.labels[at] for row in rows for at in known]
        return sum(fits) > 0.8 * len(fits) if fits else None

    def continues_header(self, row: Row, expected: Expected, lacks_names: bool) -> bool:
        """Whether a row under the header is part of it, as units are, or the questions of a survey.

        Less is needed to show that where the header so far `lacks_names`, by having blanks or repeats.
        """
        cells = filled(row)
        if not cells or all(word.startswith(("---", ":--")) for word in cells):
            return bool(cells)
        if expected.names and _cannot_be_data(row, expected):
            return True
        if self.typed and not expected.names and all(map(RULE.fullmatch, cells)):
            return True
        words, values, again = self.evidence(row)
        if (
            values
            or len(self.rows) < 4
            or len(row) != self.width
            or (any(map(is_bare_number, words)) and not lacks_names)
        ):
            return False
        if expected.names:  # a row to predict is lost only if it names every column anew
            return len(words) > 1 and len(set(cells)) == self.width and not any(map(expected.is_label, cells))
        if words and not again and (len(words) > 1 or UNIT.fullmatch(words[0])):
            return True
        if not lacks_names and (again or row[0].strip()):
            return False
        new = len(words) + self._new_labels(row)
        blanks = sum(not row[at].strip() and all(r[at].strip() for r in self.body) for at in self.typed)
        usual = max(self._new_labels(other) for other in self.body)
        is_strange = new + blanks > max(2 * usual, 1) and (new > again or blanks > 0)
        return len(self.body) >= MIN_ROWS_TO_KNOW_LABELS and new > 0 and is_strange

    def _new_labels(self, row: Row) -> int:
        """The number of its cells that no other row has, in columns whose labels repeat."""
        return sum(
            counts[row[at].strip()] == 1 and not self.is_missing(row[at].strip())
            for at, counts in self.labels.items()
            if len(counts) <= len(self.rows) / 4
        )


def _cannot_be_data(row: Row, expected: Expected) -> bool:
    """Whether a row under the header has nothing but units or ruled lines."""
    words = [word for word in filled(row) if word != "-"]
    is_unit = [(UNIT.fullmatch(w) or RULE.fullmatch(w)) and not expected.is_label(w) for w in words]
    return bool(words) and all(is_unit) and not any(map(is_value, words))


def is_value(word: str) -> bool:
    return parse_number(word) is not None or bool(DATE_SHAPE.fullmatch(word))


def _numbers(words: Row) -> list[float]:
    return [float(number.digits(".")) for word in words if (number := parse_number(word.strip()))]


def _regularity(words: Row) -> int:
    """2 for ordered years or even steps, 1 for many numbers that run one way, and otherwise 0."""
    numbers = _numbers(words)
    steps = [after - before for before, after in pairwise(numbers)]
    if numbers and all(1800 <= number <= 2100 and number % 1 == 0 for number in numbers) and _one_way(steps):
        return 2
    if len(numbers) > 4 and _one_way(steps):
        return 2 if max(steps) - min(steps) <= abs(steps[0]) / 1000 else int(len(numbers) > 7)
    return 2 * (len(numbers) > 1 and numbers == list(range(len(numbers))))


def _one_way(steps: list[float]) -> bool:
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)


def is_bare_number(word: str) -> bool:
    number = parse_number(word.strip())
    return number is not None and number.unit in ("", "%") and not number.is_limit
