"""Functions that split rows. Where scikit-learn has the splitter, its splits and row order are kept.

`rows` are positions in the table, and every other array has an entry for each row of the table.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.runtime.inner_folds import rarest_classes

MAX_GROUPS_BALANCED_ONE_BY_ONE = 500  # StratifiedGroupKFold tries every fold for every group, in Python
UNSEEN_PARTS = 4  # under time order, one group in this many is kept out of training to be tested

Seed = int | np.random.RandomState


@dataclass(frozen=True, eq=False)
class Split:
    """The training and test rows of one split, as table positions in the order that the model gets them."""

    train: np.ndarray
    test: np.ndarray


def to_splits(rows: np.ndarray, indices: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[Split]:
    """Convert pairs of indices or masks into `rows` to splits of table positions."""
    return [Split(rows[train], rows[test]) for train, test in indices]


def plain_folds(rows: np.ndarray, strata: np.ndarray | None, **settings: Any) -> list[Split]:
    """Return k-fold splits, stratified if there are `strata`."""
    from sklearn.model_selection import KFold, StratifiedKFold

    if strata is None:
        return to_splits(rows, KFold(**settings).split(rows))
    return to_splits(rows, StratifiedKFold(**settings).split(rows, strata[rows]))


def group_folds(
    rows: np.ndarray, groups: np.ndarray, strata: np.ndarray | None, **settings: Any
) -> list[Split]:
    """Return k-fold splits that keep each group whole, stratified where that is possible."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

    group_codes, folds = np.unique(groups[rows], return_inverse=True)[1], []
    if strata is not None and group_codes.max() < MAX_GROUPS_BALANCED_ONE_BY_ONE:
        if np.bincount(strata[rows]).max() >= settings["n_splits"]:
            splitter = StratifiedGroupKFold(**settings)
            folds = to_splits(rows, splitter.split(group_codes, strata[rows], group_codes))
    elif strata is not None:
        by_group = rarest_classes(group_codes, strata[rows])
        if np.bincount(by_group).max() >= settings["n_splits"]:
            group_splits = StratifiedKFold(**settings).split(by_group, by_group)
            test_masks = (np.isin(group_codes, test) for _, test in group_splits)
            folds = to_splits(rows, ((~mask, mask) for mask in test_masks))
    if folds and all(len(fold.test) for fold in folds):
        return folds
    return to_splits(rows, GroupKFold(**settings).split(group_codes, groups=group_codes))


def time_folds(rows: np.ndarray, time_index: np.ndarray, folds: int, gap: int) -> list[Split]:
    """Return TimeSeriesSplit's splits of the distinct times, so that equal times never straddle a split."""
    starts = np.append(np.unique(time_index[rows], return_index=True)[1], len(rows))
    n_times = len(starts) - 1
    size = n_times // (folds + 1)
    if n_times - folds * size <= gap:  # the gap would leave the first fold no training rows
        size = (n_times - gap) // (folds + 1)
    return [
        Split(rows[: starts[first - gap]], rows[starts[first] : starts[first + size]])
        for first in range(n_times - folds * size, n_times, size)
    ]


def latest_rows(rows: np.ndarray, share: float, time_index: np.ndarray, gap: int) -> Split:
    """Return one split that tests the latest rows, `gap` distinct times after its training rows."""
    starts = np.unique(time_index[rows], return_index=True)[1]
    if len(starts) < gap + 2:
        raise SpotcheckError(
            f"{len(starts):,} distinct times are too few to train on some and test on later ones"
            f"{f' with --gap {gap}' if gap else ''}. Use --time none."
        )
    wanted = len(rows) - math.ceil(share * len(rows))
    first = max(int(np.abs(starts - wanted).argmin()), gap + 1)
    return Split(rows[: starts[first - gap]], rows[starts[first] :])


def unseen_groups(split: Split, groups: np.ndarray, seed: Seed, turn: int = 0) -> Split:
    """Narrow a split in time so that no group is on both sides. Each turn tests other groups."""
    shared = np.intersect1d(groups[split.train], groups[split.test])
    rng = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    shared = shared[np.argsort(rng.permutation(groups.max() + 1)[shared])]
    parts = max(1, min(UNSEEN_PARTS, len(shared)))
    tested = shared[turn % parts :: parts]
    train = split.train[~np.isin(groups[split.train], tested)]
    if len(train) == 0:
        raise SpotcheckError(
            "No rows are left to train on once the tested groups are kept out of the past. "
            "Leave out --group, or use --time none."
        )
    return Split(train, split.test[~np.isin(groups[split.test], np.setdiff1d(shared, tested))])


def whole_groups(
    rows: np.ndarray, share: float, groups: np.ndarray, strata: np.ndarray | None, seed: Seed, shuffle: bool
) -> Split:
    """Return one split that keeps each group whole. Without `shuffle`, the last groups are tested."""
    _, first_rows, group_codes = np.unique(groups[rows], return_index=True, return_inverse=True)
    by_group = None if strata is None else rarest_classes(group_codes, strata[rows])
    order = np.arange(len(first_rows)) if shuffle else np.argsort(first_rows)
    is_test = np.isin(group_codes, random_rows(order, share, by_group, seed, shuffle).test)
    return Split(rows[~is_test], rows[is_test])


def random_rows(
    rows: np.ndarray, share: float, strata: np.ndarray | None, seed: Seed, shuffle: bool
) -> Split:
    """Return one train-test split, stratified if the classes are large enough."""
    from sklearn.model_selection import train_test_split

    if strata is not None and shuffle:
        sizes = np.bincount(strata[rows])
        is_singleton = sizes[strata[rows]] == 1  # scikit-learn cannot stratify a class of one row
        rest = rows[~is_singleton]
        n_test = math.ceil(share * len(rest))
        if min(n_test, len(rest) - n_test) >= max(2, int((sizes > 1).sum())):
            train, test = train_test_split(rest, test_size=share, random_state=seed, stratify=strata[rest])
            return Split(np.concatenate([train, rows[is_singleton]]), test)
    return Split(*train_test_split(rows, test_size=share, random_state=seed, shuffle=shuffle))
