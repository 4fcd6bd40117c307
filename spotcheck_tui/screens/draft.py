"""The choices that the Data, Columns and Models screens share."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic, TypeVar

from rich.text import Text

from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, READING, SPECS, Options
from spotcheck_tui.render.styles import BAD
from spotcheck_tui.render.text import plain_lines
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.widgets.dialogs import AskDialog
from spotcheck_tui.widgets.shell import in_thread

if TYPE_CHECKING:
    from spotcheck.data.dataset import Dataset
    from spotcheck.planning.audit import TableAudit

Outcome = TypeVar("Outcome")
Change = Callable[[Options], Options]
Refused = Callable[[SpotcheckError], object]
SAMPLED_BY = ("target", "task", "group", "time", "seed")
SLOW_SECONDS = 0.4
READING_OPTIONS = tuple(name for name, spec in SPECS.items() if spec.group == READING)


def without(options: Options, *names: str) -> Options:
    return replace(options, **{name: getattr(DEFAULTS, name) for name in names})


@dataclass(eq=False)
class Draft:
    """A run in the making. Every edit replaces `options`."""

    options: Options
    dataset: "Dataset"
    audit: "TableAudit | None" = None  # the latest that the Columns screen made
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    earlier: list[Options] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._read_with = self.options

    def table_for(self, options: Options) -> "Dataset":
        """The rows that `spotcheck run` would read, which for --sample depend on later choices."""
        from spotcheck.api.like import load_table
        from spotcheck.data.derive import shape_table

        moved = any(getattr(options, name) != getattr(self._read_with, name) for name in SAMPLED_BY)
        if options.sample and options.data and moved:
            self.dataset, self._read_with = load_table(options), options
        self.dataset = shape_table(self.dataset, options)  # kept, so that the next edit need not derive again
        return self.dataset


class MendingDialog(AskDialog):
    """May open with the reason why its text was refused."""

    def __init__(self, title: str, prompt: str, text: str, placeholder: str, why: Exception | None) -> None:
        super().__init__(title, prompt, text, placeholder=placeholder)
        self.why = why

    def on_mount(self) -> None:
        if self.why is not None:  # later, since AskDialog's own handler clears the line
            self.call_later(self.complaint.show, Text(plain_lines(str(self.why)), BAD))


class DraftScreen(BaseScreen, Generic[Outcome]):
    """Each edit is tried on the engine, off the screen's thread and in the order of the key presses."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft = draft
        self.outcome: Outcome | None = None  # of the last options that the engine accepted
        self.problem: SpotcheckError | None = None  # with the present options
        self.waiting = 0  # edits
        self.slow = False  # they have waited long enough to say so
        self._tried: Options | None = None

    @property
    def options(self) -> Options:
        return self.draft.options

    def check(self, options: Options) -> Outcome:
        """Runs in a thread, and raises SpotcheckError to refuse."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        if self._tried != self.options and not self.waiting:
            self.edit(lambda options: options)

    def edit(self, change: Change, refused: Refused | None = None) -> None:
        """`change` is called when its turn comes, so it sees the edits before it."""
        self.in_turn(lambda: self.apply(change), refused)

    def ask(
        self,
        title: str,
        prompt: str,
        text: str,
        change: Callable[[Options, str], Options],
        placeholder: str = "",
        complaint: SpotcheckError | None = None,
    ) -> None:
        """Asks for a line of text. If the engine refuses it, the dialog comes back with the text and why."""

        def answered(typed: str | None) -> None:
            if typed is not None:
                self.edit(
                    lambda options: change(options, typed),
                    lambda error: self.ask(title, prompt, typed, change, placeholder, error),
                )

        self.app.push_screen(MendingDialog(title, prompt, text, placeholder, complaint), answered)

    def in_turn(self, work: Callable[[], Awaitable[None]], refused: Refused | None = None) -> None:
        async def wait_and_work() -> None:
            async with self.draft.turn:
                try:
                    await work()
                except SpotcheckError as error:
                    (refused if refused and self.is_attached else self.shell.show_error)(error)
                self.waiting -= 1
                self.slow = self.slow and bool(self.waiting)
                if self.is_attached:
                    self.redraw()
                    self.redraw_frame()

        self.waiting += 1
        self.set_timer(SLOW_SECONDS, self._note_slowness)
        # The app's worker, so that leaving the screen does not lose the edit.
        self.app.run_worker(wait_and_work, group="draft")  # type: ignore[arg-type]

    def action_undo(self) -> None:
        async def undo() -> None:
            if not self.draft.earlier:
                self.shell.notify("Nothing to undo.")
                return
            self.draft.options = self.draft.earlier.pop()
            await self.apply(lambda options: options)

        self.in_turn(undo)

    async def apply(self, change: Change) -> None:
        before = self.options
        after = change(before)
        if after != self._tried:
            try:
                self.outcome, self.problem = await in_thread(lambda: self.check(after)), None
            except SpotcheckError as error:
                # Choices that were refused already may need several edits to mend.
                if self.problem is None and after != before:
                    raise
                self.problem = error
        if after != before:
            self.draft.earlier.append(before)
        self.draft.options = self._tried = after

    def _note_slowness(self) -> None:
        if self.waiting:
            self.slow = True
            self.redraw()
