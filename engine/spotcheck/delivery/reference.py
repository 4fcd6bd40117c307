"""What a model keeps of its training for reasons, intervals and evaluations. It holds none of the rows."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spotcheck.analysis.summary import key_metrics
from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.schema import Derived, Schema
from spotcheck.delivery.concept_drift import ConceptDriftTest, fit_concept_drift_test
from spotcheck.delivery.drift import (
    Histograms,
    comparable,
    compared_inputs,
    histogram_of,
    size_of_groups,
    target_cells,
    vocabulary_of,
)
from spotcheck.delivery.intervals import Intervals, calibrate
from spotcheck.explaining.background import MAX_ROWS_READ, Background, typical_values
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds, join_folds
from spotcheck.ranking.expected_score import expected_alone, score_as_on_new_rows
from spotcheck.ranking.leaderboard import Interval
from spotcheck.ranking.reader import RunReader
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.lags import Anchors
from spotcheck.runtime.outputs import Scaling
from spotcheck.serialization import stored
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import concatenate
from spotcheck.tasks.registry import TASKS


@stored("intervals rows groups periods scores costs concept_drift")
@dataclass(frozen=True)
class Expectation:
    """The score to expect at the model's threshold, and how many rows that rests on."""

    intervals: dict[str, Interval]  # under the run's metric, and any other that is checked
    rows: int
    groups: int | None = None
    periods: int = 1  # the folds, where they follow time
    scores: dict[str, float | None] = field(default_factory=dict)  # under the main metrics, on the folds
    costs: tuple[float, float] | None = None
    concept_drift: ConceptDriftTest | None = None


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
            and set(self.histograms.by_target) <= set(schema.named("target"))
            and set(self.intervals) == set(numeric_targets)
            and (expectation is None or (metric in expectation.scores and expectation.rows > 0))
        ):
            raise ValueError("its summary of the training rows is another model's")


def make_reference(
    run: RunReader, entry: Entry, schema: Schema, dataset: Dataset, learnt: np.ndarray, threshold: str | None
) -> Reference:
    """`learnt` are the rows of the final fit, and `threshold` is one that replaces the run's own."""
    typical, task = run.rows.resampling.subsample(learnt, MAX_ROWS_READ), TASKS[run.plan.task]
    inputs = model_inputs(dataset.take(typical), schema.inputs)
    background = typical_values(inputs, schema, run.rows.weights_of(typical))
    histograms = _histograms(run, schema, dataset, run.rows.labelled if task.predicts else learnt)
    if not task.predicts:
        return Reference(background, histograms, {}, None, dataset.where)
    folds = run.with_threshold(entry, threshold).folds
    intervals = _intervals(run, folds) if task.learner == "regressor" else {}
    expectation = _expectation(run, entry, folds, is_as_ranked=threshold is None)
    return Reference(background, histograms, intervals, expectation, dataset.where)


def _histograms(run: RunReader, schema: Schema, dataset: Dataset, every: np.ndarray) -> Histograms:
    plan, resampling, is_timed = run.plan, run.rows.resampling, run.plan.time_ordered

    def groups_of(rows: np.ndarray) -> np.ndarray | None:
        return None if resampling.groups is None else pd.factorize(resampling.groups[rows])[0]

    rows = resampling.subsample(every, MAX_ROWS_READ)
    sample, groups, items = dataset.take(rows), groups_of(rows), compared_inputs(schema)
    inputs = model_inputs(sample, items)
    histograms = Histograms({}, len(every), size_of_groups(groups))
    for item in items:
        cells = inputs[item.name]
        histograms.by_column[item.source] = histogram_of(
            comparable(cells, item), sample.frame[item.source], groups, is_timed
        )
        if item.kind == "text":
            histograms.vocabularies[item.source] = vocabulary_of(cells, item, groups, is_timed)
        elif item.kind == "category":  # of all rows, since a category that was seen must not be called new
            cells = model_inputs(dataset, [item])[item.name].take(every)
            histograms.vocabularies[item.source] = vocabulary_of(cells, item, groups_of(every), is_timed)
    if TASKS[plan.task].predicts and not (schema.tags or schema.forecast):
        for name, y_true in zip(plan.targets, run.rows.target[rows].reshape(len(rows), -1).T, strict=True):
            cells = target_cells(y_true, schema.labels.get(name, ()))
            histograms.by_target[name] = histogram_of(cells, cells, groups, is_timed)
    return histograms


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
    distinct, groups = np.unique(tested), np.unique(tested if rows.units is None else rows.units[tested])
    weights = rows.weights_of(distinct)
    effective = weights.sum() ** 2 / (np.square(weights).sum() or 1)  # Kish's sample size
    counts = len(distinct), max(min(len(groups), round(effective)), 1)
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
    is_as_ranked = is_as_ranked and is_winner and not board.ignores_threshold(metric.name)
    others = [name for name in _also_judged(plan) if name != metric.name]
    found = {metric.name: run.expected_of(entry, board, metric, None if is_as_ranked else folds)}
    found |= {name: expected_alone(folds, run.metric(name), bootstrap) for name in others}
    if not (intervals := {name: interval for name, interval in found.items() if interval}):
        return None
    shown = map(run.metric, dict.fromkeys([*key_metrics(board), *others]))
    tested, groups = np.unique(rows.tested), rows.resampling.groups
    can_drift = bootstrap.are_folds_random and rows.target.ndim == 1
    return Expectation(
        intervals,
        len(tested),
        None if groups is None else len(np.unique(groups[tested])),
        plan.scheme.folds if plan.time_ordered else 1,
        {
            each.name: score_as_on_new_rows(folds, each, bootstrap)
            for each in shown
            if each.can_score(folds[0])
        },
        plan.costs,
        _concept_drift_test(run, folds) if can_drift else None,
    )


def _also_judged(plan: Plan) -> tuple[str, ...]:
    """Return the metrics that show what the run's own can hide.

    A good ranking can hide poor decisions, and a few large errors can hide a rise in all the others.
    """
    if TASKS[plan.task].has_classes:
        return ("accuracy",) if plan.positive is None else ("recall", "precision")
    return ("mae",) * (plan.task == "regression")


def _concept_drift_test(run: RunReader, folds: Folds) -> ConceptDriftTest | None:
    """Only random folds show the noise of its statistic. Periods and sites differ in more than chance."""
    rows = run.rows
    prediction = join_folds(folds, rows)
    units = pd.factorize(rows.tested if rows.units is None else rows.units[rows.tested])[0]
    return fit_concept_drift_test(
        rows.target[rows.tested], prediction, rows.weights_of(rows.tested), units, len(run.plan.labels)
    )
