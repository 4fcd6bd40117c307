"""Deciding whether a column's cells are numbers, dates or text, and converting them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from spotcheck.data.reading import dates
from spotcheck.data.reading.gather import Cells
from spotcheck.data.reading.numbers import GAP_WORD, MARKERS, Number, parse_number
from spotcheck.data.values import categorical, spread

FEW_VALUES = 10  # beside so few numbers, a word that repeats is one more label: 1, 2, 3+
MOST_STRAYS = 0.1
CODE = re.compile(r"0[0-9]+")


@dataclass(frozen=True)
class Typed:
    values: Any
    style: str = ""
    unread: dict[str, int] = field(default_factory=dict)  # words that became gaps, and how often


class Reader:
    """The ways in which one column can be read."""

    def __init__(self, name: str, cells: Cells, markers: Collection[str], decimal: str | None) -> None:
        self.name, self.cells, self.markers, self.decimal = name, cells, markers, decimal
        gaps = MARKERS.union(markers)
        counts = cells.counts.tolist()
        self.present = [code for code, word in enumerate(cells.words) if counts[code] and word not in gaps]
        self.words = [cells.words[code] for code in self.present]
        self.counts = [counts[code] for code in self.present]
        self.plain = 0 if cells.numbers is None else int(np.count_nonzero(cells.numbers == cells.numbers))

    @cached_property
    def parsed(self) -> list[Number | None]:
        numbers = [parse_number(word) for word in self.words]
        if self.decimal:
            numbers = [None if n is None or n.value(self.decimal) is None else n for n in numbers]
        return numbers

    @cached_property
    def unit(self) -> str:
        """What follows most numbers, as in `12 kg`. Among few values, `4G` and `5G` are labels."""
        units = [number.unit for number in self.parsed if number and number.unit]
        most = len(units) > max(FEW_VALUES, len(self.words) / 2) and len(set(units)) == 1
        return units[0] if most else ""

    def _unread(self, read: list[bool]) -> dict[str, int]:
        unread: dict[str, int] = {}
        for word, count, fine in zip(self.words, self.counts, read, strict=True):
            if not fine:
                unread[word] = unread.get(word, 0) + count
        return unread

    @cached_property
    def has_codes(self) -> bool:
        """Whole numbers that would not survive as floats: 007, or an 18-digit key."""
        digits = {
            word: count for word, count in zip(self.words, self.counts, strict=True) if word.isdecimal()
        }
        if any(len(word) > 17 or (len(word) > 15 and int(word) > 2**53) for word in digits):
            return not self.marks
        padded = sum(count for word, count in digits.items() if CODE.fullmatch(word))
        if not padded or self.marks:
            return False
        return bool(self.plain) or len(set(map(len, digits))) == 1 or padded >= 0.05 * sum(self.counts)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that this column's own cells prove."""
        proven = {number.proves for number in self.parsed if number}
        return (proven | {self.cells.mark or ""}) - {""}

    @cached_property
    def is_numbers(self) -> bool:
        tried = self.words[:: len(self.words) // 200 + 1]
        if not self.plain and len(tried) > 100 and sum(parse_number(word) is None for word in tried) > 50:
            return False
        unread = self._unread([n is not None and n.unit in ("", self.unit) for n in self.parsed])
        numbers = self.plain + sum(self.counts) - sum(unread.values())
        strays = [count for word, count in unread.items() if not GAP_WORD.fullmatch(word)]
        if not numbers or self.has_codes:
            return not numbers and not unread  # an empty column
        if not strays or (sum(strays) == 1 and numbers > 3):
            return True
        share = sum(strays) / (numbers + sum(strays))
        distinct = len(self.words) - len(unread) + (len(np.unique(self.cells.numbers)) if self.plain else 0)  # type: ignore[arg-type]
        if distinct <= FEW_VALUES:
            return share <= MOST_STRAYS / 2 and max(strays) == 1
        return share <= (0.5 if len(strays) <= 2 else MOST_STRAYS)

    def doubtful_word(self) -> str | None:
        """A cell such as 1,234 that the column itself does not settle."""
        pairs = zip(self.words, self.parsed, strict=True)
        return None if self.marks else next((word for word, n in pairs if n and n.doubtful), None)

    def as_numbers(self, marks: Collection[str], unit: str | None = None) -> Typed:
        """`marks` are taken as decimal marks where a cell could be read either way."""
        unit = self.unit if unit is None else unit
        values: list[float | None] = []
        for word, number in zip(self.words, self.parsed, strict=True):
            if number is None or number.unit not in ("", unit):
                values.append(None)
            else:
                own, other = ".," if "." in word else ",."
                values.append(number.value(number.proves or (own if own in marks else other)))
        column = self._spread([np.nan if value is None else value for value in values], np.nan, np.float64)
        if marked := [n.value(min(marks)) for word in self.markers if (n := parse_number(word))]:
            column = np.where(
                np.isin(column, [value for value in marked if value is not None]), np.nan, column
            )
        style = ("," if "," in marks else ".") + unit
        return Typed(
            column, "" if style == "." else style, self._unread([value is not None for value in values])
        )

    def as_dates(self, spelling: str) -> Typed:
        values, style = dates.parse_dates(self.words, spelling)
        column = self._spread(values, np.datetime64("NaT", "us"), "datetime64[us]")
        return Typed(column, style, self._unread((~np.isnat(values)).tolist()))

    def date_readings(self, spellings: Collection[str]) -> list[Typed]:
        """The different readings that leave the fewest cells unread, if they are few enough."""
        readings = [self.as_dates(spelling) for spelling in spellings]
        strays = [sum(n for word, n in r.unread.items() if not GAP_WORD.fullmatch(word)) for r in readings]
        cells = sum(self.counts)
        if not readings or min(strays) > max(MOST_STRAYS * cells, cells > 3):
            return []
        best = [reading for reading, count in zip(readings, strays, strict=True) if count == min(strays)]
        different = {reading.values.tobytes(): reading for reading in reversed(best)}
        return [reading for reading in reversed(different.values()) if not np.isnat(reading.values).all()]

    def as_text(self, na_is_level: bool | None = None) -> Typed:
        cells = self.cells
        if na_is_level is None:  # Namibia, or North America, among its like
            na_is_level = len(self.words) > 1 and all(len(w) == 2 and w.isupper() for w in self.words)
        gaps = (MARKERS - {"NA"} if na_is_level else MARKERS).union(self.markers)
        # Spaces around a label are kept only where they make a second spelling, for the finding.
        shown = cells.words if len(set(self.words)) == len(self.words) else cells.written
        labels = [None if word in gaps else label for word, label in zip(cells.words, shown, strict=True)]
        return Typed(categorical(cells.codes, labels))

    def _spread(self, values: Any, missing: Any, dtype: Any) -> np.ndarray:
        numbers = self.cells.numbers if dtype is np.float64 else None
        if numbers is not None and not self.present:
            return numbers
        by_code = np.full(len(self.cells.written), missing, dtype)
        by_code[self.present] = values
        column = spread(by_code, self.cells.codes, missing, dtype)
        return column if numbers is None else np.where(self.cells.codes < 0, numbers, column)
