"""The baseline that repeats earlier targets, as an estimator that can be exported."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from spotcheck.runtime.time_steps import DAY, EPOCH, TimeStep


class SeasonalNaive(BaseEstimator):
    """Repeat the latest target of the same series and point in the season, or else that of the series.

    The last column of `X` is the time, as a number or in days since 1970. The others name the series.

    Parameters
    ----------
    step : tuple
        The fields of the `TimeStep` from one row of a series to the next.
    season : int, default=1
        The length of the season in steps. With 1, the last value is repeated.
    has_classes : bool, default=False
        Whether the target is one column of classes.
    """

    def __init__(self, step: tuple, season: int = 1, has_classes: bool = False) -> None:
        self.step, self.season, self.has_classes = step, season, has_classes

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        newest_first = np.argsort(X[:, -1].astype(float), kind="stable")[::-1]
        self.latest_ = []
        for keys in self._keys(X[newest_first]):
            distinct, first = np.unique(keys, return_index=True)
            self.latest_.append((distinct, y[newest_first][first]))
        self.classes_ = np.unique(y) if self.has_classes else None
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        y_pred = self.latest_[0][1].repeat(len(X), axis=0)
        for keys, (known, targets) in zip(self._keys(X), self.latest_, strict=True):
            places = pd.Index(known).get_indexer(pd.Index(keys))
            y_pred[places >= 0] = targets[places[places >= 0]]
        return y_pred

    @available_if(lambda self: self.has_classes)
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return (self.predict(X)[:, None] == self.classes_).astype(float)

    def _keys(self, X: np.ndarray) -> list[np.ndarray]:
        """Return ever finer keys: one for all rows, one for each series, and one within its season."""
        step, times = TimeStep(*self.step), X[:, -1].astype(float)
        if step.unit != "number":
            times = EPOCH + pd.to_timedelta((times * DAY).round(3), "s").to_numpy()
        cells = pd.DataFrame(X[:, :-1], dtype=object).fillna("").assign(all="")
        tables = (cells[["all"]], cells, cells.assign(phase=np.floor(step.numbers(times)) % self.season))
        return [pd.util.hash_pandas_object(table, index=False).to_numpy() for table in tables]
