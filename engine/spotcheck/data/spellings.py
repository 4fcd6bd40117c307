"""Merging the spellings of one label, while keeping apart the labels that only look alike."""

import re
from collections import Counter

import pandas as pd

from spotcheck.runtime.cells import Cells, categorical
from spotcheck.runtime.changes import Change, changes_by_code
from spotcheck.runtime.labels import cased_key

MAX_LABELS_IF_UNIQUE = 10_000  # more labels that seldom repeat are keys or sentences
GENOTYPE = re.compile(r"(([a-z])/?\2[ /]?)+", re.I)
SHORT_WORDS = frozenset({"y", "n", "m", "f", "t", "no", "ok", "ja", "si", "on", "up", "mr", "ms", "dr"})
# A spelling is taken for a slip when it is this much rarer than the commonest.
RARE, RARE_IF_ODDLY_CASED = 0.25, 0.05


def merge_spellings(name: str, text: pd.Categorical) -> tuple[pd.Categorical, list[Change]]:
    """Each slip becomes the commonest spelling of its label."""
    cells = Cells(text.codes.astype("int32"), text.categories.tolist())
    if len(cells.written) > max(MAX_LABELS_IF_UNIQUE, len(cells) / 2):
        return text, []
    forms = [re.sub(r"^([-+]?\d+)[.,]0+$", r"\1", cased_key(word)) for word in cells.written]
    by_letters: dict[str, Counter[str]] = {}
    for form, count in zip(forms, cells.counts, strict=True):
        by_letters.setdefault(form.casefold(), Counter())[form] += count
    if len(by_letters) == len(forms):
        return text, []
    apart = _cased(by_letters)
    keys = [form if form.casefold() in apart else form.casefold() for form in forms]
    commonest: dict[str, str] = {}
    for _, word, key in sorted(zip((-count for count in cells.counts), cells.written, keys, strict=True)):
        commonest.setdefault(key, word)
    labels = [commonest[key] for key in keys]
    changed = {code: ("spelling", label) for code, label in enumerate(labels) if label != cells.written[code]}
    return categorical(cells.codes, labels), changes_by_code(name, cells, changed)


def _cased(by_letters: dict[str, Counter[str]]) -> set[str]:
    """The folded labels whose spellings mean different things."""
    several = {key: forms for key, forms in by_letters.items() if len(forms) > 1}
    forms = [form for counts in by_letters.values() for form in counts]
    pairs = [form for form in forms if GENOTYPE.fullmatch(form)]
    if len(pairs) > 0.7 * len(forms) and any(map(_is_mixed_case, pairs)):  # a genotype may well be rare
        return {key for key in several if GENOTYPE.fullmatch(key)}
    common = {key: counts for key, counts in several.items() if not _are_rare(counts)}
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
    """As `mW` and `aB3x` are, and no slip of the shift key gives."""
    return any(_is_mixed_case(form) and form not in (form.title(), form.capitalize()) for form in counts)
