"""The evaluation of a model on later rows: its score, a verdict on it, and the drifted columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.schema import typed_labels
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.drift import Drift, DriftFinder, target_cells
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.later_rows import LaterRows
from spotcheck.delivery.predict import Parts, wrap_model_errors
from spotcheck.delivery.reference import Expectation, Reference
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.background import as_inputs
from spotcheck.explaining.response import inputs_by_column
from spotcheck.ranking.bootstrap import DRAWS, MAX_ROWS
from spotcheck.ranking.interval import differs_significantly
from spotcheck.ranking.leaderboard import Interval
from spotcheck.runtime.schema import ROWS_AT_ONCE
from spotcheck.tasks.metric import Metric, Outcome, Prediction, concatenate
from spotcheck.tasks.threshold import apply_threshold

MIN_ROWS = 10  # the fewest rows with a target that get a verdict
MIN_ROWS_FOR_CONCEPT_DRIFT = 25
GROSS_GAP = 5  # times the gap that chance allows
SHUFFLES, SHUFFLED_CELLS = 10, 20_000_000  # for the importance of one drifted column, and of all together


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of evaluating a model on a new table."""

    card: ModelCard = field(repr=False)
    data: str
    rows: int
    scored_rows: int = 0
    score: float | None = None
    expected: Interval | None = None
    verdict: str | None = None  # "as expected", "better" or "worse"
    worse: tuple[str, ...] = ()  # the metrics that are worse than expected
    concept_drift: bool = False  # the target follows the predictions less closely than it did
    why_no_verdict: str = ""
    # Each metric's score on these rows, and on the folds.
    metrics: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    drift: Sequence[Drift] = ()  # the targets first
    columns_compared: int = 0
    notes: tuple[str, ...] = ()

    @property
    def as_expected(self) -> bool | None:
        return None if self.verdict is None else self.verdict != "worse"

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, [self.why_no_verdict, *self.notes]))

    @property
    def as_json(self) -> dict[str, Any]:
        card, expected = self.card, None
        if self.expected:
            low, high = (self.expected.low, self.expected.high) if card.reference else (None, None)
            expected = {"score": self.expected.score, "low": low, "high": high}
        return {
            "model": card.model,
            "data": self.data,
            "rows": self.rows,
            "scored_rows": self.scored_rows,
            "metric": card.metric,
            "score": self.score,
            "expected": expected,
            "as_expected": self.as_expected,
            "verdict": self.verdict,
            "worse": list(self.worse),
            "concept_drift": self.concept_drift,
            "metrics": {name: {"score": now, "folds": then} for name, (now, then) in self.metrics.items()},
            "drift": [each._asdict() for each in self.drift],
            "columns_compared": self.columns_compared,
            "warnings": self.warnings,
        }


def evaluate_rows(parts: Parts, inputs: pd.DataFrame, later: LaterRows, name: str) -> Evaluation:
    """Score a model and check for drift, on the rows that `later` keeps."""
    model, kept = parts[0][0], np.flatnonzero(later.is_kept)
    card = model.card
    lacking = f"{name} has no values of {card.target}" if card.targets else "A clustering has no target"
    evaluation = Evaluation(card, name, len(kept), why_no_verdict=f"{lacking}, so the model is not scored.")
    with wrap_model_errors(card, f"the rows of {name}"):
        if reference := card.reference:
            drift = _feature_drift(model, reference, inputs, later)
            evaluation = replace(
                evaluation, drift=drift, columns_compared=len(reference.histograms.by_column)
            )
        if later.y_true is None:
            return evaluation
        is_scored = later.is_kept & ~np.isnan(later.y_true).any(axis=1)
        batches = [(fitted, np.flatnonzero(rows & is_scored)) for fitted, rows in parts]
        batches = [
            (fitted, rows[at : at + ROWS_AT_ONCE])
            for fitted, rows in batches
            for at in range(0, len(rows), ROWS_AT_ONCE)
        ]
        if not batches:
            return evaluation
        prediction = concatenate([_predict(fitted, inputs.take(rows)) for fitted, rows in batches])
    scored = np.concatenate([rows for _, rows in batches])
    y_true = later.y_true[scored].astype(float if model.response.kind == "value" else int)
    groups = None if later.groups is None else later.groups[scored]
    if reference and reference.histograms.by_target:
        labels, columns = card.schema.labels, zip(card.targets, y_true.T, strict=True)
        targets = {name: target_cells(column, labels.get(name, ())) for name, column in columns}
        target_drift = DriftFinder(reference.histograms, groups).in_targets(targets)
        evaluation = replace(evaluation, drift=[*target_drift, *evaluation.drift])
    y_true = y_true.reshape(prediction.values.shape)
    return compare_with_expected(
        evaluation, ScoredRows(card, y_true, prediction, later.weights[scored], groups)
    )


