"""Stacking from stored predictions. Each fold's members, calibration and weights are chosen without it.

Weights are never negative and sum to 1. Unconstrained ones could read a scored fold's labels out of the other
folds' predictions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spotcheck.catalog.recipe import XGB, XGB_META_PARAMS
from spotcheck.fitting.blend_weights import BlendLoss, greedy_weights, linear_weights
from spotcheck.fitting.cache import FoldCache
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks.label_metrics import QUADRATIC_KAPPA
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST

MAX_TRAINING_ROWS = 20_000
MAX_NEWTON_STEPS = 40
MEMBERS_OF_FIRST_FOLD = 4  # for the first fold in time, which has no earlier one to learn from
METHODS_IN_A_VOTE = 2  # the models all learn the same past errors, so a few folds flatter them together

Weights = dict[int, float]  # by index in the pool
# See BlendClassifier. The first wins a tie.
BALANCES = (0.25, 0.5, 0.75, 1.0, -0.25, -0.5)
STRETCHES = (1.0, 1.15, 1.3, 1.5, 1.8, 2.2, 3.0)


@dataclass(frozen=True)
class MemberSlot:
    """One member of a stack, for which several candidates may compete. Numbers are indices in the pool."""

    rivals: tuple[int, ...]
    named: int | None = None  # the member of the final stack, if the user named one
    is_method: bool = False  # a statistical forecasting method


@dataclass(frozen=True)
class Blend:
    """The result of a `BlendJob`."""

    final: Weights  # chosen on all rows
    by_fold: list[Weights]
    predictions: list[Prediction]  # for each fold; empty if a meta-model needs refits
    scores: list[dict[str, float | None]]
    decision: dict[str, float] = field(default_factory=dict)  # how the final stack chooses a class


@dataclass(frozen=True, eq=False)
class BlendJob:
    """A job that chooses a stack's members and weights, and scores it by cross-fitting."""

    pool: tuple[Prediction, ...]  # each candidate's folds, joined
    slots: tuple[MemberSlot, ...]  # the most promising first
    max_members: int | None  # slots to fill; None for all, when the user chose them
    top: str
    params: dict[str, Any]
    metrics: tuple[str, ...]

    def run(self, cache: FoldCache) -> Blend:
        plan, rows, n_classes = cache.plan, cache.rows, len(cache.plan.labels)
        y_true = rows.target[rows.tested]
        selection = EnsembleSelection(self, plan, rows)
        all_rows = np.arange(len(y_true))
        final, outputs = selection.select(all_rows, is_final=True)
        if self.top == XGB:
            by_fold = [selection.select(split.train)[0] for split in rows.cross_fit(by_fold=True)]
            return Blend(selection.importances(list(final)), by_fold, [], [])
        decision = selection.tune_decision(_blended(final, outputs), all_rows)[0] if n_classes else {}
        blended = np.zeros((len(y_true), n_classes or 1))
        codes = np.zeros(len(y_true), np.min_scalar_type(n_classes))
        for split in rows.cross_fit(by_fold=plan.scheme.has_scorable_folds):
            output = _blended(*selection.select(split.train))
            blended[split.test] = output[split.test]
            if n_classes:
                codes[split.test] = selection.tune_decision(output, split.train)[1][split.test]
        joined = Prediction(codes, blended) if n_classes else Prediction(blended[:, 0])
        scores = [plan.score(self.metrics, rows, rows.tested[at], joined.take(at)) for at in rows.places]
        return Blend(final, [], [joined.take(at) for at in rows.places], scores, decision)


def _blended(weights: Weights, outputs: list[np.ndarray]) -> np.ndarray:
    return np.sum([weight * outputs[member] for member, weight in weights.items()], axis=0)


