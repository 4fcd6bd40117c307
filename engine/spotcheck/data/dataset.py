"""A table as read."""

from dataclasses import dataclass, field

import pandas as pd

from spotcheck.data.finding import Finding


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
