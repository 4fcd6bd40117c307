"""The user's rows behind a plot."""

from dataclasses import replace

import pandas as pd
from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck_tui.forms.files import SaveForm
from spotcheck_tui.render.text import count
from spotcheck_tui.screens import using
from spotcheck_tui.screens.navigation import OpenDetails
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.rows_view import RowPicker
from spotcheck_tui.widgets.workers import worker


class ListedRowsScreen(AppScreen):
    """These are your own rows, beside what a fit that had not seen them predicted. The column `row` counts
    the table's rows from 1, without its header."""

    BINDINGS = [
        Binding("enter", "reasons", "reasons", tooltip="See why this row got its prediction."),
        Binding("e", "export", "save", tooltip="Save these rows to a file."),
    ]

    def __init__(self, details: OpenDetails, models: str, which: str, frame: pd.DataFrame) -> None:
        super().__init__()
        self.details, self.run, self.frame, self.rows = details, details.run, frame, RowPicker(frame)
        self.title, self.sub_title = models, f"{count(len(frame), 'row')} {which}"

    def compose(self) -> ComposeResult:
        yield from (Header(), self.rows, Footer())

    def why_not(self, action: str) -> str | None:
        has_none = action == "reasons" and not self.details.leaderboard.task.predicts
        return "A clustering makes no prediction to explain." if has_none else None

    def action_reasons(self) -> None:
        row = int(self.frame.iloc[:, 0].iloc[self.rows.cursor])
        self.post_message(replace(self.details, plot="reasons", row=row))

    @worker()
    async def action_export(self) -> None:
        await using.save(self.app, SaveForm.for_table(self.run, "Save the rows", "rows", lambda: self.frame))
