"""Compare machine-learning models on a table, and estimate how far the result can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spotcheck.errors import SpotcheckError

if TYPE_CHECKING:
    from spotcheck.api.comparison import Comparison
    from spotcheck.api.public import compare, open_model, open_run
    from spotcheck.api.using import SavedModel, SpotcheckWarning
    from spotcheck.catalog.plugins import add_features, add_metric, add_model, add_view
    from spotcheck.data.samples import load_sample

__all__ = [
    "Comparison",
    "SavedModel",
    "SpotcheckError",
    "SpotcheckWarning",
    "add_features",
    "add_metric",
    "add_model",
    "add_view",
    "compare",
    "load_sample",
    "open_model",
    "open_run",
]

# Loaded on first use, so that the app's first screen does not wait for pandas.
_MODULES = {
    **dict.fromkeys(("compare", "open_model", "open_run"), "spotcheck.api.public"),
    "Comparison": "spotcheck.api.comparison",
    **dict.fromkeys(("SavedModel", "SpotcheckWarning"), "spotcheck.api.using"),
    **dict.fromkeys(("add_features", "add_metric", "add_model", "add_view"), "spotcheck.catalog.plugins"),
    "load_sample": "spotcheck.data.samples",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'spotcheck' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
