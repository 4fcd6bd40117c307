"""Histograms, class counts, the map of gaps and the correlation heatmap, one Text a line."""

import math
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from spotcheck.analysis.table import ByClass, Correlations, Groups, MissingMap, Profile
from spotcheck_tui.render.styles import ACCENT, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import clip, fit, number, plain, spread

HEIGHTS = " ▁▂▃▄▅▆▇█"
GROUP_COLOURS = ("cyan", "yellow", "magenta", "green", "red", "blue", "white", "bright_black")
WIDEST_NAME = 22
MAX_BAR = 60
HEAT_CELL = 6
# By strength of correlation, from the 256-colour table.
RISING = ("", "on #005f5f", "#ffffff on #008787", "bold #000000 on #5fd7d7")
FALLING = ("", "on #5f005f", "#ffffff on #875f87", "bold #000000 on #d7afff")


def name_width(names: Sequence[str], most: int = WIDEST_NAME) -> int:
    return min(max((cell_len(plain(name)) for name in names), default=0), most)


def percent(part: float, whole: float) -> str:
    """Never 0% for something, nor 100% for less than everything."""
    share = 100 * part / whole if whole else 0
    return "<1%" if 0 < share < 1 else ">99%" if 99 < share < 100 else f"{share:.0f}%"


def bound(value: float | str | None) -> str:
    return value if isinstance(value, str) else number(value)


def bar(share: float, width: int) -> str:
    return "█" * max(round(share * width), share > 0)


