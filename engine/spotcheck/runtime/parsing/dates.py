"""Dates as people write them."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

ISO = "ISO8601"
COMPACT = "%Y%m%d"
SPREADSHEET_DAYS = "spreadsheet days"
DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y")
NAMED_MONTHS = (
    *("%d %b %Y", "%d %b %y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%a, %d %b %Y"),
    *("%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y", "%Y %b"),
)
DAY_FORMATS = (
    *DAY_FIRST,
    *MONTH_FIRST,
    *("%Y/%m/%d", "%Y.%m.%d", "%y-%m-%d", "%m/%Y", "%Y-%m-%d"),
    *NAMED_MONTHS,
    *(named.replace("%b", "%B") for named in NAMED_MONTHS),
)
TIME_FORMATS = (
    *("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"),
    *(" %H:%M:%S %Z", " %H:%M:%S %z", " %H:%M:%S%z", " %H:%M %z", " %H:%M%z"),
)
# Dates kept as a count: the count at 1970, its units in a day, and the counts that are believable.
COUNTS = {
    SPREADSHEET_DAYS: (25569, 1, 20_000, 60_000),
    "Unix seconds": (0, 86_400, 3e8, 4e9),
    "Unix milliseconds": (0, 86_400_000, 3e11, 4e12),
}
ISO_SHAPE = re.compile(r"[12]\d{3}-\d\d?(-\d\d?([T ].+)?)?")
DATE_SHAPE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?([-/])\d\d?\2\d\d|\d\d\.\d\d\.\d\d"
    r"|[12]\d{3}-\d\d|\d\d/[12]\d{3}|(\w{3}, )?\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}"
    r"|[A-Za-z]{3,9}[- ](\d\d?,? )?\d{4}|[12]\d{3} [A-Za-z]{3,9})([T ]\d\d?:.+)?"
)
QUARTER = re.compile(r"([12]\d{3})[- ]?Q([1-4])|Q([1-4])[- ]?([12]\d{3})")
UTC_OFFSET = re.compile(r"(?:([-+])(\d\d):?(\d\d)?|Z|UTC|GMT)$")
FIRST_TWO_DIGIT_YEAR = 1969  # where strptime begins its hundred years
WORDS_TRIED = 24
NO_DATE = np.datetime64("NaT", "us")


def parse_dates(words: Sequence[str], date_format: str, first_year: int = FIRST_TWO_DIGIT_YEAR) -> np.ndarray:
    """In UTC, and NaT where unread. ISO dates and any time of day are read beside the format's own."""
    cells = np.array(words, dtype=object)
    dates = np.full(len(cells), NO_DATE)
    day = date_format.partition(" %H")[0].partition(" %I")[0]
    for full in dict.fromkeys(
        [date_format, *(day + time for time in TIME_FORMATS if day in DAY_FORMATS), ISO]
    ):
        left = np.flatnonzero(np.isnat(dates))
        if full == ISO:  # which would take a bare 2024 for a date
            cells[left] = [_quarter_as_iso(word) for word in cells[left]]
            left = left[np.array([bool(ISO_SHAPE.fullmatch(word)) for word in cells[left]], dtype=bool)]
        # Failing on a million cells is slow, so a few go first.
        tried = cells[left[:: len(left) // (10 * WORDS_TRIED) + 1]]
        if len(left) and pd.to_datetime(tried, format=full, errors="coerce", utc=True).notna().any():
            parsed = pd.to_datetime(cells[left], format=full, errors="coerce", utc=True)
            dates[left] = parsed.tz_localize(None).as_unit("us").to_numpy()
            if "%y" in full:
                dates[left] = _from_year(dates[left], first_year)
    return dates


def _quarter_as_iso(word: str) -> str:
    if "Q" not in word or not (found := QUARTER.fullmatch(word)):
        return word
    return f"{found[1] or found[4]}-{3 * int(found[2] or found[3]) - 2:02}-01"


def _from_year(dates: np.ndarray, first_year: int) -> np.ndarray:
    """Each moved by whole centuries into the hundred years from `first_year`."""
    months = dates.astype("datetime64[M]")
    centuries = (1970 + months.astype(np.int64) // 12 - first_year) // 100
    return (
        months - (1200 * np.where(np.isnat(dates), 0, centuries)).astype("timedelta64[M]") + (dates - months)
    )


def utc_offsets(words: Sequence[str]) -> np.ndarray:
    """The minutes by which each time's clock is ahead of UTC; NaN where it names no zone."""
    codes, endings = pd.factorize(np.array([word[-6:] if ":" in word[:-3] else "" for word in words], object))
    minutes = np.full(len(endings), np.nan)
    for at, ending in enumerate(endings):
        if found := UTC_OFFSET.search(ending):
            sign, hours, rest = found.groups("0")
            minutes[at] = (60 * int(hours) + int(rest)) * (-1 if sign == "-" else 1)
    return minutes[codes]


def dates_of_counts(counts: np.ndarray, date_format: str) -> np.ndarray:
    at_1970, in_a_day, _, _ = COUNTS[date_format]
    milliseconds = np.round((counts - at_1970) * (86_400_000 / in_a_day))
    milliseconds[~(np.abs(milliseconds) < 9e12)] = np.nan
    return pd.to_datetime(milliseconds, unit="ms").as_unit("us").to_numpy()


def days_since_1970(dates: Any) -> np.ndarray:
    return np.asarray((dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def likely_formats(words: Sequence[str]) -> list[str]:
    """The formats that read most of a few words taken from all over a column."""
    tried = [_quarter_as_iso(word) for word in words]
    shaped = [word for word in tried if DATE_SHAPE.fullmatch(word)]
    if len(shaped) <= len(tried) / 2:
        return []
    days = [re.split(r" \d\d?:", word)[0] for word in shaped if not ISO_SHAPE.fullmatch(word)]
    if not days:
        return [ISO]
    fitted = {choice: sum(_fits_format(day, choice) for day in days) for choice in DAY_FORMATS}
    return [choice for choice in DAY_FORMATS if fitted[choice] > 0.7 * max(fitted.values())]


def _fits_format(word: str, date_format: str) -> bool:
    try:
        datetime.strptime(word, date_format)
    except ValueError:
        return False
    return True


def is_as_long_as(date_format: str, words: Sequence[str]) -> bool:
    """Keeps a format of digits alone, such as %y%m%d, away from ordinary numbers."""
    length = len(datetime(2024, 11, 22).strftime(date_format))
    return all(len(word.strip()) == length for word in words)


def is_monthly(dates: np.ndarray) -> bool:
    """First days of months over several years, which read the other way are all in early January."""
    days = pd.DatetimeIndex(dates).dropna()
    return bool((days.day == 1).all() and days.year.nunique() > 1 and days.month.nunique() > 1)


def numeric_format(numbers: np.ndarray) -> str:
    """The one way in which these numbers could be dates, or ""."""
    low, high = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    if 1900_01_01 <= low <= high <= 2100_12_31:
        return COMPACT
    return next((name for name, (_, _, least, most) in COUNTS.items() if least <= low <= high <= most), "")
