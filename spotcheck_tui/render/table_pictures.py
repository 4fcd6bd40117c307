"""The named pictures of a table, which the Columns screen and `describe --plot` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from rich.console import Group
from rich.text import Text

from spotcheck.analysis import table
from spotcheck.data.schema import Column, Schema
from spotcheck_tui.render import table_plots as plots
from spotcheck_tui.render.styles import HEADING, MUTED
from spotcheck_tui.render.table_rows import row_lines
from spotcheck_tui.render.table_scatter import legend, scatter_grid, scatter_room
from spotcheck_tui.render.text import count, plain

MAX_DRAWN = 100  # columns, where each has a plot of its own
MAX_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Subject:
    """What is drawn: a table, and the columns that the user picked, if any."""

    frame: pd.DataFrame
    schema: Schema
    picked: tuple[str, ...] = ()

    @cached_property
    def groups(self) -> table.Groups:
        return table.target_groups(self.frame, self.schema)

    @property
    def has_classes(self) -> bool:
        return self.groups.target in self.schema.labels

    def columns(self, *roles: str) -> list[Column]:
        """The picked columns, or else those with one of these roles, or else all."""
        picked = set(self.picked)
        return [
            c for c in self.schema.columns if (c.name in picked if picked else not roles or c.role in roles)
        ]

    def is_measured(self, column: Column) -> bool:
        if column.kind in ("identifier", "constant"):
            return self.frame[column.name].dtype.kind in "fM"
        return column.kind in ("number", "date")

    def profile(self, column: Column, bins: int, levels: int) -> table.Profile:
        measured = self.is_measured(column)
        return table.profile(self.frame[column.name], measured, bins if measured else levels)

    def by_class(self, column: Column, width: int, height: int = 1) -> list[Text]:
        measured = self.is_measured(column)
        bins = plots.by_class_bins(width) if measured else MAX_LEVELS
        split = table.by_class(self.frame[column.name], measured, self.groups, bins)
        return plots.by_class_lines(split, width, height)


@dataclass(frozen=True)
class Picture:
    title: str
    draw: Callable[[Subject, int, int], list[Text]]  # given a width, and a height that it may exceed


def unwrapped(lines: list[Text]) -> Group:
    """A line that is too wide is cut at the edge, since wrapping would break the picture."""
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    return Group(*lines)


def _rows(subject: Subject, width: int, height: int) -> list[Text]:
    frame = subject.frame[list(subject.picked)] if subject.picked else subject.frame
    lines: list[Text] = []
    left = 0
    while left < min(frame.shape[1], MAX_DRAWN):
        block, drawn = row_lines(frame, width, max(height - 1, 1), left=left)
        lines += [*block, Text()]
        left += max(drawn, 1)
    return lines[:-1] + _rest(frame.shape[1] - left)


def _histograms(subject: Subject, width: int, height: int) -> list[Text]:
    room = min(width, 64)

    def draw(column: Column) -> list[Text]:
        shape = subject.profile(column, room // 2, MAX_LEVELS)
        return plots.histogram(shape, room, MAX_LEVELS if shape.levels else 4)

    return _each(subject.columns("feature", "target"), draw)


def _classes(subject: Subject, width: int, height: int) -> list[Text]:
    name = plain(subject.groups.target)
    if not name:
        return [Text("Choose a target to see its classes.")]
    if subject.has_classes:
        return [Text(f"Rows in each class of {name}", MUTED), *plots.class_counts(subject.groups, width)]
    shape = table.profile(subject.frame[subject.groups.target], True, min(width, 100) // 2)
    tall = plots.histogram(shape, min(width, 100), max(min(height - 8, 14), 4))
    quarters = [Text(), Text("Its quarters stand in for classes in the other plots", MUTED)]
    return [
        Text(f"The values of {name}", MUTED),
        *tall,
        *quarters,
        *plots.class_counts(subject.groups, width),
    ]


def _missing(subject: Subject, width: int, height: int) -> list[Text]:
    frame = subject.frame[list(subject.picked)] if subject.picked else subject.frame
    return plots.missing_lines(table.missing_map(frame, plots.missing_bands(width)))


def _by_class(subject: Subject, width: int, height: int) -> list[Text]:
    tall = 2 if len(subject.groups.names) <= 3 else 1
    about = f"Each column within each {'class' if subject.has_classes else 'quarter'} of "
    caption = [Text(about + plain(subject.groups.target), MUTED), Text()] if subject.groups.target else []
    return caption + _each(subject.columns("feature"), lambda column: subject.by_class(column, width, tall))


def _correlations(subject: Subject, width: int, height: int) -> list[Text]:
    names, note = _numeric(subject, plots.heatmap_room(width), "feature", "target")
    if len(names) < 2:
        return [Text("Correlations need two columns of numbers.")]
    matrix = table.correlations(subject.frame, names)
    sampled = f" in {matrix.rows:,} random rows" if matrix.rows < len(subject.frame) else ""
    return [Text(f"Pearson's r{sampled}{note}", MUTED), *plots.heatmap(matrix, width)]


def _scatter(subject: Subject, width: int, height: int) -> list[Text]:
    # Picked columns may run past the bottom, since the page scrolls.
    room = scatter_room(width, 10**6 if subject.picked else height - 2)
    names, note = _numeric(subject, room, "feature")
    if len(names) < 2:
        return [Text("Scatter plots need two columns of numbers.")]
    points = table.scatter_sample(subject.frame, names, subject.groups)
    rows = count(len(points.codes), "random row" if len(points.codes) < sum(subject.groups.counts) else "row")
    key = Text(f"{plain(subject.groups.target)}:  " if subject.groups.target else "") + legend(points)
    return [Text(rows + note, MUTED), key, *scatter_grid(points, width, height - 2)]


def _numeric(subject: Subject, room: int, *roles: str) -> tuple[Sequence[str], str]:
    """The columns of numbers that there is room for, and a note if some were left out."""
    numeric = [c for c in subject.columns(*roles) if subject.is_measured(c) or c.stored == "number"]
    names = [column.name for column in numeric]
    if len(names) <= room:
        return names, ""
    which = "that say most about the target" if subject.groups.target else "that come first"
    return table.most_telling(
        subject.frame, names, subject.groups, room
    ), f"; the {room} of {len(names):,} columns {which}"


def _each(columns: Sequence[Column], draw: Callable[[Column], list[Text]]) -> list[Text]:
    lines: list[Text] = []
    for column in columns[:MAX_DRAWN]:
        lines += [Text(plain(column.name), HEADING), *draw(column), Text()]
    return (lines[:-1] or [Text("No column to draw.")]) + _rest(len(columns) - MAX_DRAWN)


def _rest(columns: int) -> list[Text]:
    note = f"{count(columns, 'more column')} not drawn. Pick the ones to see."
    return [Text(), Text(note, MUTED)] if columns > 0 else []


PICTURES = {
    "rows": Picture("Rows", _rows),
    "classes": Picture("Classes", _classes),
    "histograms": Picture("Histograms", _histograms),
    "missing": Picture("Missing", _missing),
    "by-class": Picture("By class", _by_class),
    "correlations": Picture("Correlations", _correlations),
    "scatter": Picture("Scatter", _scatter),
}
