"""Parsing and validation of `--param FAMILY.NAME=VALUES`."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

from spotcheck.catalog.families import family_named
from spotcheck.catalog.family import AUTO_ROUNDS, Family, Shape, same_value
from spotcheck.catalog.library import load, parameter_names
from spotcheck.catalog.values import format_value, parse_values
from spotcheck.errors import SpotcheckError, unknown_name

Grid = dict[str, tuple[Any, ...]]

THREADS = ("n_jobs", "nthread", "thread_count")
ROUNDS = ("n_estimators", "iterations")


def parse_param(text: str) -> tuple[str, str, tuple[Any, ...]]:
    """Return the family, the parameter and its values. Only the syntax is checked."""
    match = re.fullmatch(r"\s*([\w-]+)\.(\w+)\s*=(.*)", text, re.DOTALL)
    if not match:
        raise SpotcheckError(f"Cannot read {text!r}. Write it like rf.max_depth=3,5,None.")
    try:
        values = parse_values(match[3])
    except SpotcheckError as error:
        raise SpotcheckError(f"{match[1]}.{match[2]}: {error}") from None
    if not values:
        raise SpotcheckError(f"{match[1]}.{match[2]} has no values. List them after the =.")
    return match[1], match[2], values


def parse_grids(texts: Iterable[str], task: str) -> dict[str, Grid]:
    """Return the parameter grids by family. A parameter that is given twice gets the values of both."""
    grids: dict[str, Grid] = {}
    for family, name, values in map(parse_param, texts):
        grid = grids.setdefault(family_named(family, task).name, {})
        grid[name] = tuple({repr(value): value for value in (*grid.get(name, ()), *values)}.values())
    return grids


def check_param(family: Family, name: str, values: Iterable[Any], task: str) -> None:
    """Raise if a family has no such parameter, or would reject one of the values.

    The family's library is imported only if a value lies outside what the family declares.
    """
    undeclared = [value for value in values if not _is_declared(family, name, value)]
    if not undeclared:
        return
    if name in THREADS:
        raise SpotcheckError(f"{family.name}.{name} cannot be set: each fit has one core. Use --workers.")
    shape = Shape(family.learner_for(task), rows=100, width=10, n_classes=2)
    known = [*family.aliases, *family.fixed, *parameter_names(load(family.estimators[shape.learner]))]
    if name not in known:
        raise unknown_name("hyperparameter", name, known, family.name)
    for value in undeclared:
        if reason := _why_invalid(family, name, value, shape):
            raise SpotcheckError(f"{family.name}.{name} cannot be {format_value(value)}. {reason}")


def _is_declared(family: Family, name: str, value: Any) -> bool:
    listed = any(same_value(value, known) for known in family.parameters.get(name, ()))
    return listed or (name, value) == (family.rounds, AUTO_ROUNDS) or value in family.space.get(name, ())


def _why_invalid(family: Family, name: str, value: Any, shape: Shape) -> str | None:
    from spotcheck.catalog.build import build_estimator

    if name in ROUNDS and not (type(value) is int and value > 0):
        return "It must be a whole number from 1."
    if name == "random_state" and value is None:
        return "The run could not be repeated."
    try:
        estimator = build_estimator(family, {name: value}, shape)
        estimator_class: Any = type(estimator)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
        elif name not in ROUNDS and "n_estimators" in parameter_names(estimator_class):
            _fit_one_round(estimator, shape, width=len(value) if isinstance(value, list) else 2)
    except (ArithmeticError, TypeError) as error:
        return _summarise_error(error) if isinstance(error, ValueError) else "It must be a number above zero."
    except Exception as error:  # each library has error classes of its own
        return _summarise_error(error)
    return None


def _fit_one_round(booster: Any, shape: Shape, width: int) -> None:
    # The boosting libraries validate their parameters only when they fit.
    import numpy as np

    from spotcheck.catalog.groups.boosting import wrap_booster

    X = [[float(row)] * max(1, width) for row in range(8)]
    y = [0, 1] * 4 if shape.learner == "classifier" else [0.5, 1.0] * 4
    with warnings.catch_warnings(action="ignore"):
        wrap_booster(booster.set_params(n_estimators=1)).fit(np.array(X), np.array(y))


def _summarise_error(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    if match := re.search(r"must be (.*)\. Got .* instead", line):
        return f"It must be {match[1]}."
    return re.sub(r"^\[[\d:]+\] \S+ ", "", line).rstrip(".") + "."
