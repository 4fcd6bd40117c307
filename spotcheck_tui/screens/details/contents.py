"""The plots of the Details screen, grouped by the question that they answer."""

from collections.abc import Sequence

from spotcheck.api.inspection import Plot
from spotcheck_tui.render.blocks import Block, Span, Words
from spotcheck_tui.render.styles import HEADING, MUTED, STRONG
from spotcheck_tui.widgets.tabs import tab_line


def contents(plots: Sequence[Plot], current: Plot) -> list[Block]:
    """For the side of a wide terminal."""
    lines: list[Block] = []
    for before, plot in zip([None, *plots], plots, strict=False):
        if plot.question and not (before and before.question == plot.question):
            lines += [Words("")] * bool(before) + [Words(plot.question, STRONG)]
        lines.append(
            Words(f"› {plot.title}", HEADING) if plot is current else Words(Span(f"  {plot.title}", MUTED))
        )
    return lines


def tabs(plots: Sequence[Plot], current: Plot) -> list[Block]:
    """For the top of a narrow terminal: those that answer the present question."""
    titles = [plot.title for plot in plots if plot.question == current.question]
    if not current.question:
        return [
            tab_line(
                titles, current.title, after=f"  Tab shows {len(plots) - 1} more pages, and p lists them."
            )
        ]
    return [tab_line(titles, current.title, current.question)]
