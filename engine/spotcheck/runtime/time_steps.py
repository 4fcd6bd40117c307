"""Converting between times and the numbers of regular time steps."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.numbers import number_text

DAY = 86_400
EPOCH = np.datetime64("1970-01-01")
# The calendar keys that a column may follow, each with its period in days.
CALENDAR_KEYS = {"hour": 1, "weekday": 7, "day": 31, "month": 365, "date": 365}


class TimeStep(NamedTuple):
    """The regular step between the times of a series."""

    unit: Literal["second", "business day", "month", "number"]
    size: float  # in units
    start: float  # the units from 1970, or from 0, to the step numbered 0
    clock: float = 0.0  # for days and months, the seconds after midnight
    day: int = 1  # of the month; 31 is its last
    slots: tuple[int, ...] = ()  # if only opening hours count: their positions among the steps of a week

    def numbers(self, times: np.ndarray) -> np.ndarray:
        """Convert times to step numbers. A time between two steps gets a fraction, and a missing one NaN."""
        numbers = (units_of(times, self.unit) - self.start) / self.size
        numbers = np.where(np.abs(numbers - numbers.round()) < 1e-6, numbers.round(), numbers)
        if not self.slots:
            return numbers
        weeks, positions = np.divmod(numbers, 7 * DAY / self.size)
        return (
            weeks * len(self.slots)
            + np.searchsorted(self.slots, positions)
            - ~np.isin(positions, self.slots) / 2
        )

    def times(self, numbers: np.ndarray) -> np.ndarray:
        """Convert step numbers to times."""
        if self.slots:
            weeks, positions = np.divmod(numbers.astype(int), len(self.slots))
            numbers = weeks * 7 * DAY / self.size + np.take(self.slots, positions)
        units: Any = self.start + self.size * numbers
        if self.unit == "number":
            return units.round(9)
        if self.unit == "second":
            return EPOCH + (units * 1e6).round().astype("timedelta64[us]")
        if self.unit == "business day":
            days = np.busday_offset(EPOCH, units.astype(int))
        else:
            months = units.astype(int)
            firsts, nexts = ((months + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1))
            days = np.minimum(firsts + np.timedelta64(self.day - 1, "D"), nexts - np.timedelta64(1, "D"))
        return days + np.timedelta64(round(self.clock * 1e6), "us")


def units_of(times: np.ndarray, unit: str) -> np.ndarray:
    """Convert times to a count of units since 1970, with NaN where missing. Numbers stay as they are."""
    if unit == "number":
        return np.asarray(times, float)
    is_known, units = ~np.isnat(times), np.full(len(times), np.nan)
    if unit == "second":
        units[is_known] = (times[is_known] - EPOCH) / np.timedelta64(1, "s")
    elif unit == "month":
        units[is_known] = times[is_known].astype("datetime64[M]").astype(int)
    else:
        days = times[is_known].astype("datetime64[D]")
        units[is_known] = np.busday_count(EPOCH, days) - 0.5 * ~np.is_busday(days)
    return units


def may_repeat(times: np.ndarray, step: TimeStep) -> np.ndarray:
    """Return a mask of the local times that may occur twice when the clocks are set back.

    That happens early on a Sunday in spring or autumn.
    """
    if step.unit != "second" or step.size > 3600:
        return np.zeros(len(times), bool)
    dates = pd.DatetimeIndex(times)
    return np.asarray((dates.day_of_week == 6) & (dates.hour < 4) & dates.month.isin([3, 4, 10, 11]))


def calendar_key(times: np.ndarray, key: str) -> np.ndarray:
    """Return one of the `CALENDAR_KEYS` of each time. The key "date" is 100 * month + day."""
    dates = pd.DatetimeIndex(times)
    if key == "date":
        return np.asarray(100 * dates.month + dates.day, float)
    return np.asarray(getattr(dates, key.replace("weekday", "day_of_week")), float)


def time_text(time: Any) -> str:
    """Format a time for a message, leaving out a clock time of midnight."""
    is_date = isinstance(time, np.datetime64)
    return str(pd.Timestamp(time)).removesuffix(" 00:00:00") if is_date else number_text(float(time))
