"""The keys of the Results screen that steer the run itself."""

from collections.abc import Sequence
from typing import ClassVar

from rich.console import Group
from rich.text import Text

from spotcheck.options import Options
from spotcheck.ranking.leaderboard import Row
from spotcheck_tui.render.progress import render_workers
from spotcheck_tui.render.styles import HEADING
from spotcheck_tui.render.text import listed, plain, plain_lines
from spotcheck_tui.screens.results_watch import WatchingScreen
from spotcheck_tui.widgets.board_table import BoardTable
from spotcheck_tui.widgets.dialogs import AskDialog, ConfirmDialog, TextDialog
from spotcheck_tui.widgets.keys import Key

UNFINISHED = ("waiting", "running")
CUT_SHORT = ("failed", "timeout", "skipped")
MAX_LOG_LINES = 2000


class RunControl(WatchingScreen):
    KEYS_TITLE = "The run"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("s", "skip", "skip", "Skip this row's unfinished models, or the marked ones.", footer=7),
        Key("r", "complete", "retry", "Retry or complete this row's models, or the marked ones.", footer=7),
        Key("R", "complete_dropped", "complete dropped", "Complete every model that the race dropped."),
        Key("a", "add", "add", "Add models, parameters or views; only the new fits are made.", footer=4),
        Key("w", "workers", "workers", "See what each worker is fitting.", footer=3),
        Key("x", "stop", "stop", "Stop the run, keeping every finished fit.", footer=5),
        Key("x", "resume", "resume", "Resume a stopped run.", footer=9),
        Key(
            "i",
            "about_run",
            "log",
            "Show the run's file, the command that repeats it, and its log.",
            footer=2,
        ),
        Key("N", "rename", "rename", "Give the run another name."),
    )

    table: BoardTable
    _workers_page: TextDialog | None = None

    def has_key(self, action: str) -> bool:
        if action in ("stop", "resume"):
            return (action == "resume") == (self.board is not None and self.board.state == "stopped")
        return super().has_key(action)

    def why_not(self, action: str) -> str | None:
        if self.board is None:
            return None if action in ("back", "help", "palette", "quit") else "The run has not been read yet."
        if action in ("stop", "workers") and self.board.state != "running":
            return f"The run is {self.board.state}."
        if action == "skip" and not _named(self.table.chosen_rows, UNFINISHED):
            return "Only a waiting or running model can be skipped."
        if action == "complete" and not self._cut_short():
            return "Only a failed, timed-out, skipped or dropped model can be retried."
        if action == "complete_dropped" and not _named(self.board.rows, ("dropped",)):
            return "The race has dropped no model."
        return None

    def key_label(self, key: Key) -> str:
        if key.action == "complete" and not _named(self.table.chosen_rows, ("failed", "timeout")):
            return "complete"
        return key.label

    def show_workers(self) -> None:
        if (board := self.board) and self._workers_page in self.app.screen_stack:
            assert self._workers_page is not None
            self._workers_page.pager.set_content(render_workers(board))

    def action_skip(self) -> None:
        names = _named(self.table.chosen_rows, UNFINISHED)
        self.request(lambda: self.run.skip(names), f"Skipping {listed(names, 3)}; r takes that back.")

    def action_complete(self) -> None:
        self._complete(self._cut_short())

    def action_complete_dropped(self) -> None:
        self._complete(_named(self.board.rows if self.board else (), ("dropped",)))

    def action_add(self) -> None:
        from spotcheck_tui.screens.results_adding import Adding  # the catalog is slow to import

        def add(options: Options) -> None:
            self.request(lambda: self.run.add_models(options), "Added. Models already on the board are kept.")

        assert self.board is not None
        Adding(self.app, self.board.plan.task, self.table.row, add).start()

    def action_workers(self) -> None:
        assert self.board is not None
        self._workers_page = TextDialog("Workers", render_workers(self.board))
        self.app.push_screen(self._workers_page)

    def action_stop(self) -> None:
        def stop(sure: bool | None) -> None:
            if sure:
                self.request(self.run.stop, "Stopping. x resumes the run.")

        question = "Finished fits are kept, and the run can be resumed."
        self.app.push_screen(ConfirmDialog("Stop the run?", question, "Stop it", "Let it run"), stop)

    def action_resume(self) -> None:
        self.request(self.run.resume, "Resuming.")

    def action_about_run(self) -> None:
        def read() -> dict[str, str]:
            log = "\n".join(self.run.log().splitlines()[-MAX_LOG_LINES:])
            command = self.run.options.command_line()
            return {"File": plain(self.run.path), "Command": plain(command), "Log": plain_lines(log)}

        def show(parts: dict[str, str]) -> None:
            pages = [
                Text.assemble((title, HEADING), "\n", text or "empty", "\n") for title, text in parts.items()
            ]
            self.app.push_screen(TextDialog(self.board.name if self.board else "Run", Group(*pages)))

        self.background(read, show, group="about")

    def action_rename(self) -> None:
        def rename(name: str | None) -> None:
            if name:
                self.request(lambda: self.run.rename(name), f"The run is now called {name}.")

        old = self.board.name if self.board else ""
        self.app.push_screen(AskDialog("Rename", "A new name for this run:", old, str.strip), rename)

    def _cut_short(self) -> list[str]:
        """Behind a ranked row, what the race dropped is left alone: the family has its answer."""
        is_ranked = not self.table.marks and self.table.row is not None and self.table.row.rank
        return _named(self.table.chosen_rows, CUT_SHORT if is_ranked else (*CUT_SHORT, "dropped"))

    def _complete(self, names: list[str]) -> None:
        self.request(lambda: self.run.complete(names), f"Fitting {listed(names, 3)} on every fold.")


def _named(rows: Sequence[Row], statuses: Sequence[str]) -> list[str]:
    return [row.name for row in rows if row.status in statuses]
