"""Earlier and live runs, with the keys that manage them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from spotcheck.api.runs import delete_run
from spotcheck_tui.render.runs import RunTable, target_of
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.data_preview import IMPORTING
from spotcheck_tui.widgets.dialogs import AskDialog, ConfirmDialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.row_list import RowList

if TYPE_CHECKING:
    from spotcheck.api.run import Run
    from spotcheck.api.runs import RunSummary

REFRESH_SECONDS = 2


class RunList(RowList["RunSummary"]):
    KEYS_TITLE = "Runs"
    KEYS = (
        Key("r", "resume", "resume", "Go on with a stopped or abandoned run.", footer=7),
        Key("n", "rename", "rename", "Give the run another name.", footer=5),
        Key("d delete", "delete", "delete", "Delete the run's file, after asking.", footer=5),
    )

    def __init__(self, changed: Callable[[], object]) -> None:
        self.table = RunTable([])
        super().__init__(
            lambda run, width: self.table.row(run, width),
            identify=lambda run: run.path,
            search_text=lambda run: f"{run.name} {run.data} {target_of(run)} {run.winner} {run.state}",
            header=lambda width: self.table.header(width),
            empty="No runs yet. Choose a file or a sample to start one.",
        )
        self.changed = changed
        self._listing = False

    @property
    def home(self) -> BaseScreen:
        return cast(BaseScreen, self.screen)

    def on_mount(self) -> None:
        self.set_interval(REFRESH_SECONDS, self._follow)

    def reload(self) -> None:
        self._listing = True
        self.home.background(_list_runs, self._show, lambda error: self.home.say(str(error), True), "runs")

    def open(self, path: str, resume: bool = False) -> None:
        def opened() -> Callable[[], BaseScreen]:
            run = _open_run(path)
            with IMPORTING:
                from spotcheck_tui.screens.results import ResultsScreen
            if resume:
                run.resume()
            return lambda: ResultsScreen(run)

        self.home.say("Opening…")
        self.home.background(opened, lambda screen: self.app.push_screen(screen()), group="open")

    def why_not(self, action: str) -> str | None:
        if action not in ("resume", "rename", "delete"):
            return None
        if self.current is None:
            return "There is no run here."
        if action == "resume" and self.current.state not in ("stopped", "abandoned"):
            return f"This run is {self.current.state}, so there is nothing to resume."
        if action == "delete" and self.current.state == "running":
            return "This run is running. Open it and stop it first."
        return None

    def action_resume(self) -> None:
        self.open(str(self.chosen[0].path), resume=True)

    def action_rename(self) -> None:
        run = self.chosen[0]

        def rename(name: str | None) -> None:
            if name and name != run.name:
                self.home.background(lambda: _open_run(str(run.path)).rename(name), lambda _: self.reload())

        self.app.push_screen(AskDialog("Rename", f"A new name for {run.name}:", run.name, str.strip), rename)

    def action_delete(self) -> None:
        run = self.chosen[0]

        def delete(sure: bool | None) -> None:
            if sure:
                self.home.background(lambda: delete_run(run.path), lambda _: self.reload())

        question = f"Delete {run.name} with all its results? This cannot be undone."
        self.app.push_screen(ConfirmDialog("Delete", question, "Delete it", "Keep it"), delete)

    def _follow(self) -> None:
        live = any(run.state == "running" for run in self.items)
        if self.screen.is_current and (self.display or live) and not self._listing:
            self.reload()

    def _show(self, runs: list["RunSummary"]) -> None:
        self._listing = False
        self.table = RunTable(runs)
        self.set_items(runs)
        self.changed()


def _list_runs() -> list["RunSummary"]:
    with IMPORTING:
        from spotcheck.api.runs import list_runs
    return list_runs()


def _open_run(path: str) -> "Run":
    with IMPORTING:
        from spotcheck.api.runs import open_run
    return open_run(path)
