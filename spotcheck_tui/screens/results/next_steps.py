"""The steps that Results offers after a run, and the dialog in which one is taken."""

from collections.abc import Sequence
from contextlib import suppress

from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from spotcheck.api.diff import diff_from_earlier
from spotcheck.api.leaderboard import Leaderboard
from spotcheck.api.next_steps import NextStep, next_steps
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.pages.next_steps import change_sentence, likely_time, steps_line, steps_table
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.widgets.dialogs import ChoiceList, Dialog
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.workers import in_thread, worker


class NextSteps(Page):
    """It also works out `change`, the difference from the run whose splits this one took."""

    class Found(Message):
        """The steps and the change are new."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.steps, self.change = run, list[NextStep](), list[Block]()

    @worker("steps")
    async def show_for(self, leaderboard: Leaderboard, is_roomy: bool) -> None:
        steps, diff = list[NextStep](), None
        if leaderboard.state == "finished":
            with suppress(SpotcheckError):  # the screen says so if the run cannot be read
                steps = await in_thread(next_steps, self.run, leaderboard)
                diff = await in_thread(diff_from_earlier, self.run, leaderboard.metric)
        self.steps, self.change = steps, change_sentence(diff) if diff else []
        self.show([(steps_table if is_roomy else steps_line)(steps)] if steps else [])
        self.post_message(self.Found())


class NextStepDialog(Dialog[NextStep]):
    BINDINGS = [Binding("enter", "take", "take this step", tooltip="Take the highlighted step.")]

    def __init__(self, steps: Sequence[NextStep]) -> None:
        super().__init__("What next?")
        self.steps, self.choices, self.reason = steps, ChoiceList(classes="-spaced"), Page(id="reason")

    def body(self) -> ComposeResult:
        yield from (self.choices, self.reason)

    def on_mount(self) -> None:
        self.choices.set_items(Choice(step, step.title, likely_time(step)) for step in self.steps)

    def on_row_list_changed(self) -> None:
        step = self.steps[self.choices.cursor]
        self.reason.show([Words(step.reason), Words(""), Words(f"$ {step.command}", MUTED)])

    def action_take(self) -> None:
        self.dismiss(self.steps[self.choices.cursor])
