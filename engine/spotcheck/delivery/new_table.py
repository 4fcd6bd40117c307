"""Reading the cells of a table to predict, from a file or from Python."""

import threading
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from spotcheck.data.combine import check_present
from spotcheck.data.from_frame import raw_frame
from spotcheck.data.read import preview_table, read_raw
from spotcheck.data.reading.source import Watch
from spotcheck.data.reading.table import Expected, FileTable
from spotcheck.data.schema import Schema
from spotcheck.delivery.card import Card
from spotcheck.options import Options


def read_new_table(
    card: Card,
    options: Options,
    ids: Collection[str] = (),
    cancelled: threading.Event | None = None,
    frame: pd.DataFrame | None = None,
) -> FileTable:
    """Reads `options.data`, unless a `frame` is given. The `ids` keep their text."""
    schema = card.schema
    if frame is None:
        table = _read(card, replace(options, sample=None), ids, Watch(cancelled=cancelled))
    else:
        table = raw_frame(frame, options, schema.file_columns)
    check_present(
        schema.needed, table.name, table.columns, schema.file_columns, "that the model was trained on"
    )
    return table


def is_headerless(schema: Schema) -> bool:
    return all(name == str(position) for position, name in enumerate(schema.file_columns))


def _read(card: Card, options: Options, ids: Collection[str], watch: Watch) -> FileTable:
    schema, names = card.schema, card.schema.file_columns
    numbers = {column.name for column in schema.columns if column.kind == "number"}
    as_text = {name for name in schema.needed if name not in numbers}.union(ids)
    labels = {level for levels in card.levels.values() for level in levels}
    others = [name for name in names if name not in schema.named("target")]
    # With no header, each column after an absent target would pass for its neighbour.
    is_shifted = is_headerless(schema) and tuple(others) != names[: len(others)]
    if not is_shifted or preview_table(options, rows=1).frame.shape[1] != len(others):
        return read_raw(options, Expected(names, as_text, labels), watch)
    here = {name: str(position) for position, name in enumerate(others)}
    table = read_raw(
        options, Expected(tuple(here.values()), {here.get(name, "") for name in as_text}, labels), watch
    )
    note = (
        f"{table.name} has no header and fewer columns than the training table. What is absent was taken to "
        f"be the target, column {', '.join(schema.named('target'))}."
    )
    return replace(table, columns=dict(zip(others, table.columns.values(), strict=False)), notes=(note,))
