"""What an exported script calls to read its tables and write its predictions."""

import argparse
import csv
import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spotcheck.runtime.cells import parse
from spotcheck.runtime.derive import with_derived
from spotcheck.runtime.forecaster import TableForecaster
from spotcheck.runtime.labels import match_names
from spotcheck.runtime.model import TableModel
from spotcheck.runtime.new_table import read_columns
from spotcheck.runtime.outputs import defuse, defusing_notes
from spotcheck.runtime.styles import RawTable

if TYPE_CHECKING:
    TRAINING_SHA256 = ""
    READING: dict[str, Any] = {}
    SCHEMA: dict[str, Any] = {}

NUMBER_PARTS = ("numbers", "splines")  # of a ColumnTransformer


def read(path: str | Path, skip_rows: int = 0, encoding: str | None = None, **known: Any) -> RawTable:
    """A CSV or JSON Lines file, with every cell as it is written."""
    if Path(path).suffix == ".jsonl":
        as_text = known.pop("as_text", None)
        records = [
            json.loads(line, parse_float=as_text, parse_int=as_text)
            for line in Path(path).read_bytes().splitlines()
        ]
        return RawTable.of(pd.DataFrame(records, dtype=object), Path(path).name, separator="", **known)
    with Path(path).open(encoding=encoding or READING["encoding"], newline="") as file:
        lines = file.readlines()[skip_rows:]
    first = next((line for line in lines if line.strip()), "")
    separator = max([READING["separator"], *"\t;|,"], key=lambda choice: _merit(first, choice))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    width = len(next(filter(None, rows), ()))
    while rows and not rows[-1]:
        rows.pop()
    rows = [row or [""] for row in rows if row or width == 1]
    if len(rows) < (1 if READING.get("names") else 2) or any(len(row) != width for row in rows):
        raise ValueError(f"{path} is not a plain table with rows of equal length. Use `spotcheck predict`.")
    names = READING.get("names") or rows.pop(0)
    if width == len(names) - len(SCHEMA["output"]["targets"]):  # with no header, and without the targets
        names = [name for name in names if name not in {t["name"] for t in SCHEMA["output"]["targets"]}]
    names = [*names, *map(str, range(len(names), width))][:width]
    return RawTable.of(pd.DataFrame(rows, columns=names), Path(path).name, separator=separator, **known)


def _merit(first_line: str, separator: str) -> tuple[int, bool]:
    cells = next(csv.reader([first_line.strip()], delimiter=separator, skipinitialspace=True), [])
    if names := READING.get("names"):
        return -abs(len(cells) - len(names)), separator == READING["separator"]
    return len(set(match_names(cells, list(SCHEMA["columns"]))) & set(SCHEMA["columns"])), len(cells) > 1


def training_table(path: str | Path) -> RawTable:
    if Path(path).name.endswith(".rows.jsonl"):
        return read(path, is_converted=True)
    table = read(path, **READING["training"])
    if where := READING.get("where"):
        made = {item["name"] for item in where["derived"]}
        sources = {name: known for name, known in where["columns"].items() if name not in made}
        columns = with_derived(read_columns(table, sources), where["derived"], where["columns"])
        kept = np.flatnonzero(parse(*columns[where["derived"][-1]["name"]], "number") == 1)
        table.columns = {column: cells.take(kept) for column, cells in table.columns.items()}
    if time := READING.get("time"):  # oldest first, and without the rows that have no time
        ((name, known),) = time.items()
        moments = pd.Series(parse(*read_columns(table, time)[name], known["type"])).dropna()
        order = np.asarray(moments.sort_values(kind="stable").index)
        table.columns = {column: cells.take(order) for column, cells in table.columns.items()}
    return table


def read_training(path: str | Path | None, usual: Path) -> RawTable:
    """A training file that has changed is used only when it is named."""
    if path is None and not usual.exists():
        raise ValueError(f"The training file is not at {usual}. Name it with --train.")
    with Path(path or usual).open("rb") as file:
        differs = hashlib.file_digest(file, "sha256").hexdigest() != TRAINING_SHA256
    if differs:
        told = f"{path or usual} differs from the file on which this model was scored"
        if path is None:
            raise ValueError(f"{told}: it has changed. To fit on it anyway, name it with --train.")
        print(f"Warning: {told}.", file=sys.stderr)
    return training_table(path or usual)


