"""The cells of a table. Only those in sight are formatted, so a table of any size scrolls at once."""

import pandas as pd
from rich.text import Text
from textual.binding import Binding

from spotcheck_tui.pages.rows import frame_table
from spotcheck_tui.render.terminal.page import page_lines
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.page import MOVING
from spotcheck_tui.widgets.row_list import GUTTER, RowList, with_cursor


class RowsView(Lines, can_focus=True):
    BINDINGS = [
        *MOVING,
        Binding("right,l", "across(1)", "more columns", tooltip="Scroll right by a column."),
        Binding("left,h", "across(-1)", tooltip="Scroll left by a column."),
    ]

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__()
        self.frame, self.top, self.left = frame, 0, 0

    def action_move(self, lines: int, pages: int = 0) -> None:
        room = self.size.height - 1
        self.top = max(0, min(self.top + lines + pages * room, len(self.frame) - room))
        self.redraw()

    def action_across(self, columns: int) -> None:
        self.left = max(0, min(self.left + columns, self.frame.shape[1] - 1))
        self.redraw()

    def lines(self, width: int, height: int) -> list[Text]:
        return page_lines([frame_table(self.frame, self.top, max(height - 1, 1), self.left)], width)


class RowPicker(RowsView):
    """With a cursor on one row."""

    COMPONENT_CLASSES = RowList.COMPONENT_CLASSES
    cursor = 0

    def action_move(self, lines: int, pages: int = 0) -> None:
        self.cursor = max(0, min(self.cursor + lines + pages * (self.size.height - 1), len(self.frame) - 1))
        self.redraw()

    def lines(self, width: int, height: int) -> list[Text]:
        self.top = min(max(self.top, self.cursor - max(height - 1, 1) + 1), self.cursor)
        header, *rows = super().lines(width - GUTTER, height)
        marked = (with_cursor(self, row, width, at == self.cursor) for at, row in enumerate(rows, self.top))
        return [Text(" " * GUTTER) + header, *marked]
