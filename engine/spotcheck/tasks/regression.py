"""The regression task and its metrics."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.tasks.metric import NON_NEGATIVE, UP_TO_ONE, Metric, Outcome, Prediction, RowLoss
from spotcheck.tasks.task import Task

MIN_ROWS_FOR_VARIANCE = 5
SCALED_ERRORS = {
    "mase": "Mean absolute error, scaled for each series",
    "rmsse": "Root mean squared error, scaled for each series",
}


def _residuals(outcome: Outcome) -> np.ndarray:
    return outcome.y_true - outcome.prediction.values


def _mse(outcome: Outcome) -> np.ndarray:
    return outcome.mean(outcome.shared(_residuals) ** 2)


def _absolute_error(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    return np.abs(y_true - y_pred)


def _mean_of(row_loss: RowLoss) -> Callable[[Outcome], np.ndarray]:
    return lambda outcome: outcome.mean(row_loss(outcome.y_true, outcome.prediction.values))


def _variance(outcome: Outcome, values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    square = outcome.mean(centred**2)
    variance = square - outcome.mean(centred) ** 2
    return np.where(variance > 1e-12 * square, variance, 0.0)  # rounding error is not variance


def _r2(outcome: Outcome) -> np.ndarray:
    return 1 - _mse(outcome) / _variance(outcome, outcome.y_true)


def _explained_variance(outcome: Outcome) -> np.ndarray:
    return 1 - _variance(outcome, outcome.shared(_residuals)) / _variance(outcome, outcome.y_true)


def _median_error(outcome: Outcome) -> np.ndarray:
    return _median(outcome, np.abs(outcome.shared(_residuals)))


def _median(outcome: Outcome, values: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    cumulative = np.cumsum(outcome.weights[:, order], axis=1)
    half = cumulative[:, -1:] / 2
    lower, upper = (cumulative >= half).argmax(axis=1), (cumulative > half).argmax(axis=1)
    return np.where(half[:, 0] > 0, (values[order][lower] + values[order][upper]) / 2, np.nan)


def _max_error(outcome: Outcome) -> np.ndarray:
    largest = np.where(outcome.weights > 0, np.abs(outcome.shared(_residuals)), -np.inf)
    return largest.max(axis=1)


def _squared_log_error(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    # The target is never negative here, so a negative prediction counts as 0.
    return (np.log1p(y_true) - np.log1p(np.maximum(y_pred, 0))) ** 2


def _relative_error(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    return np.abs((y_true - y_pred) / y_true)


def _d2_absolute_error(outcome: Outcome) -> np.ndarray:
    from_median = np.abs(outcome.y_true - _median(outcome, outcome.y_true)[:, None])
    null_error = (outcome.weights * from_median).sum(axis=1)
    return 1 - MAE.compute(outcome) * outcome.weights.sum(axis=1) / null_error


def _above_zero(y_pred: np.ndarray) -> np.ndarray:
    # A deviance is infinite at a prediction of 0, and a fold without a score would drop out of the mean.
    return np.maximum(y_pred, np.finfo(float).eps)


def _poisson_deviance(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    y_pred = _above_zero(y_pred)
    return 2 * (y_true * np.log(np.where(y_true > 0, y_true / y_pred, 1)) - y_true + y_pred)


def _tweedie_deviance(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    root = np.sqrt(_above_zero(y_pred))
    return 4 * (np.sqrt(y_true) - root) ** 2 / root


def _gamma_deviance(y_true: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
    ratio = y_true / _above_zero(y_pred)
    return 2 * (ratio - np.log(ratio) - 1)


def _refuse_negative(target: np.ndarray) -> str | None:
    return "it needs a target with no negative values" if (target < 0).any() else None


def _refuse_unless_positive(target: np.ndarray) -> str | None:
    return "it needs a target that is above 0 in every row" if (target <= 0).any() else None


def _refuse_zero(target: np.ndarray) -> str | None:
    return "it divides by the target, which is 0 in some rows" if (target == 0).any() else None


def _refuse_without_horizon(target: np.ndarray) -> str:
    return "it is for forecasts, which --horizon asks for"


def _error(name: str, description: str, compute: Callable[[Outcome], np.ndarray], *aliases: str) -> Metric:
    return Metric(name, description, compute, False, unit_scale=False, aliases=aliases, bounds=NON_NEGATIVE)


def _mean_error(name: str, description: str, row_loss: RowLoss, *aliases: str) -> Metric:
    return replace(_error(name, description, _mean_of(row_loss), *aliases), row_loss=row_loss)


def _needing_many_rows(metric: Metric, **changes: Any) -> Metric:
    return replace(metric, needs_many_rows=True, min_rows=MIN_ROWS_FOR_VARIANCE, **changes)


def _share_explained(
    name: str, description: str, compute: Callable[[Outcome], np.ndarray], *aliases: str
) -> Metric:
    return _needing_many_rows(Metric(name, description, compute, aliases=aliases, bounds=UP_TO_ONE))


RMSE = _error("rmse", "Root mean squared error", lambda o: np.sqrt(_mse(o)), "root_mean_squared_error")
MAE = _mean_error("mae", "Mean absolute error", _absolute_error, "mean_absolute_error")
MEDIAN = _error("median_error", "Median absolute error", _median_error, "median_absolute_error", "medae")
MSLE = _mean_error("msle", "Mean squared error of logarithms", _squared_log_error, "mean_squared_log_error")
RMSLE = _error("rmsle", "The root of msle", lambda o: np.sqrt(MSLE.compute(o)), "root_mean_squared_log_error")
MAPE = _mean_error(
    "mape", "Mean error as a share of the target", _relative_error, "mean_absolute_percentage_error"
)
D2 = _share_explained(
    "d2_absolute_error",
    "Like r2, for absolute errors; the median scores 0",
    _d2_absolute_error,
    "d2_absolute_error_score",
)
POISSON = _mean_error(
    "poisson_deviance", "The Poisson deviance, for counts", _poisson_deviance, "mean_poisson_deviance"
)
TWEEDIE = _mean_error(
    "tweedie_deviance",
    "The Tweedie deviance of power 1.5, for amounts that are often 0",
    _tweedie_deviance,
    "mean_tweedie_deviance",
)
GAMMA = _mean_error(
    "gamma_deviance", "The gamma deviance, for positive amounts", _gamma_deviance, "mean_gamma_deviance"
)

METRICS: tuple[Metric, ...] = (
    _needing_many_rows(RMSE),
    _share_explained("r2", "The share of variance explained; predicting the mean scores 0", _r2),
    MAE,
    _error("mse", "Mean squared error", _mse, "mean_squared_error"),
    _needing_many_rows(MEDIAN, row_loss=_absolute_error),
    replace(MAPE, refusal=_refuse_zero),
    replace(MSLE, refusal=_refuse_negative),
    _needing_many_rows(RMSLE, refusal=_refuse_negative, row_loss=_squared_log_error),
    _share_explained("explained_variance", "Like r2, but blind to a constant offset", _explained_variance),
    replace(_error("max_error", "The largest absolute error", _max_error), min_rows=MIN_ROWS_FOR_VARIANCE),
)
FURTHER_METRICS: tuple[Metric, ...] = (
    *(
        replace(MAE, name=name, description=text, aliases=(), refusal=_refuse_without_horizon)
        for name, text in SCALED_ERRORS.items()
    ),
    replace(D2, row_loss=_absolute_error),
    replace(POISSON, refusal=_refuse_negative),
    replace(TWEEDIE, refusal=_refuse_negative),
    replace(GAMMA, refusal=_refuse_unless_positive),
)


class Regression(Task):
    name = "regression"
    description = "Predict a number"
    learner = "regressor"
    has_classes = False
    metrics, further_metrics = METRICS, FURTHER_METRICS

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

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        return Prediction(np.full(rows, np.average(target, weights=weights)))
