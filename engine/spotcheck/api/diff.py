"""Comparing two runs: the settings that changed, and the change in each model's score."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from spotcheck.api.run import Run
from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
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
    """A setting that differs between two runs.

    For a list, such as the features, it holds only the items removed and added. "" means nothing, or the
    default.
    """

    what: str
    before: str
    after: str


@dataclass(frozen=True)
class ModelChange:
    """One model's status and score in each of two runs."""

    name: str
    status_before: str | None  # None where the run lacks the model
    status_after: str | None
    before: float | None
    after: float | None
    change: float | None = None  # after minus before
    by_fold: tuple[float, ...] = ()
    chances: Chances | None = None  # that it is worse, the same or better afterwards

    @property
    def verdict(self) -> str | None:
        """The change in a word ("better", "worse", "same" or "unclear"), or None without paired scores."""
        if self.chances is None:
            return None
        by_verdict = {"better": self.chances.better, "worse": self.chances.worse, "same": self.chances.equal}
        return next((word for word, chance in by_verdict.items() if chance >= CONFIDENCE), "unclear")


@dataclass(frozen=True)
class Diff:
    """The differences between two runs' settings and scores."""

    before: Leaderboard
    after: Leaderboard
    changes: tuple[SettingChange, ...]
    models: tuple[ModelChange, ...]  # in the order of the later run's board
    unpaired: str | None  # why the scores cannot be paired
    folds: int = 0  # the number of paired folds
    shared_rows: int | None = None  # the number of rows that both tested, if either tested others too
    winners: ModelChange | None = None  # from one run's winner to the other's, if their scores can be paired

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
            "winners": self.winners and asdict(self.winners) | {"verdict": self.winners.verdict},
            "models": [asdict(model) | {"verdict": model.verdict} for model in self.models],
        }


def diff_from_earlier(run: Run, metric: str | None = None) -> Diff | None:
    """Compare a run's winner with that of the run whose splits it took, if there is one to pair it with."""
    with suppress(SpotcheckError):  # it may have been deleted since
        if reference := run.options.splits_of:
            diff = diff_runs(open_run(reference), run, metric, only_winners=True)
            return diff if diff.winners else None
    return None


def diff_runs(first: Run, second: Run, metric: str | None = None, only_winners: bool = False) -> Diff:
    """Compare two runs under `metric`, or else under the second run's metric."""
    after = second.leaderboard_with_expected_score(metric)
    difference = _why_incomparable(first.plan, second.plan, after.metric)
    is_comparable = difference is None
    before = first.leaderboard_with_expected_score(after.metric if is_comparable else None)
    changes = tuple(_setting_changes(first, second))
    matched = [] if only_winners else list(_match_models(before, after))
    models = tuple(_unpaired_change(old, new, is_comparable) for old, new in matched)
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
    winners = None
    if before.winner and after.winner:
        change = _unpaired_change(before.winner, after.winner, True)
        winners = _paired_change(change, (before.winner.name, after.winner.name), pairing, after.metric)
    return Diff(before, after, changes, models, None, pairing.plan.scheme.count, shared_rows, winners)


def _why_incomparable(first: Plan, second: Plan, metric: str) -> str | None:
    if (first.targets, first.task) != (second.targets, second.task):
        return "the runs predict different things"
    if first.weight != second.weight:
        return "the runs weigh their rows differently"
    if metric == COST.name and (first.costs, first.positive) != (second.costs, second.positive):
        return "the runs have different costs"
    return None


def _match_models(before: Leaderboard, after: Leaderboard) -> Iterator[tuple[Row | None, Row | None]]:
    """Pair the runs' models by name, or else by recipe, since a name gains its view if a run has several."""
    unmatched, names = {row.name: row for row in before.rows}, {row.name for row in after.rows}
    for new in after.rows:
        same_recipe = (
            old.name
            for old in unmatched.values()
            if old.name not in names
            and (old.family, old.params, old.view) == (new.family, new.params, new.view)
            if not (old.origin or new.origin)
        )
        yield unmatched.pop(new.name if new.name in unmatched else next(same_recipe, ""), None), new
    yield from ((old, None) for old in unmatched.values())


def _unpaired_change(old: Row | None, new: Row | None, is_comparable: bool) -> ModelChange:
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
    model = replace(model, before=before, after=after, change=after - before)
    return replace(model, by_fold=tuple(by_fold.tolist()), chances=chances(new, old, metric, pairing.plan))


def _setting_changes(first: Run, second: Run) -> Iterator[SettingChange]:
    old, new = _settings(first), _settings(second)
    for setting in old:
        before, after = old[setting], new[setting]
        if isinstance(before, tuple) and isinstance(after, tuple):
            removed, added = [x for x in before if x not in after], [x for x in after if x not in before]
            join = "; ".join if setting in (flag("derive"), flag("join")) else join_list
            before, after = join(removed) if removed else "", join(added) if added else ""
        if before != after:
            yield SettingChange(setting, str(before), str(after))


