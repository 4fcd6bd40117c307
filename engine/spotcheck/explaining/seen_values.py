"""The values that a fit saw in one column, which say how a row's value may be changed and what is new."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.errors import SpotcheckError
from spotcheck.runtime.inputs import MAX_NUMBER
from spotcheck.runtime.parsing.cells import MARKERS, Cells, Style, Styled, local_offsets, parse
from spotcheck.runtime.parsing.dates import days_since_1970
from spotcheck.runtime.parsing.labels import match_labels
from spotcheck.runtime.parsing.numbers import number_text

Value = Any  # a float for a number or a date in days, a string, or None for a missing value

MAX_ROWS_SORTED = 20_000
GRID_POINTS = 41
EVEN_POINTS = 9  # beside the quantiles, which leave out the tail of a skewed column
MAX_VALUES_STEPPED = 20  # with no more distinct numbers, a step goes to the next one that was seen
STEPS_ACROSS = 20  # from the 5th to the 95th percentile
MAX_DECIMALS = 12
DISTANCE_OF_A_SWITCH = 0.5  # as far apart as the two values of a yes/no column are


class SeenValues:
    """Base class for the values of a column in a fit's training rows. By itself it serves free text.

    `style` is how the training file wrote the column.
    """

    kind = "text"
    levels: Sequence[str] = ()  # of a category

    def __init__(self, name: str, column: Styled, style: Style) -> None:
        self.name, self.style, self._values = name, style, self._parsed(column)
        self.has_missing = bool(pd.isna(self._values).any())

    def of(self, column: Styled) -> Value:
        """Return the value of a column's first cell."""
        value = self._parsed(column)[0]
        return None if pd.isna(value) else value

    def cells(self, values: list[Value], like: Styled) -> Styled:
        """Return these values as the cells of a column. `like` is the cell that they replace."""
        return Styled(Cells.of_words(np.array(values, object)), Style(na_is_label=True))

    def read(self, text: str) -> Value:
        """Return the value that a typed text stands for."""
        return text.strip() or None

    def text(self, value: Value) -> str | None:
        """Return a value as it would be typed."""
        return value

    def why_unseen(self, value: Value) -> str | None:
        """Say what training saw in place of this value, or return None if it saw such values."""
        return "It was never missing in training." if value is None and not self.has_missing else None

    def step(self, value: Value, direction: int) -> Value:
        """Return the next value up (1) or down (-1), or the same one if there is none."""
        return value

    def grid(self, own: Value) -> list[Value]:
        """Return a few values that span those seen, to try in place of `own`."""
        return []

    def between(self, start: Value, end: Value, count: int) -> list[Value]:
        """Return up to `count` values between two others, from the first to the second."""
        return []

    def distance(self, start: Value, end: Value) -> float:
        """Return the size of a change, as the share of the training rows that it moves past."""
        return DISTANCE_OF_A_SWITCH

    def _parsed(self, column: Styled) -> Any:
        return parse(*column, "text")


class SeenCategories(SeenValues):
    """The categories of a column, the commonest first."""

    kind = "category"

    def __init__(self, name: str, column: Styled, style: Style) -> None:
        super().__init__(name, column, style)
        counts = pd.Series(self._values).value_counts()
        self.levels = counts.index[counts > 0].tolist()

    def of(self, column: Styled) -> Value:
        return self._matched(super().of(column))

    def read(self, text: str) -> Value:
        value = self._matched(super().read(text))
        return None if value in MARKERS and value not in self.levels else value

    def why_unseen(self, value: Value) -> str | None:
        if value is None or value in self.levels:
            return super().why_unseen(value)
        return "Training never saw this category."

    def step(self, value: Value, direction: int) -> Value:
        at = self.levels.index(value) + direction if value in self.levels else 0
        return self.levels[at % len(self.levels)] if self.levels else value

    def grid(self, own: Value) -> list[Value]:
        return list(self.levels[:GRID_POINTS])

    def _matched(self, word: str | None) -> str | None:
        return word if word is None or word in self.levels else match_labels([word], self.levels)[0] or word


