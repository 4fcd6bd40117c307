"""The plots of a table, which the Columns screen and `describe --plot` share."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

from spotcheck.api.table import Column, Profile, TableView
from spotcheck_tui.pages.plots.forecasts import time_ticks
from spotcheck_tui.pages.rows import frame_table
from spotcheck_tui.render import blocks
from spotcheck_tui.render.blocks import (
    Bar,
    Beside,
    Block,
    Cell,
    Chart,
    Heading,
    Heatmap,
    Histogram,
    Series,
    Span,
    Table,
    Words,
    number_table,
)
from spotcheck_tui.render.styles import COLOURS, MUTED, WARNING
from spotcheck_tui.render.text import count, number, percent, score

MAX_DRAWN = 100  # columns, where each has a plot of its own
BINS, MAX_LEVELS = 16, 8
MAX_SCATTERED, MAX_PICKED_SCATTERED = 4, 8
HEAT_CELL = 7
FIRST_ROWS = 20
GRID_WIDTH, MAX_HEIGHT = 38, 12

# Given the width, which limits how much is worked out, and the height to fill, or 0.
Draw = Callable[[TableView, int, int], list[Block]]


class TablePlot(NamedTuple):
    title: str
    draw: Draw


def ends(shape: Profile) -> list[str]:
    return [end if isinstance(end, str) else number(end) for end in (shape.low, shape.high)]


def histogram(table: TableView, column: Column, width: int = 32, height: int = 4, bins: int = BINS) -> Block:
    shape = table.profile(column, bins, MAX_LEVELS)
    if shape.levels:
        rows = [[level, f"{times:,}"] for level, times in zip(shape.levels, shape.counts, strict=True)]
        return number_table(["", ""], rows, bars=shape.counts)
    if not shape.counts:
        return Words("It has no values.", MUTED)
    width = max(width // len(shape.counts), 1) * len(shape.counts)
    return Table(
        [blocks.Column(min_width=width, clip_to=bins)],
        [[Histogram(shape.counts, height)], [_axis(shape, width)]],
    )


def by_class(table: TableView, column: Column, width: int = BINS, height: int = 6) -> Block:
    """Each class is scaled to its own size, so that a rare one shows as well as a common one."""
    split = table.by_class(column, BINS, MAX_LEVELS)
    if not split.whole.counts:
        return Words("It has no values.", MUTED)
    rows: list[list[Cell]] = []
    if split.whole.levels:
        for at, level in enumerate(split.whole.levels):
            shares = [
                counts[at] / (size or 1) for counts, size in zip(split.counts, split.sizes, strict=True)
            ]
            rows.append(
                [
                    level,
                    *(
                        cell
                        for s, c in zip(shares, COLOURS, strict=False)
                        for cell in (percent(s), Bar(0, s, c))
                    ),
                ]
            )
        bars = blocks.Column(need="usual", min_width=4, max_width=16, grows=True)
        columns = [c for name in split.groups for c in (blocks.Column(name, right=True, max_width=12), bars)]
        return Table([blocks.Column(clip_to=10), *columns], rows)
    bins = len(split.whole.counts)
    height, width = max(height // len(split.groups), 1), max(width // bins, 1) * bins
    for name, counts, median, colour in zip(split.groups, split.counts, split.medians, COLOURS, strict=False):
        rows.append(
            [
                name,
                Histogram(counts, height, colour),
                Span(f"median {number(median)}" * (median is not None), MUTED),
            ]
        )
    columns = [blocks.Column(clip_to=8), blocks.Column(min_width=width), blocks.Column(need="usual")]
    return Table(columns, [*rows, ["", _axis(split.whole, width)]])


def over_time(table: TableView) -> list[Block]:
    """Return the line of a dated target, or nothing."""
    if (line := table.over_time()) is None:
        return []
    series = [Series("", line["x"], line["mean"])]
    return [Chart(series, line["time"], f"mean {table.groups.target}", x_ticks=time_ticks(line))]


def class_counts(table: TableView) -> Table:
    groups, labelled = table.groups, sum(table.groups.counts)
    rows = [
        [name, f"{n:,}", percent(n / (labelled or 1))]
        for name, n in zip(groups.names, groups.counts, strict=True)
    ]
    return number_table([groups.target, "rows", "share"], rows, bars=groups.counts)


def _axis(shape: Profile, width: int) -> Span:
    low, high = ends(shape)
    return Span(low if low == high else f"{low} {high:>{max(width - len(low) - 1, 0)}}", MUTED)


def _rows(table: TableView, width: int, height: int) -> list[Block]:
    frame = table.picked_frame
    return [frame_table(frame.iloc[:, :MAX_DRAWN], rows=FIRST_ROWS, all_columns=True), *_rest(frame.shape[1])]


def _target(table: TableView, width: int, height: int) -> list[Block]:
    groups = table.groups
    if not groups.target:
        return [Words("Choose a single target to see its values.")]
    page: list[Block] = [class_counts(table)]
    if not table.has_classes:
        column = next(column for column in table.schema.columns if column.name == groups.target)
        quarters = Words("The other plots group the rows by its quartiles.", MUTED)
        page = [histogram(table, column, width, 10, min(width // 2, 50)), quarters, *page]
    if line := over_time(table):
        page = [*line, *page]
    else:
        lines_above = len(groups.names) + (5 if table.has_classes else 19)
        page += along_the_rows(table, width, height - lines_above)
    unlabelled = len(groups.codes) - sum(groups.counts)
    return page + [Words(f"This leaves out {count(unlabelled, 'row')} with no target.", WARNING)] * bool(
        unlabelled
    )


def along_the_rows(table: TableView, width: int, height: int) -> list[Block]:
    """It shows whether the file is sorted by its target, or drifts."""
    groups = table.groups
    if not 0 < len(groups.names) <= MAX_LEVELS:
        return []
    tall, shares = _height_of_each(len(groups.names), height, 0), groups.shares(max(width - 22, 10))
    rows: list[list[Cell]] = [
        [name, Histogram(each, tall, colour, 1)]
        for name, each, colour in zip(groups.names, shares, COLOURS, strict=False)
    ]
    where = blocks.Column(f"its share, from row 1 to row {len(groups.codes):,}")
    return [Table([blocks.Column(groups.target, clip_to=6, max_width=20), where], rows)]


def _missing(table: TableView, width: int, height: int) -> list[Block]:
    found = table.missing_map(max(width - 40, 10))
    if not found.columns:
        return [Words("No value is missing.")]
    tall = _height_of_each(len(found.columns), height - 4, 0)
    rows: list[list[Cell]] = [
        [name, f"{missing:,}", percent(missing / found.rows), Histogram(shares, tall, WARNING, 1)]
        for name, missing, shares in zip(found.columns, found.missing, found.shares, strict=True)
    ]
    where = f"from row 1 to row {found.rows:,}"
    columns = [
        blocks.Column("column", clip_to=16),
        blocks.Column("missing", True),
        blocks.Column("share", True),
    ]
    return [
        Table([*columns, blocks.Column(where)], rows),
        Words("A full bar means that all of those rows lack a value.", MUTED),
    ]


def _correlations(table: TableView, width: int, height: int) -> list[Block]:
    names, note = _numeric(table, max((width - 20) // HEAT_CELL, 2), "feature", "target")
    if len(names) < 2:
        return [Words("Correlations need two columns of numbers.")]
    matrix = table.correlations(names)
    sampled = f" in {matrix.rows:,} random rows" * (matrix.rows < len(table.frame))
    cells = [[score(value, 2) for value in row] for row in matrix.values]
    shades = [
        [(value or 0) * (at != other) for other, value in enumerate(row)]
        for at, row in enumerate(matrix.values)
    ]
    return [Words(f"This is Pearson's r{sampled}.{note}", MUTED), Heatmap("", names, names, cells, shades)]


def _scatter(table: TableView, width: int, height: int) -> list[Block]:
    names, note = _numeric(table, MAX_PICKED_SCATTERED if table.picked else MAX_SCATTERED, "feature")
    if len(names) < 2:
        return [Words("Scatter plots need two columns of numbers.")]
    points = table.scatter(names)

    def chart(x: int, y: int) -> Chart:
        groups = [(name, points.values[points.codes == code]) for code, name in enumerate(points.groups)]
        return Chart(
            [Series(n, rows[:, x].tolist(), rows[:, y].tolist(), "points") for n, rows in groups],
            names[x],
            names[y],
        )

    rows = count(len(points.codes), "random row" if len(points.codes) < sum(table.groups.counts) else "row")
    lead = f"{rows} by {table.groups.target}." if table.groups.target else f"{rows}."
    return [
        Words(lead + note, MUTED),
        Beside([[chart(*pair)] for pair in combinations(range(len(names)), 2)]),
    ]


def _numeric(table: TableView, most: int, *roles: str) -> tuple[Sequence[str], str]:
    """The columns of numbers that there is room for, and a note if some were left out."""
    names = table.numeric(*roles)
    which = "say most about the target" if table.groups.target else "come first"
    note = f" These are the {most} of {len(names):,} columns that {which}." * (len(names) > most)
    return table.most_informative(names, most), note


def _each(draw: Callable[..., Block], least_height: int, *roles: str) -> Draw:
    def page(table: TableView, width: int, height: int) -> list[Block]:
        columns = table.columns(*roles)
        rows = math.ceil(len(columns) / max((width + 3) // GRID_WIDTH, 1))
        tall = max(_height_of_each(rows, height, 4), least_height)
        groups = [[Heading(column.name), draw(table, column, height=tall)] for column in columns[:MAX_DRAWN]]
        return [Beside(groups), *_rest(len(columns))] if columns else [Words("There is no column to draw.")]

    return page


def _height_of_each(rows: int, height: int, between: int) -> int:
    return min(max(height // max(rows, 1) - between, 1), MAX_HEIGHT)


def _rest(columns: int) -> list[Block]:
    left_out = columns - MAX_DRAWN
    return [Words(f"{count(left_out, 'more column')} not drawn. Select those to see.", MUTED)] * (
        left_out > 0
    )


TABLE_PLOTS = {
    "rows": TablePlot("Rows", _rows),
    "classes": TablePlot("Target", _target),
    "histograms": TablePlot("Histograms", _each(histogram, 4, "feature", "target")),
    "missing": TablePlot("Missing", _missing),
    "by-class": TablePlot("By class", _each(by_class, 6, "feature")),
    "correlations": TablePlot("Correlations", _correlations),
    "scatter": TablePlot("Scatter", _scatter),
}
