"""Predicting a number."""

from typing import Any

import numpy as np

from spotcheck.tasks import error_metrics
from spotcheck.tasks.prediction import Prediction
from spotcheck.tasks.task import Task


class Regression(Task):
    name = "regression"
    description = "Predict a number"
    learner = "regressor"
    has_classes = False
    metrics = error_metrics.METRICS

    def default_metric(self, imbalanced: bool) -> str:
        return "rmse"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "rmse" if first == "r2" else "r2"

    def predict(self, model: Any, inputs: Any, seen: np.ndarray | None, classes: int) -> Prediction:
        values = np.asarray(model.predict(inputs), dtype=float).ravel()
        with np.errstate(over="ignore"):
            if not np.isfinite(np.square(values).sum()):
                raise ValueError("It predicted values that are missing or too large to score.")
        return Prediction(values)

    def guess(self, target: np.ndarray, rows: int, classes: int) -> Prediction:
        return Prediction(np.full(rows, target.mean()))
