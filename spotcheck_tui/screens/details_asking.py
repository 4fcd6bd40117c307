"""A screen that holds a question about some models, and keeps its answer current."""

from dataclasses import replace
from typing import Any

from textual.timer import Timer

from spotcheck.analysis.plot_data import PlotRequest
from spotcheck.analysis.plots import PLOTS, Plot
from spotcheck.api.inspection import ExtraFits, FitsNeeded, Inspection, PlotResult
from spotcheck.api.run import Run
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Progress
from spotcheck_tui.screens.base import BaseScreen

POLL_SECONDS = 0.4
ROWS_READ = 50


class AskingScreen(BaseScreen):
    """A subclass gives `show`, which is called whenever the answer, the refusal or the progress changes."""

    def __init__(self, run: Run, board: Leaderboard, question: PlotRequest) -> None:
        super().__init__()
        self.run, self.board, self.inspection = run, board, Inspection(run)
        self.question = replace(question, metric=board.metric, top=ROWS_READ)
        self.answer: PlotResult | None = None
        self.refusal: SpotcheckError | None = None
        self.fits: dict[str, ExtraFits | None] = {}  # by plot; None while they are being asked for
        self.progress: dict[str, Progress] = {}
        self._timer: Timer | None = None

    @property
    def plot(self) -> Plot:
        return PLOTS[self.question.plot]

    @property
    def asked(self) -> PlotRequest:
        """The question, less the settings that belong to other plots."""
        unused = {"label", "by", "param", "threshold"} - set(self.plot.settings)
        on_holdout = self.question.on_holdout and self.plot.takes_holdout
        return replace(self.question, on_holdout=on_holdout, **dict.fromkeys(unused))  # type: ignore[arg-type]

    def show(self) -> None:
        raise NotImplementedError

    def ask(self, **changes: Any) -> None:
        if changes.get("plot", self.question.plot) != self.question.plot:
            self.answer = self.refusal = None
        self.question = replace(self.question, **changes)
        asked = self.asked
        self.background(lambda: self.inspection.answer(asked), self._take, self._refuse, group="answer")
        self.show()

    def start_fits(self) -> None:
        assert isinstance(self.refusal, FitsNeeded)
        name, wanted = self.plot.name, self.refusal.wanted
        self.fits[name], self.progress[name] = None, Progress(stage="starting")

        def started(fits: ExtraFits) -> None:
            self.fits[name] = fits
            self.look_again()

        self.background(lambda: ExtraFits(self.run, wanted), started, lambda error: self._ended(name, error))
        self.show()

    def look_again(self) -> None:
        """Soon, while fits or the run itself are under way."""
        if self._timer is not None:
            self._timer.stop()
        if self.fits or self.board.state == "running":
            self._timer = self.set_timer(
                POLL_SECONDS, lambda: self.background(self._look, self._seen, self._refuse, "look")
            )

    def _look(self) -> tuple[Leaderboard, dict[str, Progress | Exception | None]]:
        states: dict[str, Progress | Exception | None] = {}
        for name, fits in list(self.fits.items()):
            try:
                states[name] = fits.progress() if fits else Progress(stage="starting")
            except (SpotcheckError, Cancelled) as error:
                states[name] = error
        return self.run.board(self.board.metric), states

    def _seen(self, seen: tuple[Leaderboard, dict[str, Progress | Exception | None]]) -> None:
        before, (self.board, states) = self.board, seen
        for name, state in states.items():
            if not isinstance(state, Progress):
                self._ended(name, state)
            elif state != self.progress.get(name):
                self.progress[name] = state
                self.show()
        if self._standing(before) != self._standing(self.board):
            self.ask()
        self.look_again()

    def _standing(self, board: Leaderboard) -> list[object]:
        names = self.question.models
        return [row for row in board.rows if row.name in names or (row.rank and not names)]

    def _ended(self, name: str, error: Exception | None) -> None:
        self.fits.pop(name, None)
        self.progress.pop(name, None)
        if isinstance(error, SpotcheckError):
            self.shell.show_error(error)
        elif error:
            self.say("Cancelled.")
        self.ask()

    def _take(self, answer: PlotResult) -> None:
        if answer != self.answer or self.refusal:
            self.answer, self.refusal = answer, None
            self.show()

    def _refuse(self, error: SpotcheckError) -> None:
        self.answer, self.refusal = None, error
        self.show()
