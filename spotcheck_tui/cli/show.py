"""`spotcheck show`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli.shared import (
    ascii_option,
    engine_options,
    json_option,
    print_page,
    run_argument,
    tell,
    to_options,
)
from spotcheck_tui.cli.watch import exit_code, print_board, way_back
from spotcheck_tui.render.text import plain_lines


@click.command(short_help="Print a run's board.")
@run_argument
@engine_options("metric", "top", "plugin")
@click.option("--all", "every_model", is_flag=True, help="Every model, not one row a family.")
@click.option(
    "--log", "show_log", is_flag=True, help="The command, the library versions and the runner's log."
)
@json_option
@ascii_option
def show(
    reference: str, every_model: bool, show_log: bool, as_json: bool, ascii_only: bool, **values: Any
) -> int:
    """Print the board of RUN as it stands. --metric ranks it anew with no new fit."""
    options, run = to_options(None, values), open_run(reference)
    if show_log:
        versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
        click.echo(plain_lines(f"{run.command}\n{versions}\n\n{run.log()}"))
        return 0
    if not run.is_live:
        run.compute_verdict(options.metric)
    board = run.board(options.metric)
    top = values["top"] or (len(board.rows) if every_model else run.options.top)
    print_board(board, top, as_json, ascii_only, every_model)
    if board.progress.fitting and not as_json:
        from spotcheck_tui.render.progress import render_workers

        click.echo()
        print_page(lambda width: render_workers(board), ascii_only)
    if board.state != "finished":
        tell(way_back(run, board))
    return exit_code(board)
