"""A stack from stored predictions. Each fold's members, calibration and weights are chosen without it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spotcheck.catalog.recipe import XGB, XGB_ON_TOP
from spotcheck.execution.weights import calibrated, greedy_weights, linear_weights, with_ridge_penalty
from spotcheck.planning.plan import Plan, Rows
from spotcheck.tasks.metric import Prediction

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache

MAX_TRAINING_ROWS = 20_000
PARTS = 10  # where the folds themselves cannot serve
MEMBERS_OF_FIRST_FOLD = 4  # for the first fold in time, which has no earlier one to learn from

Weights = dict[int, float]  # by place in the pool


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
    seats: tuple[MemberSlot, ...]  # the likeliest first
    most: int | None  # seats to fill; None for all, when the user chose them
    top: str
    params: dict[str, Any]
    metrics: tuple[str, ...]

    def run(self, bench: "FoldCache") -> Blend:
        rows, n_classes = bench.table.rows, len(bench.plan.labels)
        y_true = rows.target[np.concatenate([split.test for split in rows.splits])]
        chooser, everything = EnsembleSelection(self, bench, y_true), np.arange(len(y_true))
        final = chooser.choose(everything, is_final=True)[0]
        if self.top == XGB:
            by_fold = [chooser.choose(learnt)[0] for _, learnt in _by_fold(rows)]
            return Blend(chooser.importances(list(final)), by_fold, [], [])
        blended = np.zeros((len(y_true), n_classes or 1))
        for scored, learnt in parts(bench.plan, rows):
            weights, outputs = chooser.choose(learnt)
            blended[scored] = sum(weight * outputs[member][scored] for member, weight in weights.items())
        codes = blended.argmax(axis=1).astype(np.min_scalar_type(n_classes))
        whole = Prediction(codes, blended) if n_classes else Prediction(blended[:, 0])
        folds, metrics = _places(rows), bench.metrics(self.metrics)
        scores = [bench.task.score(metrics, y_true[fold], whole.take(fold), n_classes) for fold in folds]
        return Blend(final, [], [whole.take(fold) for fold in folds], scores)


class EnsembleSelection:
    def __init__(self, job: BlendJob, bench: "FoldCache", y_true: np.ndarray) -> None:
        self.job, self.bench, self.y_true = job, bench, y_true
        self.n_classes, self.metric = len(bench.plan.labels), bench.task.metric(bench.plan.metric)
        self.wanted = np.eye(self.n_classes)[y_true] if self.n_classes else y_true[:, None]

    def choose(self, learnt: np.ndarray, is_final: bool = False) -> tuple[Weights, list[np.ndarray]]:
        """The weights that these rows suggest, and every candidate's calibrated output for all rows."""
        job, learnt = self.job, self._sample(learnt)
        outputs = [self._output(prediction, learnt) for prediction in job.pool]
        if not len(learnt):
            first = [seat.rivals[0] for seat in job.seats[: job.most and MEMBERS_OF_FIRST_FOLD]]
            return dict.fromkeys(first, 1 / len(first)), outputs
        emphasis = self._emphasis(learnt)
        errors = np.array([((output[learnt] - self.wanted[learnt]) * emphasis).ravel() for output in outputs])
        losses = np.square(errors).sum(axis=1)
        if job.most:
            holders = (min(seat.rivals, key=losses.__getitem__) for seat in job.seats)
            members = sorted(holders, key=losses.__getitem__)[: job.most]
        else:
            members = list(dict.fromkeys(self._holder(seat, learnt, is_final) for seat in job.seats))
        weights = self._weigh(errors[members] @ errors[members].T / len(learnt), len(learnt))
        return {member: float(w) for member, w in zip(members, weights, strict=True) if w > 0}, outputs

    def importances(self, members: list[int]) -> Weights:
        """Each member's share of what XGBoost gains from the stored predictions. Shown, and never scored."""
        from spotcheck.catalog.build import build_estimator
        from spotcheck.catalog.families import family_named
        from spotcheck.catalog.family import Shape

        task, learnt = self.bench.task, self._sample(np.arange(len(self.y_true)))
        inputs = np.hstack([self._output(self.job.pool[member], learnt)[learnt] for member in members])
        shape = Shape(task.learner, len(inputs), inputs.shape[1], self.n_classes, self.bench.plan.seed)
        params = XGB_ON_TOP | self.job.params | {"importance_type": "total_gain", "booster": "gbtree"}
        top = build_estimator(family_named(XGB), params, shape).fit(
            inputs, self.bench.plan.encode(self.y_true[learnt])[0]
        )
        gains = top.feature_importances_.reshape(len(members), -1).sum(axis=1) + 1e-9
        return dict(zip(members, map(float, gains / gains.sum()), strict=True))

    def _holder(self, seat: MemberSlot, learnt: np.ndarray, is_final: bool) -> int:
        if is_final and seat.named is not None:
            return seat.named

        def score(rival: int) -> float:
            known = self.job.pool[rival].take(learnt)
            found = self.bench.task.score([self.metric], self.y_true[learnt], known, self.n_classes)
            value = found.get(self.metric.name)
            return -np.inf if value is None else self.metric.sign * value

        return max(seat.rivals, key=score)

    def _weigh(self, products: np.ndarray, rows: int) -> np.ndarray:
        if self.job.top == "greedy":
            return greedy_weights(with_ridge_penalty(products, rows), **self.job.params)
        if self.job.top == "linear":
            return linear_weights(products, **self.job.params)
        return np.full(len(products), 1 / len(products))

    def _output(self, prediction: Prediction, learnt: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            return prediction.values[:, None]
        if prediction.probabilities is not None:
            return prediction.probabilities
        assert prediction.decisions is not None
        return calibrated(prediction.decisions, self.y_true, learnt)

    def _emphasis(self, learnt: np.ndarray) -> Any:
        """Where the metric counts each class alike, so does the error."""
        if self.metric.name != "balanced_accuracy":
            return 1.0
        return (np.bincount(self.y_true[learnt])[self.y_true[learnt]] ** -0.5)[:, None]

    def _sample(self, learnt: np.ndarray) -> np.ndarray:
        if len(learnt) <= MAX_TRAINING_ROWS:
            return learnt
        return np.random.default_rng(self.bench.plan.seed).choice(learnt, MAX_TRAINING_ROWS, replace=False)


def parts(plan: Plan, rows: Rows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places among the joined folds: those to score, and those to learn from meanwhile."""
    if plan.scheme.count > 1 and not plan.scheme.pooled:
        yield from _by_fold(rows)
        return
    units = np.unique(_units(rows), return_inverse=True)[1]
    count = units.max() + 1
    order = units if plan.time_ordered else np.random.default_rng(plan.seed).permutation(count)[units]
    part = order * PARTS // count
    for number in np.unique(part):
        yield (
            np.flatnonzero(part == number),
            np.flatnonzero(part < number if plan.time_ordered else part != number),
        )


def _by_fold(rows: Rows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A fold learns from rows that its models were trained on. So not its own, its groups' or later ones."""
    tested = np.concatenate([split.test for split in rows.splits])
    for split, places in zip(rows.splits, _places(rows), strict=True):
        yield places, np.flatnonzero(np.isin(tested, split.train))


def _places(rows: Rows) -> list[np.ndarray]:
    ends = np.cumsum([len(split.test) for split in rows.splits])
    return np.split(np.arange(ends[-1]), ends[:-1])


def _units(rows: Rows) -> np.ndarray:
    tested = np.concatenate([split.test for split in rows.splits])
    return tested if rows.units is None else rows.units[tested]
