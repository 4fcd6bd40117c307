"""The rows that a model for use learns from."""

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.recipe import Recipe
from spotcheck.execution.lesson import lesson_for
from spotcheck.planning.plan import Plan, Rows, Split, known_rows
from spotcheck.store.runfile import RunFile
from spotcheck.store.table import read_dataset
from spotcheck.tasks.clustering import MAX_ROWS_COMPARED
from spotcheck.tasks.registry import TASKS


def time_column(plan: Plan) -> str | None:
    # A time column that was found, not named, has no role: only the scheme's question records it.
    asked = f"{plan.scheme.question}, "
    names = [column.name for column in plan.schema.columns if asked.startswith(f"later {column.name}, ")]
    return max(names, key=len) if plan.time_ordered and names else None


def all_rows(file: RunFile, plan: Plan, rows: Rows, recipe: Recipe) -> np.ndarray:
    if not TASKS[plan.task].predicts:
        return rows_to_cluster(recipe, plan, rows)
    return lesson_for(recipe, plan, rows, Split(_with_a_target(file, plan, rows), np.zeros(0, int))).positions


def rows_to_cluster(recipe: Recipe, plan: Plan, rows: Rows) -> np.ndarray:
    """A sample, for a model that sets each row against every other."""
    every = rows.untargeted
    assert every is not None
    if len(every) <= MAX_ROWS_COMPARED or not (recipe.family in FAMILIES and FAMILIES[recipe.family].memory):
        return every
    return np.sort(np.random.default_rng(plan.seed).choice(every, MAX_ROWS_COMPARED, replace=False))


def _with_a_target(file: RunFile, plan: Plan, rows: Rows) -> np.ndarray:
    """Every row with a target, the holdout too. Under time order, those with a time, oldest first."""
    known = np.flatnonzero(known_rows(rows.target))
    name = time_column(plan)
    if name is None:
        return known
    from spotcheck.planning.checks.table import AuditedTable
    from spotcheck.planning.checks.time_order import time_steps
    from spotcheck.planning.cut import oldest_first

    columns = {column.name: column for column in plan.schema.columns}
    frame = read_dataset(file, [name]).frame
    steps = time_steps(AuditedTable(frame, columns, None, frozenset(), plan.schema.styles), name)  # type: ignore[arg-type]
    return oldest_first(known[steps[known] >= 0], steps)
