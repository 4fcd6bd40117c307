"""A check of whether a fitted model holds rows of its training table."""

import io
import pickle
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import sparray, spmatrix

# The attributes of scikit-learn's estimators that keep some of their rows, or say which ones they have kept.
ROW_ATTRIBUTES = frozenset(
    [
        *("_fit_X", "X_fit_", "X_train_", "X_", "_raw_data", "support_vectors_"),
        *("component_indices_", "core_sample_indices_", "cluster_centers_indices_"),
    ]
)
LIBRARIES = ("sklearn", "scipy", "xgboost", "lightgbm", "catboost")
TABLES = (np.ndarray, pd.DataFrame, sparray, spmatrix)


def holds_rows(pipeline: Any, rows: int) -> bool:
    """Return whether anything that saving a pipeline would write holds any of its `rows` training rows."""
    finder = _RowFinder(rows)
    finder.dump(pipeline)
    return finder.has_found


class _RowFinder(pickle.Pickler):
    def __init__(self, rows: int) -> None:
        super().__init__(io.BytesIO())
        self.rows, self.has_found = rows, False

    def reducer_override(self, value: Any) -> Any:
        attributes = {} if isinstance(value, type) else getattr(value, "__dict__", {})
        self.has_found |= any(attributes.get(name) is not None for name in ROW_ATTRIBUTES)
        if type(value).__module__.partition(".")[0] not in LIBRARIES:  # a plugin may use any name
            tables = (item for item in attributes.values() if isinstance(item, TABLES))
            self.has_found |= any(table.ndim == 2 and table.shape[0] == self.rows for table in tables)
        is_numbers = isinstance(value, np.ndarray) and value.dtype != object
        is_notebook_code = hasattr(value, "__qualname__") and getattr(value, "__module__", "") == "__main__"
        # Numeric arrays are skipped to avoid copying them, and a notebook's code since pickle cannot name it.
        return (tuple, ()) if is_numbers or is_notebook_code else NotImplemented
