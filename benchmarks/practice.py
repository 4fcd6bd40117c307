"""The practice tables, divided into those that may inform a preset and those on which it is reported.

The folder holds tables.csv, with the columns table, rows and task, and for each table TABLE.csv.gz, whose
target is `y`. A column held_out may say which side a table is on.
"""

from pathlib import Path

import pandas as pd


def list_tables(folder: Path) -> pd.DataFrame:
    """Of the other tables of classes, and of those of numbers, every third by size is `held_out`."""
    tables = pd.read_csv(folder / "tables.csv").sort_values("rows", kind="stable").set_index("table")
    given = tables.get("held_out", pd.Series(index=tables.index, dtype=object))
    others = tables[given.isna()]
    by_size = others.groupby(others.task == "regression").cumcount() % 3 == 1
    return tables.assign(held_out=given.fillna(by_size).astype(bool))


def read_shuffled(folder: Path, name: str) -> pd.DataFrame:
    frame = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""], low_memory=False)
    return frame.sample(frac=1, random_state=0)
