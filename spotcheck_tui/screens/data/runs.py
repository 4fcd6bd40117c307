"""Earlier and live runs, with the keys that manage them."""

from collections.abc import Sequence
from pathlib import Path

from textual.binding import Binding

from spotcheck.api.runs import RunSummary, delete_run, list_runs, open_run
from spotcheck_tui.pages.runs import COLUMNS, run_cells
from spotcheck_tui.render.blocks import Cell, Column
from spotcheck_tui.screens.navigation import OpenResults
from spotcheck_tui.widgets.dialogs import ConfirmDialog
from spotcheck_tui.widgets.frame import saying_if_slow
from spotcheck_tui.widgets.prompts import AskDialog
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, preload, worker

REFRESH_SECONDS = 2


class RunList(RowList[RunSummary]):
    BORDER_TITLE = "Earlier runs"
    EMPTY = "There are no runs yet. Choose a file or a sample to start one."
    BINDINGS = [
        Binding("r", "resume", "resume", tooltip="Resume a stopped or abandoned run."),
        Binding("c", "change", "rename", tooltip="Change the run's name."),
        Binding("x,delete", "remove", "delete", tooltip="Delete the run's file, after asking."),
    ]
    _is_listing = False

    def on_mount(self) -> None:
        self.set_interval(REFRESH_SECONDS, self._follow)

    def columns(self, width: int) -> Sequence[Column]:
        return COLUMNS

    def cells(self, item: RunSummary) -> Sequence[Cell]:
        return run_cells(item)

    def identify(self, item: RunSummary) -> Path:
        return item.path

    def search_text(self, item: RunSummary) -> str:
        return f"{super().search_text(item)} {item.winner}"

    def why_not(self, action: str) -> str | None:
        if self.current is None:
            return "There is no run here."
        return {"resume": self.current.why_not_resume, "remove": self.current.why_not_delete}.get(action)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_disabled = action in ("resume", "change", "remove") and self.why_not(action)
        return None if is_disabled else super().check_action(action, parameters)

    @worker("list")
    async def reload(self) -> None:
        self._is_listing = True
        self.set_items(await in_thread(list_runs))
        self._is_listing = False

    @worker(HOLDS_KEYS)
    async def open(self, path: str, resume: bool = False) -> None:
        with saying_if_slow(self, "Opening the run…"):
            await preload("spotcheck.api.run")
            run = await in_thread(open_run, path)
            if resume:
                await in_thread(run.resume)
        self.post_message(OpenResults(run))

    def action_resume(self) -> None:
        self.open(str(self.chosen[0].path), resume=True)

    @worker()
    async def action_change(self) -> None:
        run = self.chosen[0]

        def rename(name: str) -> None:
            open_run(run.path).rename(name)

        await self.app.push_screen_wait(AskDialog("Rename the run", text=run.name, accept=rename))
        self.reload()

    @worker()
    async def action_remove(self) -> None:
        run = self.chosen[0]
        question = f"{run.name} and all its results will be deleted. This cannot be undone."
        if await self.app.push_screen_wait(
            ConfirmDialog("Delete the run?", question, "Delete it", "Keep it")
        ):
            await in_thread(delete_run, run.path)
            self.reload()

    def _follow(self) -> None:
        is_live = any(run.state == "running" for run in self.items)
        if self.screen.is_current and (self.display or is_live) and not self._is_listing:
            self.reload()
