"""What changed between two runs, and what that did to each model's score."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from spotcheck.api.run import Run
from spotcheck.options import DEFAULTS, EARLIER, OUTPUT, SPECS, TEST_SOURCE, flag, join_list
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.ranking.rank import CONFIDENCE, Chances, chances, paired_differences
from spotcheck.ranking.summary import add_metric_scores
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.store.results import Entry, ScoreSummary
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST


@dataclass(frozen=True)
class SettingChange:
    """For a list, such as the features, only what went and what came. "" is nothing, or the default."""

    what: str
    before: str
    after: str


@dataclass(frozen=True)
class ModelChange:
    name: str
    status_before: str | None  # None where the run lacks the model
    status_after: str | None
    before: float | None
    after: float | None
    change: float | None = None  # after less before
    by_fold: tuple[float, ...] = ()
    chances: Chances | None = None  # that it is worse, the same or better afterwards

    @property
    def verdict(self) -> str | None:
        if self.chances is None:
            return None
        sure = {"better": self.chances.better, "worse": self.chances.worse, "same": self.chances.equal}
        return next((word for word, chance in sure.items() if chance >= CONFIDENCE), "unclear")


@dataclass(frozen=True)
class Diff:
    before: Leaderboard
    after: Leaderboard
    changes: tuple[SettingChange, ...]
    models: tuple[ModelChange, ...]  # in the order of the later run's board
    unpaired: str | None  # why the scores cannot be paired
    folds: int = 0  # that are paired
    shared_rows: int | None = None  # that both tested, where either tested others too

    def to_json(self) -> dict[str, Any]:
        return {
            "before": _side_json(self.before),
            "after": _side_json(self.after),
            "metric": self.after.metric,
            "greater_is_better": self.after.greater_is_better,
            "paired": self.unpaired is None,
            "reason": self.unpaired,
            "folds": self.folds,
            "shared_rows": self.shared_rows,
            "changes": [asdict(change) for change in self.changes],
            "models": [asdict(model) | {"verdict": model.verdict} for model in self.models],
        }


def diff_runs(first: Run, second: Run, metric: str | None = None) -> Diff:
    """Both are scored by `metric`, or else by that of the second."""
    after = second.leaderboard_with_expected_score(metric)
    difference = _why_incomparable(first.plan, second.plan, after.metric)
    is_comparable = difference is None
    before = first.leaderboard_with_expected_score(after.metric if is_comparable else None)
    changes, matched = tuple(_changes(first, second)), list(_matched(before, after))
    models = tuple(_plain_change(old, new, is_comparable) for old, new in matched)
    try:
        if difference:
            raise _Unpaired(difference)
        pairing = _Pairing(first, second)
    except _Unpaired as why:
        return Diff(before, after, changes, models, str(why))
    models = tuple(
        _paired_change(model, (old.name, new.name), pairing, after.metric)
        if old and new and model.change is not None
        else model
        for model, (old, new) in zip(models, matched, strict=True)
    )
    shared_rows = None if pairing.is_whole else pairing.tested
    return Diff(before, after, changes, models, None, pairing.plan.scheme.count, shared_rows)


def _why_incomparable(first: Plan, second: Plan, metric: str) -> str | None:
    if (first.targets, first.task) != (second.targets, second.task):
        return "the runs predict different things"
    if first.weight != second.weight:
        return "the runs weigh their rows differently"
    return (
        "the runs have different costs"
        if metric == COST.name and (first.costs, first.positive) != (second.costs, second.positive)
        else None
    )


def _matched(before: Leaderboard, after: Leaderboard) -> Iterator[tuple[Row | None, Row | None]]:
    """By name, or else by recipe: a name gains its view when a run has several."""
    waiting, names = {row.name: row for row in before.rows}, {row.name for row in after.rows}
    for new in after.rows:
        alike = (
            old.name
            for old in waiting.values()
            if old.name not in names
            and (old.family, old.params, old.view) == (new.family, new.params, new.view)
            if not (old.origin or new.origin)
        )
        yield waiting.pop(new.name if new.name in waiting else next(alike, ""), None), new
    yield from ((old, None) for old in waiting.values())


def _plain_change(old: Row | None, new: Row | None, is_comparable: bool) -> ModelChange:
    before, after = old.mean if old else None, new.mean if new else None
    return ModelChange(
        next(row.name for row in (new, old) if row),
        old.status if old else None,
        new.status if new else None,
        before,
        after,
        after - before if is_comparable and before is not None and after is not None else None,
    )


def _paired_change(
    model: ModelChange, names: tuple[str, str], pairing: "_Pairing", metric_name: str
) -> ModelChange:
    metric = TASKS[pairing.plan.task].metric(metric_name)
    old, new = (
        pairing.scored(side, side.run.entries([name])[0], metric)
        for side, name in zip(pairing.sides, names, strict=True)
    )
    before, after = old.summary.mean(metric.name), new.summary.mean(metric.name)
    if before is None or after is None:
        return replace(model, before=before, after=after, change=None)
    by_fold = paired_differences(new.summary.scores[metric.name], old.summary.scores[metric.name], 1)
    return replace(
        model,
        before=before,
        after=after,
        change=after - before,
        by_fold=tuple(by_fold.tolist()),
        chances=chances(new, old, metric, pairing.plan),
    )


def _changes(first: Run, second: Run) -> Iterator[SettingChange]:
    old, new = _facts(first), _facts(second)
    for what in old:
        before, after = old[what], new[what]
        if isinstance(before, tuple) and isinstance(after, tuple):
            gone, come = [x for x in before if x not in after], [x for x in after if x not in before]
            join = "; ".join if what == flag("derive") else join_list
            before, after = join(gone) if gone else "", join(come) if come else ""
        if before != after:
            yield SettingChange(what, str(before), str(after))


def _facts(run: Run) -> dict[str, str | tuple[str, ...]]:
    plan, options = run.plan, run.options
    facts: dict[str, str | tuple[str, ...]] = {"table": plan.data_name, "target": join_list(plan.targets)}
    for name, spec in SPECS.items():
        value = getattr(options, name)
        if spec.group not in (EARLIER, OUTPUT) and name not in ("target", "task", "metric", *TEST_SOURCE):
            is_default = value == getattr(DEFAULTS, name) and name != "seed"
            word = "" if is_default else {"True": "yes", "False": "no"}.get(str(value), str(value))
            facts[flag(name)] = value if isinstance(value, tuple) else word
    return facts | {
        "task": plan.task,
        "metric": plan.metric,
        "features": plan.schema.features,
        "rows": f"{plan.rows:,}",
        "holdout rows": f"{plan.holdout_rows:,}",
        "splits": plan.scheme.description,
        "versions": tuple(f"{name} {version}" for name, version in run.versions.items()),
    }


def _side_json(board: Leaderboard) -> dict[str, Any]:
    return {
        "run": board.path,
        "name": board.name,
        "state": board.state,
        "metric": board.metric,
        "winner": board.winner and board.winner.name,
        "expected": board.expected and asdict(board.expected),
    }


class _Unpaired(Exception):
    """Why no fold of one run answers to a fold of the other."""


@dataclass(frozen=True, eq=False)
class _Side:
    run: Run
    places: dict[int, np.ndarray]  # for each paired split of its own, where the shared rows are in its test


class _Pairing:
    def __init__(self, first: Run, second: Run) -> None:
        (one, two) = rows = [run.rows for run in (first, second)]
        shared = _shared_rows(first.plan, one, second.plan, two)
        tests = [[np.intersect1d(split.test, shared) for split in own.splits] for own in rows]
        pairs = _same_folds(*tests)
        self.sides = [
            _Side(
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
        self._bootstrap = Bootstrap(self.plan, self.rows)

    def scored(self, side: _Side, entry: Entry, metric: Metric) -> Entry:
        """The entry as if its run had tested only the shared rows."""
        cached = entry.summary.scores.get(metric.name)
        if self.is_whole and cached and self.plan.scheme.has_scorable_folds:
            return replace(
                entry, summary=ScoreSummary({metric.name: [cached[split] for split in side.places]})
            )
        stored = side.run.predictions(entry)
        folds = [stored[split].take(places) for split, places in side.places.items()]
        entry = replace(entry, summary=ScoreSummary())
        add_metric_scores(entry, metric, dict(enumerate(folds)), self._bootstrap)
        return entry


def _shared_rows(first: Plan, one: Rows, second: Plan, two: Rows) -> np.ndarray:
    if first.labels != second.labels:
        raise _Unpaired("the classes, or which of them is positive, differ")
    shared = np.intersect1d(_used(one), _used(two))
    if not len(shared):
        raise _Unpaired("they have no row in common")
    if not np.array_equal(one.target[shared], two.target[shared]):
        raise _Unpaired("the tables have different rows")
    weights = [
        rows.weights_of(shared) * plan.schema.weight_scale for plan, rows in ((first, one), (second, two))
    ]
    if not np.allclose(weights[0], weights[1], atol=0):
        raise _Unpaired("the rows have different weights")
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
        raise _Unpaired("the splits differ")
    return pairs


def _places(test: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    order = np.argsort(test)
    return order[np.searchsorted(test, wanted, sorter=order)]
