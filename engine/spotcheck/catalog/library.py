"""Lazy imports of the ML libraries, and the library versions that scores depend on."""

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
    """Import and return the object at a dotted path. A callable is returned as it is."""
    return resolve_name(source) if isinstance(source, str) else source


def make(source: str | Callable[..., Any], seed: int, /, **params: Any) -> Any:
    """Construct an estimator, with `seed` as its `random_state` unless `params` give one."""
    factory = load(source)
    if "random_state" in parameter_names(factory):
        params = {"random_state": seed} | params
    return factory(**params)


@cache
def parameter_names(factory: Any) -> tuple[str, ...]:
    """Return the names of the parameters that an estimator's constructor accepts."""
    declared = inspect.signature(factory).parameters.values()
    names = [item.name for item in declared if item.kind is not item.VAR_KEYWORD]
    if len(names) < len(declared):  # XGBoost and LightGBM hand keywords on to a parent class
        names += factory().get_params()
    return tuple(dict.fromkeys(names))


@cache
def why_not_loaded(package: str) -> str | None:
    """Return why a package fails to import, or None. An installed booster can still lack OpenMP."""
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
    versions = {}
    for name in (*OTHERS, *FITTING, "xgboost-cpu"):
        with suppress(PackageNotFoundError):
            versions[name.removesuffix("-cpu")] = version(name)
    if "xgboost" in versions:
        versions["xgboost"] = xgboost_version() or versions["xgboost"]
    return versions


def run_versions() -> dict[str, str]:
    """Return `library_versions` and that of Optuna, which chooses trials but is in no model or worker."""
    return library_versions() | {"optuna": version("optuna")}


def version_changes(recorded: dict[str, str]) -> str:
    """Describe the changed versions of the fitting libraries, as in "scikit-learn 1.9.1, now 1.10.0".

    The text is empty if none has changed.
    """
    now = library_versions()
    shared = (name for name in FITTING if name in recorded and name in now)
    return "; ".join(
        f"{name} {recorded[name]}, now {now[name]}" for name in shared if recorded[name] != now[name]
    )
