"""Charts in the terminal, drawn by plotext."""

import random
import re
from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

from rich.text import Text

from spotcheck_tui.render.blocks import Chart, Limits, Series
from spotcheck_tui.render.scales import chart_limits, even_ticks, points_of, round_ticks, share_of
from spotcheck_tui.render.styles import BAND_SHADES, COLOURS, MUTED, ColourMode
from spotcheck_tui.render.terminal.figure import (
    CELLS_FOR_A_TICK,
    FRAME_LINES,
    MIN_HEIGHT,
    blank_figure,
    built,
    titled,
)
from spotcheck_tui.render.text import clip, plain

MARKS = "ox+#@%=&"
LAYERS = ("band", "faint", "guide", "rug", "line", "points")  # later ones cover earlier ones
RARE = 0.05
MAX_LEGEND_NAME = 36
FRAME = "[┌┐└┘─│┤┬]+"


def chart_lines(chart: Chart, width: int, height: int, look: ColourMode) -> list[Text]:
    legend = _legend(chart, width, look)
    height, (x_limits, y_limits) = max(height - len(legend), MIN_HEIGHT), chart_limits(chart)
    x_ticks = _thinned(chart.x_ticks, x_limits, width) or round_ticks(x_limits, width // CELLS_FOR_A_TICK)
    y_limits, y_ticks = even_ticks(y_limits, height - FRAME_LINES, min(height // 3, 5))

    total = sum(len(series.x) for series in chart.series if series.role == "points")

    def drawn(layers: Sequence[Series], mark: str = "") -> list[Text]:
        with blank_figure(width, height) as (plotext, figure):
            scattered, rare = list[Any](), list[Any]()
            for series in layers:
                own, colour = _marker(chart, series, look)
                marker, points = (
                    plotext.marker(mark or own, pixel=colour),
                    points_of(series, x_limits, y_limits),
                )
                if series.role == "points":
                    (rare if len(points) < RARE * total else scattered).extend(
                        (*point, marker) for point in points
                    )
                elif points:
                    signal = figure.signal(*map(list, zip(*points, strict=True)), marker=marker)
                    figure.draw(signal.lines(series.role != "rug"))
            # A cell has the colour of its last point, so each class is last as often as its share, unless
            # it is so rare that it would vanish.
            random.Random(0).shuffle(scattered)
            if scattered := scattered + rare:
                xs, ys, markers = map(list, zip(*scattered, strict=True))
                figure.draw(figure.signal(xs, ys, marker=markers))
            _scale(figure.ruler("x"), x_limits, x_ticks)
            _scale(figure.ruler("y"), y_limits, y_ticks)
            return built(figure)

    bands = [series for series in chart.series if series.role == "band" and look != "plain"]
    layers = sorted(chart.series, key=lambda each: LAYERS.index(each.role), reverse=True)[::-1]
    top, *lines = drawn([series for series in layers if series not in bands])
    for line in lines:
        line.highlight_regex(FRAME, MUTED)
    if bands:
        _shade_within(lines, [line.plain for line in drawn(bands, "█")[1:]], BAND_SHADES[look])
    return [titled(top.plain, f"↑ {chart.y_label}  → {chart.x_label}"), *lines, *legend]


def _shade_within(lines: list[Text], outline: list[str], shade: str) -> None:
    """Shade the cells that a band's outline encloses. As dots, it would blur the line that it surrounds."""
    columns = zip(*outline, strict=False)
    spans = [(column.find("█"), column.rfind("█")) for column in map("".join, columns)]
    for y, line in enumerate(lines):
        for run in re.finditer("#+", "".join("#" if first <= y <= last else " " for first, last in spans)):
            line.stylize(shade, *run.span())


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
        is_shaded = series.role == "band" and look != "plain"
        key = ("  ", BAND_SHADES[look]) if is_shaded else (sample, MUTED if colour == "gray" else colour)
        entry = Text.assemble("   ", key, " ", name)
        if lines and lines[-1].cell_len + entry.cell_len <= width:
            lines[-1].append(entry)
        else:
            lines.append(entry)
    return lines


def _thinned(ticks: Sequence[tuple[float, str]], limits: Limits, width: int) -> list[tuple[float, str]]:
    """Keep every tick, or every second or third one and so on, so that each label has room."""
    shown = [
        (at, clip(plain(label), CELLS_FOR_A_TICK)) for at, label in ticks if limits[0] <= at <= limits[1]
    ]
    cells = (width - 10) / (limits[1] - limits[0] or 1)
    return next(
        kept
        for kept in (shown[::stride] for stride in count(1))
        if all((after - at) * cells > len(label) + 1 for (at, _), (after, label) in pairwise(kept))
    )


def _scale(ruler: Any, limits: Limits, ticks: Sequence[tuple[float, str]]) -> None:
    ruler.lim(0, 1)
    ruler.ticks([share_of(value, limits) for value, _ in ticks], [label for _, label in ticks])
