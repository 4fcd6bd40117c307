"""Keeps the pool fed, the run file current, and viewers' requests answered."""

import itertools
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from spotcheck.execution.archive import Archive
from spotcheck.execution.job import Job, Pool
from spotcheck.execution.limits import timeout_for
from spotcheck.execution.timing import TimeEstimator
from spotcheck.options import Options
from spotcheck.ranking.leaderboard import Fitting, Progress
from spotcheck.store import agenda, lease
from spotcheck.store.results import Entry

SECONDS_BETWEEN_SAVES = 0.2
SECONDS_BETWEEN_HEARTBEATS = 1.0


class Stopped(Exception):
    """The user, a signal or a lost lease ended this runner's work."""


class OutOfTime(Exception):
    """The step's budget is spent."""


class StepCancelled(Exception):
    """The user cancelled this step."""


@dataclass(eq=False)
class PendingJob:
    """A job, with what the screen says of it and what to do with its result."""

    job: Job
    names: tuple[str, ...]
    where: str
    estimated_seconds: float
    finish: Callable[[Any, float], None]  # takes the result or a Failure, and the seconds spent
    is_wanted: Callable[[], bool] = lambda: True
    started: float = field(init=False, default=0.0)


class Session:
    def __init__(
        self,
        ledger: Archive,
        pool: Pool,
        options: Options,
        answer: Callable[["Session", agenda.Request], None],
    ) -> None:
        self.ledger, self.pool, self.options, self._answer = ledger, pool, options, answer
        self.file, self.plan = ledger.file, ledger.plan
        self.pace = TimeEstimator(ledger)
        self.stage = ""
        self.deadline = math.inf  # Unix time
        self.should_stop: Callable[[], bool] = lambda: False
        self.take_urgent_steps: Callable[[], None] = lambda: None
        self.stop_requested = self.has_new_steps = False
        self.cancelled: set[str] = set()  # the tokens of steps
        self.steps_under_way: list[int] = []  # an urgent step runs within another
        self._token: str | None = None
        self.running: dict[int, PendingJob] = {}
        self._tickets = itertools.count()
        self._batch: tuple[int, int, float] | None = None  # done, total and start of `compute`
        self._polled = self._saved = 0.0
        self._began = time.time() - self.file.get("progress", {}).get("seconds", 0.0)

    @property
    def has_room(self) -> bool:
        return len(self.running) < self.pool.capacity

    @contextmanager
    def working_on(self, step: agenda.Step, deadline: float, can_be_cancelled: bool = True) -> Iterator[None]:
        outer = (self.stage, self.deadline, self._token, self._batch)
        self.deadline, self._token = deadline, step.spec.get("token") if can_be_cancelled else None
        self.steps_under_way.append(step.id)
        try:
            yield
        finally:
            self.steps_under_way.pop()
            self.stage, self.deadline, self._token, self._batch = outer

    def submit(self, errand: PendingJob) -> None:
        ticket = next(self._tickets)
        self.running[ticket] = errand
        self.pool.submit(ticket, errand.job, timeout_for(self.options, errand.estimated_seconds))
        errand.started = time.time()

    def wait(self) -> None:
        """Attend to the run file while the workers are busy, then take whatever they have finished."""
        self.attend()
        if not self.running:
            return
        # All are taken off first, since finishing one may cancel others.
        ended = [(self.running.pop(t), result) for t, result in self.pool.collect(SECONDS_BETWEEN_SAVES / 2)]
        for errand, result in ended:
            errand.finish(result, time.time() - errand.started)

    def attend(self) -> None:
        now = time.time()
        if now - self._polled >= SECONDS_BETWEEN_SAVES:
            self._polled = now
            is_due = now - self._saved >= SECONDS_BETWEEN_HEARTBEATS
            if is_due or self.ledger.has_changes or agenda.read_requests(self.file):
                self.save()
                self.cancel(lambda errand: not errand.is_wanted())
        if self.stop_requested or self.should_stop():
            raise Stopped
        if self._token in self.cancelled:
            raise StepCancelled
        if now > self.deadline:
            raise OutOfTime
        if self.has_new_steps:
            self.has_new_steps = False
            self.take_urgent_steps()

    def cancel(self, which: Callable[[PendingJob], bool]) -> None:
        for ticket, errand in list(self.running.items()):
            if which(errand):
                del self.running[ticket]
                self.pool.cancel(ticket)

    def compute(self, jobs: Iterable[tuple[Job, Entry, str]]) -> Iterator[tuple[int, Any]]:
        """Run jobs of any kind, each for a candidate and with a few words for the screen.

        Yields each job's position and its result or Failure, as they end.
        """
        ended: list[tuple[int, Any]] = []

        def errand(position: int, job: Job, entry: Entry, where: str) -> PendingJob:
            seconds = self.pace.estimate(entry)
            return PendingJob(
                job, (entry.name,), where, seconds, lambda result, _: ended.append((position, result))
            )

        waiting = [errand(position, *job) for position, job in enumerate(jobs)][::-1]
        own, done, began = set(waiting), 0, time.time()
        try:
            while done < len(own):
                self._batch = (done, len(own), began)
                while waiting and self.has_room:
                    self.submit(waiting.pop())
                self.wait()
                while ended:
                    done += 1
                    yield ended.pop(0)
        finally:
            self._batch = None
            self.cancel(own.__contains__)

    def save(self, also: Callable[[], None] = lambda: None) -> None:
        """One transaction: requests, results, progress, and whatever `also` writes."""
        with self.file.transaction():
            if not lease.renew(self.file, os.getpid()):
                raise Stopped
            for request in agenda.read_requests(self.file):
                self._answer(self, request)
                agenda.remove_request(self.file, request)
            self.ledger.write()
            self.file.set("progress", asdict(self._progress()))
            also()
        self._saved = time.time()

    def _progress(self) -> Progress:
        now = time.time()
        done, total, work_left = self.pace.outlook()
        left: float | None = work_left / self.pool.capacity
        if self._batch:
            done, total, began = self._batch
            left = (now - began) * (total - done) / done if done else None
        if left is not None:
            left = round(max(0.0, min(left, self.deadline - now)), 1)
        fitting = tuple(
            Fitting(errand.names, errand.where, errand.started) for errand in self.running.values()
        )
        return Progress(done, total, round(now - self._began, 1), left, self.stage, fitting)
