"""A table as read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.schema import Derived
from spotcheck.options import Options
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.parsing.cells import Cells, Style, Styled
from spotcheck.runtime.parsing.changes import Change


@dataclass(frozen=True, eq=False)
class EarlierRun:
    """The earlier run whose splits a new one is to keep."""

    name: str
    options: Options
    targets: tuple[str, ...]
    task: str
    metric: str
    folds: int
    repeats: int
    table_rows: int
    same_rows: bool  # whether the new table has its rows, in its order
    shaping: tuple[str, ...]  # the derivations that its target and splits rest on
    rows: Rows
    holdout: np.ndarray | None  # unless it came from a --test file
    findings: tuple[Finding, ...]  # that explain the splits
    looks: int  # at its holdout
    test: "Dataset | None"  # its copy of the --test file


@dataclass(frozen=True, eq=False)
class Dataset:
    """`frame` has a plain index and unique text names. Each column is float64, datetime64[us], or a
    pandas category of strings."""

    name: str
    frame: pd.DataFrame
    reading: tuple[str, ...] = ()  # how the file was read, in short phrases: "semicolons", "no header"
    default_target: tuple[str, ...] = ()  # set for samples
    changes: tuple[Change, ...] = ()  # all that reading left out or changed
    sheets: tuple[str, ...] = field(default=())  # a workbook's sheets that hold a table
    styles: dict[str, Style] = field(default_factory=dict)  # how the file wrote each column, if not plainly
    # For a column of numbers that may turn out to hold labels: the cells that its numbers do not spell.
    written: dict[str, pd.Series] = field(default_factory=dict)
    utc_offsets: dict[str, pd.Series] = field(default_factory=dict)  # in minutes, of times with a zone
    paths: tuple[str, ...] = ()  # of the files that it was read from
    separator: str = ""  # these two are a text file's
    encoding: str = ""
    has_header: bool = True
    sampled_from: int = 0  # the file's rows, when --sample kept only some
    derived: tuple[Derived, ...] = ()  # the last columns of `frame`
    made: tuple[str, ...] = ()  # the lags and other columns that a forecast has added after those
    where: Derived | None = None
    kept: np.ndarray | None = None  # true for the rows that meet `where`; `frame` has the others too
    test_from: int | None = None  # the first of the rows that came from a --test file
    test_name: str = ""
    earlier_run: EarlierRun | None = None

    @property
    def file_columns(self) -> list[str]:
        return list(self.frame.columns)[: self.frame.shape[1] - len(self.derived) - len(self.made)]

    def style(self, name: str) -> Style:
        return self.styles.get(name, Style())

    def take(self, rows: np.ndarray | slice) -> "Dataset":
        """These rows, numbered anew."""

        def taken(cells: Any) -> Any:
            return cells.iloc[rows].reset_index(drop=True)

        written, offsets = (
            {name: taken(s) for name, s in each.items()} for each in (self.written, self.utc_offsets)
        )
        frame = taken(self.frame)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
        return replace(self, frame=frame, written=written, utc_offsets=offsets)

    def styled(self, names: Iterable[str]) -> dict[str, Styled]:
        """Columns as `parse` takes them. What has been converted already stays as it is."""
        return {name: self._styled(name) for name in names}

    def _styled(self, name: str) -> Styled:
        series, style = self.frame[name], self.style(name)
        if isinstance(series.dtype, pd.CategoricalDtype):
            cells = Cells(series.cat.codes.to_numpy(np.int32), series.cat.categories.tolist())
            return Styled(cells, style._replace(na_is_label=True))
        offsets = self.utc_offsets[name].to_numpy() if name in self.utc_offsets else None
        return Styled(Cells.ready(series.to_numpy(), offsets), Style(date_format=style.date_format))
