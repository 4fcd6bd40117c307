"""The estimators that learn nothing from features: one repeats earlier targets, and one a given forecast."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import ClassifierTags, RegressorTags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.inner_folds import InnerFolds
from spotcheck.runtime.time_steps import DAY, EPOCH, TimeStep

ANY_TABLE = {"dtype": None, "ensure_all_finite": False}


class SeasonalNaive(BaseEstimator):
    """Repeat the latest target of the same series and point in the season, or else that of the series.

    Parameters
    ----------
    step : TimeStep, default=None
        The step from one row of a series to the next. The last column of `X` is then the time, as a number
        or in days since 1970, and the others name the series. By default, `X` is ignored and the latest
        target of all is repeated.
    season : int, default=1
        The length of the season in steps. With 1, the last value is repeated.
    has_classes : bool, default=False
        Whether this is a classifier.

    Attributes
    ----------
    latest_ : list of (ndarray, ndarray) tuples
        For all rows, for the series, and for their points in the season: the keys, and the target of each.
    """

    def __init__(self, step: TimeStep | None = None, season: int = 1, has_classes: bool = False) -> None:
        self.step, self.season, self.has_classes = step, season, has_classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, inner_folds: InnerFolds | None = None) -> Self:
        """Remember the latest targets. Rows are oldest first, unless `X` or `inner_folds` has their times."""
        X, y = TrainingData.checked(check_array(X, **ANY_TABLE), y, sample_weight, None)[:2]
        self.n_features_in_ = X.shape[1]
        times = X[:, -1].astype(float) if self.step else inner_folds and inner_folds.time_index
        newest_first = np.argsort(np.arange(len(y)) if times is None else times, kind="stable")[::-1]
        self.latest_ = []
        for keys in self._keys(X):
            distinct, first = np.unique(keys[newest_first], return_index=True)
            self.latest_.append((distinct, y[newest_first[first]]))
        if self.has_classes:
            check_classification_targets(y)
            self.classes_ = np.unique(y) if y.ndim == 1 else [np.unique(column) for column in y.T]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ANY_TABLE)
        y_pred = self.latest_[0][1].repeat(X.shape[0], axis=0)
        for keys, (known, targets) in zip(self._keys(X), self.latest_, strict=True):
            positions = pd.Index(known).get_indexer(pd.Index(keys))
            y_pred[positions >= 0] = targets[positions[positions >= 0]]
        return y_pred

    @available_if(lambda self: self.has_classes)
    def predict_proba(self, X: Any) -> Any:
        y_pred = self.predict(X)
        if y_pred.ndim == 1:
            return (y_pred[:, None] == self.classes_).astype(float)
        by_target = zip(y_pred.T, self.classes_, strict=True)
        return [(y[:, None] == classes).astype(float) for y, classes in by_target]

    def _keys(self, X: np.ndarray) -> list[np.ndarray]:
        """Return ever finer keys: one for all rows, one for each series, and one within its season."""
        if self.step is None:
            return [np.zeros(X.shape[0], int)]
        step, times = TimeStep(*self.step), X[:, -1].astype(float)
        if step.unit != "number":
            times = EPOCH + pd.to_timedelta((times * DAY).round(3), "s").to_numpy()
        cells = pd.DataFrame(X[:, :-1], dtype=object).fillna("").assign(all="")
        tables = (cells[["all"]], cells, cells.assign(phase=np.floor(step.numbers(times)) % self.season))
        return [pd.util.hash_pandas_object(table, index=False).to_numpy() for table in tables]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        if self.has_classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(poor_score=True)
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


class GivenForecast(RegressorMixin, BaseEstimator):
    """Predict the first column of `X`, which holds a forecast that was computed from each series' past."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.n_features_in_ = TrainingData.checked(check_array(X), y, sample_weight, None).X.shape[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)[:, 0].astype(float)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = tags.target_tags.multi_output = True
        return tags
