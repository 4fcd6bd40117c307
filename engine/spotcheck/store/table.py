"""Storing the run's own copy of its table."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Derived, Join
from spotcheck.runtime.parsing.cells import Style
from spotcheck.runtime.parsing.changes import Change
from spotcheck.serialization import dump, load
from spotcheck.store.arrays import pack, read_array, unpack, write_array
from spotcheck.store.runfile import RunFile

# The keys of `dataset` in `meta` that are fields of a Dataset, with the type of each.
DATASET_FIELDS: dict[str, Any] = {
    "name": str,
    "reading": tuple[str, ...],
    "changes": tuple[Change, ...],
    "styles": dict[str, Style],
    "paths": tuple[str, ...],
    "separator": str,
    "encoding": str,
    "has_header": bool,
    "sampled_from": int,
    "joins": dict[str, Join],
    "derived": tuple[Derived, ...],
    "made": tuple[str, ...],
    "where": Derived | None,
    "test_from": int | None,
    "test_name": str,
}
SOURCE = "source "  # the prefix of the keys of `Dataset.source`, whose columns have negative positions


def write_dataset(file: RunFile, dataset: Dataset, prefix: str = "") -> None:
    metadata = {key: dump(getattr(dataset, key)) for key in DATASET_FIELDS}
    metadata["written"] = {name: cells.cat.categories.tolist() for name, cells in dataset.written.items()}
    metadata["utc_offsets"] = list(dataset.utc_offsets)
    file.set(f"{prefix}dataset", metadata)
    write_array(file, f"{prefix}kept", dataset.kept)
    for name, cells in dataset.written.items():
        write_array(file, f"{prefix}written {name}", cells.cat.codes.to_numpy())
    for name, minutes in dataset.utc_offsets.items():
        write_array(file, f"{prefix}utc_offsets {name}", minutes.to_numpy(np.float32))
    for position, (label, cells) in enumerate(
        dataset.frame.items(), -dataset.frame.shape[1] if prefix else 0
    ):
        write_column(file, position, str(label), cells)
    if dataset.source:
        write_dataset(file, dataset.source, SOURCE)


def write_column(file: RunFile, position: int, name: str, cells: pd.Series) -> None:
    levels = None
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels, cells = json.dumps(cells.cat.categories.tolist()), cells.cat.codes
    row = (position, name, levels, pack(cells.to_numpy()))
    file.db.execute("INSERT OR REPLACE INTO columns VALUES (?, ?, ?, ?)", row)


def read_source(file: RunFile) -> Dataset | None:
    """Return the table as it was read, or None if the run's table has the same rows."""
    return read_dataset(file, None, SOURCE) if file.get(f"{SOURCE}dataset") else None


def read_dataset(file: RunFile, names: Collection[str] | None = None, prefix: str = "") -> Dataset:
    """Return the run's table, with every column or only those named."""
    wanted = None if names is None else set(names)
    stored = file.query("SELECT position, name FROM columns ORDER BY position", fixed=True)
    stored = [(at, name) for at, name in stored if (at < 0) == bool(prefix)]
    columns = {name: _read_column(file, at) for at, name in stored if wanted is None or name in wanted}
    metadata = file.get(f"{prefix}dataset")
    return Dataset(
        frame=pd.DataFrame(columns, copy=False),
        written={
            name: _categorical(read_array(file, f"{prefix}written {name}"), levels)
            for name, levels in metadata.get("written", {}).items()
            if name in columns
        },
        utc_offsets={
            n: pd.Series(read_array(file, f"{prefix}utc_offsets {n}"))
            for n in metadata.get("utc_offsets", ())
        },
        kept=read_array(file, f"{prefix}kept"),
        **{key: load(kind, metadata[key]) for key, kind in DATASET_FIELDS.items() if key in metadata},
    )


def _read_column(file: RunFile, position: int) -> pd.Series:
    query = "SELECT levels, cells FROM columns WHERE position = ?"
    [(levels, cells)] = file.query(query, (position,), fixed=True)
    values = unpack(cells)
    return pd.Series(values, copy=False) if levels is None else _categorical(values, json.loads(levels))


def _categorical(codes: np.ndarray, levels: list[str]) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str")))
