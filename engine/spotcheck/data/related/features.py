"""Choosing and naming the features of a related table.

No choice reads the target, or a related row that no main row sees.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import ID_NAME, name_words
from spotcheck.data.kinds import NEARLY_ALL, natural_kind
from spotcheck.data.related.sources import column_schema, event_schema
from spotcheck.data.values import as_text, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.related.aggregate import Buckets, Feature, Timed, Values, aggregate
from spotcheck.runtime.related.join import SINCE_LAST, TICKS_PER_DAY, TICKS_PER_NUMBER, Join, JoinedRows
from spotcheck.runtime.related.staleness import with_matches
from spotcheck.runtime.words import counted

MAX_FEATURES, MIN_FEATURES, ROWS_PER_FEATURE = 60, 20, 10
MAX_MAIN_ROWS, MAX_RELATED_ROWS = 10_000, 100_000  # that the choice looks at
MAX_WINDOWS = 3
MIN_SHARE_IN_WINDOW = 0.03  # of the matched rows that have a related row in it, and that have one before it
MAX_CODES, MIN_ROWS_PER_LEVEL = 1_000, 3
MAX_SHARES, MIN_SHARE_OF_LEVEL = 8, 0.01
MAX_LEVEL_LENGTH = 30
HOUR = TICKS_PER_DAY // 24
DATE_WINDOWS = {
    HOUR // 60: "minute",
    HOUR // 6: "10 minutes",
    HOUR: "hour",
    TICKS_PER_DAY: "day",
    **{days * TICKS_PER_DAY: f"{days} days" for days in (7, 30, 90, 365)},
    1826 * TICKS_PER_DAY: "5 years",
}
NUMBER_WINDOWS = [size * 10**power * TICKS_PER_NUMBER for power in range(9) for size in (1, 3)]
NAMES = {
    "count": "count",
    "since first": "{unit} since the first",
    "since last": "{unit} since the last",
    "latest": "latest {column}",
    "commonest": "commonest {column}",
    "distinct": "distinct {column}",
    "share": "share with {column} {level}",
}


def with_features(rows: JoinedRows, related: Dataset) -> tuple[Join, dict[str, Values]]:
    """Return the join with its features and its shares of matches, and the features' values by name."""
    join = rows.join
    names = [name for name in related.file_columns if name not in join.columns]
    windows: list[int] = []
    if join.is_lookup:
        features = [Feature(f"{join.name}: has a row", "count")]
        features += [Feature(f"{join.name}: {name}", "value", name) for name in names]
        schemas, most = {name: column_schema(related, name) for name in names}, len(features)
    else:
        seen, windows = _look_ahead(rows)
        sample = related.frame[names].take(seen)
        kinds = {name: kind for name in names if (kind := _kind(sample[name]))}
        features = [_named(join, each) for each in _candidates(bool(join.time), sample, kinds, windows)]
        schemas = {name: event_schema(related, name, kind == "number") for name, kind in kinds.items()}
        most = int(np.clip(len(rows.keys[0][0]) // ROWS_PER_FEATURE, MIN_FEATURES, MAX_FEATURES))
    # A few more than are wanted, since some turn out to be constant or to repeat others.
    features = list({each.name: each for each in features}.values())[: most + most // 4]
    columns, ages = rows.under(
        replace(join, features=tuple(features), columns=join.columns | schemas)
    ).compute()
    if not (useful := _varied_and_distinct(columns, join.is_lookup)[:most]):
        raise SpotcheckError(
            f"{join.table} gives every row the same values, so it has nothing to learn from."
        )
    features = [each for each in features if each.name in useful]
    read = {name: schemas[name] for each in features for name in each.sources}
    join = replace(join, features=tuple(features), columns=join.columns | read)
    join = with_matches(join, rows, ages, min(windows, default=0))
    return join, {name: columns[name] for name in useful}


def _look_ahead(rows: JoinedRows) -> tuple[np.ndarray, list[int]]:
    """Return some of the related rows that main rows see, and the windows that suit their ages."""
    join, (main, related) = rows.join, rows.timed
    sample = np.random.default_rng(0).permutation(np.flatnonzero(main.keys >= 0))[:MAX_MAIN_ROWS]
    main = Timed(main.keys[sample], main.times[sample])
    related = related._replace(keys=np.where(np.isin(related.keys, main.keys), related.keys, -1))
    seen = Buckets.of(main, related).seen
    if not len(seen):  # the sample may have missed the few rows that match
        main, related = rows.timed
        seen = Buckets.of(main, related).seen
    if not len(seen):
        raise SpotcheckError(
            f"No row of {join.table} has a {join.time} before the {join.cutoff or 'cutoff'} of a row "
            "that it matches. Check the times of --join."
        )
    windows = []
    if join.time:
        first, last = map(np.asarray, aggregate([Feature("", "since first"), SINCE_LAST], main, related, {}))
        least = max(1, MIN_SHARE_IN_WINDOW * np.count_nonzero(~np.isnan(last)))
        ladder = DATE_WINDOWS if join.has_dates else NUMBER_WINDOWS
        windows = [size for size in ladder if min(np.sum(last <= size), np.sum(first > size)) >= least]
    spaced = np.unique(np.linspace(0, len(windows) - 1, min(len(windows), MAX_WINDOWS)).round().astype(int))
    return seen[:: len(seen) // MAX_RELATED_ROWS + 1], [windows[at] for at in spaced]


def _kind(cells: pd.Series) -> str:
    """Return how a column is aggregated: as a "number", "category", "key" or "text", or "" for not at all."""
    distinct = cells.nunique()
    # Another date, such as that of a delivery, may lie after the cutoff.
    if distinct < 2 or stored_as(cells) == "date":
        return ""
    kind, is_number = natural_kind(cells), stored_as(cells) == "number"
    words = name_words(str(cells.name))
    is_key = (ID_NAME.search(words) or "id" in words.split()) and (
        not is_number or (cells.dropna() % 1 == 0).all()
    )
    repeats = cells.count() >= MIN_ROWS_PER_LEVEL * distinct
    if not is_key and (kind == "number" or (kind == "text" and not repeats)):
        return kind
    if distinct >= NEARLY_ALL * cells.count() > MIN_FEATURES:
        return ""
    return "category" if repeats and (distinct <= MAX_CODES or not (is_key or is_number)) else "key"


def _common_levels(cells: pd.Series) -> list[str]:
    shares = (
        as_text(cells).value_counts(normalize=True).sort_index().sort_values(ascending=False, kind="stable")
    )
    return shares.index[shares >= MIN_SHARE_OF_LEVEL].tolist()[: 1 if len(shares) == 2 else MAX_SHARES]


def _candidates(
    is_dated: bool, sample: pd.DataFrame, kinds: dict[str, str], windows: list[int]
) -> Iterator[Feature]:
    """Yield the features from the most useful to the least, taking the columns in turn."""
    yield Feature("", "count")
    if is_dated:
        yield from (Feature("", "since last"), Feature("", "since first"))
        yield from (Feature("", "count", window=window) for window in windows)
    middle_first = sorted(windows, key=lambda window: window != windows[len(windows) // 2])
    amount = max((n for n in kinds if kinds[n] == "number"), key=lambda n: sample[n].nunique(), default="")
    by_column = []
    for name, kind in kinds.items():
        typical = Feature("", "latest", name) if is_dated else Feature("", "commonest", name, tiebreak=amount)
        levels = _common_levels(sample[name]) if kind == "category" else []
        by_column.append(_of_column(typical, kind, levels, middle_first))
    yield from (feature for turn in zip_longest(*by_column) for feature in turn if feature)


def _of_column(typical: Feature, kind: str, levels: list[str], windows: list[int]) -> list[Feature]:
    name, latest = typical.column, [typical] * (typical.statistic == "latest")
    if kind == "number":
        ever = [Feature("", statistic, name) for statistic in ("mean", "sum", "maximum", "minimum")]
        recent = [
            Feature("", statistic, name, w)
            for statistic in ("sum", "mean", "maximum", "minimum")
            for w in windows
        ]
        return [*ever[:2], *latest, *recent[:1], *ever[2:], *recent[1:]]
    if kind == "text":
        return latest
    distinct = [Feature("", "distinct", name, window) for window in (0, *windows[:1])]
    if kind == "key":
        return distinct
    shares = [Feature("", "share", name, window, level) for window in (0, *windows[:1]) for level in levels]
    return [typical, distinct[0], *shares[: len(levels)], *distinct[1:], *shares[len(levels) :]]


def _named(join: Join, feature: Feature) -> Feature:
    unit, level = "days" if join.has_dates else join.time, " ".join(feature.level.split())
    level = level if len(level) <= MAX_LEVEL_LENGTH else level[: MAX_LEVEL_LENGTH - 1] + "…"
    template = NAMES.get(feature.statistic, f"{feature.statistic} of {{column}}")
    name = f"{join.name}: {template.format(column=feature.column, unit=unit, level=level)}"
    if feature.window and join.has_dates:
        name += f", last {DATE_WINDOWS[feature.window]}"
    elif feature.window:
        name += f", last {counted(feature.window // TICKS_PER_NUMBER, 'step')}"
    return replace(feature, name=name)


def _varied_and_distinct(columns: dict[str, Values], is_lookup: bool) -> list[str]:
    """Return the names of the columns that vary. An aggregate that repeats an earlier one is left out too."""
    by_content: dict[object, str] = {}
    for name, values in columns.items():
        cells = pd.Series(values)
        if cells.nunique(dropna=False) > 1:
            rounded = cells.astype(np.float32) if stored_as(cells) == "number" else cells
            by_content.setdefault(name if is_lookup else pd.util.hash_pandas_object(rounded).sum(), name)
    return list(by_content.values())
