"""The summary of its training that a model keeps for reasons, intervals and evaluations. It has no rows."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spotcheck.analysis.summary import key_metrics
from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.schema import Schema
from spotcheck.delivery.concept_drift import ConceptDriftTest, fit_concept_drift_test
from spotcheck.delivery.drift import (
    Histogram,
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
from spotcheck.fitting.fit import TrainSet
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds, join_folds
from spotcheck.ranking.expected_score import (
    comparable_score,
    expected_without_selection,
    rows_behind_expected,
)
from spotcheck.ranking.leaderboard import Interval
from spotcheck.ranking.reader import RunReader
from spotcheck.runtime.targets import Scaling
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


@stored("background histograms intervals expectation")
@dataclass(frozen=True)
class Reference:
    """A summary of a model's training rows and out-of-fold errors, with which new rows are compared."""

    background: Background
    histograms: Histograms
    intervals: dict[str, Intervals]  # for each numeric target
    expectation: Expectation | None

    def check(self, schema: Schema, numeric_targets: Collection[str], metric: str) -> None:
        """Raise ValueError unless the reference belongs to a model of these columns and this metric."""
        expectation = self.expectation
        if not (
            set(self.background) == {item.name for item in schema.inputs}
            and set(self.histograms.by_column) == {item.source for item in compared_inputs(schema)}
            and set(self.histograms.by_target) <= set(schema.named("target"))
            and set(self.intervals) == set(numeric_targets)
            and (expectation is None or (metric in expectation.scores and expectation.rows > 0))
        ):
            raise ValueError("its summary of the training rows is another model's")


def describe_features(run: RunReader, schema: Schema, dataset: Dataset, train: TrainSet) -> Reference:
    """Return the part of a reference that the features alone give."""
    typical = run.rows.resampling.subsample(train.rows, MAX_ROWS_READ)
    inputs = model_inputs(dataset.take(typical), schema.inputs)
    background = typical_values(inputs, schema, run.rows.weights_of(typical))
    all_rows = TASKS[run.plan.task].final_rows(run.rows, compares_all_pairs=False)
    return Reference(background, _histograms(run, schema, dataset, all_rows), {}, None)


def _groups_of(run: RunReader, rows: np.ndarray) -> np.ndarray | None:
    groups = run.rows.resampling.groups
    return None if groups is None else pd.factorize(groups[rows])[0]


def _histograms(run: RunReader, schema: Schema, dataset: Dataset, all_rows: np.ndarray) -> Histograms:
    resampling, is_timed = run.rows.resampling, run.plan.time_ordered
    rows = resampling.subsample(all_rows, MAX_ROWS_READ)
    sample, groups, items = dataset.take(rows), _groups_of(run, rows), compared_inputs(schema)
    inputs = model_inputs(sample, items)
    histograms = Histograms({}, len(all_rows), size_of_groups(groups))
    for item in items:
        cells = inputs[item.name]
        histograms.by_column[item.source] = histogram_of(
            comparable(cells, item), sample.frame[item.source], groups, is_timed
        )
        if item.kind == "text":
            histograms.vocabularies[item.source] = vocabulary_of(cells, item, groups, is_timed)
        elif item.kind == "category":  # of all rows, since a category that was seen must not be called new
            cells = model_inputs(dataset, [item])[item.name].take(all_rows)
            all_groups = _groups_of(run, all_rows)
            histograms.vocabularies[item.source] = vocabulary_of(cells, item, all_groups, is_timed)
    return histograms


def target_histograms(run: RunReader) -> dict[str, Histogram]:
    """Return the histogram of each target. Tags have none."""
    plan, rows = run.plan, run.rows.resampling.subsample(run.rows.labelled, MAX_ROWS_READ)
    if plan.schema.tags:
        return {}
    histograms = {}
    for name, y_true in zip(plan.targets, run.rows.target[rows].reshape(len(rows), -1).T, strict=True):
        cells = target_cells(y_true, plan.schema.labels.get(name, ()))
        histograms[name] = histogram_of(cells, cells, _groups_of(run, rows), plan.time_ordered)
    return histograms


