"""Parsing dates, and detecting their format."""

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
# Dates stored as a count: the count at 1970, the units in a day, and the range of plausible counts.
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
    """Parse words as datetimes in UTC, with NaT for those that cannot be read.

    ISO dates, and the format followed by any time of day, are accepted too.
    """
    cells = np.array(words, dtype=object)
    dates = np.full(len(cells), NO_DATE)
    day = date_format.partition(" %H")[0].partition(" %I")[0]
    with_times = [day + time for time in TIME_FORMATS] if day in DAY_FORMATS else []
    for candidate in dict.fromkeys([date_format, *with_times, ISO]):
        unparsed = np.flatnonzero(np.isnat(dates))
        if candidate == ISO:  # pandas would take a bare 2024 for an ISO date
            cells[unparsed] = [_quarter_as_iso(word) for word in cells[unparsed]]
            unparsed = unparsed[
                np.array([bool(ISO_SHAPE.fullmatch(word)) for word in cells[unparsed]], dtype=bool)
            ]
        # Failing on a million cells is slow, so a sample is tried first.
        sample = cells[unparsed[:: len(unparsed) // (10 * WORDS_TRIED) + 1]]
        if (
            len(unparsed)
            and pd.to_datetime(sample, format=candidate, errors="coerce", utc=True).notna().any()
        ):
            parsed = pd.to_datetime(cells[unparsed], format=candidate, errors="coerce", utc=True)
            dates[unparsed] = parsed.tz_localize(None).as_unit("us").to_numpy()
            if "%y" in candidate:
                dates[unparsed] = _shift_centuries(dates[unparsed], first_year)
    return dates


def _quarter_as_iso(word: str) -> str:
    if "Q" not in word or not (found := QUARTER.fullmatch(word)):
        return word
    return f"{found[1] or found[4]}-{3 * int(found[2] or found[3]) - 2:02}-01"


def _shift_centuries(dates: np.ndarray, first_year: int) -> np.ndarray:
    """Shift each date by whole centuries into the hundred years that start at `first_year`."""
    months = dates.astype("datetime64[M]")
    centuries = (1970 + months.astype(np.int64) // 12 - first_year) // 100
    shift = (1200 * np.where(np.isnat(dates), 0, centuries)).astype("timedelta64[M]")
    return months - shift + (dates - months)


def utc_offsets(words: Sequence[str]) -> np.ndarray:
    """Return each time's offset from UTC in minutes, or NaN where it names no zone."""
    codes, endings = pd.factorize(np.array([word[-6:] if ":" in word[:-3] else "" for word in words], object))
    minutes = np.full(len(endings), np.nan)
    for at, ending in enumerate(endings):
        if found := UTC_OFFSET.search(ending):
            sign, hours, rest = found.groups("0")
            minutes[at] = (60 * int(hours) + int(rest)) * (-1 if sign == "-" else 1)
    return minutes[codes]


def dates_from_counts(counts: np.ndarray, date_format: str) -> np.ndarray:
    """Convert spreadsheet days or Unix times to datetimes."""
    at_1970, in_a_day, _, _ = COUNTS[date_format]
    milliseconds = np.round((counts - at_1970) * (86_400_000 / in_a_day))
    milliseconds[~(np.abs(milliseconds) < 9e12)] = np.nan
    return pd.to_datetime(milliseconds, unit="ms").as_unit("us").to_numpy()


def days_since_1970(dates: Any) -> np.ndarray:
    """Convert datetimes to fractional days since 1 January 1970."""
    return np.asarray((dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def likely_formats(words: Sequence[str]) -> list[str]:
    """Return the formats that parse most of a sample of a column's words."""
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


def has_format_length(date_format: str, words: Sequence[str]) -> bool:
    """Return whether every word has the length of a date in this format.

    This keeps a format of digits alone, such as %y%m%d, from matching ordinary numbers.
    """
    length = len(datetime(2024, 11, 22).strftime(date_format))
    return all(len(word.strip()) == length for word in words)


def is_monthly(dates: np.ndarray) -> bool:
    """Return whether the dates are first days of months, over several years.

    With day and month swapped, such dates would all fall in early January.
    """
    days = pd.DatetimeIndex(dates).dropna()
    return bool((days.day == 1).all() and days.year.nunique() > 1 and days.month.nunique() > 1)


def numeric_format(numbers: np.ndarray) -> str:
    """Return the one date format whose range holds all these numbers, or "" if there is none."""
    low, high = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    if 1900_01_01 <= low <= high <= 2100_12_31:
        return COMPACT
    return next((name for name, (_, _, least, most) in COUNTS.items() if least <= low <= high <= most), "")
