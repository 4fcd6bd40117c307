"""The code inside a Dask worker, which relays a run's files and jobs to that run's remote worker.

The remote worker is a process of its own, since a worker under a nanny may start no pool, and since neither a
plugin nor a table should stay in a worker that outlives the run.
"""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

POLL_SECONDS = 0.2
COMMAND = (sys.executable, "-P", "-c", "from spotcheck.execution.cluster.remote_worker import main; main()")
OPENING = -1  # the ticket of the remote worker's first reply

_relays: dict[str, "Relay"] = {}


class Relay:
    """One run's remote worker process, and the pipe to it."""

    def __init__(self, key: str, environment: dict[str, str], dask_worker: Any) -> None:
        self._key, self._worker = key, dask_worker
        self._pipe, far_end = Pipe()
        with far_end:
            self._process = subprocess.Popen(
                (*COMMAND, str(far_end.fileno())),
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | environment,
                start_new_session=True,  # Ctrl+C on the Dask worker closes the pipe, and this one tidies up
            )
        self._sending, self._lock = threading.Lock(), threading.Lock()
        self._pending: dict[int, Future[Any]] = {}
        self._cancelled: set[int] = set()
        self._is_open = True

    def send(self, *message: Any) -> None:
        with self._sending, suppress(OSError):  # `listen` notices a remote worker that has gone
            self._pipe.send(message)

    def request(self, ticket: int, *message: Any) -> Any:
        """Send a message and return its reply, or None if the job is cancelled or the process is gone."""
        with self._sending:  # held throughout, or a cancellation could overtake its job
            with self._lock:
                if not self._is_open or ticket in self._cancelled:
                    return None
                reply = self._pending[ticket] = Future()
            with suppress(OSError):
                self._pipe.send(message)
        return reply.result()

    def cancel(self, ticket: int) -> None:
        with self._lock:
            self._cancelled.add(ticket)
        self.send("cancel", ticket)
        self._resolve(ticket, None)

    def listen(self) -> None:
        """Deliver replies until the run or the process ends, and then clean up."""
        with suppress(EOFError, OSError):
            while self._is_wanted():
                if self._pipe.poll(POLL_SECONDS):
                    self._resolve(*self._pipe.recv())
        del _relays[self._key]
        with self._lock:
            self._is_open = False
        for ticket in list(self._pending):
            self._resolve(ticket, None)
        with self._sending:
            self._pipe.close()
        self._process.wait()

    def _is_wanted(self) -> bool:
        # The scheduler drops the key however the runner ends. A closing worker would wait for our fits.
        return self._key in self._worker.data and self._worker.status.name not in ("closing", "closed")

    def _resolve(self, ticket: int, value: Any) -> None:
        with self._lock:
            reply = self._pending.pop(ticket, None)
        if reply:
            reply.set_result(value)


# Dask calls the coroutines on the worker's event loop, which must never wait.
# `keys` gives the run's key on each worker.


async def start(keys: dict[str, str], environment: dict[str, str], dask_worker: Any) -> None:
    key = keys[dask_worker.address]
    relay = _relays[key] = await asyncio.to_thread(Relay, key, environment, dask_worker)
    threading.Thread(target=relay.listen, daemon=True).start()


async def append(keys: dict[str, str], name: str, piece: bytes, dask_worker: Any) -> None:
    if relay := _relays.get(keys[dask_worker.address]):
        await asyncio.to_thread(relay.send, "append", name, piece)


async def open_workers(key: str, settings: dict[str, Any], dask_worker: Any) -> tuple[int, int] | str | None:
    """Start the remote pool. Return its number of workers and the bytes for each, or why it has none."""
    if not (relay := _relays.get(key)):
        return None
    share = {"threads": dask_worker.state.nthreads, "most_bytes": dask_worker.memory_manager.memory_limit}
    return await asyncio.to_thread(relay.request, OPENING, "open", settings | share)


async def cancel(key: str, ticket: int) -> None:
    if relay := _relays.get(key):
        await asyncio.to_thread(relay.cancel, ticket)


def run_job(key: str, ticket: int, job: bytes, timeout: float) -> bytes | None:
    """Run a job on the remote worker. As a Dask task, it takes one of the worker's threads like any other."""
    relay = _relays.get(key)
    return relay.request(ticket, "submit", ticket, job, timeout) if relay else None
