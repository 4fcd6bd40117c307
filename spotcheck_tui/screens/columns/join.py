"""Adding a related table, over a preview of the link and the columns that it gives."""

import asyncio
from functools import partial

from textual.app import App

from spotcheck.api import column_edits
from spotcheck.api.draft import Draft
from spotcheck.errors import AmbiguousJoin, SpotcheckError
from spotcheck.join_syntax import JoinText
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.pages.joins import join_preview
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.styles import MUTED, WARNING
from spotcheck_tui.widgets.dialogs import paragraphs
from spotcheck_tui.widgets.paths import PathDialog
from spotcheck_tui.widgets.prompts import ListDialog, PickDialog
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker

SETTLE_SECONDS = 0.3
PROMPT = "The link is guessed. In full: FILE on MINE=THEIRS before MINE=THEIRS"


async def ask_for_join(app: App, draft: Draft) -> str | None:
    """Add, change or remove a related table, and return its --join, or None if nothing has changed."""
    replacing = ""
    if draft.options.join:
        choices = [Choice("", "Join another table")]
        choices += [Choice(text, f"Change or remove {text}") for text in draft.options.join]
        if not (picked := await app.push_screen_wait(PickDialog("Related tables", choices))):
            return None
        replacing = picked[0]
    answer = (replacing,) if replacing else await app.push_screen_wait(PathDialog("Which table is related?"))
    answer = answer and await app.push_screen_wait(JoinDialog(draft, JoinText.of(answer[0]), replacing))
    return answer[0] if answer else None


class JoinDialog(ListDialog):
    """Where the link has several readings, they are listed, and Enter puts one in the line."""

    def __init__(self, draft: Draft, start: JoinText, replacing: str) -> None:
        title = "Change the join, or clear the line to remove it" if replacing else "Join a related table"
        super().__init__(
            title, PROMPT, str(start), accept=lambda text: draft.edit(self._change(text)), parse=start.edited
        )
        self.draft, self.replacing = draft, replacing
        self.choices.display = False
        self.add_class("-broad")

    def on_mount(self) -> None:
        self.field.action_end()
        self.on_input_changed()

    @worker("feedback")
    async def on_input_changed(self) -> None:
        self.choices.display = False
        await asyncio.sleep(SETTLE_SECONDS)
        self.feedback.show([Words("Joining…", MUTED)])
        blocks, readings = await in_thread(self._preview, self.answer())
        self.feedback.show(blocks)
        self.choices.set_items(Choice(text, text) for text in readings)
        self.choices.display = bool(readings)

    @worker(HOLDS_KEYS)
    async def action_accept(self) -> None:
        if self.choices.display and (current := self.choices.current):
            self.field.value = current.value
            self.field.action_end()
        else:
            await self.submit()

    def _change(self, text: str) -> column_edits.Edit:
        earlier = self.draft.dataset.joins.get(self.replacing) if text != self.replacing else None
        columns = [each.name for each in earlier.features] if earlier else []
        return partial(column_edits.with_join, text=text, replacing=self.replacing, columns=columns)

    def _preview(self, text: str) -> tuple[list[Block], tuple[str, ...]]:
        if not text:
            return [], ()
        try:
            return join_preview(*self.draft.preview_join(self._change(text), text)), ()
        except AmbiguousJoin as error:
            return [*paragraphs(in_labels(error.cause), WARNING)], error.readings
        except SpotcheckError as error:  # it may only be unfinished
            return [*paragraphs(in_labels(error), WARNING)], ()
