"""Seeded draws of the tested rows, shared by every candidate so that their scores are paired."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks.metric import Metric, Prediction, across_folds, concatenate

DRAWS = 400
MAX_ROWS = 20_000  # beyond this, a sample of rows is drawn from
MIN_ROWS_IN_A_FOLD = 20  # below this, too few stay undrawn to score a fold alone
MIN_UNITS_IN_A_FOLD = 4
MIN_UNITS_OF_A_RANDOM_FOLD = 10

Folds = Mapping[int, Prediction]  # by split


def join_folds(folds: Folds, rows: Rows) -> Prediction:
    """Return the predictions of all folds, in the order of `Rows.tested`."""
    return concatenate([folds[split] for split in range(len(rows.splits))])


class Bootstrap:
    def __init__(self, plan: Plan, rows: Rows) -> None:
        self.plan, self.rows = plan, rows
        self.rng = np.random.default_rng(plan.seed)
        tested = np.unique(rows.tested)
        is_used = np.zeros(len(rows.target), dtype=bool)
        is_used[tested if len(tested) <= MAX_ROWS else self.rng.choice(tested, MAX_ROWS, replace=False)] = (
            True
        )
        # For each split, the places among its test rows that are used.
        self.places = [np.flatnonzero(is_used[split.test]) for split in rows.splits]
        self.positions = used = [
            split.test[places] for split, places in zip(rows.splits, self.places, strict=True)
        ]
        positions = np.concatenate(used)
        units = np.unique(positions if rows.units is None else rows.units[positions], return_inverse=True)[1]
        self.units = np.split(units, np.cumsum([len(part) for part in used])[:-1])
        # A sample of rows varies more than all of them would; groups vary as much either way.
        self.narrowing = float(np.sqrt(is_used.sum() / len(tested))) if rows.units is None else 1.0

    @cached_property
    def size(self) -> int:
        """How many rows, or groups of rows, were tested."""
        return len(
            np.unique(self.rows.tested if self.rows.units is None else self.rows.units[self.rows.tested])
        )

    @cached_property
    def drawn(self) -> np.ndarray:
        """How often each unit is drawn: draws x units. A row's repeats share a unit."""
        count = max(int(units.max(initial=0)) for units in self.units) + 1
        strata = np.zeros(count, dtype=int)
        for split in reversed(range(len(self.units))):
            strata[self.units[split]] = split
        sizes = np.bincount(strata)
        strata[sizes[strata] < MIN_UNITS_IN_A_FOLD] = -1
        drawn = np.zeros((DRAWS, count), dtype=np.uint8)
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            picks = self.rng.integers(len(members), size=(DRAWS, len(members)))
            drawn[:, members] = [np.bincount(draw, minlength=len(members)) for draw in picks]
        return drawn

    @property
    def undrawn(self) -> np.ndarray:
        return self.drawn == 0

    @property
    def once(self) -> np.ndarray:
        return np.ones((1, self.drawn.shape[1]))

    def restrict(self, folds: Folds) -> list[Prediction]:
        return [folds[split].take(places) for split, places in enumerate(self.places)]

    def score(self, metric: Metric, folds: list[Prediction], weights: np.ndarray) -> np.ndarray:
        """The statistic under each row of unit weights, for folds from `restrict`."""
        parts = list(zip(self.positions, folds, self.units, strict=True))
        if self._pools(metric):
            parts = [(np.concatenate(self.positions), concatenate(folds), np.concatenate(self.units))]
        by_fold = np.array(
            [
                metric.draws(self.plan.outcome(self.rows, positions, fold, weights[:, units]))
                for positions, fold, units in parts
                if len(positions)
            ]
        )
        return across_folds(metric.name, by_fold)

    def _pools(self, metric: Metric) -> bool:
        is_small = np.median(list(map(len, self.positions))) < MIN_ROWS_IN_A_FOLD
        return (
            bool(self.plan.scheme.pooled or is_small or self.corrects_for_fold_size(metric))
            and not metric.ranks_rows
        )

    def corrects_for_fold_size(self, metric: Metric) -> bool:
        """Whether the folds are scored as one. Random folds are alike enough; periods and sites are not."""
        return metric.needs_many_rows and self.are_folds_random

    @cached_property
    def are_folds_random(self) -> bool:
        rule, sizes = self.rows.resampling, [len(np.unique(units)) for units in self.units]
        has_many = self.rows.units is None or np.median(sizes) >= MIN_UNITS_OF_A_RANDOM_FOLD
        return bool(rule.shuffle and not rule.time and not rule.fold_column and has_many)
