"""Resolving the units of a column's numbers, by the range of the values that it is known to hold."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.parsing.numbers import ALL_MULTIPLIERS, MULTIPLIERS, SHORT_TIME, TIME, TIME_FACTORS
from spotcheck.runtime.parsing.styles import MAX_STRAY_SHARE, RawTable, Unreadable

# Numbers that programs and surveys write for a missing value.
SENTINELS = (
    *(sign * (10.0**digits - last) for digits in range(2, 13) for last in (1, 2) for sign in (1, -1)),
    *(sign * value for value in (99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 777, 888) for sign in (1, -1)),
    *(-9, 7777, 8888, -32767, -32768, 32767, 65535),
)
CONVERTIBLE_UNITS = (
    {"mg": 1, "g": 1e3, "kg": 1e6},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6},
    {"ml": 1, "cl": 10, "dl": 100, "l": 1e3, "L": 1e3},
    {"ms": 1, "s": 1e3, "sec": 1e3, "min": 6e4, "h": 3.6e6, "hr": 3.6e6},
)


class Span(NamedTuple):
    """The range of the values that a column is known to hold."""

    low: float
    high: float
    small: float  # the 5th percentile of the absolute values that are not 0

    @classmethod
    def of(cls, values: np.ndarray) -> "Span | None":
        """Return the span of the finite values, or None if there are none."""
        values = values[np.isfinite(values)]
        if not len(values):
            return None
        sizes = np.abs(values[values != 0])
        small = np.quantile(sizes, 0.05) if len(sizes) else 0
        return cls(float(values.min()), float(values.max()), float(small))

    def outside(self, values: np.ndarray, widths: float) -> np.ndarray:
        """Return a mask of the values that lie beyond an end by more than `widths` times the range."""
        margin = widths * (self.high - self.low or abs(self.high))
        return (values < self.low - margin) | (values > self.high + margin)

    def fit(self, values: np.ndarray) -> int:
        """Rate values: 2 if they are like the span's, 1 if they are near it but much smaller, and else 0."""
        values = values[np.isfinite(values) & (values != 0)]
        if not len(values):
            return 2
        if self.outside(values, 0.5).mean() > 0.5:
            return 0
        sizes = np.abs(values)
        are_small = len(sizes) > 2 and np.quantile(sizes, 0.75) < self.small / 2
        return 1 if are_small or np.median(sizes) < max(self.low / 2, self.small / 30) else 2


def unit_counts(cells: Cells) -> Counter[str]:
    """Count the cells with each unit. A bare number has the unit ""."""
    units = Counter({"": cells.typed_count})
    for number, count in zip(cells.numbers, cells.counts, strict=True):
        if number:
            units[number.unit] += count
    return +units


def known_factors(cells: Cells) -> dict[str, float]:
    """Return the factors of a column's self-explanatory units: times, and thousands or millions."""
    units = unit_counts(cells)
    if TIME in units or SHORT_TIME in units:
        return dict(TIME_FACTORS)
    numbers = [number for number in cells.numbers if number]
    if any(number.currency and number.unit for number in numbers):
        return dict(ALL_MULTIPLIERS)
    # 26M beside 21F is an age and a sex, and 1500m is a distance.
    others = sum(count for unit, count in units.items() if unit and unit not in ALL_MULTIPLIERS)
    if not units.keys() & MULTIPLIERS or others > MAX_STRAY_SHARE * units.total():
        return {}
    sizes = [float(number.digits(".")) for number in numbers if number.unit]
    are_rounded = max(sizes) < 1000 and ("" in units or any(size % 1 for size in sizes))
    return dict(ALL_MULTIPLIERS if are_rounded else MULTIPLIERS)


def conversions(unit: str) -> dict[str, float]:
    """Return the factors that convert related units to this one, such as grams to kilograms."""
    sizes = next((sizes for sizes in CONVERTIBLE_UNITS if unit in sizes), {unit: 1})
    return {other: size / sizes[unit] for other, size in sizes.items()}


def with_unit(cells: Cells, style: Style, unit: str) -> np.ndarray:
    """Return the values of the cells that have this unit."""
    has_unit = np.array([*(number is not None and number.unit == unit for number in cells.numbers), not unit])
    return np.asarray(parse(cells, style, "number")[has_unit[cells.codes]])


def resolve_units(table: RawTable, name: str, style: Style, span: Span | None) -> Style:
    """Return the style that reads cells in other units in the one way that fits `span`.

    Raise `Unreadable` if there is no such way, or more than one.
    """
    cells = table.columns[name]
    units = unit_counts(cells)
    for unit, count in units.items():
        is_common = count > units.total() * (MAX_STRAY_SHARE if unit and style.unit else 0.5)
        factors = _factor_choices(unit, style, is_common)
        if factors is None:
            continue
        choices = [style._replace(factors={**style.factors, unit: factor}) for factor in factors]
        readings = [with_unit(cells, choice, unit) for choice in choices]
        fits = [span.fit(values) if span else 2 for values in readings]
        if not choices or unit in (TIME, SHORT_TIME) or span is None or (unit == "%" and not any(fits)):
            is_resolved = bool(choices)  # by the usual reading
        elif len(choices) == 1:
            is_resolved = fits == [2] or not is_common
        else:
            is_resolved = fits[0] != fits[1] or not np.nan_to_num(readings[0]).any()
        if not is_resolved:
            raise Unreadable(_unit_message(table, name, unit, style, span))
        style = choices[fits.index(max(fits))]
    return style


def _factor_choices(unit: str, style: Style, is_common: bool) -> list[float] | None:
    """Return the factors that a unit may stand for, or None if there is nothing to resolve.

    A few cells in another unit need no factor: they are left unread.
    """
    if unit == SHORT_TIME and unit in style.factors:
        return list(dict.fromkeys([style.factors[unit], 60, 1]))
    if unit == TIME and style.unit == SHORT_TIME:  # training's 20:30 may have been minutes and seconds
        return [1, 60]
    if unit == style.unit:
        return None
    if not unit:
        factor = style.factors[style.unit] if style.unit != SHORT_TIME else 1
        return list(dict.fromkeys([1, factor]))
    if unit == "%" and not style.unit:
        return [style.factors[unit], 1 if style.factors[unit] != 1 else 0.01]
    if (unit in style.factors and unit != "%") or not is_common:
        return None
    return [] if style.unit else [1]


def _unit_message(table: RawTable, name: str, unit: str, style: Style, span: Span | None) -> str:
    cells = table.columns[name].with_values_as_text(style.decimal)
    pairs = zip(cells.words, cells.numbers, strict=True)
    word = next(word for word, number in pairs if number and number.unit == unit)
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
