"""The practice tables, divided into those that may inform a preset and those on which it is reported.

The folder holds tables.csv, with the columns table, rows and task, and for each table TABLE.csv.gz, whose
target is `y`.
"""

from pathlib import Path

import pandas as pd


def list_tables(folder: Path) -> pd.DataFrame:
    """Among the tables of classes, and among those of numbers, every third by size is `held_out`."""
    tables = pd.read_csv(folder / "tables.csv").sort_values("rows", kind="stable").set_index("table")
    return tables.assign(held_out=tables.groupby(tables.task == "regression").cumcount() % 3 == 1)


def read_shuffled(folder: Path, name: str) -> pd.DataFrame:
    frame = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""], low_memory=False)
    return frame.sample(frac=1, random_state=0)
