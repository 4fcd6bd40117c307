"""The run's own copy of the data."""

import json
from collections.abc import Collection

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.store.arrays import pack, unpack
from spotcheck.store.runfile import RunFile


def write_dataset(file: RunFile, dataset: Dataset) -> None:
    file.set("dataset", {"name": dataset.name, "reading": dataset.reading})
    for position, (name, cells) in enumerate(dataset.frame.items()):
        levels = None
        if isinstance(cells.dtype, pd.CategoricalDtype):
            levels, cells = json.dumps(cells.cat.categories.tolist()), cells.cat.codes
        row = (position, name, levels, pack(cells.to_numpy()))
        file.db.execute("INSERT INTO columns VALUES (?, ?, ?, ?)", row)


def read_dataset(file: RunFile, names: Collection[str] | None = None) -> Dataset:
    """Every column, or only those named."""
    wanted = None if names is None else set(names)
    stored = file.db.execute("SELECT position, name FROM columns ORDER BY position").fetchall()
    columns = {name: _read_column(file, at) for at, name in stored if wanted is None or name in wanted}
    about = file.get("dataset")
    return Dataset(about["name"], pd.DataFrame(columns, copy=False), tuple(about["reading"]))


def _read_column(file: RunFile, position: int) -> pd.Series:
    levels, cells = file.db.execute(
        "SELECT levels, cells FROM columns WHERE position = ?", (position,)
    ).fetchone()
    if levels is None:
        return pd.Series(unpack(cells), copy=False)
    return pd.Series(pd.Categorical.from_codes(unpack(cells), pd.Index(json.loads(levels), dtype="str")))
