"""The one poller of a run. It reads in a thread, and posts a message when something has changed."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

from textual.message import Message
from textual.timer import Timer
from textual.widget import Widget

from spotcheck.api.leaderboard import Leaderboard, Progress
from spotcheck.api.run import Run
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck_tui.widgets.workers import in_thread, worker

LIVE_SECONDS = 0.5  # a change of layout is drawn in two steps, so this keeps to four redraws a second
IDLE_SECONDS = 1.0  # another viewer may resume the run


class Work(Protocol):
    def progress(self) -> Progress | None:
        """None once it is done."""


class RunWatcher(Widget):
    @dataclass
    class Changed(Message):
        """The leaderboard, the trouble with reading it, or the progress of some work is new."""

    @dataclass
    class Ended(Message):
        key: Hashable
        error: Exception | None

    def __init__(self, run: Run, metric: str | None = None, leaderboard: Leaderboard | None = None) -> None:
        super().__init__()
        self.run, self.metric, self.leaderboard = run, metric, leaderboard
        self.trouble = ""  # why the leaderboard may be out of date
        self.work: dict[Hashable, Work] = {}
        self.progress: dict[Hashable, Progress] = {}
        self._requested: set[tuple[str, int]] = set()
        self._timer: Timer | None = None

    def on_mount(self) -> None:
        self.read()

    def follow(self, key: Hashable, work: Work) -> None:
        self.work[key], self.progress[key] = work, Progress()
        self.read()

    @worker("read")
    async def read(self) -> None:
        if self._timer is not None:
            self._timer.stop()
        if self.screen.is_current:
            before = self.leaderboard, self.trouble, dict(self.progress)
            await self._read()
            if before != (self.leaderboard, self.trouble, self.progress):
                self.post_message(self.Changed())
        is_live = self.work or (self.leaderboard and self.leaderboard.state == "running")
        self._timer = self.set_timer(LIVE_SECONDS if is_live else IDLE_SECONDS, self.read)

    async def _read(self) -> None:
        for key, work in list(self.work.items()):
            progress, error = None, None
            try:
                progress = await in_thread(work.progress)
            except (SpotcheckError, Cancelled) as ending:
                error = ending
            if progress is None:
                del self.work[key], self.progress[key]
                self.post_message(self.Ended(key, error))
            else:
                self.progress[key] = progress
        try:
            self.leaderboard, self.trouble = await in_thread(self.run.leaderboard, self.metric), ""
        except SpotcheckError as trouble:
            self.trouble = str(trouble)
        else:
            self._ensure_expected_score(self.leaderboard)

    def _ensure_expected_score(self, leaderboard: Leaderboard) -> None:
        """A runner works out the expected score under the run's own metric only."""
        asked = leaderboard.metric, leaderboard.progress.done
        is_lacking = leaderboard.state != "running" and leaderboard.winner and not leaderboard.expected
        if is_lacking and asked not in self._requested:
            self._requested.add(asked)
            self._work_out_expected(leaderboard.metric)

    @worker("expected")
    async def _work_out_expected(self, metric: str) -> None:
        await in_thread(self.run.compute_expected_score, metric)
        self.read()
