"""A smaller ensemble is the start of a larger one with the same seed: fit the largest, and cut copies."""

from copy import copy
from typing import Any

from spotcheck.catalog.sharing import fit_timed

Shared = list[tuple[Any, float]] | None


def first_members(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    return _prefixes(models, X, y, "n_estimators", ("estimators_",))


def first_weighted_members(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    return _prefixes(models, X, y, "n_estimators", ("estimators_", "estimator_weights_"))


def first_iterations(models: list[Any], X: Any, y: Any, X_test: Any) -> Shared:
    # No public attribute holds histogram boosting's trees.
    return _prefixes(models, X, y, "max_iter", ("_predictors",))


def _prefixes(models: list[Any], X: Any, y: Any, size: str, lists: tuple[str, ...]) -> Shared:
    sizes = [getattr(model, size) for model in models]
    largest, seconds = fit_timed(models[sizes.index(max(sizes))], X, y)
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
