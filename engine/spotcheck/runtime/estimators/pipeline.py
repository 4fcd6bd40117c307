"""The pipeline of a whole model, and the regressor that transforms its target."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData
from spotcheck.runtime.estimators.fitting import fit_estimator, fit_transform
from spotcheck.runtime.inner_folds import InnerFolds


class ModelPipeline(Pipeline):
    """A pipeline whose `fit` passes row weights to the model, and inner folds to every step.

    Parameters
    ----------
    steps : list of (str, estimator) tuples
        As in `Pipeline`. The catalog's models have the two steps `prepare` and `model`.
    """

    def __init__(self, steps: list[tuple[str, Any]]) -> None:
        super().__init__(steps)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, inner_folds: InnerFolds | None = None) -> Self:
        """Fit each step in turn. The arguments are those of `MetaEstimator.fit`."""
        data = TrainingData.checked(X, y, sample_weight, inner_folds)
        for _, step in self.steps[:-1]:
            data = data._replace(X=fit_transform(step, data))
        fit_estimator(self[-1], data)
        return self


class TransformedTarget(MetaEstimator):
    """A regressor that learns a transformed target, and transforms its predictions back.

    Unlike `TransformedTargetRegressor`, it passes inner folds on to the regressor.

    Parameters
    ----------
    estimator : regressor
        The regressor to clone.
    transformer : transformer
        The transformation of the target, which must have `inverse_transform`.

    Attributes
    ----------
    transformer_ : transformer
        The fitted transformer.
    """

    def __init__(self, estimator: Any, transformer: Any) -> None:
        super().__init__(estimator)
        self.transformer = transformer

    def _fit(self, data: TrainingData) -> None:
        self.transformer_ = clone(self.transformer)
        y = self.transformer_.fit_transform(data.y.reshape(len(data.y), -1).astype(float))
        self.estimator_ = fit_estimator(clone(self.estimator), data._replace(y=y.reshape(data.y.shape)))

    def predict(self, X: Any) -> np.ndarray:
        y_pred = super().predict(X)
        return self.transformer_.inverse_transform(y_pred.reshape(len(y_pred), -1)).reshape(y_pred.shape)
