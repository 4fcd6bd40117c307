"""A screen that follows a run: it reads the board in a thread, twice a second."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.timer import Timer

from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck_tui.screens.base import BaseScreen

if TYPE_CHECKING:
    from spotcheck.api.run import Run

LIVE_SECONDS = 0.5  # a change of layout is drawn in two steps, so this keeps to four redraws a second
IDLE_SECONDS = 1.0  # another viewer may resume the run


class WatchingScreen(BaseScreen):
    """A subclass gives `show_board`, which is called whenever the board or `trouble` changes."""

    def __init__(self, run: "Run", metric: str | None = None) -> None:
        super().__init__()
        self.run, self.metric = run, metric
        self.board: Leaderboard | None = None
        self.trouble: str | None = None  # why the board on the screen may be out of date
        self.judging = False
        self._judged: set[tuple[str, int]] = set()
        self._next_read: Timer | None = None

    def show_board(self) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.shell.watched.append(self.run)
        self.read_board()

    def read_board(self) -> None:
        if self._next_read is not None:
            self._next_read.stop()
        metric = self.metric
        self.background(lambda: self.run.board(metric), self._take_board, self._take_trouble, group="board")

    def switch_metric(self, metric: str) -> None:
        """The old metric stays if the run refuses the new one."""

        def switch(board: Leaderboard) -> None:
            self.metric = board.metric
            self.read_board()

        self.background(lambda: self.run.board(metric), switch, group="metric")

    def request(self, change: Callable[[], object], message: str) -> None:
        """Asks something of the run without holding up the keys."""

        def confirm(_: object) -> None:
            self.say(message)
            self.read_board()

        self.background(change, confirm)

    def _take_board(self, board: Leaderboard) -> None:
        if board != self.board or self.trouble:
            self.board, self.trouble = board, None
            self._judge(board)
            self.show_board()
        self._read_again(LIVE_SECONDS if board.state == "running" else IDLE_SECONDS)

    def _take_trouble(self, error: SpotcheckError) -> None:
        if str(error) != self.trouble:
            self.trouble = str(error)
            self.show_board()
        self._read_again(IDLE_SECONDS)

    def _read_again(self, seconds: float) -> None:
        self._next_read = self.set_timer(seconds, self.read_board)

    def _judge(self, board: Leaderboard) -> None:
        """A runner works out the expected score under the run's own metric only."""
        asked = (board.metric, board.progress.done)
        if board.state == "running" or board.expected or not board.winner or asked in self._judged:
            return
        self._judged.add(asked)
        self.judging = True
        self.background(
            lambda: self.run.compute_verdict(board.metric), self._judged_it, self._not_judged, group="judge"
        )

    def _judged_it(self, _: object) -> None:
        self.judging = False
        self.show_board()
        self.read_board()

    def _not_judged(self, error: SpotcheckError) -> None:
        self._judged_it(None)
        self.say(str(error), warning=True)
