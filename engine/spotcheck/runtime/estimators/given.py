"""The wrapper that gives a user's own estimator the table and the labels as the user had them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from spotcheck.runtime.estimators.base import MetaEstimator, TrainingData, wrapped_has
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.inner_folds import InnerFolds

MICROSECONDS_IN_A_DAY = 86_400e6


class GivenEstimator(MetaEstimator):
    """An estimator that turns a pipeline's inputs and class codes back into the user's `X` and `y`.

    Parameters
    ----------
    estimator : estimator
        The estimator to clone.
    columns : list of dict
        For each column of `X`: its `label` and `dtype`, any `categories` and whether they are `ordered`, and
        the `input` that holds it. A column without an input has the constant `fill`.
    container : {"frame", "array", "vector", "sparse"}, default="frame"
        The type of `X`.
    labels : list, optional
        The class that each code stands for.
    """

    def __init__(
        self, estimator: Any, columns: list[dict], container: str = "frame", labels: list | None = None
    ) -> None:
        super().__init__(estimator)
        self.columns, self.container, self.labels = columns, container, labels

    def _fit(self, data: TrainingData) -> None:
        y = data.y
        # The codes of a fold that lacks a class no longer match the labels.
        self.has_labels_ = bool(self.labels) and len(np.unique(y)) == len(self.labels or ())
        if self.has_labels_:
            y = np.array(self.labels)[y]
        # It makes its inner splits as it would in scikit-learn.
        given = TrainingData(self._restored(data.X), y, data.weights, InnerFolds())
        self.estimator_ = fit_estimator(clone(self.estimator), given)

    @property
    def classes_(self) -> Any:
        return np.arange(len(self.labels or ())) if self.has_labels_ else self._fitted.classes_

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        y_pred = np.asarray(self._fitted.predict(self._restored(X)))
        return (
            pd.Index(self.labels or ()).get_indexer(pd.Index(y_pred.ravel())) if self.has_labels_ else y_pred
        )

    @wrapped_has("predict_proba")
    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self._by_code(self._fitted.predict_proba(self._restored(X)))

    @wrapped_has("decision_function")
    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        scores = self._fitted.decision_function(self._restored(X))
        return (
            self._by_code(np.column_stack([-scores, scores]))[:, 1]
            if scores.ndim == 1
            else self._by_code(scores)
        )

    def _by_code(self, scores: Any) -> Any:
        if not self.has_labels_:
            return scores
        return np.asarray(scores)[:, pd.Index(self._fitted.classes_).get_indexer(pd.Index(self.labels or ()))]

    def _restored(self, inputs: pd.DataFrame) -> Any:
        inputs, dtypes = inputs.reset_index(drop=True), {column["dtype"] for column in self.columns}
        names = [column.get("input") for column in self.columns]
        if self.container != "frame" and dtypes <= {"float64", "float32"} and all(names):  # it may be wide
            table = np.ascontiguousarray(inputs[names].to_numpy(dtypes.pop(), copy=True))
        else:
            frame = pd.DataFrame({column["label"]: _as_given(inputs, column) for column in self.columns})
            if self.container == "frame":
                return frame
            table = np.array(frame, order="C")
        if self.container == "sparse":
            return sparse.csr_matrix(table)
        return table[:, 0] if self.container == "vector" else table


def _as_given(inputs: pd.DataFrame, column: dict) -> pd.Series:
    dtype = column["dtype"]
    values = inputs[column["input"]] if "input" in column else pd.Series(column["fill"], inputs.index)
    if dtype == "category":
        by_text = {str(category): category for category in column["categories"]}
        known = pd.CategoricalDtype(column["categories"], column["ordered"])
        return values.map(by_text).astype(known)
    if dtype.startswith("datetime"):
        times = pd.to_datetime((values * MICROSECONDS_IN_A_DAY).round(), unit="us", utc=True)
        return (times if "," in dtype else times.dt.tz_localize(None)).astype(dtype)
    if dtype.startswith("timedelta"):
        return pd.to_timedelta(values, "s")
    if dtype.startswith("bool"):
        values = values.map({"True": 1, "False": 0})
    elif pd.api.types.is_numeric_dtype(dtype):
        values = pd.to_numeric(values)
    else:
        return values.astype(dtype)
    # A new row or an explanation may hold a fraction or a missing value where the table had none.
    is_whole = (values.dropna() % 1 == 0).all() and not (
        values.hasnans and dtype.islower() and dtype != "boolean"
    )
    return values.astype(dtype) if is_whole or dtype.lower().startswith("float") else values
