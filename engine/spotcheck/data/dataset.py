"""A table as read."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.schema import Derived
from spotcheck.options import Options


@dataclass(frozen=True, eq=False)
class Outline:
    """How a run found its rows to hang together, and which it locked away."""

    time: str | None
    subject: str | None
    grouped: bool
    rows: np.ndarray  # open to cross-validation
    locked: np.ndarray | None
    copies: np.ndarray | None  # equal for the copies of one row


@dataclass(frozen=True, eq=False)
class Precedent:
    """The earlier run whose splits a new one is to keep."""

    name: str
    options: Options
    targets: tuple[str, ...]
    task: str
    metric: str
    kind: str
    folds: int
    repeats: int
    table_rows: int
    same_rows: bool  # whether the new table has its rows, in its order
    shaping: tuple[str, ...]  # the derivations that its target and splits rest on
    outline: Outline
    splits: tuple[tuple[np.ndarray, np.ndarray], ...]
    findings: tuple[Finding, ...]  # that explain the splits
    looks: int  # at its holdout
    test: "Dataset | None"  # its copy of the --test file


@dataclass(frozen=True, eq=False)
class Dataset:
    """`frame` has a plain index and unique text names. Each column is float64, datetime64[us], or a
    pandas category of strings spelt as in the file."""

    name: str
    frame: pd.DataFrame
    reading: tuple[str, ...] = ()  # how the file was read, in short phrases: "semicolons", "no header"
    default_target: tuple[str, ...] = ()  # set for samples
    findings: tuple[Finding, ...] = ()
    sheets: tuple[str, ...] = field(default=())  # a workbook's sheets that hold a table
    styles: dict[str, str] = field(default_factory=dict)  # by column: its date format or decimal mark
    sampled_from: int = 0  # the file's rows, when --sample kept only some
    derived: tuple[Derived, ...] = ()  # the last columns of `frame`
    where: Derived | None = None
    kept: np.ndarray | None = None  # true for the rows that meet `where`; `frame` has the others too
    test_from: int | None = None  # the first of the rows that came from a --test file
    test_name: str = ""
    precedent: Precedent | None = None
    outline: Outline | None = None  # of the run that holds this table, if its splits were inherited
