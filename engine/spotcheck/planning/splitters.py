"""The splits of each scheme. Where scikit-learn has the splitter, they are its own, in its row order."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from spotcheck.planning.cut import cut, group_classes, oldest_first, unseen_groups
from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Split

# StratifiedGroupKFold tries every fold for every group, in Python.
MAX_GROUPS_BALANCED_ONE_BY_ONE = 500

Positions = Iterable[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Request:
    """Arrays other than `rows` have one entry for each row of the table."""

    rows: np.ndarray
    layout: Layout
    classes: np.ndarray | None  # None not to stratify
    fold_codes: np.ndarray | None  # -1 for a row that is never tested
    folds: int
    repeats: int
    share: float
    leave_out: int
    gap: int
    shuffle: bool
    seed: int

    def among_rows(self, values: np.ndarray | None) -> np.ndarray:
        assert values is not None
        return values[self.rows]

    def splits(self, positions: Positions) -> list[Split]:
        return [Split(self.rows[train], self.rows[test]) for train, test in positions]


def build_splits(kind: str, request: Request) -> list[Split]:
    with warnings.catch_warnings():
        # The rare-class finding says the same, with the classes' names.
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return SPLITTERS[kind](request)


def _passes(one_pass: Callable[[Request, dict], Positions]) -> Callable[[Request], list[Split]]:
    """Repeat as scikit-learn's Repeated* splitters do: one generator feeds every pass."""

    def repeated(request: Request) -> list[Split]:
        draw = np.random.RandomState(request.seed) if request.shuffle else None
        settings = {"n_splits": request.folds, "shuffle": request.shuffle, "random_state": draw}
        return [
            split for _ in range(request.repeats) for split in request.splits(one_pass(request, settings))
        ]

    return repeated


def _stratified(request: Request, settings: dict) -> Positions:
    from sklearn.model_selection import StratifiedKFold

    return StratifiedKFold(**settings).split(request.rows, request.among_rows(request.classes))


def _kfold(request: Request, settings: dict) -> Positions:
    from sklearn.model_selection import KFold

    return KFold(**settings).split(request.rows)


def _group(request: Request, settings: dict) -> Positions:
    from sklearn.model_selection import GroupKFold

    members = np.unique(request.among_rows(request.layout.groups), return_inverse=True)[1]
    if request.classes is not None:
        folds = _stratified_groups(members, request.among_rows(request.classes), settings)
        if folds and all(len(test) for _, test in folds):
            return folds
    return GroupKFold(**settings).split(members, groups=members)


def _stratified_groups(
    members: np.ndarray, classes: np.ndarray, settings: dict
) -> list[tuple[np.ndarray, np.ndarray]]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if members.max() < MAX_GROUPS_BALANCED_ONE_BY_ONE:
        if np.bincount(classes).max() < settings["n_splits"]:
            return []
        return list(StratifiedGroupKFold(**settings).split(members, classes, members))
    strata = group_classes(members, classes)
    if np.bincount(strata).max() < settings["n_splits"]:
        return []
    tested = [np.isin(members, test) for _, test in StratifiedKFold(**settings).split(strata, strata)]
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in tested]


def _random_cuts(request: Request) -> list[Split]:
    draw = np.random.RandomState(request.seed)
    return [
        cut(request.rows, request.share, request.layout, request.classes, draw, request.gap, request.shuffle)
        for _ in range(request.folds * request.repeats)
    ]


def _leave_rows_out(request: Request) -> list[Split]:
    from sklearn.model_selection import LeavePOut

    return request.splits(LeavePOut(request.leave_out).split(request.rows))


def _leave_groups_out(request: Request) -> list[Split]:
    from sklearn.model_selection import LeavePGroupsOut

    groups = request.among_rows(request.layout.groups)
    return request.splits(LeavePGroupsOut(request.leave_out).split(groups, groups=groups))


def _time(request: Request) -> list[Split]:
    """TimeSeriesSplit over the distinct times, so that equal times never straddle a split."""
    steps, groups = request.layout.steps, request.layout.groups
    assert steps is not None
    rows = oldest_first(request.rows, steps)
    starts = np.append(np.unique(steps[rows], return_index=True)[1], len(rows))
    times = len(starts) - 1
    size = times // (request.folds + 1)
    if times - request.folds * size <= request.gap:  # the gap would swallow the first fold's past
        size = (times - request.gap) // (request.folds + 1)
    splits = [
        Split(rows[: starts[first - request.gap]], rows[starts[first] : starts[first + size]])
        for first in range(times - request.folds * size, times, size)
    ]
    if groups is None:
        return splits
    return [unseen_groups(split, groups, request.seed, turn) for turn, split in enumerate(splits)]


def _column(request: Request) -> list[Split]:
    codes = request.among_rows(request.fold_codes)
    return [
        Split(request.rows[codes != code], request.rows[codes == code])
        for code in np.unique(codes[codes >= 0])
    ]


SPLITTERS: dict[str, Callable[[Request], list[Split]]] = {
    "stratified": _passes(_stratified),
    "kfold": _passes(_kfold),
    "shuffle": _random_cuts,
    "single": _random_cuts,
    "loo": _leave_rows_out,
    "leave-p-out": _leave_rows_out,
    "group": _passes(_group),
    "leave-p-groups-out": _leave_groups_out,
    "time": _time,
    "column": _column,
}
