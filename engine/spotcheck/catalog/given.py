"""The estimators and scorers that are given from Python, and how they reach the processes that fit.

Each is pickled into the source of a small plugin, which travels as a plugin file's does. No run file holds
it. It is unpickled only when it is used, so one that cannot load fails nothing else.
"""

import hashlib
import io
import os
import pickle
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, count
from typing import Any

import cloudpickle
import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Family
from spotcheck.catalog.plugins import (
    GROUP,
    OBJECT_PREFIX,
    UNKNOWN_COST,
    load_sources,
    own_metric,
    seeded_clone,
)
from spotcheck.errors import SpotcheckError
from spotcheck.tasks.metric import Needs, Outcome
from spotcheck.tasks.registry import TASKS

MAX_NAME_LENGTH = 40
# The user's own modules are found as they are here, after the installed ones.
PLUGIN = """
import sys
from spotcheck.catalog import given
sys.path += [folder for folder in {folders!r} if folder not in sys.path]
given.{function}(*{arguments!r})
"""

_metric_names: dict[tuple[Any, ...], str] = {}


def give_estimator(name: str, estimator: Any, family: str = "") -> str:
    """Make a family of one estimator, and return the family's name.

    That name holds a digest of the estimator, so no run can mistake another for its own. `family` is the name
    that it had in a saved run.
    """
    from sklearn.base import clone

    learner = estimator_type(name, estimator)
    try:
        template = clone(estimator)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise SpotcheckError(f"{name} cannot be cloned for each fold: {error}") from error
    pickled = _pickled(name, template)
    family = family or f"{_identifier(name) or 'model'}__{_fingerprint(template)}{_digest(name, pickled)}"
    _send("register_estimator", family, name, learner, _usual_hyperparameters(template), pickled)
    return family


def give_estimator_again(name: str, estimator: Any, family: str) -> None:
    """Load a saved run's family from an estimator, which must be of the class and parameters that it had."""
    estimator_type(name, estimator)
    if not family.rpartition("__")[2].startswith(_fingerprint(estimator)):
        raise SpotcheckError(
            f"{name} is not the estimator that the run scored: its class or parameters differ."
        )
    if family not in FAMILIES:
        give_estimator(name, estimator, family)


def give_scorer(
    function: Callable[..., float], task: str, y_true: np.ndarray, labels: Sequence[Any], name: str = ""
) -> str:
    """Make a metric of a scorer or a metric function, and return its name. `name` is a saved run's for it."""
    from spotcheck.catalog.scorers import as_scorer, probe, same_metric

    facts = probe(function, y_true, labels)
    ours = [metric for metric in TASKS[task].all_metrics if not metric.is_from_plugin]
    same, sign = same_metric(function, y_true, labels, ours) or ("", 0)
    if sign > 0 and not name and TASKS[task].metric(same).greater_is_better == facts[1]:
        return same
    negates = same if sign < 0 else ""
    stem = f"negated_{negates}" if negates else _name_of(function)
    about = (*facts, negates and (task, negates), _pickled(stem, as_scorer(function)))
    taken = {each for known in TASKS.values() for m in known.all_metrics for each in (m.name, *m.aliases)}
    names = chain([stem, f"own_{stem}"], (f"{stem}_{number}" for number in count(2)))
    name = name or _metric_names.get(about) or next(each for each in names if each not in taken)
    _metric_names[about] = name
    _send("register_scorer", name, *about)
    return name


def estimator_type(name: str, estimator: Any) -> str:
    """Return whether an estimator is a "classifier" or a "regressor", or raise."""
    from sklearn.utils import get_tags

    if isinstance(estimator, type):
        raise SpotcheckError(f"{name} is a class. Give an instance of it, such as {estimator.__name__}().")
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if kind not in ("classifier", "regressor"):
        raise SpotcheckError(
            f"{name} is neither a scikit-learn classifier nor a regressor. A class of your own inherits from "
            "ClassifierMixin or RegressorMixin, and then from BaseEstimator."
        )
    return kind


