"""The pool of workers on a Dask cluster."""

import asyncio
import pickle
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from spotcheck.catalog.plugins import plugin_sources
from spotcheck.execution.cluster.connection import DaskCluster
from spotcheck.execution.cluster.dispatcher import Dispatcher
from spotcheck.execution.cluster.worker_client import Payload
from spotcheck.execution.local_pool import save_table
from spotcheck.execution.worker import TABLE_FILE
from spotcheck.fitting.cache import WorkerData
from spotcheck.fitting.jobs import Failure, Job
from spotcheck.options import Options


def pack(table: WorkerData, scratch: Path, options: Options, environment: dict[str, str]) -> Payload:
    """Write the table and the plugins to `scratch`, and return the payload for the workers.

    The files stay for the whole run, so that a worker that joins late gets the same ones.
    """
    save_table(table, scratch)
    plugins = []
    for number, (path, source) in enumerate(plugin_sources().items()):
        plugins.append(f"plugin-{number}/{Path(path).name}")
        (scratch / plugins[-1]).parent.mkdir()
        (scratch / plugins[-1]).write_bytes(source)
    settings = {"plugins": plugins, "memory": options.memory, "table_bytes": table.input_bytes}
    return Payload(scratch, [TABLE_FILE, *plugins], settings, environment)


class ClusterPool:
    """A `Pool` on a Dask cluster. All communication is on a thread of its own, so the runner never blocks."""

    def __init__(
        self, cluster: DaskCluster, payload: Payload, max_jobs: int | None, log: Callable[[str], None]
    ) -> None:
        """Connect to the cluster and check it. `log` is only ever called on the caller's thread."""
        self._max_jobs, self._log = max_jobs, log
        self._running: dict[int, Future[bytes | Failure]] = {}
        self._ended: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._log_lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._error: Exception | None = None
        self._ready = threading.Event()
        serving = self._serve(cluster, payload)
        self._thread = threading.Thread(target=asyncio.run, args=(serving,), daemon=True)
        self._thread.start()
        self._ready.wait()
        if self._error:
            self._thread.join()
            raise self._error

    @property
    def cores(self) -> int:
        return 0

    @property
    def capacity(self) -> int:
        """The number of jobs that can run at once. It is at least one, so a job can await a worker."""
        capacity = self._dispatcher.capacity
        return max(1, min(capacity, self._max_jobs or capacity))

    def submit(self, ticket: int, job: Job, timeout: float) -> None:
        running = self._dispatcher.run(ticket, pickle.dumps(job), timeout)
        self._running[ticket] = asyncio.run_coroutine_threadsafe(running, self._loop)
        self._running[ticket].add_done_callback(lambda _: self._ended.put(ticket))

    def collect(self, seconds: float) -> list[tuple[int, Any]]:
        """Return the jobs that ended. Raise `PoolLost` once the cluster is lost and no result is left."""
        ended = []
        with suppress(queue.Empty):
            ended.append(self._ended.get(timeout=seconds))
            while True:
                ended.append(self._ended.get_nowait())
        self._flush_log()
        if self._error and not ended:
            raise self._error
        return [(ticket, self._result(ticket)) for ticket in ended if ticket in self._running]

    def cancel(self, ticket: int) -> None:
        self._running.pop(ticket).cancel()

    def close(self) -> None:
        """Disconnect from the scheduler, which ends every remote worker with its fits and its files."""
        if self._thread.is_alive():
            self._running.clear()
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
        self._flush_log()

    def _result(self, ticket: int) -> Any:
        result = self._running.pop(ticket).result()
        return result if isinstance(result, Failure) else pickle.loads(result)

    def _flush_log(self) -> None:
        while not self._log_lines.empty():
            self._log(self._log_lines.get())

    async def _serve(self, cluster: DaskCluster, payload: Payload) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with cluster.connect() as client:
                await cluster.check(client)
                self._dispatcher = Dispatcher(cluster, client, payload, self._log_lines.put)
                self._ready.set()
                watching = asyncio.create_task(self._watch())
                await self._closing.wait()
                watching.cancel()
                self._dispatcher.leave()
        except Exception as error:
            self._error = error
        finally:
            self._ready.set()

    async def _watch(self) -> None:
        try:
            await self._dispatcher.watch()
        except Exception as error:
            self._error = error
