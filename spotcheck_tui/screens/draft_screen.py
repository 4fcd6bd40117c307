"""What the Columns and Models screens share: each edits the same draft of a run."""

from collections.abc import Callable
from typing import Any

from textual.binding import Binding

from spotcheck.api import model_edits
from spotcheck.api.draft import Draft
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.frame import AppScreen, saying_if_slow
from spotcheck_tui.widgets.prompts import AskDialog
from spotcheck_tui.widgets.workers import HOLDS_KEYS, HOLDS_KEYS_BUT_MOVES, in_thread, worker

FORECAST = Command("forecast", "Forecast", "Predict the next steps of the target from its own past.")
HORIZON_PROMPT = "Type the number of steps ahead, such as 14. To sum a log, add its step, as in 8 weeks."


class DraftScreen(AppScreen):
    """A subclass gives `check` and `show_draft`."""

    BINDINGS = [Binding("u", "undo", "undo", False, tooltip="Undo the last change.")]

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft = draft

    def check(self) -> None:
        """It is called in a thread whenever the screen comes into view."""
        raise NotImplementedError

    def show_draft(self) -> None:
        raise NotImplementedError

    @worker(HOLDS_KEYS)
    async def on_screen_resume(self) -> None:
        await self._change(self.check)

    @worker(HOLDS_KEYS_BUT_MOVES)
    async def edit(self, change: Callable[..., object], *arguments: Any) -> None:
        await self._change(change, *arguments)

    @worker()
    async def action_forecast(self) -> None:
        def accept(text: str) -> None:
            self.draft.edit(lambda options: model_edits.with_horizon(options, text))

        await self.app.push_screen_wait(AskDialog("Forecast", HORIZON_PROMPT, "", accept))

    def action_undo(self) -> None:
        if self.draft.can_undo:
            self.edit(self.draft.undo)
        else:
            self.notify("There is nothing to undo.")

    async def _change(self, change: Callable[..., object], *arguments: Any) -> None:
        with saying_if_slow(self, "Checking the table…"):
            await in_thread(change, *arguments)
        self.show_draft()
        self.refresh_bindings()
