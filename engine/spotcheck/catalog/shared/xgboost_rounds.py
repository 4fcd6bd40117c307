"""XGBoost: one binned matrix for each fold, and fewer rounds as the start of more."""

import time
import weakref
from copy import copy
from typing import Any

import numpy as np
import xgboost

# Settings that change the matrix, the meaning of a prefix, or what `fit` does around training.
NOT_SHARED = (
    "booster",
    "tree_method",
    "max_bin",
    "device",
    "early_stopping_rounds",
    "feature_types",
    "feature_weights",
    "callbacks",
)

_matrices: dict[int, tuple[Any, np.ndarray, float]] = {}  # by the array's identity, while it lives


def boosting_rounds(models: list[Any], X: Any, y: Any, X_test: Any) -> list[tuple[Any, float]] | None:
    first = models[0]
    is_classifier = isinstance(first, xgboost.XGBClassifier)
    usual_objective = first.objective == ("binary:logistic" if is_classifier else "reg:squarederror")
    if (
        not usual_objective
        or getattr(first, "kwargs", None)  # such as rate_drop, with which later rounds reweight earlier ones
        or not np.isnan(first.missing)
        or any(getattr(first, name, None) for name in NOT_SHARED)
    ):
        return None
    params, classes = first.get_xgb_params(), len(np.unique(y)) if is_classifier else 0
    if classes > 2:
        params |= {"objective": "multi:softprob", "num_class": classes}
    matrix, binning = _matrix(X, y)
    rounds = [model.get_num_boosting_rounds() for model in models]
    started = time.perf_counter()
    booster = xgboost.train(params, matrix, max(rounds))
    seconds = time.perf_counter() - started
    return [
        (
            _holding(model, booster if wanted == max(rounds) else booster[:wanted], params, classes),
            binning + seconds * wanted / max(rounds),
        )
        for model, wanted in zip(models, rounds, strict=True)
    ]


def _matrix(X: Any, y: Any) -> tuple[Any, float]:
    """The arrays must not be changed in place between calls."""
    known = _matrices.get(id(X))
    if known is None or not np.array_equal(known[1], y):
        if known is None:
            weakref.finalize(X, _matrices.pop, id(X), None)
        started = time.perf_counter()
        matrix = xgboost.QuantileDMatrix(X, label=y, nthread=1)
        known = _matrices[id(X)] = (matrix, np.array(y), time.perf_counter() - started)
    return known[0], known[2]


def _holding(model: Any, booster: Any, params: dict[str, Any], classes: int) -> Any:
    model = copy(model)
    model._Booster, model.objective = booster, params["objective"]
    if classes:
        model.n_classes_ = classes
    return model
