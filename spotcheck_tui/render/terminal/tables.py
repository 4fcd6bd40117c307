"""Tables in the terminal, for pages and for the app's lists."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from spotcheck_tui.render.blocks import Bar, Cell, Column, Histogram, Inline, Table, spans, text_of
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import plain

GAP = 2
HEADROOM = 2  # eighths of a line, which part a histogram from the one above
HEIGHTS = " ▁▂▃▄▅▆▇█"

_console = Console()


def styled(inline: Inline, style: str = "") -> Text:
    return Text.assemble(*((plain(span.text), span.style or style) for span in spans(inline)))


def wrapped(text: Text, width: int) -> list[Text]:
    return list(text.wrap(_console, max(width, 1)))


class TableLayout:
    """The columns that fit into a width, as measured on `rows`. Other rows are clipped to them."""

    def __init__(self, columns: Sequence[Column], rows: Sequence[Sequence[Cell]], width: int) -> None:
        self.columns, self.width = columns, width
        wanted = [_natural_width(column, at, rows, len(columns)) for at, column in enumerate(columns)]
        self.least = [min(w, column.clip_to or w) for w, column in zip(wanted, columns, strict=True)]
        filled = [at for at in range(len(columns)) if wanted[at]]
        shown = [at for at in filled if columns[at].need == "always"]
        for need, widths in (("usual", self.least), ("spare", wanted)):
            for at in (at for at in filled if columns[at].need == need):
                if _total([widths[other] for other in (*shown, at)]) > width:
                    break
                shown.append(at)
        self.widths = {at: wanted[at] for at in sorted(shown)}
        self._share(width - _total(list(self.widths.values())))

    @property
    def overflows(self) -> bool:
        return _total(list(self.widths.values())) > self.width

    def header(self) -> Text:
        return self.lines([column.title for column in self.columns], MUTED)[0]

    def lines(self, row: Sequence[Cell], style: str = "") -> list[Text]:
        is_short = len(row) < len(self.columns)
        widths = {at: width for at, width in self.widths.items() if at < len(row) - is_short}
        cells = [_cell_lines(row[at], self.columns[at], width, style) for at, width in widths.items()]
        if is_short:
            rest = widths[len(row) - 1] = max(self.width - _total([*widths.values(), 0]), 1)
            cells.append(_cell_lines(row[-1], Column(), rest, style))
        if any(isinstance(cell, Histogram) for cell in row):  # its labels stand at its foot
            cells = [[Text()] * (max(map(len, cells)) - len(cell)) + cell for cell in cells]
        lines = []
        for parts in zip_longest(*cells):
            padded = (part or Text(" " * width) for part, width in zip(parts, widths.values(), strict=True))
            lines.append(Text(" " * GAP).join(padded))
            lines[-1].rstrip()
        return lines or [Text()]

    def _share(self, spare: int) -> None:
        """The widest column gives way first."""
        while spare < 0 and (clippable := [at for at, w in self.widths.items() if w > self.least[at]]):
            self.widths[max(clippable, key=self.widths.__getitem__)] -= 1
            spare += 1
        growing = [at for at in self.widths if self.columns[at].grows]
        for at in growing if spare > 0 else ():
            self.widths[at] = min(self.widths[at] + spare // len(growing), self.columns[at].max_width)


def table_lines(table: Table, width: int, height: int = 0) -> list[Text]:
    """Columns that cannot fit go into another band below, beside the first column again."""
    rows = table.rows[: max(height - table.has_header, 1)] if table.is_cut and height else table.rows
    layout = TableLayout(table.columns, rows, width)
    fitting = len(table.columns)
    while layout.overflows and fitting > 2 and _total(layout.least[:fitting]) > width:
        fitting -= 1
    if fitting < len(table.columns):
        first = Table(table.columns[:fitting], [row[:fitting] for row in rows])
        rest = Table([table.columns[0], *table.columns[fitting:]], [[row[0], *row[fitting:]] for row in rows])
        return [*table_lines(first, width), Text(), *table_lines(rest, width)]
    return [layout.header()] * table.has_header + [line for row in rows for line in layout.lines(row)]


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _natural_width(column: Column, at: int, rows: Sequence[Sequence[Cell]], count: int) -> int:
    cells = [column.title, *(row[at] for row in rows if at < len(row) - (len(row) < count))]
    widths = (
        len(cell.counts) if isinstance(cell, Histogram) else cell_len(plain(text_of(cell))) for cell in cells
    )
    return min(max(column.min_width, *widths), column.max_width)


def _cell_lines(cell: Cell, column: Column, width: int, style: str) -> list[Text]:
    """Each is exactly as wide as the column."""
    if isinstance(cell, Bar):
        start = min(round(cell.start * width), width - 1)
        length = max(round(cell.end * width) - start, 1) * (cell.end > cell.start)
        lines = [Text.assemble(" " * start, ("━" * length, cell.style))]
    elif isinstance(cell, Histogram):
        lines = [Text.assemble((line, cell.style)) for line in _upright_bars(cell, width)]
    else:
        text = styled(cell, style)
        lines = wrapped(text, width) if column.wraps else [text]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
        line.align("right" if column.right else "left", width)
    return lines


def _upright_bars(histogram: Histogram, width: int) -> list[str]:
    """The top line comes first. A bin that holds anything is never blank."""
    counts, height = histogram.counts, histogram.height
    top, cells = histogram.top or max(counts, default=0) or 1, max(width // max(len(counts), 1), 1)
    eighths, gap = [math.ceil((8 * height - HEADROOM) * count / top) for count in counts], " " * (cells > 2)
    return [
        "".join(HEIGHTS[min(max(bar - 8 * floor, 0), 8)] * (cells - len(gap)) + gap for bar in eighths)
        for floor in reversed(range(height))
    ]
