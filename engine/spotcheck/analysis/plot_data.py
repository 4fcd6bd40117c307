"""What is asked about some models, and the stored predictions that answer it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Leaderboard, Origin, Row
from spotcheck.resampling.resampling import Rows
from spotcheck.store.results import Entry
from spotcheck.store.specs import InspectSpec
from spotcheck.tasks.metric import Metric, Prediction, concatenate, over_folds
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import OWN, Goal, Threshold

Numbers = dict[str, Any]
MISSING = "(missing)"


@dataclass(frozen=True)
class PlotRequest:
    plot: str = "summary"
    models: tuple[str, ...] = ()  # none means the winner
    on_holdout: bool = False
    metric: str | None = None
    label: str | None = None  # the class that is set against the rest
    by: str | None = None
    row: int | None = None  # counted from 1
    series: str | None = None
    param: str | None = None
    threshold: str | None = None  # a number, or a goal such as "recall=0.95"
    cell: tuple[str, str] | None = None  # an actual and a predicted class
    shares: bool = False
    top: int = 10


@dataclass(frozen=True, eq=False)
class TestedRows:
    """Rows beside what was predicted for them by a fit that had not seen them."""

    positions: np.ndarray  # in the Dataset
    splits: np.ndarray
    y_true: np.ndarray
    prediction: Prediction
    weights: np.ndarray

    def take(self, which: np.ndarray) -> "TestedRows":
        return TestedRows(
            self.positions[which],
            self.splits[which],
            self.y_true[which],
            self.prediction.take(which),
            self.weights[which],
        )


@dataclass(frozen=True, eq=False)
class InspectedModel:
    entry: Entry
    row: Row
    folds: tuple[TestedRows, ...] = ()  # those finished so far, or the holdout alone
    goal: Goal = OWN
    threshold: Threshold | None = None  # which the predictions of `folds` follow
    origin: Origin | None = None  # of the goal; None where the question brought its own
    refits: Any = None  # the result of the step that the plot needs

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def every(self) -> TestedRows:
        joined = (np.concatenate([getattr(f, name) for f in self.folds]) for name in ARRAYS)
        positions, splits, y_true, weights = joined
        return TestedRows(
            positions, splits, y_true, concatenate([fold.prediction for fold in self.folds]), weights
        )

    @cached_property
    def once(self) -> TestedRows:
        """Each row's first prediction, in the table's order: repeated folds must not count a row twice."""
        return self.every.take(np.unique(self.every.positions, return_index=True)[1])


ARRAYS = ("positions", "splits", "y_true", "weights")


@dataclass(frozen=True, eq=False)
class PlotData:
    question: PlotRequest
    board: Leaderboard
    rows: Rows
    models: tuple[InspectedModel, ...]
    read_columns: Callable[[Sequence[str]], pd.DataFrame] = field(repr=False)
    result_of: Callable[[InspectSpec], Any] = field(repr=False)  # None where its fits have not been made

    @property
    def plan(self) -> Plan:
        return self.board.plan

    @property
    def task(self) -> Task:
        return self.board.task

    @property
    def metric(self) -> Metric:
        return self.board.ranked_by

    @property
    def model(self) -> InspectedModel:
        return self.models[0]

    @property
    def positive(self) -> int:
        """The code of the class that is set against the rest."""
        return class_code(self.plan, self.question.label)

    @property
    def explained(self) -> str | None:
        """The class or target that is named for an explanation. A wrong name is refused before any fit."""
        name, labels = self.question.label, self.plan.schema.labels
        if self.task.learner != "classifier":
            labels = {}
        known = [
            *self.plan.targets,
            *self.plan.schema.tags,
            *(label for own in labels.values() for label in own),
        ]
        if name and name not in (
            *known,
            *(f"{target}={label}" for target in labels for label in labels[target]),
        ):
            raise unknown_name("class or target", name, known, "this run")
        return name

    def score(self, tested: TestedRows, metric: Metric | None = None) -> float | None:
        metric = metric or self.metric
        return self.plan.score([metric], self.rows, tested.positions, tested.prediction).get(metric.name)

    def run_scores(self, metrics: Sequence[str]) -> dict[str, float | None]:
        """Return the model's scores at its threshold, each computed as the leaderboard computes it."""
        parts = [self.model.every] if self.plan.scheme.pooled else self.model.folds
        by_fold = [self.plan.score(metrics, self.rows, part.positions, part.prediction) for part in parts]
        return {name: over_folds(name, [scores.get(name) for scores in by_fold]) for name in metrics}

    def refuse_pooling(self) -> None:
        if self.plan.scheme.pooled and not self.question.on_holdout:
            raise SpotcheckError(
                f"{self.question.plot} ranks the rows of each fold, and these folds are too small for that."
                " Run again with --cv stratified."
            )


def class_code(plan: Plan, label: str | None) -> int:
    """By default, that of the positive class, or else of the first."""
    if label is None:
        return 1 if plan.positive is not None else 0
    if label not in plan.labels:
        raise unknown_name("class", label, plan.labels, plan.targets[0])
    return plan.labels.index(label)


def mean_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def spread_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.std(known)) if len(known) > 1 else None


def as_json(value: Any) -> Any:
    """Arrays become lists, and a number that is not finite becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
