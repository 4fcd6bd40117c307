"""When two spellings are one label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from spotcheck.runtime.parsing.numbers import parse_number

TRUTH = dict.fromkeys(("1", "true", "t", "yes", "y"), "1") | dict.fromkeys(
    ("0", "false", "f", "no", "n"), "0"
)


def squeeze(text: str) -> str:
    """With single spaces and ordinary widths."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).split())


def cased_key(label: str) -> str:
    label = squeeze(label).replace("’", "'")
    if label.endswith(".0") and label[:-2].isdigit():
        return label[:-2]
    return label[:-1] if label.endswith(".") and label[-2:-1].isalpha() else label


def fold(label: str) -> str:
    return cased_key(label).casefold()


def label_key(label: str, cased: Collection[str] = ()) -> str:
    """What a model is given for a label. `cased` are the folded labels in which case matters."""
    folded = fold(label)
    return cased_key(label) if folded in cased else folded


def cased_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """The folded labels that stand for several of these, as `aa` does for `AA` and `Aa`."""
    uses = Counter(map(str.casefold, set(map(cased_key, labels))))
    return tuple(sorted(folded for folded, count in uses.items() if count > 1))


def match_labels(words: Sequence[str], labels: Sequence[str]) -> list[str | None]:
    """The label that each word spells, if any.

    A number may have lost its zeros, so 1234 is 01234. Where the labels are yes and no, any spelling will do.
    """
    cased = set(cased_labels(labels))
    known = {label_key(label, cased): label for label in labels}
    matched = [known.get(label_key(word, cased)) for word in words]
    if None in matched and (numbers := labels_by_number(labels)):
        for at, word in enumerate(words):
            if matched[at] is None and len(alike := numbers.get(_plain_value(word), [])) == 1:
                matched[at] = alike[0]
    if None in matched and len(labels) == 2:
        by_truth = {TRUTH.get(fold(label)): label for label in labels}
        if by_truth.keys() == {"0", "1"}:
            matched = [
                label or by_truth.get(TRUTH.get(fold(w))) for w, label in zip(words, matched, strict=True)
            ]
    return matched


def labels_by_number(labels: Iterable[str]) -> dict[float | None, list[str]]:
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
    wanting = {re.sub("[ _]", "", fold(name)): name for name in expected if name not in present}
    return [name if name in known else wanting.pop(re.sub("[ _]", "", fold(name)), name) for name in names]
