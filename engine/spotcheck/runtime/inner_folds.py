"""The splits that one fit makes of its own rows, keeping groups whole and never training on the future."""

import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

INNER_FOLDS = 5
VALIDATION_ROWS = (150, 8_000)  # for early stopping: a tenth of the rows, and within this range if it can be

Indices = tuple[np.ndarray, np.ndarray]
Weights = np.ndarray | None


class InnerFolds(NamedTuple):
    """How the rows of one fit depend on each other. The arrays have an entry for each of those rows."""

    group_ids: np.ndarray | None = None
    time_index: np.ndarray | None = None
    gap: int = 0
    seed: int = 0

    def take(self, rows: np.ndarray) -> "InnerFolds":
        """With groups and times numbered anew. Those that would constrain no split, or all, go."""
        groups = None if self.group_ids is None else pd.factorize(self.group_ids[rows])[0]
        times = None if self.time_index is None else pd.factorize(self.time_index[rows], sort=True)[0]
        return self._replace(
            group_ids=groups if groups is not None and 0 < groups.max(initial=0) < len(groups) - 1 else None,
            time_index=times if times is not None and times.any() else None,
        )

    @property
    def are_plain(self) -> bool:
        return self.group_ids is None and self.time_index is None

    def may_train(self, test: np.ndarray) -> np.ndarray:
        """For each row, whether a model that is tested on the rows `test` may learn from it."""
        allowed: Any = True
        if self.group_ids is not None:
            allowed &= ~np.isin(self.group_ids, self.group_ids[test])
        if self.time_index is not None:
            gap = min(self.gap, self.time_index.max() // 4)  # or it could leave no past at all
            allowed &= self.time_index < self.time_index[test].min() - gap
        return allowed

    def partition(self, y: np.ndarray, count: int) -> Iterator[Indices]:
        """Splits that test each row once. Under time order, the first have no rows to train on."""
        return self._splits(product(self._periods(count), self._parts(y, count)))

    def splits(self, y: np.ndarray, count: int) -> list[Indices]:
        """At most `count` splits, each with enough rows to train on."""
        periods = self._periods(2 * count)
        if self.time_index is not None:  # the earlier half is always trained on: a few rows would mislead
            periods = periods[len(periods) // 2 :]
            periods = periods if self.group_ids is None else [np.any(periods, axis=0)]
        pairs = product(periods, self._parts(y, count))
        return [(train, test) for train, test in self._splits(pairs) if len(np.unique(y[train], axis=0)) > 1]

    def _splits(self, masks: Iterator[tuple[Any, Any]]) -> Iterator[Indices]:
        tests = (np.flatnonzero(period & part) for period, part in masks)
        return ((np.flatnonzero(self.may_train(test)), test) for test in tests if len(test))

    def _periods(self, count: int) -> list[Any]:
        if self.time_index is None:
            return [True]
        period = self.time_index * count // (self.time_index.max() + 1)
        return [period == number for number in np.unique(period)]

    def _parts(self, y: np.ndarray, count: int) -> list[Any]:
        """The groups are dealt out in turn, class by class."""
        if self.group_ids is None:
            return [True]
        order = np.random.default_rng(self.seed).permutation(self.group_ids.max() + 1)
        if y.ndim == 1 and y.dtype.kind in "iu":
            order = order[np.argsort(rarest_classes(self.group_ids, y - y.min())[order], kind="stable")]
        part = np.argsort(order)[self.group_ids] % count
        return [part == number for number in np.unique(part)]


def weights_at(weights: Weights, rows: np.ndarray) -> Weights:
    return None if weights is None else weights[rows]


def rarest_classes(group_ids: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For groups numbered from 0, the rarest class that each holds."""
    commonest_first = np.argsort(-np.bincount(classes), kind="stable")
    rarity = np.zeros(group_ids.max() + 1, dtype=int)
    np.maximum.at(rarity, group_ids, np.argsort(commonest_first)[classes])
    return commonest_first[rarity]


def some_splits(folds: InnerFolds, y: np.ndarray, count: int) -> list[Indices]:
    if splits := folds.splits(y, count):
        return splits
    warnings.warn(
        "There were too few rows for inner folds, so it was validated on its own training rows.", stacklevel=1
    )
    return [(np.arange(len(y)), np.arange(len(y)))]


def validation_split(folds: InnerFolds, y: np.ndarray, seed: int) -> Indices:
    rows, (least, most), has_classes = len(y), VALIDATION_ROWS, y.dtype.kind in "iu"
    rarest = np.unique(y, return_counts=True)[1].min() if has_classes else rows
    parts = max(min(max(INNER_FOLDS, rows // least), 10), min(rows // most, rarest // least))
    if folds.time_index is not None:
        train, valid = some_splits(folds, y, INNER_FOLDS)[-1]
    elif folds.group_ids is not None:
        train, valid = next(folds.partition(y, parts))
    else:
        order = np.random.default_rng(seed).permutation(rows)
        valid = np.sort(
            order[np.argsort(y[order], kind="stable")][::parts] if has_classes else order[::parts]
        )
        train = np.setdiff1d(np.arange(rows), valid)
    if has_classes:
        train, valid = with_every_class((train, valid), y)
    return (train, valid) if len(valid) and len(train) > 1 else (np.arange(rows), np.arange(rows))


def with_every_class(split: Indices, y: np.ndarray) -> Indices:
    """Move the rows of any class that the training side lacks to that side."""
    train, test = split
    for column in y.reshape(len(y), -1).T:
        train = np.union1d(train, np.flatnonzero(~np.isin(column, column[train])))
    return train, np.setdiff1d(test, train)


def one_each_if_missing(codes: np.ndarray) -> np.ndarray:
    """A row with no value is a group of its own."""
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
