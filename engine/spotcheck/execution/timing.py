"""How long fits take: estimated from the table's shape, then corrected by the clock for "time left" alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from spotcheck.catalog.cost import estimate_seconds
from spotcheck.catalog.keys import fit_key, share_key
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.execution.archive import Archive
from spotcheck.store.results import ALL_ROWS, Entry

SECONDS_FOR_ANY_JOB = 0.004


def job_key(recipe: Recipe) -> str:
    """Equal for recipes that one job can serve."""
    return share_key(recipe) or fit_key(recipe)


def seconds_for_one_fold(recipes: Iterable[Recipe], problem: Problem) -> float:
    """A shared job costs about as much as its dearest candidate."""
    by_job: dict[str, float] = defaultdict(float)
    for recipe in recipes:
        by_job[job_key(recipe)] = max(by_job[job_key(recipe)], estimate_seconds(recipe, problem))
    return sum(by_job.values()) + SECONDS_FOR_ANY_JOB * len(by_job)


class TimeEstimator:
    def __init__(self, ledger: Archive) -> None:
        self.ledger, self.problem = ledger, ledger.plan.problem
        self._keys: dict[Entry, str] = {}
        self._estimates: dict[tuple[Entry, int], float] = {}
        # Seconds measured and seconds estimated, by family; "" sums all families.
        self._measured: dict[str, float] = defaultdict(float)
        self._expected: dict[str, float] = defaultdict(float)

    def key(self, entry: Entry) -> str:
        if entry not in self._keys:
            self._keys[entry] = job_key(entry.recipe)
        return self._keys[entry]

    def units(self, entries: Iterable[Entry]) -> list[list[Entry]]:
        """The entries, gathered by the job that serves them."""
        units = defaultdict(list)
        for entry in entries:
            units[self.key(entry)].append(entry)
        return list(units.values())

    def estimate(self, entry: Entry, size: int = ALL_ROWS) -> float:
        if (entry, size) not in self._estimates:
            problem = replace(self.problem, rows=size or self.problem.rows)
            self._estimates[entry, size] = estimate_seconds(entry.recipe, problem) + SECONDS_FOR_ANY_JOB
        return self._estimates[entry, size]

    def unit_estimate(self, unit: Sequence[Entry], size: int = ALL_ROWS) -> float:
        return max(self.estimate(entry, size) for entry in unit)

    def observe(self, unit: Sequence[Entry], size: int, seconds: float) -> None:
        for family in (unit[0].recipe.family, ""):
            self._measured[family] += seconds
            self._expected[family] += self.unit_estimate(unit, size)

    def outlook(self) -> tuple[int, int, float]:
        """Fits done, fits in all, and the seconds of work that are left."""
        count, entries = len(self.ledger.folds), self.ledger.entries.values()
        done = sum(entry.summary.folds_done for entry in entries)
        total = sum(count if entry.is_open else entry.summary.folds_done for entry in entries)
        left = sum(
            self.unit_estimate(unit)
            * self._correction(unit[0].recipe.family)
            * (count - min(entry.summary.folds_done for entry in unit))
            for unit in self.units(entry for entry in entries if entry.is_open)
        )
        return done, total, left

    def _correction(self, family: str) -> float:
        if self._expected[family]:
            return self._measured[family] / self._expected[family]
        # One second on each side, so that the first slow start does not set the pace.
        return (self._measured[""] + 1) / (self._expected[""] + 1)
