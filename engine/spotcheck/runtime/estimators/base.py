"""The base class of the estimators that wrap another, and the data that they are fitted on."""

from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import _safe_indexing, check_array, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from spotcheck.runtime.inner_folds import InnerFolds, Weights, weights_at


class TrainingData(NamedTuple):
    """The arguments of one call to `fit`."""

    X: Any
    y: np.ndarray
    weights: Weights = None
    folds: InnerFolds = InnerFolds()

    @classmethod
    def checked(cls, X: Any, y: Any, weights: Any, folds: InnerFolds | None) -> Self:
        """Convert the arguments so that their rows can be selected. The estimator itself validates `X`."""
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        X = indexable(X, y)[0]
        X = X if hasattr(X, "shape") else np.asarray(X)
        if weights is not None and (weights := np.asarray(weights, float)).shape != y.shape[:1]:
            raise ValueError(f"sample_weight has the shape {weights.shape}, and y has {len(y)} rows.")
        if weights is not None and not weights.any():
            raise ValueError("Every sample_weight is zero, so there is nothing to learn from.")
        return cls(X, y, weights, folds or InnerFolds())

    def take(self, rows: np.ndarray) -> "TrainingData":
        X, weights = _safe_indexing(self.X, rows), weights_at(self.weights, rows)
        return TrainingData(X, self.y[rows], weights, self.folds.take(rows))

    def split_target(self, estimator: Any) -> np.ndarray:
        """Return the target as `InnerFolds` takes it, with integers for classes and floats for numbers."""
        if not is_classifier(estimator):
            return self.y.astype(float, copy=False)
        return self.y if self.y.dtype.kind in "iu" else np.unique(self.y, return_inverse=True)[1]


def wrapped_has(method: str) -> Any:
    """Return a decorator that offers a method only if the wrapped estimator has it."""
    return available_if(lambda self: hasattr(self.estimator, method))


class MetaEstimator(MetaEstimatorMixin, BaseEstimator):
    """Base class for estimators that fit a clone of another estimator, and predict with it.

    It is a classifier if that estimator is one, and otherwise a regressor. A subclass implements `_fit`,
    which sets `estimator_`.

    Parameters
    ----------
    estimator : estimator
        The estimator to clone.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    """

    estimator_: Any
    uses_inner_folds = False
    takes_several_targets = True  # if the wrapped estimator does

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None, inner_folds: InnerFolds | None = None) -> Self:
        """Fit the estimator.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.
        inner_folds : InnerFolds, default=None
            The groups and times that any split of the rows must follow. By default, rows are independent.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = TrainingData.checked(X, y, sample_weight, inner_folds)
        if not self.takes_several_targets:
            data = data._replace(y=column_or_1d(data.y, warn=True))
        if is_classifier(self):
            check_classification_targets(data.y)
        self._fit(data)
        return self

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted.predict(X)

    @wrapped_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self._fitted.predict_proba(X)

    @wrapped_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return self._fitted.decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric = accuracy_score if is_classifier(self) else r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    @property
    def innermost(self) -> Any:
        """The library's own fitted estimator, inside all our wrappers."""
        return getattr(self._fitted, "innermost", self._fitted)

    @property
    def classes_(self) -> Any:
        return self._fitted.classes_

    @property
    def n_features_in_(self) -> int:
        return self._fitted.n_features_in_

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __sklearn_tags__(self) -> Any:
        tags = deepcopy(get_tags(self.estimator))
        tags.array_api_support, tags.transformer_tags = False, None
        tags.target_tags.multi_output &= self.takes_several_targets
        if tags.classifier_tags:
            tags.classifier_tags.multi_label &= self.takes_several_targets
        return tags
