"""From the feature columns to what a model is given."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Column, Input
from spotcheck.data.standalone import apply_schema
from spotcheck.data.values import code_width, spellings, stored_as

__all__ = ["apply_schema", "inputs_for"]

LARGEST_NUMBER = 3.4e38  # as in apply_schema
DATE_PARTS = ("days", "year", "month", "day", "weekday", "hour")  # "days" counts from 1970


def inputs_for(dataset: Dataset, columns: Sequence[Column]) -> tuple[Input, ...]:
    """The inputs of the columns whose role is feature, under unique names."""
    taken = set(dataset.frame.columns)
    inputs = []
    for column in columns:
        if column.role != "feature":
            continue
        style = column.style or dataset.styles.get(column.name, "")
        if column.kind == "date" and style.startswith((".", ",")):
            style = ""
        for item in _inputs(dataset.frame[column.name], column, style):
            while item.part and item.name in taken:
                item = replace(item, name=item.name + "_")
            taken.add(item.name)
            inputs.append(item)
    return tuple(inputs)


def _inputs(series: pd.Series, column: Column, style: str) -> Iterator[Input]:
    name, kind, stored = column.name, column.kind, stored_as(series)
    if kind in ("identifier", "constant"):
        kind = stored if stored != "text" else "category"  # type: ignore[assignment]
    if kind == "date":
        yield from _date_parts(series, name, style)
    elif kind == "text":
        yield Input(name, "text", name, gaps=bool(series.hasnans))
    elif kind == "category":
        yield _category(series, name)
    else:
        item = Input(name, "number", name, style=style)
        values = series.to_numpy() if stored == "number" else applied(series, item).to_numpy()
        yield replace(item, gaps=not (np.abs(values) <= LARGEST_NUMBER).all())


def _category(series: pd.Series, name: str) -> Input:
    words = [word.strip() for word in spellings(series)[1]] if stored_as(series) == "text" else []
    item = Input(name, "category", name, digits=code_width(words), na_is_level="NA" in words)
    levels = applied(series.drop_duplicates(), item)
    return replace(item, levels=int(levels.nunique()), gaps=bool(levels.hasnans))


def _date_parts(series: pd.Series, name: str, style: str) -> Iterator[Input]:
    distinct = series.drop_duplicates()
    for part in DATE_PARTS:
        item = Input(f"{name}_{part}", "number", name, part=part, style=style)
        values = applied(distinct, item)
        if part == "days" or values.nunique() > 1:
            yield replace(item, gaps=bool(values.hasnans))


def applied(series: pd.Series, item: Input) -> pd.Series:
    return apply_schema(series.to_frame(item.source), [asdict(item)])[item.name]
