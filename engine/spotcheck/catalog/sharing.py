"""Shared fits, in which one fit gives several candidates exactly the predictions of separate fits."""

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
TIE_TOLERANCE = 1e-9
# Settings that change the matrix, the meaning of a prefix, or what `fit` does around training.
NOT_SHARED = ("booster", "tree_method", "max_bin", "device", "feature_weights", "callbacks")

_matrices: dict[int, tuple[Any, np.ndarray, float]] = {}  # by the array's identity, while it lives


def fit_shared(
    recipes: list[Recipe], problem: Problem, X_train: Any, y_train: Any, X_test: Any, weights: Weights = None
) -> Shared:
    """Return for each recipe a predictor of `X_test`, and the seconds that its own fit would have taken.

    Return None if the recipes cannot share a fit, or have settings under which it would not be exact.
    """
    from spotcheck.catalog.build import build_model

    keys = {share_key(recipe) for recipe in recipes}
    if len(keys) > 1 or None in keys or problem.targets > 1 or problem.is_monotone:
        return None
    sharing: Any = FAMILIES[recipes[0].family].sharing
    models = [build_model(recipe, problem) for recipe in recipes]
    return load(sharing.path)(models, X_train, y_train, X_test, weights)


def _timed_fit(model: Any, X: Any, y: Any, weights: Weights) -> tuple[Any, float]:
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
    models: list[Any], X: Any, y: Any, weights: Weights, size_param: str, attributes: tuple[str, ...]
) -> Shared:
    """Fit the largest ensemble and truncate it, since a smaller one with the same seed is its prefix."""
    sizes = [getattr(model, size_param) for model in models]
    largest, seconds = _timed_fit(models[sizes.index(max(sizes))], X, y, weights)
    if not all(hasattr(largest, name) for name in attributes):
        return None
    shared = []
    for size in sizes:
        model = copy(largest)
        setattr(model, size_param, size)
        for name in attributes:
            setattr(model, name, getattr(largest, name)[:size])
        shared.append((model, seconds * size / max(sizes)))
    return shared


def one_query(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    """Serve every number of neighbours from one query for the largest."""
    max_k = max(model.n_neighbors for model in models)
    # From half of the rows on, scikit-learn searches another way, which breaks ties another way.
    if len(models) == 1 or max_k + 1 >= X.shape[0] // 2:
        return None
    fitted, seconds = _timed_fit(copy(models[0]), X, y, weights)
    distances, indices = fitted.kneighbors(X_test, max_k + 1)
    targets = np.asarray(y)[indices]
    shared = []
    for k in (model.n_neighbors for model in models):
        k_distances, k_indices = distances[:, :k].copy(), indices[:, :k].copy()
        ambiguous = _in_whole_batches(_ambiguous_rows(fitted, k, distances, targets), fitted)
        if ambiguous.any():
            k_distances[ambiguous], k_indices[ambiguous] = fitted.kneighbors(X_test[ambiguous], k)
        shared.append((_with_neighbours(fitted, k_distances, k_indices), seconds))
    return shared


def _ambiguous_rows(fitted: Any, k: int, distances: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Mark the test rows for which a query of exactly k neighbours might give another prediction."""
    if not hasattr(fitted, "classes_") or fitted.weights != "uniform":
        # A sum's last digit depends on its order, so any tie among the k counts.
        gaps = np.diff(distances[:, : k + 1], axis=1)
        return (gaps <= TIE_TOLERANCE * (1 + distances[:, 1 : k + 1])).any(axis=1)
    last = distances[:, [k - 1]]
    tied = np.abs(distances - last) <= TIE_TOLERANCE * (1 + last)
    disagree = (tied & (targets != targets[:, [k - 1]])).any(axis=1)
    return tied[:, k] & (disagree | tied[:, -1])  # a tie that reaches the end may go on unseen


def _in_whole_batches(mask: np.ndarray, fitted: Any) -> np.ndarray:
    """Extend a mask of rows to whole batches, if the search is by brute force.

    That search multiplies matrices, whose rounding depends on a row's place in its batch.
    """
    from sklearn import get_config

    if getattr(fitted, "_fit_method", "brute") != "brute":
        return mask
    batches = np.arange(len(mask)) // get_config()["pairwise_dist_chunk_size"]
    return np.isin(batches, batches[mask])


def _with_neighbours(fitted: Any, distances: np.ndarray, indices: np.ndarray) -> Any:
    """Return a copy of the model with precomputed neighbours, so that scikit-learn still does the voting."""
    model = copy(fitted)
    model.n_neighbors = indices.shape[1]
    model.kneighbors = lambda X, return_distance=True: (distances, indices) if return_distance else indices
    return model


def boosting_rounds(models: list[Any], X: Any, y: Any, X_test: Any, weights: Weights) -> Shared:
    """Serve every number of XGBoost rounds from the longest fit, with each fold binned only once."""
    import xgboost

    first = models[0]
    if not isinstance(first, xgboost.XGBModel):  # it is wrapped, since it has categories
        return None
    is_classifier = isinstance(first, xgboost.XGBClassifier)
    has_default_objective = first.objective == ("binary:logistic" if is_classifier else "reg:squarederror")
    if (
        not has_default_objective
        or getattr(first, "kwargs", None)  # such as rate_drop, with which later rounds reweight earlier ones
        or not np.isnan(first.missing)
        or any(getattr(first, name, None) for name in NOT_SHARED)
    ):
        return None
    params, n_classes = first.get_xgb_params(), len(np.unique(y)) if is_classifier else 0
    if n_classes > 2:
        params |= {"objective": "multi:softprob", "num_class": n_classes}
    matrix, binning = _binned_matrix(X, y, weights)
    rounds = [model.get_num_boosting_rounds() for model in models]
    started = time.perf_counter()
    booster = xgboost.train(params, matrix, max(rounds))
    seconds = time.perf_counter() - started
    shared = []
    for model, count in zip(models, rounds, strict=True):
        prefix = booster if count == max(rounds) else booster[:count]
        shared.append(
            (_with_booster(model, prefix, params, n_classes), binning + seconds * count / max(rounds))
        )
    return shared


def _binned_matrix(X: Any, y: Any, weights: Weights) -> tuple[Any, float]:
    """Return the cached binned matrix and the seconds that binning took. `X` must not change in place."""
    import xgboost

    cached = _matrices.get(id(X))
    labels = np.array(y) if weights is None else np.column_stack([y, weights])
    if cached is None or not np.array_equal(cached[1], labels):
        if cached is None:
            weakref.finalize(X, _matrices.pop, id(X), None)
        started = time.perf_counter()
        matrix = xgboost.QuantileDMatrix(X, label=y, weight=weights, nthread=1)
        cached = _matrices[id(X)] = (matrix, labels, time.perf_counter() - started)
    return cached[0], cached[2]


def _with_booster(model: Any, booster: Any, params: dict[str, Any], n_classes: int) -> Any:
    model = copy(model)
    model._Booster, model.objective = booster, params["objective"]
    if n_classes:
        model.n_classes_ = n_classes
    return model
