"""Guessing the key that links a related table, from the columns' names and their overlapping values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import ID_NAME, MEASUREMENT_NAME, is_code_name, name_words
from spotcheck.data.kinds import NEARLY_ALL
from spotcheck.data.values import stored_as
from spotcheck.join_syntax import Pair
from spotcheck.runtime.parsing.cells import CellType, Styled
from spotcheck.runtime.related.keys import loosely, read_key

KEY_WORDS = frozenset({"id", "uid", "uuid", "guid", "key", "pk", "no", "nr", "num", "number", "code", "ref"})
MIN_OVERLAP_IF_NAMED, MIN_OVERLAP = 0.02, 0.8  # of the distinct keys of the table that has fewer
MIN_UNNAMED_KEYS, MIN_SHARE_OF_NUMBERS = 20, 0.5  # small whole numbers overlap by chance
MAX_UNNAMED_COLUMNS = 30
SAVED_INDEX = re.compile(r"unnamed \d+|index level \d+|rownames|")  # as pandas and R write row numbers


@dataclass(frozen=True, eq=False)
class KeyColumn:
    """A column that may be a key."""

    cells: pd.Series
    written: Styled
    table: str

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @property
    def type(self) -> CellType:
        return "date" if stored_as(self.cells) == "date" else "text"

    @cached_property
    def stem(self) -> str:
        """The name without words such as "id", so that `customer` meets `CustomerID`."""
        stem = "".join(word for word in name_words(self.name).split() if word not in KEY_WORDS)
        return stem.removesuffix("id") if ID_NAME.search(stem) else stem

    @cached_property
    def is_named_as_key(self) -> bool:
        return bool(ID_NAME.search(name_words(self.name))) or is_code_name(self.name) or not self.stem

    @cached_property
    def is_possible(self) -> bool:
        if stored_as(self.cells) != "number":
            return True
        if SAVED_INDEX.fullmatch(name_words(self.name)):
            return False
        return bool((np.nan_to_num(self.cells.to_numpy(), posinf=0.5, neginf=0.5) % 1 == 0).all())

    @cached_property
    def text(self) -> pd.Categorical:
        return read_key(self.written, self.type)

    @cached_property
    def words(self) -> set[str]:
        words = self.text.categories.tolist()
        return (
            {word[: len("2024-01-31")] for word in words} if self.type == "date" else set(map(loosely, words))
        )

    @cached_property
    def is_unique(self) -> bool:
        return len(self.text.categories) >= NEARLY_ALL * int(np.count_nonzero(self.text.codes >= 0))

    def names_table_of(self, other: "KeyColumn") -> bool:
        """Return whether this is like `customer_id`, and the other is the `id` of a table of customers."""
        words = name_words(other.table).split()
        forms = {self.stem, f"{self.stem}s", f"{self.stem}es", f"{self.stem[:-1]}ies"}
        return bool(self.stem) and not other.stem and not forms.isdisjoint([*words, "".join(words)])


def plausible_keys(mine: list[KeyColumn], theirs: list[KeyColumn]) -> list[Pair]:
    """Return the pairs of columns that have the strongest kind of evidence of being the key."""
    pairs = list(product(mine, theirs))
    first = list(product(mine[:MAX_UNNAMED_COLUMNS], theirs[:MAX_UNNAMED_COLUMNS]))
    found = (
        _passing(pairs, _are_named_keys) or _passing(pairs, _is_plain_id) or _passing(pairs, _share_a_name)
    )
    # Two tables that each number their own rows share those numbers by chance.
    if all(not (a.stem or b.stem) for a, b in found):
        found += [pair for pair in _passing(first, _share_values) if pair not in found]
        found = [(a, b) for a, b in found if a.stem or b.stem or not _numbers_fewer_rows(a, b)]
    return [(a.name, b.name) for a, b in found]


def _passing(
    pairs: list[tuple[KeyColumn, KeyColumn]], test: Callable[[KeyColumn, KeyColumn], bool]
) -> list[tuple[KeyColumn, KeyColumn]]:
    return [(a, b) for a, b in pairs if test(a, b) and _overlap(a, b) >= MIN_OVERLAP_IF_NAMED]


def _are_named_keys(a: KeyColumn, b: KeyColumn) -> bool:
    if not (a.stem == b.stem != "" or a.names_table_of(b) or b.names_table_of(a)) or a.type == "date":
        return False
    if a.is_named_as_key or b.is_named_as_key:
        return True
    return (
        not MEASUREMENT_NAME.search(name_words(a.name))
        and a.is_possible
        and b.is_possible
        and (a.is_unique or b.is_unique)
    )


def _is_plain_id(a: KeyColumn, b: KeyColumn) -> bool:
    if not any(not one.stem and other.is_named_as_key and one.is_unique for one, other in ((a, b), (b, a))):
        return False
    few, many = sorted([len(a.words), len(b.words)])
    return few >= min(MIN_UNNAMED_KEYS, MIN_SHARE_OF_NUMBERS * many)


def _numbers_fewer_rows(a: KeyColumn, b: KeyColumn) -> bool:
    """Return whether `b` counts its own table's rows, of which there are too few to match most of `a`."""
    is_counter = stored_as(b.cells) == "number" and b.cells.max() - b.cells.min() + 1 == len(b.cells)
    return is_counter and len(a.words & b.words) < MIN_OVERLAP * len(a.words)


def _share_a_name(a: KeyColumn, b: KeyColumn) -> bool:
    if a.stem != b.stem or not (a.is_possible and b.is_possible):
        return False
    return (
        b.is_unique if a.type == "date" or MEASUREMENT_NAME.search(name_words(a.name)) else len(a.words) > 2
    )


def _share_values(a: KeyColumn, b: KeyColumn) -> bool:
    if not (a.is_possible and b.is_possible and (b.is_unique or (a.is_unique and a.type != "date"))):
        return False
    few, many = sorted([len(a.words), len(b.words)])
    if "number" in (stored_as(a.cells), stored_as(b.cells)):
        is_measured = any(MEASUREMENT_NAME.search(name_words(each.name)) for each in (a, b))
        if is_measured or few < max(MIN_UNNAMED_KEYS, MIN_SHARE_OF_NUMBERS * many):
            return False
    return _overlap(a, b) >= MIN_OVERLAP


def _overlap(a: KeyColumn, b: KeyColumn) -> float:
    if a.type != b.type or not (a.is_possible and b.is_possible and len(a.words) > 1 and b.words):
        return 0.0
    return len(a.words & b.words) / min(len(a.words), len(b.words))
