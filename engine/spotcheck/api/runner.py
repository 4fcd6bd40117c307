"""The runner process's entry. Its top stays light, so that the fork server starts at once."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from spotcheck.errors import SpotcheckError
from spotcheck.execution.forkserver import start_fork_server


def main() -> None:
    # Workers must inherit neither pipe: what they print goes nowhere.
    orders, viewer = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(nowhere, descriptor)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        start_fork_server()
        from spotcheck.api.serve import serve

        if line := orders.readline():
            order = json.loads(line)
            viewer_ends = threading.Thread(target=orders.read, daemon=True)
            viewer_ends.start()

            def should_stop() -> bool:
                return bool(signals) or not (order["detach"] or viewer_ends.is_alive())

            serve(Path(order["path"]), order["began"], order["plugins"], should_stop)
    except Exception as error:
        text = str(error) if isinstance(error, SpotcheckError) else f"The runner failed: {error!r}"
        with suppress(OSError):
            print(" ".join(text.split()), file=viewer, flush=True)
        sys.exit(1)
