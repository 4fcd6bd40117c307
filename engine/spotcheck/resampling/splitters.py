"""The ways to cut rows. Where scikit-learn has the splitter, the splits are its own, in its row order.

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
    """Row positions in the table, in the order in which the model is given them."""

    train: np.ndarray
    test: np.ndarray


def among(rows: np.ndarray, places: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[Split]:
    return [Split(rows[train], rows[test]) for train, test in places]


def plain_folds(rows: np.ndarray, strata: np.ndarray | None, **settings: Any) -> list[Split]:
    from sklearn.model_selection import KFold, StratifiedKFold

    if strata is None:
        return among(rows, KFold(**settings).split(rows))
    return among(rows, StratifiedKFold(**settings).split(rows, strata[rows]))


def group_folds(
    rows: np.ndarray, groups: np.ndarray, strata: np.ndarray | None, **settings: Any
) -> list[Split]:
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

    members, folds = np.unique(groups[rows], return_inverse=True)[1], []
    if strata is not None and members.max() < MAX_GROUPS_BALANCED_ONE_BY_ONE:
        if np.bincount(strata[rows]).max() >= settings["n_splits"]:
            folds = among(rows, StratifiedGroupKFold(**settings).split(members, strata[rows], members))
    elif strata is not None:
        by_group = rarest_classes(members, strata[rows])
        if np.bincount(by_group).max() >= settings["n_splits"]:
            tested = (
                np.isin(members, test) for _, test in StratifiedKFold(**settings).split(by_group, by_group)
            )
            folds = among(rows, ((~mask, mask) for mask in tested))
    if folds and all(len(fold.test) for fold in folds):
        return folds
    return among(rows, GroupKFold(**settings).split(members, groups=members))


def time_folds(rows: np.ndarray, time_index: np.ndarray, folds: int, gap: int) -> list[Split]:
    """TimeSeriesSplit over the distinct times, so that equal times never straddle a split."""
    starts = np.append(np.unique(time_index[rows], return_index=True)[1], len(rows))
    times = len(starts) - 1
    size = times // (folds + 1)
    if times - folds * size <= gap:  # the gap would swallow the first fold's past
        size = (times - gap) // (folds + 1)
    return [
        Split(rows[: starts[first - gap]], rows[starts[first] : starts[first + size]])
        for first in range(times - folds * size, times, size)
    ]


def latest_rows(rows: np.ndarray, share: float, time_index: np.ndarray, gap: int) -> Split:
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
    on_both = np.intersect1d(groups[split.train], groups[split.test])
    draw = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    on_both = on_both[np.argsort(draw.permutation(groups.max() + 1)[on_both])]
    parts = max(1, min(UNSEEN_PARTS, len(on_both)))
    tested = on_both[turn % parts :: parts]
    train = split.train[~np.isin(groups[split.train], tested)]
    if len(train) == 0:
        raise SpotcheckError(
            "No rows are left to train on once the tested groups are kept out of the past. "
            "Leave out --group, or use --time none."
        )
    return Split(train, split.test[~np.isin(groups[split.test], np.setdiff1d(on_both, tested))])


def whole_groups(
    rows: np.ndarray, share: float, groups: np.ndarray, strata: np.ndarray | None, seed: Seed, shuffle: bool
) -> Split:
    """Unshuffled, the groups that appear last are tested."""
    _, first_rows, members = np.unique(groups[rows], return_index=True, return_inverse=True)
    by_group = None if strata is None else rarest_classes(members, strata[rows])
    order = np.arange(len(first_rows)) if shuffle else np.argsort(first_rows)
    tested = np.isin(members, random_rows(order, share, by_group, seed, shuffle).test)
    return Split(rows[~tested], rows[tested])


def random_rows(
    rows: np.ndarray, share: float, strata: np.ndarray | None, seed: Seed, shuffle: bool
) -> Split:
    from sklearn.model_selection import train_test_split

    if strata is not None and shuffle:
        sizes = np.bincount(strata[rows])
        alone = sizes[strata[rows]] == 1  # scikit-learn cannot stratify a class of one row: it trains
        rest = rows[~alone]
        tested = math.ceil(share * len(rest))
        if min(tested, len(rest) - tested) >= max(2, int((sizes > 1).sum())):
            train, test = train_test_split(rest, test_size=share, random_state=seed, stratify=strata[rest])
            return Split(np.concatenate([train, rows[alone]]), test)
    return Split(*train_test_split(rows, test_size=share, random_state=seed, shuffle=shuffle))
