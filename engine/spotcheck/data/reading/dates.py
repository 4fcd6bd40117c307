"""Dates as people write them."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import name_words
from spotcheck.errors import SpotcheckError

ISO = "ISO8601"
COMPACT = "%Y%m%d"
DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y")
_NAMED = (
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%b %Y",
    "%b-%Y",
    "%a, %d %b %Y",
)
DAYS = (
    *DAY_FIRST,
    *MONTH_FIRST,
    *("%Y/%m/%d", "%Y.%m.%d", "%y-%m-%d", "%m/%Y", "%Y-%m-%d"),
    *_NAMED,
    *(spelling.replace("%b", "%B") for spelling in _NAMED),
)
TIMES = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %H:%M:%S %Z",
    " %H:%M:%S %z",
)
# Dates kept as a count: the count at 1970, its units in a day, and the counts that are believable.
COUNTS = {
    "spreadsheet days": (25569, 1, 20_000, 60_000),
    "Unix seconds": (0, 86_400, 3e8, 4e9),
    "Unix milliseconds": (0, 86_400_000, 3e11, 4e12),
}
_ISO_SHAPE = re.compile(r"[12]\d{3}-\d\d?(-\d\d?([T ].+)?)?")
DATE_SHAPE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?([-/])\d\d?\2\d\d|\d\d\.\d\d\.\d\d"
    r"|[12]\d{3}-\d\d|\d\d/[12]\d{3}|(\w{3}, )?\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}"
    r"|[A-Za-z]{3,9}[- ](\d\d?,? )?\d{4})([T ]\d\d?:.+)?"
)
WORDS_TRIED = 24


def check_format(spelling: str) -> None:
    try:
        written = datetime(2024, 1, 31).strftime(spelling)
        if written != spelling:
            pd.to_datetime([written], format=spelling, errors="coerce")
            return
    except (ValueError, re.error):
        pass
    raise SpotcheckError(f"--date-format {spelling!r} is no date format. Write one such as %d/%m/%Y.")


def parse_dates(words: Sequence[str], spelling: str) -> tuple[np.ndarray, str]:
    """Dates (NaT where unread) with any time of day, and the full format that fitted most of them."""
    cells = np.array(words, dtype=object)
    dates = np.full(len(cells), np.datetime64("NaT", "us"))
    day = spelling.partition(" %H")[0].partition(" %I")[0]
    fitted: dict[str, int] = {}
    for full in dict.fromkeys([spelling, *(day + time for time in TIMES if day in DAYS), ISO]):
        left = np.flatnonzero(np.isnat(dates))
        if full == ISO:  # which would take a bare 2024 for a date
            left = left[np.array([bool(_ISO_SHAPE.fullmatch(word)) for word in cells[left]], dtype=bool)]
        # Failing on a million cells is slow, so a few go first.
        tried = cells[left[:: len(left) // (10 * WORDS_TRIED) + 1]]
        if len(left) and pd.to_datetime(tried, format=full, errors="coerce", utc=True).notna().any():
            parsed = pd.to_datetime(cells[left], format=full, errors="coerce", utc=True)
            dates[left] = parsed.tz_localize(None).as_unit("us").to_numpy()
            fitted[full] = int(np.count_nonzero(parsed.notna()))
    return dates, max(fitted, key=fitted.__getitem__, default=spelling)


def likely_spellings(words: Sequence[str]) -> list[str]:
    """The spellings that read most of a few words taken from all over a column."""
    tried = words[:: len(words) // WORDS_TRIED + 1]
    shaped = [word for word in tried if DATE_SHAPE.fullmatch(word)]
    if len(shaped) <= len(tried) / 2:
        return []
    others = [word for word in shaped if not _ISO_SHAPE.fullmatch(word)]
    if not others:
        return [ISO]
    days = [re.split(r" \d\d?:", word)[0] for word in others]
    fits = {spelling: sum(_fits(day, spelling) for day in days) for spelling in DAYS}
    return [spelling for spelling in DAYS if fits[spelling] > 0.7 * max(fits.values())]


def _fits(word: str, spelling: str) -> bool:
    try:
        datetime.strptime(word, spelling)
    except ValueError:
        return False
    return True


def is_as_long_as(spelling: str, words: Sequence[str]) -> bool:
    """Keeps a format of digits alone, such as %y%m%d, away from ordinary numbers."""
    length = len(datetime(2024, 11, 22).strftime(spelling))
    return all(len(word.strip()) == length for word in words)


def is_monthly(dates: np.ndarray) -> bool:
    """First days of months over several years, which read the other way are all in early January."""
    days = pd.DatetimeIndex(dates).dropna()
    return bool((days.day == 1).all() and days.year.nunique() > 1 and days.month.nunique() > 1)


def number_spelling(name: str, values: np.ndarray) -> str:
    """How these numbers spell dates, or "" if they are just numbers."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if 1900_01_01 <= low <= high <= 2100_12_31:
        return COMPACT if (np.isnat(dates_of_numbers(values, COMPACT)) == np.isnan(values)).all() else ""
    for spelling, (_, _, least, most) in COUNTS.items():
        if least <= low <= high <= most:
            dated = re.search(r"\b(date|datetime|timestamp)\b", name_words(name))
            return spelling if dated and "to date" not in name_words(name) else ""
    return ""


def dates_of_numbers(values: np.ndarray, spelling: str) -> np.ndarray:
    if spelling in COUNTS:
        at_1970, in_a_day, _, _ = COUNTS[spelling]
        milliseconds = np.round((values - at_1970) * (86_400_000 / in_a_day))
        milliseconds[~(np.abs(milliseconds) < 9e12)] = np.nan
        return pd.to_datetime(milliseconds, unit="ms").as_unit("us").to_numpy()
    distinct, codes = np.unique(values, return_inverse=True)
    return parse_dates([repr(value).removesuffix(".0") for value in distinct.tolist()], spelling)[0][codes]
