"""The user's own rows as a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from spotcheck.api.table import as_text, number_text, stored_as
from spotcheck_tui.render.blocks import Block, Cell, Column, Facts, Span, Table, Words
from spotcheck_tui.render.styles import COMPUTED, MUTED, STRONG
from spotcheck_tui.render.text import count, decimals_for, score, scores_alike

MAX_CELL, MAX_FIRST_CELL = 24, 40
MIN_TEXT_CELL, MAX_TEXT_CELL = 20, 100
MAX_CHARACTERS, MAX_DECIMALS = 200, 8
COLUMNS_IN_SIGHT = 60
BLANK = Span("·", MUTED)


def frame_table(frame: pd.DataFrame, rows: int = 60, all_columns: bool = False) -> Table:
    """The first rows of a frame, each with its number."""
    head = frame.iloc[:rows, : None if all_columns else COLUMNS_IN_SIGHT]
    columns = [Column(right=True)]
    cells: list[Sequence[Cell]] = [[Span(f"{at + 1:,}", MUTED) for at in head.index]]
    for at, (name, values) in enumerate(head.items()):
        columns.append(_column(str(name), stored_as(values) == "number", at == 0, all_columns))
        cells.append([*map(_cell, _texts(values))])
    return Table(columns, list(zip(*cells, strict=True)), is_cut=not all_columns, is_private=True)


def viewed_column(values: pd.Series, title: str, is_needed: bool) -> Column:
    """A column of the row viewer, where a text takes whatever room is left."""
    is_number = stored_as(values) == "number"
    clip_to = None if is_number else MIN_TEXT_CELL
    return Column(
        title,
        is_number,
        "always" if is_needed else "usual",
        clip_to,
        max_width=MAX_CELL + 10 if is_number else MAX_TEXT_CELL,
    )


def cell_texts(frame: pd.DataFrame, name: str, positions: Sequence[int]) -> list[str]:
    """Return some cells of a table of `numbered_rows`. Our own numbers are rounded, alike in every row."""
    column = frame[name]
    values = column.take(positions)
    if name in frame.attrs["ours"] and column.dtype.kind == "f":
        decimals = decimals_for([column.abs().max()])
        return ["" if pd.isna(value) else score(value, decimals) for value in values]
    return [text[:MAX_CHARACTERS] if isinstance(text, str) else "" for text in _texts(values)]


def row_detail(frame: pd.DataFrame, position: int) -> list[Block]:
    """Return every cell of one row in full."""
    texts = {str(name): as_text(cells).iloc[0] for name, cells in frame.iloc[[position], 1:].items()}
    ours = {name: Span(cell_texts(frame, name, [position])[0], COMPUTED) for name in frame.attrs["ours"]}
    return [
        Facts(
            [(name, ours.get(name, text if isinstance(text, str) else BLANK)) for name, text in texts.items()]
        )
    ]


def listed_rows(listed: dict[str, Any]) -> list[Block]:
    """The first rows behind a plot."""
    title = Words([Span(count(listed["count"], "row"), STRONG), f" {listed['title']}"])
    columns, cells = [], []
    for at, (name, *values) in enumerate(zip(listed["columns"], *listed["rows"], strict=True)):
        is_number = not any(isinstance(value, str) for value in values)
        columns.append(_column(name, is_number, at == 0, False))
        if is_number:
            values = (
                scores_alike(values)
                if name in listed["ours"]
                else [v if v is None else shortened(number_text(v)) for v in values]
            )
        cells.append([*map(_cell, values)])
    table = Table(columns, list(zip(*cells, strict=True)), is_cut=True, is_private=True)
    return [title, table] if listed["rows"] else [title]


def _texts(values: pd.Series) -> Iterable[object]:
    return map(shortened, as_text(values)) if stored_as(values) == "number" else as_text(values)


def shortened(number: Any) -> Any:
    """Round a written number of many decimals, which would crowd the other columns out."""
    is_long = isinstance(number, str) and len(number.partition(".")[2]) > MAX_DECIMALS
    return f"{float(number):.{max(MAX_DECIMALS, number.index('.'))}g}" if is_long else number


def _column(name: str, is_number: bool, is_first: bool, is_needed: bool) -> Column:
    need: Any = "always" if is_first or is_needed else "usual"
    clip_to = None if is_number or is_needed else 16
    return Column(name, is_number, need, clip_to, max_width=MAX_FIRST_CELL if is_first else MAX_CELL)


def _cell(value: object) -> Cell:
    return value[:MAX_CHARACTERS] if isinstance(value, str) and value else BLANK
