"""Heatmaps in the terminal: with numbers where they fit, and otherwise a character for each cell."""

import string
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from spotcheck_tui.render.blocks import Heatmap
from spotcheck_tui.render.styles import MUTED, SHADES, STRONG, ColourMode
from spotcheck_tui.render.text import clip, fit, plain

PLAIN_SHADES = "░▒▓█"
STEPS = (0.2, 0.5, 0.8)  # from one shade to the next
SMALL_CELL, MAX_CELL, TALL_CELL = 2, 16, 3
MIN_LABEL, MAX_LABEL = 6, 30
CODES = string.ascii_lowercase + string.ascii_uppercase + string.digits


def heatmap_lines(heatmap: Heatmap, width: int, height: int, look: ColourMode) -> list[Text]:
    """With a cursor, only a window around it is drawn."""
    margins, rows, columns = _margins(heatmap), len(heatmap.rows), len(heatmap.columns)
    room = width - len(margins[0])
    cell, heads, sides = _labels(heatmap, room)
    across, side = max((room - cell_len(sides[0])) // cell, 1), " " * cell_len(sides[0])
    shown, bands = range(rows), [range(at, min(at + across, columns)) for at in range(0, columns, across)]
    if heatmap.cursor:
        shown = _window(heatmap.cursor[0], max(height - 3, 3), rows)
        bands = [_window(heatmap.cursor[1], across, columns)]
    tall = TALL_CELL if look != "plain" and cell > 6 and TALL_CELL * rows + 2 <= height else 1
    lines = [Text(plain(heatmap.corner), MUTED)] if heatmap.corner else []
    for band in bands:
        head = "".join(_centred(heads[at], cell) for at in band)
        lines.append(Text.assemble(side, (head, STRONG), (margins[0], MUTED)))
        for at, line in ((at, line) for at in shown for line in range(tall)):
            is_middle = line == tall // 2
            cells = (_cell(heatmap, (at, other), cell, look, is_middle) for other in band)
            lines.append(
                Text.assemble((sides[at] if is_middle else side, STRONG), *cells, margins[at + 1] * is_middle)
            )
    if heatmap.cursor and (len(shown) < rows or across < columns):
        lines.append(Text(f"This is part of {rows:,} classes. The arrow keys scroll.", MUTED))
    return lines


def _cell(heatmap: Heatmap, at: tuple[int, int], width: int, look: ColourMode, has_number: bool) -> Text:
    words, shade = heatmap.cells[at[0]][at[1]] * has_number, heatmap.shades[at[0]][at[1]]
    level, is_current = sum(abs(shade) >= step for step in STEPS), heatmap.cursor == at and has_number
    if width == SMALL_CELL:
        filling = PLAIN_SHADES[level] if look == "plain" else " "
        words = "·" if not shade else words if len(words) == 1 else filling
    if is_current:
        words = f"›{words}‹" if len(words) + 2 <= width else f"›{words}"
    style = "" if look == "plain" else SHADES[look][shade < 0][level] if shade else MUTED
    return Text.assemble((_centred(words, width), style))


def _centred(text: str, width: int) -> str:
    return fit(" " * ((width - cell_len(text) + 1) // 2) + text, width)


def _margins(heatmap: Heatmap) -> list[str]:
    if not heatmap.margin:
        return [""] * (len(heatmap.rows) + 1)
    gap = 1 if len(heatmap.rows) > 12 else 2
    widths = [max(map(len, column)) + gap for column in zip(*heatmap.margin, strict=True)]
    return ["".join(map(str.rjust, row, widths)) for row in heatmap.margin]


def _labels(heatmap: Heatmap, room: int) -> tuple[int, list[str], list[str]]:
    """A cell's width, and the labels above and beside the cells. Letters stand for labels with no room."""
    rows, columns = [plain(label) for label in heatmap.rows], [plain(label) for label in heatmap.columns]
    longest, digits = max(map(cell_len, rows)), max(len(cell) for row in heatmap.cells for cell in row)
    cell = min(MAX_CELL, (room - min(longest, MAX_CELL) - 3) // len(columns))
    is_square = rows == columns
    cell = cell if cell > digits else SMALL_CELL if is_square else digits + 2
    heads, codes = _shortened(columns, cell - 1), [""] * len(rows)
    if is_square and longest >= cell and (cell < 8 or len(set(heads)) < len(heads)):
        heads = [CODES[place % len(CODES)] for place in range(len(columns))]
        codes = [f"{head} " for head in heads]
    side = min(longest, MAX_LABEL, max(room - cell * len(columns) - len(codes[0]) - 1, MIN_LABEL))
    return (
        cell,
        heads,
        [f"{c}{fit(label, side)} " for c, label in zip(codes, _shortened(rows, side), strict=True)],
    )


def _shortened(labels: Sequence[str], width: int) -> list[str]:
    """By their starts, or by their ends if those tell more of them apart."""
    starts = [clip(label, width) for label in labels]
    ends = [clip(label[::-1], width)[::-1] for label in labels]
    return ends if len(set(ends)) > len(set(starts)) else starts


def _window(middle: int, length: int, size: int) -> range:
    start = max(min(middle - length // 2, size - length), 0)
    return range(start, min(start + length, size))
