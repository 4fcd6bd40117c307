"""Blocks laid out for a terminal: charts take the height that the rest leaves."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from spotcheck_tui.render.block_charts import chart_lines
from spotcheck_tui.render.block_tables import grid_lines, matrix_lines, score_lines, users_row_lines
from spotcheck_tui.render.blocks import Beside, Block, Chart, Facts, Grid, Matrix, Scores, UsersRows, Words
from spotcheck_tui.render.styles import HEADING
from spotcheck_tui.render.text import fit, plain

CHART_HEIGHTS = (11, 32)
CHART_WIDTHS = (34, 110)
MIN_ROWS = 3
GUTTER = 2

_console = Console()


def page_lines(blocks: Sequence[Block], width: int, height: int, fills: bool = False) -> list[Text]:
    """The page may be longer than `height`. With `fills`, a list of rows is cut to what fits."""
    stretchy = (Chart, Beside, Matrix, *((UsersRows,) if fills else ()))
    drawn = {at: _lines(b, width, 0) for at, b in enumerate(blocks) if not isinstance(b, stretchy)}
    spaced = [
        at > 0 and not (isinstance(blocks[at - 1], Words) and at > 1 and isinstance(b, Words))
        for at, b in enumerate(blocks)
    ]
    if height < 30 and len(drawn) < len(blocks):
        spaced = [gap and not isinstance(blocks[at - 1], Chart | Beside) for at, gap in enumerate(spaced)]
    room = height - sum(map(len, drawn.values())) - sum(spaced)
    waiting = [at for at in range(len(blocks)) if at not in drawn]
    for done, at in enumerate(waiting):
        others = len(waiting) - done - 1
        drawn[at] = _lines(blocks[at], width, max(room * 2 // (2 + others), 1))
        room -= len(drawn[at])
    return [line for at in range(len(blocks)) for line in [Text()] * spaced[at] + drawn[at]]


def wrapped(words: Words, width: int) -> list[Text]:
    return list(Text(plain(words.text), words.style).wrap(_console, max(width, 1)))


def _lines(block: Block, width: int, height: int) -> list[Text]:
    match block:
        case Words():
            return wrapped(block, width)
        case Facts():
            side = max(len(name) for name, _ in block.pairs) + GUTTER
            return [
                Text.assemble((fit("" if number else name, side), HEADING), line)
                for name, text in block.pairs
                for number, line in enumerate(wrapped(Words(text), width - side))
            ]
        case Scores():
            return score_lines(block, width)
        case Grid():
            return grid_lines(block, width)
        case Matrix():
            return matrix_lines(block, width, height)
        case UsersRows():
            return users_row_lines(block, width, max(height - 2, MIN_ROWS) if height else None)
        case Chart():
            height = min(max(height, CHART_HEIGHTS[0]), CHART_HEIGHTS[1])
            return chart_lines(block, min(width, CHART_WIDTHS[1]), height)
        case Beside():
            return _beside(block, width, height)


def _beside(block: Beside, width: int, height: int) -> list[Text]:
    is_pair = isinstance(block.others[0], Chart)
    room = width // 2 - 1 if is_pair else min(width - CHART_WIDTHS[0] - GUTTER, 60)
    if room < CHART_WIDTHS[0]:
        return [*_lines(block.chart, width, height), *page_lines(block.others, width, height)]
    right = page_lines(block.others, room, height)
    for line in right:
        line.rstrip()
    room = min(width - max(line.cell_len for line in right) - GUTTER, CHART_WIDTHS[1])
    pairs = zip_longest(_lines(block.chart, room, height), right, fillvalue=Text())
    return [Text.assemble(one, " " * (room + GUTTER - one.cell_len), other) for one, other in pairs]
