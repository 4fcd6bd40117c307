"""`spotcheck [DATA]`"""

import sys
from typing import Any

import click

from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli.shared import GroupedCommand, ascii_option, data_argument, engine_options, to_options
from spotcheck_tui.render.ascii import wants_ascii


def has_terminal() -> bool:
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


@click.command("open", cls=GroupedCommand, short_help="Open the app; the same as naming no command.")
@data_argument
@engine_options()
@ascii_option
def open_app(data: str | None, ascii_only: bool, **values: Any) -> int:
    """Open the app, on DATA if it is given. The options preset its screens."""
    options = to_options(data, values)
    if not has_terminal() or data == "-":
        raise SpotcheckError(
            f"The app needs a terminal for keys and screen. Without one, use: {options.command_line()}"
        )
    from spotcheck_tui.app import run_app

    return run_app(options, wants_ascii(ascii_only))
