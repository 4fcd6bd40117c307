"""A grid of scatter plots, in which each class has a mark as well as a colour."""

import numpy as np
from rich.text import Text

from spotcheck.analysis.table import Scatter
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.table_plots import GROUP_COLOURS
from spotcheck_tui.render.text import clip, fit, number, plain

MARKS = "ox+*#%&@"
MIN_PLOT = (18, 7)  # with its frame
TALLEST_PLOT = 30


def scatter_room(width: int, height: int) -> int:
    """How many columns a grid of this size can pair up."""
    return 1 + max(min(width // MIN_PLOT[0], height // MIN_PLOT[1]), 1)


def legend(scatter: Scatter) -> Text:
    entries = zip(MARKS, scatter.groups, GROUP_COLOURS, strict=False)
    return Text("   ").join(Text(f"{mark} {clip(plain(name), 20)}", colour) for mark, name, colour in entries)


def scatter_grid(scatter: Scatter, width: int, height: int) -> list[Text]:
    """Each pair of columns once. A plot's top edge names what runs up it, and its bottom what runs across."""
    side = len(scatter.columns) - 1
    size = max(width // side, MIN_PLOT[0]), min(max(height // side, MIN_PLOT[1]), TALLEST_PLOT)
    lines: list[Text] = []
    for up in range(1, side + 1):
        plots = [_plot(scatter, across, up, *size) for across in range(up)]
        lines += [Text().join(parts) for parts in zip(*plots, strict=True)]
    return lines


def _plot(scatter: Scatter, across: int, up: int, width: int, height: int) -> list[Text]:
    cells = _cells(scatter, across, up, width - 2, height - 2)
    lines = [_edge("┌", "↑", scatter, up, width, "┐")]
    for row in cells[::-1].tolist():
        marks = ((MARKS[code], GROUP_COLOURS[code]) if code >= 0 else " " for code in row)
        lines.append(Text.assemble(("│", MUTED), *marks, ("│", MUTED)))
    return [*lines, _edge("└", "→", scatter, across, width, "┘")]


def _cells(scatter: Scatter, across: int, up: int, width: int, height: int) -> np.ndarray:
    """The group shown in each cell, or -1: the one with the largest share of its own points there."""
    points = scatter.values[:, [across, up]]
    whole = ~np.isnan(points).any(axis=1)
    weights = np.zeros((height, width, max(len(scatter.groups), 1)))
    if whole.any():
        low, high = np.nanmin(points, axis=0) / 2, np.nanmax(points, axis=0) / 2
        shares = (points[whole] / 2 - low) / np.where(high > low, high - low, 1)
        x, y = np.rint(shares * [width - 1, height - 1]).astype(int).T
        codes = scatter.codes[whole]
        np.add.at(weights, (y, x, codes), 1 / np.bincount(codes)[codes])
    return np.where(weights.any(axis=2), weights.argmax(axis=2), -1)


def _edge(start: str, arrow: str, scatter: Scatter, column: int, width: int, end: str) -> Text:
    values = scatter.values[:, column]
    values = values[~np.isnan(values)]
    name = clip(f"{arrow} {plain(scatter.columns[column])}", width - 4)
    span = f"{number(values.min())} to {number(values.max())} " if len(values) else ""
    line = Text.assemble((start + " ", MUTED), (name, STRONG), " ")
    if line.cell_len + len(span) < width:
        line.append(span, MUTED)
    return line.append(fit("─" * (width - 1 - line.cell_len), width - 1 - line.cell_len) + end, MUTED)
