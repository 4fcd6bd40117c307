"""Boxplots in the terminal: a box with its median and whiskers, and a dot for each fold."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.text import Text

from spotcheck_tui.render.blocks import Box, Boxplots, Limits
from spotcheck_tui.render.scales import box_limits, finite, five_numbers, round_ticks, share_of
from spotcheck_tui.render.styles import BOX_SHADES, MUTED, STRONG, ColourMode
from spotcheck_tui.render.terminal.figure import (
    CELLS_FOR_A_TICK,
    FRAME_LINES,
    MIN_WIDTH,
    blank_figure,
    built,
    titled,
)
from spotcheck_tui.render.text import fit, plain, score

TALL = 3  # the lines of a box where there is room
DOT, DOTS, MEDIAN = "●", "◉", "┃"  # the second is for several folds in one cell


class _Shape(NamedTuple):
    """A box, in cells from the left edge of the plot."""

    five: tuple[int, ...]  # empty if it is not drawn
    dots: tuple[int, ...] = ()
    cut: tuple[bool, bool] = (False, False)  # whether its whiskers run off the scale


def boxplot_lines(plot: Boxplots, width: int, height: int, look: ColourMode) -> list[Text]:
    """Draw as many boxes as a limited `height` has room for, and make them taller if there is more."""
    room = height - FRAME_LINES if height and not plot.is_aligned else len(plot.boxes)
    boxes = plot.boxes[: max(room, 1)]
    tall = TALL if room >= TALL * len(boxes) else 1
    pitch = tall + (room >= (tall + 1) * len(boxes) - 1)
    labels = [plain(box.label.text) for box in boxes]
    label_width = 0 if plot.is_aligned else min(max(map(cell_len, labels)), max(width // 3, 8))
    indent, limits = (
        " " * (label_width + bool(label_width)),
        box_limits(plot if plot.leaders else Boxplots("", boxes)),
    )
    cells = max(width - len(indent), MIN_WIDTH) - 2
    shapes = tuple(_shape(box, limits, cells, plot.has_dots) for box in boxes)
    top, *drawn, axis, ticks = _draw(shapes, limits, cells, tall, pitch, look == "plain")
    lines = [titled(indent + top, plot.title)]
    for y, line in enumerate(drawn):
        at, within = divmod(y, pitch)
        is_middle = within == tall // 2
        name = fit(labels[at] * is_middle, label_width, right=True) + " " * bool(indent)
        body = _styled(
            line[1:-1], boxes[at], shapes[at], look if within < tall else "plain", at * (pitch == tall)
        )
        if is_middle and not shapes[at].five:
            body = _off_the_scale(boxes[at], limits, cells)
        edge = "┤" if indent and is_middle else "│"
        lines.append(Text.assemble((name, boxes[at].label.style), (edge, MUTED), body, ("│", MUTED)))
    return [*lines, Text(indent + axis, MUTED), Text(indent + ticks.rstrip())]


def _shape(box: Box, limits: Limits, cells: int, has_dots: bool) -> _Shape:
    def cell(value: float) -> int:
        return round(share_of(value, limits) * (cells - 1))

    five, (low, high) = five_numbers(box.scores), limits
    if not (five and low <= five[2] <= high):
        return _Shape(())
    dots = [cell(value) for value in finite(box.scores) if has_dots and low <= value <= high]
    return _Shape(tuple(map(cell, five)), tuple(dots), (five[0] < low, five[4] > high))


def _off_the_scale(box: Box, limits: Limits, cells: int) -> Text:
    if not (five := five_numbers(box.scores)):
        return Text(" " * cells)
    words = f"◂ {score(five[2])}" if five[2] < limits[0] else f"{score(five[2])} ▸"
    return Text(fit(words, cells, right=five[2] > limits[1]), MUTED)


def _styled(line: str, box: Box, shape: _Shape, look: ColourMode, place: int) -> Text:
    """Colour one line of a box. Neighbours take turns at two shades, or their boxes would merge."""
    if not (shape.five and line.strip()):
        return Text(line)
    low, first, median, third, high = shape.five
    shade = "" if look == "plain" else BOX_SHADES[look][box.style or MUTED][place % 2]
    ends = [
        (low, ""),
        (first, box.style),
        (median, shade),
        (median + 1, f"{STRONG} {shade}"),
        (third + 1, shade),
    ]
    text, start = Text(), 0
    for end, style in [*ends, (high + 1, box.style), (len(line), "")]:
        text.append(line[start:end], style.strip() or (box.style if low <= start <= high else ""))
        start = end
    return text


@lru_cache(maxsize=8)  # most changes to a live leaderboard leave its leaders alone
def _draw(
    shapes: tuple[_Shape, ...], limits: Limits, cells: int, tall: int, pitch: int, is_plain: bool
) -> list[str]:
    rows = pitch * (len(shapes) - 1) + tall
    with blank_figure(cells + 3, rows + FRAME_LINES) as (_, figure):
        for at, shape in enumerate(shapes):
            if shape.five:
                _draw_box(figure, shape, rows - 1 - at * pitch - tall // 2, tall == TALL, is_plain)
        ticks = round_ticks(limits, cells // CELLS_FOR_A_TICK)
        figure.ruler("x").lim(0, cells - 1)
        figure.ruler("x").ticks(
            [round(share_of(v, limits) * (cells - 1)) for v, _ in ticks], [t for _, t in ticks]
        )
        figure.ruler("y").lim(*((0, rows - 1) if rows > 1 else (-1, 1)))
        # plotext needs some label, but drops them all if one is long, so ours are added afterwards.
        figure.ruler("y").ticks([0], ["x"])
        return [line.plain[1:] for line in built(figure)]


def _draw_box(figure: Any, shape: _Shape, y: int, is_tall: bool, is_plain: bool) -> None:
    def put(mark: str, *xs: int, up: int = 0) -> None:
        figure.draw(figure.signal(list(xs), [y + up] * len(xs), marker=mark).lines(len(xs) > 1))

    low, first, median, third, high = shape.five
    figure.draw(figure.box([y], [list(shape.five)], orientation="h", width=0.01))
    put("━" if is_plain and not is_tall else " ", first, third)
    for up, corners in {1: "┌┐", -1: "└┘"}.items() if is_tall else ():
        if is_plain:  # there is no shade, so an outline shows the box
            put("─", first, third, up=up)
            put(corners[0], first, up=up)
            put(corners[1], third, up=up)
        put(MEDIAN, median, up=up)
    put(MEDIAN, median)
    for x, folds in Counter(shape.dots).items():
        if is_tall or x != median:  # a tall box shows the median above and below its dot
            put(DOT if folds == 1 else DOTS, x)
    for is_cut, mark, x in zip(shape.cut, "◂▸", (low, high), strict=True):
        if is_cut and x != median:
            put(mark, x)
