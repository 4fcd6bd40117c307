"""The estimators for particular kinds of target: skewed amounts, ratings, and amounts over an exposure."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import ClassifierTags

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.estimators.pipeline import TransformedTarget
from spotcheck.runtime.inner_folds import held_out_splits

MAX_EXTRAPOLATION = 10  # times the largest target of training
MAX_STRETCH, MAX_SLOPE = 3.0, 20.0
MIN_RATE = 0.01  # of the mean rate, since a deviance is infinite at a prediction of 0


class LogScale(TransformerMixin, BaseEstimator):
    """The logarithm of 1 plus an amount, or of less than 1 plus it if some amounts are smaller than that."""

    def fit(self, y: np.ndarray, _: Any = None) -> "LogScale":
        if (y < 0).any():
            raise ValueError("The target has negative values, which have no logarithm.")
        self.shift_, self.factor_ = np.min(y, 0, where=y > 0, initial=1.0), np.ones(y.shape[1])
        self.highest_ = np.log(MAX_EXTRAPOLATION * y.max(axis=0) + self.shift_)
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return np.log(y + self.shift_)

    def inverse_transform(self, logs: np.ndarray) -> np.ndarray:
        return np.maximum(self.factor_ * np.exp(np.minimum(logs, self.highest_)) - self.shift_, 0)


class LogTarget(TransformedTarget):
    """A regressor that learns the logarithm of a skewed amount.

    Parameters
    ----------
    estimator : regressor
        The regressor to clone.
    estimates_mean : bool, default=True
        Whether to scale the predictions so that they have the target's mean in training. Otherwise they
        are medians, which suit an absolute error but are too low for a squared error or a sum.
    """

    def __init__(self, estimator: Any, estimates_mean: bool = True) -> None:
        self.estimator, self.estimates_mean = estimator, estimates_mean

    @property
    def transformer(self) -> LogScale:  # type: ignore[override]
        return LogScale()

    def _fit(self, data: TrainingData) -> None:
        super()._fit(data)
        if self.estimates_mean:
            scale = self.transformer_
            actual, predicted = (
                np.average(y.reshape(len(y), -1), 0, data.weights) + scale.shift_
                for y in (data.y, self.predict(data.X))
            )
            scale.factor_ = actual / predicted


class RoundedRegressor(MetaEstimator):
    """A classifier of ordered classes, which rounds a regressor's prediction of their positions.

    Its probabilities come from an adjacent-categories logit model of predictions for held-out rows, under
    which a higher prediction never favours a lower class.

    Parameters
    ----------
    estimator : regressor
        The regressor to clone.
    stretches : bool, default=False
        Whether to give the predictions the spread of the classes before rounding them, which is best for
        quadratic kappa.

    Attributes
    ----------
    center_, stretch_ : float
        The mean position of the classes, and the factor by which distances from it are multiplied.
    """

    uses_inner_folds = True
    takes_several_targets = False

    def __init__(self, estimator: Any, stretches: bool = False) -> None:
        super().__init__(estimator)
        self.stretches = stretches

    def _fit(self, data: TrainingData) -> None:
        self.labels_, codes = np.unique(data.y, return_inverse=True)
        data = data._replace(y=codes.astype(float))
        self.estimator_ = fit_estimator(clone(self.estimator), data)
        fits = [
            (fit_estimator(clone(self.estimator), data.take(a)), b)
            for a, b in held_out_splits(data.folds, codes)
        ]
        fits = fits or [(self.estimator_, np.arange(len(codes)))]
        tested = np.concatenate([rows for _, rows in fits])
        # One exact row of each class, since the held-out rows may lack some.
        positions = np.arange(len(self.labels_))
        scores = np.concatenate(
            [*(np.ravel(model.predict(data.take(rows).X)) for model, rows in fits), positions]
        )
        y = np.append(codes[tested], positions)
        weights = np.ones(len(codes)) if data.weights is None else data.weights / data.weights.mean()
        self.center_ = float(np.average(codes, weights=weights))
        weights, scores = np.append(weights[tested], np.full(len(positions), 0.1)), self._bounded(scores)
        self.stretch_ = stretch_of(scores, y, weights) if self.stretches else 1.0
        self.slope_, self.intercepts_ = _fit_adjacent_logits(scores - self.center_, y, weights)

    def _bounded(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(np.ravel(scores), -1, len(self.labels_))

    def predict(self, X: Any) -> np.ndarray:
        scores = self._bounded(self._fitted.predict(X))
        return self.labels_[nearest_class(scores, self.center_, self.stretch_, len(self.labels_))]

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._bounded(self._fitted.predict(X))
        return softmax(_logits(scores - self.center_, self.slope_, self.intercepts_), axis=1)

    @property
    def classes_(self) -> np.ndarray:
        return self.labels_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "classifier", None
        tags.classifier_tags = ClassifierTags(poor_score=True)
        return tags


def _logits(scores: np.ndarray, slope: float, intercepts: np.ndarray) -> np.ndarray:
    return slope * np.outer(scores, np.arange(len(intercepts))) + intercepts


def _fit_adjacent_logits(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the slope and the intercepts of greatest likelihood. `y` must hold every class."""
    observed, weights = np.eye(y.max() + 1)[y], weights / weights.sum()

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(_logits(scores, parameters[0], parameters[1:]), axis=1)
        errors = (np.exp(logs) - observed) * weights[:, None]
        by_slope = scores @ errors @ np.arange(observed.shape[1])
        return -weights @ logs[np.arange(len(y)), y], np.append(by_slope, errors.sum(axis=0))

    bounds = [(0, MAX_SLOPE), *[(None, None)] * observed.shape[1]]
    found = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return float(found[0]), found[1:]


