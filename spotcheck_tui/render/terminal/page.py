"""Blocks laid out as the lines of a terminal. Plots take the height that the other blocks leave."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.text import Text

from spotcheck_tui.render.blocks import (
    Beside,
    Block,
    Boxplots,
    Bullets,
    Chart,
    Code,
    Column,
    Facts,
    Gauge,
    Heading,
    Heatmap,
    Span,
    Table,
    Words,
    text_of,
)
from spotcheck_tui.render.styles import HEADING, MUTED, ColourMode
from spotcheck_tui.render.terminal.boxplots import boxplot_lines
from spotcheck_tui.render.terminal.charts import chart_lines
from spotcheck_tui.render.terminal.gauges import gauge_line
from spotcheck_tui.render.terminal.heatmaps import heatmap_lines
from spotcheck_tui.render.terminal.tables import styled, table_lines, wrapped
from spotcheck_tui.render.text import plain_lines

MIN_CHART_HEIGHT, USUAL_CHART_HEIGHT = 7, 18
MIN_GROUP_WIDTH, MIN_GROUP_HEIGHT, ROOMY_GROUP_HEIGHT = 35, 8, 13
GUTTER = 3
FACTS = (Column(), Column(clip_to=12, wraps=True))


def page_lines(
    blocks: Sequence[Block], width: int, height: int = 0, look: ColourMode = "plain"
) -> list[Text]:
    """No line is wider than `width`. The page may exceed `height`, and with none nothing is cut."""
    is_spaced = [at > 0 and _has_gap(blocks[at - 1], block) for at, block in enumerate(blocks)]
    drawn = {at: _lines(block, width, 0, look) for at, block in enumerate(blocks) if not _stretches(block)}
    room = height - sum(map(len, drawn.values())) - sum(is_spaced)
    waiting = [at for at in range(len(blocks)) if at not in drawn]
    for done, at in enumerate(waiting):
        share = max(
            room * 2 // (len(waiting) - done + 1), 1
        )  # an earlier block gets more than its even share
        drawn[at] = _lines(blocks[at], width, share if height else 0, look)
        room -= len(drawn[at])
    lines = [line for at in range(len(blocks)) for line in [Text()] * is_spaced[at] + drawn[at]]
    for line in lines:
        if look == "plain":  # in colour, a line may end in a shaded cell
            line.rstrip()
        line.truncate(max(width, 1), overflow="ellipsis")
    return lines


def with_cut_marked(lines: list[Text], width: int, height: int) -> list[Text]:
    """Where only `height` of the lines are seen, the last of those ends in an ellipsis."""
    if not 0 < height < len(lines):
        return lines
    last = lines[height - 1].copy()
    last.truncate(max(width - 2, 0))
    return [*lines[: height - 1], last + Text(" …", MUTED), *lines[height:]]


def _has_gap(before: Block, block: Block) -> bool:
    if isinstance(before, Words) and (isinstance(block, Words | Code | Gauge) or not text_of(before.text)):
        return False
    return not isinstance(before, Heading | Gauge)


def _stretches(block: Block) -> bool:
    return isinstance(block, Chart | Boxplots | Heatmap | Beside) or (
        isinstance(block, Table) and block.is_cut
    )


def _has_chart(blocks: Sequence[Block]) -> bool:
    return any(isinstance(block, Chart) for block in blocks)


def _lines(block: Block, width: int, height: int, look: ColourMode) -> list[Text]:
    match block:
        case Words():
            return wrapped(styled(block.text, block.style), width)
        case Bullets():
            return table_lines(Table(FACTS, [["-", item] for item in block.items]), width)
        case Heading():
            title = styled(block.text, HEADING)
            return [Text.assemble(title, " ", ("─" * (width - title.cell_len - 1), MUTED))]
        case Code():
            return wrapped(Text(plain_lines(block.text)), width)
        case Facts():
            return table_lines(Table(FACTS, [[Span(name, MUTED), text] for name, text in block.pairs]), width)
        case Table():
            return table_lines(block, width, height)
        case Heatmap():
            return heatmap_lines(block, width, height, look)
        case Chart():
            # A cell is twice as tall as it is wide, so this keeps a chart from becoming upright.
            height = max(min(height or USUAL_CHART_HEIGHT, width // 2), MIN_CHART_HEIGHT)
            return chart_lines(block, width, height, look)
        case Boxplots():
            return boxplot_lines(block, width, height, look)
        case Gauge():
            return [gauge_line(block, width)]
        case Beside():
            return _beside(block, width, height, look)


def _beside(block: Beside, width: int, height: int, look: ColourMode) -> list[Text]:
    rows, lines = _grid(block, width, height), list[Text]()
    for done, row in enumerate(rows):
        lines += [Text()] * bool(done)
        left, across = len(rows) - done, len(rows[0])
        least = MIN_GROUP_HEIGHT if block.is_cut or len(rows) == 1 else ROOMY_GROUP_HEIGHT
        share = max((height - len(lines) - (left - 1)) // left, least) if height else 0
        widths = [(width - GUTTER * (across - 1)) // across] * len(row)
        if len(block.groups) == across == 2 and _has_chart(row[0]) and not _has_chart(row[1]):
            widths[1] = max(line.cell_len for line in page_lines(row[1], widths[1], 0, look))
            widths[0] = width - GUTTER - widths[1]
        drawn = [
            page_lines(group, w, share, look) for group, w in zip(_level(row, widths), widths, strict=True)
        ]
        for at, group in enumerate(row):
            if block.is_cut and isinstance(group[-1], Facts | Words | Bullets):
                drawn[at] = with_cut_marked(drawn[at], widths[at], share)
        for *parts, last in list(zip_longest(*drawn, fillvalue=Text()))[
            : share if block.is_cut and share else None
        ]:
            padded = (
                part + " " * (w + GUTTER - part.cell_len) for part, w in zip(parts, widths, strict=False)
            )
            lines.append(Text().join([*padded, last]))
    return lines


def _level(row: Sequence[Sequence[Block]], widths: Sequence[int]) -> list[Sequence[Block]]:
    """Pad the sentences that open a row's groups to one height, so that their figures start level."""
    heights = [
        len(_lines(group[0], width, 0, "plain")) if len(group) > 1 and isinstance(group[0], Words) else 0
        for group, width in zip(row, widths, strict=True)
    ]
    return [
        [group[0], *[Words("")] * (max(heights) - height + 1), *group[1:]]
        if 0 < height < max(heights)
        else group
        for group, height in zip(row, heights, strict=True)
    ]


def _grid(block: Beside, width: int, height: int) -> list[Sequence[Sequence[Block]]]:
    """The groups of each row. A cut page shows as many as fill whole rows, and in wide ones if it can."""
    groups = block.groups
    across = max(min(len(groups), (width + GUTTER) // (MIN_GROUP_WIDTH + GUTTER)), 1)
    if block.is_cut and height:
        most_rows = max(height // ROOMY_GROUP_HEIGHT, 1 + (height > 2 * MIN_GROUP_HEIGHT))
        shown = {n: n * min(len(groups) // n, most_rows) for n in range(1, across + 1)}
        fullest = [n for n in shown if shown[n] == max(shown.values())]
        across = next((n for n in fullest if shown[n] // n * ROOMY_GROUP_HEIGHT <= height), fullest[-1])
        groups = groups[: shown[across]]
    return [groups[at : at + across] for at in range(0, len(groups), across)]
