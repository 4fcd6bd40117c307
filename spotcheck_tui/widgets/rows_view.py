"""The cells of a table. Only those in sight are formatted, so a table of any size scrolls at once."""

import pandas as pd
from rich.text import Text
from textual.binding import Binding

from spotcheck_tui.pages.rows import frame_table
from spotcheck_tui.render.terminal.page import page_lines
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.page import MOVING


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
