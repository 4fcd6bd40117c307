"""Follows a cluster's workers as they come and go, and gives each job to one that has a free lane."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from spotcheck.execution.cluster.connection import Cluster, cause_of, list_workers
from spotcheck.execution.cluster.station import Cargo, Station, deliver
from spotcheck.execution.job import Failure, PoolLost
from spotcheck.execution.limits import GIGABYTE

if TYPE_CHECKING:
    from distributed import Client

SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_WITHOUT_WORKERS = 120.0
MOST_FAILED_STARTS = 3
MOST_WORKERS_LOST_BY_A_JOB = 3  # or one model could take down every machine in turn
WAY_ON = "The run is saved: resume it with --cluster, or without to go on here."


class Dispatcher:
    def __init__(self, cluster: Cluster, client: "Client", cargo: Cargo, log: Callable[[str], None]) -> None:
        self.cluster, self.client, self.cargo, self.log = cluster, client, cargo, log
        self.lanes = 0
        self._stations: dict[str, Station] = {}
        self._refused: dict[str, str] = {}
        self._failed_starts: Counter[str] = Counter()
        self._has_room = asyncio.Event()

    async def watch(self) -> None:
        """Ends only by raising, once the cluster is of no more use."""
        last_staffed = time.monotonic()
        enlisting: set[asyncio.Task[None]] = set()
        while True:
            if newcomers := self._take_roll(await self._workers()):
                enlisting.add(task := asyncio.create_task(self._enlist(newcomers)))
                task.add_done_callback(enlisting.discard)
            if self._stations:
                last_staffed = time.monotonic()
            elif self._refused:
                raise PoolLost(f"No worker can take this run. {[*self._refused.values()][-1]} {WAY_ON}")
            elif time.monotonic() - last_staffed > SECONDS_WITHOUT_WORKERS:
                raise PoolLost(
                    f"The cluster at {self.cluster.address} has had no workers "
                    f"for {SECONDS_WITHOUT_WORKERS:g} s. {WAY_ON}"
                )
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)

    async def run(self, ticket: int, job: bytes, timeout: float) -> bytes | Failure:
        for _ in range(MOST_WORKERS_LOST_BY_A_JOB):
            station = await self._free_station()
            station.busy += 1
            try:
                result = await station.run(ticket, job, timeout)
            finally:
                station.busy -= 1
                self._has_room.set()
            if result is not None:
                return result
            self._drop(station)
        return Failure("crash", f"{MOST_WORKERS_LOST_BY_A_JOB} workers in turn were lost while fitting it")

    def leave(self) -> None:
        for station in self._stations.values():
            station.leave()

    async def _workers(self) -> set[str]:
        try:
            return set(await list_workers(self.client))
        except (OSError, RuntimeError) as error:
            raise PoolLost(
                f"Lost the Dask scheduler at {self.cluster.address}: {cause_of(error)}. {WAY_ON}"
            ) from error

    def _take_roll(self, workers: set[str]) -> list[Station]:
        """Drops the workers that have left, and gives the new ones."""
        for address in self._stations.keys() - workers:
            self._drop(self._stations[address])
        for address in self._refused.keys() - workers:
            del self._refused[address], self._failed_starts[address]
        new = [Station(self.client, name) for name in sorted(workers - {*self._stations, *self._refused})]
        self._stations.update((station.address, station) for station in new)
        return new

    async def _enlist(self, stations: list[Station]) -> None:
        await asyncio.gather(*map(self._vet, stations))
        stations = [station for station in stations if not station.gone.done()]
        try:
            await deliver(self.client, stations, self.cargo)
        except Exception as error:
            for station in stations:
                self._start_failed(station, cause_of(error))
        else:
            await asyncio.gather(*map(self._open, stations))

    async def _vet(self, station: Station) -> None:
        fault = await self.cluster.fault(self.client, station.address)
        if fault is None:
            self._start_failed(station, "it gave no answer")
        elif fault:
            self._refuse(station, f"It {fault}.")

    async def _open(self, station: Station) -> None:
        answer = None if station.gone.done() else await station.open(self.cargo)
        if answer is None:
            self._start_failed(station, "its process ended; the worker's log may say why")
        elif isinstance(answer, str):
            self._refuse(station, answer)
        elif not station.gone.done():
            station.lanes, each = answer
            self.lanes += station.lanes
            self._has_room.set()
            self.log(
                f"Worker {station.address} has the table: {station.lanes} at once, "
                f"up to {each / GIGABYTE:.3g} GB each."
            )

    def _start_failed(self, station: Station, cause: str) -> None:
        self._failed_starts[station.address] += 1
        if self._failed_starts[station.address] >= MOST_FAILED_STARTS:
            self._refuse(station, f"spotcheck did not start there: {cause}.")
        self._drop(station)

    def _refuse(self, station: Station, reason: str) -> None:
        self._refused[station.address] = f"Worker {station.address} is left out. {reason.rstrip('.')}."
        self.log(self._refused[station.address])
        self._drop(station)

    def _drop(self, station: Station) -> None:
        """If its worker is still there, the next roll call finds it again."""
        station.leave()
        if self._stations.get(station.address) is station:
            del self._stations[station.address]
            self.lanes -= station.lanes
            if station.lanes:
                self.log(f"Lost worker {station.address}. Any fits that it was making are made again.")

    async def _free_station(self) -> Station:
        while not (free := [each for each in self._stations.values() if each.busy < each.lanes]):
            self._has_room.clear()
            await self._has_room.wait()
        return min(free, key=lambda station: station.busy)
