"""The screen on which tuning is watched."""

from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck.api.improvements import PendingStep
from spotcheck_tui.pages.progress import progress_words, run_progress
from spotcheck_tui.pages.summary import run_facts, run_title
from spotcheck_tui.pages.tuning import live_page, tuning_page
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.styles import WARNING
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.page import Pager
from spotcheck_tui.widgets.run_watcher import RunWatcher
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker


class TuningScreen(AppScreen):
    """Each trial is cross-validated on the run's own folds, and one that is behind after its first folds is
    eliminated. The best of many trials is partly lucky, so its gain is compared with what luck can give.
    Tuning goes on if you leave this screen."""

    STAGE = "Results"
    BINDINGS = [
        Binding("enter", "back", "back", False, tooltip="Go back to the leaderboard."),
        Binding("x", "stop", "stop", tooltip="Stop tuning. The best trial so far joins the leaderboard."),
    ]

    def __init__(self, step: PendingStep) -> None:
        super().__init__()
        self.step, self.watcher, self.page, self.has_ended = step, RunWatcher(step.run), Pager(), False

    def compose(self) -> ComposeResult:
        yield from (Header(), self.page, self.watcher, Footer())

    def why_not(self, action: str) -> str | None:
        return "Tuning has ended." if action == "stop" and self.has_ended else None

    @worker(HOLDS_KEYS)
    async def action_stop(self) -> None:
        await in_thread(self.step.run.cancel, self.step.token)

    @worker("trials")
    async def on_run_watcher_changed(self) -> None:
        if self.has_ended or (leaderboard := self.watcher.leaderboard) is None:
            return
        has_ended, found = await in_thread(lambda: (self.step.progress() is None, self.step.so_far()))
        self.title, self.sub_title, self.has_ended = (
            f"{run_title(leaderboard)} › Tuning",
            run_facts(leaderboard),
            has_ended,
        )
        stopped = Words(f"The run {progress_words(leaderboard)}.", WARNING)
        progress = stopped if leaderboard.state == "stopped" else run_progress(leaderboard)
        self.page.show(tuning_page(found) if has_ended else live_page(found, progress))
        self.refresh_bindings()
