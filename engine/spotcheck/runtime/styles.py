"""What a table's own cells say about how its numbers and dates are written."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.cells import MISSING_WORD, Cells, Style, parse
from spotcheck.runtime.dates import DAY_FIRST, MONTH_FIRST, is_as_long_as, is_monthly, likely_formats
from spotcheck.runtime.numbers import (
    DOUBTFUL_MULTIPLIERS,
    MULTIPLIERS,
    SHORT_TIME,
    TIME,
    TIME_FACTORS,
    parse_number,
)

MAX_STRAY_SHARE = 0.1  # of the cells in a column of numbers or dates
WORDS_SAMPLED = 200
# Numbers that programs and surveys write for a missing value.
SENTINELS = (
    *(sign * (10.0**digits - last) for digits in range(2, 13) for last in (1, 2) for sign in (1, -1)),
    *(sign * value for value in (99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 777, 888) for sign in (1, -1)),
    *(-9, 7777, 8888, -32767, -32768, 32767, 65535),
)


class Unreadable(ValueError):
    """Cells have two readings, or none. The message says which cell, and what would settle it."""


class Span(NamedTuple):
    """The values that a column is known to hold."""

    low: float
    high: float
    small: float  # few of those that are not 0 are nearer to it than this

    @classmethod
    def of(cls, values: np.ndarray) -> "Span | None":
        values = values[np.isfinite(values)]
        if not len(values):
            return None
        sizes = np.abs(values[values != 0])
        return cls(
            float(values.min()), float(values.max()), float(np.quantile(sizes, 0.05) if len(sizes) else 0)
        )

    def outside(self, values: np.ndarray, widths: float) -> np.ndarray:
        """Whether each is beyond an end by more than so many times the distance between the ends."""
        margin = widths * (self.high - self.low or abs(self.high))
        return (values < self.low - margin) | (values > self.high + margin)

    def fit(self, values: np.ndarray) -> int:
        """2 for values like these, 1 for values that are within reach but much smaller, and else 0."""
        values = values[np.isfinite(values) & (values != 0)]
        if not len(values):
            return 2
        if self.outside(values, 0.5).mean() > 0.5:
            return 0
        sizes = np.abs(values)
        are_small = len(sizes) > 2 and np.quantile(sizes, 0.75) < self.small / 2
        return 1 if are_small or np.median(sizes) < max(self.low / 2, self.small / 30) else 2


@dataclass(eq=False)
class RawTable:
    """Columns that are not yet converted, and all that is known of how their file is written."""

    name: str
    columns: dict[str, Cells]
    separator: str | None = None  # None for a DataFrame, and "" for a file that has none
    decimal: str | None = None  # these three are the user's own word
    date_format: str | None = None
    markers: tuple[str, ...] = ()
    numeric: Collection[str] | None = None  # the columns that show the decimal mark, if not all that could
    is_converted: bool = False  # a copy of a run's own table
    _formats: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str = "the table", **known: Any) -> "RawTable":
        return cls(name, {str(column).strip(): Cells.of(cells) for column, cells in frame.items()}, **known)

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def words(self, name: str) -> list[str]:
        cells = self.columns[name]
        return [cells.words[code] for code in cells.present(self.markers)]

    def may_be_numbers(self, name: str) -> bool:
        """By a sample, since parsing every word of a long text column is slow."""
        words = self.words(name)
        tried = words[:: len(words) // WORDS_SAMPLED + 1]
        others = [word for word in tried if not parse_number(word) and not MISSING_WORD.fullmatch(word)]
        return bool(self.columns[name].ready_count) or 2 * len(others) <= len(tried)

    def decimal_mark(self, name: str) -> str | None:
        """By the option, the column, the other columns and the separator. None where it is in doubt."""
        if mark := self.decimal or _commonest(self.columns[name].decimal_votes) or self._usual_mark:
            return mark
        word = self.doubtful_word(name)
        return "." if word is None or (self.separator == "," and "." in word) else None

    def doubtful_word(self, name: str) -> str | None:
        """A cell such as 1,234."""
        cells = self.columns[name]
        return next((w for w, n in zip(cells.words, cells.numbers, strict=True) if n and n.is_doubtful), None)

    @cached_property
    def _usual_mark(self) -> str:
        names = self.columns if self.numeric is None else self.numeric
        numeric = (self.columns[name] for name in names if name in self.columns and self.may_be_numbers(name))
        return _commonest(Counter(mark for cells in numeric for mark in cells.decimal_votes))

    def date_formats(self, name: str) -> list[str]:
        """The formats that read a column equally well and differently. Empty if it holds no dates."""
        found = self._own_formats(name)
        agreeing = [choice for choice in found if len(found) > 1 and choice[:2] in self._date_orders]
        return agreeing if len(agreeing) == 1 else found

    def one_date_format(self, name: str, usual: str = "") -> str:
        """`usual` breaks a tie by its order of day and month."""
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
        """Refuse the user's format where the column plainly has its parts in another order."""
        chosen, found = self.date_format, self._own_formats(name)
        rivals = [other for other in found if chosen and sorted(other) == sorted(chosen.split(" %")[0])]
        if chosen and chosen not in found and rivals:
            cells = self.columns[name]
            word = next(
                cells.words[c] for c in cells.present(self.markers) if np.isnat(cells.dates(chosen)[c])
            )
            raise Unreadable(
                f"{word!r} in column {name!r} of {self.name} does not fit --date-format {chosen}. "
                f"Try --date-format {rivals[-1]}."
            )

    def _own_formats(self, name: str) -> list[str]:
        if name not in self._formats:
            words, chosen = [] if self.columns[name].ready_count else self.words(name), self.date_format
            may_fit = words and chosen and (not self.may_be_numbers(name) or is_as_long_as(chosen, words))
            found = self._best_formats(name, [chosen]) if chosen and may_fit else []
            self._formats[name] = found or self._best_formats(name, likely_formats(words))
        return self._formats[name]

    def _best_formats(self, name: str, formats: Sequence[str]) -> list[str]:
        """Those that leave the fewest cells unread, if they are few enough."""
        if not formats:
            return []
        cells = self.columns[name]
        codes = [
            code for code in cells.present(self.markers) if not MISSING_WORD.fullmatch(cells.words[code])
        ]
        counts = np.array(cells.counts, dtype=int)[codes]
        strays = {choice: counts[np.isnat(cells.dates(choice)[codes])].sum() for choice in formats}
        fewest, total = min(strays.values()), counts.sum()
        if fewest == total or fewest > max(MAX_STRAY_SHARE * total, total > 3):
            return []
        best = {
            cells.dates(choice).tobytes(): choice for choice in reversed(formats) if strays[choice] == fewest
        }
        return [choice for choice in formats if choice in best.values()]

    @cached_property
    def _date_orders(self) -> set[str]:
        """Whether the day or the month comes first in the columns that leave no doubt."""
        settled = [found[0] for name in self.columns if len(found := self._own_formats(name)) == 1]
        return {choice[:2] for choice in settled if choice.startswith(DAY_FIRST + MONTH_FIRST)}


