"""The user's rows behind a plot."""

import pandas as pd
from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck.api.file_forms import SaveForm
from spotcheck.api.run import Run
from spotcheck_tui.render.text import count
from spotcheck_tui.screens import using
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.rows_view import RowsView
from spotcheck_tui.widgets.workers import worker


class ListedRowsScreen(AppScreen):
    """These are your own rows, beside what a fit that had not seen them predicted. The column `row` counts
    the table's rows from 1, without its header."""

    BINDINGS = [Binding("e", "export", "save", tooltip="Save these rows to a file.")]

    def __init__(self, run: Run, models: str, which: str, frame: pd.DataFrame) -> None:
        super().__init__()
        self.run, self.frame = run, frame
        self.title, self.sub_title = models, f"{count(len(frame), 'row')} {which}"

    def compose(self) -> ComposeResult:
        yield from (Header(), RowsView(self.frame), Footer())

    @worker()
    async def action_export(self) -> None:
        await using.save(self.app, SaveForm.for_table(self.run, "Save the rows", "rows", lambda: self.frame))
