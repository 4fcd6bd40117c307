"""A stack from stored predictions. Each fold's members, calibration and weights are chosen without it.

Weights are never negative and sum to 1. Freer ones could read a scored fold's labels out of the other
folds' predictions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spotcheck.catalog.recipe import XGB, XGB_META_PARAMS
from spotcheck.fitting.cache import FoldCache
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS

MAX_TRAINING_ROWS = 20_000
MEMBERS_OF_FIRST_FOLD = 4  # for the first fold in time, which has no earlier one to learn from

Weights = dict[int, float]  # by place in the pool
GREEDY_ROUNDS = 40
MAX_GREEDY_MEMBERS = 12
RIDGE_PENALTY_ROWS = 80
MIN_WEIGHT = 0.005


@dataclass(frozen=True)
class MemberSlot:
    """One member, for which several candidates may compete. Numbers are places in the pool."""

    rivals: tuple[int, ...]
    named: int | None = None  # who holds it in the final stack, where the user said so


@dataclass(frozen=True)
class Blend:
    final: Weights  # chosen on all rows
    by_fold: list[Weights]
    predictions: list[Prediction]  # for each fold; none when a model on top needs refits
    scores: list[dict[str, float | None]]


@dataclass(frozen=True, eq=False)
class BlendJob:
    pool: tuple[Prediction, ...]  # each candidate's folds, joined
    slots: tuple[MemberSlot, ...]  # the likeliest first
    max_members: int | None  # slots to fill; None for all, when the user chose them
    top: str
    params: dict[str, Any]
    metrics: tuple[str, ...]

    def run(self, cache: FoldCache) -> Blend:
        plan, rows, n_classes = cache.plan, cache.rows, len(cache.plan.labels)
        y_true = rows.target[rows.tested]
        selection = EnsembleSelection(self, plan, rows)
        final = selection.choose(np.arange(len(y_true)), is_final=True)[0]
        if self.top == XGB:
            by_fold = [selection.choose(split.train)[0] for split in rows.cross_fit(by_fold=True)]
            return Blend(selection.importances(list(final)), by_fold, [], [])
        blended = np.zeros((len(y_true), n_classes or 1))
        for split in rows.cross_fit(by_fold=plan.scheme.has_scorable_folds):
            weights, outputs = selection.choose(split.train)
            blended[split.test] = sum(
                weight * outputs[member][split.test] for member, weight in weights.items()
            )
        codes = blended.argmax(axis=1).astype(np.min_scalar_type(n_classes))
        whole = Prediction(codes, blended) if n_classes else Prediction(blended[:, 0])
        scores = [plan.score(self.metrics, rows, rows.tested[fold], whole.take(fold)) for fold in rows.places]
        return Blend(final, [], [whole.take(fold) for fold in rows.places], scores)


class BlendErrors:
    """The errors that a blend lowers: of the values, or of the classes' probabilities."""

    def __init__(self, plan: Plan, rows: Rows) -> None:
        self.plan, self.rows = plan, rows
        self.y_true, self.row_weights = rows.target[rows.tested], rows.weights_of(rows.tested)
        self.n_classes, self.metric = len(plan.labels), TASKS[plan.task].metric(plan.metric)
        self.targets = np.eye(self.n_classes)[self.y_true] if self.n_classes else self.y_true[:, None]

    def output(self, prediction: Prediction, train: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            return prediction.values[:, None]
        if prediction.probabilities is not None:
            return np.asarray(prediction.probabilities, dtype=float)
        assert prediction.decisions is not None
        return calibrated(prediction.decisions, self.y_true, train, self.row_weights)

    def errors(self, output: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Weighted, to be squared. Where the metric counts each class alike, so do they."""
        weights, y_true = self.row_weights[train], self.y_true[train]
        if self.metric.name == "balanced_accuracy":
            weights = weights / np.maximum(np.bincount(y_true, weights)[y_true], np.finfo(float).tiny)
        if self.metric.name == "mase":
            weights = (
                weights * np.nan_to_num(self.rows.by_row["naive error"][self.rows.tested[train]] ** -2)
                + 1e-300
            )
        return ((output[train] - self.targets[train]) * np.sqrt(weights / weights.mean())[:, None]).ravel()

    def sample(self, train: np.ndarray) -> np.ndarray:
        if len(train) <= MAX_TRAINING_ROWS:
            return train
        return np.random.default_rng(self.plan.seed).choice(train, MAX_TRAINING_ROWS, replace=False)


class EnsembleSelection(BlendErrors):
    def __init__(self, job: BlendJob, plan: Plan, rows: Rows) -> None:
        super().__init__(plan, rows)
        self.job = job

    def choose(self, train: np.ndarray, is_final: bool = False) -> tuple[Weights, list[np.ndarray]]:
        """The weights that these rows suggest, and every candidate's calibrated output for all rows."""
        job, train = self.job, self.sample(train)
        outputs = [self.output(prediction, train) for prediction in job.pool]
        if not self.row_weights[train].any():
            first = [slot.rivals[0] for slot in job.slots[: job.max_members and MEMBERS_OF_FIRST_FOLD]]
            return dict.fromkeys(first, 1 / len(first)), outputs
        errors = np.array([self.errors(output, train) for output in outputs])
        losses = np.square(errors).sum(axis=1)
        if job.max_members:
            chosen = (min(slot.rivals, key=losses.__getitem__) for slot in job.slots)
            members = sorted(chosen, key=losses.__getitem__)[: job.max_members]
        else:
            members = list(dict.fromkeys(self._member_for(slot, train, is_final) for slot in job.slots))
        weights = self._weigh(errors[members] @ errors[members].T / len(train), len(train))
        return {member: float(w) for member, w in zip(members, weights, strict=True) if w > 0}, outputs

    def importances(self, members: list[int]) -> Weights:
        """Each member's share of what XGBoost gains from the stored predictions. Shown, and never scored."""
        from spotcheck.catalog.build import build_estimator
        from spotcheck.catalog.families import family_named
        from spotcheck.catalog.family import Shape

        task, train = TASKS[self.plan.task], self.sample(np.arange(len(self.y_true)))
        inputs = np.hstack([self.output(self.job.pool[member], train)[train] for member in members])
        y_true = self.y_true[train]
        shape = Shape(task.learner, len(inputs), inputs.shape[1], self.n_classes, self.plan.seed)
        params = XGB_META_PARAMS | self.job.params | {"importance_type": "total_gain", "booster": "gbtree"}
        if self.rows.anchors:  # as the model on top sees them
            anchors = self.rows.anchors.take(self.rows.tested[train])
            inputs, y_true = (
                np.column_stack([anchors.encode(own) for own in inputs.T]),
                anchors.encode(y_true),
            )
        top = build_estimator(family_named(XGB), params, shape).fit(
            inputs, self.plan.encode(y_true)[0], sample_weight=self.row_weights[train]
        )
        gains = top.feature_importances_.reshape(len(members), -1).sum(axis=1) + 1e-9
        return dict(zip(members, map(float, gains / gains.sum()), strict=True))

    def _member_for(self, slot: MemberSlot, train: np.ndarray, is_final: bool) -> int:
        if is_final and slot.named is not None:
            return slot.named

        def score(rival: int) -> float:
            known = self.job.pool[rival].take(train)
            found = self.plan.score([self.metric], self.rows, self.rows.tested[train], known)
            value = found.get(self.metric.name)
            return -np.inf if value is None else self.metric.sign * value

        return max(slot.rivals, key=score)

    def _weigh(self, products: np.ndarray, rows: int) -> np.ndarray:
        if self.job.top == "greedy":
            return greedy_weights(with_ridge_penalty(products, rows), **self.job.params)
        if self.job.top == "linear":
            return linear_weights(products, **self.job.params)
        return np.full(len(products), 1 / len(products))


def greedy_weights(products: np.ndarray, rounds: int = GREEDY_ROUNDS) -> np.ndarray:
    """Caruana and others (2004). `products[i, j]` is the mean product of two members' errors."""
    counts, best, least = np.zeros(len(products)), np.zeros(len(products)), np.inf
    for size in range(1, rounds + 1):
        shared = products @ counts
        losses = (counts @ shared + 2 * shared + products.diagonal()) / size**2
        if np.count_nonzero(counts) == MAX_GREEDY_MEMBERS:
            losses[counts == 0] = np.inf
        counts[losses.argmin()] += 1
        if losses.min() < least * (1 - 1e-9):
            best, least = counts / size, losses.min()
    return best


def with_ridge_penalty(products: np.ndarray, rows: int) -> np.ndarray:
    """Adds a cost for leaning on one member, whose lead on few rows is partly luck.

    The cost is a share of the best member's error, so one that is far ahead keeps its weight.
    """
    return products + np.eye(len(products)) * products.diagonal().min() * RIDGE_PENALTY_ROWS / rows


def linear_weights(products: np.ndarray, shrinkage: float = 0.0) -> np.ndarray:
    """The least squared error; `shrinkage` then moves them that share of the way to equal."""
    from scipy.optimize import nnls

    sizes, directions = np.linalg.eigh(
        products / max(products.diagonal().min(), 1e-12 * products.max(), 1e-300)
    )
    root = np.sqrt(sizes.clip(0))[:, None] * directions.T
    # The last row asks for a sum of 1. Missing that only scales the answer.
    system, targets = np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1)
    weights = nnls(system, targets, maxiter=100 * len(root))[0]
    weights[weights < MIN_WEIGHT * weights.max()] = 0
    return (1 - shrinkage) * weights / weights.sum() + shrinkage / len(weights)


def calibrated(
    decisions: np.ndarray, y_true: np.ndarray, train: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Probabilities for all rows, by Platt scaling for each class, fitted on the rows `train`."""
    n_classes = decisions.shape[1]
    curves = np.column_stack(
        [
            _platt(
                decisions[:, code].astype(float),
                decisions[train, code].astype(float),
                y_true[train] == code,
                weights[train],
            )
            for code in ([1] if n_classes == 2 else range(n_classes))
        ]
    )
    return (
        np.column_stack([1 - curves, curves])
        if n_classes == 2
        else curves / curves.sum(axis=1, keepdims=True)
    )


def _platt(scores: np.ndarray, known: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fit inside CalibratedClassifierCV, which the exported stack uses. Through that class it is slow."""
    from scipy.special import expit
    from sklearn.calibration import _sigmoid_calibration

    if not weights.any():
        return expit(scores)
    slope, intercept = _sigmoid_calibration(known, hits.astype(int), weights)
    if slope >= 0 or hits.all() or not hits.any():  # a falling curve would make a bad model look good
        return np.full(len(scores), (weights @ hits / weights.mean() + 1) / (len(hits) + 2))
    return expit(-(slope * scores + intercept)).clip(1e-13)
