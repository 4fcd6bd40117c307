"""The packages that an exported model needs, at the versions that made it."""

import sys
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from types import ModuleType
from typing import Any

from spotcheck.catalog.plugins import plugin_modules
from spotcheck.runtime.text.embeddings import PACKAGES
from spotcheck.system.installation import XGBOOSTS, xgboost_version

ALWAYS = ("numpy", "pandas", "scipy", "sklearn")
# Looking a module up among all the packages is slow.
DISTRIBUTIONS = {name: (name,) for name in (*ALWAYS, "lightgbm", "catboost", "duckdb", "joblib", "skops")}
DISTRIBUTIONS |= {"sklearn": ("scikit-learn",), "xgboost": XGBOOSTS}  # type: ignore[dict-item]


def requirements_of(pipeline: Any, further_modules: Iterable[str] = ()) -> tuple[str, ...]:
    """Return a pipeline's pinned requirements, in pip's syntax. A plugin's own file adds no package."""
    parts = [part for part in pipeline.get_params().values() if hasattr(part, "fit") or callable(part)]
    parts = [*parts, *_used_by_plugins(parts)]
    modules = {_module_of(part).partition(".")[0] for part in parts}
    modules |= {"cloudpickle"} if "__main__" in modules else set()
    modules |= set(PACKAGES) if embedding_model(pipeline) else set()
    modules = {*ALWAYS, *further_modules, *modules} - {
        *sys.stdlib_module_names,
        "",
        "None",
        "spotcheck",
        "__main__",
    }
    others = packages_distributions() if modules - set(DISTRIBUTIONS) else {}
    pinned = (_pinned(DISTRIBUTIONS.get(module) or others.get(module, ())) for module in modules)
    return tuple(sorted(filter(None, pinned), key=str.lower))


def embedding_model(pipeline: Any) -> str:
    """Return the name or folder of the embedding model that a pipeline needs, or "" if it needs none."""
    return next(
        (value for key, value in pipeline.get_params().items() if key.endswith("__embeddings") and value), ""
    )


def _module_of(value: Any) -> str:
    return value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))


def _used_by_plugins(parts: list[Any]) -> list[Any]:
    """Return all that is imported or defined by the plugins from which any of these parts come."""
    modules = set(map(_module_of, parts))
    return [
        value for plugin in plugin_modules() if plugin.__name__ in modules for value in vars(plugin).values()
    ]


def _pinned(distributions: Iterable[str]) -> str | None:
    """Return the first of these distributions that is installed, pinned to its version."""
    for name in distributions:
        try:
            installed = version(name)
        except PackageNotFoundError:
            continue
        return f"{name}=={(xgboost_version() if name in XGBOOSTS else None) or installed}"
    return None
