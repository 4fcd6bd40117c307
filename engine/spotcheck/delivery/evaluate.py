"""A model's score on later rows, whether that is as expected, and the columns that have drifted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.drift import Drift, DriftFinder, target_cells
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.later_rows import LaterRows
from spotcheck.delivery.predict import Parts, explaining_model_errors
from spotcheck.delivery.reference import Expectation, Reference
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.background import as_inputs
from spotcheck.explaining.response import inputs_by_column
from spotcheck.ranking.bootstrap import DRAWS, MAX_ROWS
from spotcheck.ranking.interval import is_beyond_noise
from spotcheck.ranking.leaderboard import Interval
from spotcheck.runtime.model import ROWS_AT_ONCE
from spotcheck.tasks.metric import Metric, Outcome, Prediction, concatenate
from spotcheck.tasks.threshold import decided

MIN_ROWS = 10  # with a target, below which a score is not judged
MIN_ROWS_FOR_CONCEPT_DRIFT = 25
GROSS_GAP = 5  # times the one that chance allows
SHUFFLES, SHUFFLED_CELLS = 10, 20_000_000  # for the importance of one drifted column, and of all together


@dataclass(frozen=True, eq=False)
class Evaluation:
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
    metrics: dict[str, tuple[float | None, float | None]] = field(
        default_factory=dict
    )  # now, and on the folds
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
        card, expected = self.card, self.expected
        has_range = expected and card.reference
        return {
            "model": card.model,
            "data": self.data,
            "rows": self.rows,
            "scored_rows": self.scored_rows,
            "metric": card.metric,
            "score": self.score,
            "expected": expected
            and {
                "score": expected.score,
                "low": expected.low if has_range else None,
                "high": expected.high if has_range else None,
            },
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
    """Only the rows that `later` keeps count."""
    model, kept = parts[0][0], np.flatnonzero(later.is_kept)
    lacking = (
        f"{name} has no values of {model.card.target}" if model.card.targets else "A clustering has no target"
    )
    found = Evaluation(model.card, name, len(kept), why_no_verdict=f"{lacking}, so the model is not scored.")
    with explaining_model_errors(model.card, name):
        if reference := model.card.reference:
            drift = _drift(model, reference, inputs, later)
            found = replace(found, drift=drift, columns_compared=len(reference.histograms.by_column))
        if later.y_true is None:
            return found
        is_scored = later.is_kept & ~np.isnan(later.y_true).any(axis=1)
        batches = [(own, np.flatnonzero(rows & is_scored)) for own, rows in parts]
        batches = [
            (own, rows[at : at + ROWS_AT_ONCE])
            for own, rows in batches
            for at in range(0, len(rows), ROWS_AT_ONCE)
        ]
        if not batches:
            return found
        prediction = concatenate([_predict(own, inputs.take(rows)) for own, rows in batches])
    scored = np.concatenate([rows for _, rows in batches])
    y_true = later.y_true[scored].astype(float if model.response.kind == "value" else int)
    groups = None if later.groups is None else later.groups[scored]
    if reference and reference.histograms.by_target:
        labels, columns = model.card.schema.labels, zip(model.card.targets, y_true.T, strict=True)
        targets = {name: target_cells(column, labels.get(name, ())) for name, column in columns}
        found = replace(
            found, drift=[*DriftFinder(reference.histograms, groups).in_targets(targets), *found.drift]
        )
    return compare_with_expected(
        found,
        ScoredRows(
            model.card, y_true.reshape(prediction.values.shape), prediction, later.weights[scored], groups
        ),
    )


def _predict(model: FinalModel, inputs: pd.DataFrame) -> Prediction:
    """As a fold would, and at the model's threshold. Many classes get one more, for any that is new."""
    card, task = model.card, model.card.kind_of_task
    codes = [np.array([*map(card.schema.labels[name].index, own)]) for name, own in card.classes.items()]
    classes: Any = codes if task.has_several_targets else next(iter(codes), None)
    prediction = task.predict(model.pipeline, inputs, classes, _class_count(card))
    if task.learner == "regressor":
        columns = enumerate(prediction.values.reshape(len(inputs), -1).T)
        values = np.column_stack([model.response.decode(column, at) for at, column in columns])
        return Prediction(values.reshape(prediction.values.shape))
    if card.threshold is None:
        return replace(prediction, has_threshold=True)
    return decided(prediction, card.threshold)


