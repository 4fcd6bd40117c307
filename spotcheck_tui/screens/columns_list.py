"""The list of columns, and the panel about the highlighted one. Their numbers are worked out in threads."""

from typing import cast

from rich.console import Group, RenderableType
from rich.text import Text

from spotcheck.analysis.table import Profile
from spotcheck.data.schema import Column
from spotcheck_tui.render import table_plots as plots
from spotcheck_tui.render.styles import HEADING, MUTED, STRONG
from spotcheck_tui.render.table_columns import SHAPE_BINS, ColumnTable, column_facts, reason_of, role_word
from spotcheck_tui.render.table_pictures import MAX_LEVELS, Subject, unwrapped
from spotcheck_tui.render.text import plain
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.widgets.row_list import RowList

HISTOGRAM_LINES = 7


class ColumnList(RowList[Column]):
    def __init__(self) -> None:
        self.table = ColumnTable((), 0)
        super().__init__(
            self._draw_column,
            identify=lambda column: column.name,
            search_text=lambda column: f"{column.name} {column.kind} {role_word(column)}",
            header=lambda width: self.table.header(width),
            markable=True,
            empty="Looking at the columns…",
        )
        self.subject: Subject | None = None
        self._shapes: dict[tuple[str, str], Profile] = {}
        self._wanted: dict[tuple[str, str], Column] = {}

    def show_columns(self, subject: Subject) -> None:
        schema, before = subject.schema, self.subject and self.subject.schema
        if before and (before.derived, before.where) != (schema.derived, schema.where):
            self._shapes, self._wanted = {}, {}
        self.subject, self.table = subject, ColumnTable(schema.columns, len(subject.frame), schema.derived)
        self.set_items(subject.schema.columns)

    def _draw_column(self, column: Column, width: int) -> Text:
        key = column.name, column.kind
        if key not in self._shapes:
            if not self._wanted:
                self.call_later(self._fetch)
            self._wanted[key] = column
        return self.table.row(column, self._shapes.get(key), width)

    def _fetch(self) -> None:
        wanted, subject = dict(self._wanted), cast(Subject, self.subject)

        def fetched(shapes: dict[tuple[str, str], Profile]) -> None:
            now = cast(Subject, self.subject).schema
            if (now.derived, now.where) == (subject.schema.derived, subject.schema.where):
                self._shapes |= shapes
            self._wanted = {}
            self.redraw()

        cast(BaseScreen, self.screen).background(
            lambda: {key: subject.profile(column, SHAPE_BINS, SHAPE_BINS) for key, column in wanted.items()},
            fetched,
        )


def column_summary(subject: Subject, column: Column) -> Text:
    """Two lines at most, for a small terminal."""
    facts = " · ".join(column_facts(column, subject.profile(column, SHAPE_BINS, SHAPE_BINS)))
    reason = f" {reason_of(column)}. " if reason_of(column) else ": "
    return Text.assemble((plain(column.name), STRONG), reason, (facts, MUTED))


def column_page(subject: Subject, column: Column, width: int) -> RenderableType:
    shape = subject.profile(column, max(width // 2, 1), MAX_LEVELS)
    parts = [Text(" · ".join(column_facts(column, shape)))]
    if reason_of(column):
        parts.append(Text(f"It {reason_of(column)}.", MUTED))
    lines = [Text(), *plots.histogram(shape, width, MAX_LEVELS if shape.levels else HISTOGRAM_LINES)]
    if column.role != "target" and subject.groups.target:
        lines += [
            Text(),
            Text(f"By {plain(subject.groups.target)}", HEADING),
            *subject.by_class(column, width),
        ]
    return Group(*parts, unwrapped(lines))