def _commonest(votes: Counter[str]) -> str:
    return max(votes, key=votes.__getitem__, default="")


def unit_counts(cells: Cells) -> Counter[str]:
    """The number of cells with each unit. A bare number has ""."""
    units = Counter({"": cells.ready_count})
    for number, count in zip(cells.numbers, cells.counts, strict=True):
        if number:
            units[number.unit] += count
    return +units


def known_factors(cells: Cells) -> dict[str, float]:
    """For the units that explain themselves: times, and thousands or millions."""
    units = unit_counts(cells)
    if TIME in units or SHORT_TIME in units:
        return dict(TIME_FACTORS)
    numbers = [number for number in cells.numbers if number]
    if any(number.currency and number.unit for number in numbers):
        return MULTIPLIERS | DOUBTFUL_MULTIPLIERS
    # 26M beside 21F is an age and a sex, and 1500m is a distance.
    others = sum(
        count for unit, count in units.items() if unit and unit not in MULTIPLIERS | DOUBTFUL_MULTIPLIERS
    )
    if not units.keys() & MULTIPLIERS or others > MAX_STRAY_SHARE * units.total():
        return {}
    sizes = [float(number.digits(".")) for number in numbers if number.unit]
    are_rounded = max(sizes) < 1000 and ("" in units or any(size % 1 for size in sizes))
    return MULTIPLIERS | DOUBTFUL_MULTIPLIERS if are_rounded else dict(MULTIPLIERS)


