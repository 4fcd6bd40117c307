"""Running the app in a terminal, and leaving that terminal in order."""

import asyncio
import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from spotcheck.options import Options
from spotcheck_tui.app import SpotcheckApp
from spotcheck_tui.notices import notices_to
from spotcheck_tui.render.terminal.ascii import to_ascii
from spotcheck_tui.render.text import plain

if TYPE_CHECKING:
    from spotcheck.api.run import Run

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


def run_app(
    options: Options,
    ascii_only: bool,
    run: "Run | None" = None,
    metric: str | None = None,
    theme: str = "dark",
) -> int:
    app, loop = SpotcheckApp(options, ascii_only, run, metric, theme), asyncio.new_event_loop()
    for number in ENDING_SIGNALS:
        loop.add_signal_handler(number, _end, app, number)
    # Without the mouse, the terminal's own selection copies text, also over SSH.
    with notices_to(lambda notice: app.call_later(app.notify, notice, severity="warning")):
        app.run(mouse=False, loop=loop)
    with suppress(OSError):  # the terminal may be gone
        for line in parting_words(app):
            print(to_ascii(line) if ascii_only else line, file=sys.stderr)
    return app.return_code or 0


def parting_words(app: SpotcheckApp) -> list[str]:
    """How to get back to each run that was left unfinished, and to choices that were never run."""
    lines = []
    if app.draft and app.draft.can_undo and not app.draft.is_started:
        lines += ["To go on with your choices:", f"  {plain(app.draft.options.command_line('open'))}"]
    for run, leaderboard in app.watched_leaderboards().items():
        name, reference = plain(leaderboard.name), plain(shlex.quote(run.reference))
        if run in app.stopped or leaderboard.state == "stopped":
            lines += [f"{name} is stopped. To go on with it:", f"  spotcheck resume {reference}"]
        elif leaderboard.state == "running":
            lines += [f"{name} is still running. To watch it:", f"  spotcheck attach {reference}"]
    return lines


def _end(app: SpotcheckApp, number: int) -> None:
    if number == signal.SIGHUP and not os.isatty(1):
        # Writing to a terminal that has hung up raises, which would spoil the shutdown.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
    app.exit(return_code=128 + number)
