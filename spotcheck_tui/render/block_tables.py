"""Grids, matrices and the user's rows in the terminal."""

import string
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from spotcheck.runtime.numbers import number_text
from spotcheck_tui.render.blocks import Grid, Matrix, Scores, UsersRows
from spotcheck_tui.render.styles import ACCENT, HEADING, MUTED, STRONG
from spotcheck_tui.render.text import clip, count, fit, plain

GAP = "  "
SHADES = "░▒▓█"
WIDEST_WORDS = 30
NARROWEST_WORDS = 10
MAX_SCORE_COLUMNS = 4
NARROWEST_LABEL = 6
MANY_LABELS = 12
BAR_WIDTHS = (6, 50)
CODES = string.ascii_lowercase + string.ascii_uppercase + string.digits


def grid_lines(grid: Grid, width: int) -> list[Text]:
    """Text is clipped first; columns that still do not fit go into another band below."""
    table = [[plain(cell) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for_bars = 0 if grid.bars is None else BAR_WIDTHS[0] + len(GAP)
    for place in range(grid.words):
        rest = sum(widths) - widths[place] + len(GAP) * (len(widths) - 1) + for_bars
        widths[place] = min(widths[place], max(width - rest, NARROWEST_WORDS + 6))
    spare = width - sum(widths) - len(GAP) * len(widths)
    bars = ["", *_bars(grid.bars, min(spare, BAR_WIDTHS[1]))] if grid.bars and spare >= BAR_WIDTHS[0] else []
    lines: list[Text] = []
    for band in _bands(widths, width):
        lines += [Text()] * bool(lines)
        for number, row in enumerate(table):
            cells = [Text(fit(row[at], widths[at], right=at >= grid.words)) for at in band]
            if bars:
                bar = Text(fit(bars[number], min(spare, BAR_WIDTHS[1])), ACCENT)
                cells.insert(grid.bar_after % len(widths) + 1, bar)
            lines.append(Text(GAP, "" if number else STRONG).join(cells))
    return lines


def score_lines(scores: Scores, width: int) -> list[Text]:
    for across in range(MAX_SCORE_COLUMNS, 0, -1):
        height = -(-len(scores.pairs) // across)
        columns = [
            _score_column(scores.pairs[at : at + height]) for at in range(0, len(scores.pairs), height)
        ]
        if sum(column[0].cell_len + 4 for column in columns) - 4 <= width:
            break
    rows = zip_longest(*columns, fillvalue=Text())
    return [Text(scores.title, HEADING), *(Text(" " * 4).join(row) for row in rows)]


def _score_column(pairs: Sequence[tuple[str, str]]) -> list[Text]:
    names, values = (max(len(plain(pair[at])) for pair in pairs) for at in (0, 1))
    return [Text.assemble((fit(plain(n), names), MUTED), " ", fit(v, values, True)) for n, v in pairs]


def matrix_lines(matrix: Matrix, width: int, height: int) -> list[Text]:
    """With numbers where they fit, else a character a cell. With a cursor, only a window around it."""
    size, margins = len(matrix.labels), _margins(matrix)
    room = width - len(margins[0])
    cell, heads, sides = _matrix_labels(matrix, room)
    side = cell_len(sides[0])
    row, column = matrix.cursor or (0, 0)
    across = max((room - side) // cell, 1)
    bands = [range(at, min(at + across, size)) for at in range(0, size, across)]
    rows = _window(row, max(height - 3, 3), size) if matrix.cursor else range(size)
    lines = [Text(matrix.corner, MUTED)] if matrix.corner else []
    for band in [_window(column, across, size)] if matrix.cursor else bands:
        head = " " * side + "".join(fit(heads[at], cell, right=True) for at in band)
        lines.append(Text(head + margins[0], STRONG))
        for at in rows:
            lines.append(
                Text.assemble(sides[at], *(_cell(matrix, at, o, cell) for o in band), margins[at + 1])
            )
    notes = [f"{' '.join(SHADES)}: low to high"] if cell == 2 else []
    if matrix.cursor and min(len(rows), across) < size:
        notes.append(f"part of {size:,} classes; the arrows scroll")
    return lines + [Text("; ".join(notes), MUTED)] * bool(notes)


def _margins(matrix: Matrix) -> list[str]:
    if not matrix.margin:
        return [""] * (len(matrix.labels) + 1)
    gap = 1 if len(matrix.labels) > MANY_LABELS else 2
    widths = [max(map(len, column)) + gap for column in zip(*matrix.margin, strict=True)]
    return ["".join(map(str.rjust, row, widths)) for row in matrix.margin]


def _matrix_labels(matrix: Matrix, room: int) -> tuple[int, list[str], list[str]]:
    """A cell's width, and the labels above and beside the cells. Letters stand for those with no room."""
    labels, size = [plain(label) for label in matrix.labels], len(matrix.labels)
    longest, digits = max(map(cell_len, labels)), max(len(cell) for row in matrix.cells for cell in row)
    cell = min(max(min(longest, 16), digits + 1, 8 * (room > 50)) + 2, (room - min(longest, 12)) // size)
    cell = 2 if cell < digits + 2 else cell
    heads, codes = _shortened(labels, cell - 1), [""] * size
    if longest >= cell and (cell < 6 or len(set(heads)) < size):
        heads = [CODES[place % len(CODES)] for place in range(size)]
        codes = [f"{head} " for head in heads]
    side = min(longest, WIDEST_WORDS, max(room - cell * size - len(codes[0]), NARROWEST_LABEL))
    return (
        cell,
        heads,
        [code + fit(label, side) for code, label in zip(codes, _shortened(labels, side), strict=True)],
    )


def _shortened(labels: Sequence[str], width: int) -> list[str]:
    """By their starts, or by their ends if those tell more of them apart."""
    starts = [clip(label, width) for label in labels]
    ends = [clip(label[::-1], width)[::-1] for label in labels]
    return ends if len(set(ends)) > len(set(starts)) else starts


def users_row_lines(rows: UsersRows, width: int, most: int | None = None) -> list[Text]:
    listed = rows.listed
    shown = listed["rows"][:most]
    first = f"; the first {len(shown):,}" if len(shown) < listed["count"] else ""
    title = Text.assemble((count(listed["count"], "row"), STRONG), f" {plain(listed['title'])}{first}")
    lines = [Text() for _ in range(len(shown) + 1)] if shown else []
    for place, name in enumerate(listed["columns"] if shown else ()):
        values = [row[place] for row in shown]
        cells = [plain(name), *(_spelt(value, name in listed["ours"]) for value in values)]
        room = min(max(map(cell_len, cells)), WIDEST_WORDS - 6)
        if lines[0].cell_len + room > width:
            break
        is_number = not any(isinstance(value, str) for value in values)
        for number, (line, cell) in enumerate(zip(lines, cells, strict=True)):
            line.append(fit(cell, room, right=is_number) + GAP, "" if number else STRONG)
    for line in lines:
        line.rstrip()
    return [title, *lines]


def _spelt(value: Any, is_ours: bool) -> str:
    if value is None or isinstance(value, str):
        return plain(value[:200]) if value else "·"
    if not is_ours:
        return number_text(value)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _cell(matrix: Matrix, row: int, column: int, width: int) -> Text:
    words, shade = matrix.cells[row][column], matrix.shades[row][column]
    mark = SHADES[min(int(shade * len(SHADES)), len(SHADES) - 1)] if shade > 0 else " "
    is_current = matrix.cursor == (row, column)
    lead = Text("›" if is_current else " ", STRONG)
    if width == 2:
        body = Text("·", MUTED) if shade <= 0 else Text(words) if len(words) == 1 else Text(mark, ACCENT)
    else:
        filling = mark * max(width - 2 - len(words), 1)
        body = Text.assemble(
            (filling, ACCENT), (words.rjust(width - 1 - len(filling)), "" if shade else MUTED)
        )
    if is_current:
        body.stylize("bold underline")
    return lead + body


def _window(middle: int, length: int, size: int) -> range:
    start = max(min(middle - length // 2, size - length), 0)
    return range(start, min(start + length, size))


def _bands(widths: Sequence[int], width: int) -> list[list[int]]:
    bands = [[0]]
    for place in range(1, len(widths)):
        if len(bands[-1]) > 1 and sum(widths[at] + len(GAP) for at in bands[-1]) + widths[place] > width:
            bands.append([0])
        bands[-1].append(place)
    return bands


def bar_spans(values: Sequence[float | None]) -> list[tuple[float, float]]:
    """Where each bar starts and ends, from 0 to 1. Bars of negative numbers run to the left."""
    known = [value or 0.0 for value in values]
    low, high = min(*known, 0.0), max(*known, 0.0)
    span = (high - low) or 1.0
    return [((min(value, 0) - low) / span, (max(value, 0) - low) / span) for value in known]


def _bars(values: Sequence[float | None], width: int) -> list[str]:
    return [
        " " * round(start * width)
        + ("░" if (value or 0) < 0 else "█") * (round(end * width) - round(start * width))
        for value, (start, end) in zip(values, bar_spans(values), strict=True)
    ]
