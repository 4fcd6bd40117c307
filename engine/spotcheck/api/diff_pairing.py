"""Scoring two runs' models on the folds and rows that they share."""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.api.run import Run
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.summary import add_row_statistics
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.store.opening import open_file
from spotcheck.store.plans import read_rows
from spotcheck.store.results import Entry, ScoreSummary, read_predictions
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS


class Unpaired(Exception):
    """Why no fold of one run answers to a fold of the other."""


@dataclass(frozen=True, eq=False)
class Side:
    run: Run
    places: dict[int, np.ndarray]  # for each paired split of its own, where the shared rows are in its test


class Pairing:
    def __init__(self, first: Run, second: Run) -> None:
        (one, two) = rows = [_read_rows(run) for run in (first, second)]
        shared = _shared_rows(first.plan, one, second.plan, two)
        tests = [[np.intersect1d(split.test, shared) for split in own.splits] for own in rows]
        pairs = _same_folds(*tests)
        self.sides = [
            Side(
                run, {pair[at]: _places(rows[at].splits[pair[at]].test, tests[0][pair[0]]) for pair in pairs}
            )
            for at, run in enumerate((first, second))
        ]
        self.is_whole = all(  # whether each run is scored on all that it tested
            sum(map(len, side.places.values())) == sum(len(split.test) for split in own.splits)
            for side, own in zip(self.sides, rows, strict=True)
        )
        splits = tuple(Split(two.splits[later].train, tests[1][later]) for _, later in pairs)
        self.rows = replace(two, splits=splits)
        self.tested = len(np.unique(np.concatenate([split.test for split in splits])))
        pooled = first.plan.scheme.pooled or second.plan.scheme.pooled
        self.plan = replace(
            second.plan, scheme=replace(second.plan.scheme, folds=len(pairs), repeats=1, pooled=pooled)
        )
        self._bootstrap = Bootstrap(self.plan, self.rows) if not self.plan.scheme.has_scorable_folds else None

    def scored(self, side: Side, entry: Entry, metric: Metric) -> Entry:
        """The entry as if its run had tested only the shared rows."""
        cached = entry.summary.scores.get(metric.name)
        if self.is_whole and cached and not self._bootstrap:
            return replace(
                entry, summary=ScoreSummary({metric.name: [cached[split] for split in side.places]})
            )
        with open_file(side.run.path) as file:
            stored = read_predictions(file, entry.id)
        folds = [stored[split].take(places) for split, places in side.places.items()]
        truths = [self.rows.target[split.test] for split in self.rows.splits]
        task, n_classes = TASKS[self.plan.task], len(self.plan.labels)
        scores = [
            task.score([metric], y_true, fold, n_classes).get(metric.name)
            for y_true, fold in zip(truths, folds, strict=True)
        ]
        summary = ScoreSummary({metric.name: scores})
        if self._bootstrap:
            add_row_statistics(
                summary, [metric], dict(enumerate(folds)), np.concatenate(truths), self._bootstrap
            )
        return replace(entry, summary=summary)


def _read_rows(run: Run) -> Rows:
    with open_file(run.path) as file:
        return read_rows(file)


def _shared_rows(first: Plan, one: Rows, second: Plan, two: Rows) -> np.ndarray:
    if first.labels != second.labels:
        raise Unpaired("the classes, or which of them is positive, differ")
    shared = np.intersect1d(_used(one), _used(two))
    if not len(shared):
        raise Unpaired("they have no row in common")
    if not np.array_equal(one.target[shared], two.target[shared]):
        raise Unpaired("the tables have different rows")
    return shared


def _used(rows: Rows) -> np.ndarray:
    used = np.zeros(len(rows.target), bool)
    for split in rows.splits:
        used[split.train] = used[split.test] = True
    return np.flatnonzero(used)


def _same_folds(first: list[np.ndarray], second: list[np.ndarray]) -> list[tuple[int, int]]:
    """Every fold of the run with fewer must be among the other's."""
    waiting: dict[bytes, list[int]] = {}
    for number, test in enumerate(second):
        if len(test):
            waiting.setdefault(test.tobytes(), []).append(number)
    most = min(sum(map(len, waiting.values())), sum(len(test) > 0 for test in first))
    pairs = [
        (number, waiting[test.tobytes()].pop(0))
        for number, test in enumerate(first)
        if waiting.get(test.tobytes())
    ]
    if not pairs or len(pairs) < most:
        raise Unpaired("the splits differ")
    return pairs


def _places(test: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    order = np.argsort(test)
    return order[np.searchsorted(test, wanted, sorter=order)]
