"""The first stage of preprocessing: from columns to the numbers, categories and text of a pipeline."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from spotcheck.runtime.cells import Cells, CellType, Styled, parse, spread
from spotcheck.runtime.dates import days_since_1970
from spotcheck.runtime.labels import label_key, match_labels, squeeze

MAX_NUMBER = 3.4e38  # trees work in float32
FILLING_ROUNDS = 3


def apply_schema(
    columns: Mapping[str, Styled], inputs: Sequence[dict], levels: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """`inputs` are the Schema's, as dicts. `levels` are the categories of training, for a new table."""

    @cache
    def read(name: str, wanted: CellType) -> np.ndarray:
        return parse(*columns[name], wanted)

    prepared: dict[str, np.ndarray] = {}
    for item in inputs:
        name, source, part = item["name"], item["source"], item.get("part")
        if item["kind"] != "number":
            column = Styled(Cells.ready(read(source, "date"))) if part else columns[source]
            prepared[name] = _words(parse(*column, "text"), item, (levels or {}).get(source) or ())
        elif part in ("days", "local days"):
            prepared[name] = days_since_1970(read(source, "date" if part == "days" else "local date"))
        elif part:
            clock = pd.DatetimeIndex(read(source, "local date"))
            prepared[name] = getattr(clock, part.replace("weekday", "day_of_week")).to_numpy(dtype=float)
        else:
            prepared[name] = _within_float32(read(source, "number"))
    _fill_from_related(prepared, inputs)
    for item in inputs:
        if item.get("offset") or item.get("scale", 1) != 1:
            rescaled = (prepared[item["name"]] - item.get("offset", 0)) / item.get("scale", 1)
            prepared[item["name"]] = _within_float32(rescaled)
    return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in prepared.items()})


def _words(words: pd.Categorical, item: dict, levels: Sequence[str]) -> np.ndarray:
    distinct = words.categories.tolist()
    if item["kind"] == "text":
        return spread([squeeze(word) for word in distinct], words.codes, "", object)
    cased = set(item.get("cased", ()))
    matched = match_labels(distinct, levels) if levels else [None] * len(distinct)
    keys = [level or label_key(word, cased) for word, level in zip(distinct, matched, strict=True)]
    return spread(keys, words.codes, item.get("blank") or np.nan, object)


def _within_float32(values: np.ndarray) -> np.ndarray:
    too_large = np.abs(values) > MAX_NUMBER
    return np.where(too_large, np.nan, values) if too_large.any() else values


def _fill_from_related(prepared: dict[str, np.ndarray], inputs: Sequence[dict]) -> None:
    """Fill a missing number from the columns that nearly determine it. Its median would contradict them."""
    related = [item for item in inputs if item.get("terms")]
    missing = {item["name"]: np.flatnonzero(np.isnan(prepared[item["name"]])) for item in related}
    related = [item for item in related if len(missing[item["name"]])]
    prepared |= {item["name"]: prepared[item["name"]].copy() for item in related}
    for item in related * FILLING_ROUNDS:  # since those columns may be missing too
        rows = missing[item["name"]]
        prepared[item["name"]][rows] = item.get("intercept", 0) + sum(
            weight * np.nan_to_num(prepared[other][rows] - median) for other, weight, median in item["terms"]
        )
