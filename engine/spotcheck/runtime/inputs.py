"""The first stage of preprocessing: from columns to the numbers, categories and text of a pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import Cells, CellType, Styled, parse, spread
from spotcheck.runtime.parsing.dates import days_since_1970
from spotcheck.runtime.parsing.labels import label_key, match_labels, normalize_spaces

MAX_NUMBER = 3.4e38  # trees work in float32
FILLING_ROUNDS = 3


@dataclass(frozen=True)
class Input:
    """One column of what `make_inputs` returns. A date gives several."""

    name: str
    kind: Literal["number", "category", "text"]
    source: str  # the user's column
    levels: int = 0  # distinct values, for a category or a text
    missing: bool = False
    part: str = ""  # a date part such as "year", or "date" where the dates themselves are categories
    cased: tuple[str, ...] = ()  # the folded labels whose spellings are different categories, such as `aa`
    blank: str = ""  # the category that a blank cell counts as
    by_characters: bool = False  # for text in a script without spaces between words
    # The mean length of the distinct values of a text, or of a category that is read as one too.
    length: int = 0
    direction: int = 0  # 1 or -1, if the prediction may only rise or only fall with it
    is_exposure: bool = False
    is_verbatim: bool = False  # a text or a category keeps its case and its inner spaces
    offset: float = 0.0  # a model is given (x - offset) / scale
    scale: float = 1.0
    # A missing value is filled from the inputs that nearly determine this one, each with a weight and median.
    intercept: float = 0.0
    terms: tuple[tuple[str, float, float], ...] = ()

    @property
    def has_words(self) -> bool:
        """Whether it is read as text, which a category may be as well."""
        return self.kind == "text" or self.length > 0


def make_inputs(
    columns: Mapping[str, Styled], inputs: Sequence[Input], levels: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """Return the inputs of a pipeline. `levels` are the categories of training, for a new table."""

    @cache
    def read(name: str, wanted: CellType) -> np.ndarray:
        return parse(*columns[name], wanted)

    prepared: dict[str, np.ndarray] = {}
    for item in inputs:
        name, source, part = item.name, item.source, item.part
        if item.kind != "number":
            column = Styled(Cells.from_values(read(source, "date"))) if part else columns[source]
            prepared[name] = _normalized_text(parse(*column, "text"), item, (levels or {}).get(source) or ())
        elif part in ("days", "local days"):
            prepared[name] = days_since_1970(read(source, "date" if part == "days" else "local date"))
        elif part:
            dates = pd.DatetimeIndex(read(source, "local date"))
            prepared[name] = getattr(dates, part.replace("weekday", "day_of_week")).to_numpy(dtype=float)
        else:
            prepared[name] = _within_float32(read(source, "number"))
    _fill_from_related(prepared, inputs)
    for item in inputs:
        if item.offset or item.scale != 1:
            rescaled = (prepared[item.name] - item.offset) / item.scale
            prepared[item.name] = _within_float32(rescaled)
    return pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in prepared.items()})


def _normalized_text(text: pd.Categorical, item: Input, levels: Sequence[str]) -> np.ndarray:
    distinct = text.categories.tolist()
    if item.is_verbatim:
        return spread(distinct, text.codes, "" if item.kind == "text" else np.nan, object)
    if item.kind == "text":
        return spread([normalize_spaces(word) for word in distinct], text.codes, "", object)
    cased = set(item.cased)
    matched = match_labels(distinct, levels) if levels else [None] * len(distinct)
    keys = [level or label_key(word, cased) for word, level in zip(distinct, matched, strict=True)]
    return spread(keys, text.codes, item.blank or np.nan, object)


def _within_float32(values: np.ndarray) -> np.ndarray:
    too_large = np.abs(values) > MAX_NUMBER
    return np.where(too_large, np.nan, values) if too_large.any() else values


def _fill_from_related(prepared: dict[str, np.ndarray], inputs: Sequence[Input]) -> None:
    """Fill a missing number from the columns that nearly determine it. Its median would contradict them."""
    related = [item for item in inputs if item.terms]
    missing = {item.name: np.flatnonzero(np.isnan(prepared[item.name])) for item in related}
    related = [item for item in related if len(missing[item.name])]
    prepared |= {item.name: prepared[item.name].copy() for item in related}
    for item in related * FILLING_ROUNDS:  # in several rounds, since those columns may be missing too
        rows = missing[item.name]
        prepared[item.name][rows] = item.intercept + sum(
            weight * np.nan_to_num(prepared[other][rows] - median) for other, weight, median in item.terms
        )
