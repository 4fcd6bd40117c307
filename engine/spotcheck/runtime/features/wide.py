"""Reading a table that has a column for each period as one with a row for each period."""

from collections.abc import Iterable

import pandas as pd

from spotcheck.runtime.parsing.new_table import Table
from spotcheck.runtime.parsing.styles import RawTable

HEADER_FORMATS = (
    *("ISO8601", "%Y%m", "%YM%m", "%Y_%m", "%m/%Y", "%m-%Y", "%m.%Y"),
    *("%b %Y", "%b-%Y", "%b %y", "%b-%y", "%B %Y", "%Y %b", "%Y-%b"),
    *("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d %b %Y"),
)


def period_columns(names: Iterable[str]) -> pd.Series:
    """Return the first day of each name that is a period, such as `2024-01` or `Q1 2024`, by name."""
    index = pd.Index(list(names), dtype="str")
    words = pd.Series(index, index).str.strip().str.replace(r"(?i)sept\b", "Sep", regex=True)
    is_year, is_quarter = words.str.fullmatch(r"\d{4}"), words.str.contains(r"Q[1-4]")
    words = words.str.replace(r"^(Q\d)\W*(\d{4})$", r"\2\1", regex=True)
    words = words.str.replace(r"^(\d{4})\W*Q([1-4])$", lambda m: f"{m[1]}-{3 * int(m[2]) - 2}", regex=True)
    readings = [pd.to_datetime(words, format=each, errors="coerce", utc=True) for each in HEADER_FORMATS]
    weeks = words.str.extract(r"^(\d{4})\W*W(\d\d?)$")
    readings.append(
        pd.to_datetime(weeks[0] + "-" + weeks[1] + "-1", format="%G-%V-%u", errors="coerce", utc=True)
    )
    readings = [times[times.dt.year.between(1800, 2200)] for times in readings]
    for is_subtotal in (is_year, is_quarter):  # where there are shorter periods too
        shorter = [times[~is_subtotal[times.index]] for times in readings]
        readings = shorter if max(map(len, shorter)) > is_subtotal.sum() else readings
    # Of two readings of 01/02/2024, the one in which the columns are in order and furthest apart is right.
    best = max(
        readings, key=lambda t: (len(t), t.is_monotonic_increasing, t.diff().min() if len(t) > 1 else 0)
    )
    return best.dt.tz_localize(None).astype("datetime64[us]")


def melt(frame: pd.DataFrame, periods: pd.Series, time: str, target: str) -> pd.DataFrame:
    """Stack the columns of `periods`, oldest first, beside the other columns."""
    periods = periods.sort_values()
    long = (
        frame.drop(columns=periods.index).take(list(range(len(frame))) * len(periods)).reset_index(drop=True)
    )
    long[time] = periods.repeat(len(frame)).to_numpy()
    long[target] = frame[periods.index].to_numpy().ravel("F")
    return long


def as_long(X: Table, time: str, target: str) -> Table:
    """Return a new table with a row for each period, unless it has that form already."""
    if time in X.columns or (periods := period_columns(map(str, X.columns))).empty:
        return X
    if isinstance(X, pd.DataFrame):
        return melt(X.rename(columns=str), periods, time, target)
    cells = pd.DataFrame({name: column.as_written() for name, column in X.columns.items()})
    return RawTable.of(
        melt(cells, periods, time, target),
        X.name,
        separator=X.separator,
        decimal=X.decimal,
        markers=X.markers,
    )
