"""What `tune` and `stack` have in common: following their step, and printing what it found."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from rich.console import Group
from rich.text import Text

from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.cli.shared import EXIT_INTERRUPTED, EXIT_NOTHING_RANKED, print_json, print_page, tell
from spotcheck_tui.cli.watch import announce_detached, exit_code, follow, way_back

if TYPE_CHECKING:
    from spotcheck.api.run import Run

show_option = click.option(
    "--show", is_flag=True, help="Print what earlier tuning and stacking found, with no new fit."
)


def improve(reference: str, options: Options, flags: dict[str, Any], ask: Callable[["Run"], str]) -> int:
    """`ask` requests the step and gives its token."""
    run = open_run(reference)
    token, was_followed = None, True
    if not flags["show"]:
        run.detach, was_live = flags["detach"], run.is_live
        run.set_limits(options)
        token = ask(run)
        if flags["detach"]:
            return announce_detached(run, flags["as_json"])
        was_followed = follow(run, flags["ascii_only"], owns_run=not was_live)
    problems = _print_result(
        run, token, flags["top"] or run.options.top, flags["as_json"], flags["ascii_only"]
    )
    board = run.board()
    tell("\n".join([*(problems if flags["as_json"] else ()), way_back(run, board)]))
    if board.failure:
        raise SpotcheckError(board.failure)
    if token and not (was_followed and board.state == "finished"):
        return EXIT_INTERRUPTED
    return EXIT_NOTHING_RANKED if token and problems else exit_code(board)


def _print_result(
    run: "Run", token: str | None, top: int, as_json: bool, ascii_only: bool
) -> tuple[str, ...]:
    from spotcheck.api.as_json import board_json
    from spotcheck.api.improve import read_improvements
    from spotcheck_tui.render.improvements import render_improvements
    from spotcheck_tui.render.summary import render_summary

    board, found = run.board(), read_improvements(run, token)
    if as_json:
        print_json(board_json(board) | found.to_json())
    elif token:
        print_page(
            lambda w: Group(render_summary(board, w, top), Text(), render_improvements(found, w)), ascii_only
        )
    elif found.searches or found.stacks:
        print_page(lambda width: render_improvements(found, width), ascii_only)
    else:
        tell("Nothing has been tuned or stacked in this run yet.")
    return found.problems
