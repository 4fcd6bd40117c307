"""The screen of the user's rows beside their predictions."""

from collections.abc import Callable, Sequence

import pandas as pd
from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck.api.rows import RowQuery
from spotcheck.api.run import Run
from spotcheck_tui.forms.files import SaveForm
from spotcheck_tui.pages.checks import headline_lines
from spotcheck_tui.render.blocks import Block, Words, text_of
from spotcheck_tui.render.styles import WARNING
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.form import ask_to_save
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.row_viewer import RowViewer
from spotcheck_tui.widgets.workers import worker

Explain = Callable[
    [Sequence[int], int], object
]  # given the numbers of the rows shown, and the cursor's place


class RowsScreen(AppScreen):
    """These are your own rows, beside what the model predicts for them. The column `row` counts the table's
    rows from 1, without its header. It stays in sight with the identifiers as the other columns scroll."""

    STAGE = "Details"
    BINDINGS = [
        Binding("enter", "reasons", "reasons", tooltip="See why this row got its prediction, and change it."),
        Binding("e", "export", "save", tooltip="Save the rows that are shown, in their order, to a file."),
        Binding("f", "checks", "notes", tooltip="Read what was written, any warnings, and the command."),
    ]

    def __init__(
        self,
        run: Run,
        titles: tuple[str, str],
        frame: pd.DataFrame,
        explain: Explain | None,
        shown: RowQuery | None = None,
        notes: Sequence[Block] = (),
    ) -> None:
        super().__init__()
        self.run, self.explain, self.notes, self.rows = run, explain, notes, RowViewer(frame, shown)
        self.title, self.sub_title = titles

    def compose(self) -> ComposeResult:
        yield Header()
        if self.notes:
            warnings = [note.text for note in self.notes if isinstance(note, Words) and note.style == WARNING]
            lines = headline_lines(
                [text_of(warning) for warning in warnings], 1 + (self.app.size.height > 30)
            )
            yield Page(self.notes[0], id="wrote")
            yield Page(*lines, id="notes")
        yield from (self.rows, Footer())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return (action != "checks" or bool(self.notes)) and super().check_action(action, parameters)

    def why_not(self, action: str) -> str | None:
        if action == "reasons" and self.explain is None:
            return "A clustering makes no prediction to explain."
        return "No row is shown." if action in ("reasons", "export") and self.rows.current is None else None

    def action_reasons(self) -> None:
        assert self.explain is not None
        self.explain(self.rows.frame.iloc[:, 0].to_numpy()[self.rows.matching].tolist(), self.rows.cursor)

    def action_checks(self) -> None:
        self.app.push_screen(TextDialog("The predictions", self.notes))

    @worker()
    async def action_export(self) -> None:
        await ask_to_save(
            self.app, SaveForm.for_table(self.run, "Save the rows", "rows", lambda: self.rows.visible_rows)
        )
