"""The user's own models, views and metrics, added to the same registries as ours.

A plugin is loaded only when the user names it. A run file names none that we would load.
"""

import hashlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Choices, Family
from spotcheck.catalog.groups.boosting import wrap_booster
from spotcheck.catalog.growth import passes
from spotcheck.catalog.view import View
from spotcheck.catalog.views import VIEWS
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.package import PLUGIN_SOURCE
from spotcheck.tasks.metric import UNBOUNDED, Metric, Needs, Outcome
from spotcheck.tasks.registry import TASKS

GROUP = "Your own"
UNKNOWN_COST = passes(1e-6, start=0.05)

_loaded: dict[str, bytes] = {}
_modules: dict[str, ModuleType] = {}  # by path


def add_model(
    name: str,
    estimator: Any,
    *,
    params: Mapping[str, Sequence[Any]] | None = None,
    view: str = "standardize",
    title: str = "",
    description: str = "",
) -> None:
    """Add a scikit-learn classifier, regressor or pipeline. `params` are the values that are tried."""
    from sklearn.base import is_classifier, is_regressor

    _check_name(name, FAMILIES)
    template = estimator() if isinstance(estimator, type) else estimator
    if not hasattr(template, "__sklearn_tags__") or not (is_classifier(template) or is_regressor(template)):
        raise SpotcheckError(f"{name} is neither a scikit-learn classifier nor a regressor.")
    grid = {key: tuple(values) for key, values in (params or {}).items()}

    def make(random_state: int = 0, **settings: Any) -> Any:
        return _fresh(template, random_state).set_params(**settings)

    FAMILIES[name] = Family(
        name,
        title or name,
        GROUP,
        description or type(template).__name__,
        {"classifier" if is_classifier(template) else "regressor": make},
        UNKNOWN_COST,
        prior=0.5,
        view=view,
        grid=grid,
        space={key: Choices(values) for key, values in grid.items()},
        meta_estimator=wrap_booster,
    )


def add_view(name: str, transformer: Any, *, description: str = "") -> None:
    """Add a preprocessing step that works on the encoded array of numbers.

    Parameters
    ----------
    name : str
        The step's name in `--views`.
    transformer : transformer
        A scikit-learn transformer, of which each fold fits a clone.
    description : str, default=""
        What the step is good for.
    """
    _add_step(name, transformer, description, makes_features=False)


def add_features(name: str, transformer: Any, *, description: str = "") -> None:
    """Add a feature step, which works on named columns before they are encoded.

    Parameters
    ----------
    name : str
        The step's name in `--views`.
    transformer : transformer
        A scikit-learn transformer of a DataFrame, of which each fold fits a clone. Its output columns are
        added to the table, or replace those of the same name.
    description : str, default=""
        What the step is good for.
    """
    _add_step(name, transformer, description, makes_features=True)


def _add_step(name: str, transformer: Any, description: str, makes_features: bool) -> None:
    _check_name(name, VIEWS)
    if not hasattr(transformer, "fit_transform") or isinstance(transformer, type):
        raise SpotcheckError(
            f"The preprocessing step {name} needs a scikit-learn transformer, such as StandardScaler()."
        )
    VIEWS[name] = View(
        name,
        GROUP,
        description or type(transformer).__name__,
        lambda arguments, shape: _fresh(transformer, shape.seed),
        makes_features=makes_features,
    )


def add_metric(
    name: str,
    function: Callable[..., float],
    *,
    task: str,
    greater_is_better: bool = True,
    needs: Needs = "values",
    description: str = "",
) -> None:
    """Add `function(y_true, y_pred)`. Classes arrive as codes; of two, the positive one is 1."""
    if task not in TASKS:
        raise SpotcheckError(f"The metric {name} needs a task among {', '.join(TASKS)}, not {task!r}.")
    _check_name(
        name, {alias for metric in TASKS[task].all_metrics for alias in (metric.name, *metric.aliases)}
    )

    try:
        takes_weights = "sample_weight" in inspect.signature(function).parameters
    except ValueError:  # a compiled function may not tell
        takes_weights = False

    def compute(outcome: Outcome) -> np.ndarray:
        output = getattr(outcome.prediction, needs)
        output = output[:, 1] if outcome.n_classes == 2 and output.ndim == 2 else output
        if takes_weights:
            return np.array(
                [
                    function(outcome.y_true[w > 0], output[w > 0], sample_weight=w[w > 0])
                    if w.any()
                    else np.nan
                    for w in outcome.weights
                ]
            )
        draws = (np.repeat(np.arange(len(output)), weights.astype(int)) for weights in outcome.weights)
        return np.array(
            [function(outcome.y_true[rows], output[rows]) if len(rows) else np.nan for rows in draws]
        )

    metric = Metric(
        name,
        description or "Your own",
        compute,
        greater_is_better,
        needs,
        False,
        is_from_plugin=True,
        takes_weights=takes_weights,
        bounds=UNBOUNDED,
    )
    for variant in (task, *(name for name, each in TASKS.items() if each.extends == task)):
        TASKS[variant].metrics += (metric,)


def load_plugins(paths: Iterable[str]) -> None:
    for given in paths:
        path = Path(os.path.realpath(os.path.expanduser(given)))
        try:
            source = _loaded.get(str(path)) or path.read_bytes()
        except OSError as error:
            raise SpotcheckError(f"Cannot read the plugin {given}: {error.strerror}.") from error
        load_sources({str(path): source})


def load_sources(sources: Mapping[str, bytes]) -> None:
    for path, source in sources.items():
        if path not in _loaded:
            _import(Path(path), source)
            _loaded[path] = source


def loaded_plugins() -> dict[str, bytes]:
    """By path, the code as it was loaded. Workers get that, so an edit cannot change a run midway."""
    return dict(_loaded)


def plugin_modules() -> list[ModuleType]:
    return [_modules[path] for path in _loaded]


def plugin_definitions() -> list[str]:
    """Return the dotted names of the classes and functions that the loaded plugins define."""
    return [
        f"{module.__name__}.{name}"
        for module in plugin_modules()
        for name, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", None) == module.__name__
    ]


def _import(path: Path, source: bytes) -> None:
    # Under its own name where that is free, so that a .skops file finds its classes wherever it lies.
    is_free = path.stem.isidentifier() and path.stem not in sys.modules and _finds_nothing_else(path)
    name = path.stem if is_free else f"plugin_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        setattr(module, PLUGIN_SOURCE, importlib.util.decode_source(source))
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        del sys.modules[name]
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        cause = error if isinstance(error, SpotcheckError) else f"{type(error).__name__}: {error}"
        raise SpotcheckError(f"The plugin {path.name} failed{where}. {cause}") from error
    _modules[str(path)] = module


def _finds_nothing_else(path: Path) -> bool:
    found = importlib.util.find_spec(path.stem)
    return found is None or Path(found.origin or "").resolve() == path


def _check_name(name: str, taken: Container[str]) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise SpotcheckError(f"The name {name!r} must be lower-case letters, digits and underscores.")
    if name in taken:
        raise SpotcheckError(f"The name {name!r} is taken. Choose another.")


def _fresh(template: Any, seed: int) -> Any:
    """A copy that is seeded and keeps to one core, like ours."""
    from sklearn.base import clone

    estimator = clone(template)
    settings = {}
    for key, value in estimator.get_params().items():
        last = key.rpartition("__")[2]
        if last == "random_state" and value is None:
            settings[key] = seed
        elif last == "n_jobs" and value is not None:
            settings[key] = 1
    return estimator.set_params(**settings)
