"""Serving several candidates from one fit, with the very predictions that separate fits would give."""

import time
import weakref
from copy import copy
from typing import Any

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import share_key
from spotcheck.catalog.library import load
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.runtime.inner_folds import Weights

Shared = list[tuple[Any, float]] | None
# Distances this close may come in either order, depending on how the search went.
TIE = 1e-9
# Settings that change the matrix, the meaning of a prefix, or what `fit` does around training.
NOT_SHARED = (
    "booster",
    "tree_method",
    "max_bin",
    "device",
    "feature_weights",
    "callbacks",
)

_matrices: dict[int, tuple[Any, np.ndarray, float]] = {}  # by the array's identity, while it lives


def fit_shared(
    recipes: list[Recipe], problem: Problem, X_train: Any, y_train: Any, X_test: Any, weights: Weights = None
) -> Shared:
    """For each recipe, something that predicts `X_test`, and the seconds its own fit would have taken.

    None for recipes that cannot share a fit, or with settings under which it would not be exact.
    """
    from spotcheck.catalog.build import build_model

    keys = {share_key(recipe) for recipe in recipes}
    if len(keys) > 1 or None in keys or problem.targets > 1:
        return None
    sharing: Any = FAMILIES[recipes[0].family].sharing
    return load(sharing.path)(
        [build_model(recipe, problem) for recipe in recipes], X_train, y_train, X_test, weights
    )


def fit_timed(model: Any, X: Any, y: Any, weights: Weights) -> tuple[Any, float]:
    from spotcheck.runtime.estimators.base import TrainingData
    from spotcheck.runtime.estimators.fitting import fit_estimator

    started = time.perf_counter()
    fit_estimator(model, TrainingData(X, y, weights))
    return model, time.perf_counter() - started


def first_members(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    return _prefixes(models, X, y, weights, "n_estimators", ("estimators_",))


def first_weighted_members(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    return _prefixes(models, X, y, weights, "n_estimators", ("estimators_", "estimator_weights_"))


def first_iterations(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    # No public attribute holds histogram boosting's trees.
    return _prefixes(models, X, y, weights, "max_iter", ("_predictors",))


def _prefixes(
    models: list[Any], X: Any, y: Any, weights: Weights, size: str, lists: tuple[str, ...]
) -> Shared:
    """A smaller ensemble is the start of a larger one with the same seed, so it is cut from that."""
    sizes = [getattr(model, size) for model in models]
    largest, seconds = fit_timed(models[sizes.index(max(sizes))], X, y, weights)
    if not all(hasattr(largest, name) for name in lists):
        return None
    shared = []
    for wanted in sizes:
        model = copy(largest)
        setattr(model, size, wanted)
        for name in lists:
            setattr(model, name, getattr(largest, name)[:wanted])
        shared.append((model, seconds * wanted / max(sizes)))
    return shared


def one_query(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    """One neighbour query serves every k."""
    most = max(model.n_neighbors for model in models)
    # From half of the rows on, scikit-learn searches another way, which breaks ties another way.
    if len(models) == 1 or most + 1 >= len(X) // 2:
        return None
    fitted, seconds = fit_timed(copy(models[0]), X, y, weights)
    distances, indices = fitted.kneighbors(X_test, most + 1)
    targets = np.asarray(y)[indices]
    shared = []
    for k in (model.n_neighbors for model in models):
        near, which = distances[:, :k].copy(), indices[:, :k].copy()
        doubtful = _in_whole_batches(_doubtful(fitted, k, distances, targets), fitted)
        if doubtful.any():
            near[doubtful], which[doubtful] = fitted.kneighbors(X_test[doubtful], k)
        shared.append((_answering(fitted, near, which), seconds))
    return shared


def _doubtful(fitted: Any, k: int, distances: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The test rows for which a query of exactly k neighbours might give another prediction."""
    if not hasattr(fitted, "classes_") or fitted.weights != "uniform":
        # A sum's last digit depends on its order, so any tie among the k counts.
        gaps = np.diff(distances[:, : k + 1], axis=1)
        return (gaps <= TIE * (1 + distances[:, 1 : k + 1])).any(axis=1)
    last = distances[:, [k - 1]]
    tied = np.abs(distances - last) <= TIE * (1 + last)
    disagree = (tied & (targets != targets[:, [k - 1]])).any(axis=1)
    return tied[:, k] & (disagree | tied[:, -1])  # a tie that reaches the end may go on unseen


def _in_whole_batches(rows: np.ndarray, fitted: Any) -> np.ndarray:
    """A search of all rows multiplies matrices, whose rounding depends on a row's place in its batch."""
    from sklearn import get_config

    if getattr(fitted, "_fit_method", "brute") != "brute":
        return rows
    batches = np.arange(len(rows)) // get_config()["pairwise_dist_chunk_size"]
    return np.isin(batches, batches[rows])


def _answering(fitted: Any, distances: np.ndarray, indices: np.ndarray) -> Any:
    """The model itself, with its search already done, so that the voting stays scikit-learn's."""
    model = copy(fitted)
    model.n_neighbors = indices.shape[1]
    model.kneighbors = lambda X, return_distance=True: (distances, indices) if return_distance else indices
    return model


def boosting_rounds(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    """XGBoost bins each fold once, and fewer rounds are the start of more."""
    import xgboost

    first = models[0]
    if not isinstance(first, xgboost.XGBModel):  # it is wrapped, since it has categories
        return None
    is_classifier = isinstance(first, xgboost.XGBClassifier)
    usual_objective = first.objective == ("binary:logistic" if is_classifier else "reg:squarederror")
    if (
        not usual_objective
        or getattr(first, "kwargs", None)  # such as rate_drop, with which later rounds reweight earlier ones
        or not np.isnan(first.missing)
        or any(getattr(first, name, None) for name in NOT_SHARED)
    ):
        return None
    params, n_classes = first.get_xgb_params(), len(np.unique(y)) if is_classifier else 0
    if n_classes > 2:
        params |= {"objective": "multi:softprob", "num_class": n_classes}
    matrix, binning = _matrix(X, y, weights)
    rounds = [model.get_num_boosting_rounds() for model in models]
    started = time.perf_counter()
    booster = xgboost.train(params, matrix, max(rounds))
    seconds = time.perf_counter() - started
    return [
        (
            _holding(model, booster if wanted == max(rounds) else booster[:wanted], params, n_classes),
            binning + seconds * wanted / max(rounds),
        )
        for model, wanted in zip(models, rounds, strict=True)
    ]


def _matrix(X: Any, y: Any, weights: Weights) -> tuple[Any, float]:
    """The arrays must not be changed in place between calls."""
    import xgboost

    known = _matrices.get(id(X))
    given = np.array(y) if weights is None else np.column_stack([y, weights])
    if known is None or not np.array_equal(known[1], given):
        if known is None:
            weakref.finalize(X, _matrices.pop, id(X), None)
        started = time.perf_counter()
        matrix = xgboost.QuantileDMatrix(X, label=y, weight=weights, nthread=1)
        known = _matrices[id(X)] = (matrix, given, time.perf_counter() - started)
    return known[0], known[2]


def _holding(model: Any, booster: Any, params: dict[str, Any], n_classes: int) -> Any:
    model = copy(model)
    model._Booster, model.objective = booster, params["objective"]
    if n_classes:
        model.n_classes_ = n_classes
    return model
