"""Serving several candidates from one fit, with the very predictions that separate fits would give."""

import time
from dataclasses import replace
from typing import Any

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import fit_key
from spotcheck.catalog.library import load
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.wrappers import BALANCED


def share_key(recipe: Recipe) -> str | None:
    """Recipes with the same key, other than None, can go to `fit_shared` together."""
    family = FAMILIES.get(recipe.family)
    if (
        not family
        or not family.sharing
        or recipe.members
        or recipe.search
        or set(recipe.wrappers) - {BALANCED}
    ):
        return None
    common = {name: value for name, value in recipe.params.items() if name not in family.sharing.varying}
    return fit_key(replace(recipe, params=common))


def fit_shared(
    recipes: list[Recipe], problem: Problem, X_train: Any, y_train: Any, X_test: Any
) -> list[tuple[Any, float]]:
    """For each recipe, something that predicts `X_test`, and the seconds its own fit would have taken."""
    from spotcheck.catalog.build import build_model

    models = [build_model(recipe, problem) for recipe in recipes]
    keys = {share_key(recipe) for recipe in recipes}
    sharing = FAMILIES[recipes[0].family].sharing
    shared = (
        load(sharing.path)(models, X_train, y_train, X_test)
        if sharing and len(keys) == 1 and None not in keys and problem.targets == 1
        else None
    )
    # A sharing function returns None for settings under which it would not be exact.
    return shared or [fit_timed(model, X_train, y_train) for model in models]


def fit_timed(model: Any, X: Any, y: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    model.fit(X, y)
    return model, time.perf_counter() - started
