"""Plugins, which add the user's models, preprocessing steps and metrics to the built-in registries.

A plugin is loaded only when the user names it, and never because a run file does.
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
OBJECT_PREFIX = "python-object-"  # begins the name of a plugin that holds an estimator or a scorer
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
    """Add a model family from a scikit-learn estimator.

    Parameters
    ----------
    name : str
        The family's name in `--models`, of lower-case letters, digits and underscores.
    estimator : estimator or class
        A scikit-learn classifier, regressor or pipeline, of which each fold fits a clone. In the clone, each
        `random_state` that is None becomes the run's seed, and each `n_jobs` that is set becomes 1.
    params : mapping of str to sequence, optional
        The values to try for each hyperparameter. Every combination is a model, and tuning searches them.
    view : str, default="standardize"
        The preprocessing that `auto` stands for with this family.
    title : str, default=""
        The name for display. If empty, `name` is used.
    description : str, default=""
        What the family is good for. If empty, the name of the estimator's class is used.

    Raises
    ------
    SpotcheckError
        If the name is malformed or taken, or the estimator is neither a classifier nor a regressor.
    """
    from sklearn.base import is_classifier, is_regressor

    _check_name(name, FAMILIES)
    template = estimator() if isinstance(estimator, type) else estimator
    if not hasattr(template, "__sklearn_tags__") or not (is_classifier(template) or is_regressor(template)):
        raise SpotcheckError(f"{name} is neither a scikit-learn classifier nor a regressor.")
    grid = {key: tuple(values) for key, values in (params or {}).items()}

    def make(random_state: int = 0, **settings: Any) -> Any:
        return seeded_clone(template, random_state).set_params(**settings)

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
        lambda arguments, shape: seeded_clone(transformer, shape.seed),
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
    """Add a metric that scores and ranks models.

    Parameters
    ----------
    name : str
        The metric's name in `--metric`, of lower-case letters, digits and underscores.
    function : callable
        ``function(y_true, y_pred)`` returns a score. Classes arrive as codes from 0. Of two classes the
        positive one is 1, and probabilities or decision scores are those of that class alone. To be used
        with `--weight`, it must accept `sample_weight`.
    task : str
        The task that gets the metric, such as "binary" or "regression". Tasks that extend it get it too.
    greater_is_better : bool, default=True
        Whether it is a score, as opposed to a loss.
    needs : {"values", "probabilities", "decisions", "scores"}, default="values"
        The model's output that is passed as `y_pred`: that of `predict`, of `predict_proba`, of
        `decision_function`, or of either of the last two.
    description : str, default=""
        What the metric measures.

    Raises
    ------
    SpotcheckError
        If the task is unknown, or the name is malformed or taken.
    """
    if task not in TASKS:
        raise SpotcheckError(f"The metric {name} needs a task among {', '.join(TASKS)}, not {task!r}.")
    taken = {alias for metric in TASKS[task].all_metrics for alias in (metric.name, *metric.aliases)}
    _check_name(name, taken)
    if name.startswith("neg_"):
        raise SpotcheckError(f"The name {name!r} cannot begin with neg_, which --metric ignores.")

    try:
        takes_weights = "sample_weight" in inspect.signature(function).parameters
    except ValueError:  # a compiled function may have no signature
        takes_weights = False

    def score(y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray) -> float:
        if takes_weights:
            kept = weights > 0
            return function(y_true[kept], y_pred[kept], sample_weight=weights[kept]) if kept.any() else np.nan
        rows = np.repeat(np.arange(len(y_pred)), weights.astype(int))
        return function(y_true[rows], y_pred[rows]) if len(rows) else np.nan

    def compute(outcome: Outcome) -> np.ndarray:
        y_pred = getattr(outcome.prediction, needs)
        y_pred = y_pred[:, 1] if outcome.n_classes == 2 and y_pred.ndim == 2 else y_pred
        return np.array([score(outcome.y_true, y_pred, weights) for weights in outcome.weights])

    metric = own_metric(name, compute, greater_is_better, needs, takes_weights, description)
    for variant in (task, *(name for name, each in TASKS.items() if each.extends == task)):
        TASKS[variant].metrics += (metric,)


def own_metric(
    name: str,
    compute: Callable[[Outcome], np.ndarray],
    greater_is_better: bool,
    needs: Needs,
    takes_weights: bool,
    description: str = "",
) -> Metric:
    """Return a metric of the user's, whose scale and bounds are unknown."""
    return Metric(
        name,
        description or "Your own",
        compute,
        greater_is_better,
        needs,
        unit_scale=False,
        is_from_plugin=True,
        takes_weights=takes_weights,
        bounds=UNBOUNDED,
    )


