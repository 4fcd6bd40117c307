"""The one place that calls plotext. It has a single global figure, and a NaN or a value far outside
the limits ends the whole process, so every number is filtered and clipped here."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from spotcheck_tui.render.text import decimals_for, score

Limits = tuple[float, float]
MIN_WIDTH = 12
MIN_HEIGHT = 4
CELLS_A_TICK = 14

_lock = threading.Lock()


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float]
    marker: str = "braille"  # or one character
    colour: str | None = None
    joined: bool = False


def finite(values: Sequence[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None and math.isfinite(value)]


def limits_of(values: Sequence[float | None]) -> Limits:
    """A range that holds the values and is never empty."""
    known = finite(values) or [0.0]
    low, high = min(known), max(known)
    if math.isclose(low, high, abs_tol=1e-300):
        margin = abs(low) * 0.01 or 0.01
        return low - margin, high + margin
    return low, high


def box_lines(summaries: Sequence[Sequence[float]], limits: Limits, width: int) -> list[str]:
    """A framed line for each five-number summary, top to bottom, and then the axis: three lines more."""
    limits = limits_of(limits)
    places = list(range(len(summaries), 0, -1))
    drawn = {
        place: [_share(value, limits) for value in summary]
        for place, summary in zip(places, summaries, strict=True)
        if len(finite(summary)) == 5
    }
    with _figure(width + 1, len(summaries) + 3) as (_, figure):
        for place, summary in drawn.items():
            figure.draw(figure.box([place], [summary], orientation="h", width=0.01))
        figure.ruler("y").lim(*((1, len(places)) if len(places) > 1 else (0, 2)))
        figure.ruler("y").ticks(places, ["x"] * len(places))
        _scale(figure.ruler("x"), limits, width // CELLS_A_TICK)
        # plotext needs some label, but drops them all if one is long: the caller writes its own.
        return [line[1:] for line in Text.from_ansi(figure.build().string()).plain.splitlines()]


def xy_plot(
    series: Sequence[Series],
    width: int,
    height: int,
    x_limits: Limits | None = None,
    y_limits: Limits | None = None,
) -> Text:
    """Points or lines. Points that are not finite are left out, and far ones drawn at the edge."""
    x_limits = limits_of(x_limits or [x for item in series for x in item.x])
    y_limits = limits_of(y_limits or [y for item in series for y in item.y])
    with _figure(width, height) as (plotext, figure):
        for item in series:
            points = [point for point in zip(item.x, item.y, strict=True) if len(finite(point)) == 2]
            if points:
                marker = plotext.marker(item.marker, pixel=item.colour) if item.colour else item.marker
                xs, ys = [_share(x, x_limits) for x, _ in points], [_share(y, y_limits) for _, y in points]
                figure.draw(figure.signal(xs, ys, marker=marker).lines(item.joined))
        _scale(figure.ruler("x"), x_limits, width // CELLS_A_TICK)
        _scale(figure.ruler("y"), y_limits, height // 3)
        return Text.from_ansi(figure.build().string().rstrip("\n"), no_wrap=True)


def round_ticks(limits: Limits, most: int) -> list[float]:
    """Round values within the limits, or the limits themselves where too few fit."""
    low, high = limits
    rough = high / max(most, 2) - low / max(most, 2)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.8)
    ticks = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return ticks if len(ticks) > 1 else [low, high]


def _tick_labels(ticks: Sequence[float]) -> list[str]:
    step = ticks[1] - ticks[0]
    exact = (places for places in range(10) if all(abs(round(t, places) - t) < step / 1000 for t in ticks))
    decimals = min(next(exact, 10), max(decimals_for(ticks), 1 - math.floor(math.log10(step))))
    return [score(tick, decimals) for tick in ticks]


def _scale(ruler: Any, limits: Limits, most_ticks: int) -> None:
    ticks = round_ticks(limits, most_ticks)
    ruler.lim(0, 1)
    ruler.ticks([_share(tick, limits) for tick in ticks], _tick_labels(ticks))


def _share(value: float, limits: Limits) -> float:
    """plotext sees only numbers from 0 to 1."""
    low, high = limits
    return (min(max(value, low), high) / 2 - low / 2) / (high / 2 - low / 2)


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
