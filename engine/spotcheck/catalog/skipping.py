"""Which candidates are not worth starting. The table's shape decides, never a clock."""

from spotcheck.catalog.cost import (
    describe_seconds,
    estimate_bytes,
    estimate_preparation_seconds,
    estimate_seconds,
)
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.layout import layout_of
from spotcheck.catalog.recipe import BASELINE, Problem, Recipe

PATIENT_FROM_ROWS = 80_000  # beyond this, patience grows with the table
MOST_BYTES = 2e9
OVERRIDE = "Name it in --models to run it anyway."


def why_skipped(recipe: Recipe, problem: Problem, patience: float) -> str | None:
    family, shape = FAMILIES[recipe.family], layout_of(recipe, problem).shapes[-1]
    if family.obstacle and (obstacle := family.obstacle(shape, family.settings(recipe.params))):
        return f"{obstacle}."
    # Whatever the plainest candidate needs too is no reason to skip.
    plain = Recipe(BASELINE)
    unavoidable = estimate_preparation_seconds(plain, problem)
    seconds = estimate_seconds(recipe, problem) + estimate_preparation_seconds(recipe, problem)
    size = f"{problem.rows:,} rows" + (f" of {shape.width:,} columns" if shape.width >= 1000 else "")
    if seconds > max(patience * max(1, problem.rows / PATIENT_FROM_ROWS), 10 * unavoidable):
        return f"about {describe_seconds(seconds)} a fit for {size}. {OVERRIDE}"
    needed = estimate_bytes(recipe, problem)
    if needed > max(MOST_BYTES, 2 * estimate_bytes(plain, problem)):
        return f"about {needed / 1e9:,.0f} GB of memory for {size}. {OVERRIDE}"
    return None
