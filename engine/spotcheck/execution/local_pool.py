"""The pool of worker processes on this machine."""

import os
import queue
import signal
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import psutil
from pebble import ProcessExpired, ProcessPool

from spotcheck.catalog.plugins import plugin_sources
from spotcheck.errors import SpotcheckError
from spotcheck.execution import worker
from spotcheck.execution.forkserver import start_fork_server
from spotcheck.execution.pool import GIGABYTE, Limits, PoolLost
from spotcheck.fitting.cache import WorkerData
from spotcheck.fitting.jobs import Failure, Job

SECONDS_BETWEEN_MEMORY_CHECKS = 0.1
NO_TICKET = -1


class Worker:
    """One worker in a pebble pool of its own, so that its death, at any moment, touches no other."""

    def __init__(self, scratch: Path) -> None:
        context: Any = start_fork_server()
        self.pid = context.RawValue("i", 0)
        self.pool = ProcessPool(
            1, initializer=worker.start, initargs=(scratch, plugin_sources(), self.pid), context=context
        )

    def private_bytes(self) -> int:
        """Return the worker's resident memory, without the mapped folds that it shares with others."""
        try:
            memory = psutil.Process(self.pid.value).memory_info()
        except psutil.Error:
            return 0
        return memory.rss - getattr(memory, "shared", 0)

    def close(self, is_alive: bool = True) -> None:
        self.pool.stop()
        if is_alive and self.pid.value:
            with suppress(ProcessLookupError):
                os.kill(self.pid.value, signal.SIGKILL)
        threading.Thread(target=self.pool.join).start()


def save_table(table: WorkerData, scratch: Path) -> None:
    """Write the workers' data to `scratch`, from where each of them maps it."""
    try:
        joblib.dump(table, scratch / worker.TABLE_FILE)
    except OSError as error:
        raise SpotcheckError(
            f"Cannot write the workers' copy of the table in {scratch.parent}: {error.strerror}. "
            "Make room there, or set TMPDIR, then resume."
        ) from error


class LocalPool:
    """A `Pool` of processes on this machine, which kills any that exceeds its time or memory."""

    def __init__(self, table: WorkerData | None, scratch: Path, limits: Limits) -> None:
        """Save `table` in `scratch` for the workers. If it is None, `scratch` must hold it already."""
        if table is not None:
            save_table(table, scratch)
        self.scratch, self.limits, self.cores = scratch, limits, limits.cores
        self._idle: list[Worker] = []
        self._busy: dict[int, tuple[Worker, float]] = {}
        self._ended: queue.SimpleQueue[tuple[int, Future[Any]]] = queue.SimpleQueue()
        self._memory_checked = 0.0

    @property
    def capacity(self) -> int:
        return self.limits.workers

    def submit(self, ticket: int, job: Job, timeout: float) -> None:
        while self._idle and not self._idle[-1].pool.active:
            self._idle.pop().close(is_alive=False)
        process = self._idle.pop() if self._idle else Worker(self.scratch)
        self._busy[ticket] = (process, timeout)
        future = process.pool.schedule(worker.run, (job,), timeout=timeout)
        future.add_done_callback(lambda ended: self._ended.put((ticket, ended)))

    def collect(self, seconds: float) -> list[tuple[int, Any]]:
        ended = []
        with suppress(queue.Empty):
            ended.append(self._ended.get(timeout=min(seconds, SECONDS_BETWEEN_MEMORY_CHECKS)))
            while True:
                ended.append(self._ended.get_nowait())
        results = [(ticket, self._result(ticket, future)) for ticket, future in ended if ticket in self._busy]
        return results + self._kill_oversized()

    def wake(self) -> None:
        """Make a waiting `collect` return now. Any thread may call this."""
        self._ended.put((NO_TICKET, Future()))

    def cancel(self, ticket: int) -> None:
        self._busy.pop(ticket)[0].close()

    def close(self) -> None:
        for ticket in list(self._busy):
            self.cancel(ticket)
        while self._idle:
            self._idle.pop().close()

    def _result(self, ticket: int, future: Future[Any]) -> Any:
        process, timeout = self._busy.pop(ticket)
        error = future.exception()
        if error is None:
            self._idle.append(process)
            return future.result()
        process.close(is_alive=isinstance(error, PoolLost))
        if isinstance(error, PoolLost):
            raise error
        if isinstance(error, TimeoutError):
            return Failure.timeout(timeout)
        return Failure("crash", _crash_reason(error))

    def _kill_oversized(self) -> list[tuple[int, Any]]:
        if time.monotonic() - self._memory_checked < SECONDS_BETWEEN_MEMORY_CHECKS:
            return []
        self._memory_checked, limit = time.monotonic(), self.limits.worker_bytes
        oversized = [ticket for ticket, (process, _) in self._busy.items() if process.private_bytes() > limit]
        for ticket in oversized:
            self.cancel(ticket)
        reason = f"needed over {limit / GIGABYTE:.3g} GB of memory; --memory raises the limit"
        return [(ticket, Failure("memory", reason)) for ticket in oversized]


def _crash_reason(error: BaseException) -> str:
    if not isinstance(error, ProcessExpired):
        return f"its worker was lost: {error}"
    if error.exitcode == -signal.SIGKILL:
        return "its process was killed, most likely for lack of memory"
    how = signal.strsignal(-error.exitcode) if error.exitcode < 0 else f"exit code {error.exitcode}"
    return f"crashed its process ({how})"
