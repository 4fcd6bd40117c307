"""The runner's session, which keeps the run file current and handles the viewers' requests."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spotcheck.catalog.cost import seconds_for_one_fold
from spotcheck.execution.archive import ResultStore
from spotcheck.execution.cross_validation import CrossValidator
from spotcheck.execution.pool import Pool
from spotcheck.execution.scheduler import PendingJob, Scheduler
from spotcheck.execution.timing import TimeEstimator
from spotcheck.fitting.jobs import FitJob, Job
from spotcheck.options import Options
from spotcheck.ranking.leaderboard import Fitting, Progress
from spotcheck.serialization import dump
from spotcheck.store.requests import (
    Cancel,
    CountTestSetUse,
    Detach,
    Request,
    SetValues,
    Skip,
    Stop,
    read_posted,
    take_requests,
)
from spotcheck.store.results import SKIPPED_BY_USER
from spotcheck.store.specs import StepSpec
from spotcheck.store.steps import Step
from spotcheck.store.writer import LeaseLost, Locked

SECONDS_BETWEEN_SAVES = 0.2
MAX_SECONDS_BETWEEN_SAVES = 1.0


class Stopped(Exception):
    """Raised when the user, a signal or a lost lease ends this runner's work."""


class OutOfTime(Exception):
    """Raised when the step's budget is spent."""


class StepCancelled(Exception):
    """Raised when the user cancels the current step."""


class StepFailed(Exception):
    """Raised when a step cannot give a result. The message says why, and what to do."""


