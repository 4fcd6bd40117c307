"""Cells and column names as the user knows them."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.errors import unknown_name
from spotcheck.runtime.cells import spread
from spotcheck.runtime.numbers import number_text

MOST_NAME_PIECES = 8


def stored_as(series: pd.Series) -> str:
    return {"f": "number", "i": "number", "u": "number", "M": "date"}.get(series.dtype.kind, "text")


def spellings(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position (-1 where missing) among the distinct cells, which are given as text."""
    codes, distinct = pd.factorize(series)
    if series.dtype.kind == "f":
        return codes, [number_text(value) for value in distinct.tolist()]
    if stored_as(series) == "date":
        return codes, pd.DatetimeIndex(distinct).astype(str).tolist()
    return codes, [str(value) for value in distinct.tolist()]


def as_text(series: pd.Series) -> pd.Series:
    """Cells as a user would write them: 1.0 is "1", dates are ISO, and missing stays missing."""
    codes, words = spellings(series)
    return pd.Series(spread(words, codes, np.nan, object), series.index, dtype=object, name=series.name)


def category_codes(series: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes (-1 where missing) and sorted labels."""
    if stored_as(series) != "text":
        codes, distinct = pd.factorize(series, sort=True)
        return codes, tuple(spellings(pd.Series(distinct))[1])
    codes, words = spellings(series)
    # Words are in scikit-learn's order of classes, so that tied votes fall the same way.
    keys: list[Any] = words
    with suppress(ValueError):
        if not any(math.isnan(float(word)) for word in words):
            keys = [(float(word), word) for word in words]
    order = sorted(range(len(words)), key=keys.__getitem__)
    return spread(np.argsort(order), codes, -1, np.int64), tuple(words[at] for at in order)


def code_width(words: Iterable[str]) -> int:
    """The width to which a column's codes are padded with zeros, or 0."""
    codes = [word for word in words if word.isdigit()]
    padded = len(set(map(len, codes))) == 1 and any(code.startswith("0") for code in codes)
    return len(codes[0]) if padded else 0


def pick_columns(names: Iterable[str], dataset: Dataset) -> tuple[str, ...]:
    """The named columns, each once. A name that the list syntax split at its commas is rejoined."""
    return pick_names(names, list(dataset.frame.columns), dataset.name)


def pick_names(names: Iterable[str], known: Sequence[str], where: str) -> tuple[str, ...]:
    pieces, exact, picked = list(names), set(known), []
    by_pieces = {tuple(part.strip() for part in name.split(",")): name for name in known if "," in name}
    while pieces:
        name, used = pieces[0], 1
        for count in range(2, min(len(pieces), MOST_NAME_PIECES) + 1):
            joined = by_pieces.get(tuple(piece.strip() for piece in pieces[:count]))
            if joined and not exact.issuperset(pieces[:count]):
                name, used = joined, count
        if name not in exact:
            raise unknown_name("column", name, known, where)
        picked.append(name)
        del pieces[:used]
    return tuple(dict.fromkeys(picked))
