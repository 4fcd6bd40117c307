"""The Results screen's keys for tuning and stacking."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from spotcheck.catalog.recipe import STACK
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Row
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.text import decimals_for, score
from spotcheck_tui.screens.results_control import RunControl
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.keys import Key

if TYPE_CHECKING:
    from spotcheck.api.improve import Improvements

POLL_SECONDS = 0.4


class ImprovingKeys(RunControl):
    KEYS_TITLE = "Tuning and stacking"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key(
            "t", "tune", "tune", "Search for better settings of this model, or of the marked ones.", footer=8
        ),
        Key("K", "stack", "stack", "Combine the marked models, or a varied few of the best.", footer=6),
        Key(
            "T",
            "improvements",
            "tuning results",
            "See scores by parameter, and what each stack is made of.",
            footer=3,
        ),
    )

    def why_not(self, action: str) -> str | None:
        if self.board is None or action not in ("tune", "stack", "improvements"):
            return super().why_not(action)
        if action == "improvements":
            has_any = any(row.origin for row in self.board.rows)
            return None if has_any else "Nothing has been tuned or stacked yet: t tunes, and K stacks."
        if action == "tune" and not self._tunable():
            return "Choose a single model: a baseline or a stack has no settings to search."
        if action == "stack" and (reason := TASKS[self.board.plan.task].why_not_stack):
            return reason
        if action == "stack" and len(self.table.marked_rows) == 1:
            return "Mark at least two models with Space, or none for a varied few of the best."
        if action == "stack" and sum(not row.baseline for row in self.board.ranked) < 2:
            return "A stack needs two finished models."
        return None

    def action_tune(self) -> None:
        # The catalog is slow to import.
        from spotcheck.api.improve import TuneRequest, tune
        from spotcheck_tui.screens.results_improving_dialogs import TuneForm

        def start(request: TuneRequest) -> None:
            self._ask(lambda: tune(self.run, request), "Tuning", form.show)

        rows = self._tunable()
        form = TuneForm(self.app, rows, TuneRequest(tuple(row.name for row in rows)), start)
        form.show()

    def action_stack(self) -> None:
        from spotcheck.api.improve import stack
        from spotcheck_tui.screens.results_improving_dialogs import StackForm

        def start(top: str, settings: tuple[str, ...]) -> None:
            self._ask(lambda: stack(self.run, names, top, settings), "Stacking")

        assert self.board is not None
        names = tuple(row.name for row in self.table.marked_rows)
        StackForm(self.app, self.board.plan.task, names, start).show()

    def action_improvements(self) -> None:
        from spotcheck.api.improve import read_improvements

        self.background(lambda: read_improvements(self.run), self._show_found, group="improvements")

    def _tunable(self) -> list[Row]:
        rows = self.table.marked_rows or ([self.table.row] if self.table.row else [])
        return [row for row in rows if not row.baseline and row.family != STACK]

    def _ask(self, request: Callable[[], str], doing: str, reopen: Callable[[], None] = lambda: None) -> None:
        was_live = self.board is not None and self.board.state != "finished"

        def asked(token: str) -> None:
            self.say(f"{doing} will follow the work under way." if was_live else f"{doing}; x stops it.")
            self.read_board()
            self._await(token)

        def refused(error: SpotcheckError) -> None:
            reopen()  # under the message, so that nothing typed is lost
            self.shell.show_error(error)

        self.background(request, asked, refused)

    def _await(self, token: str) -> None:
        from spotcheck.api.improve import read_improvements

        def look() -> "Improvements | None":
            step = self.run.step(token)
            return read_improvements(self.run, token) if step and step.finished else None

        def take(found: "Improvements | None") -> None:
            if found is None:
                self.set_timer(POLL_SECONDS, lambda: self._await(token))
                return
            self.read_board()
            if found.problems:
                self._show_found(found)
            else:
                self.say(_headline(found))

        self.background(look, take, lambda error: None)  # the board's own reader reports a lost file

    def _show_found(self, found: "Improvements") -> None:
        from spotcheck_tui.render.improvements import render_improvements

        if found.searches or found.stacks or found.problems:
            self.app.push_screen(
                TextDialog("Tuning and stacking", lambda width: render_improvements(found, width))
            )
        else:
            self.say("The results will be here once this step has ended.")


def _headline(found: "Improvements") -> str:
    if found.stacks:
        stack = found.stacks[0]
        alone = next((member.score for member in stack.members if member.name == stack.best_member), None)
        return f"{stack.name}: {_against(stack.score, alone)} for its best member. T shows the weights."
    search = found.searches[0]
    scores = _against(search.best.mean if search.best else None, search.before)
    return f"Tuned {search.model}: {scores} before. T shows the scores by parameter."


def _against(new: float | None, old: float | None) -> str:
    decimals = decimals_for([new, old])
    return f"{score(new, decimals)}, against {score(old, decimals)}"
