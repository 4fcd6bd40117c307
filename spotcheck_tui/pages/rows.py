"""The user's own rows as a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from spotcheck.api.table import as_text, number_text, stored_as
from spotcheck_tui.render.blocks import Block, Cell, Column, Span, Table, Words
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import count, scores_alike

MAX_CELL, MAX_FIRST_CELL = 24, 40
MAX_CHARACTERS, MAX_DECIMALS = 200, 8
COLUMNS_IN_SIGHT = 60
BLANK = Span("·", MUTED)


def frame_table(
    frame: pd.DataFrame, top: int = 0, rows: int = 60, left: int = 0, all_columns: bool = False
) -> Table:
    """A window on a frame, from the row `top` and the column `left`. Our own numbers in it are rounded."""
    window = frame.iloc[top : top + rows, left : None if all_columns else left + COLUMNS_IN_SIGHT]
    ours = frame.attrs.get("ours")  # only a listing has them, and it numbers its own rows
    columns = [] if ours else [Column(right=True)]
    cells: list[Sequence[Cell]] = [] if ours else [[Span(f"{at + 1:,}", MUTED) for at in window.index]]
    for at, (name, values) in enumerate(window.items()):
        is_number = stored_as(values) == "number"
        is_rounded = name in (ours or ()) and values.dtype.kind == "f"
        columns.append(_column(str(name), is_number, at == 0, all_columns))
        cells.append([*map(_cell, scores_alike(values.tolist()) if is_rounded else _texts(values))])
    return Table(columns, list(zip(*cells, strict=True)), is_cut=not all_columns, is_private=True)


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
                else [v if v is None else _shortened(number_text(v)) for v in values]
            )
        cells.append([*map(_cell, values)])
    table = Table(columns, list(zip(*cells, strict=True)), is_cut=True, is_private=True)
    return [title, table] if listed["rows"] else [title]


def _texts(values: pd.Series) -> Iterable[object]:
    return map(_shortened, as_text(values)) if stored_as(values) == "number" else as_text(values)


def _shortened(number: object) -> object:
    """Computed numbers often have 17 digits, which would crowd the other columns out."""
    is_long = isinstance(number, str) and len(number.partition(".")[2]) > MAX_DECIMALS
    return f"{float(str(number)):.{max(MAX_DECIMALS, str(number).index('.'))}g}" if is_long else number


def _column(name: str, is_number: bool, is_first: bool, is_needed: bool) -> Column:
    need: Any = "always" if is_first or is_needed else "usual"
    clip_to = None if is_number or is_needed else 16
    return Column(name, is_number, need, clip_to, max_width=MAX_FIRST_CELL if is_first else MAX_CELL)


def _cell(value: object) -> Cell:
    return value[:MAX_CHARACTERS] if isinstance(value, str) and value else BLANK
