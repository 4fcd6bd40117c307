"""What every pool of workers offers, and how much of a machine it may use."""

import sys
from dataclasses import dataclass
from typing import Any, Protocol

from spotcheck.errors import SpotcheckError
from spotcheck.fitting.jobs import Job
from spotcheck.options import Options
from spotcheck.system.limits import free_memory, max_open_files, usable_cores

GIGABYTE = 10**9
SHARE_OF_FREE_MEMORY = 0.8
TABLES_HELD_BY_A_WORKER = 8
FILES_OF_A_RUNNER, FILES_FOR_A_WORKER = 32, 12  # that the runner has open
MIN_DEFAULT_TIMEOUT = 300
ESTIMATES_TO_TIMEOUT = 20


class PoolLost(SpotcheckError):
    """No worker can go on. That is no fault of any model, and the run can be resumed."""


class Pool(Protocol):
    @property
    def capacity(self) -> int:
        """How many jobs run at once: at least one. On a cluster it changes as workers come and go."""

    def submit(self, ticket: int, job: Job, timeout: float) -> None: ...

    def collect(self, seconds: float) -> list[tuple[int, Any]]:
        """Wait up to `seconds` for jobs to end. Gives each one's ticket, and its result or a Failure."""

    def cancel(self, ticket: int) -> None:
        """End the job's process. Its ticket is never collected."""

    def close(self) -> None:
        """End every job. May be called twice."""


@dataclass(frozen=True)
class Limits:
    workers: int
    worker_bytes: int


def local_limits(options: Options, table_bytes: int) -> Limits:
    """Each fit has one thread, so there is at most one worker a core."""
    usable = SHARE_OF_FREE_MEMORY * free_memory()
    each = options.memory * GIGABYTE if options.memory else _least_worker_bytes(table_bytes)
    by_files = (max_open_files() - FILES_OF_A_RUNNER) // FILES_FOR_A_WORKER
    workers = max(1, min(options.workers or int(usable // each), usable_cores(), by_files))
    return Limits(workers, int(each if options.memory else usable / workers))


def shared_limits(memory: float | None, table_bytes: int, threads: int, most_bytes: int | None) -> Limits:
    """As on one machine, but within the threads and the memory that a Dask worker was given."""
    machine = local_limits(Options(memory=memory), table_bytes)
    usable = min(machine.workers * machine.worker_bytes, most_bytes or sys.maxsize)
    each = machine.worker_bytes if memory else _least_worker_bytes(table_bytes)
    workers = max(1, min(threads, machine.workers, usable // each))
    return Limits(workers, each if memory else usable // workers)


def _least_worker_bytes(table_bytes: int) -> int:
    return max(GIGABYTE, TABLES_HELD_BY_A_WORKER * table_bytes)


def timeout_for(options: Options, estimated_seconds: float) -> float:
    return options.timeout or round(max(MIN_DEFAULT_TIMEOUT, ESTIMATES_TO_TIMEOUT * estimated_seconds))
