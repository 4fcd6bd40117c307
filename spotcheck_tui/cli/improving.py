"""What `tune` and `stack` have in common: following their step, and printing what it found."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import (
    EXIT_INTERRUPTED,
    EXIT_NOTHING_RANKED,
    page_width,
    print_json,
    print_page,
    tell,
)
from spotcheck_tui.cli.watch import announce_detached, exit_code, follow, way_back

if TYPE_CHECKING:
    from spotcheck.api.run import Run

SHOW_HELP = "Print what earlier tuning and stacking found, with no new fit."


def step_options(function: cli.Function) -> cli.Function:
    limits = cli.engine_options("workers", "timeout", "memory", "plugin", "top")
    show = cli.option("--show", is_flag=True, help=SHOW_HELP)
    return limits(show(cli.detach_option(cli.json_option(cli.ascii_option(function)))))


def improve(reference: str, flags: dict[str, Any], ask: Callable[["Run"], str]) -> int:
    """`ask` requests the step and gives its token."""
    from spotcheck.api.improvements import PendingStep

    options, run = cli.to_options(None, flags), open_run(reference)
    token, was_followed = None, True
    if not flags["show"]:
        run.detach, was_live = flags["detach"], run.is_live
        run.set_limits(options)
        token = ask(run)
        if flags["detach"]:
            return announce_detached(run, flags["as_json"])
        was_followed = follow(run, flags["ascii_only"], not was_live, PendingStep(run, token))
    problems = _print_result(
        run, token, flags["top"] or run.options.top, flags["as_json"], flags["ascii_only"]
    )
    leaderboard = run.leaderboard()
    tell("\n".join([*(problems if flags["as_json"] else ()), way_back(run, leaderboard)]))
    if leaderboard.failure:
        raise SpotcheckError(leaderboard.failure)
    if token and not (was_followed and leaderboard.state == "finished"):
        return EXIT_INTERRUPTED
    return EXIT_NOTHING_RANKED if token and problems else exit_code(leaderboard)


def _print_result(
    run: "Run", token: str | None, top: int, as_json: bool, ascii_only: bool
) -> tuple[str, ...]:
    from spotcheck.api.as_json import board_json
    from spotcheck.api.improvements import read_improvements
    from spotcheck_tui.pages.results import results_page
    from spotcheck_tui.pages.tuning import improvements_page

    leaderboard, found = run.leaderboard(), read_improvements(run, token)
    if as_json:
        print_json(board_json(leaderboard) | found.to_json())
    elif token:
        results = results_page(leaderboard, top, page_width(), with_checks=False)  # `run` has shown those
        print_page([*results, *improvements_page(found)], ascii_only)
    elif found.searches or found.stacks:
        print_page(improvements_page(found), ascii_only)
    else:
        tell("Nothing has been tuned or stacked in this run yet.")
    return found.problems
