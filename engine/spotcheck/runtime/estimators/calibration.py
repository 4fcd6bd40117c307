"""Probability calibration on inner folds that may follow groups or time."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.metaestimators import available_if

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.estimators.cross_fitting import class_scores, out_of_fold
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.inner_folds import INNER_FOLDS, weights_at

METHODS = ("decision_function", "predict_proba")


class Calibrated(MetaEstimator):
    """A classifier whose probabilities are calibrated on its out-of-fold scores.

    On independent rows it equals `CalibratedClassifierCV(ensemble=False)`, except that it always prefers
    decision scores to probabilities. That class must predict every row, which time order does not allow,
    since the first rows have no past.

    Parameters
    ----------
    estimator : classifier
        The classifier to clone, with `decision_function` or `predict_proba`.
    method : {"sigmoid", "isotonic"}, default="sigmoid"
        As in `CalibratedClassifierCV`.

    Attributes
    ----------
    calibrator_ : CalibratedClassifierCV
        The map from the classifier's scores to probabilities.
    """

    uses_inner_folds, takes_several_targets = True, False

    def __init__(self, estimator: Any, method: str = "sigmoid") -> None:
        super().__init__(estimator)
        self.method = method

    def _fit(self, data: TrainingData) -> None:
        self.labels_, y = np.unique(data.y, return_inverse=True)
        data = data._replace(y=y)
        self.estimator_ = fit_estimator(clone(self.estimator), data)
        if data.folds.is_independent:
            splits = list(StratifiedKFold(INNER_FOLDS).split(y, y))
        else:
            splits = data.folds.splits(y, INNER_FOLDS)
        scores, tested = out_of_fold(self.estimator, data, splits, METHODS)
        if len(untested := np.flatnonzero(~np.isin(y, y[tested]))):  # rows of classes that no fold tests
            scores = np.vstack([*scores, *self._scores(data.take(untested).X)])
            tested = np.append(tested, untested)
        given = GivenScores(not hasattr(self.estimator_, "decision_function")).fit(scores, y[tested])
        every = np.arange(len(tested))
        calibrator = CalibratedClassifierCV(FrozenEstimator(given), method=self.method, cv=[(every, every)])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Since FrozenEstimator")  # the model itself has had the weights
            calibrator.fit(scores, y[tested], weights_at(data.weights, tested))
        self.calibrator_ = calibrator.set_params(cv=None)

    def predict(self, X: Any) -> np.ndarray:
        codes = self.predict_proba(X).argmax(axis=1)
        return self.labels_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return self.calibrator_.predict_proba(scores)

    @available_if(lambda self: False)
    def decision_function(self, X: Any) -> np.ndarray:
        """Hide the classifier's decision scores, which would disagree with `predict`."""
        raise NotImplementedError

    @property
    def innermost(self) -> Any:
        return self  # the coefficients of the classifier no longer give its predictions

    @property
    def classes_(self) -> np.ndarray:
        return self.labels_

    def _scores(self, X: Any) -> np.ndarray:
        return class_scores(self._fitted, X, METHODS, len(self.labels_))


class GivenScores(ClassifierMixin, BaseEstimator):
    """A classifier that returns its input as its scores, to feed any scores to `CalibratedClassifierCV`."""

    def __init__(self, are_probabilities: bool = False) -> None:
        self.are_probabilities = are_probabilities

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        return self

    @available_if(lambda self: not self.are_probabilities)
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0] if X.shape[1] == 1 else X

    @available_if(lambda self: self.are_probabilities)
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([1 - X, X]) if X.shape[1] == 1 else X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X
