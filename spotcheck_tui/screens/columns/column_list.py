"""The list of columns. Their distributions are worked out in a thread, for the rows in sight."""

from collections.abc import Sequence

from rich.text import Text

from spotcheck.api.table import Column, Profile, TableView
from spotcheck_tui.pages.columns import SHAPE_BINS, column_cells, list_columns, role_word
from spotcheck_tui.render import blocks
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.workers import in_thread, worker


class ColumnList(RowList[Column]):
    BORDER_TITLE = "Columns"
    CAN_SELECT = True
    table: TableView | None = None

    def show_table(self, table: TableView) -> None:
        before, self.table = self.table, table
        shapings = [
            (each.schema.derived, each.schema.where, each.schema.joins) for each in (before, table) if each
        ]
        if not before or shapings[0] != shapings[1]:
            self._shapes: dict[tuple[str, str], Profile | None] = {}
        self.set_items(table.schema.columns)
        if before is None:
            self.go_to(next(iter(table.schema.named("target")), ""))

    def columns(self, width: int) -> Sequence[blocks.Column]:
        return list_columns(self.table)

    def cells(self, item: Column) -> Sequence[blocks.Cell]:
        assert self.table is not None
        return column_cells(self.table, item, self._shapes.get((item.name, item.kind)))

    def identify(self, item: Column) -> str:
        return item.name

    def search_text(self, item: Column) -> str:
        return f"{item.name} {item.kind} {role_word(item)}"

    def lines(self, width: int, height: int) -> list[Text]:
        lines = super().lines(width, height)
        in_sight = self.matching[self.top : self.top + height]
        if self.table and (lacking := [c for c in in_sight if (c.name, c.kind) not in self._shapes]):
            self._shapes |= {(column.name, column.kind): None for column in lacking}
            self._profile(self.table, lacking)
        return lines

    @worker()
    async def _profile(self, table: TableView, columns: list[Column]) -> None:
        shapes = self._shapes  # a later table has its own
        shapes |= await in_thread(
            lambda: {(c.name, c.kind): table.profile(c, SHAPE_BINS, SHAPE_BINS) for c in columns}
        )
        self._table = None  # the widths follow the new cells
        self.redraw()
