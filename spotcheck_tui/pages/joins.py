"""What a related table adds to the main table."""

import pandas as pd

from spotcheck.api.table import Finding, as_text, stored_as
from spotcheck_tui.render.blocks import Block, Cell, Column, Table, Words
from spotcheck_tui.render.styles import GOOD
from spotcheck_tui.render.text import count, number

ROWS = 3


def join_preview(finding: Finding, columns: pd.DataFrame) -> list[Block]:
    """The link in words, and a line for each new column with its values in three of the fullest rows."""
    shown = columns.loc[columns.notna().sum(axis=1).nlargest(ROWS).index.sort_values()]
    rows: list[list[Cell]] = []
    for name, cells in shown.items():
        words = cells.map(number, na_action="ignore") if stored_as(cells) == "number" else as_text(cells)
        rows.append([str(name), *words.astype(object).fillna("")])
    headers = [Column(f"row {at + 1:,}", right=True, clip_to=8, max_width=20) for at in shown.index]
    return [
        Words(finding.seen, GOOD),
        Table([Column(count(len(rows), "new column"), clip_to=30), *headers], rows),
    ]
