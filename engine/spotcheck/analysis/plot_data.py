"""The inputs of a plot: the request, and the stored predictions of the models that it names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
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
    """A request for a plot: its name, its models and its settings."""

    plot: str = "summary"
    models: tuple[str, ...] = ()  # none means the winner
    on_holdout: bool = False
    metric: str | None = None
    label: str | None = None  # the class that is set against the rest
    by: str | None = None
    row: int | None = None  # counted from 1
    changes: tuple[str, ...] = ()  # to that row, as COLUMN=VALUE
    flip: bool = False
    series: str | None = None
    param: str | None = None
    threshold: str | None = None  # a number, or a goal such as "recall=0.95"
    cell: tuple[str, str] | None = None  # an actual and a predicted class
    shares: bool = False
    top: int = 10


@dataclass(frozen=True, eq=False)
class TestedRows:
    """Rows with their targets, and their predictions by a fit that had not seen them."""

    positions: np.ndarray  # in the Dataset
    splits: np.ndarray
    y_true: np.ndarray
    prediction: Prediction
    weights: np.ndarray

    def take(self, indices: np.ndarray) -> "TestedRows":
        return TestedRows(
            self.positions[indices],
            self.splits[indices],
            self.y_true[indices],
            self.prediction.take(indices),
            self.weights[indices],
        )


@dataclass(frozen=True, eq=False)
class InspectedModel:
    """A model with its leaderboard row, its stored predictions and any refits that a plot needs."""

    entry: Entry
    row: Row
    folds: tuple[TestedRows, ...] = ()  # those finished so far, or the holdout alone
    goal: Goal = OWN
    threshold: Threshold | None = None  # already applied to the predictions in `folds`
    origin: Origin | None = None  # where the goal came from; None if the request gave it
    refits: Any = None  # the result of the step that the plot needs

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def every(self) -> TestedRows:
        """The predictions of all folds, concatenated."""
        names = ("positions", "splits", "y_true", "weights")
        arrays = {name: np.concatenate([getattr(fold, name) for fold in self.folds]) for name in names}
        return TestedRows(prediction=concatenate([fold.prediction for fold in self.folds]), **arrays)

    @cached_property
    def once(self) -> TestedRows:
        """Each row's first prediction, in table order, so that repeated folds count no row twice."""
        return self.every.take(np.unique(self.every.positions, return_index=True)[1])


@dataclass(frozen=True, eq=False)
class PlotData:
    """All that a plot is computed from: the request, the run's results and the inspected models."""

    question: PlotRequest
    board: Leaderboard
    rows: Rows
    models: tuple[InspectedModel, ...]
    read_dataset: Callable[[Sequence[str]], Dataset] = field(repr=False)
    result_of: Callable[[InspectSpec], Any] = field(repr=False)  # returns None until the spec's fits are made
    next_steps: Callable[[str], pd.DataFrame] = field(repr=False)  # a model's forecast, with any interval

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
        """The class or target to explain, if one is named. An unknown name is refused before any fit."""
        name, labels = self.question.label, self.plan.schema.labels
        if self.task.learner != "classifier":
            labels = {}
        classes = [(target, label) for target in labels for label in labels[target]]
        known = [*self.plan.targets, *self.plan.schema.tags, *(label for _, label in classes)]
        qualified = [f"{target}={label}" for target, label in classes]
        if name and name not in known + qualified:
            raise unknown_name("class or target", name, known, "this run")
        return name

    def read_columns(self, names: Sequence[str]) -> pd.DataFrame:
        return self.read_dataset(names).frame

    def score(self, tested: TestedRows, metric: Metric | None = None) -> float | None:
        """Score these rows together, by default with the leaderboard's metric."""
        metric = metric or self.metric
        return self.plan.score([metric], self.rows, tested.positions, tested.prediction).get(metric.name)

    def run_scores(self, metrics: Sequence[str]) -> dict[str, float | None]:
        """Return the model's scores at its threshold, each computed as the leaderboard computes it."""
        parts = [self.model.every] if self.plan.scheme.pooled else self.model.folds
        by_fold = [self.plan.score(metrics, self.rows, part.positions, part.prediction) for part in parts]
        return {name: over_folds(name, [scores.get(name) for scores in by_fold]) for name in metrics}

    def check_not_pooled(self) -> None:
        """Raise an error if the folds are too small for their rows to be ranked fold by fold."""
        if self.plan.scheme.pooled and not self.question.on_holdout:
            raise SpotcheckError(
                f"{self.question.plot} ranks the rows of each fold, and these folds are too small for that."
                " Run again with --cv stratified."
            )


def class_code(plan: Plan, label: str | None) -> int:
    """Return the code of a class, by default that of the positive class, or else of the first."""
    if label is None:
        return 1 if plan.positive is not None else 0
    if label not in plan.labels:
        raise unknown_name("class", label, plan.labels, plan.targets[0])
    return plan.labels.index(label)


def mean_of(values: Sequence[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def std_of(values: Sequence[float | None]) -> float | None:
    """Return the standard deviation of the values that are not None, or None for fewer than two."""
    known = [value for value in values if value is not None]
    return float(np.std(known)) if len(known) > 1 else None


def as_json(value: Any) -> Any:
    """Convert a value to JSON types. Arrays become lists, and non-finite numbers become None."""
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
