"""What a model keeps of its training for reasons, intervals and evaluations. It holds none of the rows."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spotcheck.analysis.summary import key_metrics
from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.schema import Derived, Schema
from spotcheck.delivery.drift import Histograms, comparable, compared_inputs, histogram_of, size_of_groups
from spotcheck.delivery.intervals import Intervals, calibrate
from spotcheck.explaining.background import MAX_ROWS_READ, Background, typical_values
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.expected_score import expected_alone
from spotcheck.ranking.leaderboard import Interval, Leaderboard
from spotcheck.ranking.reader import RunReader
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.lags import Anchors
from spotcheck.runtime.outputs import Scaling
from spotcheck.serialization import stored
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import concatenate
from spotcheck.tasks.threshold import OWN

STEADY_METRIC = "mae"


@stored("intervals rows groups periods scores costs")
@dataclass(frozen=True)
class Expectation:
    """The score to expect at the model's threshold, and how many rows that rests on."""

    intervals: dict[str, Interval]  # under the run's metric, and any other that is checked
    rows: int
    groups: int | None = None
    periods: int = 1  # the folds, where they follow time
    scores: dict[str, float | None] = field(default_factory=dict)  # under the main metrics, on the folds
    costs: tuple[float, float] | None = None


@stored("background histograms intervals expectation where")
@dataclass(frozen=True)
class Reference:
    background: Background
    histograms: Histograms
    intervals: dict[str, Intervals]  # for each numeric target
    expectation: Expectation | None
    where: Derived | None  # the condition that the training rows met

    def check(self, schema: Schema, numeric_targets: Collection[str], metric: str) -> None:
        """Raises ValueError unless it belongs to a model of these columns."""
        expectation = self.expectation
        if not (
            set(self.background) == {item.name for item in schema.inputs}
            and set(self.histograms.by_column) == {item.source for item in compared_inputs(schema)}
            and set(self.intervals) == set(numeric_targets)
            and (expectation is None or (metric in expectation.intervals and expectation.rows > 0))
        ):
            raise ValueError("its summary of the training rows is another model's")


def make_reference(
    run: RunReader, entry: Entry, dataset: Dataset, learnt: np.ndarray, threshold: str | None
) -> Reference:
    """`learnt` are the rows of the final fit, and `threshold` is one that replaces the run's own."""
    schema, resampling, board = run.plan.schema, run.rows.resampling, run.leaderboard()
    typical = dataset.take(resampling.subsample(learnt, MAX_ROWS_READ))
    background = typical_values(model_inputs(typical, schema.inputs), schema)
    histograms = _histograms(run, dataset, run.rows.labelled if board.task.predicts else learnt)
    if not board.task.predicts:
        return Reference(background, histograms, {}, None, dataset.where)
    folds = run.with_threshold(entry, threshold).folds
    intervals = _intervals(run, folds) if board.task.learner == "regressor" else {}
    expectation = _expectation(run, entry, folds, is_as_ranked=threshold is None)
    return Reference(background, histograms, intervals, expectation, dataset.where)


def _histograms(run: RunReader, dataset: Dataset, rows: np.ndarray) -> Histograms:
    schema, resampling = run.plan.schema, run.rows.resampling
    count, rows = len(rows), resampling.subsample(rows, MAX_ROWS_READ)
    groups = None if resampling.groups is None else pd.factorize(resampling.groups[rows])[0]
    sample = dataset.take(rows)
    columns = comparable(model_inputs(sample, compared_inputs(schema)), schema)
    by_column = {
        name: histogram_of(cells, sample.frame[name], groups, run.plan.time_ordered)
        for name, cells in columns.items()
    }
    return Histograms(by_column, count, size_of_groups(groups))


