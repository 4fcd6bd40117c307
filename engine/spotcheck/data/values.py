"""Helpers for cell values, labels and column names as the user writes them."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.errors import unknown_name
from spotcheck.runtime.parsing.cells import Cells, categorical, spread
from spotcheck.runtime.parsing.changes import Change, changes_by_code
from spotcheck.runtime.parsing.labels import cased_key
from spotcheck.runtime.parsing.numbers import number_text

MAX_NAME_PIECES = 8
MAX_LABELS_IF_UNIQUE = 10_000  # more labels that seldom repeat are keys or sentences
GENOTYPE = re.compile(r"(([a-z])/?\2[ /]?)+", re.I)
SHORT_WORDS = frozenset({"y", "n", "m", "f", "t", "no", "ok", "ja", "si", "on", "up", "mr", "ms", "dr"})
# A spelling is treated as a typo when it is this much rarer than the commonest.
RARE, RARE_IF_ODDLY_CASED = 0.25, 0.05


def stored_as(series: pd.Series) -> Literal["number", "date", "text"]:
    """Return how a column is stored, whatever its type: as numbers, dates or text."""
    return "number" if series.dtype.kind in "fiu" else "date" if series.dtype.kind == "M" else "text"


def factorize_as_text(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Factorize a column into codes (-1 where missing) and its distinct values as text."""
    codes, distinct = pd.factorize(series)
    if series.dtype.kind == "f":
        return codes, [number_text(value) for value in distinct.tolist()]
    if stored_as(series) == "date":
        return codes, pd.DatetimeIndex(distinct).astype(str).tolist()
    return codes, [str(value) for value in distinct.tolist()]


def as_text(series: pd.Series) -> pd.Series:
    """Format cells as a user would write them: 1.0 is "1", dates are ISO, and missing stays missing."""
    codes, words = factorize_as_text(series)
    return pd.Series(spread(words, codes, np.nan, object), series.index, dtype=object, name=series.name)


def short_text(value: float) -> str:
    """Format a number to four significant digits."""
    return number_text(float(f"{value:.4g}"))


def category_codes(series: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a column's codes (-1 where missing) and its sorted labels."""
    if stored_as(series) != "text":
        codes, distinct = pd.factorize(series, sort=True)
        return codes, tuple(factorize_as_text(pd.Series(distinct))[1])
    codes, words = factorize_as_text(series)
    # Words are in scikit-learn's order of classes, so that tied votes fall the same way.
    keys: list[Any] = words
    with suppress(ValueError):
        if not any(math.isnan(float(word)) for word in words):
            keys = [(float(word), word) for word in words]
    order = sorted(range(len(words)), key=keys.__getitem__)
    return spread(np.argsort(order), codes, -1, np.int64), tuple(words[at] for at in order)


def code_width(words: Iterable[str]) -> int:
    """Return the width to which a column's codes are padded with zeros, or 0 if they are not."""
    codes = [word for word in words if word.isdigit()]
    padded = len(set(map(len, codes))) == 1 and any(code.startswith("0") for code in codes)
    return len(codes[0]) if padded else 0


def resolve_columns(names: Iterable[str], dataset: Dataset) -> tuple[str, ...]:
    """Return the named columns, each once. A name that the list syntax split at its commas is rejoined."""
    return resolve_names(names, list(dataset.frame.columns), dataset.name)


def resolve_names(names: Iterable[str], known: Sequence[str], where: str) -> tuple[str, ...]:
    """Validate names against `known`, as `resolve_columns` does. `where` names the table in an error."""
    pieces, exact, picked = list(names), set(known), []
    by_pieces = {tuple(part.strip() for part in name.split(",")): name for name in known if "," in name}
    while pieces:
        name, used = pieces[0], 1
        for count in range(2, min(len(pieces), MAX_NAME_PIECES) + 1):
            joined = by_pieces.get(tuple(piece.strip() for piece in pieces[:count]))
            if joined and not exact.issuperset(pieces[:count]):
                name, used = joined, count
        if name not in exact:
            raise unknown_name("column", name, known, where)
        picked.append(name)
        del pieces[:used]
    return tuple(dict.fromkeys(picked))


def merge_spellings(name: str, text: pd.Categorical) -> tuple[pd.Categorical, list[Change]]:
    """Replace each variant of a label by its commonest spelling, and also return the changes."""
    cells = Cells(text.codes.astype("int32"), text.categories.tolist())
    if len(cells.written) > max(MAX_LABELS_IF_UNIQUE, len(cells) / 2):
        return text, []
    forms = [re.sub(r"^([-+]?\d+)[.,]0+$", r"\1", cased_key(word)) for word in cells.written]
    by_folded: dict[str, Counter[str]] = {}
    for form, count in zip(forms, cells.counts, strict=True):
        by_folded.setdefault(form.casefold(), Counter())[form] += count
    if len(by_folded) == len(forms):
        return text, []
    case_sensitive = _case_sensitive_labels(by_folded)
    keys = [form if form.casefold() in case_sensitive else form.casefold() for form in forms]
    commonest: dict[str, str] = {}
    for _, word, key in sorted(zip((-count for count in cells.counts), cells.written, keys, strict=True)):
        commonest.setdefault(key, word)
    labels = [commonest[key] for key in keys]
    changed = {code: ("spelling", label) for code, label in enumerate(labels) if label != cells.written[code]}
    return categorical(cells.codes, labels), changes_by_code(name, cells, changed)


def _case_sensitive_labels(by_folded: dict[str, Counter[str]]) -> set[str]:
    """Return the case-folded labels whose spellings mean different things."""
    variants = {key: forms for key, forms in by_folded.items() if len(forms) > 1}
    forms = [form for counts in by_folded.values() for form in counts]
    pairs = [form for form in forms if GENOTYPE.fullmatch(form)]
    if len(pairs) > 0.7 * len(forms) and any(map(_is_mixed_case, pairs)):  # a genotype may well be rare
        return {key for key in variants if GENOTYPE.fullmatch(key)}
    common = {key: counts for key, counts in variants.items() if not _are_rare(counts)}
    # US and us are one country, but A and a, AA and aa, or CO and Co may well differ.
    short = {
        key
        for key in common
        if len(key) <= 2 and (key[0] == key[-1] or any(map(_is_mixed_case, common[key])))
    }
    oddly_cased = {
        key
        for key, counts in common.items()
        if _is_oddly_cased(counts) and sum(map(_is_mixed_case, counts)) > 1
    }
    return oddly_cased | (set() if short <= SHORT_WORDS else short)


def _are_rare(counts: Counter[str]) -> bool:
    (_, first), (_, second) = counts.most_common(2)
    return second <= first * (RARE_IF_ODDLY_CASED if _is_oddly_cased(counts) else RARE)


def _is_mixed_case(form: str) -> bool:
    return form not in (form.lower(), form.upper())


def _is_oddly_cased(counts: Counter[str]) -> bool:
    """Return whether a spelling has a case that no typo would give, such as `mW` or `aB3x`."""
    return any(_is_mixed_case(form) and form not in (form.title(), form.capitalize()) for form in counts)


def in_prose(name: str) -> str:
    """Return a column's name for a sentence. One of several words is quoted, to show where it ends."""
    return f'"{name}"' if " " in name else name


def unused_name(name: str, taken: Container[Any]) -> str:
    """Return the name, with as many trailing `_` as set it apart from those taken."""
    return unused_name(f"{name}_", taken) if name in taken else name