def _class_count(card: ModelCard) -> int:
    count = len(card.schema.labels.get(card.target, ()))
    return count + (count > 2)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    card: ModelCard
    y_true: np.ndarray
    prediction: Prediction
    weights: np.ndarray
    groups: np.ndarray | None
    naive_errors: np.ndarray | None = None  # of a forecast

    def score(self, metric: Metric) -> float | None:
        if metric.refusal(self.y_true) or not metric.can_score(self.prediction):
            return None
        score = float(self._draws(metric, np.arange(len(self.y_true)), np.ones((1, 1)))[0])
        return None if np.isnan(score) else score

    def interval(self, metric: Metric, score: float) -> tuple[float, float]:
        """Of 95%, by a bootstrap that draws whole groups. An outlier widens it on its own side only."""
        generator, rows = np.random.default_rng(0), len(self.y_true)
        places = np.sort(generator.permutation(rows)[:MAX_ROWS])
        units = np.arange(len(places)) if self.groups is None else pd.factorize(self.groups[places])[0]
        count = units.max() + 1
        draws = self._draws(
            metric, places, generator.multinomial(count, np.full(count, 1 / count), DRAWS)[:, units]
        )
        low, high = np.nanpercentile(np.append(draws, score), [2.5, 97.5])
        if len(places) == rows or self.groups is not None:
            return float(low), float(high)
        reaches = (np.array([low, high]) - np.nanmean(draws)) * np.sqrt(len(places) / rows)
        return score + reaches[0], score + reaches[1]

    def differs(self, metric: Metric, score: float, expectation: Expectation) -> bool:
        """The folds show the noise of ordinary rows, and these rows' own interval that of any outlier."""
        expected, share = expectation.intervals[metric.name], self.share_of(expectation)
        low, high = self.interval(metric, score)
        is_apart = low > expected.high or high < expected.low
        # However few rows cause it, so large a gap is a failure.
        shrunk = expected.score + (score - expected.score) / GROSS_GAP
        return is_beyond_noise(score if is_apart else shrunk, 0.0, share, expected, metric)

    def show_concept_drift(self, expectation: Expectation) -> bool:
        test, lacks_groups = expectation.concept_drift, expectation.groups and self.groups is None
        if test is None or lacks_groups or len(self.y_true) < MIN_ROWS_FOR_CONCEPT_DRIFT:
            return False
        units = np.arange(len(self.y_true)) if self.groups is None else pd.factorize(self.groups)[0]
        return test.rejects(test.sample(self.y_true, self.prediction, self.weights, units))

    def share_of(self, expectation: Expectation) -> float:
        """These rows beside those behind the expected score. One period counts for no more than a fold."""
        shares = [len(self.y_true) / expectation.rows]
        if expectation.periods > 1:
            shares.append(1 / expectation.periods)
        if expectation.groups and self.groups is not None:
            shares.append(len(np.unique(self.groups)) / expectation.groups)
        return min(shares)

    def _draws(self, metric: Metric, places: np.ndarray, draws: np.ndarray) -> np.ndarray:
        reference, weights = self.card.reference, draws * self.weights[places]
        costs = reference.expectation.costs if reference and reference.expectation else None
        naive_errors = None if self.naive_errors is None else self.naive_errors[places]
        y_true, prediction = self.y_true[places], self.prediction.take(places)
        return metric.draws(
            Outcome(y_true, prediction, weights, _class_count(self.card), costs, naive_errors)
        )


def compare_with_expected(found: Evaluation, rows: ScoredRows) -> Evaluation:
    card, metric, named = found.card, _metric(found.card), found.card.kind_of_task.metric
    expectation = card.reference.expectation if card.reference else _from_score_alone(rows, metric)
    earlier = expectation.scores if expectation else {metric.name: None}
    found = replace(
        found,
        why_no_verdict="",
        scored_rows=len(rows.y_true),
        score=rows.score(metric),
        expected=expectation.intervals.get(metric.name) if expectation else None,
        metrics={name: (rows.score(named(name)), then) for name, then in earlier.items()},
    )
    found = _judged(found, rows, expectation, metric)
    if found.score is None and not found.worse:
        cause = metric.refusal(rows.y_true) or "they are too few or too alike"
        return replace(found, verdict=None, why_no_verdict=f"These rows give no {metric.title}: {cause}.")
    return found


