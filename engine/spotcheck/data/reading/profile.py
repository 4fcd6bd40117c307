"""A profile of a table's columns, for telling its header rows from its data."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from spotcheck.data.reading.table import Row, TrainingColumns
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
    """Return the cells of a row that are not blank, stripped."""
    return [word for cell in row if (word := cell.strip())]


class Evidence(NamedTuple):
    """The comparison of one row with the columns below it."""

    misfits: Row  # its cells that do not fit the column of numbers or dates below them
    fits: Row  # its cells that do
    repeats: int  # the number of its labels that recur below


class Profile:
    """The types of the columns (numbers, dates or labels), from the middle rows of a table's head."""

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
        """Return whether a row is a comment or a title, and so no part of the table."""
        words = filled(row)
        if words[0].startswith("#") and (len(row) != self.width or self._is_comment(row)):
            return True
        alone = len(words) == 1 and not is_bare_number(words[0])
        # A header with one unnamed and one named column is not a title.
        is_sparse = (self.fullest > 1 and bool(row[0].strip())) or self.fullest > 2
        return alone and (len(row) < self.width or is_sparse)

    def _is_comment(self, row: Row) -> bool:
        """Return whether a space-separated row that begins with `#` is a comment.

        A comment may have a row's width by chance. It is a header if the `#` stands over row numbers.
        """
        if not (self.by_spaces and row[0] == "#"):
            return False
        counts = [other[0].strip() for other in self.body]
        return not (all(map(str.isdigit, counts)) and len(set(counts)) == len(counts))

    def evidence(self, row: Row) -> Evidence:
        """Compare a row with the columns below it. Every test for a header builds on this."""
        cells = [cell.strip() for cell in row] + [""] * (self.width - len(row))
        present = [at for at in self.typed if not self.is_missing(cells[at])]
        copies = self.rows.count(row)
        repeats = sum(
            not self.is_missing(cells[position]) and counts[cells[position]] > copies
            for position, counts in self.labels.items()
        )
        fitting = [at for at in present if self._fits(cells[at], at)]
        if not repeats and self._is_sequence(row, fitting):
            fitting = []
        misfits = [cells[at] for at in present if at not in fitting]
        return Evidence(misfits, [cells[at] for at in fitting], repeats)

    def _fits(self, word: str, position: int) -> bool:
        if not (number := parse_number(word)):
            return position in self.dated and bool(DATE_SHAPE.fullmatch(word))
        below = parse_number(self.body[-1][position].strip())
        return is_bare_number(word) or bool(number.footnote or (below and number.unit == below.unit))

    def _is_sequence(self, row: Row, positions: list[int]) -> bool:
        """Return whether a row's numbers are column names, such as positions, years or wavelengths.

        They are if they are more regular than the rows below.
        """
        if len(positions) < 2 or not (regularity := _regularity([row[at].strip() for at in positions])):
            return False
        below = [[other[at].strip() for at in positions] for other in self.body[:6] if other is not row]
        if [row[at].strip() for at in positions] == list(map(str, range(len(positions)))):
            is_index = len(positions) > 4 or not all(word.isdigit() for other in below for word in other)
            regularity = 2 if is_index else 0
        elif all(self._is_within_range(row[at], at) for at in positions):
            return False
        return bool(below) and regularity > max(map(_regularity, below))

    def _is_within_range(self, word: str, position: int) -> bool:
        value, below = _numbers([word]), _numbers([row[position] for row in self.body])
        return bool(value and below) and min(below) <= value[0] <= max(below)

    def is_clear_header(self, row: Row) -> bool:
        misfits, fits, repeats = self.evidence(row)
        return len(misfits) > len(fits) and 2 * len(misfits) >= len(self.typed) and not repeats

    def is_header(self, row: Row) -> bool:
        misfits, fits, repeats = self.evidence(row)
        if misfits and len(misfits) >= len(fits) + repeats:
            return True
        if not misfits and not fits:
            return 2 * repeats < max(len(self.labels), 1)
        return not repeats and bool(misfits) and all(map(str.isdigit, fits))

    def are_like_data(self, rows: list[Row], multiline_column: int) -> bool | None:
        """Return whether these rows fit the profile, or None if no column has values that would show it."""
        is_usual = sum("\n" in row[multiline_column] for row in self.rows) > max(2, len(self.rows) / 5)
        if is_usual and all(row[multiline_column].strip() for row in rows):  # unlike ditto marks
            return False
        repeating = [at for at, counts in self.labels.items() if len(counts) <= len(self.rows) / 2]
        fits = [self.is_missing(w := row[at].strip()) or is_value(w) for row in rows for at in self.typed]
        known = [at for at in repeating if at != multiline_column]
        fits += [row[at].strip() in self.labels[at] for row in rows for at in known]
        return sum(fits) > 0.8 * len(fits) if fits else None

    def continues_header(self, row: Row, expected: TrainingColumns, lacks_names: bool) -> bool:
        """Return whether a row under the header is part of it, as units or a survey's questions are.

        Less evidence is needed if the header so far `lacks_names`, by having blanks or repeats.
        """
        cells = filled(row)
        if not cells or all(word.startswith(("---", ":--")) for word in cells):
            return bool(cells)
        if expected.names and _cannot_be_data(row, expected):
            return True
        if self.typed and not expected.names and all(map(RULE.fullmatch, cells)):
            return True
        misfits, fits, repeats = self.evidence(row)
        has_numbers = any(map(is_bare_number, misfits))
        if fits or len(self.rows) < 4 or len(row) != self.width or (has_numbers and not lacks_names):
            return False
        if expected.names:  # a row to predict is dropped only if it has a new name for every column
            names_all_columns = len(misfits) > 1 and len(set(cells)) == self.width
            return names_all_columns and not any(map(expected.is_label, cells))
        if misfits and not repeats and (len(misfits) > 1 or UNIT.fullmatch(misfits[0])):
            return True
        if not lacks_names and (repeats or row[0].strip()):
            return False
        new = len(misfits) + self._count_new_labels(row)
        blanks = sum(not row[at].strip() and all(r[at].strip() for r in self.body) for at in self.typed)
        usual = max(self._count_new_labels(other) for other in self.body)
        is_strange = new + blanks > max(2 * usual, 1) and (new > repeats or blanks > 0)
        return len(self.body) >= MIN_ROWS_TO_KNOW_LABELS and new > 0 and is_strange

    def _count_new_labels(self, row: Row) -> int:
        """Count the cells of a row that no other row has, in columns whose labels repeat."""
        return sum(
            counts[row[at].strip()] == 1 and not self.is_missing(row[at].strip())
            for at, counts in self.labels.items()
            if len(counts) <= len(self.rows) / 4
        )


