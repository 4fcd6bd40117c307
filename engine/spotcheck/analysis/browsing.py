"""Searching, filtering and sorting a table of the user's rows."""

import re
from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Context
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Column
from spotcheck.data.values import as_text, stored_as, unused_name
from spotcheck.runtime.parsing.cells import Cells, Style, parse

START_OF_A_DATE = re.compile(r"\d{4}(-\d\d){0,2}")


def identifying(columns: Sequence[Column]) -> list[str]:
    """Return the names of the columns that say which row is which."""
    return [c.name for c in columns if c.kind == "identifier" or c.role in ("group", "series", "time")]


def on_local_clock(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return some of a dataset's cells with the times as the file wrote them, and not in UTC."""
    frame = frame.copy(deep=False)
    for name in dataset.utc_offsets.keys() & set(frame.select_dtypes("datetime")):
        frame[name] += pd.to_timedelta(dataset.utc_offsets[name].loc[frame.index].fillna(0), "m")
    return frame


def numbered_rows(
    positions: np.ndarray, original: pd.DataFrame, identifiers: Sequence[str], computed: Mapping[str, Any]
) -> pd.DataFrame:
    """Return a table of the row number, the identifiers, the computed columns, and the user's others.

    `attrs["ours"]` names the computed columns, and each gets a trailing `_` if the user has a column of its
    name. `attrs["frozen"]` counts the columns before them.
    """
    original, table = original.reset_index(drop=True), dict[str, Any]()

    def add(name: str, cells: Any) -> str:
        name = unused_name(name, {*original, *table})
        table[name] = cells
        return name

    add("row", positions + 1)
    table |= {name: original[name] for name in identifiers}
    added = [add(name, cells) for name, cells in computed.items()]
    frame = pd.DataFrame(table | {str(name): cells for name, cells in original.items()}, copy=False)
    frame.attrs = {"ours": added, "frozen": 1 + len(identifiers)}
    return frame


class RowQuery(NamedTuple):
    """Which rows of a table to show, and in what order."""

    search: str = ""  # words that a row must all have
    condition: str = ""  # as for --where
    sort: tuple[str, bool] | None = None  # a column, and whether it falls


class RowFinder:
    """The answers to queries about one table. It keeps the recent parts, since a query changes key by key."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self._with_word, self._meeting, self._sorted = (
            lru_cache(maxsize=4)(method) for method in (self._find_word, self._evaluate, self._sort)
        )

    def positions(self, query: RowQuery) -> np.ndarray:
        """Return the positions of the rows that a query lets through, in its order."""
        masks = [self._with_word(word) for word in query.search.casefold().split()]
        masks += [self._meeting(query.condition)] if query.condition else []
        order = self._sorted(query.sort) if query.sort else np.arange(len(self.frame))
        return order[np.all(masks, axis=0)[order]] if masks else order

    def condition_like(self, position: int, name: str) -> str:
        """Return the condition that the rows meet which have the same value as this one in a column."""
        cells, column = self.frame[name].iloc[[position]], '"' + name.replace('"', '""') + '"'
        if pd.isna(text := as_text(cells).iloc[0]):
            return f"{column} IS NULL"
        if cells.dtype.kind == "f" and name in self.frame.attrs.get("ours", ()):
            return f"{column} >= {Context(3, ROUND_FLOOR).create_decimal(float(cells.iloc[0])):f}"
        return f"{column} = " + (
            text if stored_as(cells) == "number" else "'" + text.replace("'", "''") + "'"
        )

    @cached_property
    def _dataset(self) -> Dataset:
        """The table with its text as categories and its numbers as floats, which expressions need."""
        frame = self.frame.copy(deep=False)
        for name, cells in self.frame.items():
            if cells.dtype.kind in "iu":
                frame[name] = cells.astype(float)
            elif stored_as(cells) == "text" and cells.dtype != "category":
                frame[name] = parse(Cells.of(cells), Style(na_is_label=True), "text")
        return Dataset("this table", frame)

    @cached_property
    def _folded(self) -> dict[str, pd.Index]:
        texts = self._dataset.frame.select_dtypes("category")
        return {str(name): cells.cat.categories.str.casefold() for name, cells in texts.items()}

    def _find_word(self, word: str) -> np.ndarray:
        """Mark the rows with a text that holds the word, a number that equals it, or a date in its period."""
        found, number = np.zeros(len(self.frame), bool), pd.to_numeric(word, errors="coerce")
        for name, cells in self._dataset.frame.items():
            if name in self._folded:
                holds = self._folded[str(name)].str.contains(word, regex=False)
                found |= np.append(holds, False)[cells.cat.codes.to_numpy()]
            elif stored_as(cells) == "number":
                found |= cells.to_numpy() == number
            elif START_OF_A_DATE.fullmatch(word) and pd.notna(pd.to_datetime(word, errors="coerce")):
                period = np.datetime64(word)
                found |= cells.to_numpy().astype(period.dtype) == period
        return found

    def _evaluate(self, condition: str) -> np.ndarray:
        from spotcheck.data.derive import with_condition

        return np.asarray(with_condition(self._dataset, condition).kept)

    def _sort(self, sort: tuple[str, bool]) -> np.ndarray:
        """Return the order by one column, with the missing values last."""
        name, falls = sort
        cells = self._dataset.frame[name]
        if name in self._folded:
            ranks = np.append(np.argsort(self._folded[name].argsort()), np.nan)
            cells = pd.Series(ranks[cells.cat.codes.to_numpy()])
        return cells.sort_values(ascending=not falls, kind="stable").index.to_numpy()
