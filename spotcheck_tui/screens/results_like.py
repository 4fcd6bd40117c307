"""The Results screen's keys for starting from this run, and for comparing it with another."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from rich.console import RenderableType

from spotcheck.api.runs import RunSummary, list_runs, open_run
from spotcheck.options import Options
from spotcheck_tui.render.text import age
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.results_control import RunControl
from spotcheck_tui.widgets.dialogs import Choice, PickDialog, TextDialog
from spotcheck_tui.widgets.keys import Key

if TYPE_CHECKING:
    from spotcheck.api.run import Run


class LikeKeys(RunControl):
    KEYS_TITLE = "Results"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key(
            "L",
            "like",
            "like this",
            "Start a new run with these choices, this table and its splits.",
            footer=1,
        ),
        Key("=", "diff", "diff", "See what changed since another run, and each model's change in score."),
    )

    def action_like(self) -> None:
        def opened(screen: Callable[[], BaseScreen]) -> None:
            if self.is_current:
                self.app.push_screen(screen())

        self.say("Reading this run's table…")
        self.background(lambda: _columns_like(self.run), opened, group="like")

    def action_diff(self) -> None:
        self.background(list_runs, self._pick_other, group="diff")

    def _pick_other(self, runs: list[RunSummary]) -> None:
        own, options = self.run.path.resolve(), self.run.options
        others = [run for run in runs if run.path != own and run.state != "unreadable"]
        if not others:
            self.say("There is no other run. L starts one like this.", warning=True)
            return
        choices = [
            Choice(run, run.name, f"{run.data} › {', '.join(run.target)}, {age(run.created)}")
            for run in others
        ]
        parent = next((run for run in others if options.splits_of in (run.name, str(run.path))), None)
        self.app.push_screen(PickDialog("Compare with", choices, parent), self._show_diff)

    def _show_diff(self, other: RunSummary | None) -> None:
        def page() -> RenderableType:
            from spotcheck.api.diff import diff_runs
            from spotcheck_tui.render.diff import render_diff

            assert other is not None
            return render_diff(diff_runs(open_run(other.path), self.run, self.metric))

        if other is not None:
            self.background(page, lambda found: self.app.push_screen(TextDialog("Diff", found)), group="diff")


def _columns_like(run: "Run") -> Callable[[], BaseScreen]:
    from spotcheck_tui.screens.data_preview import IMPORTING

    with IMPORTING:
        from spotcheck.api.like import load_table, resolve_like
        from spotcheck_tui.screens.columns import ColumnsScreen
        from spotcheck_tui.screens.draft import Draft
    options = resolve_like(Options(like=str(run.path)))
    draft = Draft(options, load_table(options))
    return lambda: ColumnsScreen(draft)