def columns_of(counts: Sequence[int], width: int, height: int = 1) -> list[str]:
    """Upright bars, top line first. A bin that holds anything is never blank."""
    tallest, cells = max(counts, default=0) or 1, max(width // max(len(counts), 1), 1)
    eighths = [math.ceil(8 * height * count / tallest) for count in counts]
    gap = " " * (cells > 2)
    return [
        "".join(HEIGHTS[min(max(top - 8 * floor, 0), 8)] * (cells - len(gap)) + gap for top in eighths)
        for floor in reversed(range(height))
    ]


def histogram(shape: Profile, width: int, height: int) -> list[Text]:
    if shape.levels:
        return count_bars(shape.levels[:height], shape.counts[:height], 0, width)
    if not shape.counts:
        return [Text("No values.", MUTED)]
    lines = columns_of(shape.counts, width, max(height - 1, 1))
    return [*(Text(line, ACCENT) for line in lines), _axis(shape, len(lines[-1].rstrip()))]


def count_bars(
    names: Sequence[str], counts: Sequence[int], whole: int, width: int, colours: Sequence[str] = (ACCENT,)
) -> list[Text]:
    """Shares are shown where `whole` is given."""
    left, most = name_width(names, max(width // 3, 4)), max(counts, default=0) or 1
    lines = []
    for place, (name, count) in enumerate(zip(names, counts, strict=True)):
        share = f" {percent(count, whole):>4}" if whole else ""
        figures = f"{fit(plain(name), left)}  {count:>{len(f'{most:,}')},}{share}  "
        room = min(width - cell_len(figures), MAX_BAR)
        lines.append(Text.assemble(figures, (bar(count / most, room), colours[place % len(colours)])))
    return lines


def class_counts(groups: Groups, width: int) -> list[Text]:
    labelled = sum(groups.counts)
    lines = count_bars(groups.names, groups.counts, labelled, width, GROUP_COLOURS)
    if unlabelled := len(groups.codes) - labelled:
        lines += [Text(), Text(f"Rows with no target, which are left out: {unlabelled:,}", WARNING)]
    return lines


def missing_bands(width: int) -> int:
    return max(width - WIDEST_NAME - 18, 10)


def missing_lines(gaps: MissingMap) -> list[Text]:
    if not gaps.columns:
        return [Text("No value is missing.")]
    left, digits, bands = name_width(gaps.columns), len(f"{gaps.missing[0]:,}"), len(gaps.shares[0])
    ends = spread(Text("row 1", MUTED), Text(f"row {gaps.rows:,}", MUTED), max(bands, 20))
    lines = [Text(" " * (left + digits + 9)) + ends]
    for name, missing, shares in zip(gaps.columns, gaps.missing, gaps.shares, strict=True):
        line = Text(f"{fit(plain(name), left)}  {missing:>{digits},} {percent(missing, gaps.rows):>4}  ")
        for share in shares:
            line.append(*(("▃▅▇█"[int(share * 3)], WARNING) if share else ("·", MUTED)))
        lines.append(line)
    return [
        *lines,
        Text(),
        Text("· none missing   ▃ under a third   ▅ under two thirds   ▇ more   █ all", MUTED),
    ]


def by_class_bins(width: int) -> int:
    return max(min(width - 36, 48), 8)


def by_class_lines(split: ByClass, width: int, height: int = 1) -> list[Text]:
    """Each group is scaled to its own size, so that a rare class shows as well as a common one."""
    if not split.whole.counts:
        return [Text("No values.", MUTED)]
    if split.whole.levels:
        return _levels_by_class(split, width)
    left, lines, drawn = name_width(split.groups, 18), [], 0
    for place, (name, counts) in enumerate(zip(split.groups, split.counts, strict=True)):
        *upper, base = columns_of(counts, by_class_bins(width), height)
        colour, median, drawn = GROUP_COLOURS[place], split.medians[place], len(base)
        lines += [Text(" " * (left + 2) + line, colour) for line in upper]
        note = "" if median is None else f"  median {number(median)}"
        lines.append(Text.assemble(fit(plain(name), left), "  ", (base, colour), (note, MUTED)))
    return [*lines, Text(" " * (left + 2)) + _axis(split.whole, drawn)]


def heatmap_room(width: int) -> int:
    """How many columns a heatmap of this width can hold."""
    return max((width - 15) // HEAT_CELL, 2)


def heatmap(matrix: Correlations, width: int) -> list[Text]:
    size = len(matrix.columns)
    left = name_width(matrix.columns, max(min(width - size * HEAT_CELL - 4, 30), 4))
    cell = max(min((width - left - 4) // size, 11), HEAT_CELL)
    heads = [clip(plain(name), cell - 1) for name in matrix.columns]
    # Where the names are cut until they look alike, numbers head the columns.
    numbered = len(set(heads)) < size
    heads = [str(place + 1) for place in range(size)] if numbered else heads
    starts = [
        f"{place + 1:>2} " * numbered + fit(plain(n), left) + " " for place, n in enumerate(matrix.columns)
    ]
    lines = [Text(" " * cell_len(starts[0]) + "".join(fit(f"{h} ", cell, right=True) for h in heads), STRONG)]
    for place, (start, values) in enumerate(zip(starts, matrix.values, strict=True)):
        cells = (_heat(value, cell, other == place) for other, value in enumerate(values))
        lines.append(Text.assemble((start, STRONG), *cells))
    return lines


def _heat(value: float | None, width: int, diagonal: bool) -> tuple[str, str]:
    if value is None or diagonal:
        return fit("n/a " if value is None else "1 ", width, right=True), MUTED
    strength = sum(abs(value) >= step for step in (0.2, 0.5, 0.8))
    return fit(f"{value:z.2f} ", width, right=True), (RISING if value > 0 else FALLING)[strength]


def _axis(shape: Profile, width: int) -> Text:
    low, high = bound(shape.low), bound(shape.high)
    return Text(low if low == high else f"{low} {high:>{max(width - len(low) - 1, 0)}}", MUTED)


def _levels_by_class(split: ByClass, width: int) -> list[Text]:
    left = name_width(split.whole.levels, 18)
    cell = max(min((width - left - 2) // max(len(split.groups), 1), 26), 6)
    heads = (
        (fit(" " + clip(plain(n), cell - 1), cell), c)
        for n, c in zip(split.groups, GROUP_COLOURS, strict=False)
    )
    lines = [Text.assemble(" " * (left + 2), *heads)]
    for place, level in enumerate(split.whole.levels):
        line = Text(fit(plain(level), left) + "  ")
        for counts, size, colour in zip(split.counts, split.sizes, GROUP_COLOURS, strict=False):
            line.append(f"{percent(counts[place], size):>4} ")
            line.append(fit(bar(counts[place] / (size or 1), cell - 6), cell - 5), colour)
        lines.append(line)
    return lines
