"""Matching different spellings of a label or a column name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from spotcheck.runtime.parsing.numbers import parse_number

BOOLEANS = dict.fromkeys(("1", "true", "t", "yes", "y"), "1")
BOOLEANS |= dict.fromkeys(("0", "false", "f", "no", "n"), "0")
# The letters of the scripts without spaces between words, as the ranges of a regular expression.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"


def normalize_spaces(text: str) -> str:
    """Collapse whitespace to single spaces, and normalize characters such as full-width ones (NFKC)."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).split())


def cased_key(label: str) -> str:
    """Normalize a label's spacing, apostrophes and trailing "." or ".0", but not its case."""
    label = normalize_spaces(label).replace("’", "'")
    if label.endswith(".0") and label[:-2].isdigit():
        return label[:-2]
    return label[:-1] if label.endswith(".") and label[-2:-1].isalpha() else label


def fold(label: str) -> str:
    """Normalize a label as `cased_key` does, and fold its case."""
    return cased_key(label).casefold()


def label_key(label: str, cased: Collection[str] = ()) -> str:
    """Return the form of a label that a model sees. It keeps its case if its folded form is in `cased`."""
    folded = fold(label)
    return cased_key(label) if folded in cased else folded


def cased_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the folded labels that stand for several of these, as `aa` does for `AA` and `Aa`."""
    uses = Counter(map(str.casefold, set(map(cased_key, labels))))
    return tuple(sorted(folded for folded, count in uses.items() if count > 1))


def match_labels(words: Sequence[str], labels: Sequence[str]) -> list[str | None]:
    """Return the label that each word spells, or None where there is none.

    A number may have lost its zeros, so 1234 matches 01234. If the labels are yes and no, any spelling of a
    boolean matches.
    """
    cased = set(cased_labels(labels))
    known = {label_key(label, cased): label for label in labels}
    matched = [known.get(label_key(word, cased)) for word in words]
    if None in matched and (numbers := labels_by_number(labels)):
        for at, word in enumerate(words):
            if matched[at] is None and len(candidates := numbers.get(_plain_value(word), [])) == 1:
                matched[at] = candidates[0]
    if None in matched and len(labels) == 2:
        by_boolean = {BOOLEANS.get(fold(label)): label for label in labels}
        if by_boolean.keys() == {"0", "1"}:
            pairs = zip(words, matched, strict=True)
            matched = [label or by_boolean.get(BOOLEANS.get(fold(word))) for word, label in pairs]
    return matched


def labels_by_number(labels: Iterable[str]) -> dict[float | None, list[str]]:
    """Group the labels that are plain numbers by their value."""
    numbers: dict[float | None, list[str]] = {}
    for label in labels:
        if (value := _plain_value(label)) is not None:
            numbers.setdefault(value, []).append(label)
    return numbers


def _plain_value(word: str) -> float | None:
    number = parse_number(word) if re.fullmatch(r"[-+]?[\d.,]{1,15}([eE][-+]?\d+)?", word) else None
    return float(number.digits("," if "." not in word else ".")) if number else None


def match_names(names: Sequence[str], expected: Sequence[str]) -> list[str]:
    """Give a name the expected spelling where the two differ only in case, spaces or underscores."""
    present, known = set(names), set(expected)
    unmatched = {re.sub("[ _]", "", fold(name)): name for name in expected if name not in present}
    return [name if name in known else unmatched.pop(re.sub("[ _]", "", fold(name)), name) for name in names]