class Session:
    """The state that a runner's steps share: the archive, the workers, and the current step's deadline."""

    def __init__(
        self,
        archive: ResultStore,
        pool: Pool,
        options: Options,
        should_stop: Callable[[bool], bool],
        is_detached: bool,
        scratch: Path,
    ) -> None:
        self.archive, self.pool, self.options, self._should_stop = archive, pool, options, should_stop
        self.file, self.plan, self._is_detached = archive.file, archive.plan, is_detached
        self.scratch = scratch  # which the workers on this machine share
        self.timing = TimeEstimator(archive)
        self.scheduler = Scheduler(pool, options, archive.log, self.poll)
        self.cv = CrossValidator(archive, self.scheduler, self.timing)
        self.stage = ""
        self.deadline = math.inf  # Unix time
        self.run_urgent_steps: Callable[[], None] = lambda: None
        self.stop_requested = self._has_new_steps = False
        self.active_steps: list[int] = []  # an urgent step runs within another
        self._token: str | None = None
        self._cancelled: set[str] = set()
        # The parts done, their total, their start and their unit, for work that is not counted in folds.
        self._batch: Callable[[], tuple[int, int, float, str]] | None = None
        self._polled = self._saved = 0.0
        self._began = time.time() - self.file.get("progress", {}).get("seconds", 0.0)

    @property
    def step(self) -> int:
        return self.active_steps[-1]

    @contextmanager
    def working_on(self, step: Step, deadline: float, can_be_cancelled: bool = True) -> Iterator[None]:
        """Make `step` the current step for the block, and then restore any that it interrupted."""
        outer = (self.stage, self.deadline, self._token, self._batch)
        self.deadline, self._token = deadline, step.spec.token if can_be_cancelled else None
        self.active_steps.append(step.id)
        try:
            yield
        finally:
            self.active_steps.pop()
            self.stage, self.deadline, self._token, self._batch = outer

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Replace the step's deadline for the block, and leave the block quietly when it passes."""
        outer, self.deadline = self.deadline, deadline
        try:
            with suppress(OutOfTime):
                yield
        finally:
            self.deadline = outer

    def end_unfinished(self, cause: str = "budget", reason: str = "the budget ran out") -> None:
        """Skip the current step's unfinished candidates, and cancel their jobs."""
        for entry in self.archive.of_step(self.step):
            self.archive.end(entry, "skipped", cause, reason)
        self.scheduler.cancel()

    def as_completed(self, name: str, where: str, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Run jobs that fill no fold of the run, and yield each one's position and result or `Failure`."""
        done, problem = 0, self.plan.problem
        seconds = (seconds_for_one_fold(j.recipes, problem) if isinstance(j, FitJob) else 0 for j in jobs)
        labels = (f"{where} {n + 1}" if len(jobs) > 1 else where for n in range(len(jobs)))
        pending = map(PendingJob, jobs, [(name,)] * len(jobs), labels, seconds)
        unit = "fits" if all(isinstance(job, FitJob) for job in jobs) else "parts"
        with self.counting(lambda: done, len(jobs), unit):
            for ended in self.scheduler.as_completed(pending):
                done += 1
                yield ended

    @contextmanager
    def counting(self, done: Callable[[], int], total: int, unit: str) -> Iterator[None]:
        """Report the block's progress in parts of its own, in place of the candidates' folds."""
        outer, began = self._batch, time.time()
        self._batch = lambda: (done(), total, began, unit)
        try:
            yield
        finally:
            self._batch = outer

    def outputs(self, name: str, where: str, jobs: Sequence[FitJob]) -> list[Any]:
        """Run the jobs, and return the output or `Failure` of each of their recipes, in order."""
        ended = dict(self.as_completed(name, where, jobs))
        return [output for position, job in enumerate(jobs) for output in job.by_recipe(ended[position])]

    def poll(self) -> None:
        """Save if it is due, raise if the step must end, and run any urgent steps that were requested."""
        now = time.time()
        if now - self._polled >= SECONDS_BETWEEN_SAVES:
            is_due = now - self._saved >= MAX_SECONDS_BETWEEN_SAVES
            if is_due or self.archive.has_changes or read_posted(self.file.path):
                with suppress(Locked):  # the fits go on, and their results wait in memory
                    self.save(waits=False)
                self.scheduler.cancel()
            self._polled = time.time()  # however slow the disk, viewers get their turn to read
        if self.stop_requested or self._should_stop(self._is_detached):
            raise Stopped
        if self._token in self._cancelled:
            raise StepCancelled
        if now > self.deadline:
            raise OutOfTime
        if self._has_new_steps:
            self._has_new_steps = False
            self.run_urgent_steps()

    def save(self, also: Callable[[], None] = lambda: None, waits: bool = True) -> None:
        """Handle requests, and write results, progress and whatever `also` writes, in one transaction."""
        posted = read_posted(self.file.path)
        self.stop_requested |= any(Stop() in requests for requests in posted.values())  # even if it is locked
        try:
            with self.file.transaction(waits):
                self._handle(take_requests(self.file, posted))
                self.write()
                also()
        except LeaseLost:
            raise Stopped from None
        for each in posted:
            each.unlink(missing_ok=True)
        self._saved = time.time()

    def write(self) -> None:
        """Write the unsaved results and the progress. Call inside a transaction."""
        self.archive.write()
        self.file.set("progress", dump(self._progress()))

    def _handle(self, requests: list[Request]) -> None:
        for request in requests:
            match request:
                case Detach():
                    self._is_detached = True
                case SetValues() | CountTestSetUse():
                    request.apply(self.file)
                case Skip(names):
                    for name in names:
                        self.archive.end(self.archive.entries[name], "skipped", "user", SKIPPED_BY_USER)
                case Cancel(token):
                    self._cancelled.add(token)
                case StepSpec():
                    self.archive.add_step(request)
                    self._has_new_steps = True

    def _progress(self) -> Progress:
        now = time.time()
        done, total, work_left = self.timing.work_left(min(self.active_steps, default=0))
        left: float | None = work_left / self.pool.capacity
        unit = "fits"
        if self._batch:
            done, total, began, unit = self._batch()
            left = (now - began) * (total - done) / done if done else None
            if left and unit == "trials" and now + left > self.deadline:  # a budget will end them first
                total = done + math.ceil((total - done) * max(self.deadline - now, 0.1) / left)
        if left is not None:
            left = round(max(0.0, min(left, self.deadline - now)), 1)
        fitting = tuple(Fitting(job.names, job.where, job.started) for job in self.scheduler.running.values())
        return Progress(done, total, round(now - self._began, 1), left, self.stage, fitting, unit)
