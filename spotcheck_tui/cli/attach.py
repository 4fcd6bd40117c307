"""`spotcheck attach`"""

from dataclasses import replace
from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.open import has_terminal
from spotcheck_tui.cli.watch import follow_and_print
from spotcheck_tui.render.terminal.ascii import wants_ascii


@click.command(cls=cli.Command, short_help="Open a live or saved run in the app.", examples=["attach last"])
@cli.run_argument
@cli.engine_options("metric", "top", "plugin")
@cli.theme_option
@cli.json_option
@cli.ascii_option
def attach(reference: str, theme: str, as_json: bool, ascii_only: bool, **values: Any) -> int:
    """Open RUN in the app. With --json, or with no terminal, wait for it and print its leaderboard."""
    given, run = cli.to_options(None, values), open_run(reference)
    options = replace(run.options, top=given.top) if values["top"] else run.options
    run.leaderboard(given.metric)  # a wrong metric is refused before the screen opens
    if as_json or not has_terminal():
        return follow_and_print(run, options.top, as_json, ascii_only, owns_run=False, metric=given.metric)
    from spotcheck_tui.launch import run_app

    return run_app(options, wants_ascii(ascii_only), run, given.metric, theme)
