"""From the feature columns to what a model is given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import needs_character_ngrams
from spotcheck.data.scaling import feature_scaling
from spotcheck.data.schema import Column, Input
from spotcheck.data.values import spellings, stored_as
from spotcheck.runtime.cells import BLANK_TO_PANDAS
from spotcheck.runtime.inputs import LARGEST_NUMBER, apply_schema
from spotcheck.runtime.labels import cased_labels, label_key
from spotcheck.serialization import dump

DATE_PARTS = ("days", "year", "month", "day", "weekday", "hour")  # "days" counts from 1970


def model_inputs(dataset: Dataset, inputs: Sequence[Input]) -> pd.DataFrame:
    return apply_schema(dataset.styled({item.source for item in inputs}), dump(inputs))


def inputs_for(dataset: Dataset, columns: Sequence[Column]) -> tuple[Input, ...]:
    """The inputs of the columns whose role is feature, under unique names."""
    taken = set(dataset.frame.columns)
    inputs = []
    for column in columns:
        for item in _inputs(dataset, column) if column.role == "feature" else ():
            while item.name != item.source and item.name in taken:
                item = replace(item, name=item.name + "_")
            taken.add(item.name)
            inputs.append(item)
    return tuple(inputs)


def _inputs(dataset: Dataset, column: Column) -> Iterator[Input]:
    name, kind, series = column.name, column.kind, dataset.frame[column.name]
    if kind == "date":
        parts = [Input(f"{name}_{part}", "number", name, part=part) for part in DATE_PARTS]
        for item, (_, values) in zip(parts, model_inputs(dataset, parts).items(), strict=True):
            if item.part == "days" or values.min() < values.max():
                yield _number(item, values.to_numpy())
    elif kind == "text":
        by_characters = needs_character_ngrams(spellings(series)[1])
        yield Input(name, "text", name, gaps=bool(series.hasnans), by_characters=by_characters)
    elif kind == "category":
        yield _category(series, name)
    else:
        item = Input(name, "number", name, part="days" if stored_as(series) == "date" else "")
        is_plain = stored_as(series) == "number"
        yield _number(item, (series if is_plain else model_inputs(dataset, [item])[name]).to_numpy())


def _number(item: Input, values: np.ndarray) -> Input:
    offset, scale = feature_scaling(values)
    return replace(item, gaps=not (np.abs(values) <= LARGEST_NUMBER).all(), offset=offset, scale=scale)


def _category(series: pd.Series, name: str) -> Input:
    labels, has_blanks = spellings(series)[1], bool(series.hasnans)
    cased = cased_labels(labels)
    # Where nothing was blank in training, a blank is likeliest to be this label, which pandas has removed.
    lost = [label for label in labels if label in BLANK_TO_PANDAS or label.lower() == "none"]
    blank = label_key(lost[0], cased) if len(lost) == 1 and not has_blanks else ""
    part = "date" if stored_as(series) == "date" else ""
    return Input(name, "category", name, len(labels), has_blanks, part, cased, blank)
