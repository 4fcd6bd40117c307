"""Seeded draws of the tested rows, shared by every candidate so that their scores are paired."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks.metric import Metric, Prediction, across_folds, concatenate

DRAWS = 400
MAX_ROWS = 20_000  # beyond this, a sample of rows is drawn from
MIN_ROWS_IN_A_FOLD = 20  # below this, too few are out of bag to score a fold alone
MIN_UNITS_IN_A_FOLD = 4
MIN_UNITS_OF_A_RANDOM_FOLD = 10

Folds = Mapping[int, Prediction]  # by split


def join_folds(folds: Folds, rows: Rows) -> Prediction:
    """Return the predictions of all folds, in the order of `Rows.tested`."""
    return concatenate([folds[split] for split in range(len(rows.splits))])


class Bootstrap:
    """A seeded bootstrap of the tested rows, stratified by fold.

    It draws units, which are rows or groups of rows.
    """

    def __init__(self, plan: Plan, rows: Rows) -> None:
        self.plan, self.rows = plan, rows
        self.rng = np.random.default_rng(plan.seed)
        tested = np.unique(rows.tested)
        is_used = np.zeros(len(rows.target), dtype=bool)
        sample = tested if len(tested) <= MAX_ROWS else self.rng.choice(tested, MAX_ROWS, replace=False)
        is_used[sample] = True
        # For each split, the indices among its test rows that are used.
        self.indices = [np.flatnonzero(is_used[split.test]) for split in rows.splits]
        self.positions = [split.test[is_used[split.test]] for split in rows.splits]
        positions = np.concatenate(self.positions)
        units = np.unique(positions if rows.units is None else rows.units[positions], return_inverse=True)[1]
        self.units = np.split(units, np.cumsum([len(part) for part in self.positions])[:-1])
        # A sample of rows varies more than all of them would; groups vary as much either way.
        self.narrowing = float(np.sqrt(is_used.sum() / len(tested))) if rows.units is None else 1.0

    @cached_property
    def size(self) -> int:
        """The number of rows, or groups of rows, that were tested."""
        tested, units = self.rows.tested, self.rows.units
        return len(np.unique(tested if units is None else units[tested]))

    @cached_property
    def drawn(self) -> np.ndarray:
        """The count of each unit in each draw, as draws x units. A row's repeats share a unit."""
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
    def oob_mask(self) -> np.ndarray:
        """The out-of-bag mask, as draws x units."""
        return self.drawn == 0

    @property
    def once(self) -> np.ndarray:
        """The weights of a single draw that has every unit once."""
        return np.ones((1, self.drawn.shape[1]))

    def restrict(self, folds: Folds) -> list[Prediction]:
        """Return each fold's predictions for the rows that the bootstrap uses."""
        return [folds[split].take(indices) for split, indices in enumerate(self.indices)]

    def score(self, metric: Metric, folds: list[Prediction], weights: np.ndarray) -> np.ndarray:
        """Return the score under each row of unit weights, for folds from `restrict`."""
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
        needs_pooling = self.plan.scheme.pooled or is_small or self.corrects_for_fold_size(metric)
        return bool(needs_pooling) and not metric.ranks_rows

    def corrects_for_fold_size(self, metric: Metric) -> bool:
        """Return whether the folds are scored as one, because their small size would bias the metric.

        Random folds are alike enough for that; periods and sites are not.
        """
        return metric.needs_many_rows and self.are_folds_random

    @cached_property
    def are_folds_random(self) -> bool:
        """Whether the folds are random samples, and not periods, given folds or a few groups each."""
        rule, sizes = self.rows.resampling, [len(np.unique(units)) for units in self.units]
        has_many = self.rows.units is None or np.median(sizes) >= MIN_UNITS_OF_A_RANDOM_FOLD
        return bool(rule.shuffle and not rule.time and not rule.fold_column and has_many)
