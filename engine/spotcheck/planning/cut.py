"""One cut of the rows into two parts: the holdout, a single split, or one of several random ones."""

import math

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Split

MIN_TRAINING_ROWS = 2
UNSEEN_PARTS = 4  # under time order, one group in this many is kept out of training to be tested

Seed = int | np.random.RandomState


def cut(
    rows: np.ndarray,
    share: float,
    layout: Layout,
    classes: np.ndarray | None,
    seed: Seed,
    gap: int = 0,
    shuffle: bool = True,
) -> Split:
    """Cut by the rule of the folds. `classes` has a code for each table row, or is None not to stratify."""
    if len(rows) - math.ceil(share * len(rows)) < MIN_TRAINING_ROWS:
        raise SpotcheckError(
            f"Testing on {share:g} of {len(rows):,} rows leaves too few to train on. Give a smaller share."
        )
    if layout.steps is not None:
        split = _latest(oldest_first(rows, layout.steps), share, layout.steps, gap)
        return split if layout.groups is None else unseen_groups(split, layout.groups, seed)
    if layout.groups is not None:
        return _whole_groups(rows, share, layout.groups, classes, seed, shuffle)
    return _at_random(rows, share, classes, seed, shuffle)


def oldest_first(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return rows[np.argsort(steps[rows], kind="stable")]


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


def group_classes(members: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For groups numbered from 0, the rarest class that each holds."""
    commonest_first = np.argsort(-np.bincount(classes), kind="stable")
    rarity = np.zeros(members.max() + 1, dtype=int)
    np.maximum.at(rarity, members, np.argsort(commonest_first)[classes])
    return commonest_first[rarity]


def _latest(rows: np.ndarray, share: float, steps: np.ndarray, gap: int) -> Split:
    starts = np.unique(steps[rows], return_index=True)[1]
    if len(starts) < gap + 2:
        raise SpotcheckError(
            f"{len(starts):,} distinct times are too few to train on some and test on later ones"
            f"{f' with --gap {gap}' if gap else ''}. Use --time none."
        )
    wanted = len(rows) - math.ceil(share * len(rows))
    first = max(int(np.abs(starts - wanted).argmin()), gap + 1)
    return Split(rows[: starts[first - gap]], rows[starts[first] :])


def _whole_groups(
    rows: np.ndarray, share: float, groups: np.ndarray, classes: np.ndarray | None, seed: Seed, shuffle: bool
) -> Split:
    members = np.unique(groups[rows], return_inverse=True)[1]
    count = int(members.max()) + 1
    if count - math.ceil(share * count) < 1:
        raise SpotcheckError(
            f"Testing on {share:g} of {count:,} groups leaves none to train on. "
            "Give a smaller share, or use --group none."
        )
    strata = None if classes is None else group_classes(members, classes[rows])
    tested = np.isin(members, _at_random(np.arange(count), share, strata, seed, shuffle).test)
    return Split(rows[~tested], rows[tested])


def _at_random(
    rows: np.ndarray, share: float, classes: np.ndarray | None, seed: Seed, shuffle: bool
) -> Split:
    from sklearn.model_selection import train_test_split

    if classes is not None and shuffle:
        sizes = np.bincount(classes[rows])
        alone = sizes[classes[rows]] == 1  # scikit-learn cannot stratify a class of one row: it trains
        rest = rows[~alone]
        tested = math.ceil(share * len(rest))
        if min(tested, len(rest) - tested) >= max(2, int((sizes > 1).sum())):
            train, test = train_test_split(rest, test_size=share, random_state=seed, stratify=classes[rest])
            return Split(np.concatenate([train, rows[alone]]), test)
    return Split(*train_test_split(rows, test_size=share, random_state=seed, shuffle=shuffle))
