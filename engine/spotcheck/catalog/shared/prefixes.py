"""A smaller ensemble is the start of a larger one with the same seed: fit the largest, and cut copies."""

from collections.abc import Callable
from copy import copy
from typing import Any

from spotcheck.catalog.sharing import fit_timed

Shared = list[tuple[Any, float]] | None


def forest_sizes(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    return _prefixes(models, X, y, "n_estimators", _cut_members)


def gradient_stages(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    return _prefixes(models, X, y, "n_estimators", _cut_members)


def adaboost_stages(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    return _prefixes(models, X, y, "n_estimators", _cut_weighted_members)


def histogram_stages(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    # No public attribute holds the trees; should this one go, separate fits are still right.
    shared = _prefixes(models, X, y, "max_iter", _cut_predictors)
    return shared if shared and all(model.n_iter_ <= model.max_iter for model, _ in shared) else None


def _prefixes(models: list[Any], X: Any, y: Any, size: str, cut: Callable[[Any, int], None]) -> Shared:
    sizes = [getattr(model, size) for model in models]
    largest, seconds = fit_timed(models[sizes.index(max(sizes))], X, y)
    shared = []
    for wanted in sizes:
        model = copy(largest)
        setattr(model, size, wanted)
        cut(model, wanted)
        shared.append((model, seconds * wanted / max(sizes)))
    return shared


def _cut_members(model: Any, size: int) -> None:
    model.estimators_ = model.estimators_[:size]


def _cut_weighted_members(model: Any, size: int) -> None:
    _cut_members(model, size)
    model.estimator_weights_ = model.estimator_weights_[:size]


def _cut_predictors(model: Any, size: int) -> None:
    model._predictors = getattr(model, "_predictors", [])[:size]
