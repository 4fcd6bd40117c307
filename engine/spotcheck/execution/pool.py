"""The protocol of a pool of workers, and the limits on how much of a machine it may use."""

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
FILES_OF_A_RUNNER, FILES_FOR_A_WORKER = 32, 12  # file descriptors that the runner holds
MIN_DEFAULT_TIMEOUT = 300
ESTIMATES_TO_TIMEOUT = 20


class PoolLost(SpotcheckError):
    """Raised when no worker can continue. No model is at fault, and the run can be resumed."""


class Pool(Protocol):
    """Protocol for a set of workers that run jobs in processes that can be killed.

    `LocalPool` and `ClusterPool` implement it. The `Scheduler` calls it from one thread.

    Attributes
    ----------
    capacity : int
        The number of jobs that can run at once.
    cores : int
        The number of cores that the jobs may share as threads, or 0 if each job has one thread.
    """

    @property
    def cores(self) -> int:
        """The number of cores that the jobs may share as threads, or 0 if each job has one thread."""

    @property
    def capacity(self) -> int:
        """The number of jobs that can run at once: at least one. On a cluster it changes with the workers."""

    def submit(self, ticket: int, job: Job, timeout: float) -> None:
        """Start a job, without waiting for it.

        Parameters
        ----------
        ticket : int
            A number that is unique in this pool, by which `collect` and `cancel` identify the job.
        job : Job
            The job to run.
        timeout : float
            The seconds after which the job is killed, and its result is a `Failure`.
        """

    def collect(self, seconds: float) -> list[tuple[int, Any]]:
        """Wait for jobs to end, and return their results.

        Parameters
        ----------
        seconds : float
            The longest time to wait.

        Returns
        -------
        list of (int, object)
            The ticket of each job that ended since the last call, with its result or a `Failure`.

        Raises
        ------
        PoolLost
            If no worker can continue.
        """

    def cancel(self, ticket: int) -> None:
        """Kill a job's process.

        Parameters
        ----------
        ticket : int
            The ticket of a job that has not been collected. `collect` will never return it.
        """

    def close(self) -> None:
        """End every job and release the workers. It is safe to call this twice."""


@dataclass(frozen=True)
class Limits:
    """The number of workers on a machine, and the memory that each may use."""

    workers: int
    worker_bytes: int
    cores: int = 0  # which may be more than the workers that there is memory for


def local_limits(options: Options, table_bytes: int) -> Limits:
    """Return the limits for this machine. There is at most one worker a core."""
    usable = SHARE_OF_FREE_MEMORY * free_memory()
    per_worker = options.memory * GIGABYTE if options.memory else _min_worker_bytes(table_bytes)
    by_files = (max_open_files() - FILES_OF_A_RUNNER) // FILES_FOR_A_WORKER
    workers = max(1, min(options.workers or int(usable // per_worker), usable_cores(), by_files))
    cores = min(options.workers or sys.maxsize, usable_cores())
    return Limits(workers, int(per_worker if options.memory else usable / workers), cores)


def shared_limits(memory: float | None, table_bytes: int, threads: int, most_bytes: int | None) -> Limits:
    """Return the limits for a cluster's machine, within the threads and memory of its Dask worker."""
    machine = local_limits(Options(memory=memory), table_bytes)
    usable = min(machine.workers * machine.worker_bytes, most_bytes or sys.maxsize)
    per_worker = machine.worker_bytes if memory else _min_worker_bytes(table_bytes)
    workers = max(1, min(threads, machine.workers, usable // per_worker))
    return Limits(workers, per_worker if memory else usable // workers)


def _min_worker_bytes(table_bytes: int) -> int:
    return max(GIGABYTE, TABLES_HELD_BY_A_WORKER * table_bytes)


def timeout_for(options: Options, estimated_seconds: float) -> float:
    """Return the seconds that one job may take: `--timeout`, or else a generous multiple of its estimate."""
    return options.timeout or round(max(MIN_DEFAULT_TIMEOUT, ESTIMATES_TO_TIMEOUT * estimated_seconds))
