"""Estimates of how long work takes. They alone order the fits; measurements only correct the time left."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from spotcheck.catalog.cost import SECONDS_FOR_ANY_JOB, estimate_seconds
from spotcheck.catalog.keys import job_key
from spotcheck.execution.archive import ResultStore
from spotcheck.ranking.bootstrap import DRAWS, Bootstrap
from spotcheck.store.results import ALL_ROWS, Entry, read_predictions

SECONDS_TO_CLOSE = 0.8
DRAWS_TIMED = 40
MARGIN = 1.5


class TimeEstimator:
    """Estimates the seconds of each fit, and groups the candidates that share one."""

    def __init__(self, archive: ResultStore) -> None:
        self.archive, self.problem = archive, archive.plan.problem
        self.allowance = math.inf  # the estimated seconds that are left for optional candidates
        self._keys: dict[Entry, str] = {}
        self._estimates: dict[tuple[Entry, int], float] = {}
        # Seconds measured and seconds estimated, by family; "" sums all families.
        self._measured: dict[str, float] = defaultdict(float)
        self._expected: dict[str, float] = defaultdict(float)

    def key(self, entry: Entry) -> str:
        if entry not in self._keys:
            self._keys[entry] = job_key(entry.recipe)
        return self._keys[entry]

    def by_job(self, entries: Iterable[Entry]) -> list[list[Entry]]:
        """Group the entries by the job that fits them."""
        units = defaultdict(list)
        for entry in entries:
            units[self.key(entry)].append(entry)
        return list(units.values())

    def estimate(self, entry: Entry, size: int = ALL_ROWS) -> float:
        """Return the estimated seconds of one fold, trained on `size` rows."""
        if (entry, size) not in self._estimates:
            problem = replace(self.problem, rows=size or self.problem.rows)
            self._estimates[entry, size] = estimate_seconds(entry.recipe, problem) + SECONDS_FOR_ANY_JOB
        return self._estimates[entry, size]

    def job_estimate(self, unit: Sequence[Entry], size: int = ALL_ROWS) -> float:
        return max(self.estimate(entry, size) for entry in unit)

    def observe(self, unit: Sequence[Entry], size: int, seconds: float) -> None:
        """Record how long a job took, to correct the time left."""
        for family in (unit[0].recipe.family, ""):
            self._measured[family] += seconds
            self._expected[family] += self.job_estimate(unit, size)

    def work_left(self, first_step: int = 0) -> tuple[int, int, float]:
        """Return the number of fits done, the number in all, and the seconds of work that are left.

        The candidates that ended before `first_step` do not count.
        """
        count, entries = len(self.archive.folds), self.archive.entries.values()
        done = sum(entry.summary.folds_done for entry in entries if entry.is_open or entry.step >= first_step)
        total, left, allowance = done, 0.0, self.allowance
        for unit in self.by_job(entry for entry in entries if entry.is_open):
            seconds = self.job_estimate(unit) * (count - min(entry.summary.folds_done for entry in unit))
            if unit[0].place == "probe":
                if seconds > allowance:
                    continue
                allowance -= seconds
            total += sum(count - entry.summary.folds_done for entry in unit)
            left += seconds * self._correction(unit[0].recipe.family)
        return done, total, left

    def _correction(self, family: str) -> float:
        if self._expected[family]:
            return self._measured[family] / self._expected[family]
        # One second on each side, so that the first slow start does not set the pace.
        return (self._measured[""] + 1) / (self._expected[""] + 1)


class TimeReserve:
    """The time to set aside for computing the expected score.

    It grows with every candidate, so one is timed to tell by how much.
    """

    def __init__(self, archive: ResultStore) -> None:
        self.archive = archive

    @property
    def seconds(self) -> float:
        return self.for_models(sum(e.status == "done" or e.is_open for e in self.archive.entries.values()))

    def for_models(self, count: int) -> float:
        return SECONDS_TO_CLOSE + (MARGIN * count * self._seconds_for_one if self.archive.winner else 0)

    @cached_property
    def _seconds_for_one(self) -> float:
        archive, winner = self.archive, self.archive.winner
        assert winner is not None
        bootstrap = Bootstrap(archive.plan, archive.rows)
        weights, began = bootstrap.drawn[:DRAWS_TIMED], time.perf_counter()
        folds = bootstrap.restrict(read_predictions(archive.file, winner.id))
        read = time.perf_counter()
        bootstrap.score(archive.metric, folds, weights)
        return read - began + (time.perf_counter() - read) * DRAWS / DRAWS_TIMED
