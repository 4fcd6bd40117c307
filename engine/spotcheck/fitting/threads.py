"""Lending a long fit more threads than its usual one, where that leaves its result unchanged."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spotcheck.catalog.recipe import Recipe

LIBRARIES = {"lgbm": "lightgbm", "xgb": "xgboost"}  # by family


def takes_threads(recipe: Recipe) -> bool:
    """Return whether a model, or every member of a stack, fits faster with more threads."""
    return all(map(takes_threads, recipe.members)) if recipe.members else recipe.family in LIBRARIES


@contextmanager
def threads_lent(model: Any, threads: int) -> Iterator[None]:
    """Give the boosters in a model these threads while it is fitted. It predicts, and is saved, with one."""
    if threads > 1:
        _set_threads(model, threads)
    yield
    if threads > 1:
        _set_threads(model, 1)


def _set_threads(part: Any, threads: int) -> None:
    if type(part).__module__.partition(".")[0] in LIBRARIES.values() and hasattr(part, "n_jobs"):
        part.set_params(n_jobs=threads)
    elif isinstance(part, list | tuple):
        for item in part:
            _set_threads(item, threads)
    elif hasattr(part, "fit") and not isinstance(part, type):
        _set_threads(list(vars(part).values()), threads)
