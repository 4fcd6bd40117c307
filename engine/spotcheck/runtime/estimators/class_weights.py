"""A classifier whose decisions favour rare classes, while its probabilities keep the true class shares."""

from typing import Any

import numpy as np
from sklearn.base import clone

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.inner_folds import held_out_splits

SCALING_STEPS = 100
MIN_PROBABILITY = 1e-4  # or the factors would grow without bound against probabilities of exactly 0 and 1


class PriorCorrectedClassifier(MetaEstimator):
    """A classifier with class weights, whose probabilities are scaled back to the true class shares.

    Dividing by the class weights is exact only for logistic regression, since trees respond to them far
    less. The factor of each class is therefore estimated from predictions on inner folds.

    Parameters
    ----------
    estimator : classifier
        The model with class weights. Its predicted classes and decision scores are left unchanged.

    Attributes
    ----------
    estimator_ : classifier
        The model, fitted on all rows.
    factors_ : list of ndarray
        For each target, the factors by which the probabilities of its classes are multiplied.
    """

    uses_inner_folds = True

    def _fit(self, data: TrainingData) -> None:
        y = data.y
        self.estimator_ = fit_estimator(clone(self.estimator), data)
        self.has_several_targets_ = y.ndim > 1 and y.shape[1] > 1
        tables, tested = [], np.zeros(0, int)
        for train, test in held_out_splits(data.folds, data.split_target(self)):
            model = fit_estimator(clone(self.estimator), data.take(train))
            tables.append(self._by_target(model.predict_proba(data.take(test).X)))
            tested = np.append(tested, test)
        if not tables:  # there are too few rows to hold any out
            tables, tested = [self._by_target(self.estimator_.predict_proba(data.X))], np.arange(len(y))
        weights = np.ones(len(tested)) if data.weights is None else data.weights[tested]
        self.factors_ = [
            _factors(np.vstack(parts), np.unique(column, return_inverse=True)[1][tested], weights)
            for column, *parts in zip(y.reshape(len(y), -1).T, *tables, strict=True)
        ]

    def predict_proba(self, X: Any) -> Any:
        output = self._fitted.predict_proba(X)
        tables = list(map(_rescaled, self._by_target(output), self.factors_))
        if isinstance(output, list):
            return tables
        return np.column_stack([table[:, 1] for table in tables]) if self.has_several_targets_ else tables[0]

    def _by_target(self, output: Any) -> list[np.ndarray]:
        """Return a table of class probabilities for each target, whichever form scikit-learn gave them in."""
        if isinstance(output, list):
            return output
        return [np.column_stack([1 - p, p]) for p in output.T] if self.has_several_targets_ else [output]


def _factors(probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the factors under which the mean probability of each class equals its share of the rows."""
    factors = np.ones(probabilities.shape[1])
    if not weights.any():
        return factors
    probabilities, weights = np.maximum(probabilities, MIN_PROBABILITY, dtype=float), weights / weights.mean()
    sizes = np.maximum(np.bincount(codes, weights, len(factors)), 0.5)  # a class may not have been held out
    for _ in range(SCALING_STEPS):
        factors *= sizes / (weights @ _rescaled(probabilities, factors))
        factors /= factors.max()
    return factors


def _rescaled(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    scaled = probabilities * factors
    return scaled / scaled.sum(axis=1, keepdims=True)