class BlendObjective:
    """The loss that a blend of a run's models minimizes: the metric's own, or else the squared error.

    Rows are given as indices in `Rows.tested`.
    """

    def __init__(self, plan: Plan, rows: Rows) -> None:
        self.plan, self.rows = plan, rows
        self.y_true, self.row_weights = rows.target[rows.tested], rows.weights_of(rows.tested)
        self.n_classes, self.metric = len(plan.labels), TASKS[plan.task].metric(plan.metric)
        self.targets = np.eye(self.n_classes)[self.y_true] if self.n_classes else self.y_true[:, None]

    def output(self, prediction: Prediction, train: np.ndarray) -> np.ndarray:
        """Return a model's values or probabilities for all rows, calibrating any scores on `train`."""
        if not self.n_classes:
            return prediction.values[:, None]
        if prediction.probabilities is not None:
            return np.asarray(prediction.probabilities, dtype=float)
        assert prediction.decisions is not None
        return calibrated(prediction.decisions, self.y_true, train, self.row_weights)

    def loss(self, outputs: Sequence[np.ndarray], train: np.ndarray) -> BlendLoss:
        """Return the loss on the rows `train` of any blend of these outputs."""
        weights, y_true = self.row_weights[train], self.y_true[train]
        if self.metric.scaled_by:
            weights = weights * np.nan_to_num(
                1 / self.rows.by_row[self.metric.scaled_by][self.rows.tested[train]]
            )
        weights = (weights + 1e-300) / (weights + 1e-300).sum()
        if row_loss := self.metric.row_loss:
            y_pred = np.array([output[train, y_true if self.n_classes else 0] for output in outputs])
            return BlendLoss(y_pred, lambda blends: row_loss(y_true, blends) @ weights)
        targets, roots = self.targets[train], np.sqrt(weights)[:, None]
        errors = np.array([((output[train] - targets) * roots).ravel() for output in outputs])
        return BlendLoss.squared(errors @ errors.T)

    def sample(self, train: np.ndarray) -> np.ndarray:
        """Return these rows, or a seeded sample of them if there are too many."""
        if len(train) <= MAX_TRAINING_ROWS:
            return train
        return np.random.default_rng(self.plan.seed).choice(train, MAX_TRAINING_ROWS, replace=False)


class EnsembleSelection(BlendObjective):
    """Chooses the members and weights of a stack on any subset of the tested rows."""

    def __init__(self, job: BlendJob, plan: Plan, rows: Rows) -> None:
        super().__init__(plan, rows)
        self.job = job

    def select(self, train: np.ndarray, is_final: bool = False) -> tuple[Weights, list[np.ndarray]]:
        """Return the weights chosen on `train`, and every candidate's calibrated output for all rows."""
        job, train = self.job, self.sample(train)
        outputs = [self.output(prediction, train) for prediction in job.pool]
        if not self.row_weights[train].any():
            slots = job.slots[:MEMBERS_OF_FIRST_FOLD] if job.max_members else job.slots
            first = [slot.rivals[0] for slot in slots]
            return dict.fromkeys(first, 1 / len(first)), outputs
        loss = self.loss(outputs, train)
        losses = loss.by_model.astype(np.float32)  # or rounding would order equal models
        if job.max_members:
            chosen = (min(slot.rivals, key=losses.__getitem__) for slot in job.slots)
            ranked = sorted(chosen, key=losses.__getitem__)
            methods = {
                rival for slot in job.slots if slot.is_method and job.top == "vote" for rival in slot.rivals
            }
            kept = [member for member in ranked if member in methods][:METHODS_IN_A_VOTE]
            members = list(dict.fromkeys([*kept, *ranked]))[: job.max_members]
        else:
            members = list(dict.fromkeys(self._member_for(slot, train, is_final) for slot in job.slots))
        weights = self._fit_weights(loss.among(members), len(train))
        return {member: float(w) for member, w in zip(members, weights, strict=True) if w > 0}, outputs

    def tune_decision(
        self, probabilities: np.ndarray, train: np.ndarray
    ) -> tuple[dict[str, float], np.ndarray]:
        """Return the rule that scores best on the rows `train`, and the class that it gives each row.

        The likeliest class is best under accuracy, but F1 needs more of the rare ones, and quadratic kappa
        the one nearest to the expected position. That one is also the only choice that is monotonic.
        """
        from spotcheck.runtime.estimators.ensembles import choose_classes

        sizes, rules = np.bincount(self.y_true[train], minlength=self.n_classes), [dict[str, float]()]
        if self.metric is QUADRATIC_KAPPA or (self.n_classes > 2 and self.plan.problem.is_monotone):
            rules = [{"stretch": stretch} for stretch in STRETCHES]
        elif (
            self.plan.imbalanced
            and self.metric.needs == "values"
            and self.metric.name not in ("accuracy", COST.name)
        ):
            rules += [{"balance": balance} for balance in BALANCES]
        choices = [(rule, choose_classes(probabilities, sizes, **rule)) for rule in rules]
        if len(choices) == 1 or not len(train):
            return choices[0]
        return max(choices, key=lambda choice: self._score(Prediction(choice[1]), train))

    def importances(self, members: list[int]) -> Weights:
        """Return each member's share of XGBoost's gain on the stored predictions, for display only."""
        from spotcheck.catalog.build import build_estimator
        from spotcheck.catalog.families import family_named
        from spotcheck.catalog.family import Shape

        task, train = TASKS[self.plan.task], self.sample(np.arange(len(self.y_true)))
        inputs = np.hstack([self.output(self.job.pool[member], train)[train] for member in members])
        shape = Shape(task.learner, len(inputs), inputs.shape[1], self.n_classes, self.plan.seed)
        params = XGB_META_PARAMS | self.job.params | {"importance_type": "total_gain", "booster": "gbtree"}
        encoding = self.plan.target_encoding(self.rows).take(self.rows.tested[train])
        # The meta-model sees its inputs encoded as the target is.
        X = np.column_stack([encoding.encode(column) for column in inputs.T])
        y = task.encode(encoding.encode(self.y_true[train]))[0]
        model = build_estimator(family_named(XGB), params, shape)
        model = model.fit(X, y, sample_weight=self.row_weights[train])
        gains = model.feature_importances_.reshape(len(members), -1).sum(axis=1) + 1e-9
        return dict(zip(members, map(float, gains / gains.sum()), strict=True))

    def _member_for(self, slot: MemberSlot, train: np.ndarray, is_final: bool) -> int:
        if is_final and slot.named is not None:
            return slot.named
        return max(slot.rivals, key=lambda rival: self._score(self.job.pool[rival], train))

    def _score(self, prediction: Prediction, train: np.ndarray) -> float:
        """Return the run's metric on these rows, signed so that greater is better."""
        scores = self.plan.score([self.metric], self.rows, self.rows.tested[train], prediction.take(train))
        value = scores.get(self.metric.name)
        return -np.inf if value is None else self.metric.sign * value

    def _fit_weights(self, loss: BlendLoss, rows: int) -> np.ndarray:
        if self.job.top == "greedy":
            return greedy_weights(loss, rows, **self.job.params)
        if self.job.top == "linear":
            return linear_weights(loss, **self.job.params)
        return np.full(len(loss.outputs), 1 / len(loss.outputs))


