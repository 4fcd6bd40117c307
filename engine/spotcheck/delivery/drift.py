"""Histograms of the training columns, and the columns whose new values have drifted from them.

A column has drifted if its change is both significant and large. benchmarks/evaluation.py counts the alarms.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input, Schema
from spotcheck.data.values import as_text, short_text
from spotcheck.delivery.vocabulary import learn_vocabulary, unknown_shares
from spotcheck.explaining.background import MAX_ROWS_READ
from spotcheck.serialization import stored

FALSE_ALARMS = 0.02  # the family-wise error rate, over all columns together
MIN_PSI = 0.1  # the population stability index below which a change is usually ignored
MIN_SHARE = 0.005  # the floor of a bin's share, since an empty bin would make the index infinite
MAX_LEVELS, MIN_ROWS_OF_A_LEVEL = 20, 10
MIN_PSI_OF_TARGET = 0.025  # or a rare class could triple unnoticed
MIN_RISE_IN_UNKNOWN = 0.1
PERIODS = (2, 4, 8, 16, 32, 64)
BEYOND_USUAL = 1.5  # times the largest change between periods of the training rows


@stored("cuts levels labels counts median clustering usual")
@dataclass(frozen=True)
class Histogram:
    """A column's distribution in the training rows.

    Numbers are binned between the `cuts`. Categories have a bin for each level, and one more for all others.
    The last bin counts the missing values.
    """

    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()  # as a model is given them
    labels: tuple[str, ...] = ()  # as the user writes them
    counts: tuple[int, ...] = ()
    median: float | None = None
    clustering: float = 0.0  # the correlation within a group of rows
    usual: tuple[float, ...] = ()  # under time order, the largest index of a period, for each of PERIODS

    def bins_of(self, cells: pd.Series) -> np.ndarray:
        if cells.dtype.kind == "f":
            bins = np.searchsorted(self.cuts, cells)
        else:
            codes = pd.Index(self.levels, dtype=object).get_indexer(pd.Index(cells, dtype=object))
            bins = np.where(codes < 0, len(self.levels), codes)
        return np.where(cells.isna(), self.size - 1, bins)

    @property
    def size(self) -> int:
        return len(self.cuts) + len(self.levels) + 2


@stored("hashes unknown mean")
class Vocabulary(NamedTuple):
    """A column's categories or words, and the share of them that a new row can be expected to add."""

    hashes: str
    unknown: Histogram
    mean: float


@stored("by_column rows group_size by_target vocabularies")
@dataclass(frozen=True)
class Histograms:
    """The distributions of all features and targets in the training rows."""

    by_column: dict[str, Histogram]
    rows: int  # all training rows, though the histograms may count only a sample
    group_size: float  # see `size_of_groups`
    by_target: dict[str, Histogram] = field(default_factory=dict)  # files before format 3 lack these two
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)


class Drift(NamedTuple):
    """A column whose distribution has changed, with its population stability index."""

    column: str
    psi: float
    change: str  # in words
    importance: float | None = 0.0  # None for unknown words, since no known ones are kept to measure it with
    is_target: bool = False


def compared_inputs(schema: Schema) -> tuple[Input, ...]:
    """Return the inputs that are checked for drift, as they are before imputation and scaling.

    Dates are left out, since later dates are no drift.
    """
    if schema.forecast:  # its lags follow the series wherever that goes
        return ()
    timed = {*schema.named("time"), *(item.source for item in schema.inputs if item.part)}
    plain = (replace(item, offset=0.0, scale=1.0, terms=()) for item in schema.inputs)
    return tuple(item for item in plain if item.source not in timed)


def comparable(cells: pd.Series, item: Input) -> pd.Series:
    """Return the cells that a column's histogram counts. Those of free text are its lengths."""
    return cells.str.len().where(cells != "").astype(float) if item.kind == "text" else cells


def target_cells(y_true: np.ndarray, labels: Sequence[str]) -> pd.Series:
    """Return a target's numbers, or the labels of its codes. A code beyond the last is a new class."""
    return pd.Series(np.array([*labels, ""], object)[y_true.astype(int)] if labels else y_true.astype(float))


def size_of_groups(groups: np.ndarray | None) -> float:
    """Return the size of a row's group, averaged over the rows."""
    return 1.0 if groups is None else float(np.bincount(groups)[groups].mean())


