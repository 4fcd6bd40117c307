"""A join: how a related table's rows meet the main table's, and the columns that they add."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import CellType, Styled, parse
from spotcheck.runtime.parsing.new_table import ColumnSchema
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.related.aggregate import Feature, Timed, Values, aggregate
from spotcheck.runtime.related.keys import describe_near_misses, match_keys, read_key

# Times are compared as whole ticks: microseconds for dates, and thousandths for numbers.
TICKS_PER_DAY, TICKS_PER_NUMBER = 86_400_000_000, 1_000
MAX_TICKS = 2**61
MAX_TIMES_READ, MIN_SHARE_AT_MIDNIGHT = 100_000, 0.05
SINCE_LAST = Feature("", "since last")


@dataclass(frozen=True)
class Join:
    """The link to one related table, and the features that it gives.

    A dated join has a `time`, and a row sees only what is strictly earlier than its `cutoff` column, or else
    than the one `date`.
    """

    name: str  # with which its features' names begin
    table: str
    keys: tuple[tuple[str, str], ...]  # each a column of the main table, and one of the related table
    own_columns: dict[str, ColumnSchema] = field(default_factory=dict)  # those read of the main table
    columns: dict[str, ColumnSchema] = field(default_factory=dict)  # those read of the related table
    is_lookup: bool = False  # it has one row for each key
    is_own_past: bool = False  # it has all the columns of the main table
    time: str = ""
    cutoff: str = ""
    date: str = ""
    # The NumPy unit to which the related times are rounded. A row dated today may be from later today.
    unit: str = "us"
    in_utc: bool = False  # both times have zones; otherwise their clocks are compared
    by_day: bool = False  # the related table's keys are days, which a time of that day matches
    features: tuple[Feature, ...] = ()
    matched: float = 0.0  # the share of training rows that saw a related row
    recent: float = 0.0  # the share that saw one within `shortest_window`
    shortest_window: int = 0
    history: int = 0  # the ticks from the related table's start to the median training row
    undated: float = 0.0  # the share of the matching related rows that had no time
    near_misses: bool = False  # whether training had keys that differ only by leading zeros or case

    @property
    def shown_columns(self) -> dict[str, str]:
        """The name by which messages and options know each related column, such as `purchases: dollars`."""
        return {name: f"{self.name}: {name}" for name in self.columns}

    @property
    def has_dates(self) -> bool:
        return bool(self.time) and self.columns[self.time].type == "date"

    @property
    def ticks(self) -> int:
        """The ticks in a day, or in one unit of a numeric time."""
        return TICKS_PER_DAY if self.has_dates else TICKS_PER_NUMBER


@dataclass(frozen=True, eq=False)
class JoinedRows:
    """The rows of a main table and of a related one, under a join."""

    join: Join
    own: Mapping[str, Styled]
    theirs: Mapping[str, Styled]
    keys: tuple[list[pd.Categorical], list[pd.Categorical]]  # the key columns of each, as text

    @classmethod
    def of(cls, join: Join, own: Mapping[str, Styled], theirs: Mapping[str, Styled]) -> "JoinedRows":
        mine = [read_key(own[name], join.own_columns[name].type, join.by_day) for name, _ in join.keys]
        return cls(
            join, own, theirs, (mine, [read_key(theirs[n], join.columns[n].type) for _, n in join.keys])
        )

    def under(self, join: Join, **columns: Any) -> "JoinedRows":
        """Return these rows under another join that has the same keys, without matching them again."""
        rows = replace(self, join=join, **columns)
        vars(rows).update(codes=self.codes, near_misses=self.near_misses)
        return rows

    @cached_property
    def codes(self) -> tuple[np.ndarray, np.ndarray]:
        return match_keys(*self.keys)

    @cached_property
    def near_misses(self) -> str:
        return next(filter(None, map(describe_near_misses, *self.keys)), "")

    @cached_property
    def related_times(self) -> np.ndarray:
        return parse(*self.theirs[self.join.time], self._time_type)

    @cached_property
    def own_times(self) -> np.ndarray:
        """Each main row's cutoff."""
        join = self.join
        if join.cutoff:
            return parse(*self.own[join.cutoff], self._time_type)
        return np.full(
            len(self.keys[0][0]), np.datetime64(join.date, "us") if join.has_dates else float(join.date)
        )

    @cached_property
    def timed(self) -> tuple[Timed, Timed]:
        """The main rows and the related rows. Without a time, every related row counts as earlier."""
        own, theirs = self.codes
        if not self.join.time:
            return Timed(own, np.ones_like(own)), Timed(theirs, np.zeros_like(theirs))
        times = self.own_times
        if self.join.has_dates:
            times = times.astype(np.dtype(f"datetime64[{self.join.unit}]"))
        return _timed(own, times), _timed(theirs, self.related_times)

    def values(self, name: str) -> Values:
        cell_type = self.join.columns[name].type
        return parse(*self.theirs[name], "local date" if cell_type == "date" else cell_type)

    def compute(self) -> tuple[dict[str, Values], np.ndarray]:
        """Return the features by name, and the ticks since each row's latest related row, or NaN for none."""
        features = self.join.features
        values = {name: self.values(name) for name in {name for each in features for name in each.sources}}
        if self.join.is_lookup:
            return self._look_up(values)
        *results, ages = aggregate([*features, SINCE_LAST], *self.timed, values)
        columns: dict[str, Any] = {each.name: cells for each, cells in zip(features, results, strict=True)}
        columns |= {
            f.name: columns[f.name] / self.join.ticks for f in features if f.statistic.startswith("since")
        }
        return columns, np.asarray(ages)

    @property
    def _time_type(self) -> CellType:
        return "number" if not self.join.has_dates else "date" if self.join.in_utc else "local date"

    def _look_up(self, values: Mapping[str, Values]) -> tuple[dict[str, Values], np.ndarray]:
        own, theirs = self.codes
        rows = np.flatnonzero(theirs >= 0)
        rows = rows[~pd.DataFrame({"": theirs, **values}).take(rows).duplicated().to_numpy()]
        if (is_repeated := pd.Index(theirs[rows]).duplicated()).any():
            key = ", ".join(str(part[rows[is_repeated][0]]) for part in self.keys[1])
            raise Unreadable(
                f"{self.join.table} had one row for each key in training, but now it has several for {key!r}."
            )
        at = np.append(rows, -1)[pd.Index(theirs[rows]).get_indexer(pd.Index(own))]
        columns: dict[str, Any] = {
            each.name: pd.api.extensions.take(values[each.column], at, allow_fill=True)
            if each.column
            else (at >= 0) * 1.0  # type: ignore[arg-type]
            for each in self.join.features
        }
        return columns, np.where(at < 0, np.nan, 0.0)


def are_days(times: np.ndarray) -> bool:
    """Return whether many times are bare days: far more fall on midnight than on any other instant."""
    times = times[:: len(times) // MAX_TIMES_READ + 1]
    shares = pd.Series(times - times.astype("datetime64[D]")).value_counts(normalize=True)
    at_midnight = shares[shares.index == pd.Timedelta(0)].sum()
    return bool(
        at_midnight > max([MIN_SHARE_AT_MIDNIGHT, *(2 * shares[shares.index > pd.Timedelta(0)].head(1))])
    )


def as_ticks(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return dates or numbers as ticks, and whether each is known."""
    if times.dtype.kind == "M":
        return times.astype("datetime64[us]").astype(np.int64), ~np.isnat(times)
    is_known = np.abs(times) < MAX_TICKS / TICKS_PER_NUMBER
    return (np.where(is_known, times, 0) * TICKS_PER_NUMBER).round().astype(np.int64), is_known


def _timed(keys: np.ndarray, times: np.ndarray) -> Timed:
    ticks, is_known = as_ticks(times)
    return Timed(np.where(is_known, keys, -1), ticks)
