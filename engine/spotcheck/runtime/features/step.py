"""A step that is fitted on the named columns of a fold, and adds columns to them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted


class FeatureStep(TransformerMixin, BaseEstimator):
    """Add the output of a transformer to a DataFrame, before its columns are encoded.

    An output column replaces the input column of the same name and type. Any other is added as
    `name: column`. The rows of a DataFrame are matched by its index.

    Parameters
    ----------
    transformer : transformer
        The transformer to clone. It takes a DataFrame, and returns a DataFrame or an array.
    name : str, default="features"
        The prefix of the columns that are added.
    excluded : sequence of str, default=()
        The columns that the transformer must not see.

    Attributes
    ----------
    transformer_ : transformer
        The fitted transformer.
    """

    def __init__(self, transformer: Any, name: str = "features", excluded: Sequence[str] = ()) -> None:
        self.transformer, self.name, self.excluded = transformer, name, excluded

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """Fit the transformer, and add its output for the training rows, which it may cross-fit."""
        X, self.transformer_ = self._visible(X), clone(self.transformer)
        self.columns_ = list(X.columns)
        output = self._named(self.transformer_.fit_transform(X.reset_index(drop=True), y), len(X))
        is_number = pd.api.types.is_numeric_dtype
        self.replaced_ = [n for n, cells in output.items() if n in X and is_number(cells) == is_number(X[n])]
        return self._joined(X, output)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the columns of `X` with the fitted transformer's output added."""
        check_is_fitted(self)
        X = self._visible(X)[self.columns_]
        return self._joined(X, self._named(self.transformer_.transform(X.reset_index(drop=True)), len(X)))

    def _visible(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=list(self.excluded), errors="ignore")

    def _named(self, output: Any, rows: int) -> pd.DataFrame:
        is_named = isinstance(output, pd.DataFrame | pd.Series)
        output = pd.DataFrame(output.toarray() if sparse.issparse(output) else output).infer_objects()
        if len(output) != rows:
            raise ValueError(f"The feature step {self.name} gave {len(output):,} rows for {rows:,}.")
        if not is_named and hasattr(self.transformer_, "get_feature_names_out"):
            with suppress(AttributeError):  # one of its parts has no names
                output.columns = self.transformer_.get_feature_names_out()
        return output.sort_index() if output.index.sort_values().equals(pd.RangeIndex(rows)) else output

    def _joined(self, X: pd.DataFrame, output: pd.DataFrame) -> pd.DataFrame:
        columns = {name: cells.to_numpy() for name, cells in X.items()}
        for name, cells in output.items():
            columns[name if name in self.replaced_ else f"{self.name}: {name}"] = _plain(cells)
        return pd.DataFrame({name: pd.Series(v, X.index, v.dtype) for name, v in columns.items()})


def _plain(cells: pd.Series) -> np.ndarray:
    """Return finite numbers as floats and anything else as text, each with NaN for a missing value."""
    if not pd.api.types.is_numeric_dtype(cells):
        return cells.astype("str").to_numpy(object, na_value=np.nan)
    numbers = cells.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)
