"""Cross-validation of candidates: making jobs of their folds, and recording the results."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from spotcheck.execution.archive import ResultStore
from spotcheck.execution.scheduler import PendingJob, Scheduler
from spotcheck.execution.timing import TimeEstimator
from spotcheck.fitting.jobs import Failure, FitJob, Scores
from spotcheck.store.results import HOLDOUT, Entry, Fold, final_recipe


@dataclass(frozen=True, eq=False)
class Work:
    """Candidates that one job can serve, on one fold."""

    entries: Sequence[Entry]
    fold: Fold
    is_tentative: bool = False  # it may never be needed, so its failure alone ends no candidate
    keeps_model: bool = False


class CrossValidator:
    """Fits the folds that candidates lack, in shared jobs where possible, and records them in the archive."""

    def __init__(self, archive: ResultStore, scheduler: Scheduler, timing: TimeEstimator) -> None:
        self.archive, self.scheduler, self.timing = archive, scheduler, timing
        self._in_flight: dict[PendingJob, Work] = {}
        self._retries: deque[Work] = deque()
        self._unshared: set[Entry] = set()  # fitted alone, since a job that they shared has failed
        self._needed: set[tuple[Entry, Fold]] = set()

    def work(self, entries: Iterable[Entry], folds: Sequence[Fold] | None = None) -> list[Work]:
        """Return the work for these candidates, one candidate after another so that they finish in turn."""
        folds = self.archive.folds if folds is None else folds
        return [Work(unit, fold) for unit in self.timing.by_job(entries) for fold in folds]

    def tentative(self, entries: Iterable[Entry], folds: Sequence[Fold] | None = None) -> list[Work]:
        """Return the same as `work`, marked as work that may never be needed."""
        return [replace(work, is_tentative=True) for work in self.work(entries, folds)]

    def run(self, work: Sequence[Work], spare: Iterable[Work] = ()) -> None:
        """Run the work until each fold is stored or its candidate has ended. Stored folds are not refitted.

        `spare` work goes to workers that would otherwise idle, and may still be running afterwards.
        """
        outer, queue, later = self._needed, deque(work), iter(spare)
        needed = self._needed = {(entry, each.fold) for each in work for entry in each.entries}
        for entry in {entry for entry, _ in needed}:
            self.archive.finish_if_complete(entry)

        def is_finished() -> bool:
            begun = (*self._retries, *self._running())
            return not queue and not any((e, w.fold) in needed for w in begun for e in self._missing(w))

        def next_job() -> PendingJob | None:
            while True:
                if waiting := self._retries or queue:
                    following = waiting.popleft()
                elif not is_finished() and (extra := next(later, None)):
                    following = extra
                else:
                    return None
                if pending := self._job_for(following):
                    return pending

        try:
            self.scheduler.run(next_job, is_finished)
        finally:
            self._needed = outer

    def _running(self) -> list[Work]:
        live = self.scheduler.running.values()
        self._in_flight = {job: self._in_flight[job] for job in live if job in self._in_flight}
        return list(self._in_flight.values())

    def _missing(self, work: Work) -> list[Entry]:
        # A finished candidate may still lack the holdout or a sample.
        live = (entry for entry in work.entries if entry.is_open or entry.status == "done")
        return [entry for entry in live if work.fold not in self.archive.results(entry)]

    def _job_for(self, work: Work) -> PendingJob | None:
        taken = {entry for other in self._running() if other.fold == work.fold for entry in other.entries}
        entries = [entry for entry in self._missing(work) if entry not in taken]
        if len(entries) > 1 and not self._unshared.isdisjoint(entries):
            self._retries.extend(replace(work, entries=[entry]) for entry in entries[1:])
            entries = entries[:1]
        if not entries:
            return None
        work, fold = replace(work, entries=entries), work.fold
        recipes = tuple(entry.recipe for entry in entries)
        if fold.split == HOLDOUT:
            recipes = tuple(final_recipe(entry, self.archive.entries) for entry in entries)
        pending = PendingJob(
            FitJob(recipes, fold, Scores(self.archive.metric_names(fold), work.keeps_model)),
            tuple(entry.name for entry in entries),
            _describe(fold),
            self.timing.job_estimate(entries, fold.size),
            partial(self._finish, work),
            lambda: bool(self._missing(work)),
            lambda: self.timing.work_left()[2],
        )
        self._in_flight[pending] = work
        for entry in entries:
            self.archive.begin(entry)
        return pending

    def _finish(self, work: Work, result: Any, seconds: float) -> None:
        if isinstance(result, Failure):
            self._fail(work, result)
            return
        self.timing.observe(work.entries, work.fold.size, seconds)
        for entry, scored in zip(work.entries, result, strict=True):
            if isinstance(scored, Failure):
                self._fail(replace(work, entries=[entry]), scored)
            else:
                self.archive.record(entry, work.fold, scored)

    def _fail(self, work: Work, failure: Failure) -> None:
        first = work.entries[0]
        if work.is_tentative and self._needed.isdisjoint((entry, work.fold) for entry in work.entries):
            return
        if len(work.entries) > 1:
            line = f"A job shared by {first.name} and others failed ({failure.reason}); trying each alone."
            self.archive.log(line)
            self._unshared.update(work.entries)
            self._retries.append(work)
        elif first.status == "done":
            self.archive.log(f"{first.name} failed on {_describe(work.fold)}: {failure.reason}")
        else:
            status: Any = "timeout" if failure.cause == "timeout" else "failed"
            self.archive.end(first, status, failure.cause, failure.reason, failure.error)
            self.scheduler.cancel()


def _describe(fold: Fold) -> str:
    if fold.split == HOLDOUT:
        return "holdout"
    return f"{fold.size:,} rows" if fold.size else f"fold {fold.split + 1}"
