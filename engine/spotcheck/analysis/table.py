"""Statistics of a table before any model sees it: distributions, missing values and correlations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spotcheck.data.schema import Schema
from spotcheck.data.values import category_codes
from spotcheck.runtime.parsing.labels import match_labels

MAX_GROUPS = 8
MAX_SCATTER_POINTS = 2_000
MAX_CORRELATED_ROWS = 20_000
MAX_TIMES = 200
OTHERS = "(others)"


@dataclass(frozen=True)
class Profile:
    """A column's distribution: counts in even bins from `low` to `high`, or of its commonest `levels`."""

    counts: tuple[int, ...] = ()
    levels: tuple[str, ...] = ()
    low: float | str | None = None  # text for dates
    high: float | str | None = None
    mean: float | None = None
    median: float | None = None
    std: float | None = None


@dataclass(frozen=True, eq=False)
class Groups:
    """A grouping of the rows by class, or by quartile of a numeric target. The code -1 means no group."""

    target: str
    names: tuple[str, ...]
    codes: np.ndarray

    @property
    def counts(self) -> tuple[int, ...]:
        return _count_codes(self.codes, len(self.names))

    def shares(self, bands: int) -> list[tuple[float, ...]]:
        """Return each group's share of the rows in each of so many consecutive bands of the table."""
        return [_shares_by_band(self.codes == code, bands) for code in range(len(self.names))]


@dataclass(frozen=True)
class ByClass:
    """A column's Profile within each group, all on the bins or levels of `whole`."""

    column: str
    whole: Profile
    groups: tuple[str, ...]
    sizes: tuple[int, ...]  # rows that have a value
    counts: tuple[tuple[int, ...], ...]
    medians: tuple[float | None, ...]


@dataclass(frozen=True)
class MissingMap:
    """The share of missing values of each incomplete column in each band of rows, in file order."""

    rows: int
    columns: tuple[str, ...]
    missing: tuple[int, ...]
    shares: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Correlations:
    """A correlation matrix, and the number of rows that it was computed on."""

    columns: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]
    rows: int


@dataclass(frozen=True, eq=False)
class Scatter:
    """A sample of rows for a scatter matrix, with the group of each."""

    columns: tuple[str, ...]
    values: np.ndarray  # rows by columns, NaN where missing
    groups: tuple[str, ...]
    codes: np.ndarray


def numbers_of(column: pd.Series) -> np.ndarray:
    """Convert a column to floats, with dates in microseconds and NaN for all but finite numbers."""
    if column.dtype.kind == "M":
        return np.where(column.isna(), np.nan, column.to_numpy("datetime64[us]").astype("int64"))
    if column.dtype.kind != "f":
        column = pd.to_numeric(column.astype(object), errors="coerce")
    values = column.to_numpy(float)
    return np.where(np.isfinite(values), values, np.nan)


def profile(column: pd.Series, measured: bool, bins: int) -> Profile:
    """Return a column's histogram if it is `measured`, as numbers and dates are, or else its level counts."""
    return _binned(column, measured, bins)[0]


def target_groups(frame: pd.DataFrame, schema: Schema) -> Groups:
    """Group the rows by the first target. With no target, or with tags, all rows form one group."""
    targets = schema.named("target")
    if not targets or schema.tags:
        return Groups("", ("all rows",), np.zeros(len(frame), int))
    target = targets[0]
    if target not in schema.labels:
        return quartile_groups(target, numbers_of(frame[target]))
    codes, levels = category_codes(frame[target])
    position: dict[str | None, int] = {label: code for code, label in enumerate(schema.labels[target])}
    matched = match_labels(levels, schema.labels[target])
    recoded = np.array([*(position.get(label, -1) for label in matched), -1])
    return Groups(target, schema.labels[target], recoded[codes])


