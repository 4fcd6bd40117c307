"""What unit a column's numbers are in, judged by the range of the values that it is known to hold."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.parsing.numbers import (
    DOUBTFUL_MULTIPLIERS,
    MULTIPLIERS,
    SHORT_TIME,
    TIME,
    TIME_FACTORS,
)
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


def conversions(unit: str) -> dict[str, float]:
    """The factors that turn its like into this unit, such as grams into kilograms."""
    sizes = next((sizes for sizes in CONVERTIBLE_UNITS if unit in sizes), {unit: 1})
    return {other: size / sizes[unit] for other, size in sizes.items()}


def with_unit(cells: Cells, style: Style, unit: str) -> np.ndarray:
    """The values of the cells that have this unit."""
    has_it = np.array([*(number is not None and number.unit == unit for number in cells.numbers), not unit])
    return np.asarray(parse(cells, style, "number")[has_it[cells.codes]])


def settle_units(table: RawTable, name: str, style: Style, span: Span | None) -> Style:
    """Read the cells that lack the column's unit in the one way that fits `span`, or refuse them."""
    cells = table.columns[name]
    units = unit_counts(cells)
    for unit, count in units.items():
        is_usual = count > units.total() * (MAX_STRAY_SHARE if unit and style.unit else 0.5)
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
