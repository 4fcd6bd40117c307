"""The baseline for rows in time order: what happened last will happen again."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class LastValueRegressor(RegressorMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> Self:
        self.last_ = np.asarray(y)[-1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.full(len(X), self.last_)


class LastValueClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = np.unique(y)
        self.last_ = np.asarray(y)[-1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.full(len(X), self.last_)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.tile(self.classes_ == self.last_, (len(X), 1)).astype(float)
