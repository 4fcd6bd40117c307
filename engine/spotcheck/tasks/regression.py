"""Predicting a number, and the metrics of its errors."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.tasks.metric import Metric, Outcome, Prediction
from spotcheck.tasks.task import Task

ROWS_TO_SEE_SPREAD = 5


def _errors(outcome: Outcome) -> np.ndarray:
    return outcome.y_true - outcome.prediction.values


def _mse(outcome: Outcome) -> np.ndarray:
    return outcome.mean(outcome.shared(_errors) ** 2)


def _mae(outcome: Outcome) -> np.ndarray:
    return outcome.mean(np.abs(outcome.shared(_errors)))


def _variance(outcome: Outcome, values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    square = outcome.mean(centred**2)
    variance = square - outcome.mean(centred) ** 2
    return np.where(variance > 1e-12 * square, variance, 0.0)  # rounding must not pass for spread


def _r2(outcome: Outcome) -> np.ndarray:
    return 1 - _mse(outcome) / _variance(outcome, outcome.y_true)


def _explained_variance(outcome: Outcome) -> np.ndarray:
    return 1 - _variance(outcome, outcome.shared(_errors)) / _variance(outcome, outcome.y_true)


def _median_error(outcome: Outcome) -> np.ndarray:
    sizes = np.abs(outcome.shared(_errors))
    order = np.argsort(sizes)
    reached = np.cumsum(outcome.weights[:, order], axis=1)
    half = reached[:, -1:] / 2
    lower, upper = (reached >= half).argmax(axis=1), (reached > half).argmax(axis=1)
    return np.where(half[:, 0] > 0, (sizes[order][lower] + sizes[order][upper]) / 2, np.nan)


def _max_error(outcome: Outcome) -> np.ndarray:
    largest = np.where(outcome.weights > 0, np.abs(outcome.shared(_errors)), -np.inf)
    return largest.max(axis=1)


def _msle(outcome: Outcome) -> np.ndarray:
    # The target is never negative here, so a negative prediction counts as 0.
    predicted = np.maximum(outcome.prediction.values, 0)
    return outcome.mean((np.log1p(outcome.y_true) - np.log1p(predicted)) ** 2)


def _mape(outcome: Outcome) -> np.ndarray:
    return outcome.mean(np.abs(outcome.shared(_errors) / outcome.y_true))


def _refuse_negative(target: np.ndarray) -> str | None:
    return "it needs a target with no negative values" if (target < 0).any() else None


def _refuse_zero(target: np.ndarray) -> str | None:
    return "it divides by the target, which is 0 in some rows" if (target == 0).any() else None


def _error(name: str, description: str, compute: Callable[[Outcome], np.ndarray], *aliases: str) -> Metric:
    return Metric(name, description, compute, False, unit_scale=False, aliases=aliases)


RMSE = _error("rmse", "Root mean squared error", lambda o: np.sqrt(_mse(o)), "root_mean_squared_error")
MEDIAN = _error("median_error", "Median absolute error", _median_error, "median_absolute_error", "medae")
MSLE = _error("msle", "Mean squared error of logarithms", _msle, "mean_squared_log_error")
RMSLE = _error("rmsle", "The root of msle", lambda o: np.sqrt(_msle(o)), "root_mean_squared_log_error")
MAPE = _error("mape", "Mean error as a share of the target", _mape, "mean_absolute_percentage_error")

METRICS = (
    replace(RMSE, least_rows=ROWS_TO_SEE_SPREAD),
    Metric("r2", "The share of variance explained; 0 is the mean's", _r2, least_rows=ROWS_TO_SEE_SPREAD),
    _error("mae", "Mean absolute error", _mae, "mean_absolute_error"),
    _error("mse", "Mean squared error", _mse, "mean_squared_error"),
    replace(MEDIAN, least_rows=ROWS_TO_SEE_SPREAD),
    replace(MAPE, refusal=_refuse_zero),
    replace(MSLE, refusal=_refuse_negative),
    replace(RMSLE, refusal=_refuse_negative, least_rows=ROWS_TO_SEE_SPREAD),
    Metric(
        "explained_variance",
        "Like r2, but blind to a constant offset",
        _explained_variance,
        least_rows=ROWS_TO_SEE_SPREAD,
    ),
    replace(_error("max_error", "The largest absolute error", _max_error), least_rows=ROWS_TO_SEE_SPREAD),
)


class Regression(Task):
    name = "regression"
    description = "Predict a number"
    learner = "regressor"
    has_classes = False
    metrics = METRICS

    def default_metric(self, imbalanced: bool) -> str:
        return "rmse"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "rmse" if first == "r2" else "r2"

    def predict(self, model: Any, inputs: Any, classes: np.ndarray | None, n_classes: int) -> Prediction:
        values = np.asarray(model.predict(inputs), dtype=float).ravel()
        with np.errstate(over="ignore"):
            if not np.isfinite(np.square(values).sum()):
                raise ValueError("It predicted values that are missing or too large to score.")
        return Prediction(values)

    def guess(self, target: np.ndarray, rows: int, n_classes: int) -> Prediction:
        return Prediction(np.full(rows, target.mean()))