def histogram_of(
    cells: pd.Series, written: pd.Series, groups: np.ndarray | None, is_timed: bool
) -> Histogram:
    """Build a column's histogram. Under time order, the cells must be sorted oldest first."""
    if cells.dtype.kind == "f":
        known = cells.dropna().to_numpy()
        histogram = Histogram(_cuts(known), median=float(np.median(known))) if len(known) else Histogram()
    else:
        counts = cells.value_counts()[:MAX_LEVELS]
        levels = counts.index[counts >= max(MIN_ROWS_OF_A_LEVEL, 0.01 * len(cells))].tolist()
        firsts = as_text(written.iloc[[int(np.argmax(cells.to_numpy() == level)) for level in levels]])
        histogram = Histogram(levels=tuple(levels), labels=tuple(firsts.fillna("")))
    bins = histogram.bins_of(cells)
    whole, usual = np.bincount(bins, minlength=histogram.size), []
    for count in PERIODS if is_timed else ():
        periods = (np.bincount(part, minlength=histogram.size) for part in np.array_split(bins, count))
        usual.append(max((_psi(whole, period) for period in periods if period.any()), default=0.0))
    clustering = _intraclass_correlation(bins, groups)
    return replace(histogram, counts=tuple(whole.tolist()), clustering=clustering, usual=tuple(usual))


def vocabulary_of(cells: pd.Series, item: Input, groups: np.ndarray | None, is_timed: bool) -> Vocabulary:
    """Build a column's vocabulary. Under time order, the cells must be sorted oldest first."""
    rows = np.arange(len(cells))
    units = rows * PERIODS[2] // len(cells) if is_timed else rows if groups is None else groups
    hashes, shares = learn_vocabulary(cells, item, units)
    histogram = Histogram(cuts=(0.25, 0.5, 0.75))
    bins = histogram.bins_of(shares)
    counts = tuple(np.bincount(bins, minlength=histogram.size).tolist())
    clustering = _intraclass_correlation(
        bins, None if groups is None or shares.empty else groups[shares.index]
    )
    mean = float(shares.sum() / max(len(shares), 1))
    return Vocabulary(hashes, replace(histogram, counts=counts, clustering=clustering), mean)


def _cuts(values: np.ndarray) -> tuple[float, ...]:
    """Return bin edges near the deciles and beyond both extremes.

    They lie between values, so that rounding moves no row to another bin.
    """
    distinct, counts = np.unique(values, return_counts=True)
    margin = 1e-6 * (np.abs(distinct).max() or 1)
    between = np.array([distinct[0] - margin, *(distinct[:-1] / 2 + distinct[1:] / 2), distinct[-1] + margin])
    deciles = np.searchsorted(np.cumsum(counts), len(values) * np.arange(1, 10) / 10)
    common = np.flatnonzero(counts > len(values) / 10)  # each gets a bin of its own
    return tuple(between[np.unique([0, *(deciles + 1), *common, *(common + 1), len(distinct)])].tolist())


def _intraclass_correlation(bins: np.ndarray, groups: np.ndarray | None) -> float:
    """Estimate the intraclass correlation, from how much more groups vary than independent rows would."""
    if groups is None or (size := size_of_groups(groups)) == 1:
        return 0.0
    sides = [side for at in np.unique(bins) for side in (bins == at, bins <= at) if not side.all()]
    inflations = [np.square(np.bincount(groups, s - s.mean())).sum() / (len(s) * s.var()) for s in sides]
    return float(np.clip((max(inflations, default=1) - 1) / (size - 1), 0, 1))


