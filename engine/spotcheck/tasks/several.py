"""What the tasks with several targets share. Truth and predictions have a column for each target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.tasks.metric import Metric, Outcome, unweighted
from spotcheck.tasks.prediction import Prediction
from spotcheck.tasks.task import OF_TARGET, Scores, Task


class SeveralTargets(Task):
    has_classes = False
    has_several_targets = True
    can_stack = False
    output = "columns"

    def score_each(self, metric: Metric, truth: np.ndarray, prediction: Prediction) -> list[float | None]:
        scores = (float(metric.draws(one)[0]) for one in each_target(unweighted(truth, prediction, 0)))
        return [None if np.isnan(score) else score for score in scores]

    def score_targets(self, names: Sequence[str], truth: np.ndarray, prediction: Prediction) -> Scores:
        scores = self.score_each(self.by_target[0], truth, prediction)
        return {OF_TARGET + name: score for name, score in zip(names, scores, strict=True)}

    def guess(self, target: np.ndarray, rows: int, classes: int) -> Prediction:
        return Prediction(np.tile([np.bincount(column).argmax() for column in target.T], (rows, 1)))


def each_target(outcome: Outcome) -> list[Outcome]:
    """Probabilities, where there are any, are those of each target's positive class."""
    values, chances = outcome.prediction.values, outcome.prediction.probabilities
    outcomes = []
    for at, truth in enumerate(outcome.truth.T):
        table = None if chances is None else np.column_stack([1 - chances[:, at], chances[:, at]])
        classes = 0 if truth.dtype.kind == "f" else int(max(1, truth.max(), values[:, at].max())) + 1
        outcomes.append(Outcome(truth, Prediction(values[:, at], table), outcome.weights, classes))
    return outcomes


def over_targets(metric: Metric, **changes: Any) -> Metric:
    """The plain mean over the targets for which the rows define the score."""

    def compute(outcome: Outcome) -> np.ndarray:
        scores = np.array([metric.draws(one) for one in outcome.shared(each_target)])
        return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)

    description = f"{metric.description}; the mean over targets"
    return replace(metric, compute=compute, description=description, uses_positive=False, **changes)


def all_right(name: str, *aliases: str) -> Metric:
    def compute(outcome: Outcome) -> np.ndarray:
        return outcome.mean((outcome.truth == outcome.prediction.values).all(axis=1).astype(float))

    return Metric(name, "The share of rows with every target right", compute, aliases=aliases)


def pick(metrics: tuple[Metric, ...], *names: str) -> tuple[Metric, ...]:
    by_name = {metric.name: metric for metric in metrics}
    return tuple(by_name[name] for name in names)