def calibrated(
    decisions: np.ndarray, y_true: np.ndarray, train: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return probabilities for all rows, by Platt scaling of each class, fitted on the rows `train`."""
    codes = np.arange(decisions.shape[1]) if decisions.shape[1] > 2 else np.array([1])
    scores = decisions[:, codes].astype(float)
    curves = _platt(scores, scores[train], y_true[train, None] == codes, weights[train])
    return np.hstack([1 - curves, curves]) if len(codes) == 1 else curves / curves.sum(axis=1, keepdims=True)


def _platt(scores: np.ndarray, train_scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit a sigmoid to each column of the training scores and labels, and apply it to that of `scores`.

    This is the fit inside CalibratedClassifierCV, which the exported stack uses. That class takes one column
    at a time, which is too slow here, so Newton's method takes them all at once.
    """
    from scipy.special import expit

    if not weights.any():
        return expit(scores)
    positives, negatives = weights @ y, weights @ ~y
    targets = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    center, spread = train_scores.mean(axis=0), train_scores.std(axis=0) + 1e-300
    x, slope, intercept = (train_scores - center) / spread, np.zeros(y.shape[1]), np.zeros(y.shape[1])
    for _ in range(MAX_NEWTON_STEPS):
        fitted = expit(slope * x + intercept)
        errors, variances = fitted - targets, fitted * (1 - fitted)
        g1, g0 = weights @ (errors * x), weights @ errors
        h11, h10, h00 = (weights @ (variances * x**power) for power in (2, 1, 0))
        determinant = np.maximum(h11 * h00 - h10**2, 1e-300)
        steps = (h00 * g1 - h10 * g0) / determinant, (h11 * g0 - h10 * g1) / determinant
        slope, intercept = slope - steps[0], intercept - steps[1]
        if not np.abs(steps).max() > 1e-6:
            break
    # A falling curve would make a bad model look good.
    is_useless = ~(slope > 0) | y.all(axis=0) | ~y.any(axis=0)
    with np.errstate(all="ignore"):
        curves = expit(slope * (scores - center) / spread + intercept).clip(1e-13)
    return np.where(is_useless, (positives / weights.mean() + 1) / (len(y) + 2), curves)
