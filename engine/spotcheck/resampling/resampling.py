"""The rule that makes every split of a run, and the splits that it has made."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.errors import SpotcheckError
from spotcheck.resampling import splitters
from spotcheck.resampling.splitters import Seed, Split
from spotcheck.runtime.inner_folds import InnerFolds, singletons_for_missing
from spotcheck.runtime.targets import Anchors
from spotcheck.serialization import stored

MIN_TRAINING_ROWS = 2
CROSS_FIT_PARTS = 10  # used where the run's own folds are unsuitable
MIN_TIME_BLOCKS = 5  # in a fold, or a bootstrap draw within it could leave nothing to score
ARRAYS = ("time_index", "group_ids", "fold_ids", "strata")


@stored("kind seed shuffle stratify gap test_size leave_out time group grouped fold_column")
@dataclass(frozen=True, eq=False)
class Resampling:
    """The rule by which a run's rows are split.

    The arrays have an entry for each row of the table, and the methods take and return row positions.
    """

    kind: str = "kfold"  # a value of --cv
    seed: int = 0
    shuffle: bool = True
    stratify: bool = True
    gap: int = 0
    test_size: float = 0.2
    leave_out: int = 1
    time: str | None = None  # the column that orders the splits
    group: str | None = None  # the column that identifies each row's group
    grouped: bool = False  # whether the splits keep each group whole
    fold_column: str | None = None
    time_index: np.ndarray | None = None  # the times as ranks, -1 where missing
    group_ids: np.ndarray | None = None  # equal for the rows of one group, or for the copies of one row
    fold_ids: np.ndarray | None = None  # -1 for a row that is never tested
    strata: np.ndarray | None = None  # the classes

    @cached_property
    def groups(self) -> np.ndarray | None:
        """The ids of the rows that no split may separate: the groups, or the values of the fold column."""
        if self.fold_ids is not None:
            return singletons_for_missing(self.fold_ids)
        return self.group_ids if self.grouped else None

    @cached_property
    def groups_recur(self) -> bool:
        """True if time-ordered folds test groups that they also trained on."""
        if self.grouped or self.group_ids is None or self.time_index is None:
            return False
        return not is_constant_within(self.group_ids, self.time_index)

    @property
    def stratifies_folds(self) -> bool:
        """True if the folds are stratified. Under --cv kfold, only a holdout is."""
        return self.stratify and self.kind != "kfold"

    @property
    def question(self) -> str:
        """A phrase for the rows that the scores generalize to, or "" if those are simply new rows."""
        parts = [f"a later {self.time}"] if self.time else []
        if self.group and (self.grouped or self.time):
            parts.append(f"{'a known' if self.groups_recur else 'an unseen'} {self.group}")
        elif self.grouped:
            parts.append("no copy in training")
        return f"rows with {' and '.join(parts)}" if parts else ""

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        """Sort rows by time and drop those without one. Without time order, return them unchanged."""
        if self.time_index is None:
            return rows
        rows = rows[self.time_index[rows] >= 0]
        return rows[np.argsort(self.time_index[rows], kind="stable")]

    def holdout(self, rows: np.ndarray, share: float, seed: Seed | None = None) -> Split:
        """Return one split that tests about `share` of the rows, respecting time, groups and classes."""
        seed, strata = self.seed if seed is None else seed, self.strata if self.stratify else None
        if len(rows) - math.ceil(share * len(rows)) < MIN_TRAINING_ROWS:
            raise SpotcheckError(
                f"Testing on {share:g} of {len(rows):,} rows leaves too few to train on. "
                "Give a smaller share."
            )
        if self.time_index is not None:
            split = splitters.latest_rows(self.in_order(rows), share, self.time_index, self.gap)
            return split if self.groups is None else splitters.unseen_groups(split, self.groups, seed)
        if self.groups is None:
            return splitters.random_rows(rows, share, strata, seed, self.shuffle)
        testable = rows if self.fold_ids is None else rows[self.fold_ids[rows] >= 0]
        count = len(np.unique(self.groups[testable]))
        if count - math.ceil(share * count) < 1:
            what, remedy = ("folds", "use --test") if self.fold_column else ("groups", "use --group none")
            raise SpotcheckError(
                f"Testing on {share:g} of {count:,} {what} leaves none to train on. "
                f"Give a smaller share, or {remedy}."
            )
        test = splitters.whole_groups(testable, share, self.groups, strata, seed, self.shuffle).test
        return Split(rows[~np.isin(rows, test)], test)

    def splits(self, rows: np.ndarray, folds: int, repeats: int = 1) -> list[Split]:
        """Return the cross-validation splits of the rows.

        One random generator feeds every repeat, as in scikit-learn's repeated splitters.
        """
        rng = np.random.RandomState(self.seed)
        with warnings.catch_warnings():
            # The rare-class finding says the same, with the classes' names.
            warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
            return [split for _ in range(repeats) for split in self._one_repeat(rows, folds, rng)]

    def _one_repeat(self, rows: np.ndarray, folds: int, rng: np.random.RandomState) -> list[Split]:
        from sklearn.model_selection import LeavePGroupsOut, LeavePOut

        groups: Any = self.groups
        strata = self.strata if self.stratifies_folds else None
        settings = {"n_splits": folds, "shuffle": self.shuffle, "random_state": rng if self.shuffle else None}
        match self.kind:
            case "shuffle" | "single":
                return [self.holdout(rows, self.test_size, rng) for _ in range(folds)]
            case "loo" | "leave-p-out":
                return splitters.to_splits(rows, LeavePOut(self.leave_out).split(rows))
            case "leave-p-groups-out":
                splitter = LeavePGroupsOut(self.leave_out)
                return splitters.to_splits(rows, splitter.split(rows, groups=groups[rows]))
            case "group":
                return splitters.group_folds(rows, groups, strata, **settings)
            case "column" if self.fold_ids is not None:
                ids = self.fold_ids[rows]
                return splitters.to_splits(rows, ((ids != n, ids == n) for n in np.unique(ids[ids >= 0])))
            case "time" if self.time_index is not None:
                splits = splitters.time_folds(self.in_order(rows), self.time_index, folds, self.gap)
                if groups is None:
                    return splits
                return [splitters.unseen_groups(s, groups, self.seed, turn) for turn, s in enumerate(splits)]
        return splitters.plain_folds(rows, strata, **settings)

    def nested_splits(self, rows: np.ndarray, folds: int) -> list[Split]:
        """Return the folds of a nested search, whatever the run's scheme. A fold column may allow fewer."""
        n_groups = 0 if self.groups is None else len(np.unique(self.groups[rows]))
        if self.time_index is not None:
            kind, max_folds = "time", len(np.unique(self.time_index[rows])) - 1 - self.gap
        elif self.grouped or n_groups > 1:
            kind, max_folds, folds = "group", n_groups, folds if self.grouped else min(folds, n_groups)
        elif self.strata is not None and self.stratifies_folds:
            kind, max_folds = "stratified", int(np.bincount(self.strata[rows]).max())
        else:
            kind, max_folds = "kfold", len(rows)
        if folds > max_folds:
            raise SpotcheckError(f"{len(rows):,} rows allow {max_folds:,} {kind} folds, not {folds:,}")
        return replace(self, kind=kind, stratify=self.stratifies_folds).splits(rows, folds)

    def inner_folds(self, rows: np.ndarray) -> InnerFolds:
        """Return the constraints on the splits that a model makes of these training rows."""
        return InnerFolds(self.groups, self.time_index, self.gap, self.seed).take(rows)

    def subsample(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Return a stratified sample of the rows, in their order. A larger sample holds every smaller one."""
        if size >= len(rows):
            return rows
        order = np.random.default_rng(self.seed).permutation(len(rows))
        if self.strata is not None:
            classes = pd.Series(order).groupby(self.strata[rows[order]])
            rank_in_class = classes.cumcount() / classes.transform("size")
            order = order[np.argsort(rank_in_class.to_numpy(), kind="stable")]
        return rows[np.sort(order[:size])]

    def shortened(self, split: Split, size: int) -> Split:
        """Return the split with `size` training rows: a sample, or the latest under time order."""
        train = self.subsample(split.train, size) if self.time_index is None else split.train[-size:]
        return Split(train, split.test)

    def resamples(self, rows: np.ndarray, size: int, count: int) -> list[Split]:
        """Return random subsamples for clustering, each of which is scored on its own rows."""
        rng = np.random.default_rng(self.seed)
        samples = (np.sort(rng.choice(rows, size, replace=False)) for _ in range(count))
        return [Split(sample, sample) for sample in samples]

    def bootstrap_units(self, splits: Sequence[Split], rows: int) -> np.ndarray | None:
        """Return ids that are equal for the rows that a bootstrap must draw together.

        The result is None if every row is independent.
        """
        units = np.arange(rows) + rows
        if self.time_index is not None:
            first = 0
            for split in splits:
                units[split.test] = first + self._time_blocks(self.time_index, split.test)
                first = units[split.test].max() + 1
        elif self.group_ids is not None:
            units[: len(self.group_ids)] = self.group_ids
        else:
            return None
        return np.unique(units, return_inverse=True)[1].astype(np.int32)

    def _time_blocks(self, time_index: np.ndarray, test: np.ndarray) -> np.ndarray:
        times, step = np.unique(time_index[test], return_inverse=True)
        if len(times) >= MIN_TIME_BLOCKS:
            # The cube root of the series' length is the usual size for a block bootstrap.
            return step // min(round(float(time_index.max() + 1) ** (1 / 3)), len(times) // MIN_TIME_BLOCKS)
        if self.group_ids is None:
            return np.arange(len(test))
        return np.unique(self.group_ids[test], return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Rows:
    """A run's target, and the splits that its Resampling has made."""

    # Class codes (-1 where missing) or numbers (NaN where missing); a column each for several targets.
    target: np.ndarray
    resampling: Resampling
    splits: tuple[Split, ...]
    holdout: Split | None = None
    units: np.ndarray | None = None  # see `bootstrap_units`
    unlabelled: np.ndarray | None = None  # the rows that a fit may use with no target
    weights: np.ndarray | None = None  # for each row of the table
    anchors: Anchors | None = None  # set for a forecast
    # For a forecast: each row's baseline predictions, step ahead and naive error.
    by_row: dict[str, np.ndarray] = field(default_factory=dict)

    def weights_of(self, positions: np.ndarray) -> np.ndarray:
        """Return the weights of the given rows, or ones if the run has no weights."""
        return np.ones(len(positions)) if self.weights is None else self.weights[positions]

    @cached_property
    def tested(self) -> np.ndarray:
        """The test rows of all splits, joined."""
        return np.concatenate([split.test for split in self.splits])

    @property
    def labelled(self) -> np.ndarray:
        """The rows that a final model is trained on, including the holdout."""
        return self.resampling.in_order(np.flatnonzero(known_rows(self.target)))

    @property
    def outside_holdout(self) -> np.ndarray:
        return self.holdout.train if self.holdout else self.labelled

    @property
    def places(self) -> list[np.ndarray]:
        """The positions of each split's test rows within `tested`."""
        return np.split(np.arange(len(self.tested)), np.cumsum([len(s.test) for s in self.splits])[:-1])

    def cross_fit(self, by_fold: bool) -> Iterator[Split]:
        """Yield splits of the positions in `tested`, for learning from out-of-fold predictions.

        With `by_fold`, a fold learns from the rows that its models were trained on. Otherwise the rows are
        split anew, as a single split or tiny folds require.
        """
        if by_fold:
            for split, positions in zip(self.splits, self.places, strict=True):
                yield Split(np.flatnonzero(np.isin(self.tested, split.train)), positions)
            return
        resampling, folds = self.resampling, self.resampling.inner_folds(self.tested)
        unit_ids = self.units if resampling.fold_ids is None else resampling.groups
        units = np.unique(self.tested if unit_ids is None else unit_ids[self.tested], return_inverse=True)[1]
        count = units.max() + 1
        order = units if resampling.time else np.random.default_rng(resampling.seed).permutation(count)[units]
        part = order * CROSS_FIT_PARTS // count
        for number in np.unique(part):
            test = np.flatnonzero(part == number)
            yield Split(np.flatnonzero((part != number) & folds.may_train(test)), test)

    def with_unlabelled(self, split: Split) -> np.ndarray:
        """Return a split's training rows plus unlabelled ones, but none of other groups or later times."""
        usable = np.zeros(0, int) if self.unlabelled is None else self.unlabelled
        groups, time_index = self.resampling.groups, self.resampling.time_index
        if groups is not None:
            other_groups = np.setdiff1d(groups[known_rows(self.target)], groups[split.train])
            usable = usable[~np.isin(groups[usable], np.union1d(other_groups, groups[split.test]))]
        if time_index is not None and len(split.test):
            usable = usable[time_index[usable] <= time_index[split.train].max()]
        return self.resampling.in_order(np.union1d(split.train, usable))


def known_rows(target: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that have every target."""
    known = np.isfinite(target) if target.dtype.kind == "f" else target >= 0
    return np.asarray(known.reshape(len(target), -1).all(axis=1))


def is_constant_within(group_ids: np.ndarray, by: np.ndarray | None) -> bool:
    """Return whether `by` is constant within each group."""
    _, first, member = np.unique(group_ids, return_index=True, return_inverse=True)
    return by is not None and bool((by == by[first][member]).all())
