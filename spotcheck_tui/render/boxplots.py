"""One box for each model, on a scale that suits the leaders."""

import re
import statistics
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.families import by_family
from spotcheck_tui.render.plots import Limits, box_lines, finite, limits_of
from spotcheck_tui.render.styles import ACCENT, GOOD, MUTED, STRONG
from spotcheck_tui.render.text import clip, fit, plain, score

FRAME_LINES = 3
LEADERS = 3
# The scale may span this many of a leader's ranges, or this share of the best score if that is more.
RANGES_SPANNED = 3
SHARE_SPANNED = 0.15
NARROWEST_PLOT = 20
HOW_TO_READ = "Boxes span the middle half of the scores, cut at the median; lines, the rest."


def top_rows(board: Leaderboard, top: int, every_model: bool = False) -> list[Row]:
    """The best of each family, or the best models whatever their family. A baseline that is clearly
    beaten would only squeeze the scale."""
    rows = board.ranked if every_model else [members[0] for members in by_family(board.ranked).values()]
    return [row for row in rows if row.tied or not row.baseline][:top] or list(rows[:top])


def spread_name(board: Leaderboard) -> str:
    scheme = board.plan.scheme
    if not TASKS[board.plan.task].predicts:
        return f"{board.metric} by resample"
    resampled = any(len(row.spread) > scheme.count for row in board.ranked[:1])
    return f"{board.metric} over resampled rows" if resampled else f"{board.metric} by fold"


def five_numbers(values: Sequence[float]) -> list[float]:
    if len(values) == 1:
        return [values[0]] * 5
    return [min(values), *statistics.quantiles(values, n=4, method="inclusive"), max(values)]


def scale_for(summaries: Sequence[Sequence[float]]) -> Limits:
    """Takes in the boxes, best first, and then their whiskers, as far as that flattens no leader."""
    usual_range = statistics.median_low(summary[4] - summary[0] for summary in summaries[:LEADERS])
    best = summaries[0]
    widest = max(RANGES_SPANNED * usual_range, SHARE_SPANNED * abs(best[2]), 1.5 * (best[3] - best[1]))
    low, high = best[1], best[3]
    boxes = [(summary[1], summary[3]) for summary in summaries]
    medians = [(summary[2], summary[2]) for summary in summaries]
    for start, end in [(best[0], best[4]), *boxes, *medians]:
        if not widest or max(high, end) - min(low, start) <= widest:
            low, high = min(low, start), max(high, end)
    in_sight = [summary for summary in summaries if low <= summary[2] <= high]
    for end in (summary[index] for summary in in_sight for index in (0, 4)):
        if not widest or max(high, end) - min(low, end) <= 1.5 * widest:
            low, high = min(low, end), max(high, end)
    return limits_of([low, high])


def render_boxplots(
    rows: Sequence[Row], metric: str, width: int, highlight: str | None = None, spaced: bool = False
) -> Text:
    """`rows` come best first, and `metric` is the title. `spaced` leaves a line between boxes."""
    scores = [(row, finite(row.spread) or finite([row.mean])) for row in rows]
    boxes = [(row, five_numbers(values)) for row, values in scores if values]
    if not boxes:
        return Text("Boxplots appear when a model has all its folds.", MUTED)
    limits = scale_for([summary for _, summary in boxes])
    label_width = min(max(cell_len(plain(row.name)) for row, _ in boxes), max(width // 3, 8))
    plot_width = max(width - label_width - 1, NARROWEST_PLOT)
    top, *drawn, axis, ticks = box_lines([summary for _, summary in boxes], limits, plot_width)
    indent = " " * (label_width + 1)
    title = clip(f" {plain(metric)} ", plot_width - 4)
    lines = [Text.assemble(indent, (top[:2], MUTED), title, (top[2 + cell_len(title) :], MUTED))]
    for (row, summary), line in zip(boxes, drawn, strict=True):
        if spaced and len(lines) > 1:
            lines.append(Text(f"{indent}│{' ' * (plot_width - 2)}│", MUTED))
        label = fit(plain(row.name), label_width, right=True)
        box = _box(line[1:-1], summary, limits, _colour(row, boxes[0][0]))
        emphasis = f"{STRONG} {ACCENT}" if row.name == highlight else ""
        lines.append(Text.assemble((label, emphasis), " ", (line[0], MUTED), box, (line[-1], MUTED)))
    lines += [Text(indent + axis, MUTED), Text(indent + ticks.rstrip())]
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _colour(row: Row, first: Row) -> str:
    if row.baseline or not (row.is_as_good or (row is first and row.rank == 1)):
        return MUTED
    return GOOD if row is first and row.rank == 1 else ACCENT


def _box(cells: str, summary: Sequence[float], limits: Limits, colour: str) -> Text:
    (low, high), median = limits, summary[2]
    if median < low:
        return Text(fit(f"◂ median {score(median)}, off the scale", len(cells)), MUTED)
    if median > high:
        return Text(fit(f"median {score(median)}, off the scale ▸", len(cells), right=True), MUTED)
    cells = ("◂" if summary[0] < low else cells[0]) + cells[1:-1] + ("▸" if summary[4] > high else cells[-1])
    box = Text(cells)
    if drawn := re.search(r"\S.*\S|\S", cells):
        box.stylize(colour, *drawn.span())
    return box
