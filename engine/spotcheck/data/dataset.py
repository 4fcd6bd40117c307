"""The in-memory form of a table that has been read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.schema import Derived, Join
from spotcheck.options import Options
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.parsing.cells import Cells, Style, Styled
from spotcheck.runtime.parsing.changes import Change


@dataclass(frozen=True, eq=False)
class EarlierRun:
    """An earlier run whose splits a new run reuses."""

    name: str
    options: Options
    targets: tuple[str, ...]
    task: str
    metric: str
    folds: int
    repeats: int
    table_rows: int
    same_rows: bool  # whether the new table has the same rows in the same order
    shaping: tuple[str, ...]  # the derivations that its target and splits depend on
    rows: Rows
    holdout: np.ndarray | None  # unless it came from a --test file
    findings: tuple[Finding, ...]  # the findings that explain the splits
    looks: int  # how often its holdout has been used
    test: "Dataset | None"  # its copy of the --test file


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, with a record of how it was read.

    `frame` has a plain index and unique string column names. Each column is float64, datetime64[us], or a
    pandas category of strings.
    """

    name: str
    frame: pd.DataFrame
    reading: tuple[str, ...] = ()  # how the file was read, in short phrases: "semicolons", "no header"
    default_target: tuple[str, ...] = ()  # set for samples
    changes: tuple[Change, ...] = ()  # all that reading left out or changed
    sheets: tuple[str, ...] = ()  # a workbook's sheets that hold a table
    styles: dict[str, Style] = field(default_factory=dict)  # how the file wrote each column, if not plainly
    # For a numeric column that may turn out to hold labels: the text that its numbers do not preserve.
    written: dict[str, pd.Series] = field(default_factory=dict)
    unmerged: dict[str, pd.Series] = field(default_factory=dict)  # text before its spellings were merged
    utc_offsets: dict[str, pd.Series] = field(default_factory=dict)  # in minutes, of times with a zone
    paths: tuple[str, ...] = ()  # the files that it was read from
    separator: str = ""  # this and `encoding` are set for text files only
    encoding: str = ""
    has_header: bool = True
    sampled_from: int = 0  # the file's rows, when --sample kept only some
    # By the text of their --join. Their columns follow the file's.
    joins: dict[str, Join] = field(default_factory=dict)
    related: dict[Any, Any] = field(default_factory=dict)  # a cache of their tables, which is never saved
    derived: tuple[Derived, ...] = ()  # the last columns of `frame`
    made: tuple[str, ...] = ()  # the lags and other columns that a forecast has added after those
    where: Derived | None = None
    kept: np.ndarray | None = None  # true for the rows that meet `where`; `frame` has the others too
    test_from: int | None = None  # the first of the rows that came from a --test file
    test_name: str = ""
    earlier_run: EarlierRun | None = None
    source: "Dataset | None" = None  # the table as it was read, if a planner has changed its rows

    @property
    def file_columns(self) -> list[str]:
        """The names of the columns that came from the file, without joined, derived or forecast columns."""
        n_added = sum(len(join.features) for join in self.joins.values()) + len(self.derived) + len(self.made)
        return list(self.frame.columns)[: self.frame.shape[1] - n_added]

    @property
    def aggregates(self) -> list[str]:
        """The names of the columns that sum up related rows."""
        return [each.name for join in self.joins.values() if not join.is_lookup for each in join.features]

    def style(self, name: str) -> Style:
        return self.styles.get(name, Style())

    def take(self, rows: np.ndarray | slice) -> "Dataset":
        """Return a dataset of the given rows, with a new index."""

        def select(cells: Any) -> Any:
            return cells.iloc[rows].reset_index(drop=True)

        written = {name: select(cells) for name, cells in self.written.items()}
        unmerged = {name: select(cells) for name, cells in self.unmerged.items()}
        offsets = {name: select(minutes) for name, minutes in self.utc_offsets.items()}
        frame = select(self.frame)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
        return replace(self, frame=frame, written=written, unmerged=unmerged, utc_offsets=offsets)

    def styled(self, names: Iterable[str]) -> dict[str, Styled]:
        """Return the named columns in the form that `parse` takes. Converted values stay as they are."""
        return {name: self._styled(name) for name in names}

    def _styled(self, name: str) -> Styled:
        series, style = self.frame[name], self.style(name)
        if isinstance(series.dtype, pd.CategoricalDtype):
            cells = Cells(series.cat.codes.to_numpy(np.int32), series.cat.categories.tolist())
            return Styled(cells, style._replace(na_is_label=True))
        offsets = self.utc_offsets[name].to_numpy() if name in self.utc_offsets else None
        return Styled(Cells.from_values(series.to_numpy(), offsets), Style(date_format=style.date_format))