def _predict(model: FinalModel, inputs: pd.DataFrame) -> Prediction:
    """Predict as a fold would, at the model's threshold."""
    card, task = model.card, model.card.learning_task
    codes = [
        np.array([*map(card.schema.labels[name].index, labels)]) for name, labels in card.classes.items()
    ]
    classes: Any = codes if task.has_several_targets else next(iter(codes), None)
    prediction = task.predict(model.pipeline, inputs, classes, _class_count(card))
    if task.learner == "regressor":
        columns = enumerate(prediction.values.reshape(len(inputs), -1).T)
        values = np.column_stack([model.response.decode(column, at) for at, column in columns])
        return Prediction(values.reshape(prediction.values.shape))
    if card.threshold is None:
        return replace(prediction, has_threshold=True)
    return apply_threshold(prediction, card.threshold)


def _class_count(card: ModelCard) -> int:
    """Return the number of classes. A multiclass target gets one more, which stands for any new class."""
    count = len(card.schema.labels.get(card.target, ()))
    return count + 1 if count > 2 else count


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The targets and predictions of later rows, from which scores and their intervals are computed."""

    card: ModelCard
    y_true: np.ndarray
    prediction: Prediction
    weights: np.ndarray
    groups: np.ndarray | None
    by_row: dict[str, np.ndarray] = field(default_factory=dict)  # see `Outcome`

    def score(self, metric: Metric) -> float | None:
        if metric.refusal(self.y_true) or not metric.can_score(self.prediction):
            return None
        score = float(self._draws(metric, np.arange(len(self.y_true)), np.ones((1, 1)))[0])
        return None if np.isnan(score) else score

    def interval(self, metric: Metric, score: float) -> tuple[float, float]:
        """Return a 95% interval for a score, by a bootstrap that draws whole groups.

        An outlier widens the interval on its own side only.
        """
        generator, rows = np.random.default_rng(0), len(self.y_true)
        indices = np.sort(generator.permutation(rows)[:MAX_ROWS])
        units = np.arange(len(indices)) if self.groups is None else pd.factorize(self.groups[indices])[0]
        count = units.max() + 1
        repeats = generator.multinomial(count, np.full(count, 1 / count), DRAWS)[:, units]
        draws = self._draws(metric, indices, repeats)
        low, high = np.nanpercentile(np.append(draws, score), [2.5, 97.5])
        if len(indices) == rows or self.groups is not None:
            return float(low), float(high)
        offsets = (np.array([low, high]) - np.nanmean(draws)) * np.sqrt(len(indices) / rows)
        return score + offsets[0], score + offsets[1]

    def differs(self, metric: Metric, score: float, expectation: Expectation) -> bool:
        """Return whether a score differs from the expected one by more than noise.

        The folds show the noise of ordinary rows, and these rows' own interval shows that of any outlier.
        """
        expected, share = expectation.intervals[metric.name], self.relative_size(expectation)
        low, high = self.interval(metric, score)
        is_apart = low > expected.high or high < expected.low
        # However few rows cause it, so large a gap is a failure.
        shrunk = expected.score + (score - expected.score) / GROSS_GAP
        return differs_significantly(score if is_apart else shrunk, 0.0, share, expected, metric)

    def has_concept_drift(self, expectation: Expectation) -> bool:
        test, lacks_groups = expectation.concept_drift, expectation.groups and self.groups is None
        if test is None or lacks_groups or len(self.y_true) < MIN_ROWS_FOR_CONCEPT_DRIFT:
            return False
        units = np.arange(len(self.y_true)) if self.groups is None else pd.factorize(self.groups)[0]
        return test.rejects(test.sample(self.y_true, self.prediction, self.weights, units))

    def relative_size(self, expectation: Expectation) -> float:
        """Return the size of this sample as a share of the one behind the expected score.

        Under time order it is one period, which counts for no more than a fold.
        """
        shares = [len(self.y_true) / expectation.rows]
        if expectation.periods > 1:
            shares.append(1 / expectation.periods)
        if expectation.groups and self.groups is not None:
            shares.append(len(np.unique(self.groups)) / expectation.groups)
        return min(shares)

    def _draws(self, metric: Metric, indices: np.ndarray, draws: np.ndarray) -> np.ndarray:
        reference, weights = self.card.reference, draws * self.weights[indices]
        costs = reference.expectation.costs if reference and reference.expectation else None
        by_row = {name: values[indices] for name, values in self.by_row.items()}
        y_true, prediction = self.y_true[indices], self.prediction.take(indices)
        card, written = self.card, self.card.schema.labels.get(self.card.target, ())
        labels = typed_labels(written, card.schema, card.target) if written else ()
        outcome = Outcome(y_true, prediction, weights, _class_count(self.card), costs, by_row, labels)
        return metric.draws(outcome)


def compare_with_expected(evaluation: Evaluation, rows: ScoredRows) -> Evaluation:
    """Add the scores of these rows to an evaluation, with a verdict on whether they are as expected."""
    card, metric, metric_named = (
        evaluation.card,
        _metric(evaluation.card),
        evaluation.card.learning_task.metric,
    )
    expectation = card.reference.expectation if card.reference else _legacy_expectation(rows, metric)
    fold_scores = expectation.scores if expectation else {metric.name: None}
    evaluation = replace(
        evaluation,
        why_no_verdict="",
        scored_rows=len(rows.y_true),
        score=rows.score(metric),
        expected=expectation.intervals.get(metric.name) if expectation else None,
        metrics={name: (rows.score(metric_named(name)), then) for name, then in fold_scores.items()},
    )
    evaluation = _add_verdict(evaluation, rows, expectation, metric)
    if evaluation.score is None and not evaluation.worse:
        cause = metric.refusal(rows.y_true) or "they are too few or too alike"
        return replace(
            evaluation, verdict=None, why_no_verdict=f"These rows give no {metric.title}: {cause}."
        )
    return evaluation


def _add_verdict(
    evaluation: Evaluation, rows: ScoredRows, expectation: Expectation | None, metric: Metric
) -> Evaluation:
    if expectation is None:
        return replace(evaluation, why_no_verdict="The model has no expected score to compare this one with.")
    if evaluation.scored_rows < MIN_ROWS:
        why = f"At least {MIN_ROWS} rows with a target are needed to judge the score."
        return replace(evaluation, why_no_verdict=why)
    verdicts, fallen = {}, []
    for name, expected in expectation.intervals.items():
        if (score := rows.score(checked := evaluation.card.learning_task.metric(name))) is None:
            continue
        gain = checked.sign * (score - expected.score)
        if rows.differs(checked, score, expectation):
            verdicts[name] = "better" if gain > 0 else "worse"
        if gain < -checked.negligible(expected.score):
            fallen.append(name)
    worse = tuple(name for name, verdict in verdicts.items() if verdict == "worse")
    # Concept drift counts only if some score has fallen.
    has_drifted = bool(fallen) and rows.has_concept_drift(expectation)
    if has_drifted and not worse:
        worse = tuple(fallen)
    verdict = "worse" if worse else verdicts.get(metric.name, "as expected")
    return replace(evaluation, verdict=verdict, worse=worse, concept_drift=has_drifted)


def _metric(card: ModelCard) -> Metric:
    try:
        return card.learning_task.metric(card.metric)
    except SpotcheckError:
        raise SpotcheckError(
            f"The metric {card.metric} comes from a plugin. Name its file with --plugin."
        ) from None


def _legacy_expectation(rows: ScoredRows, metric: Metric) -> Expectation | None:
    """Estimate the expectation of an older file, which has only its score on the folds.

    That score ignores any threshold. It is taken to be twice as uncertain as these rows suggest, since the
    model was picked for its high score.
    """
    card, score = rows.card, rows.score(metric)
    if card.score is None or (card.threshold and metric.needs == "values") or score is None:
        return None
    half_width = float(np.ptp(rows.interval(metric, score))) * np.sqrt(len(rows.y_true) / card.rows)
    half_width = min(half_width, abs(card.score) / 2)  # or one outlier would excuse any score
    interval = Interval(card.score, card.score - half_width, card.score + half_width)
    return Expectation({metric.name: interval}, card.rows, scores={metric.name: card.score})


def _feature_drift(
    model: FinalModel, reference: Reference, inputs: pd.DataFrame, later: LaterRows
) -> list[Drift]:
    """Return the features that have drifted, the most important first."""
    if later.features.empty:
        return []
    groups, schema = None if later.groups is None else later.groups[later.is_kept], model.card.schema
    finder = DriftFinder(reference.histograms, groups)
    drifted = list(finder.in_features(later.features[later.is_kept], schema))
    if not (drifted and model.card.targets):
        return sorted(drifted, key=lambda each: -each.psi)
    typical = as_inputs(reference.background, schema)
    for name in (item.name for item in schema.inputs if item.kind == "text"):  # a model keeps no text
        typical[name] = pd.Series(np.resize(inputs[name].to_numpy(), len(typical)), dtype=object)
    shuffles = int(np.clip(SHUFFLED_CELLS // (typical.size * len(drifted)), 1, SHUFFLES))
    originals = np.tile(np.arange(len(typical)), shuffles)
    others = (originals + np.repeat(np.arange(1, shuffles + 1), len(typical))) % len(typical)
    rows, parts = typical.take(originals).reset_index(drop=True), inputs_by_column(schema)
    before = model.response(rows)
    spread = np.abs(before - before[others]).mean(axis=0)

    def importance(column: str) -> float:
        """Return how far shuffling a column moves the predictions, relative to their spread."""
        shuffled = {name: typical[name].take(others).set_axis(rows.index) for name in parts[column]}
        changed = rows.assign(**shuffled)
        return float(np.abs(model.response(changed) - before).mean(axis=0).sum() / (spread.sum() or 1))

    unmeasured = [each for each in drifted if each.importance is None]
    measured = [d._replace(importance=importance(d.column)) for d in drifted if d not in unmeasured]
    return unmeasured + sorted(measured, key=lambda each: (-(each.importance or 0), -each.psi))