def _judged(
    found: Evaluation, rows: ScoredRows, expectation: Expectation | None, metric: Metric
) -> Evaluation:
    if expectation is None:
        return replace(found, why_no_verdict="The model has no expected score to compare this one with.")
    if found.scored_rows < MIN_ROWS:
        return replace(
            found,
            why_no_verdict=f"At least {MIN_ROWS} rows with a target are needed to judge the score.",
        )
    verdicts, fallen = {}, []
    for name, expected in expectation.intervals.items():
        if (score := rows.score(own := found.card.kind_of_task.metric(name))) is None:
            continue
        gain = own.sign * (score - expected.score)
        if rows.differs(own, score, expectation):
            verdicts[name] = "better" if gain > 0 else "worse"
        fallen += [name] * (gain < -own.negligible(expected.score))
    worse = tuple(name for name, verdict in verdicts.items() if verdict == "worse")
    # A change that costs no score anything is no loss.
    has_drifted = bool(fallen) and rows.show_concept_drift(expectation)
    worse = worse or tuple(fallen) * has_drifted
    verdict = "worse" if worse else verdicts.get(metric.name, "as expected")
    return replace(found, verdict=verdict, worse=worse, concept_drift=has_drifted)


def _metric(card: ModelCard) -> Metric:
    try:
        return card.kind_of_task.metric(card.metric)
    except SpotcheckError:
        raise SpotcheckError(
            f"The metric {card.metric} comes from a plugin. Name its file with --plugin."
        ) from None


def _from_score_alone(rows: ScoredRows, metric: Metric) -> Expectation | None:
    """An older file has only its score on the folds, before any threshold. That score is taken to be as
    uncertain as these rows suggest, and twice over, since it was picked for being high."""
    card, score = rows.card, rows.score(metric)
    if card.score is None or (card.threshold and metric.needs == "values") or score is None:
        return None
    reach = float(np.ptp(rows.interval(metric, score))) * np.sqrt(len(rows.y_true) / card.rows)
    reach = min(reach, abs(card.score) / 2)  # or one outlier would excuse any score
    interval = Interval(card.score, card.score - reach, card.score + reach)
    return Expectation({metric.name: interval}, card.rows, scores={metric.name: card.score})


def _drift(model: FinalModel, reference: Reference, inputs: pd.DataFrame, later: LaterRows) -> list[Drift]:
    """The most important first."""
    if later.features.empty:
        return []
    groups, schema = None if later.groups is None else later.groups[later.is_kept], model.card.schema
    drifted = list(
        DriftFinder(reference.histograms, groups).in_features(later.features[later.is_kept], schema)
    )
    if not (drifted and model.card.targets):
        return sorted(drifted, key=lambda each: -each.psi)
    typical = as_inputs(reference.background, schema)
    for name in (item.name for item in schema.inputs if item.kind == "text"):  # of which no sample is kept
        typical[name] = pd.Series(np.resize(inputs[name].to_numpy(), len(typical)), dtype=object)
    shuffles = int(np.clip(SHUFFLED_CELLS // (typical.size * len(drifted)), 1, SHUFFLES))
    own = np.tile(np.arange(len(typical)), shuffles)
    others = (own + np.repeat(np.arange(1, shuffles + 1), len(typical))) % len(typical)
    rows, parts = typical.take(own).reset_index(drop=True), inputs_by_column(schema)
    before = model.response(rows)
    spread = np.abs(before - before[others]).mean(axis=0)

    def importance(column: str) -> float:
        """How far shuffling it moves the predictions, as a share of how far they differ between rows."""
        changed = rows.assign(
            **{name: typical[name].take(others).set_axis(rows.index) for name in parts[column]}
        )
        return float(np.abs(model.response(changed) - before).mean(axis=0).sum() / (spread.sum() or 1))

    unmeasured = [each for each in drifted if each.importance is None]
    weighed = (
        each._replace(importance=importance(each.column)) for each in drifted if each not in unmeasured
    )
    return unmeasured + sorted(weighed, key=lambda each: (-(each.importance or 0), -each.psi))
