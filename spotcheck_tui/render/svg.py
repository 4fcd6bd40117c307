"""The charts of an HTML report."""

import html
from collections.abc import Sequence

from spotcheck_tui.render.blocks import Boxplots, Chart, Limits, Series
from spotcheck_tui.render.scales import (
    box_limits,
    chart_limits,
    five_numbers,
    points_of,
    round_ticks,
    share_of,
)
from spotcheck_tui.render.styles import COLOURS, GOOD, MUTED
from spotcheck_tui.render.text import clip, plain

WIDTH, HEIGHT = 440, 300
LETTER_WIDTH = 8
LEFT, RIGHT, TOP, BOTTOM = 80, 424, 12, 256
BOX_LEFT, BOX_RIGHT, BOX_LINE = 190, 690, 26
FEW_POINTS = 41
TICKS = 5
BOX_CLASSES = {MUTED: "faint", GOOD: "c3"}


def escaped(text: object) -> str:
    return html.escape(plain(text))


def chart_figure(chart: Chart) -> str:
    x_limits, y_limits = chart_limits(chart)
    parts = []
    needed = sum(len(label) + 1 for _, label in chart.x_ticks) * LETTER_WIDTH
    for value, label in chart.x_ticks[:: int(needed // (RIGHT - LEFT)) + 1] or round_ticks(x_limits, TICKS):
        if x_limits[0] <= value <= x_limits[1]:
            x = _place(value, x_limits, LEFT, RIGHT)
            parts += [_rule(x, TOP, x, BOTTOM), _text(x, BOTTOM + 16, label)]
    for value, label in round_ticks(y_limits, TICKS):
        y = _place(value, y_limits, BOTTOM, TOP)
        parts += [_rule(LEFT, y, RIGHT, y), _text(LEFT - 6, y + 4, label, "end")]
    parts.append(_text((LEFT + RIGHT) / 2, HEIGHT - 6, chart.x_label))
    parts.append(f'<g transform="rotate(-90)">{_text(-(TOP + BOTTOM) / 2, 11, chart.y_label)}</g>')
    parts += [_series(chart, series, x_limits, y_limits) for series in reversed(chart.series)]
    legend = "".join(
        f'<span><i class="{_class(chart, series)}"></i>{escaped(series.name)}</span>'
        for series in chart.series
        if series.name
    )
    drawing = _svg(WIDTH, HEIGHT, f"{chart.y_label} against {chart.x_label}", parts)
    return f"<figure>{drawing}<figcaption>{legend}</figcaption></figure>"


def box_figure(plot: Boxplots) -> str:
    limits, bottom = box_limits(plot), BOX_LINE * len(plot.boxes)
    parts = []
    for value, label in round_ticks(limits, TICKS):
        x = _place(value, limits, BOX_LEFT, BOX_RIGHT)
        parts += [_rule(x, 0, x, bottom), _text(x, bottom + 16, label)]
    for number, box in enumerate(plot.boxes):
        summary = five_numbers(box.scores)
        low, first, median, third, high = (_place(value, limits, BOX_LEFT, BOX_RIGHT) for value in summary)
        y = BOX_LINE * (number + 0.5)
        parts.append(_text(BOX_LEFT - 10, y + 4, clip(box.label.text, 28), "end"))
        if not limits[0] <= summary[2] <= limits[1]:
            parts.append(_text(BOX_LEFT, y + 4, f"median {summary[2]:.4g}, off the scale", "start"))
            continue
        shown = [value for value in box.scores if plot.has_dots and limits[0] <= value <= limits[1]]
        dots = "".join(
            f'<circle cx="{_place(v, limits, BOX_LEFT, BOX_RIGHT)}" cy="{y}" r="2.5"/>' for v in shown
        )
        parts.append(
            f'<g class="box {BOX_CLASSES.get(box.style, "c0")}">'
            f'<path d="M{low} {y}H{first}M{third} {y}H{high}"/>'
            f'<rect x="{first}" y="{y - 8}" width="{third - first:.1f}" height="16"/>'
            f'<path d="M{median} {y - 8}v16" stroke-width="3"/>{dots}</g>'
        )
    return f"<figure>{_svg(BOX_RIGHT + 20, bottom + 24, plot.title, parts)}</figure>"


def _series(chart: Chart, series: Series, x_limits: Limits, y_limits: Limits) -> str:
    points = [
        (round(LEFT + x * (RIGHT - LEFT), 1), round(BOTTOM + y * (TOP - BOTTOM), 1))
        for x, y in points_of(series, x_limits, y_limits)
    ]
    is_few, parts = len(points) < FEW_POINTS, []
    if series.role == "rug":
        parts += [f'<path d="M{x} {y}v-9"/>' for x, y in points]
    elif series.role != "points":
        shape = "polygon" if series.role == "band" else "polyline"
        parts.append(f'<{shape} points="{" ".join(f"{x},{y}" for x, y in points)}"/>')
    if series.role == "points" or (series.role == "line" and is_few):
        parts += [f'<circle cx="{x}" cy="{y}" r="{3 if is_few else 2}"/>' for x, y in points]
    if series.role == "points" and series.mark and is_few:
        parts += [_text(x + 6, y + 4, series.mark, "start") for x, y in points]
    return f'<g class="{_class(chart, series)}">{"".join(parts)}</g>'


def _class(chart: Chart, series: Series) -> str:
    is_coloured = series.role in ("line", "points")
    return series.role + f" c{chart.colour_of(series) % len(COLOURS)}" * is_coloured


def _place(value: float, limits: Limits, start: float, end: float) -> float:
    return round(start + share_of(value, limits) * (end - start), 1)


def _rule(x: float, y: float, to_x: float, to_y: float) -> str:
    return f'<path class="rule" d="M{x} {y}L{to_x} {to_y}"/>'


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escaped(words)}</text>'


def _svg(width: int, height: int, label: str, parts: Sequence[str]) -> str:
    frame = f'viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{escaped(label)}"'
    return f"<svg {frame}>{''.join(parts)}</svg>"
