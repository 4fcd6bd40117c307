"""Cells and column names as the user knows them."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.errors import unknown_name

MOST_NAME_PIECES = 8


def stored_as(series: pd.Series) -> str:
    return {"f": "number", "i": "number", "u": "number", "M": "date"}.get(series.dtype.kind, "text")


def number_text(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def fold(label: str) -> str:
    """What the spellings of one label have in common. `apply_schema` folds them in the same way."""
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).replace("’", "'")
    label = " ".join(label.split()).casefold()
    return label[:-1] if label.endswith(".") and label[-2:-1].isalpha() else label


def spellings(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position (-1 where missing) among the distinct cells, which are given as text."""
    codes, distinct = pd.factorize(series)
    if series.dtype.kind == "f":
        return codes, [number_text(value) for value in distinct.tolist()]
    if stored_as(series) == "date":
        return codes, pd.DatetimeIndex(distinct).astype(str).tolist()
    return codes, [str(value) for value in distinct.tolist()]


def spread(values: Sequence[Any] | np.ndarray, codes: np.ndarray, missing: Any, dtype: Any) -> np.ndarray:
    """One value for each cell, from one for each distinct cell."""
    table = np.empty(len(values) + 1, dtype)
    table[:-1], table[-1] = values, missing
    return table[codes]


def categorical(codes: np.ndarray, words: Sequence[str | None]) -> pd.Categorical:
    """A Dataset's text column. Words may repeat or go unused, and None is missing."""
    used = np.bincount(codes + 1, minlength=len(words) + 1)[1:] > 0
    merged, distinct = pd.factorize(np.where(used, np.array(words, dtype=object), None))  # type: ignore[call-overload]
    return pd.Categorical.from_codes(spread(merged, codes, -1, np.int32), pd.Index(distinct, dtype="str"))


def as_text(series: pd.Series) -> pd.Series:
    """Cells as a user would write them: 1.0 is "1", dates are ISO, and missing stays missing."""
    codes, words = spellings(series)
    return pd.Series(spread(words, codes, np.nan, object), series.index, dtype=object, name=series.name)


def category_codes(series: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes (-1 where missing) and sorted labels. Spellings of one label merge into the commonest."""
    if stored_as(series) != "text":
        codes, distinct = pd.factorize(series, sort=True)
        return codes, tuple(spellings(pd.Series(distinct))[1])
    codes, words = spellings(series)
    counts = np.bincount(codes + 1, minlength=len(words) + 1)[1:].tolist()
    keys = [fold(word) for word in words]
    shown: dict[str, str] = {}
    for _, word, key in sorted(zip((-count for count in counts), words, keys, strict=True)):
        if key:
            shown.setdefault(key, word.strip())
    order = _sorted_keys(shown)
    position = {key: code for code, key in enumerate(order)}
    merged = spread([position.get(key, -1) for key in keys], codes, -1, np.int64)
    return merged, tuple(shown[key] for key in order)


def _sorted_keys(shown: dict[str, str]) -> list[str]:
    try:
        if not any(math.isnan(float(key)) for key in shown):
            return sorted(shown, key=lambda key: (float(key), key))
    except ValueError:
        pass
    # scikit-learn's order of classes, so that tied votes fall the same way.
    return sorted(shown, key=shown.__getitem__)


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


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