def load_plugins(paths: Iterable[str]) -> None:
    """Import the plugin files at these paths. A file that is already loaded is not read again."""
    for given in paths:
        path = Path(os.path.realpath(os.path.expanduser(given)))
        try:
            source = _loaded.get(str(path)) or path.read_bytes()
        except OSError as error:
            raise SpotcheckError(f"Cannot read the plugin {given}: {error.strerror}.") from error
        load_sources({str(path): source})


def load_sources(sources: Mapping[str, bytes]) -> None:
    """Import plugins from their source code, given by path, unless they are already loaded."""
    for path, source in sources.items():
        if path not in _loaded:
            _import(Path(path), source)
            _loaded[path] = source


def plugin_sources() -> dict[str, bytes]:
    """Return each plugin's source as it was loaded, by path.

    Runners and workers get this source, so that editing the file cannot change a run midway.
    """
    return dict(_loaded)


def loaded_plugins() -> dict[str, bytes]:
    """Return the sources of the plugins that are the user's files, by path."""
    return {path: source for path, source in _loaded.items() if not Path(path).name.startswith(OBJECT_PREFIX)}


def plugin_modules() -> list[ModuleType]:
    return [_modules[path] for path in loaded_plugins()]


def plugin_definitions() -> list[str]:
    """Return the dotted names of the classes and functions that the loaded plugins define."""
    return [
        f"{module.__name__}.{name}"
        for module in plugin_modules()
        for name, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", None) == module.__name__
    ]


def _import(path: Path, source: bytes) -> None:
    # Use the file's name where that is free, so that a .skops file finds its classes after the plugin moves.
    is_free = path.stem.isidentifier() and path.stem not in sys.modules and _shadows_no_module(path)
    name = path.stem if is_free else f"plugin_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        setattr(module, PLUGIN_SOURCE, importlib.util.decode_source(source))
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f", line {lines[-1]}" if lines else ""
        cause = error if isinstance(error, SpotcheckError) else f"{type(error).__name__}: {error}"
        raise SpotcheckError(f"The plugin {path.name} failed{where}. {cause}") from error
    _modules[str(path)] = module


def _shadows_no_module(path: Path) -> bool:
    found = importlib.util.find_spec(path.stem)
    return found is None or Path(found.origin or "").resolve() == path


def _check_name(name: str, taken: Container[str]) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise SpotcheckError(f"The name {name!r} must be lower-case letters, digits and underscores.")
    if name in taken:
        raise SpotcheckError(f"The name {name!r} is taken. Choose another.")


def seeded_clone(template: Any, seed: int) -> Any:
    """Return a clone that is seeded and uses one core, like the built-in models."""
    from sklearn.base import clone
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import TargetEncoder

    estimator = clone(template)
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, TargetEncoder) and isinstance(part.cv, int):  # its seed is that of its splitter
            part.cv = KFold(part.cv, shuffle=True, random_state=seed)
    settings = {}
    for key, value in estimator.get_params().items():
        last = key.rpartition("__")[2]
        if last == "random_state" and value is None:
            settings[key] = seed
        elif last == "n_jobs" and value is not None:
            settings[key] = 1
    return estimator.set_params(**settings)
