"""Aggregates of the related rows that came strictly before each main row's time.

Each key's timeline is cut at its main rows' times and at the starts of their windows. A related row falls
into one of the resulting buckets, which is aggregated once, and a window function then combines the buckets.
The cost therefore grows with the sum of the two tables' rows, and not with their product within a key.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.features.derive import open_database
from spotcheck.runtime.parsing.cells import categorical, spread
from spotcheck.runtime.parsing.labels import fold, match_labels

Values = np.ndarray | pd.Categorical

# For each statistic: the aggregates of one bucket, and the expression that combines those of a window.
SQL = {
    "count": (["count(*)"], "coalesce(sum({0}) {over}, 0)"),
    "since first": (["min(time)"], "time - min({0}) {over}"),
    "since last": (["max(time)"], "time - max({0}) {over}"),
    "sum": (["fsum({c})"], "coalesce(sum({0}) {over}, 0)"),
    "mean": (["fsum({c})", "count({c})"], "sum({0}) {over} / sum({1}) {over}"),
    "minimum": (["min({c})"], "min({0}) {over}"),
    "maximum": (["max({c})"], "max({0}) {over}"),
    "latest": (["arg_max({c}, position)"], "arg_max({0}, time) {over}"),
    "share": (["count(*) FILTER ({c} = {level})", "count(*)"], "sum({0}) {over} / sum({1}) {over}"),
}
# A value is counted from its bucket until it leaves the window, or until its next bucket takes over.
CHANGES_IN_WINDOW = """
    SELECT key, unnest([time, least(time + {window}, next)]) AS time, unnest([1, -1]) AS change
    FROM (SELECT key, time, lead(time) OVER (PARTITION BY key, value ORDER BY time) AS next FROM pairs)"""
CHANGES_EVER = "SELECT key, min(time) AS time, 1 AS change FROM pairs GROUP BY key, value"
DISTINCT = """
    WITH pairs AS (
        SELECT key, time, value
        FROM (SELECT DISTINCT bucket, {c} AS value FROM events WHERE {c} IS NOT NULL)
        JOIN buckets USING (bucket)
    ), totals AS (
        SELECT key, time, sum(sum(change)) OVER (PARTITION BY key ORDER BY time) AS total
        FROM ({changes} UNION ALL SELECT key, time, 0 FROM buckets) GROUP BY key, time
    )
    SELECT total::DOUBLE FROM buckets JOIN totals USING (key, time) WHERE is_row ORDER BY bucket"""
COMMONEST = """
    SELECT first(value ORDER BY n DESC, amount DESC NULLS LAST, value)::DOUBLE
    FROM buckets LEFT JOIN (
        SELECT bucket, {c} AS value, count(*) AS n, max({tiebreak}) AS amount
        FROM events WHERE {c} IS NOT NULL GROUP BY ALL
    ) USING (bucket) GROUP BY bucket ORDER BY bucket"""


@dataclass(frozen=True)
class Feature:
    """One column that a related table adds to the main table."""

    name: str
    statistic: str  # a key of SQL, "distinct", "commonest", or "value" for a lookup's column
    column: str = ""  # of the related table
    window: int = 0  # in ticks; 0 takes all earlier rows
    level: str = ""  # whose share it is
    tiebreak: str = ""  # the numeric column whose maximum decides between equally common values

    @property
    def sources(self) -> list[str]:
        return list(filter(None, [self.column, self.tiebreak]))


class Timed(NamedTuple):
    """The key code and the time in ticks of each row. A row whose code is -1 matches nothing."""

    keys: np.ndarray
    times: np.ndarray


class Buckets(NamedTuple):
    """The buckets of the keys' timelines. Each holds the related rows between its time and the one before."""

    table: pd.DataFrame
    of_main: np.ndarray  # for each main row, its position among the buckets that end at a main row, or -1
    seen: np.ndarray  # the related rows that some main row may see, oldest first
    of_seen: np.ndarray

    @classmethod
    def of(cls, main: Timed, related: Timed, windows: Sequence[int] = ()) -> "Buckets":
        is_known, lags = main.keys >= 0, sorted({0, *windows})
        instants, ranks = np.unique([main.times[is_known] - lag for lag in lags], return_inverse=True)
        stride = len(instants) + 1
        codes = main.keys[is_known] * stride + ranks.reshape(len(lags), -1)
        ends, of_main = np.unique(codes), np.full(len(is_known), -1)
        row_ends, of_main[is_known] = np.unique(codes[0], return_inverse=True)
        table = pd.DataFrame(
            {"bucket": np.arange(len(ends)), "key": ends // stride, "time": instants[ends % stride]}
        )
        rows = np.flatnonzero(related.keys >= 0)
        rows = rows[np.argsort(related.times[rows], kind="stable")]
        keys = related.keys[rows]
        buckets = np.searchsorted(
            ends, keys * stride + np.searchsorted(instants, related.times[rows], "right")
        )
        is_seen = np.append(table["key"], -1)[buckets] == keys
        return cls(table.assign(is_row=np.isin(ends, row_ends)), of_main, rows[is_seen], buckets[is_seen])


def aggregate(
    features: Sequence[Feature], main: Timed, related: Timed, values: Mapping[str, Values]
) -> list[Values]:
    """Return each feature's value for each main row. The times since a row are in ticks."""
    buckets = Buckets.of(main, related, [feature.window for feature in features])
    events = {
        "bucket": buckets.of_seen,
        "position": np.arange(len(buckets.seen)),
        "time": related.times[buckets.seen],
    }
    # DuckDB gets only numbers, and no name or value of the user's becomes part of a query.
    sources = dict.fromkeys(source for each in features for source in _sources(each).values())
    names = {source: f"c{at}" for at, source in enumerate(sources)}
    levels = {name: sorted({f.level for f in features if f.column == name and f.level}) for name in values}
    for (name, form), column in names.items():
        events[column] = _encoded(values[name], form, levels[name], buckets.seen)
    fields = {
        each: {"tiebreak": "0", "level": str(levels[each.column].index(each.level)) if each.level else ""}
        | {field: names[source] for field, source in _sources(each).items()}
        for each in features
    }
    with open_database() as database:
        database.register("events", pd.DataFrame(events, copy=False))
        database.register("buckets", buckets.table)
        results = _combine_buckets(
            database, {f: fields[f] for f in features if f.statistic in SQL}, buckets.table["key"].is_unique
        )
        for each in (each for each in features if each not in results):
            changes = CHANGES_IN_WINDOW.format(window=int(each.window)) if each.window else CHANGES_EVER
            query = {"distinct": DISTINCT, "commonest": COMMONEST}[each.statistic].format(
                changes=changes, **fields[each]
            )
            results[each] = database.execute(query).df().iloc[:, 0]
    return [
        _decoded(f, spread(results[f], buckets.of_main, np.nan, float), values.get(f.column))
        for f in features
    ]


def _combine_buckets(
    database: Any, fields: dict[Feature, dict[str, str]], is_one_each: bool
) -> dict[Feature, pd.Series]:
    partials, combined = {"count(*)": "p0"}, list[str]()
    for feature in fields:
        of_bucket, template = SQL[feature.statistic]
        names = [
            partials.setdefault(text.format(**fields[feature]), f"p{len(partials)}") for text in of_bucket
        ]
        frame = f"RANGE {int(feature.window) - 1} PRECEDING" if feature.window else "ROWS UNBOUNDED PRECEDING"
        over = "" if is_one_each else f"OVER (PARTITION BY key ORDER BY time {frame})"
        combined.append(f"({template.format(*names, over=over)})::DOUBLE AS f{len(combined)}")
    # With more threads the order of additions would vary, and a seed would no longer fix the leaderboard.
    database.execute("SET threads = 1")
    selected = ", ".join(f"{text} AS {name}" for text, name in partials.items())
    database.execute(f"CREATE TABLE partials AS SELECT bucket, {selected} FROM events GROUP BY bucket")
    database.execute("RESET threads")
    wanted = "GROUP BY bucket, time" if is_one_each else "QUALIFY is_row"
    rows = f"buckets LEFT JOIN partials USING (bucket) {wanted} ORDER BY bucket"
    table = database.execute(f"SELECT {', '.join(combined)} FROM {rows}").df()
    return dict(zip(fields, (cells for _, cells in table.items()), strict=True))


def _sources(feature: Feature) -> dict[str, tuple[str, str]]:
    """Return the column, and the form of its values, for each field of a feature's query."""
    form = feature.statistic if feature.statistic in ("share", "distinct") else ""
    sources = {"c": (feature.column, form), "tiebreak": (feature.tiebreak, "")}
    return {field: source for field, source in sources.items() if source[0]}


def _encoded(values: Values, form: str, levels: list[str], rows: np.ndarray) -> Any:
    """Return some rows of a column as numbers, with nulls where they are missing."""
    if isinstance(values, np.ndarray):
        numbers = values[rows]
        return np.where(np.isfinite(numbers), numbers, np.nan)
    words = values.categories.tolist()
    if form == "share":
        ranks: Any = [-1 if level is None else levels.index(level) for level in match_labels(words, levels)]
    else:
        ranks = pd.factorize(np.array(list(map(fold, words)) if form else words, object), sort=True)[0]
    codes = spread(ranks, values.codes[rows], -1, np.int32)
    return pd.arrays.IntegerArray(codes, codes < 0)


def _decoded(feature: Feature, numbers: np.ndarray, values: Values | None) -> Values:
    if isinstance(values, pd.Categorical) and feature.statistic in ("latest", "commonest"):
        return categorical(
            np.nan_to_num(numbers, nan=-1).astype(np.int32), sorted(values.categories.tolist())
        )
    return np.where(np.isfinite(numbers), numbers, np.nan)
