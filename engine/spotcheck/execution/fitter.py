"""Turns "these candidates on these folds" into jobs, and their results into the ledger's records."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from spotcheck.execution.fit_job import FitJob
from spotcheck.execution.job import Failure
from spotcheck.execution.session import PendingJob, Session
from spotcheck.store.results import HOLDOUT, Entry, Fold


@dataclass(frozen=True, eq=False)
class Work:
    """Candidates that one job can serve, on one fold."""

    entries: Sequence[Entry]
    fold: Fold
    crashed_before: bool = False
    is_tentative: bool = False  # it may never be needed, so its failure alone ends no candidate


class Fitter:
    def __init__(self, session: Session) -> None:
        self.session, self.ledger, self.pace = session, session.ledger, session.pace
        self._under_way: dict[PendingJob, Work] = {}
        self._retries: deque[Work] = deque()
        self._alone: set[Entry] = set()  # a job that they shared has failed
        self._wanted: set[tuple[Entry, Fold]] = set()

    def work(self, entries: Iterable[Entry], folds: Sequence[Fold] | None = None) -> list[Work]:
        """All of one candidate's folds before the next candidate's, so that rows finish one by one."""
        folds = self.ledger.folds if folds is None else folds
        return [Work(unit, fold) for unit in self.pace.units(entries) for fold in folds]

    def fit(self, needed: Sequence[Work], spare: Iterable[Work] = ()) -> None:
        """Return once each needed fold is stored or its candidate has ended. Stored folds are not refitted.

        `spare` work goes to workers that would otherwise idle, and may still be running afterwards.
        """
        wanted = self._wanted = {(entry, work.fold) for work in needed for entry in work.entries}
        for entry in {entry for entry, _ in wanted}:
            self.ledger.finish_if_whole(entry)
        queues, later = (self._retries, deque(needed)), iter(spare)
        while True:
            for queue in queues:
                while queue and self.session.has_room:
                    self._start(queue.popleft())
            pending = (*self._retries, *self._running())
            if not queues[1] and not any((e, w.fold) in wanted for w in pending for e in self._lacking(w)):
                return
            while self.session.has_room and (work := next(later, None)):
                self._start(work)
            self.session.wait()

    def _running(self) -> list[Work]:
        live = self.session.running.values()
        self._under_way = {errand: self._under_way[errand] for errand in live if errand in self._under_way}
        return list(self._under_way.values())

    def _lacking(self, work: Work) -> list[Entry]:
        # One that is done may still lack the holdout or a sample.
        live = (entry for entry in work.entries if entry.is_open or entry.status == "done")
        return [entry for entry in live if work.fold not in self.ledger.results(entry)]

    def _start(self, work: Work) -> None:
        taken = {entry for other in self._running() if other.fold == work.fold for entry in other.entries}
        entries = [entry for entry in self._lacking(work) if entry not in taken]
        if len(entries) > 1 and not self._alone.isdisjoint(entries):
            self._retries.extend(replace(work, entries=[entry]) for entry in entries[1:])
            entries = entries[:1]
        if not entries:
            return
        work = replace(work, entries=entries)
        errand = PendingJob(
            FitJob(tuple(entry.recipe for entry in entries), work.fold, self._metrics(work.fold)),
            tuple(entry.name for entry in entries),
            _describe(work.fold),
            self.pace.unit_estimate(entries, work.fold.size),
            partial(self._finish, work),
            lambda: bool(self._lacking(work)),
        )
        self._under_way[errand] = work
        self.session.submit(errand)
        for entry in entries:
            self.ledger.begin(entry)

    def _metrics(self, fold: Fold) -> tuple[str, ...]:
        is_main_enough = fold.size or (self.ledger.plan.scheme.pooled and fold.split != HOLDOUT)
        return (self.ledger.metric.name,) if is_main_enough else tuple(m.name for m in self.ledger.metrics)

    def _finish(self, work: Work, outcome: Any, seconds: float) -> None:
        if isinstance(outcome, Failure):
            self._fail(work, outcome)
            return
        self.pace.observe(work.entries, work.fold.size, seconds)
        for entry, (result, prediction) in zip(work.entries, outcome, strict=True):
            self.ledger.record(entry, work.fold, result, prediction)

    def _fail(self, work: Work, failure: Failure) -> None:
        first = work.entries[0]
        if work.is_tentative and self._wanted.isdisjoint((entry, work.fold) for entry in work.entries):
            return
        if len(work.entries) > 1:
            self.ledger.log(
                f"A job shared by {first.name} and others failed ({failure.reason}); trying each alone."
            )
            self._alone.update(work.entries)
            self._retries.append(work)
        elif failure.cause == "crash" and not work.crashed_before:
            # Someone else's signal may have ended the worker, which says nothing about the model.
            self.ledger.log(f"{first.name}: {failure.reason}; trying once more.")
            self._retries.append(replace(work, crashed_before=True))
        elif first.status == "done":
            self.ledger.log(f"{first.name} failed on {_describe(work.fold)}: {failure.reason}")
        else:
            status: Any = "timeout" if failure.cause == "timeout" else "failed"
            self.ledger.end(first, status, failure.cause, failure.reason, failure.error)
            self.session.cancel(lambda errand: not errand.is_wanted())


def _describe(fold: Fold) -> str:
    if fold.split == HOLDOUT:
        return "holdout"
    return f"{fold.size:,} rows" if fold.size else f"fold {fold.split + 1}"