def _settings(run: Run) -> dict[str, str | tuple[str, ...]]:
    plan, options = run.plan, run.options
    settings: dict[str, str | tuple[str, ...]] = {"table": plan.data_name, "target": join_list(plan.targets)}
    for name, spec in SPECS.items():
        value = getattr(options, name)
        if spec.group not in (EARLIER, OUTPUT) and name not in ("target", "task", "metric", *TEST_SOURCE):
            is_default = value == getattr(DEFAULTS, name) and name != "seed"
            word = "" if is_default else {"True": "yes", "False": "no"}.get(str(value), str(value))
            settings[flag(name)] = value if isinstance(value, tuple) else word
    return settings | {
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
    """Raised with the reason why the folds of two runs cannot be paired."""


@dataclass(frozen=True, eq=False)
class _Side:
    run: Run
    positions: dict[int, np.ndarray]  # of the shared rows within the test rows, by paired split


class _Pairing:
    """The folds and rows that two runs share, on which their scores can be paired."""

    def __init__(self, first: Run, second: Run) -> None:
        old, new = first.rows, second.rows
        shared = _shared_rows(first.plan, old, second.plan, new)
        old_tests = [np.intersect1d(split.test, shared) for split in old.splits]
        new_tests = [np.intersect1d(split.test, shared) for split in new.splits]
        pairs = _pair_folds(old_tests, new_tests)
        self.sides = [
            _Side(first, {i: _positions_in(old.splits[i].test, old_tests[i]) for i, _ in pairs}),
            _Side(second, {j: _positions_in(new.splits[j].test, old_tests[i]) for i, j in pairs}),
        ]
        self.is_whole = all(  # whether each run is scored on all that it tested
            sum(map(len, side.positions.values())) == sum(len(split.test) for split in rows.splits)
            for side, rows in zip(self.sides, (old, new), strict=True)
        )
        splits = tuple(Split(new.splits[j].train, new_tests[j]) for _, j in pairs)
        self.rows = replace(new, splits=splits)
        self.tested = len(np.unique(np.concatenate([split.test for split in splits])))
        pooled = first.plan.scheme.pooled or second.plan.scheme.pooled
        scheme = replace(second.plan.scheme, folds=len(pairs), repeats=1, pooled=pooled)
        self.plan = replace(second.plan, scheme=scheme)
        self._bootstrap = Bootstrap(self.plan, self.rows)

    def scored(self, side: _Side, entry: Entry, metric: Metric) -> Entry:
        """Return the entry, scored as if its run had tested only the shared rows."""
        cached = entry.summary.scores.get(metric.name)
        if self.is_whole and cached and self.plan.scheme.has_scorable_folds:
            scores = [cached[split] for split in side.positions]
            return replace(entry, summary=ScoreSummary({metric.name: scores}))
        stored = side.run.predictions(entry)
        folds = [stored[split].take(positions) for split, positions in side.positions.items()]
        entry = replace(entry, summary=ScoreSummary())
        add_metric_scores(entry, metric, dict(enumerate(folds)), self._bootstrap)
        return entry


def _shared_rows(first: Plan, old: Rows, second: Plan, new: Rows) -> np.ndarray:
    if first.labels != second.labels:
        raise _Unpaired("the classes, or which of them is positive, differ")
    shared = np.intersect1d(_used_rows(old), _used_rows(new))
    if not len(shared):
        raise _Unpaired("they have no row in common")
    if not np.array_equal(old.target[shared], new.target[shared]):
        raise _Unpaired("the tables have different rows")
    old_weights = old.weights_of(shared) * first.schema.weight_scale
    new_weights = new.weights_of(shared) * second.schema.weight_scale
    if not np.allclose(old_weights, new_weights, atol=0):
        raise _Unpaired("the rows have different weights")
    return shared


def _used_rows(rows: Rows) -> np.ndarray:
    used = np.zeros(len(rows.target), bool)
    for split in rows.splits:
        used[split.train] = used[split.test] = True
    return np.flatnonzero(used)


def _pair_folds(first: list[np.ndarray], second: list[np.ndarray]) -> list[tuple[int, int]]:
    """Pair the folds with equal test rows. Every fold of the run with fewer must have a partner."""
    unmatched: dict[bytes, list[int]] = {}
    for number, test in enumerate(second):
        if len(test):
            unmatched.setdefault(test.tobytes(), []).append(number)
    n_required = min(sum(map(len, unmatched.values())), sum(len(test) > 0 for test in first))
    pairs = [
        (number, unmatched[test.tobytes()].pop(0))
        for number, test in enumerate(first)
        if unmatched.get(test.tobytes())
    ]
    if not pairs or len(pairs) < n_required:
        raise _Unpaired("the splits differ")
    return pairs


def _positions_in(test: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    order = np.argsort(test)
    return order[np.searchsorted(test, wanted, sorter=order)]
