"""Blends and stacks, whose base models each get the row weights and the inner folds."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.model_selection import check_cv
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.estimators.cross_fitting import class_scores, out_of_fold
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.estimators.targets import nearest_class
from spotcheck.runtime.inner_folds import INNER_FOLDS, InnerFolds
from spotcheck.runtime.text.cache import sharing_texts

STACK_METHODS = ("predict_proba", "decision_function", "predict")


class _Ensemble:
    """Mixin that fits the base models of one of scikit-learn's ensembles."""

    estimators: list[tuple[str, Any]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, inner_folds: InnerFolds | None = None) -> Self:
        """Fit each base model on all rows. The arguments are those of `MetaEstimator.fit`."""
        data = self._encoded(TrainingData.checked(X, y, sample_weight, inner_folds))
        with sharing_texts():
            members = [fit_estimator(clone(member), data) for _, member in self.estimators]
            self.assemble(members, np.asarray(y))._fit_combination(data)
        return self

    def assemble(self, members: Sequence[Any], y: Any) -> Self:
        """Take base models that have been fitted already, perhaps elsewhere, on the class codes of `y`."""
        self.estimators_ = list(members)
        self.named_estimators_ = Bunch(**dict(zip(dict(self.estimators), members, strict=True)))
        if is_classifier(self):
            self.classes_, self.class_sizes_ = np.unique(y, return_counts=True)
        return self

    def _encoded(self, data: TrainingData) -> TrainingData:
        y = column_or_1d(data.y, warn=True)
        if not is_classifier(self):
            return data._replace(y=y.astype(float))
        check_classification_targets(y)
        return data._replace(y=LabelEncoder().fit_transform(y))

    def _fit_combination(self, data: TrainingData) -> None:
        """Learn how to combine the base models, unless that is given."""


class BlendRegressor(_Ensemble, VotingRegressor):
    """A weighted average of regressors. The parameters are those of `VotingRegressor`."""


class BlendClassifier(_Ensemble, VotingClassifier):
    """A weighted average of the probabilities of classifiers, whose decisions may favour rare classes.

    Parameters
    ----------
    estimators, weights
        As in `VotingClassifier`.
    balance : float, default=0
        Each probability is divided by this power of its class's size before the largest is taken. A value
        of 0 suits accuracy, and 1 suits balanced accuracy.
    stretch : float, default=0
        If above 0, the classes are ordered, and their expected position is rounded as in `RoundedRegressor`.
    """

    def __init__(
        self, estimators: Any, *, weights: Any = None, balance: float = 0.0, stretch: float = 0.0
    ) -> None:
        super().__init__(estimators, voting="soft", weights=weights)
        self.balance, self.stretch = balance, stretch

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.classes_[choose_classes(probabilities, self.class_sizes_, self.balance, self.stretch)]


def choose_classes(
    probabilities: np.ndarray, class_sizes: np.ndarray, balance: float = 0.0, stretch: float = 0.0
) -> np.ndarray:
    """Return the code of the class that `BlendClassifier` predicts for each row."""
    if stretch:
        positions = np.arange(len(class_sizes))
        center = positions @ class_sizes / max(class_sizes.sum(), 1)
        return nearest_class(probabilities @ positions, center, stretch, len(positions))
    return (probabilities / np.maximum(class_sizes, 1.0) ** balance).argmax(axis=1)


class _Stack(_Ensemble):
    """Mixin that fits a meta-model on out-of-fold predictions. Under time order, the first rows have none."""

    cv: Any
    final_estimator: Any

    def _fit_combination(self, data: TrainingData) -> None:
        if data.folds.is_independent:
            splits = list(check_cv(self.cv, data.y, classifier=is_classifier(self)).split(data.X, data.y))
        else:
            splits = data.folds.splits(data.y, INNER_FOLDS)
        columns = [out_of_fold(member, data, splits, STACK_METHODS) for _, member in self.estimators]
        tested = data.take(columns[0][1])
        if len(np.unique(tested.y)) < len(getattr(self, "classes_", [0])):
            raise ValueError(
                "The inner folds hold too few rows, or lack a class, for the meta-model to learn from."
            )
        inputs = np.hstack([scores for scores, _ in columns])
        self.final_estimator_ = fit_estimator(clone(self.final_estimator), TrainingData(inputs, *tested[1:3]))

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        n_classes = len(getattr(self, "classes_", ()))
        return np.hstack([class_scores(member, X, STACK_METHODS, n_classes) for member in self.estimators_])


class StackRegressor(_Stack, StackingRegressor):
    """A regressor on the predictions of others. The parameters are those of `StackingRegressor`."""

    def __init__(self, estimators: Any, final_estimator: Any, *, cv: Any = None) -> None:
        super().__init__(estimators, final_estimator, cv=cv)


class StackClassifier(_Stack, StackingClassifier):
    """A classifier on the predictions of others. The parameters are those of `StackingClassifier`."""

    def __init__(self, estimators: Any, final_estimator: Any, *, cv: Any = None) -> None:
        super().__init__(estimators, final_estimator, cv=cv)

    def predict(self, X: Any) -> np.ndarray:
        inputs = self.transform(X)
        return self.classes_[self.final_estimator_.predict(inputs)]

    @available_if(lambda self: hasattr(self.final_estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        inputs = self.transform(X)
        return self.final_estimator_.predict_proba(inputs)
