"""Wires the screens together, and starts and ends the app."""

import asyncio
import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from spotcheck.options import Options
from spotcheck_tui.notices import notices_to
from spotcheck_tui.render.ascii import to_ascii
from spotcheck_tui.render.text import plain
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.widgets.shell import Shell

if TYPE_CHECKING:
    from spotcheck.api.run import Run

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


class SpotcheckApp(Shell):
    """Opens on the Data screen, on a run's results, or on the screen that it is given."""

    def __init__(
        self,
        options: Options | None = None,
        ascii_only: bool = False,
        run: "Run | None" = None,
        metric: str | None = None,
        screen: BaseScreen | None = None,
    ) -> None:
        super().__init__(ascii_only)
        self._opening = screen or _first_screen(options or Options(), run, metric)

    def on_mount(self) -> None:
        self.push_screen(self._opening)
        if not self.is_headless:
            for number in ENDING_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, self._end, number)

    def _end(self, number: int) -> None:
        if number == signal.SIGHUP and not os.isatty(1):
            _write_nowhere()
        self.exit(return_code=128 + number)


def run_app(options: Options, ascii_only: bool, run: "Run | None" = None, metric: str | None = None) -> int:
    app = SpotcheckApp(options, ascii_only, run, metric)
    # Without the mouse, the terminal's own selection copies text, also over SSH.
    with notices_to(lambda notice: app.call_later(app.notify, notice, severity="warning")):
        app.run(mouse=False)
    with suppress(OSError):  # the terminal may be gone
        for line in parting_words(app):
            print(to_ascii(line) if ascii_only else line, file=sys.stderr)
    return app.return_code or 0


def parting_words(app: Shell) -> list[str]:
    """How to get back to each run that was left unfinished."""
    lines = []
    for run, board in app.watched_boards().items():
        reference = plain(shlex.quote(run.reference))
        if run in app.stopped or board.state == "stopped":
            lines += [f"{plain(board.name)} is stopped. To go on with it:", f"  spotcheck resume {reference}"]
        elif board.state == "running":
            lines += [
                f"{plain(board.name)} is still running. To watch it:",
                f"  spotcheck attach {reference}",
            ]
    return lines


def _first_screen(options: Options, run: "Run | None", metric: str | None) -> BaseScreen:
    # Imported here: the results need numpy, which the Data screen must not wait for.
    if run is not None:
        from spotcheck_tui.screens.results import ResultsScreen

        return ResultsScreen(run, metric, options.top)
    from spotcheck_tui.screens.data import DataScreen

    return DataScreen(options)


def _write_nowhere() -> None:
    """Writing to a terminal that has hung up raises, which would spoil the shutdown."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
