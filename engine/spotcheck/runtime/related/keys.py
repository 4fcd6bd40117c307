"""Matching the keys of two tables, as they are written."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import Cells, CellType, Style, Styled, categorical, parse, spread
from spotcheck.runtime.words import counted

ZERO_FRACTION = re.compile(r"(?<=\d)\.0+$")  # as pandas saves whole numbers beside a blank
MIN_SHARE_OF_NEAR_MISSES = 0.05  # of the keys without a match; fewer may be a coincidence


def read_key(column: Styled, cell_type: CellType, by_day: bool = False) -> pd.Categorical:
    """Return a key column as text. Dates are compared as dates, however each table writes them."""
    if cell_type == "date":
        dates = parse(*column, "local date")
        column = Styled(
            Cells.from_values(dates.astype("datetime64[D]").astype(dates.dtype) if by_day else dates), Style()
        )
    cells, style = column
    if cells.values is not None and not (
        cells.holds_dates or cells.written or style.markers or style.value_labels
    ):
        codes, numbers = pd.factorize(cells.values)
        if ((numbers % 1 == 0) & (np.abs(numbers) < 1e15)).all():  # the usual key, without Python's loops
            return pd.Categorical.from_codes(codes, pd.Index(numbers.astype(np.int64)).astype("str"))
    text = parse(*column, "text")
    words = [ZERO_FRACTION.sub("", word) if word.endswith("0") else word for word in text.categories.tolist()]
    return categorical(text.codes.astype(np.int32), words)


def match_keys(
    mine: Sequence[pd.Categorical], theirs: Sequence[pd.Categorical]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a code for each row of both tables. It is -1 for a blank key, or one that `mine` lacks."""
    left, right = np.zeros(len(mine[0]), np.int64), np.zeros(len(theirs[0]), np.int64)
    for own, other in zip(mine, theirs, strict=True):
        codes, size = (
            spread(own.categories.get_indexer(other.categories), other.codes, -1, np.int64),
            len(own.categories),
        )
        left = np.where((left < 0) | (own.codes < 0), -1, left * size + own.codes)
        right = np.where((right < 0) | (codes < 0), -1, right * size + codes)
        if len(mine) > 1:
            known = pd.Index(np.unique(left[left >= 0]))
            left, right = known.get_indexer(pd.Index(left)), known.get_indexer(pd.Index(right))
    return left, right


def loosely(word: str) -> str:
    """Return a key without the leading zeros and the case that programs often lose."""
    return word.lstrip("0").casefold()


def describe_near_misses(mine: pd.Categorical, theirs: pd.Categorical) -> str:
    """Return a sentence on the keys that fail to match only by leading zeros or case, or "" if few do."""
    unmatched = mine.categories.difference(theirs.categories).tolist()
    if not unmatched:
        return ""
    others = {loosely(word): word for word in theirs.categories.difference(mine.categories).tolist()}
    near = [word for word in unmatched if loosely(word) in others]
    if len(near) < MIN_SHARE_OF_NEAR_MISSES * len(unmatched):
        return ""
    return (
        f"Keys match as they are written, and leading zeros or case keep {counted(len(near), 'key')} apart, "
        f"such as {near[0]!r} and {others[loosely(near[0])]!r}."
    )
