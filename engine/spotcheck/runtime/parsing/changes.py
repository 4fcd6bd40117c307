"""A record of the cells that were not read as they are written."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.parsing.numbers import Number, number_text

MAX_ROWS_LISTED = 1000


class Change(NamedTuple):
    """A set of cells in a column, or of lines in a file, that were written and treated alike."""

    kind: str
    column: str  # "" for lines that were left out
    written: str
    read_as: str  # "" for a missing value
    total: int
    rows: tuple[int, ...]  # the first ones, counted from 1: of the table for cells, and of the file for lines

    @classmethod
    def of(cls, kind: str, column: str, written: str, read_as: str, rows: Sequence[int]) -> "Change":
        """Return a change that counts all the `rows`, and lists the first ones."""
        return cls(kind, column, written, read_as, len(rows), tuple(rows[:MAX_ROWS_LISTED]))


def changes_by_code(column: str, cells: Cells, changed: dict[int, tuple[str, str]]) -> list[Change]:
    """Return a Change for each code in `changed`, which gives its kind and what it was read as."""
    if not changed:
        return []
    rows = np.flatnonzero(np.isin(cells.codes, list(changed)))
    groups: dict[Any, np.ndarray] = pd.Series(rows).groupby(cells.codes[rows]).indices  # type: ignore[assignment]
    return [
        Change.of(changed[code][0], column, cells.written[code], changed[code][1], (rows[at] + 1).tolist())
        for code, at in groups.items()
    ]


def _ignored_mark(number: Number | None, style: Style) -> str:
    """Return "limit" or "footnote" if parsing ignores such a mark on a number, and otherwise ""."""
    if number and number.is_limit:
        return "limit"
    return "footnote" if number and number.footnote and number.footnote not in style.factors else ""


def changed_cells(column: str, cells: Cells, style: Style, parsed: Any) -> list[Change]:
    """Return the changes to cells that `parse` made missing, or that lost a mark as `<3` does."""
    is_numbers = parsed.dtype.kind == "f"
    if not cells.words and is_numbers and not (style.markers or style.sentinels):
        return []
    missing = np.asarray(pd.isna(parsed))
    if not missing.any() and not (is_numbers and any(_ignored_mark(n, style) for n in cells.numbers)):
        return []
    if style.markers or style.sentinels or not is_numbers:
        cells = cells.with_values_as_text(style.decimal, only=missing)
    lost = [code for code in np.unique(cells.codes[missing]).tolist() if code >= 0 and cells.words[code]]
    words = Cells(np.arange(len(lost)), [cells.words[code] for code in lost])
    declared = parse(words, style._replace(na_is_label=False), "text").isna()
    are_numbers = is_numbers & ~np.isnan(parse(words, style._replace(sentinels=()), "number"))
    kinds = np.where(declared, "missing", np.where(are_numbers, "sentinel", "unread")).tolist()
    changed = {code: (kind, "") for code, kind in zip(lost, kinds, strict=True)}
    numbers = cells.numbers if is_numbers else []
    marks = {code: kind for code, number in enumerate(numbers) if (kind := _ignored_mark(number, style))}
    values = parse(Cells(np.arange(len(marks)), [cells.words[code] for code in marks]), style, "number")
    changed = {c: (marks[c], number_text(value)) for c, value in zip(marks, values, strict=True)} | changed
    return changes_by_code(column, cells, changed)
