"""A window on a table's cells."""

import pandas as pd
from rich.cells import cell_len
from rich.text import Text

from spotcheck.data.values import as_text, stored_as
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import fit, plain

WIDEST_CELL = 24
NARROWEST_CELL = 6
GAP = "  "
BLANK = "·"


def row_lines(
    frame: pd.DataFrame, width: int, rows: int, top: int = 0, left: int = 0
) -> tuple[list[Text], int]:
    """A header and the rows from `top`, and how many columns from `left` on were drawn uncut."""
    numbers = [position + 1 for position in frame.index[top : top + rows]]
    digits = len(f"{numbers[-1]:,}") if numbers else 1
    lines = [Text(" " * digits), *(Text.assemble((f"{row:>{digits},}", MUTED)) for row in numbers)]
    used, whole = digits, 0
    for position in range(left, frame.shape[1]):
        column = frame.iloc[top : top + rows, position]
        cells = [plain(column.name), *map(_cell, as_text(column))]
        wanted = min(
            max(map(cell_len, cells)), WIDEST_CELL if position > left else max(width // 2, WIDEST_CELL)
        )
        room, numeric = min(wanted, width - used - len(GAP)), stored_as(column) == "number"
        if room < (wanted if numeric else min(wanted, NARROWEST_CELL)):
            break
        for place, (line, cell) in enumerate(zip(lines, cells, strict=True)):
            style = STRONG if place == 0 else MUTED if cell == BLANK else ""
            line.append(GAP + fit(cell, room, right=numeric), style)
        used, whole = used + room + len(GAP), whole + (room == wanted)
    return lines, whole


def _cell(value: object) -> str:
    return plain(value[:200]) if isinstance(value, str) else BLANK