def with_unit(cells: Cells, style: Style, unit: str) -> np.ndarray:
    """The values of the cells that have this unit."""
    has_it = np.array([*(number is not None and number.unit == unit for number in cells.numbers), not unit])
    return np.asarray(parse(cells, style, "number")[has_it[cells.codes]])


def settle_units(table: RawTable, name: str, style: Style, span: Span | None) -> Style:
    """Read the cells that lack the column's unit in the one way that fits `span`, or refuse them."""
    cells = table.columns[name]
    units = unit_counts(cells)
    for unit, count in units.items():
        is_usual = count > units.total() / 2
        factors = _factor_choices(unit, style, is_usual)
        if factors is None:
            continue
        choices = [style._replace(factors={**style.factors, unit: factor}) for factor in factors]
        readings = [with_unit(cells, choice, unit) for choice in choices]
        fits = [span.fit(values) if span else 2 for values in readings]
        if not choices or unit in (TIME, SHORT_TIME) or span is None or (unit == "%" and not any(fits)):
            is_settled = bool(choices)  # by the usual reading
        elif len(choices) == 1:
            is_settled = fits == [2] or not is_usual
        else:
            is_settled = fits[0] != fits[1] or not np.nan_to_num(readings[0]).any()
        if not is_settled:
            raise Unreadable(_unit_message(table, name, unit, style, span))
        style = choices[fits.index(max(fits))]
    return style


def _factor_choices(unit: str, style: Style, is_usual: bool) -> list[float] | None:
    """None where nothing is in doubt. A few cells in another unit are merely unread."""
    if unit == SHORT_TIME and unit in style.factors:
        return list(dict.fromkeys([style.factors[unit], 60, 1]))
    if unit == TIME and style.unit == SHORT_TIME:  # training's 20:30 may have been minutes and seconds
        return [1, 60]
    if unit == style.unit:
        return None
    if not unit:
        own = style.factors[style.unit] if style.unit != SHORT_TIME else 1
        return list(dict.fromkeys([1, own]))
    if unit == "%" and not style.unit:
        return [style.factors[unit], 1 if style.factors[unit] != 1 else 0.01]
    if (unit in style.factors and unit != "%") or not is_usual:
        return None
    return [] if style.unit else [1]


def _unit_message(table: RawTable, name: str, unit: str, style: Style, span: Span | None) -> str:
    cells = table.columns[name].spelt_out(style.decimal)
    word = next(
        w for w, number in zip(cells.words, cells.numbers, strict=True) if number and number.unit == unit
    )
    where = f"{word!r} in column {name!r} of {table.name}"
    if unit and style.unit:
        return f"{where} is in {unit}, but the model takes {style.unit}. Convert the column to {style.unit}."
    factor = style.factors[style.unit]
    usual = f"from {span.low / factor:g} to {span.high / factor:g} {style.unit}".strip() if span else ""
    if unit == "%":
        return (
            f"{where} is a percentage, and the column's known values, {usual}, could be percentages or "
            "fractions. Write it as they are written, without the % sign."
        )
    if unit:
        return f"{where} is in {unit}, and unlike the values {usual} in training. Convert it to their unit."
    return (
        f"{where} has no unit, and the column's known values, {usual}, do not settle what it means. "
        f"Write each cell with its unit, {style.unit}."
    )
