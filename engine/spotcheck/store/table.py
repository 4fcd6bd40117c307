"""The run's own copy of the data."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from spotcheck.data.dataset import Dataset, Outline
from spotcheck.data.finding import Finding
from spotcheck.data.schema import Derived
from spotcheck.serialization import dump, load
from spotcheck.store.arrays import pack, unpack
from spotcheck.store.runfile import RunFile

OUTLINE_ARRAYS = ("rows", "locked", "copies")


def write_dataset(file: RunFile, dataset: Dataset) -> None:
    file.set("dataset", _about(dataset))
    arrays = {f"outline {name}": getattr(dataset.outline, name, None) for name in OUTLINE_ARRAYS}
    for label, array in (arrays | {"kept": dataset.kept}).items():
        if array is not None:
            file.db.execute("INSERT INTO arrays VALUES (?, ?)", (label, pack(array)))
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
    dataset = Dataset(about["name"], pd.DataFrame(columns, copy=False), tuple(about["reading"]))
    return dataset if names is not None else _with_history(dataset, about, file)


def _about(dataset: Dataset) -> dict[str, Any]:
    outline = dataset.outline
    return {
        "name": dataset.name,
        "reading": dataset.reading,
        "findings": dump(dataset.findings),
        "styles": dataset.styles,
        "sampled_from": dataset.sampled_from,
        "derived": dump(dataset.derived),
        "where": dump(dataset.where),
        "test_from": dataset.test_from,
        "test_name": dataset.test_name,
        "outline": outline and [outline.time, outline.subject, outline.grouped],
    }


def _with_history(dataset: Dataset, about: dict[str, Any], file: RunFile) -> Dataset:
    """All that planning the table again needs. Earlier run files have none of it."""

    def array(name: str) -> Any:
        found = file.db.execute("SELECT value FROM arrays WHERE name = ?", (name,)).fetchone()
        return found and unpack(found[0])

    outline = about.get("outline") and [*about["outline"], *(array(f"outline {n}") for n in OUTLINE_ARRAYS)]
    return replace(
        dataset,
        findings=load(tuple[Finding, ...], about.get("findings", ())),
        styles=about.get("styles") or _styles_in_plan(file),
        sampled_from=about.get("sampled_from", 0),
        derived=load(tuple[Derived, ...], about.get("derived", ())),
        where=load(Derived, about["where"]) if about.get("where") else None,
        kept=array("kept"),
        test_from=about.get("test_from"),
        test_name=about.get("test_name", ""),
        outline=Outline(*outline) if outline else None,
    )


def _styles_in_plan(file: RunFile) -> dict[str, str]:
    columns = file.get("plan")["schema"]["columns"] if file.get("plan") else ()
    return {column["name"]: column["style"] for column in columns if column.get("style")}


def _read_column(file: RunFile, position: int) -> pd.Series:
    levels, cells = file.db.execute(
        "SELECT levels, cells FROM columns WHERE position = ?", (position,)
    ).fetchone()
    if levels is None:
        return pd.Series(unpack(cells), copy=False)
    return pd.Series(pd.Categorical.from_codes(unpack(cells), pd.Index(json.loads(levels), dtype="str")))
