"""Choosing a model's inputs from the columns of a table, and the scaling of its inputs and target.

Trees work in float32 and ignore differences under 1e-7, and solvers have tolerances of their own. A column
that they cannot resolve is shifted and scaled. Any other is left as it is, so that it gets scikit-learn's
own scores.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import needs_character_ngrams
from spotcheck.data.schema import Column, Input
from spotcheck.data.values import factorize_as_text, stored_as
from spotcheck.runtime.inputs import MAX_NUMBER, make_inputs
from spotcheck.runtime.parsing.cells import BLANK_TO_PANDAS
from spotcheck.runtime.parsing.labels import cased_labels, label_key
from spotcheck.runtime.targets import Scaling

DATE_PARTS = ("days", "year", "month", "day", "weekday", "hour")  # "days" counts from 1970
MAX_VALUES = 2000
TREE_RESOLUTION = 1e-7
MAX_SHARE_UNRESOLVED = 0.01
MAX_FEATURE_SPREAD = 1e12  # its square would near the end of float32
ORDINARY_TARGET_SPREAD = (0.01, 1e7)
MAX_TARGET_OFFSET = 1000  # in standard deviations
MIN_SHARE_AT_BOUND, MIN_ROWS_AT_BOUND = 0.05, 3


def model_inputs(dataset: Dataset, inputs: Sequence[Input]) -> pd.DataFrame:
    """Return the DataFrame that a pipeline takes, for all rows of a dataset."""
    return make_inputs(dataset.styled({item.source for item in inputs}), inputs)


def inputs_for(dataset: Dataset, columns: Sequence[Column]) -> tuple[Input, ...]:
    """Return the inputs of the feature columns, under unique names."""
    used_names = set(dataset.frame.columns)
    inputs = []
    for column in columns:
        for item in (
            _column_inputs(dataset, column)
            if column.role == "feature" or (column.role, column.has_words) == ("group", True)
            else ()
        ):
            while item.name != item.source and item.name in used_names:
                item = replace(item, name=item.name + "_")
            used_names.add(item.name)
            inputs.append(item)
    return tuple(inputs)


def _column_inputs(dataset: Dataset, column: Column) -> Iterator[Input]:
    name, kind, series = column.name, column.kind, dataset.frame[column.name]
    if kind == "date":
        parts = [Input(f"{name}_{part}", "number", name, part=part) for part in DATE_PARTS]
        for item, (_, values) in zip(parts, model_inputs(dataset, parts).items(), strict=True):
            if item.part == "days" or values.min() < values.max():
                yield _number_input(item, values.to_numpy())
    elif kind == "text" or column.role == "group":
        labels = factorize_as_text(series)[1]
        item = Input(name, "text", name, len(labels), bool(series.hasnans), length=_mean_length(labels))
        yield replace(item, by_characters=needs_character_ngrams(labels))
    elif kind == "category":
        length = _mean_length(factorize_as_text(series)[1]) if column.has_words else 0
        yield replace(_category_input(series, name), length=length)
    else:
        item = Input(name, "number", name, part="days" if stored_as(series) == "date" else "")
        is_plain = stored_as(series) == "number"
        yield _number_input(item, (series if is_plain else model_inputs(dataset, [item])[name]).to_numpy())


def _mean_length(labels: list[str]) -> int:
    return 1 + sum(map(len, labels)) // max(len(labels), 1)


def _number_input(item: Input, values: np.ndarray) -> Input:
    offset, scale = feature_scaling(values)
    return replace(item, missing=not (np.abs(values) <= MAX_NUMBER).all(), offset=offset, scale=scale)


def _category_input(series: pd.Series, name: str) -> Input:
    labels, has_blanks = factorize_as_text(series)[1], bool(series.hasnans)
    cased = cased_labels(labels)
    # If training had no blanks, a later blank is most likely this label, which pandas reads as missing.
    na_like = [label for label in labels if label in BLANK_TO_PANDAS or label.lower() == "none"]
    blank = label_key(na_like[0], cased) if len(na_like) == 1 and not has_blanks else ""
    part = "date" if stored_as(series) == "date" else ""
    return Input(name, "category", name, len(labels), has_blanks, part, cased, blank)


def feature_scaling(values: np.ndarray) -> tuple[float, float]:
    """Return the offset and scale for a numeric feature, or (0, 1) if models can resolve it as it is."""
    values = values[:: len(values) // MAX_VALUES + 1]
    distinct = np.unique(values[np.abs(values) <= MAX_NUMBER])
    if len(distinct) < 2 or _is_resolvable(distinct):
        return 0.0, 1.0
    low, middle, high = distinct[[len(distinct) // 4, len(distinct) // 2, 3 * len(distinct) // 4]]
    spread = high - low
    offset = float(middle) if abs(middle) > 10 * spread else 0.0
    scale = 1.0 if 1 <= spread < MAX_FEATURE_SPREAD else _power_of_two(spread)
    return offset, scale


def _is_resolvable(distinct: np.ndarray) -> bool:
    unresolved = (np.diff(distinct.astype(np.float32)) <= TREE_RESOLUTION).mean()
    return bool(unresolved <= MAX_SHARE_UNRESOLVED and np.ptp(distinct) < MAX_FEATURE_SPREAD)


def _power_of_two(size: float) -> float:
    """Return the nearest power of two, since dividing by one causes no rounding error."""
    return float(2.0 ** np.round(np.log2(size)))


def target_scaling(y: np.ndarray) -> Scaling:
    """Return the offset, scale and prediction bounds for a numeric target."""
    spread = float(y.std()) if len(y) else 0.0
    if not 0 < spread < np.inf:
        return Scaling()
    # Shift by the minimum, so that models for non-negative targets still apply.
    offset = float(y.min()) if abs(y.mean()) > MAX_TARGET_OFFSET * spread else 0.0
    is_ordinary = ORDINARY_TARGET_SPREAD[0] <= spread <= ORDINARY_TARGET_SPREAD[1]
    return Scaling(offset, 1.0 if is_ordinary else _power_of_two(spread), *_bounds(y))


def _bounds(y: np.ndarray) -> list[float | None]:
    """Return the target's minimum and maximum, each only if the values pile up there, and else None.

    A pile counts if it is at 0, or is far larger than that of any other value.
    """
    values, counts = np.unique(y, return_counts=True)
    others = counts[1:-1].max(initial=0)
    return [
        float(values[end])
        if counts[end] >= max(MIN_ROWS_AT_BOUND, MIN_SHARE_AT_BOUND * len(y))
        and (values[end] == 0 or 0 < 3 * others <= counts[end])
        else None
        for end in (0, -1)
    ]
