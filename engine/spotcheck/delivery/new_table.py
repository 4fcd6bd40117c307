"""The one place where a new table, from a file or from Python, gets the columns that a model takes."""

import threading
from dataclasses import replace

import pandas as pd

from spotcheck.data.combine import read_like
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import replay
from spotcheck.data.finding import Finding
from spotcheck.data.from_frame import from_frame
from spotcheck.data.read import preview_table
from spotcheck.data.schema import Schema
from spotcheck.delivery.card import Card
from spotcheck.options import Options


def read_new_table(
    card: Card, options: Options, cancelled: threading.Event | None = None, frame: pd.DataFrame | None = None
) -> Dataset:
    """Reads `options.data`, unless a `frame` is given, and derives what the model needs."""
    dataset = _read(replace(card, schema=card.schema.of_file()), options, cancelled, frame)
    return replay(dataset, card.schema.replayed)


def _read(
    card: Card, options: Options, cancelled: threading.Event | None, frame: pd.DataFrame | None
) -> Dataset:
    options = replace(options, na=(*card.na, *options.na))
    if frame is not None:
        return from_frame(frame, options, card.schema)
    if _lacks_only_the_target(card, options):
        return _read_without_target(card, options, cancelled)
    return read_like(options, card.schema, cancelled=cancelled)


def is_headerless(schema: Schema) -> bool:
    return all(column.name == str(position) for position, column in enumerate(schema.of_file().columns))


def _lacks_only_the_target(card: Card, options: Options) -> bool:
    """With no header, each column after an absent target would pass for its neighbour."""
    columns, targets = card.schema.columns, card.schema.named("target")
    others = [column.name for column in columns if column.name not in targets]
    if not is_headerless(card.schema) or others == [column.name for column in columns[: len(others)]]:
        return False
    names = list(preview_table(options, rows=1).frame.columns)
    return len(names) == len(others) and names != others


def _read_without_target(card: Card, options: Options, cancelled: threading.Event | None) -> Dataset:
    kept = [column for column in card.schema.columns if column.role != "target"]
    here = {column.name: str(position) for position, column in enumerate(kept)}
    shifted = Schema(
        tuple(replace(column, name=here[column.name]) for column in kept),
        tuple(replace(item, source=here[item.source]) for item in card.schema.inputs),
    )
    dataset = read_like(options, shifted, cancelled=cancelled)
    back = {position: name for name, position in here.items()}
    findings = [replace(item, columns=tuple(back[n] for n in item.columns)) for item in dataset.findings]
    targets = card.schema.named("target")
    fewer = "one column" if len(targets) == 1 else f"{len(targets)} columns"
    absent = Finding(
        "target-absent",
        card.schema.features,
        f"{fewer.capitalize()} fewer than in training",
        f"{dataset.name} has no header and {fewer} fewer than the training table.",
        f"What is absent was taken to be the target, column {', '.join(targets)}.",
    )
    return replace(dataset, frame=dataset.frame.rename(columns=back), findings=(absent, *findings))
