"""The entry point of the runner process. Its imports are light, so that the fork server starts at once."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress

from spotcheck.execution.forkserver import start_fork_server
from spotcheck.runner.process import failure_message


def main() -> None:
    """Read one task from standard input, serve it, and write its output or failure to standard output."""
    # Workers must inherit neither pipe, so their standard streams go to the null device.
    tasks, viewer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    devnull = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(devnull, descriptor)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    output, failure = None, None
    try:
        start_fork_server()
        gc.disable()  # as in the fork server's preload
        from spotcheck.runner.serve import serve

        gc.freeze()
        gc.enable()
        if tasks.peek():
            task = pickle.load(tasks)
            viewer_ends = threading.Thread(target=os.read, args=(tasks.fileno(), 1), daemon=True)
            viewer_ends.start()
            output = serve(
                task, lambda is_detached: bool(signals) or not (is_detached or viewer_ends.is_alive())
            )
    except Exception as error:
        failure = " ".join(failure_message(error).split())
    with suppress(OSError), viewer:
        pickle.dump((output, failure), viewer)
    sys.exit(1 if failure else 0)