def for_tables(pipeline: Any, threshold: float | None = None) -> TableModel:
    """It reads the columns that the pipeline names, so that a column is added or removed in one place."""
    if "forecast" in SCHEMA:
        return TableForecaster(pipeline, SCHEMA)
    known, named = {item["name"]: item for item in SCHEMA["inputs"]}, dict[str, str]()
    for step in pipeline.get_params().values():
        for part, _, names in getattr(step, "transformers", ()):
            kind = "text" if isinstance(names, str) else "number" if part in NUMBER_PARTS else "category"
            named |= {name: kind for name in ([names] if kind == "text" else names) if isinstance(name, str)}
    wanted = list(named)
    for name in wanted:  # it grows by the columns that fill the others' missing values
        wanted += [other for other, *_ in known.get(name, {}).get("terms", ()) if other not in wanted]
    added = [
        {"name": name, "kind": kind, "source": name} for name, kind in named.items() if name not in known
    ]
    inputs = [item for name, item in known.items() if name in wanted] + added
    read = {item["source"] for item in inputs} | {s["name"] for d in SCHEMA["derived"] for s in d["sources"]}
    columns = {item["name"]: {"type": item["kind"].replace("category", "text")} for item in added}
    columns |= {name: facts for name, facts in SCHEMA["columns"].items() if name in read}
    scale = "probabilities" if hasattr(pipeline, "predict_proba") else "decisions"
    rule = SCHEMA["output"].get("threshold", {"on": scale}) | {"value": threshold}
    output = SCHEMA["output"] | {"threshold": None if threshold is None else rule}
    return TableModel(pipeline, SCHEMA | {"inputs": inputs, "columns": columns, "output": output})


def main(fit: Callable[[str | None], Any]) -> None:
    parser = argparse.ArgumentParser(description="Fit the model, and predict the rows of a table.")
    parser.add_argument("data", nargs="?" if "forecast" in SCHEMA else None)
    parser.add_argument("out")
    parser.add_argument("--id", action="append", default=[], help="copy this column to the output")
    parser.add_argument("--probabilities", action="store_true")
    parser.add_argument("--train", help="the training file (default: the one that the script names)")
    parser.add_argument("--encoding", help="of DATA; the training file's by default")
    parser.add_argument("--decimal", choices=[".", ","], help="the decimal mark of DATA")
    parser.add_argument("--date-format", help="how DATA writes dates")
    parser.add_argument("--timezone", help="the local clock of DATA's times, such as Europe/Berlin")
    given = parser.parse_args()
    if Path(given.out).exists():
        parser.error(f"{given.out} exists already")
    try:
        reading = {"decimal": given.decimal, "date_format": given.date_format, "timezone": given.timezone}
        table = given.data and read(given.data, 0, given.encoding, **reading)
        result = fit(given.train).predict(table) if "forecast" in SCHEMA else _predictions(fit, table, given)
        for note in defusing_notes(result):
            print(f"Warning: {note}", file=sys.stderr)
        result = result.map(lambda cell: defuse(cell) if isinstance(cell, str) else cell)
        Path(given.out).write_text(result.rename(columns=defuse).to_csv(index=False), encoding="utf-8")
    except (OSError, ValueError, LookupError, csv.Error) as error:
        parser.error(str(error))


def _predictions(
    fit: Callable[[str | None], Any], table: RawTable, given: argparse.Namespace
) -> pd.DataFrame:
    if absent := [name for name in given.id if name not in table.columns]:
        raise ValueError(f"{given.data} has no column {absent[0]!r}.")
    model = fit(given.train)
    if given.probabilities and not hasattr(model.pipeline_, "predict_proba"):
        raise ValueError("This model gives no probabilities.")
    inputs, notes = model.read(table)
    for note in notes:
        print(f"Warning: {note}", file=sys.stderr)
    if given.id and Path(given.data).suffix == ".jsonl":
        table = read(given.data, as_text=str)
    ids = pd.DataFrame({name: table.columns[name].as_written() for name in given.id})
    return pd.concat([ids, model.answers(inputs, given.probabilities, as_written=True)], axis=1)