def quartile_groups(target: str, values: np.ndarray) -> Groups:
    """Group the rows by the quartiles of a numeric target."""
    known = np.isfinite(values)
    if not known.any():
        return Groups(target, (), np.full(len(values), -1))
    # Each cut is a value of the column, so that no band is empty however many rows tie.
    cuts = np.unique(np.quantile(values[known], [0.25, 0.5, 0.75, 1], method="lower"))
    codes = np.where(known, np.searchsorted(cuts, values), -1)
    spans = [(values[codes == code].min(), cut) for code, cut in enumerate(cuts)]
    names = (f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}" for low, high in spans)
    return Groups(target, tuple(names), codes)


def fewer_groups(groups: Groups) -> Groups:
    """Keep the largest groups and merge the rest, since a plot can tell only a few apart."""
    if len(groups.names) <= MAX_GROUPS:
        return groups
    kept = np.sort(np.argsort(-np.array(groups.counts), kind="stable")[: MAX_GROUPS - 1])
    recoded = np.full(len(groups.names), MAX_GROUPS - 1)
    recoded[kept] = np.arange(MAX_GROUPS - 1)
    names = (*(groups.names[code] for code in kept), OTHERS)
    return Groups(groups.target, names, np.where(groups.codes < 0, -1, recoded[groups.codes]))


def by_class(column: pd.Series, measured: bool, groups: Groups, bins: int) -> ByClass:
    """Return a column's distribution within each group."""
    groups = fewer_groups(groups)
    whole, bin_ids = _binned(column, measured, bins)
    members = [(groups.codes == code) & (bin_ids >= 0) for code in range(len(groups.names))]
    values = numbers_of(column) if whole.median is not None else None
    return ByClass(
        str(column.name),
        whole,
        groups.names,
        tuple(int(rows.sum()) for rows in members),
        tuple(_count_codes(bin_ids[rows], len(whole.counts)) for rows in members),
        tuple(
            float(np.median(values[rows])) if values is not None and rows.any() else None for rows in members
        ),
    )


def missing_map(frame: pd.DataFrame, bands: int) -> MissingMap:
    """Locate the missing values of each incomplete column, starting with the one that has the most."""
    is_missing = {str(name): _is_missing(column) for name, column in frame.items()}
    totals = {name: int(rows.sum()) for name, rows in is_missing.items()}
    names = sorted((name for name in is_missing if totals[name]), key=lambda name: -totals[name])
    shares = tuple(_shares_by_band(is_missing[name], bands) for name in names)
    return MissingMap(len(frame), tuple(names), tuple(totals[name] for name in names), shares)


def _shares_by_band(is_marked: np.ndarray, bands: int) -> tuple[float, ...]:
    rows = len(is_marked)
    band = np.arange(rows) * max(1, min(bands, rows)) // max(1, rows)
    return tuple((np.bincount(band, is_marked) / np.bincount(band)).tolist())


def correlations(frame: pd.DataFrame, columns: Sequence[str]) -> Correlations:
    """Return Pearson's r for each pair of columns, over the rows that have both values."""
    rows = _sample_rows(len(frame), MAX_CORRELATED_ROWS)
    matrix = pd.DataFrame({name: _scaled(numbers_of(frame[name].iloc[rows])) for name in columns}).corr()
    values = (tuple(None if np.isnan(r) else float(r) for r in line) for line in matrix.to_numpy())
    return Correlations(tuple(columns), tuple(values), len(rows))


def most_informative(
    frame: pd.DataFrame, columns: Sequence[str], groups: Groups, most: int
) -> tuple[str, ...]:
    """Return the columns whose variance the groups explain best, for a plot with no room for all."""
    rows = _sample_rows(len(frame), MAX_SCATTER_POINTS)
    codes = groups.codes[rows]
    explained = {name: _explained_variance(numbers_of(frame[name].iloc[rows]), codes) for name in columns}
    best = set(sorted(columns, key=lambda name: -explained[name])[:most])
    return tuple(name for name in columns if name in best)


def scatter_sample(frame: pd.DataFrame, columns: Sequence[str], groups: Groups) -> Scatter:
    """Sample the rows that belong to a group, for a scatter matrix of these columns."""
    groups = fewer_groups(groups)
    labelled = np.flatnonzero(groups.codes >= 0)
    rows = labelled[_sample_rows(len(labelled), MAX_SCATTER_POINTS)]
    values = np.column_stack([numbers_of(frame[name].iloc[rows]) for name in columns])
    return Scatter(tuple(columns), values, groups.names, groups.codes[rows])


