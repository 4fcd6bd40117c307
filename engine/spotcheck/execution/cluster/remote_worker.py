"""A run's process on a cluster's machine: a local pool that is controlled through a pipe."""

import pickle
import queue
import signal
import sys
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spotcheck.errors import SpotcheckError
from spotcheck.execution.cluster.relay import OPENING
from spotcheck.execution.forkserver import start_fork_server
from spotcheck.system.temporary import scratch_folder

if TYPE_CHECKING:
    from spotcheck.execution.local_pool import LocalPool
    from spotcheck.fitting.cache import FoldCache


@dataclass(frozen=True)
class PickledJob:
    """A job that is unpickled in its worker, so that a job or result that cannot be pickled fails alone."""

    job: bytes

    def run(self, cache: "FoldCache") -> bytes:
        return pickle.dumps(pickle.loads(self.job).run(cache))


def main() -> None:
    """Receive the run's files, and then run its jobs until the pipe closes."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))  # unwinding removes the table
    pipe = Connection(int(sys.argv[1]))
    start_fork_server()
    with suppress(EOFError, ConnectionError), scratch_folder() as scratch:
        try:
            pool = _open(pipe, scratch)
        except SpotcheckError as error:
            pipe.send((OPENING, str(error)))
            return
        with closing(pool):
            pipe.send((OPENING, (pool.limits.workers, pool.limits.worker_bytes)))
            _serve(pipe, pool)


def _open(pipe: Connection, scratch: Path) -> "LocalPool":
    from spotcheck.catalog.plugins import load_plugins
    from spotcheck.execution.local_pool import LocalPool
    from spotcheck.execution.pool import shared_limits

    settings = _receive_files(pipe, scratch)
    load_plugins(str(scratch / name) for name in settings.pop("plugins"))
    return LocalPool(None, scratch, shared_limits(**settings))


def _receive_files(pipe: Connection, scratch: Path) -> dict[str, Any]:
    """Write the files that arrive in pieces, and return the settings that follow the last piece."""
    write_error = None
    while (message := pipe.recv())[0] == "append":
        _, name, piece = message
        try:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            with (scratch / name).open("ab") as file:
                file.write(piece)
        except OSError as error:
            write_error = error.strerror
    if write_error:
        raise SpotcheckError(
            f"Cannot write the table in {scratch.parent}: {write_error}. Make room there, or set TMPDIR."
        )
    return message[1]


def _serve(pipe: Connection, pool: "LocalPool") -> None:
    messages: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, messages, pool), daemon=True).start()
    running: set[int] = set()
    while True:
        while not messages.empty():
            match messages.get():
                case ("submit", ticket, job, timeout):
                    running.add(ticket)
                    pool.submit(ticket, PickledJob(job), timeout)
                case ("cancel", ticket) if ticket in running:
                    running.remove(ticket)
                    pool.cancel(ticket)
                case ("close",):
                    return
        for ticket, result in pool.collect(1.0):
            running.remove(ticket)
            pipe.send((ticket, result if isinstance(result, bytes) else pickle.dumps(result)))  # or a Failure


def _listen(pipe: Connection, messages: queue.SimpleQueue[tuple[Any, ...]], pool: "LocalPool") -> None:
    with suppress(EOFError, OSError):
        while True:
            messages.put(pipe.recv())
            pool.wake()
    messages.put(("close",))
