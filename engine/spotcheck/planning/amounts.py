"""The form of a numeric target, and the checks of its exposure and of monotonic constraints."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.catalog.recipe import COUNT, SKEWED, ZERO_HEAVY
from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Input, Schema, ancestry
from spotcheck.data.values import resolve_columns, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.planning.target import Target
from spotcheck.runtime.targets import Scaling
from spotcheck.runtime.words import counted

MIN_SKEW = 1.0
MIN_SHARE_OF_ZEROS = 0.2
MAX_TYPICAL_COUNT = 50
LOG_METRICS = ("rmsle", "msle")
DIRECTIONS = {"up": 1, "down": -1}


def target_forms(y: np.ndarray, metric: str = "", has_exposure: bool = False) -> tuple[str, ...]:
    """Return whether a numeric target is a count, a zero-heavy amount or skewed. It may be two of these."""
    if y.min() < 0 or not y.max() > 0:
        return ()
    centred = y - y.mean()
    skew, has_many_zeros = (
        np.mean(centred**3) / (centred.std() ** 3 or 1),
        np.mean(y == 0) >= MIN_SHARE_OF_ZEROS,
    )
    is_small = (y % 1 == 0).all() and np.median(y[y > 0]) <= MAX_TYPICAL_COUNT
    is_count = is_small and y.min() <= 1 and skew > 0
    forms = {
        COUNT: is_count or (has_exposure and (y % 1 == 0).all() and not has_many_zeros),
        ZERO_HEAVY: has_many_zeros and not is_count and (skew > 0 or has_exposure),
        SKEWED: (skew > MIN_SKEW and not has_many_zeros) or metric in LOG_METRICS,
    }
    return tuple(form for form, holds in forms.items() if holds) or ((ZERO_HEAVY,) if has_exposure else ())


def with_exposure(schema: Schema, frame: pd.DataFrame, target: Target | None) -> Schema:
    """Return the schema with its exposure as an input, and a target that is never shifted or capped."""
    if not (target and (names := schema.named("exposure"))):
        return schema
    [name] = names
    if target.task != "regression":
        raise SpotcheckError("--exposure is for one target that is a count or an amount.")
    if (target.values < 0).any():
        raise SpotcheckError(
            f"--exposure is for counts and amounts, and {target.name!r} has negative values."
        )
    if stored_as(frame[name]) != "number":
        raise SpotcheckError(f"The exposure {name!r} must hold numbers, such as years or visits.")
    _refuse_derived_features(name, schema, "predictions could not be proportional to it")
    check_exposure(frame[name], target.values)
    scaling = {target.name: Scaling(0.0, schema.scaling[target.name].scale, low=0.0)}
    inputs = (*schema.inputs, Input(name, "number", name, is_exposure=True))
    return replace(schema, inputs=inputs, scaling=scaling)


def check_exposure(cells: pd.Series, y: np.ndarray, table: str = "") -> None:
    """Refuse an exposure that some row with a target cannot have."""
    exposure = cells.to_numpy()
    is_usable = np.isfinite(exposure) & np.where(y > 0, exposure > 0, exposure >= 0)
    if count := int(np.sum(~np.isnan(y) & ~is_usable)):
        raise SpotcheckError(
            f"The exposure {cells.name!r} is missing, negative, or 0 beside a target above 0, in "
            f"{counted(count, 'row')}{table and f' of {table}'}. "
            f"Leave such rows out with --where '\"{cells.name}\" > 0'."
        )


def with_directions(
    schema: Schema, settings: Sequence[str], dataset: Dataset, target: Target | None
) -> Schema:
    """Return the schema with the directions of --monotone on its inputs."""
    if not (settings and target):
        return schema
    if target.task not in ("regression", "binary", "ordinal") or schema.forecast:
        raise SpotcheckError(
            "--monotone is for one target that is a number, two classes or ordered classes (--order), "
            "without a horizon."
        )
    directions: dict[str, int] = {}
    for setting in settings:
        typed, _, word = setting.rpartition("=")
        if not typed or (direction := DIRECTIONS.get(word.strip().lower())) is None:
            example = typed or setting
            raise SpotcheckError(f"--monotone needs COLUMN=up or COLUMN=down, such as {example}=up.")
        for name in resolve_columns([typed], dataset):
            _check_can_be_monotone(name, schema)
            if directions.setdefault(name, direction) != direction:
                raise SpotcheckError(f"--monotone gives {name!r} both directions. Take one out.")
    inputs = []
    for item in schema.inputs:
        if any(other in directions for other, _, _ in item.terms):  # or its fill would move with that column
            item = replace(item, terms=(), intercept=0.0, missing=True)
        inputs.append(replace(item, direction=directions.get(item.name, 0)))
    return replace(schema, inputs=tuple(inputs))


def _check_can_be_monotone(name: str, schema: Schema) -> None:
    column = next(column for column in schema.columns if column.name == name)
    if name not in schema.features or column.role == "exposure":
        raise SpotcheckError(f"--monotone names {name!r}, which is no feature: it {column.reason}.")
    if column.kind != "number":
        raise SpotcheckError(
            f"--monotone needs a number, and {name!r} is of the type {column.kind}. --kind changes a type."
        )
    _refuse_derived_features(name, schema, "--monotone could not hold")


def _refuse_derived_features(name: str, schema: Schema, consequence: str) -> None:
    for other in schema.features:
        if other != name and name in ancestry([other], schema.derived):
            raise SpotcheckError(f"{other!r} is derived from {name!r}, so {consequence}. Leave it out.")