def _intervals(run: RunReader, folds: Folds) -> dict[str, Intervals]:
    """Under time order, from the later folds, whose errors are most like those to come."""
    plan, rows = run.plan, run.rows
    splits = range(len(rows.splits) // 2 * (plan.time_ordered and not plan.horizon), len(rows.splits))
    tested = np.concatenate([rows.splits[split].test for split in splits])
    y_true = rows.target[tested].reshape(len(tested), -1)
    y_pred = concatenate([folds[split] for split in splits]).values.reshape(y_true.shape)
    if rows.anchors:  # a series that has never moved says nothing of the others' errors
        has_moved = rows.anchors.scale[tested] > 0
        tested, y_true, y_pred = tested[has_moved], y_true[has_moved], y_pred[has_moved]
    counts = len(np.unique(tested)), len(np.unique(tested if rows.units is None else rows.units[tested]))
    lowest, intervals = rows.target[rows.labelled].reshape(-1, len(plan.targets)).min(axis=0), {}
    for at, name in enumerate(plan.targets):
        scaling = plan.schema.scaling.get(name, Scaling())
        least = 0.0 if scaling.low is None and lowest[at] >= 0 else scaling.low
        errors, places, growth = y_true[:, at] - y_pred[:, at], y_pred[:, at], 0.0
        if rows.anchors:
            places, growth = rows.by_row["ahead"][tested], _growth(rows, rows.anchors)
            errors = errors / (rows.anchors.scale[tested] * places**growth)
        levels = calibrate(errors, places, rows.weights_of(tested), *counts)
        intervals[name] = Intervals(levels, least, scaling.high, growth)
    return intervals


def _growth(rows: Rows, anchors: Anchors) -> float:
    """From the anchors' errors in all rows, since a few folds show little of each step."""
    known = rows.outside_holdout[anchors.history[rows.outside_holdout] > 0]
    sizes = (
        pd.Series(np.abs(anchors.take(known).encode(rows.target[known])))
        .groupby(rows.by_row["ahead"][known])
        .mean()
    )
    if len(sizes) < 2:
        return 0.0
    return float(np.clip(np.polyfit(np.log(sizes.index), np.log(sizes + 1e-9), 1)[0], 0, 1))


def _expectation(run: RunReader, entry: Entry, folds: Folds, is_as_ranked: bool) -> Expectation | None:
    plan, rows, metric = run.plan, run.rows, run.metric(None)
    if metric.is_unloaded:
        return None
    run.compute_expected_score()
    board, bootstrap = run.leaderboard(), Bootstrap(plan, rows)
    is_winner = board.winner is not None and board.winner.name == entry.name
    if is_winner and is_as_ranked and not board.ignores_threshold(metric.name):
        interval = board.expected
    else:
        interval = expected_alone(entry, folds, metric, bootstrap, _bias_of_choosing(board))
    if interval is None:
        return None
    tested, groups = np.unique(rows.tested), rows.resampling.groups
    named = (each for each in map(board.task.metric, key_metrics(board)) if each.can_score(folds[0]))
    scores = {m.name: bootstrap.score(m, bootstrap.restrict(folds), bootstrap.once)[0] for m in named}
    if run.goal(entry)[0] == OWN and is_as_ranked:
        scores = {name: entry.summary.mean(name) or score for name, score in scores.items()}
    intervals = {metric.name: interval}
    # A few large errors make squared ones so noisy that they can hide a rise in all the others.
    if plan.task == "regression" and metric.name != STEADY_METRIC:
        steady = run.metric(STEADY_METRIC)
        if second := expected_alone(entry, folds, steady, bootstrap, 0.0):
            intervals[steady.name] = second
    return Expectation(
        intervals,
        len(tested),
        None if groups is None else len(np.unique(groups[tested])),
        plan.scheme.folds if plan.time_ordered else 1,
        {name: float(score) if np.isfinite(score) else None for name, score in scores.items()},
        plan.costs,
    )


def _bias_of_choosing(board: Leaderboard) -> float:
    """Whoever picks another model from the leaderboard has seen the same scores."""
    if not (board.expected and board.winner and board.winner.mean is not None):
        return 0.0
    return max(board.ranked_by.sign * (board.winner.mean - board.expected.score), 0.0)
