"""The charts of an HTML report."""

import html
from collections.abc import Sequence

from spotcheck.ranking.leaderboard import Row
from spotcheck_tui.render.block_charts import chart_limits, place_among_main
from spotcheck_tui.render.blocks import Chart, Limits, Line
from spotcheck_tui.render.boxplots import five_numbers, scale_for
from spotcheck_tui.render.plots import finite, limits_of, round_ticks
from spotcheck_tui.render.text import clip, plain

WIDTH, HEIGHT = 440, 300
LEFT, RIGHT, TOP, BOTTOM = 66, 424, 12, 256
BOX_LEFT, BOX_RIGHT, BOX_LINE = 190, 690, 26
FEW_POINTS = 41


def escaped(text: object) -> str:
    return html.escape(plain(text))


def chart_figure(chart: Chart) -> str:
    x_limits, y_limits = chart_limits(chart)
    parts = []
    for value, label in chart.x_ticks or _ticks(x_limits):
        if x_limits[0] <= value <= x_limits[1]:
            x = _place(value, x_limits, LEFT, RIGHT)
            parts += [_rule(x, TOP, x, BOTTOM), _text(x, BOTTOM + 16, label)]
    for value, label in _ticks(y_limits):
        y = _place(value, y_limits, BOTTOM, TOP)
        parts += [_rule(LEFT, y, RIGHT, y), _text(LEFT - 6, y + 4, label, "end")]
    parts.append(_text((LEFT + RIGHT) / 2, HEIGHT - 6, chart.across))
    parts.append(f'<g transform="rotate(-90)">{_text(-(TOP + BOTTOM) / 2, 11, chart.up)}</g>')
    parts += [_line(chart, line, x_limits, y_limits) for line in reversed(chart.lines)]
    legend = "".join(
        f'<span><i class="{_class(chart, line)}"></i>{escaped(line.name)}</span>'
        for line in chart.lines
        if line.name
    )
    drawing = _svg(WIDTH, HEIGHT, f"{chart.up} against {chart.across}", parts)
    return f"<figure>{drawing}<figcaption>{legend}</figcaption></figure>"


def box_figure(rows: Sequence[Row], title: str) -> str:
    summaries = [five_numbers(row.spread or [row.mean or 0.0]) for row in rows]
    limits, bottom = limits_of(scale_for(summaries)), BOX_LINE * len(rows)
    parts = []
    for value, label in _ticks(limits):
        x = _place(value, limits, BOX_LEFT, BOX_RIGHT)
        parts += [_rule(x, 0, x, bottom), _text(x, bottom + 16, label)]
    for number, (row, summary) in enumerate(zip(rows, summaries, strict=True)):
        low, first, median, third, high = (_place(value, limits, BOX_LEFT, BOX_RIGHT) for value in summary)
        y = BOX_LINE * (number + 0.5)
        parts.append(_text(BOX_LEFT - 10, y + 4, clip(row.name, 28), "end"))
        if not limits[0] <= summary[2] <= limits[1]:
            parts.append(_text(BOX_LEFT, y + 4, f"median {summary[2]:.4g}, off the scale", "start"))
            continue
        parts.append(
            f'<g class="box {"c0" if row.is_as_good else "faint"}">'
            f'<path d="M{low} {y}H{first}M{third} {y}H{high}"/>'
            f'<rect x="{first}" y="{y - 8}" width="{third - first:.1f}" height="16"/>'
            f'<path d="M{median} {y - 8}v16" stroke-width="3"/></g>'
        )
    return f"<figure>{_svg(BOX_RIGHT + 20, bottom + 24, title, parts)}</figure>"


def _line(chart: Chart, line: Line, x_limits: Limits, y_limits: Limits) -> str:
    points = [
        (_place(x, x_limits, LEFT, RIGHT), _place(y, y_limits, BOTTOM, TOP))
        for x, y in zip(line.x, line.y, strict=True)
        if len(finite((x, y))) == 2
    ]
    drawn = ""
    if line.role not in ("cloud", "points", "group"):
        drawn = f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}"/>'
    if line.role in ("cloud", "points", "group") or (line.role == "main" and len(points) < FEW_POINTS):
        drawn += "".join(
            f'<circle cx="{x}" cy="{y}" r="{2 if line.role == "cloud" else 3}"/>' for x, y in points
        )
    if line.role == "points":
        drawn += "".join(_text(x + 6, y + 4, line.mark, "start") for x, y in points)
    return f'<g class="{_class(chart, line)}">{drawn}</g>'


def _class(chart: Chart, line: Line) -> str:
    return line.role if line.role in ("guide", "faint") else f"{line.role} c{place_among_main(chart, line)}"


def _ticks(limits: Limits) -> list[tuple[float, str]]:
    return [(value, f"{value + 0.0:,.8g}") for value in round_ticks(limits, 5)]


def _place(value: float, limits: Limits, start: float, end: float) -> float:
    share = min(max((value - limits[0]) / (limits[1] - limits[0]), 0), 1)
    return round(start + share * (end - start), 1)


def _rule(x: float, y: float, to_x: float, to_y: float) -> str:
    return f'<path class="rule" d="M{x} {y}L{to_x} {to_y}"/>'


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escaped(words)}</text>'


def _svg(width: int, height: int, label: str, parts: Sequence[str]) -> str:
    frame = f'viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{escaped(label)}"'
    return f"<svg {frame}>{''.join(parts)}</svg>"
