"""The runner's end of one Dask worker: getting it ready for a run, and running one job on it."""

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
    """What every worker gets, once. Files are named from `folder`."""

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
        """The remote worker lasts as long as this key, which Dask drops however the runner ends."""
        self._anchor = await self.client.scatter({self.key: True}, workers=[self.address], timeout=2)

    async def open(self, payload: Payload) -> tuple[int, int] | str | None:
        opening = self.client.run(relay.open_workers, self.key, payload.settings, workers=[self.address])
        return (await self._unless_gone(opening) or {}).get(self.address)

    async def run(self, ticket: int, job: bytes, timeout: float) -> bytes | None:
        """None if the worker was lost."""
        task = self.client.submit(
            relay.run_job,
            *(self.key, ticket, job, timeout),
            key=f"spotcheck_fit-{uuid.uuid4().hex}",
            workers=[self.address],
        )
        try:
            return await self._unless_gone(task)
        except asyncio.CancelledError:
            if not self.gone.done():
                await self._unless_gone(
                    self.client.run(relay.cancel, self.key, ticket, workers=[self.address])
                )
            raise
        finally:
            task.release()

    def leave(self) -> None:
        self._anchor = None
        if not self.gone.done():
            self.gone.set_result(None)

    async def _unless_gone(self, call: Awaitable[Any]) -> Any:
        async def answer() -> Any:
            with suppress(Exception):  # Dask has many ways to say that a worker has gone
                return await call
            return None

        # Never cancelled: Dask fetches results in batches, and would cancel other jobs' with it.
        answered = asyncio.create_task(answer())
        await asyncio.wait([answered, self.gone], return_when=asyncio.FIRST_COMPLETED)
        return answered.result() if answered.done() and not answered.cancelled() else None


async def deliver(client: "Client", remotes: list[WorkerClient], payload: Payload) -> None:
    """Each piece leaves this machine once, and the scheduler hands it round."""
    await asyncio.gather(*(remote.anchor() for remote in remotes), return_exceptions=True)

    async def tell_all(function: Any, *arguments: Any) -> None:
        keys = {remote.address: remote.key for remote in remotes if not remote.gone.done()}
        told = client.run(function, keys, *arguments, workers=list(keys), on_error="return")
        answers = await asyncio.wait_for(told, 10 * SECONDS_TO_ANSWER)
        for remote in remotes:
            if isinstance(answers.get(remote.address), Exception):
                remote.leave()  # it must not open a table that lacks a piece

    await tell_all(relay.start, payload.environment)
    for name in payload.files:
        with (payload.folder / name).open("rb") as file:
            await tell_all(relay.append, name, file.read(BYTES_IN_A_PIECE))
            while piece := file.read(BYTES_IN_A_PIECE):
                await tell_all(relay.append, name, piece)
