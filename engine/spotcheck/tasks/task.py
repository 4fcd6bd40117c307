"""What every kind of question must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.tasks.metric import Metric, Outcome, unweighted
from spotcheck.tasks.prediction import Prediction


class Task(ABC):
    name: str
    description: str
    learner: str  # which of a family's estimators it uses
    has_classes: bool
    metrics: tuple[Metric, ...]

    def __init__(self) -> None:
        self._from_runs: dict[str, Metric] = {}

    @abstractmethod
    def default_metric(self, imbalanced: bool) -> str: ...

    @abstractmethod
    def second_metric(self, first: str, imbalanced: bool) -> str:
        """The score worth showing beside `first`."""

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The target as one fit is given it, and the classes that its codes stand for."""
        return target, None

    @abstractmethod
    def predict(self, model: Any, inputs: Any, seen: np.ndarray | None, classes: int) -> Prediction: ...

    @abstractmethod
    def guess(self, target: np.ndarray, rows: int, classes: int) -> Prediction:
        """The best prediction that looks at no feature."""

    def metric(self, name: str) -> Metric:
        wanted = name.strip().lower().removeprefix("neg_")
        for metric in self.metrics:
            if wanted == metric.name or wanted in metric.aliases:
                return metric
        if wanted in self._from_runs:
            return self._from_runs[wanted]
        raise unknown_name("metric", name, [metric.name for metric in self.metrics], f"a {self.name} task")

    def know_of_metric(self, name: str, greater_is_better: bool) -> None:
        """A run's cached scores under a plugin's metric can be shown without the plugin."""

        def refuse(outcome: Outcome) -> np.ndarray:
            raise SpotcheckError(f"The metric {name} comes from a plugin. Name its file with --plugin.")

        self._from_runs[name] = Metric(name, "From a plugin", refuse, greater_is_better, unit_scale=False)

    def score(
        self, metrics: Iterable[Metric], truth: np.ndarray, prediction: Prediction, classes: int
    ) -> dict[str, float | None]:
        """A metric that needs an output the model lacks is left out; one the rows do not define is None."""
        outcome = unweighted(truth, prediction, classes)
        scores = {m.name: float(m.draws(outcome)[0]) for m in metrics if m.can_score(prediction)}
        return {name: None if np.isnan(score) else score for name, score in scores.items()}
