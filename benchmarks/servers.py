"""Simulates the default run on a large server, from the times that its fits take here on one core.

    python -m benchmarks.servers TABLE.csv [TABLE.csv ...]

The real runner makes every decision, and the time that it takes to do so is counted. Each fit is made once,
and its result is handed back when a simulated worker would have had it. The gain from threads follows
Amdahl's law. The start of the processes is left out, and so is any wait for memory or for a fold that another
worker is preprocessing. The target of each table is `y`.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.feed import RunnerHere
from spotcheck.api import launch, public
from spotcheck.fitting.cache import FoldCache, WorkerData
from spotcheck.fitting.jobs import FitJob, Job
from spotcheck.runner import serve

PARALLEL_SHARE = 0.7  # of a booster's fit; two threads are then 1.5 times as fast as one
SERVERS = ((2, True), (16, False), (16, True), (64, False), (64, True))  # cores, and whether threads are lent

Recordings = dict[object, tuple[Any, float]]


class SimulatedPool:
    def __init__(self, cache: FoldCache, cores: int, lends_threads: bool, recordings: Recordings) -> None:
        self.cache, self.capacity, self.cores, self.recordings = (
            cache,
            cores,
            cores * lends_threads,
            recordings,
        )
        self.now, self.most_busy, self._left = 0.0, 0, time.perf_counter()
        self._running: dict[int, tuple[float, Any, int]] = {}  # the end, result and threads of each job

    def submit(self, ticket: int, job: Job, timeout: float) -> None:
        self.now += time.perf_counter() - self._left
        threads = job.threads if isinstance(job, FitJob) else 1
        result, seconds = self._recorded(job)
        self._running[ticket] = (
            self.now + seconds * (1 - PARALLEL_SHARE + PARALLEL_SHARE / threads),
            result,
            threads,
        )
        self.most_busy = max(self.most_busy, sum(each[2] for each in self._running.values()))
        self._left = time.perf_counter()

    def _recorded(self, job: Job) -> tuple[Any, float]:
        key: object = job
        if isinstance(job, FitJob):
            job, key = (
                replace(job, threads=1),
                (*(recipe.key for recipe in job.recipes), job.split, type(job.output)),
            )
        if key not in self.recordings:
            began = time.perf_counter()
            self.recordings[key] = job.run(self.cache), time.perf_counter() - began
        return self.recordings[key]

    def collect(self, seconds: float) -> list[tuple[int, Any]]:
        self.now = max(
            self.now + time.perf_counter() - self._left, min(each[0] for each in self._running.values())
        )
        ended = [ticket for ticket, each in self._running.items() if each[0] <= self.now]
        self._left = time.perf_counter()
        return [(ticket, self._running.pop(ticket)[1]) for ticket in ended]

    def cancel(self, ticket: int) -> None:
        del self._running[ticket]

    def close(self) -> None:
        self.now += time.perf_counter() - self._left


def simulate(
    table: Path, cores: int, lends_threads: bool, recordings: Recordings
) -> tuple[SimulatedPool, object]:
    """Return the pool after a default run, and that run's leaderboard."""
    pools = []

    def make_pool(data: WorkerData, scratch: Path, *_: object) -> SimulatedPool:
        pools.append(SimulatedPool(FoldCache(data, scratch), cores, lends_threads, recordings))
        return pools[0]

    with patch.object(serve, "make_pool", make_pool), patch.object(launch, "take_runner", RunnerHere):
        rows = public.start(table, target="y").leaderboard().rows
    return pools[0], [(row.name, row.status, row.scores) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    import spotcheck.execution.preload  # noqa: F401  (as a worker has)

    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"], threadpool_limits(1):
        for table in parser.parse_args().tables:
            recordings: Recordings = {}
            runs = [simulate(table, *server, recordings) for server in SERVERS]
            for (cores, lends_threads), (pool, leaderboard) in zip(SERVERS, runs, strict=True):
                assert leaderboard == runs[0][1]
                server = f"{cores} cores{'' if lends_threads else ' without threads'}"
                print(f"{table}, {server}: {pool.now:.1f} s, with up to {pool.most_busy} busy", flush=True)


if __name__ == "__main__":
    main()
