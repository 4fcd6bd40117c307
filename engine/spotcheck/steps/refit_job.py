"""One fit on all rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spotcheck.catalog.recipe import LAST_VALUE, Recipe
from spotcheck.execution.job import WorkerData
from spotcheck.planning.plan import Plan, Rows
from spotcheck.store.models import MAX_BYTES, Unstorable, to_bytes
from spotcheck.tasks.registry import TASKS

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache


@dataclass(frozen=True, eq=False)
class RefitJob:
    recipe: Recipe
    positions: np.ndarray

    def run(self, bench: "FoldCache") -> bytes | None:
        """None where a run file cannot hold the model."""
        try:
            data = to_bytes(fit_pipeline(self.recipe, bench.table, self.positions))
        except Unstorable:
            return None
        return data if len(data) <= MAX_BYTES else None


def unfitted_pipeline(recipe: Recipe, plan: Plan, rows: Rows, positions: np.ndarray) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    from spotcheck.catalog.build import build_for_rows

    pipeline = build_for_rows(recipe, plan.problem, None if rows.units is None else rows.units[positions])
    if recipe.family == LAST_VALUE:  # the one class of our own, which nobody else could load
        task = TASKS[plan.task]
        last = plan.encode(rows.target[positions])[0][-1].tolist()
        dummy = DummyClassifier if task.learner == "classifier" else DummyRegressor
        pipeline.set_params(model=dummy(strategy="constant", constant=last))
    return pipeline


def fit_pipeline(recipe: Recipe, table: WorkerData, positions: np.ndarray) -> Any:
    from spotcheck.execution.workbench import caught_warnings

    target, _ = table.plan.encode(table.rows.target[positions])
    pipeline = unfitted_pipeline(recipe, table.plan, table.rows, positions)
    with caught_warnings():  # the folds have shown the same ones
        return pipeline.fit(table.inputs.take(positions), target)
