"""Charts and boxplots in the terminal, and the one place that calls plotext.

plotext has a single global figure, and a NaN or a value far outside the limits ends the whole process. So it
is given only finite shares of each axis.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from spotcheck_tui.render.blocks import Boxplots, Chart, Limits, Series
from spotcheck_tui.render.scales import (
    box_limits,
    chart_limits,
    five_numbers,
    points_of,
    round_ticks,
    share_of,
)
from spotcheck_tui.render.styles import COLOURS, MUTED, ColourMode
from spotcheck_tui.render.text import clip, fit, plain, score

MIN_WIDTH, MIN_HEIGHT = 12, 4
CELLS_FOR_A_TICK = 12
MAX_GAP = 3
FRAME_LINES = 3
MARKS = "ox+#@%=&"
LAYERS = ("band", "faint", "guide", "rug", "line", "points")  # later ones cover earlier ones
MAX_LEGEND_NAME = 36
FRAME = "[┌┐└┘─│┤┬]+"

_lock = threading.Lock()


def chart_lines(chart: Chart, width: int, height: int, look: ColourMode) -> list[Text]:
    legend = _legend(chart, width, look)
    x_limits, y_limits = chart_limits(chart)
    height -= len(legend)
    with _figure(width, height) as (plotext, figure):
        for series in _bottom_first(chart):
            if points := points_of(series, x_limits, y_limits):
                xs, ys = map(list, zip(*points, strict=True))
                mark, colour = _marker(chart, series, look)
                signal = figure.signal(xs, ys, marker=plotext.marker(mark, pixel=colour))
                figure.draw(signal.lines(series.role not in ("points", "rug")))
        x_ticks = _thinned(chart.x_ticks, x_limits, width) or round_ticks(x_limits, width // CELLS_FOR_A_TICK)
        _scale(figure.ruler("x"), x_limits, x_ticks)
        _scale(figure.ruler("y"), y_limits, round_ticks(y_limits, min(height // 3, 5)))
        top, *lines = Text.from_ansi(figure.build().string().rstrip("\n")).split("\n")
    for line in lines:
        line.highlight_regex(FRAME, MUTED)
    return [_titled(top.plain, f"↑ {chart.y_label}  → {chart.x_label}"), *lines, *legend]


def boxplot_lines(plot: Boxplots, width: int, height: int) -> list[Text]:
    """Under a limited `height`, the later boxes are left out, and spare lines go between the boxes."""
    boxes = plot.boxes[: max(height - FRAME_LINES, 1)] if height and not plot.is_aligned else plot.boxes
    labels = [plain(box.label.text) for box in boxes]
    label_width = 0 if plot.is_aligned else min(max(map(cell_len, labels)), max(width // 3, 8))
    indent, limits = (
        " " * (label_width + bool(label_width)),
        box_limits(plot if plot.leaders else Boxplots("", boxes)),
    )
    summaries = tuple(tuple(five_numbers(box.scores)) for box in boxes)
    top, *drawn, axis, ticks = _boxes(summaries, limits, max(width - len(indent), MIN_WIDTH))
    spare = 0 if plot.is_aligned else height - FRAME_LINES - len(boxes)
    gap = min(spare // max(len(boxes) - 1, 1), MAX_GAP)
    lines = [_titled(indent + top, plot.title)]
    for box, label, summary, line in zip(boxes, labels, summaries, drawn, strict=True):
        if len(lines) > 1:
            lines += [Text(f"{indent}│{' ' * (len(line) - 2)}│", MUTED) for _ in range(gap)]
        name = fit(label, label_width, right=True) + " " * bool(indent)
        cells = _box_cells(line[1:-1], summary, limits, box.style)
        lines.append(
            Text.assemble((name, box.label.style), ("┤" if indent else "│", MUTED), cells, ("│", MUTED))
        )
    return [*lines, Text(indent + axis, MUTED), Text(indent + ticks.rstrip())]


def _bottom_first(chart: Chart) -> list[Series]:
    """A cell has one colour. It goes to the first of the lines, or to the rarest of the points."""
    last_first = chart.series[::-1]
    return sorted(
        last_first, key=lambda each: (LAYERS.index(each.role), -len(each.x) * (each.role == "points"))
    )


def _box_cells(cells: str, summary: Sequence[float], limits: Limits, style: str) -> Text:
    if not summary:
        return Text(cells)
    (low, high), median = limits, summary[2]
    if not low <= median <= high:
        words = f"◂ {score(median)}" if median < low else f"{score(median)} ▸"
        return Text(fit(words, len(cells), right=median > high), MUTED)
    if "█" not in cells:  # the box is narrower than a cell
        at = round(share_of(median, limits) * (len(cells) - 1))
        cells = f"{cells[:at]}█{cells[at + 1 :]}"
    cells = ("◂" if summary[0] < low else cells[0]) + cells[1:-1] + ("▸" if summary[4] > high else cells[-1])
    box = Text(cells.replace("█", "▇"))  # or the boxes of neighbouring lines would merge
    box.highlight_regex(re.compile(r"\S.*\S|\S"), style)
    return box


@lru_cache(maxsize=8)  # most changes to a live leaderboard leave its leaders alone
def _boxes(summaries: tuple[tuple[float, ...], ...], limits: Limits, width: int) -> list[str]:
    places = list(range(len(summaries), 0, -1))
    with _figure(width + 1, len(summaries) + FRAME_LINES) as (_, figure):
        for place, summary in zip(places, summaries, strict=True):
            if summary:
                shares = [share_of(value, limits) for value in summary]
                figure.draw(figure.box([place], [shares], orientation="h", width=0.01))
        figure.ruler("y").lim(*((1, len(places)) if len(places) > 1 else (0, 2)))
        # plotext needs some label, but drops them all if one is long, so ours are added afterwards.
        figure.ruler("y").ticks(places, ["x"] * len(places))
        _scale(figure.ruler("x"), limits, round_ticks(limits, width // CELLS_FOR_A_TICK))
        return [line[1:] for line in Text.from_ansi(figure.build().string()).plain.splitlines()]


def _marker(chart: Chart, series: Series, look: ColourMode) -> tuple[str, str]:
    if series.role == "rug":
        return "│", "gray"
    if series.role in ("guide", "faint", "band"):
        return series.mark or ("." if look == "plain" else "braille"), "gray"
    place = chart.colour_of(series) % len(COLOURS)
    needs_letters = look == "plain" and sum(other.role in ("line", "points") for other in chart.series) > 1
    return series.mark or (MARKS[place] if needs_letters else "braille"), COLOURS[place]


def _legend(chart: Chart, width: int, look: ColourMode) -> list[Text]:
    lines: list[Text] = []
    for series in (series for series in chart.series if series.name):
        mark, colour = _marker(chart, series, look)
        sample = mark if mark != "braille" else "●" if series.role == "points" else "━━"
        name = clip(plain(series.name), MAX_LEGEND_NAME)
        entry = Text.assemble("   ", (sample, MUTED if colour == "gray" else colour), " ", name)
        if lines and lines[-1].cell_len + entry.cell_len <= width:
            lines[-1].append(entry)
        else:
            lines.append(entry)
    return lines


def _titled(edge: str, title: str) -> Text:
    start = edge.index("┌") + 2
    words = f" {clip(plain(title), len(edge.rstrip()) - start - 4)} "
    return Text.assemble((edge[:start], MUTED), words, (edge[start + cell_len(words) :], MUTED))


def _thinned(ticks: Sequence[tuple[float, str]], limits: Limits, width: int) -> list[tuple[float, str]]:
    """Those whose labels have room."""
    kept: list[tuple[float, str]] = []
    for value, label in ticks:
        room = (share_of(value, limits) - share_of(kept[-1][0], limits)) * (width - 10) if kept else width
        if limits[0] <= value <= limits[1] and room > len(label) + 1:
            kept.append((value, clip(plain(label), CELLS_FOR_A_TICK)))
    return kept


def _scale(ruler: Any, limits: Limits, ticks: Sequence[tuple[float, str]]) -> None:
    ruler.lim(0, 1)
    ruler.ticks([share_of(value, limits) for value, _ in ticks], [label for _, label in ticks])


@contextmanager
def _figure(width: int, height: int) -> Iterator[tuple[Any, Any]]:
    with _lock:
        import plotext

        plotext.terminal.limit(False, False)
        figure = plotext.figure
        figure.clear()
        figure.theme("colorless")
        figure.plot_size(max(width, MIN_WIDTH), max(height, MIN_HEIGHT))
        yield plotext, figure
