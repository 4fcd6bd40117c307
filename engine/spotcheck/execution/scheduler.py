"""The one queue through which every job reaches a pool."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from spotcheck.execution.pool import Pool, timeout_for
from spotcheck.fitting.jobs import Failure, FitJob, Job
from spotcheck.options import Options

POLL_SECONDS = 0.1
MIN_SECONDS_FOR_THREADS, MAX_THREADS = 0.5, 8


@dataclass(eq=False)
class PendingJob:
    """A job that is waiting or running, with its labels and callbacks."""

    job: Job
    names: tuple[str, ...]  # of its models
    where: str  # for the screen: "fold 3", "holdout"
    estimated_seconds: float
    finish: Callable[[Any, float], None] = lambda result, seconds: None  # gets the result, or a Failure
    is_wanted: Callable[[], bool] = lambda: True
    work_left: Callable[[], float] = lambda: math.inf  # the estimated seconds of this and all later jobs
    started: float = 0.0
    threads: int = 1
    has_crashed: bool = False


class Scheduler:
    """Keeps a pool's workers busy, and retries a job once if its worker crashes."""

    def __init__(
        self, pool: Pool, options: Options, log: Callable[[str], None], poll: Callable[[], None]
    ) -> None:
        # `poll` is called while the workers are busy. It may raise, or run more urgent jobs.
        self.pool, self._options, self._log, self._poll = pool, options, log, poll
        self.running: dict[int, PendingJob] = {}
        self._tickets = itertools.count()

    def run(self, next_job: Callable[[], PendingJob | None], is_finished: Callable[[], bool]) -> None:
        """Keep every worker busy until `is_finished`. Jobs may still be running afterwards."""
        while True:
            while self._has_room() and (pending := next_job()):
                pending.threads = self._threads_for(pending)
                self._submit(pending)
            if is_finished():
                return
            self._poll()
            if self.running:
                self._collect()

    def as_completed(self, jobs: Iterable[PendingJob]) -> Iterator[tuple[int, Any]]:
        """Run the jobs, and yield each one's position with its result or `Failure` as it ends."""
        batch, ended = list(jobs), list[tuple[int, Any]]()
        seconds = sum(pending.estimated_seconds for pending in batch)
        for position, pending in enumerate(batch):
            pending.work_left = lambda: seconds
            pending.finish = lambda result, _, at=position: ended.append((at, result))  # type: ignore[misc]
        waiting = iter(batch)
        try:
            for _ in batch:
                self.run(lambda: next(waiting, None), lambda: bool(ended))
                yield ended.pop(0)
        finally:
            self.cancel(set(batch).__contains__)

    def cancel(self, which: Callable[[PendingJob], bool] = lambda pending: not pending.is_wanted()) -> None:
        """Kill the running jobs that match `which`: by default, those that are no longer wanted."""
        for ticket, pending in list(self.running.items()):
            if which(pending):
                del self.running[ticket]
                self.pool.cancel(ticket)

    @property
    def _free_cores(self) -> int:
        return self.pool.cores - sum(pending.threads for pending in self.running.values())

    def _has_room(self) -> bool:
        return len(self.running) < self.pool.capacity and (not self.pool.cores or self._free_cores > 0)

    def _threads_for(self, pending: PendingJob) -> int:
        """Return a long fit's share of the cores, which is its share of the work that is left.

        One core is left to the runner and the viewer, since threads that wait for a core are very slow.
        """
        job, seconds, most = pending.job, pending.estimated_seconds, min(self._free_cores - 1, MAX_THREADS)
        if (
            most < 2
            or seconds < MIN_SECONDS_FOR_THREADS
            or not (isinstance(job, FitJob) and job.takes_threads)
        ):
            return 1
        return max(1, min(most, math.ceil(self.pool.cores * seconds / max(pending.work_left(), seconds))))

    def _submit(self, pending: PendingJob) -> None:
        ticket = next(self._tickets)
        self.running[ticket] = pending
        job = pending.job
        if pending.threads > 1 and isinstance(job, FitJob):
            job = replace(job, threads=pending.threads)
        self.pool.submit(ticket, job, timeout_for(self._options, pending.estimated_seconds))
        pending.started = time.time()

    def _collect(self) -> None:
        # All are removed from `running` first, since finishing one may cancel others.
        ended = [(self.running.pop(ticket), result) for ticket, result in self.pool.collect(POLL_SECONDS)]
        for pending, result in ended:
            if isinstance(result, Failure) and result.cause == "crash" and not pending.has_crashed:
                # Someone else's signal may have ended the worker, which says nothing about the model.
                self._log(f"{pending.names[0]}: {result.reason}; trying once more.")
                pending.has_crashed = True
                self._submit(pending)
            else:
                pending.finish(result, time.time() - pending.started)
