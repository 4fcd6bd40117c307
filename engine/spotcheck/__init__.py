"""Compare machine-learning models on a table, and estimate how far the result can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spotcheck.errors import SpotcheckError

if TYPE_CHECKING:
    from spotcheck.api.comparison import Comparison
    from spotcheck.api.display import Result
    from spotcheck.api.public import compare, open_model, open_run
    from spotcheck.api.using import SavedModel, SpotcheckWarning
    from spotcheck.catalog.plugins import add_features, add_metric, add_model, add_view
    from spotcheck.data.finding import Finding
    from spotcheck.data.samples import load_sample
    from spotcheck.delivery.drift import Drift
    from spotcheck.delivery.evaluate import Evaluation
    from spotcheck.ranking.leaderboard import Holdout, Interval, WinnersThreshold

__all__ = [
    "Comparison",
    "Drift",
    "Evaluation",
    "Finding",
    "Holdout",
    "Interval",
    "Result",
    "SavedModel",
    "SpotcheckError",
    "SpotcheckWarning",
    "WinnersThreshold",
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
    name: f"spotcheck.{module}"
    for module, names in {
        "api.comparison": "Comparison",
        "api.display": "Result",
        "api.public": "compare open_model open_run",
        "api.using": "SavedModel SpotcheckWarning",
        "catalog.plugins": "add_features add_metric add_model add_view",
        "data.finding": "Finding",
        "data.samples": "load_sample",
        "delivery.drift": "Drift",
        "delivery.evaluate": "Evaluation",
        "ranking.leaderboard": "Holdout Interval WinnersThreshold",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'spotcheck' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
