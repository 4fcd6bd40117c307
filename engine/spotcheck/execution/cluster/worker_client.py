"""The runner's client for one Dask worker, which prepares it for a run and runs jobs on it."""

import asyncio
import uuid
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spotcheck.execution.cluster import relay
from spotcheck.execution.cluster.connection import SECONDS_TO_ANSWER

if TYPE_CHECKING:
    from distributed import Client

BYTES_IN_A_PIECE = 8 * 2**20  # the scheduler holds one copy of a piece for each worker


@dataclass(frozen=True)
class Payload:
    """The files and settings that are sent once to every worker. File names are relative to `folder`."""

    folder: Path
    files: list[str]
    settings: dict[str, Any]
    environment: dict[str, str]


class WorkerClient:
    def __init__(self, client: "Client", address: str) -> None:
        self.client, self.address = client, address
        self.key = f"spotcheck-{uuid.uuid4().hex}"
        self.capacity = self.busy = 0
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._anchor: Any = None

    async def anchor(self) -> None:
        """Store the key that keeps the remote worker alive. Dask drops it however the runner ends."""
        self._anchor = await self.client.scatter({self.key: True}, workers=[self.address], timeout=2)

    async def open(self, payload: Payload) -> tuple[int, int] | str | None:
        """Start the remote pool, and return the reply of `relay.open_workers`, or None if there is none."""
        opening = self.client.run(relay.open_workers, self.key, payload.settings, workers=[self.address])
        return (await self._unless_gone(opening) or {}).get(self.address)

    async def run(self, ticket: int, job: bytes, timeout: float) -> bytes | None:
        """Run a pickled job, and return its pickled result, or None if the worker is lost."""
        key, workers = f"spotcheck_fit-{uuid.uuid4().hex}", [self.address]
        task = self.client.submit(relay.run_job, self.key, ticket, job, timeout, key=key, workers=workers)
        try:
            return await self._unless_gone(task)
        except asyncio.CancelledError:
            if not self.gone.done():
                await self._unless_gone(self.client.run(relay.cancel, self.key, ticket, workers=workers))
            raise
        finally:
            task.release()

    def leave(self) -> None:
        self._anchor = None
        if not self.gone.done():
            self.gone.set_result(None)

    async def _unless_gone(self, call: Awaitable[Any]) -> Any:
        """Await a call, and return None if it fails or the worker is lost first."""

        async def result_or_none() -> Any:
            with suppress(Exception):  # Dask has many ways to say that a worker has gone
                return await call
            return None

        # Never cancelled: Dask fetches results in batches, and would cancel other jobs' with it.
        task = asyncio.create_task(result_or_none())
        await asyncio.wait([task, self.gone], return_when=asyncio.FIRST_COMPLETED)
        return task.result() if task.done() and not task.cancelled() else None


async def deliver(client: "Client", remotes: list[WorkerClient], payload: Payload) -> None:
    """Send the payload to the workers. Each piece leaves this machine once, and the scheduler copies it."""
    await asyncio.gather(*(remote.anchor() for remote in remotes), return_exceptions=True)

    async def broadcast(function: Any, *arguments: Any) -> None:
        keys = {remote.address: remote.key for remote in remotes if not remote.gone.done()}
        call = client.run(function, keys, *arguments, workers=list(keys), on_error="return")
        replies = await asyncio.wait_for(call, 10 * SECONDS_TO_ANSWER)
        for remote in remotes:
            if isinstance(replies.get(remote.address), Exception):
                remote.leave()  # it must not open a table that lacks a piece

    await broadcast(relay.start, payload.environment)
    for name in payload.files:
        with (payload.folder / name).open("rb") as file:
            await broadcast(relay.append, name, file.read(BYTES_IN_A_PIECE))
            while piece := file.read(BYTES_IN_A_PIECE):
                await broadcast(relay.append, name, piece)