def stretch_of(scores: np.ndarray, positions: np.ndarray, weights: np.ndarray) -> float:
    """Return the factor that gives predicted positions the spread of the true ones."""
    actual, predicted = (np.cov(each, aweights=weights + 1e-12, ddof=0) for each in (positions, scores))
    return float(np.sqrt(np.clip(actual / (predicted + 1e-12), 1, MAX_STRETCH**2)))


def nearest_class(scores: np.ndarray, center: float, stretch: float, n_classes: int) -> np.ndarray:
    """Return the position nearest to each score, once its distance from `center` is stretched."""
    return np.clip(np.round(center + stretch * (scores - center)), 0, n_classes - 1).astype(int)


class PerExposure(MetaEstimator):
    """A regressor whose predictions are proportional to an exposure, such as a policy's years.

    The inner model learns the target for one unit of exposure, and each row counts by its exposure. Under a
    Poisson loss, that is the same as an offset of the exposure's logarithm.

    Parameters
    ----------
    estimator : regressor
        The pipeline to clone. It takes a DataFrame, and must not use the exposure.
    column : str
        The name of the exposure in that DataFrame.
    """

    def __init__(self, estimator: Any, column: str) -> None:
        super().__init__(estimator)
        self.column = column

    def exposure(self, X: pd.DataFrame) -> np.ndarray:
        values = X[self.column].to_numpy(float)
        if count := np.count_nonzero(~(values >= 0)):
            raise ValueError(f"The exposure {self.column!r} is missing or negative in {count:,} of the rows")
        return values

    def _fit(self, data: TrainingData) -> None:
        data = data.take(np.flatnonzero(self.exposure(data.X)))
        exposure = self.exposure(data.X)
        self.min_rate_ = MIN_RATE * data.y.sum() / exposure.sum()
        weights = exposure / exposure.mean() * (1 if data.weights is None else data.weights)
        self.estimator_ = fit_estimator(
            clone(self.estimator), data._replace(y=data.y / exposure, weights=weights)
        )

    def predict(self, X: Any) -> np.ndarray:
        return np.maximum(np.ravel(self._fitted.predict(X)), self.min_rate_) * self.exposure(X)
