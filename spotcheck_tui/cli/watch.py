"""Following a run from a command: progress on standard error, then the result and the exit code."""

import shlex
import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli.output import (
    EXIT_INTERRUPTED,
    EXIT_NOTHING_RANKED,
    page_width,
    print_json,
    print_page,
    status,
    tell,
)
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.text import capitalised, plain, score

if TYPE_CHECKING:
    from spotcheck.api.improvements import PendingStep
    from spotcheck.api.leaderboard import Leaderboard
    from spotcheck.api.run import Run
    from spotcheck_tui.render.blocks import Block

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_TO_STOP = 3


def follow(run: "Run", ascii_only: bool, owns_run: bool = True, step: "PendingStep | None" = None) -> bool:
    """Show progress until the runner is done. False if interrupted, which stops a run that we own."""
    try:
        from spotcheck_tui.pages.progress import run_progress

        def passing(now: "Leaderboard") -> "list[Block]":
            if step and (found := step.so_far()).searches:
                from spotcheck_tui.pages.tuning import live_page

                return live_page(found, run_progress(now))[:2]
            return [run_progress(now), Words(_leader(now))]

        with status(ascii_only) as draw:
            run.wait((lambda now: draw(*passing(now))) if draw else _logger())
    except KeyboardInterrupt:
        if owns_run:
            _ignore_interrupts(SECONDS_TO_STOP)
            run.stop_and_wait()
        return False
    return True


def follow_and_print(
    run: "Run", top: int, as_json: bool, ascii_only: bool, owns_run: bool = True, metric: str | None = None
) -> int:
    was_followed = follow(run, ascii_only, owns_run)
    if metric and was_followed:
        run.compute_expected_score(metric)
    leaderboard = run.leaderboard(metric)
    print_leaderboard(run, leaderboard, top, as_json, ascii_only)
    tell(way_back(run, leaderboard))
    if leaderboard.failure:
        raise SpotcheckError(leaderboard.failure)
    return exit_code(leaderboard) if was_followed and leaderboard.state == "finished" else EXIT_INTERRUPTED


def announce_detached(run: "Run", as_json: bool) -> int:
    leaderboard = run.leaderboard()
    if as_json:
        print_leaderboard(run, leaderboard, 0, True, False)
    else:
        print(plain(leaderboard.path))
    tell(way_back(run, leaderboard))
    return 0


def print_leaderboard(
    run: "Run",
    leaderboard: "Leaderboard",
    top: int,
    as_json: bool,
    ascii_only: bool,
    every_model: bool = False,
) -> None:
    from spotcheck.api.as_json import board_json
    from spotcheck.api.diff import diff_from_earlier
    from spotcheck.api.next_steps import next_steps
    from spotcheck_tui.pages.next_steps import change_sentence, steps_page
    from spotcheck_tui.pages.results import results_page

    steps = next_steps(run, leaderboard)
    if as_json:
        print_json(board_json(leaderboard) | {"next_steps": [step.as_json for step in steps]})
    else:
        diff = leaderboard.state == "finished" and diff_from_earlier(run, leaderboard.metric)
        results = results_page(leaderboard, top, page_width(), every_model)
        print_page([*results, *(change_sentence(diff) if diff else ()), *steps_page(steps)], ascii_only)


def exit_code(leaderboard: "Leaderboard") -> int:
    return 0 if leaderboard.winner else EXIT_NOTHING_RANKED


def way_back(run: "Run", leaderboard: "Leaderboard") -> str:
    reference = shlex.quote(run.reference)
    return {
        "running": f"The run is still running. To watch it: spotcheck attach {reference}",
        "stopped": f"The run is stopped and saved. To go on: spotcheck resume {reference}",
        "finished": f"The run is saved. To look into it: spotcheck attach {reference}",
    }[leaderboard.state]


def _ignore_interrupts(seconds: float) -> None:
    """Stopping takes a moment and loses nothing, but the runner may have to wait for another program."""
    until = time.monotonic() + seconds

    def interrupt(*_: object) -> None:
        if time.monotonic() > until:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


def _leader(leaderboard: "Leaderboard") -> str:
    if (best := leaderboard.best) is None:
        return ""
    return f"Best so far: {best.title}, with {leaderboard.ranked_by.title} {score(best.mean)}."


def _logger() -> Callable[["Leaderboard"], None]:
    """A line when the lead changes, and now and then."""
    from spotcheck_tui.pages.progress import progress_words

    last_leader, last_time = "", time.monotonic()

    def watch(leaderboard: "Leaderboard") -> None:
        nonlocal last_leader, last_time
        if _leader(leaderboard) != last_leader or time.monotonic() - last_time > SECONDS_BETWEEN_LOG_LINES:
            last_leader, last_time = _leader(leaderboard), time.monotonic()
            tell(plain(f"{capitalised(progress_words(leaderboard))}. {last_leader}".strip()))

    return watch