def _binned(column: pd.Series, measured: bool, bins: int) -> tuple[Profile, np.ndarray]:
    """Return a column's profile and each row's bin, which is -1 if missing and past the end if rare."""
    if not measured:
        return _levels(column, bins)
    values = numbers_of(column)
    known = values[~np.isnan(values)]
    if not len(known):
        return Profile(), np.full(len(values), -1)
    low, high = float(known.min()), float(known.max())
    if high - low < bins and (known == known.round()).all():
        bins = int(high - low) + 1  # a bin for each whole number, or some bins would always be empty
    # Halves, because the range between two huge values can overflow.
    share = (values / 2 - low / 2) / ((high / 2 - low / 2) or 1)
    bin_ids = np.nan_to_num(np.minimum(np.floor(share * bins), bins - 1), nan=-1).astype(int)
    counts = _count_codes(bin_ids, bins)
    if column.dtype.kind == "M":
        return Profile(counts, (), f"{column.min():%Y-%m-%d}", f"{column.max():%Y-%m-%d}"), bin_ids
    size = 2.0 ** (np.frexp(max(-low, high))[1] - 1)  # a power of two divides exactly
    small = known / size
    std = float(small.std(ddof=1)) * float(size) if len(known) > 1 else None
    mean, median = float(small.mean() * size), float(np.median(small) * size)
    return Profile(counts, (), low, high, mean, median, std), bin_ids


def _levels(column: pd.Series, most: int) -> tuple[Profile, np.ndarray]:
    codes, labels = category_codes(column)
    if not labels:
        return Profile(), codes
    commonest = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(labels)), kind="stable")
    bin_ids = np.where(codes < 0, -1, np.argsort(commonest)[codes])
    levels = tuple(labels[code] for code in commonest[:most])
    return Profile(_count_codes(bin_ids, len(levels)), levels), bin_ids


def _count_codes(codes: np.ndarray, length: int) -> tuple[int, ...]:
    return tuple(np.bincount(codes[codes >= 0], minlength=length)[:length].tolist())


def _is_missing(column: pd.Series) -> np.ndarray:
    return ~np.isfinite(column.to_numpy()) if column.dtype.kind == "f" else column.isna().to_numpy()


def _sample_rows(rows: int, most: int) -> np.ndarray:
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _scaled(values: np.ndarray) -> np.ndarray:
    """Scale values to between -1 and 1, so that their squares do not overflow."""
    return values / (np.abs(np.nan_to_num(values)).max(initial=0) or 1)


def _explained_variance(values: np.ndarray, codes: np.ndarray) -> float:
    known = ~np.isnan(values) & (codes >= 0)
    if not known.any():
        return 0.0
    values, codes = _scaled(values[known]), codes[known]
    values = values - values.mean()
    between = np.bincount(codes, values) ** 2 / np.maximum(np.bincount(codes), 1)
    return float(between.sum() / ((values**2).sum() or 1))


def over_time(frame: pd.DataFrame, schema: Schema) -> tuple[str, pd.Series] | None:
    """Return the time column, and a numeric target's mean at each time or in each of `MAX_TIMES` bands.

    Without a time column, the table's only date stands for one.
    """
    times = schema.named("time") or [column.name for column in schema.columns if column.kind == "date"]
    targets = [name for name in schema.named("target") if name not in schema.labels]
    if (
        len(times) != 1
        or len(targets) != 1
        or frame[times[0]].dtype.kind + frame[targets[0]].dtype.kind not in ("Mf", "ff")
    ):
        return None
    means = frame[targets[0]].groupby(frame[times[0]]).mean().dropna()
    width = -(-len(means) // MAX_TIMES)
    return (
        (times[0], means.groupby(means.index[np.arange(len(means)) // width * width]).mean())
        if len(means) > 2
        else None
    )
