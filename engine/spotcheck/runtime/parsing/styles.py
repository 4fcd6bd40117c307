"""Inferring a table's decimal marks and date formats from its cells."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import MISSING_WORD, Cells
from spotcheck.runtime.parsing.dates import (
    DAY_FIRST,
    MONTH_FIRST,
    WORDS_TRIED,
    has_format_length,
    is_monthly,
    likely_formats,
)
from spotcheck.runtime.parsing.numbers import parse_number

MAX_STRAY_SHARE = 0.1  # of the cells in a column of numbers or dates
WORDS_SAMPLED = 200


class Unreadable(ValueError):
    """The error for cells with two readings, or none. Its message names the cell and the remedy."""


@dataclass(eq=False)
class RawTable:
    """A table of unparsed columns, with all that is known of how its file is written."""

    name: str
    columns: dict[str, Cells]
    separator: str | None = None  # None for a DataFrame, and "" for a file that has none
    decimal: str | None = None  # this and the next two come from the user's options
    date_format: str | None = None
    markers: tuple[str, ...] = ()
    numeric: Collection[str] | None = None  # the columns that show the decimal mark, if not all that could
    is_converted: bool = False  # a copy of a run's own table
    timezone: str | None = None
    _formats: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str = "the table", **known: Any) -> "RawTable":
        """Return the cells of a DataFrame. `known` sets the other fields."""
        return cls(name, {str(column).strip(): Cells.of(cells) for column, cells in frame.items()}, **known)

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows at these positions."""
        if np.array_equal(rows, np.arange(self.rows)):
            return self
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, _formats={})

    def words(self, name: str) -> list[str]:
        """Return the distinct words of a column that are not missing."""
        cells = self.columns[name]
        return [cells.words[code] for code in cells.present(self.markers)]

    def may_be_numbers(self, name: str) -> bool:
        """Return whether a column may hold numbers, from a sample, since parsing every word is slow."""
        words = self.words(name)
        tried = words[:: len(words) // WORDS_SAMPLED + 1]
        others = [word for word in tried if not parse_number(word) and not MISSING_WORD.fullmatch(word)]
        return bool(self.columns[name].typed_count) or 2 * len(others) <= len(tried)

    def decimal_mark(self, name: str) -> str | None:
        """Return a column's decimal mark, or None if it is ambiguous.

        The option decides, or else the column's cells, the other columns and the separator, in that order.
        """
        if mark := self.decimal or _commonest(self.columns[name].decimal_votes) or self._table_mark:
            return mark
        word = self.ambiguous_word(name)
        return "." if word is None or (self.separator == "," and "." in word) else None

    def ambiguous_word(self, name: str) -> str | None:
        """Return the first word whose value depends on the decimal mark, such as 1,234, if any."""
        cells = self.columns[name]
        pairs = zip(cells.words, cells.numbers, strict=True)
        return next((word for word, number in pairs if number and number.is_ambiguous), None)

    @cached_property
    def _table_mark(self) -> str:
        names = self.columns if self.numeric is None else self.numeric
        numeric = (self.columns[name] for name in names if name in self.columns and self.may_be_numbers(name))
        return _commonest(Counter(mark for cells in numeric for mark in cells.decimal_votes))

    def date_formats(self, name: str) -> list[str]:
        """Return the formats that read a column equally well but differently; none if it holds no dates."""
        found = self._column_formats(name)
        agreeing = [choice for choice in found if len(found) > 1 and choice[:2] in self._date_orders]
        return agreeing if len(agreeing) == 1 else found

    def one_date_format(self, name: str, usual: str = "") -> str:
        """Return a column's date format, or raise `Unreadable` if it is ambiguous.

        `usual` breaks a tie by its order of day and month.
        """
        found, cells = self.date_formats(name), self.columns[name]
        tests: list[Callable[[str], bool]] = [
            lambda choice: True,
            lambda choice: choice[:2] == usual[:2],
            lambda choice: is_monthly(cells.dates(choice)),
        ]
        for test in tests:
            if len(fitting := list(filter(test, found))) == 1:
                return fitting[0]
        first, second = (cells.dates(choice) for choice in found[:2])
        at = int(np.argmax((first != second) & ~np.isnat(first)))
        raise Unreadable(
            f"{cells.words[at]!r} in column {name!r} of {self.name} could be {str(first[at])[:10]} or "
            f"{str(second[at])[:10]}, and no other settles it. "
            f"Add --date-format '{found[0]}' or '{found[1]}'."
        )

    def check_date_format(self, name: str) -> None:
        """Raise `Unreadable` if the column clearly orders its parts otherwise than the user's format."""
        chosen, found = self.date_format, self._column_formats(name)
        rivals = [other for other in found if chosen and sorted(other) == sorted(chosen.split(" %")[0])]
        if chosen and chosen not in found and rivals:
            cells = self.columns[name]
            is_unread = np.isnat(cells.dates(chosen))
            word = next(cells.words[code] for code in cells.present(self.markers) if is_unread[code])
            raise Unreadable(
                f"{word!r} in column {name!r} of {self.name} does not fit --date-format {chosen}. "
                f"Try --date-format {rivals[-1]}."
            )

    def _column_formats(self, name: str) -> list[str]:
        """Return the date formats that fit a column, without regard to the other columns."""
        if name not in self._formats:
            has_numbers = self.columns[name].typed_count > MAX_STRAY_SHARE * self.rows
            words, chosen = [] if has_numbers else self.words(name), self.date_format
            may_fit = words and chosen and (not self.may_be_numbers(name) or has_format_length(chosen, words))
            found = self._best_formats(name, [chosen]) if chosen and may_fit else []
            tried = [w for w in words[:: len(words) // WORDS_TRIED + 1] if not MISSING_WORD.fullmatch(w)]
            self._formats[name] = found or self._best_formats(name, likely_formats(tried))
        return self._formats[name]

    def _best_formats(self, name: str, formats: Sequence[str]) -> list[str]:
        """Return the formats that leave the fewest cells unread, if those are few enough."""
        if not formats:
            return []
        cells = self.columns[name]
        present = cells.present(self.markers)
        codes = [code for code in present if not MISSING_WORD.fullmatch(cells.words[code])]
        counts = np.array(cells.counts, dtype=int)[codes]
        strays = {choice: counts[np.isnat(cells.dates(choice)[codes])].sum() for choice in formats}
        fewest, total = min(strays.values()), counts.sum()
        if fewest == total or fewest > max(MAX_STRAY_SHARE * total, 1 if total > 3 else 0):
            return []
        best = [choice for choice in formats if strays[choice] == fewest]
        first_by_result = {cells.dates(choice).tobytes(): choice for choice in reversed(best)}
        return [choice for choice in best if choice in first_by_result.values()]

    @cached_property
    def _date_orders(self) -> set[str]:
        """The first parts, "%d" or "%m", of the formats of the unambiguous date columns."""
        settled = [found[0] for name in self.columns if len(found := self._column_formats(name)) == 1]
        return {choice[:2] for choice in settled if choice.startswith(DAY_FIRST + MONTH_FIRST)}


def _commonest(votes: Counter[str]) -> str:
    return max(votes, key=votes.__getitem__, default="")
