"""The limits and ticks of an axis, for the terminal and for SVG alike."""

import math
import statistics
from collections.abc import Iterable, Sequence

from spotcheck_tui.render.blocks import Boxplots, Chart, Limits, Series
from spotcheck_tui.render.text import decimals_for, score

LEADERS = 3
MIN_SHARE_FILLED = 0.75
BOX_MARGIN = 0.02
YEARS = (1500, 2200)
# The scale of boxplots may span this many of a leader's ranges, or this share of the best score.
RANGES_SPANNED = 2.5
SHARE_SPANNED = 0.05


def finite(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None and math.isfinite(value)]


def limits_of(values: Iterable[float | None]) -> Limits:
    """A range that holds the values and is never empty."""
    known = finite(values) or [0.0]
    low, high = min(known), max(known)
    if math.isclose(low, high, abs_tol=1e-300):
        margin = abs(low) * 0.01 or 0.01
        return low - margin, high + margin
    return low, high


def share_of(value: float, limits: Limits) -> float:
    """From 0 to 1. It takes halves, since the range between two huge values can overflow."""
    low, high = limits
    return (min(max(value, low), high) / 2 - low / 2) / (high / 2 - low / 2)


def chart_limits(chart: Chart) -> tuple[Limits, Limits]:
    return (
        limits_of(chart.x_limits or [x for series in chart.series for x in series.x]),
        limits_of(chart.y_limits or [y for series in chart.series for y in series.y]),
    )


def points_of(series: Series, x_limits: Limits, y_limits: Limits) -> list[tuple[float, float]]:
    """Those that are finite, in shares of each axis."""
    heights = [y_limits[0]] * len(series.x) if series.role == "rug" else series.y
    points = (point for point in zip(series.x, heights, strict=True) if len(finite(point)) == 2)
    return [(share_of(x, x_limits), share_of(y, y_limits)) for x, y in points]


def round_ticks(limits: Limits, most: int) -> list[tuple[float, str]]:
    """Round values within the limits: about `most` of them, and at least two."""
    low, high = limits
    rough = high / max(most, 2) - low / max(most, 2)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.8)
    ticks = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if len(ticks) < 2:
        return round_ticks(limits, max(most, 2) + 1)
    step = ticks[1] - ticks[0]
    exact = (places for places in range(10) if all(abs(round(t, places) - t) < step / 1000 for t in ticks))
    decimals = min(next(exact, 10), max(decimals_for(ticks), 1 - math.floor(math.log10(step))))
    may_be_years = YEARS[0] <= low and high <= YEARS[1]
    return [(tick, score(tick, decimals).replace(",", "," * (not may_be_years))) for tick in ticks]


def even_ticks(limits: Limits, rows: int, most: int) -> tuple[Limits, list[tuple[float, str]]]:
    """Return round ticks, and limits so widened that they fall on every n-th of these rows."""
    low, high = limits
    for count in (most, most - 1, most + 1, 2):
        ticks = round_ticks(limits, count)
        step = ticks[1][0] - ticks[0][0]
        for unit in (step / apart for apart in range(rows, 1, -1)):
            bottom = math.floor(low / unit + 1e-6) * unit
            top = bottom + (rows - 1) * unit
            if high <= top + 1e-6 * unit and high - low >= MIN_SHARE_FILLED * (top - bottom) < math.inf:
                return (bottom, top), ticks
    return limits, [ticks[0], ticks[-1]]


def five_numbers(scores: Sequence[float]) -> list[float]:
    """Empty where no score is finite."""
    if len(values := finite(scores)) < 2:
        return values * 5
    return [min(values), *statistics.quantiles(values, n=4, method="inclusive"), max(values)]


def box_limits(plot: Boxplots) -> Limits:
    """They take in every box and then its whiskers, short of flattening the leaders."""
    every = map(five_numbers, plot.leaders or [box.scores for box in plot.boxes])
    if not (summaries := [summary for summary in every if summary]):
        return limits_of([])
    usual_range = statistics.median_low(summary[4] - summary[0] for summary in summaries[:LEADERS])
    best = summaries[0]
    widest = max(RANGES_SPANNED * usual_range, SHARE_SPANNED * abs(best[2]), 1.5 * (best[3] - best[1]))
    low, high = best[1], best[3]
    boxes = [(summary[1], summary[3]) for summary in summaries]
    for start, end in [(best[0], best[4]), *boxes, *((summary[2],) * 2 for summary in summaries)]:
        if not widest or max(high, end) - min(low, start) <= widest:
            low, high = min(low, start), max(high, end)
    in_sight = [summary for summary in summaries if low <= summary[2] <= high]
    for end in (summary[index] for summary in in_sight for index in (0, 4)):
        if not widest or max(high, end) - min(low, end) <= 1.25 * widest:
            low, high = min(low, end), max(high, end)
    low, high = limits_of([low, high])
    margin = BOX_MARGIN * high - BOX_MARGIN * low
    return low - margin, high + margin