@dataclass(frozen=True, eq=False)
class DriftFinder:
    """A comparison of new rows with the training rows.

    Without `groups`, the new rows are assumed to be grouped as the training rows were.
    """

    trained: Histograms
    groups: np.ndarray | None

    def in_features(self, inputs: pd.DataFrame, schema: Schema) -> Iterator[Drift]:
        """Yield the features that have drifted. `inputs` has the columns of `compared_inputs`."""
        for item in compared_inputs(schema):
            cells, histogram = inputs[item.name], self.trained.by_column[item.source]
            if drift := self._in_vocabulary(cells, item):
                yield drift
            elif drift := self._compare(item.source, histogram, comparable(cells, item), MIN_PSI):
                is_of_length = item.kind == "text" and not drift.change.startswith("missing")
                yield drift._replace(change=f"in length, {drift.change}") if is_of_length else drift

    def in_targets(self, targets: Mapping[str, pd.Series]) -> Iterator[Drift]:
        """Yield the targets that have drifted."""
        for name, histogram in self.trained.by_target.items():
            if drift := self._compare(name, histogram, targets[name], MIN_PSI_OF_TARGET):
                yield drift._replace(is_target=True)

    def _in_vocabulary(self, cells: pd.Series, item: Input) -> Drift | None:
        if (known := self.trained.vocabularies.get(item.source)) is None or not any(known.unknown.counts):
            return None
        step = math.ceil(len(cells) / MAX_ROWS_READ)
        shares = unknown_shares(known.hashes, cells[::step], item)
        if not shares.mean() > known.mean + MIN_RISE_IN_UNKNOWN:
            return None
        is_text = item.kind == "text"
        what = "its words are unknown to the model" if is_text else "its values were never seen in training"
        drift = self._compare(item.source, known.unknown, shares, MIN_PSI)
        change = f"{shares.mean():.0%} of {what}, where {known.mean:.0%} is usual"
        return drift and drift._replace(change=change, importance=None if is_text else 0.0)

    def _compare(self, name: str, histogram: Histogram, cells: pd.Series, min_psi: float) -> Drift | None:
        trained, before = self.trained, np.array(histogram.counts)
        now = np.bincount(histogram.bins_of(cells), minlength=histogram.size)
        # Scale the counts to effective sample sizes, since the rows of a group are correlated.
        group_size = trained.group_size if self.groups is None else size_of_groups(self.groups)
        sizes = (trained.group_size, min(group_size, len(cells)))
        effective = [
            n / (1 + (size - 1) * histogram.clustering) for n, size in zip((before, now), sizes, strict=True)
        ]
        by_chance = (np.count_nonzero(before) - 1) * sum(1 / counts.sum() for counts in effective)
        periods = int(np.searchsorted(PERIODS, trained.rows / len(cells)))
        usual = BEYOND_USUAL * max(histogram.usual[: periods + 1], default=0.0)
        if (psi := _psi(before, now)) < max(min_psi + by_chance, usual):
            return None
        tests = len(trained.by_column) + len(trained.by_target)
        is_significant = _p_value(effective[0], effective[1], bool(histogram.cuts)) < FALSE_ALARMS / tests
        return Drift(name, psi, _describe_change(histogram, now, cells)) if is_significant else None


def _psi_terms(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    old, new = (np.maximum(counts / counts.sum(), MIN_SHARE) for counts in (before, now))
    return (new - old) * np.log(new / old)


def _psi(before: np.ndarray, now: np.ndarray) -> float:
    return float(_psi_terms(before, now).sum())


def _p_value(before: np.ndarray, now: np.ndarray, is_ordered: bool) -> float:
    """Return the p-value of Fisher's exact tests of each bin and each cut, with Bonferroni's correction.

    A chi-square test would raise false alarms over bins of few rows.
    """
    from scipy.stats import hypergeom

    old, new = (np.append(n, np.cumsum(n)[1:-2] if is_ordered else []).round() for n in (before, now))
    rows = round(now.sum())
    null = hypergeom(round(before.sum()) + rows, old + new, rows)
    return float(2 * len(new) * np.minimum(null.cdf(new), null.sf(new - 1)).min())


def _describe_change(histogram: Histogram, now: np.ndarray, cells: pd.Series) -> str:
    """Describe in words the main way in which a column has changed."""
    before, cuts = np.array(histogram.counts), [short_text(cut) for cut in histogram.cuts]
    at = int(_psi_terms(before, now).argmax())
    if cuts and at < histogram.size - 1 and cells.count():
        old, new = histogram.median or 0.0, float(cells.median())
        if np.ptp(np.searchsorted(histogram.cuts, [old, new])) > 0:
            return f"its median went from {short_text(old)} to {short_text(new)}"
    if cuts:
        between = (f"values from {low} to {high}" for low, high in pairwise(cuts))
        names = [f"values below {cuts[0]}", *between, f"values above {cuts[-1]}"]
    else:
        names = [*map(repr, histogram.labels), "new or rare values"]
    shares = (f"{counts[at] / counts.sum():.0%}" for counts in (before, now))
    return f"{[*names, 'missing values'][at]} went from {' to '.join(shares)} of the rows"
