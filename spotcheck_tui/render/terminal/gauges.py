"""A gauge in the terminal: one line on which a value moves."""

from itertools import groupby

from rich.text import Text

from spotcheck_tui.render.blocks import Gauge
from spotcheck_tui.render.scales import share_of
from spotcheck_tui.render.styles import BEST, CHANGED, GOOD, MUTED, WARNING
from spotcheck_tui.render.text import number

MAX_WIDTH = 90


def gauge_line(gauge: Gauge, width: int) -> Text:
    low, high = map(number, gauge.limits)
    after = f" {high}" + (f"   │ threshold {gauge.threshold:.2g}" if gauge.threshold is not None else "")
    cells = [("─", MUTED)] * max(min(width, MAX_WIDTH) - len(low) - len(after) - 1, 2)

    def place(value: float) -> int:
        return round(share_of(value, gauge.limits) * (len(cells) - 1))

    first, last = map(place, gauge.band)
    cells[first : last + 1] = [("━", GOOD)] * (last + 1 - first)
    for value, mark in (
        (gauge.threshold, ("│", WARNING)),
        (gauge.before, ("○", CHANGED)),
        (gauge.value, ("●", BEST)),
    ):
        if value is not None:
            cells[place(value)] = mark
    runs = (("".join(mark for mark, _ in run), style) for style, run in groupby(cells, lambda cell: cell[1]))
    return Text.assemble((f"{low} ", MUTED), *runs, (after, MUTED))