def prediction_intervals(run: RunReader, folds: Folds) -> dict[str, Intervals]:
    """Calibrate each numeric target's intervals. Under time order, only the later folds count."""
    plan, rows = run.plan, run.rows
    if TASKS[plan.task].learner != "regressor":
        return {}
    splits = range(len(rows.splits) // 2 if plan.time_ordered else 0, len(rows.splits))
    tested = np.concatenate([rows.splits[split].test for split in splits])
    y_true = rows.target[tested].reshape(len(tested), -1)
    y_pred = concatenate([folds[split] for split in splits]).values.reshape(y_true.shape)
    return {
        name: intervals_from(run, name, tested, y_true[:, at] - y_pred[:, at], y_pred[:, at])
        for at, name in enumerate(plan.targets)
    }


def intervals_from(
    run: RunReader,
    target: str,
    tested: np.ndarray,
    errors: np.ndarray,
    covariate: np.ndarray,
    growth: float | None = None,
) -> Intervals:
    """Calibrate one target's intervals on these rows' errors, whose size may vary with `covariate`.

    A forecast gives the `growth` of its errors. Its folds have less history than the final model and so err
    more, which makes any further caution too wide.
    """
    plan, rows, is_cautious = run.plan, run.rows, growth is None
    distinct = np.unique(tested)
    groups = np.unique(rows.units[tested]) if rows.units is not None and is_cautious else distinct
    weights = rows.weights_of(distinct)
    effective = weights.sum() ** 2 / (np.square(weights).sum() or 1)  # Kish's sample size
    counts = len(distinct), max(min(len(groups), round(effective)), 1)
    lowest = rows.target[rows.labelled].reshape(-1, len(plan.targets))[:, plan.targets.index(target)].min()
    scaling = plan.schema.scaling.get(target, Scaling())
    least = 0.0 if scaling.low is None and lowest >= 0 else scaling.low
    return Intervals(
        calibrate(errors, covariate, rows.weights_of(tested), *counts, is_cautious),
        least,
        scaling.high,
        growth or 0.0,
    )


def expectation_of(run: RunReader, entry: Entry, folds: Folds, is_as_ranked: bool) -> Expectation | None:
    """Return the scores to expect of a model on new rows, or None if none can be computed.

    `is_as_ranked` says that `folds` are the predictions that the leaderboard ranked, at no other threshold.
    """
    plan, rows, metric = run.plan, run.rows, run.metric(None)
    if metric.is_unloaded:
        return None
    run.compute_expected_score()
    board, bootstrap = run.leaderboard(), Bootstrap(plan, rows)
    is_winner = board.winner is not None and board.winner.name == entry.name
    is_as_ranked = is_as_ranked and is_winner and not board.ignores_threshold(metric.name)
    others = [name for name in _secondary_metrics(plan) if name != metric.name]
    expected = {metric.name: run.expected_of(entry, board, metric, None if is_as_ranked else folds)}
    expected |= {name: expected_without_selection(folds, run.metric(name), bootstrap) for name in others}
    if not (intervals := {name: interval for name, interval in expected.items() if interval}):
        return None
    shown = map(run.metric, dict.fromkeys([*key_metrics(board), *others]))
    tested, groups = np.unique(rows.tested), rows.resampling.groups
    can_drift = bootstrap.are_folds_random and rows.target.ndim == 1
    scores = {m.name: comparable_score(folds, m, bootstrap) for m in shown if m.can_score(folds[0])}
    return Expectation(
        intervals,
        rows_behind_expected(plan, rows),
        None if groups is None else len(np.unique(groups[tested])),
        plan.scheme.folds if plan.time_ordered and not TASKS[plan.task].expects_one_fold else 1,
        scores,
        plan.costs,
        _concept_drift_test(run, folds) if can_drift else None,
    )


def _secondary_metrics(plan: Plan) -> tuple[str, ...]:
    """Return the metrics that show what the run's own can hide.

    A good ranking can hide poor decisions, and a few large errors can hide a rise in all the others.
    """
    if TASKS[plan.task].has_classes:
        return ("accuracy",) if plan.positive is None else ("recall", "precision")
    return ("mae",) if plan.task_public_name == "regression" else ()


def _concept_drift_test(run: RunReader, folds: Folds) -> ConceptDriftTest | None:
    """Fit the concept drift test to the out-of-fold predictions.

    The folds must be random to show the noise of its statistic. Periods and sites differ by more than chance.
    """
    rows = run.rows
    prediction = join_folds(folds, rows)
    units = pd.factorize(rows.tested if rows.units is None else rows.units[rows.tested])[0]
    return fit_concept_drift_test(
        rows.target[rows.tested], prediction, rows.weights_of(rows.tested), units, len(run.plan.labels)
    )
