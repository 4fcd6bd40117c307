"""Reaching the libraries by name, at the last moment, and the versions that scores depend on."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from spotcheck.system.installation import xgboost_version

FITTING = ("scikit-learn", "xgboost", "lightgbm", "catboost", "numpy", "scipy")
ESTIMATORS = "spotcheck.runtime.estimators"
OTHERS = ("spotcheck-tui", "pandas")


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


@cache
def why_not_loaded(package: str) -> str | None:
    """An installed booster can still lack the system's OpenMP library."""
    try:
        load(package)
    except (ImportError, OSError, ValueError) as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return None


def is_installed(package: str) -> bool:
    return find_spec(package) is not None


@cache
def sklearn_version() -> tuple[int, ...]:
    return tuple(int(part) for part in version("scikit-learn").split(".")[:2])


def library_versions() -> dict[str, str]:
    found = {}
    for name in (*OTHERS, *FITTING, "xgboost-cpu"):
        with suppress(PackageNotFoundError):
            found[name.removesuffix("-cpu")] = version(name)
    if "xgboost" in found:
        found["xgboost"] = xgboost_version() or found["xgboost"]
    return found


def run_versions() -> dict[str, str]:
    """Optuna chooses a search's trials, and has no part in any model or worker."""
    return library_versions() | {"optuna": version("optuna")}


def version_changes(recorded: dict[str, str]) -> str:
    """Such as "scikit-learn 1.9.1, now 1.10.0"; empty if no library that fits models has changed."""
    now = library_versions()
    shared = (name for name in FITTING if name in recorded and name in now)
    return "; ".join(
        f"{name} {recorded[name]}, now {now[name]}" for name in shared if recorded[name] != now[name]
    )