def _cannot_be_data(row: Row, expected: TrainingColumns) -> bool:
    """Return whether a row under the header has nothing but units or ruled lines."""
    words = [word for word in filled(row) if word != "-"]
    is_unit = [(UNIT.fullmatch(w) or RULE.fullmatch(w)) and not expected.is_label(w) for w in words]
    return bool(words) and all(is_unit) and not any(map(is_value, words))


def is_value(word: str) -> bool:
    """Return whether a word is a number or has the shape of a date."""
    return parse_number(word) is not None or bool(DATE_SHAPE.fullmatch(word))


def _numbers(words: Row) -> list[float]:
    return [float(number.digits(".")) for word in words if (number := parse_number(word.strip()))]


def _regularity(words: Row) -> int:
    """Rate a row's numbers: 2 for ordered years or even steps, 1 for a long monotonic run, and else 0."""
    numbers = _numbers(words)
    steps = [after - before for before, after in pairwise(numbers)]
    are_years = bool(numbers) and all(1800 <= number <= 2100 and number % 1 == 0 for number in numbers)
    if are_years and _is_monotonic(steps):
        return 2
    if len(numbers) > 4 and _is_monotonic(steps):
        if max(steps) - min(steps) <= abs(steps[0]) / 1000:
            return 2
        return 1 if len(numbers) > 7 else 0
    return 2 if len(numbers) > 1 and numbers == list(range(len(numbers))) else 0


def _is_monotonic(steps: list[float]) -> bool:
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)


def is_bare_number(word: str) -> bool:
    """Return whether a word is a number with no unit but %, and is not a limit such as <3."""
    number = parse_number(word.strip())
    return number is not None and number.unit in ("", "%") and not number.is_limit
