"""A time that is written as a year and a month, quarter or week, in one column or in several."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.duck import quoted
from spotcheck.data.values import as_text, resolve_columns, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_list
from spotcheck.resampling.schemes import is_none

YEAR = re.compile(r"(.*[\W_])?(year|yr|jahr|ann[eé]e|a[ñn]o)", re.IGNORECASE)
PART = re.compile(r"(.*[\W_])?(month|mo|monat|mois|mes|quarter|qtr|week|wk|kw)([\W_].*)?", re.IGNORECASE)
WEEK = re.compile(r"week|wk|kw", re.IGNORECASE)
YEAR_AND_PERIOD = r"(?:19|20)\d\d(?:\W*[Ww]\d\d?|[0-5]\d)"
MAX_ACCOUNTING_PERIODS = 14
NUMBER_THEM = "Make a date or a running number of it with --derive, and name that with --time."
NAMES = ("date", "period", "period start")


def with_composed_time(dataset: Dataset, options: Options) -> tuple[Options, Sequence[str]]:
    """Return the options with a derived date for such a time, and the columns that it is made of.

    Without --time, these are looked for only in a forecast of a table that has no dates.
    """
    frame = dataset.frame
    if is_none(options.time) or not (options.time or options.horizon):
        return options, ()
    if options.time is None:
        parts = _guess_parts(frame.drop(columns=[*options.target, *options.drop], errors="ignore"))
    elif options.time in frame:
        parts = [options.time] if _is_year_and_period(frame[options.time]) else []
    else:
        parts = list(split_list(options.time))
        parts = list(resolve_columns(parts, dataset)) if len(parts) > 1 else []
    # Without a horizon, one column orders the rows as it is.
    if len(parts) < (1 if options.horizon else 2):
        return options, ()
    taken = {str(name).lower() for name in frame} - {
        item.name for item in dataset.derived if item.name in NAMES
    }
    name = next((name for name in NAMES if name not in taken), NAMES[-1])
    expression = _from_one(frame[parts[0]]) if len(parts) == 1 else _from_several(frame[parts])
    return replace(options, time=name, derive=(*options.derive, f"{name}={expression}")), [
        *parts,
        *filter(PART.fullmatch, frame.columns),
    ]


def _guess_parts(frame: pd.DataFrame) -> list[str]:
    if any(stored_as(cells) == "date" for _, cells in frame.items()):
        return []
    names = [str(name) for name in frame]
    if len(whole := [name for name in names if _is_year_and_period(frame[name])]) == 1:
        return whole
    years, parts = ([name for name in names if pattern.fullmatch(name)] for pattern in (YEAR, PART))
    if len(years) != 1 or not parts:
        return []
    finest = max(parts, key=lambda name: frame[name].nunique())
    days = [name for name in names if name.lower() == "day" and frame[name].nunique() > 7]
    return [*years, finest, *([] if WEEK.search(finest) else days)]


def _distinct_words(cells: pd.Series) -> pd.Series:
    return as_text(cells.dropna().drop_duplicates()).astype("str")


def _is_year_and_period(cells: pd.Series) -> bool:
    if stored_as(cells) == "date" or not _distinct_words(cells.head(20)).str.fullmatch(YEAR_AND_PERIOD).all():
        return False
    return bool(cells.notna().any() and _distinct_words(cells).str.fullmatch(YEAR_AND_PERIOD).all())


def _from_one(cells: pd.Series) -> str:
    text, words = f"{quoted(str(cells.name))}::VARCHAR", _distinct_words(cells)
    year, period = f"left({text}, 4)::INTEGER", rf"regexp_extract(substr({text}, 5), '\d+')::INTEGER"
    last = words.str[4:].str.extract(r"(\d+)")[0].astype(int).max()
    return _from_year(year, period, last, bool(WEEK.search(str(cells.name)) or not words.str.isdigit().all()))


def _from_year(year: str, period: str, last: float, is_week: bool) -> str:
    """Return the expression for a period's first day, given the highest number that a period has."""
    if is_week or last > MAX_ACCOUNTING_PERIODS:  # the first ISO week is the one with 4 January
        return f"date_trunc('week', make_date({year}::INTEGER, 1, 4)) + to_days(7 * ({period} - 1))"
    if last > 12:
        raise SpotcheckError(
            f"The time has {last:g} periods a year, which are no months or weeks. {NUMBER_THEM}"
        )
    return f"make_date({year}::INTEGER, {f'3 * {period} - 2' if last <= 4 else period}, 1)"


def _refuse_fiscal_years(parts: pd.DataFrame) -> None:
    """Refuse a table in which January follows December of the same year, and never of the year before."""
    years, months = (as_text(cells).astype("str").str[:4] for _, cells in parts.drop_duplicates().items())
    months = months.str[:3].str.lower().str.lstrip("0")
    is_new_year = months.isin(["1", "jan"]) & months.shift().isin(["12", "dec"])
    if (
        is_new_year.any()
        and (years == years.shift())[is_new_year].all()
        and months.iloc[0] not in ("1", "jan")
    ):
        raise SpotcheckError(
            f"{years.name!r} seems to be a fiscal year, which does not begin in January. {NUMBER_THEM}"
        )


def _from_several(parts: pd.DataFrame) -> str:
    (year, second, *rest), words = map(quoted, parts.columns), _distinct_words(parts.iloc[:, 1])
    if len(rest) > 2 or not _distinct_words(parts.iloc[:, 0]).str.fullmatch(r"\d{4}").all():
        raise SpotcheckError(
            "A time in several columns begins with the year, such as 2024. Then comes the quarter, the "
            "week, or the month and any day and hour, as in --time Year,Month."
        )
    numbers = words.str.extract(r"(\d+)")[0].astype(float)
    period = rf"regexp_extract({second}::VARCHAR, '\d+')::INTEGER"
    if numbers.isna().all():
        period = f"month(strptime(left({second}, 3), '%b'))"
    if not rest and (numbers.isna().all() or numbers.max() == 12):
        _refuse_fiscal_years(parts)
    elif not rest:
        return _from_year(year, period, numbers.max(), bool(WEEK.search(second)))
    day, hour = [*rest, *("1", "0")[len(rest) :]]
    return f"make_timestamp({year}::INTEGER, {period}, {day}::INTEGER, {hour}::INTEGER, 0, 0)"
