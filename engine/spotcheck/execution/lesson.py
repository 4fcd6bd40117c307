"""What one fit is given, for scoring, explaining and export alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spotcheck.catalog.keys import learns_unlabelled
from spotcheck.catalog.recipe import Recipe
from spotcheck.planning.plan import Plan, Rows, Split, known_rows
from spotcheck.tasks.registry import TASKS


@dataclass(frozen=True, eq=False)
class TrainSet:
    positions: np.ndarray
    target: np.ndarray
    classes: Any  # the classes that the target's codes stand for

    @classmethod
    def of(cls, plan: Plan, rows: Rows, positions: np.ndarray) -> "TrainSet":
        return cls(positions, *plan.encode(rows.target[positions]))


def lesson_for(recipe: Recipe, plan: Plan, rows: Rows, split: Split) -> TrainSet:
    positions = TASKS[plan.task].learnt_from(rows.target, split.train)
    if learns_unlabelled(recipe):
        positions = np.union1d(positions, _unlabelled(rows, split))
        if rows.steps is not None:
            positions = positions[np.argsort(rows.steps[positions], kind="stable")]
    return TrainSet.of(plan, rows, positions)


def _unlabelled(rows: Rows, split: Split) -> np.ndarray:
    """They obey the splits too: none from a tested or locked-away group, and none from the future."""
    usable = np.zeros(0, int) if rows.untargeted is None else rows.untargeted
    if rows.groups is not None:
        elsewhere = np.setdiff1d(rows.groups[known_rows(rows.target)], rows.groups[split.train])
        usable = usable[~np.isin(rows.groups[usable], np.union1d(elsewhere, rows.groups[split.test]))]
    if rows.steps is not None and len(split.test):
        usable = usable[rows.steps[usable] <= rows.steps[split.train].max()]
    return usable
