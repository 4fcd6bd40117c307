"""One column of tags, such as `a;b`, as a table of 0 and 1."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spotcheck.data.values import spellings, stored_as
from spotcheck.runtime.labels import fold

PLAIN_SEPARATORS = (";", "|")  # a comma is as likely part of a class's name, so it takes --task
SEPARATORS = (*PLAIN_SEPARATORS, ",")


def split_tags(cell: str, separator: str) -> list[str]:
    return [tag.strip() for tag in cell.split(separator) if tag.strip()]


def separator_of(series: pd.Series, separators: Sequence[str]) -> str | None:
    cells = spellings(series)[1] if stored_as(series) == "text" else []
    uses = {separator: sum(separator in cell for cell in cells) for separator in separators}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None


def looks_like_tags(series: pd.Series, separator: str) -> bool:
    """Tags combine freely, so most of them turn up in more than one combination."""
    combinations = {frozenset(map(fold, split_tags(cell, separator))) for cell in spellings(series)[1]}
    uses = Counter(tag for tags in combinations for tag in tags)
    return len(uses) > 1 and sum(count > 1 for count in uses.values()) > len(uses) / 2


def tags_in(series: pd.Series, separator: str) -> tuple[str, ...]:
    """Sorted, each in its first spelling."""
    spelt: dict[str, str] = {}
    for cell in spellings(series)[1]:
        for tag in split_tags(cell, separator):
            spelt.setdefault(fold(tag), tag)
    return tuple(spelt[key] for key in sorted(spelt))


def tag_table(series: pd.Series, separator: str, tags: Sequence[str]) -> np.ndarray:
    """A blank cell gives a row of -1."""
    codes, cells = spellings(series)
    places = {fold(tag): place for place, tag in enumerate(tags)}
    table = np.zeros((len(cells) + 1, len(tags)), np.int8)
    for row, cell in enumerate(cells):
        table[row, [places[key] for key in map(fold, split_tags(cell, separator)) if key in places]] = 1
    table[-1] = -1
    return table[codes]
