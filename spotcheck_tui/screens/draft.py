"""The choices that the Data, Columns and Models screens share."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic, TypeVar

from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, READING, SPECS, Options
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.widgets.shell import in_thread

if TYPE_CHECKING:
    from spotcheck.data.dataset import Dataset
    from spotcheck.planning.study import Study

Outcome = TypeVar("Outcome")
Change = Callable[[Options], Options]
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
    study: "Study | None" = None  # the latest that the Columns screen made
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    earlier: list[Options] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._read_with = self.options

    def table_for(self, options: Options) -> "Dataset":
        """The rows that `spotcheck run` would read, which for --sample depend on later choices."""
        moved = any(getattr(options, name) != getattr(self._read_with, name) for name in SAMPLED_BY)
        if options.sample and moved:
            from spotcheck.data.read import read_table

            self.dataset, self._read_with = read_table(options), options
        return self.dataset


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

    def edit(self, change: Change) -> None:
        """`change` is called when its turn comes, so it sees the edits before it."""
        self.in_turn(lambda: self.apply(change))

    def in_turn(self, work: Callable[[], Awaitable[None]]) -> None:
        async def wait_and_work() -> None:
            async with self.draft.turn:
                try:
                    await work()
                except SpotcheckError as error:
                    self.shell.show_error(error)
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