class SeenNumbers(SeenValues):
    """The numbers of a column."""

    kind = "number"

    def __init__(self, name: str, column: Styled, style: Style) -> None:
        super().__init__(name, column, style)
        known = self._values[np.isfinite(self._values)]
        known = known if len(known) else np.zeros(1)
        self.low, self.high = float(known.min()), float(known.max())
        self._sorted = np.sort([self.low, *known[:: len(known) // MAX_ROWS_SORTED + 1], self.high])
        self._distinct = np.unique(self._sorted)
        self._is_stepped = len(self._distinct) <= MAX_VALUES_STEPPED
        spread = float(np.ptp(np.quantile(self._sorted, [0.05, 0.95]))) or self.high - self.low or 1.0
        unit = 10.0 ** math.floor(math.log10(spread / STEPS_ACROSS))
        size = max(unit * factor for factor in (1, 2, 5) if unit * factor <= 1.001 * spread / STEPS_ACROSS)
        written = (n for n in range(MAX_DECIMALS) if (self._distinct.round(n) == self._distinct).all())
        self._decimals = min(next(written, 300), max(1 - math.floor(math.log10(size)), 0))
        self._size = max(size, 10.0**-self._decimals)

    def cells(self, values: list[Value], like: Styled) -> Styled:
        return Styled(Cells.from_values(np.array(values, float)))

    def read(self, text: str) -> Value:
        if text.strip() in MARKERS:
            return None
        # Values are shown plainly, so a plain reading comes before that of the training file.
        for style in (Style(local_clock=self.style.local_clock, timezone=self.style.timezone), self.style):
            with suppress(OverflowError):
                value = self._typed(Styled(Cells.of_words(np.array([text], object)), style))
                if value is not None and abs(value) <= MAX_NUMBER:
                    return value
        raise SpotcheckError(
            f"{self.name} takes a {self.kind}, such as {self.text(self.high)}, not {text!r}."
        )

    def of(self, column: Styled) -> Value:
        value = float(self._parsed(column)[0])
        return value if math.isfinite(value) else None

    def text(self, value: Value) -> str | None:
        return None if value is None else number_text(value)

    def why_unseen(self, value: Value) -> str | None:
        if value is None or self.low <= value <= self.high:
            return super().why_unseen(value)
        return f"Training saw only {self.text(self.low)} to {self.text(self.high)}."

    def step(self, value: Value, direction: int) -> Value:
        if value is None:
            return float(self._sorted[len(self._sorted) // 2])
        if self._is_stepped:
            beyond = self._distinct[direction * self._distinct > direction * value][::direction]
            return float(beyond[0]) if len(beyond) else value
        moved = direction * (math.floor(direction * value / self._size + 1e-6) + 1) * self._size
        return max(round(moved, self._decimals), 0.0 if min(self.low, value) >= 0 else -math.inf) + 0.0

    def grid(self, own: Value) -> list[Value]:
        if self._is_stepped:
            return self._distinct.tolist()
        quantiles = np.quantile(self._sorted, np.linspace(0, 1, GRID_POINTS))
        values = np.r_[quantiles, np.linspace(self.low, self.high, EVEN_POINTS)].round(self._decimals)
        return np.unique(values.clip(self.low, self.high)).tolist()

    def between(self, start: Value, end: Value, count: int) -> list[Value]:
        if self._is_stepped or start is None:
            return []
        values = dict.fromkeys(np.linspace(start, end, count + 2).round(self._decimals).tolist())
        return [value + 0.0 for value in values if min(start, end) < value < max(start, end)]

    def distance(self, start: Value, end: Value) -> float:
        if start is None:
            return DISTANCE_OF_A_SWITCH
        ranks = np.searchsorted(self._sorted, [start, end]) + np.searchsorted(
            self._sorted, [start, end], "right"
        )
        return float(np.ptp(ranks)) / (2 * len(self._sorted))

    def _typed(self, cell: Styled) -> Value:
        return self.of(cell)

    def _parsed(self, column: Styled) -> Any:
        return parse(*column, "number")


class _ZonedTime(float):
    """A local time that was typed with its offset from UTC."""

    minutes: float


class SeenDates(SeenNumbers):
    """The dates of a column, in days since 1970 on the clock whose hours the model reads."""

    kind = "date"

    def cells(self, values: list[Value], like: Styled) -> Styled:
        """A time without an offset of its own keeps that of the cell which it replaces."""
        usual = _offset(like)
        minutes = np.array([getattr(value, "minutes", usual) for value in values])
        times = _as_dates(values) - np.nan_to_num(minutes).astype("timedelta64[m]")
        return Styled(Cells.from_values(times, minutes))

    def text(self, value: Value) -> str | None:
        if value is None:
            return None
        time = pd.Timestamp(_as_dates([value])[0])
        if isinstance(value, _ZonedTime):
            time = time.tz_localize(timezone(timedelta(minutes=value.minutes)))
        return str(time).removesuffix(" 00:00:00")

    def grid(self, own: Value) -> list[Value]:
        has_hours = own is not None and bool((self._distinct % 1).any())
        return sorted({*super().grid(own), *(own + hours / 24 for hours in range(-12, 13) if has_hours)})

    def _typed(self, cell: Styled) -> Value:
        if (value := self.of(cell)) is not None and not np.isnan(minutes := _offset(cell)):
            value = _ZonedTime(value)
            value.minutes = minutes
        return value

    def _parsed(self, column: Styled) -> Any:
        return days_since_1970(parse(*column, "local date"))


def _offset(cell: Styled) -> float:
    return float(local_offsets(*cell)[0]) if cell.style.local_clock else np.nan


def _as_dates(days: list[Value]) -> np.ndarray:
    return np.round(np.array(days, float) * 86_400).astype("datetime64[s]").astype("datetime64[us]")
