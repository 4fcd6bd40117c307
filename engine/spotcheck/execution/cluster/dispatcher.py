"""The dispatch of jobs to a cluster's workers."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from spotcheck.execution.cluster.connection import DaskCluster, cause_of, list_workers
from spotcheck.execution.cluster.worker_client import Payload, WorkerClient, deliver
from spotcheck.execution.pool import GIGABYTE, PoolLost
from spotcheck.fitting.jobs import Failure

if TYPE_CHECKING:
    from distributed import Client

POLL_SECONDS = 0.5
SECONDS_WITHOUT_WORKERS = 120.0
MAX_FAILED_STARTS = 3
MAX_WORKERS_LOST_BY_A_JOB = 3  # or one model could take down every machine in turn
HOW_TO_RESUME = "The run is saved: resume it with --cluster, or without to go on here."


class Dispatcher:
    """Tracks a cluster's workers as they join and leave, and sends each job to one that has room."""

    def __init__(
        self, cluster: DaskCluster, client: "Client", payload: Payload, log: Callable[[str], None]
    ) -> None:
        self.cluster, self.client, self.payload, self.log = cluster, client, payload, log
        self.capacity = 0
        self._remotes: dict[str, WorkerClient] = {}
        self._refused: dict[str, str] = {}
        self._failed_starts: Counter[str] = Counter()
        self._has_room = asyncio.Event()

    async def watch(self) -> None:
        """Poll the scheduler and prepare new workers. This never returns, but raises `PoolLost`."""
        last_had_workers = time.monotonic()
        preparing: set[asyncio.Task[None]] = set()
        while True:
            if joined := self._update_workers(await self._workers()):
                preparing.add(task := asyncio.create_task(self._prepare_all(joined)))
                task.add_done_callback(preparing.discard)
            if self._remotes:
                last_had_workers = time.monotonic()
            elif self._refused:
                last_reason = list(self._refused.values())[-1]
                raise PoolLost(f"No worker can take this run. {last_reason} {HOW_TO_RESUME}")
            elif time.monotonic() - last_had_workers > SECONDS_WITHOUT_WORKERS:
                raise PoolLost(
                    f"The cluster at {self.cluster.address} has had no workers "
                    f"for {SECONDS_WITHOUT_WORKERS:g} s. {HOW_TO_RESUME}"
                )
            await asyncio.sleep(POLL_SECONDS)

    async def run(self, ticket: int, job: bytes, timeout: float) -> bytes | Failure:
        """Run a pickled job on a free worker, and again on another if that one is lost."""
        for _ in range(MAX_WORKERS_LOST_BY_A_JOB):
            remote = await self._free_worker()
            remote.busy += 1
            try:
                result = await remote.run(ticket, job, timeout)
            finally:
                remote.busy -= 1
                self._has_room.set()
            if result is not None:
                return result
            self._drop(remote)
        return Failure("crash", f"{MAX_WORKERS_LOST_BY_A_JOB} workers in turn were lost while fitting it")

    def leave(self) -> None:
        for remote in self._remotes.values():
            remote.leave()

    async def _workers(self) -> set[str]:
        try:
            return set(await list_workers(self.client))
        except (OSError, RuntimeError) as error:
            raise PoolLost(
                f"Lost the Dask scheduler at {self.cluster.address}: {cause_of(error)}. {HOW_TO_RESUME}"
            ) from error

    def _update_workers(self, workers: set[str]) -> list[WorkerClient]:
        """Drop the workers that have left, and return the new ones."""
        for address in self._remotes.keys() - workers:
            self._drop(self._remotes[address])
        for address in self._refused.keys() - workers:
            del self._refused[address], self._failed_starts[address]
        new = [WorkerClient(self.client, name) for name in sorted(workers - {*self._remotes, *self._refused})]
        self._remotes.update((remote.address, remote) for remote in new)
        return new

    async def _prepare_all(self, remotes: list[WorkerClient]) -> None:
        await asyncio.gather(*map(self._check, remotes))
        remotes = [remote for remote in remotes if not remote.gone.done()]
        try:
            await deliver(self.client, remotes, self.payload)
        except Exception as error:
            for remote in remotes:
                self._start_failed(remote, cause_of(error))
        else:
            await asyncio.gather(*map(self._open, remotes))

    async def _check(self, remote: WorkerClient) -> None:
        mismatch = await self.cluster.version_mismatch(self.client, remote.address)
        if mismatch is None:
            self._start_failed(remote, "it gave no answer")
        elif mismatch:
            self._refuse(remote, f"It {mismatch}.")

    async def _open(self, remote: WorkerClient) -> None:
        reply = None if remote.gone.done() else await remote.open(self.payload)
        if reply is None:
            self._start_failed(remote, "its process ended; the worker's log may say why")
        elif isinstance(reply, str):
            self._refuse(remote, reply)
        elif not remote.gone.done():
            remote.capacity, worker_bytes = reply
            self.capacity += remote.capacity
            self._has_room.set()
            self.log(
                f"Worker {remote.address} has the table: {remote.capacity} at once, "
                f"up to {worker_bytes / GIGABYTE:.3g} GB each."
            )

    def _start_failed(self, remote: WorkerClient, cause: str) -> None:
        self._failed_starts[remote.address] += 1
        if self._failed_starts[remote.address] >= MAX_FAILED_STARTS:
            self._refuse(remote, f"spotcheck did not start there: {cause}.")
        self._drop(remote)

    def _refuse(self, remote: WorkerClient, reason: str) -> None:
        self._refused[remote.address] = f"Worker {remote.address} is left out. {reason.rstrip('.')}."
        self.log(self._refused[remote.address])
        self._drop(remote)

    def _drop(self, remote: WorkerClient) -> None:
        """Stop using a worker. If it is still in the cluster, the next poll finds it again."""
        remote.leave()
        if remote in self._remotes.values():
            del self._remotes[remote.address]
            self.capacity -= remote.capacity
            if remote.capacity:
                self.log(f"Lost worker {remote.address}. Any fits that it was making are made again.")

    async def _free_worker(self) -> WorkerClient:
        while not (free := [each for each in self._remotes.values() if each.busy < each.capacity]):
            self._has_room.clear()
            await self._has_room.wait()
        return min(free, key=lambda remote: remote.busy)
