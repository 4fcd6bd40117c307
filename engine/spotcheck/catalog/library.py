"""Reaching the libraries by name, at the last moment."""

import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any


def load(source: str | Callable[..., Any]) -> Any:
    return resolve_name(source) if isinstance(source, str) else source


def make(source: str | Callable[..., Any], seed: int, /, **params: Any) -> Any:
    """An estimator, seeded unless `params` seed it."""
    maker = load(source)
    if _takes_seed(maker):
        params = {"random_state": seed} | params
    return maker(**params)


@cache
def parameter_names(maker: Any) -> tuple[str, ...]:
    declared = inspect.signature(maker).parameters.values()
    names = [item.name for item in declared if item.kind is not item.VAR_KEYWORD]
    if len(names) < len(declared):  # XGBoost and LightGBM hand keywords on to a parent class
        names += maker().get_params()
    return tuple(dict.fromkeys(names))


def _takes_seed(maker: Any) -> bool:
    return "random_state" in parameter_names(maker)


def is_installed(package: str) -> bool:
    return find_spec(package) is not None


@cache
def sklearn_version() -> tuple[int, ...]:
    return tuple(int(part) for part in version("scikit-learn").split(".")[:2])
