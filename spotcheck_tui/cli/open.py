"""`spotcheck [DATA]`"""

import os
import sys
from typing import Any

import click

from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli import options as cli
from spotcheck_tui.render.terminal.ascii import wants_ascii


def has_terminal() -> bool:
    """One that can show the app."""
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)) and not _is_dumb()


def _is_dumb() -> bool:
    return os.environ.get("TERM", "").lower() in ("dumb", "unknown")


@click.command(
    "open",
    cls=cli.Command,
    short_help="Open the app. This is the same as naming no command.",
    examples=["sample:wine", "sample:churn --target churned --theme light"],
    common=["target", "preset", "metric", "theme", "ascii_only"],
)
@cli.data_argument
@cli.engine_options()
@cli.theme_option
@cli.ascii_option
def open_app(data: str | None, theme: str, ascii_only: bool, **values: Any) -> int:
    """Open the app, on DATA if it is given. Any options fill in its screens."""
    options = cli.to_options(data, values)
    if not has_terminal() or data == "-":
        need = (
            f"that can move its cursor, and TERM is {os.environ['TERM']}"
            if _is_dumb()
            else "for keys and screen"
        )
        raise SpotcheckError(f"The app needs a terminal {need}. Without one, use: {options.command_line()}")
    from spotcheck_tui.launch import run_app

    return run_app(options, wants_ascii(ascii_only), theme=theme)
