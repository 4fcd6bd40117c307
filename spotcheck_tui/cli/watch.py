"""Following a run from a command: progress on standard error, then the result and the exit code."""

import shlex
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli.shared import (
    EXIT_INTERRUPTED,
    EXIT_NOTHING_RANKED,
    console,
    print_json,
    print_page,
    tell,
)
from spotcheck_tui.render.ascii import AsciiOnly, wants_ascii
from spotcheck_tui.render.text import plain, score

if TYPE_CHECKING:
    from spotcheck.api.run import Run
    from spotcheck.ranking.leaderboard import Leaderboard

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_TO_STOP = 3


@contextmanager
def status(ascii_only: bool) -> Iterator[Callable[[RenderableType], None] | None]:
    """Gives a function that redraws a few passing lines, or None where standard error is a log."""
    errors = console(stderr=True)
    if not errors.is_interactive:
        yield None
        return
    wrap: Callable[[RenderableType], RenderableType] = (
        AsciiOnly if wants_ascii(ascii_only) else lambda part: part
    )
    with Live(console=errors, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda lines: live.update(wrap(lines), refresh=True)


def follow(run: "Run", ascii_only: bool, owns_run: bool = True) -> bool:
    """Show progress until the runner is done. False if interrupted, which stops a run that we own."""
    try:
        with status(ascii_only) as draw:
            run.wait(_drawer(draw) if draw else _logger())
    except KeyboardInterrupt:
        if owns_run:
            _ignore_interrupts(SECONDS_TO_STOP)
            run.stop_and_wait()
        return False
    return True


def _ignore_interrupts(seconds: float) -> None:
    """Stopping takes a moment and loses nothing, but the runner may have to wait for another program."""
    until = time.monotonic() + seconds

    def interrupt(*_: object) -> None:
        if time.monotonic() > until:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


def follow_and_print(
    run: "Run", top: int, as_json: bool, ascii_only: bool, owns_run: bool = True, metric: str | None = None
) -> int:
    was_followed = follow(run, ascii_only, owns_run)
    if metric and was_followed:
        run.compute_verdict(metric)
    board = run.board(metric)
    print_board(board, top, as_json, ascii_only)
    tell(way_back(run, board))
    if board.failure:
        raise SpotcheckError(board.failure)
    return exit_code(board) if was_followed and board.state == "finished" else EXIT_INTERRUPTED


def announce_detached(run: "Run", as_json: bool) -> int:
    board = run.board()
    if as_json:
        print_board(board, 0, True, False)
    else:
        print(plain(board.path))
    tell(way_back(run, board))
    return 0


def print_board(
    board: "Leaderboard", top: int, as_json: bool, ascii_only: bool, every_model: bool = False
) -> None:
    if as_json:
        from spotcheck.api.as_json import board_json

        print_json(board_json(board))
    else:
        from spotcheck_tui.render.summary import render_summary

        print_page(lambda width: render_summary(board, width, top, every_model), ascii_only)


def exit_code(board: "Leaderboard") -> int:
    return 0 if board.winner else EXIT_NOTHING_RANKED


def way_back(run: "Run", board: "Leaderboard") -> str:
    reference = shlex.quote(run.reference)
    return {
        "running": f"It is still running. To watch it: spotcheck attach {reference}",
        "stopped": f"Stopped; every finished fold is saved. To go on: spotcheck resume {reference}",
        "finished": f"Saved. To look into it: spotcheck attach {reference}",
    }[board.state]


def _leader(board: "Leaderboard") -> str:
    winner = board.winner
    return f"best so far: {plain(winner.name)}, {board.metric} {score(winner.mean)}" if winner else ""


def _drawer(draw: Callable[[RenderableType], None]) -> Callable[["Leaderboard"], None]:
    from spotcheck_tui.render.progress import progress_line

    errors = console(stderr=True)
    drawn: list[Text] = []

    def watch(board: "Leaderboard") -> None:
        lines = [progress_line(board, min(errors.width, 100) - 1), Text(_leader(board), no_wrap=True)]
        if lines != drawn:
            drawn[:] = lines
            draw(Group(*lines))

    return watch


def _logger() -> Callable[["Leaderboard"], None]:
    """A line when the lead changes, and now and then."""
    from spotcheck_tui.render.progress import progress_words

    last_leader, last_time = "", time.monotonic()

    def watch(board: "Leaderboard") -> None:
        nonlocal last_leader, last_time
        if _leader(board) != last_leader or time.monotonic() - last_time > SECONDS_BETWEEN_LOG_LINES:
            last_leader, last_time = _leader(board), time.monotonic()
            tell("; ".join(filter(None, [progress_words(board).replace(" · ", ", "), last_leader])))

    return watch
