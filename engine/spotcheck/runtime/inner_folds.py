"""The splits that one fit makes of its own rows, keeping groups whole and never training on the future."""

import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

INNER_FOLDS = 5
VALIDATION_ROWS = (150, 8_000)  # for early stopping: a tenth of the rows, and within this range if it can be
CALIBRATION_FOLDS = 3
CALIBRATION_ROWS = 2_000  # once so many are predicted, further folds would hardly change a calibration

Indices = tuple[np.ndarray, np.ndarray]
Weights = np.ndarray | None


class InnerFolds(NamedTuple):
    """The groups and times that constrain the splits within one fit. The arrays have an entry per row."""

    group_ids: np.ndarray | None = None
    time_index: np.ndarray | None = None
    gap: int = 0
    seed: int = 0

    def take(self, rows: np.ndarray) -> "InnerFolds":
        """Return the constraints for a subset of the rows, with groups and times renumbered.

        Groups or times that would constrain no split, or would forbid every split, are dropped.
        """
        groups = None if self.group_ids is None else pd.factorize(self.group_ids[rows])[0]
        times = None if self.time_index is None else pd.factorize(self.time_index[rows], sort=True)[0]
        return self._replace(
            group_ids=groups if groups is not None and 0 < groups.max(initial=0) < len(groups) - 1 else None,
            time_index=times if times is not None and times.any() else None,
        )

    @property
    def is_independent(self) -> bool:
        """True if the rows are independent, with neither groups nor times."""
        return self.group_ids is None and self.time_index is None

    def may_train(self, test: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that a model may train on if it is tested on the rows `test`."""
        allowed: Any = True
        if self.group_ids is not None:
            allowed &= ~np.isin(self.group_ids, self.group_ids[test])
        if self.time_index is not None:
            gap = min(self.gap, self.time_index.max() // 4)  # or it could leave no past at all
            allowed &= self.time_index < self.time_index[test].min() - gap
        return allowed

    def partition(self, y: np.ndarray, count: int) -> Iterator[Indices]:
        """Yield splits that test each row once. Under time order, the first have no training rows."""
        return self._splits(product(self._period_masks(count), self._group_masks(y, count)))

    def splits(self, y: np.ndarray, count: int) -> list[Indices]:
        """Return at most `count` splits, each with enough rows to train on."""
        periods = self._period_masks(2 * count)
        if self.time_index is not None:  # the earlier half is always trained on: a few rows would mislead
            periods = periods[len(periods) // 2 :]
            periods = periods if self.group_ids is None else [np.any(periods, axis=0)]
        pairs = product(periods, self._group_masks(y, count))
        return [(train, test) for train, test in self._splits(pairs) if len(np.unique(y[train], axis=0)) > 1]

    def _splits(self, masks: Iterator[tuple[Any, Any]]) -> Iterator[Indices]:
        tests = (np.flatnonzero(period & part) for period, part in masks)
        return ((np.flatnonzero(self.may_train(test)), test) for test in tests if len(test))

    def _period_masks(self, count: int) -> list[Any]:
        if self.time_index is None:
            return [True]
        period = self.time_index * count // (self.time_index.max() + 1)
        return [period == number for number in np.unique(period)]

    def _group_masks(self, y: np.ndarray, count: int) -> list[Any]:
        """Return a mask for each fold, assigning the groups round-robin and class by class."""
        if self.group_ids is None:
            return [True]
        order = np.random.default_rng(self.seed).permutation(self.group_ids.max() + 1)
        if y.ndim == 1 and y.dtype.kind in "iu":
            order = order[np.argsort(rarest_classes(self.group_ids, y - y.min())[order], kind="stable")]
        part = np.argsort(order)[self.group_ids] % count
        return [part == number for number in np.unique(part)]


def weights_at(weights: Weights, rows: np.ndarray) -> Weights:
    """Return the weights of the given rows, or None if there are no weights."""
    return None if weights is None else weights[rows]


def rarest_classes(group_ids: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the rarest class in each group. The groups must be numbered from 0."""
    commonest_first = np.argsort(-np.bincount(classes), kind="stable")
    rarity = np.zeros(group_ids.max() + 1, dtype=int)
    np.maximum.at(rarity, group_ids, np.argsort(commonest_first)[classes])
    return commonest_first[rarity]


def some_splits(folds: InnerFolds, y: np.ndarray, count: int) -> list[Indices]:
    """Return the inner splits or, with a warning, one that validates on the training rows."""
    if splits := folds.splits(y, count):
        return splits
    warnings.warn(
        "There were too few rows for inner folds, so it was validated on its own training rows.", stacklevel=1
    )
    return [(np.arange(len(y)), np.arange(len(y)))]


def validation_split(folds: InnerFolds, y: np.ndarray, seed: int) -> Indices:
    """Return the training and validation rows for early stopping."""
    n_rows, (min_rows, max_rows), has_classes = len(y), VALIDATION_ROWS, y.dtype.kind in "iu"
    rarest = np.unique(y, return_counts=True)[1].min() if has_classes else n_rows
    parts = max(min(max(INNER_FOLDS, n_rows // min_rows), 10), min(n_rows // max_rows, rarest // min_rows))
    if folds.time_index is not None:
        train, valid = some_splits(folds, y, INNER_FOLDS)[-1]
    elif folds.group_ids is not None:
        train, valid = next(folds.partition(y, parts))
    else:
        order = np.random.default_rng(seed).permutation(n_rows)
        if has_classes:
            order = order[np.argsort(y[order], kind="stable")]
        valid = np.sort(order[::parts])
        train = np.setdiff1d(np.arange(n_rows), valid)
    if has_classes:
        train, valid = with_every_class((train, valid), y)
    return (train, valid) if len(valid) and len(train) > 1 else (np.arange(n_rows), np.arange(n_rows))


def held_out_splits(folds: InnerFolds, y: np.ndarray) -> Iterator[Indices]:
    """Yield splits that train on every class, until they have tested enough rows to calibrate a model."""
    if folds.is_independent:
        order = np.random.default_rng(folds.seed).permutation(len(y))
        order = order[np.lexsort(y[order].reshape(len(y), -1).T)]
        tests = (np.sort(order[fold::CALIBRATION_FOLDS]) for fold in range(CALIBRATION_FOLDS))
        splits = [(np.setdiff1d(order, test), test) for test in tests]
    else:
        splits = folds.splits(y, CALIBRATION_FOLDS)
    tested = 0
    for train, test in (with_every_class(split, y) for split in splits):
        if len(test) and tested < CALIBRATION_ROWS:
            tested += len(test)
            yield train, test


def with_every_class(split: Indices, y: np.ndarray) -> Indices:
    """Move the rows of any class that the training side lacks to that side."""
    train, test = split
    for column in y.reshape(len(y), -1).T:
        train = np.union1d(train, np.flatnonzero(~np.isin(column, column[train])))
    return train, np.setdiff1d(test, train)


def singletons_for_missing(codes: np.ndarray) -> np.ndarray:
    """Give each row with a missing (negative) code a new code, so that it is a group of its own."""
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