def register_estimator(
    family: str, name: str, learner: str, usual: dict[str, tuple[str, str]], pickled: bytes
) -> None:
    template = cache(lambda: unpickled(pickled))

    def make(random_state: int = 0, **settings: Any) -> Any:
        return seeded_clone(template(), random_state).set_params(**settings)

    space = {key: FAMILIES[like].space[own] for key, (like, own) in usual.items() if like in FAMILIES}
    FAMILIES[family] = Family(
        family,
        name,
        GROUP,
        "Given from Python",
        {learner: make},
        UNKNOWN_COST,
        0.5,
        "none",
        space=space,
        given_name=name,
    )


def register_scorer(
    name: str, needs: Needs, greater_is_better: bool, takes_weights: bool, negates: Any, pickled: bytes
) -> None:
    scorer = cache(lambda: unpickled(pickled))

    def compute(outcome: Outcome) -> np.ndarray:
        from spotcheck.catalog.scorers import score_draws

        if negates:
            return -TASKS[negates[0]].metric(negates[1]).compute(outcome)
        return score_draws(scorer(), takes_weights, outcome)

    metric = own_metric(name, compute, greater_is_better, needs, takes_weights)
    for task in (task for task in TASKS.values() if task.predicts):
        task.further_metrics = (*(each for each in task.further_metrics if each.name != name), metric)


def unpickled(data: bytes) -> Any:
    """Load our own pickle. A class from a notebook becomes a copy, as it was when it was scored.

    cloudpickle would overwrite the methods of the user's class, which would then miss later changes to their
    variables.
    """
    return _CopyingUnpickler(io.BytesIO(data)).load()


class _CopyingUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_make_skeleton_class":
            return found
        return lambda *parts: found(*parts[:4], None, *parts[5:])  # the fifth is the id of the original


def _send(function: str, *arguments: Any) -> None:
    folders = [os.path.abspath(folder) for folder in sys.path]
    source = PLUGIN.format(folders=folders, function=function, arguments=arguments).encode()
    load_sources({f"{OBJECT_PREFIX}{_digest(function, source)}.py": source})


def _pickled(name: str, value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:  # any that the user's code raises
        raise SpotcheckError(f"{name} cannot be sent to the worker processes: {error}.") from error


def _usual_hyperparameters(estimator: Any) -> dict[str, tuple[str, str]]:
    """Return what tuning searches: for each parameter, the family of the same class and its name there."""
    prefix = ""
    while steps := getattr(estimator, "steps", None):
        prefix, estimator = f"{prefix}{steps[-1][0]}__", steps[-1][1]
    ending, own = f".{type(estimator).__name__}", estimator.get_params(deep=False)
    for family in FAMILIES.values():
        paths = (path for path in family.estimators.values() if isinstance(path, str))
        if any(path.endswith(ending) for path in paths) and family.fixed.get("kernel") == own.get("kernel"):
            return {prefix + name: (family.name, name) for name in family.space if name in own}
    return {}


def _name_of(function: Callable[..., float]) -> str:
    from spotcheck.catalog.scorers import MADE_SCORER

    made = MADE_SCORER.match(repr(function))
    name = f"{'negated_' * bool(made[2])}{made[1]}" if made else getattr(function, "__name__", "")
    name = _identifier(name).lower().removeprefix("neg_")
    return name if name[:1].isalpha() and name != "lambda" else "score"


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:MAX_NAME_LENGTH]


def _fingerprint(estimator: Any) -> str:
    """Return a digest of an estimator's class and parameters that is the same in every process."""
    from sklearn import config_context

    with config_context(print_changed_only=True):
        text = (
            estimator.__repr__(10**9)
            if type(estimator).__repr__.__module__ == "sklearn.base"
            else repr(estimator)
        )
    return _digest("", re.sub(r" at 0x[0-9a-f]+|\s", "", text).encode())[:4]


def _digest(name: str, content: bytes) -> str:
    return hashlib.sha256(name.encode() + content).hexdigest()[:8]
