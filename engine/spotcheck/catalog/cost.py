"""What a fit will take, from the table's shape alone. Good to a factor of two or three."""

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.growth import TESTED
from spotcheck.catalog.layout import Layout, layout_of
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.several import copies_needed
from spotcheck.catalog.stacks import INNER_FOLDS, is_refitted
from spotcheck.catalog.wrappers import parse_wrapper

TABLE_COPIES = 3  # the prepared fold, and what imputers and models make of it on the way
UNKNOWN_SECONDS_PER_CELL = 1e-6


def estimate_seconds(recipe: Recipe, problem: Problem) -> float:
    """Processor seconds for one fit on `problem.rows` rows and predicting a ninth as many.

    Preparing the fold is left out: candidates share it. See `estimate_preparation_seconds`.
    """
    if recipe.members:
        once = sum(
            estimate_seconds(m, problem) + estimate_preparation_seconds(m, problem) for m in recipe.members
        )
        return once * (INNER_FOLDS if is_refitted(recipe) else 1)
    shape = layout_of(recipe, problem).shapes[-1]
    family = FAMILIES.get(recipe.family)
    seconds = (
        family.cost(shape, family.settings(recipe.params))
        if family
        else UNKNOWN_SECONDS_PER_CELL * shape.cells
    )
    for wrapper, count in map(parse_wrapper, recipe.wrappers):
        seconds *= wrapper.fits(count, shape)
    return seconds * copies_needed(recipe, problem)


def estimate_preparation_seconds(recipe: Recipe, problem: Problem) -> float:
    layout = layout_of(recipe, problem)
    stages = zip(layout.stages, layout.shapes, strict=False)
    return _encoding_seconds(layout) + sum(
        step.view.cost(step.arguments, shape) for stage, shape in stages for step in stage
    )


def estimate_bytes(recipe: Recipe, problem: Problem) -> float:
    """The most memory that preparing and fitting add to a worker."""
    layout = layout_of(recipe, problem)
    family = FAMILIES.get(recipe.family)
    tables = TABLE_COPIES * 8 * (1 + TESTED) * max(shape.cells for shape in layout.shapes)
    stages = zip(layout.stages, layout.shapes, strict=False)
    needs = [step.view.memory(step.arguments, shape) for stage, shape in stages for step in stage]
    if family and family.memory:
        members = max([1, *(parse_wrapper(text)[1] for text in recipe.wrappers)])
        needs.append(members * family.memory(layout.shapes[-1], family.settings(recipe.params)))
    return tables + max(needs, default=0)


def describe_seconds(seconds: float) -> str:
    for unit, size, most in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48), ("days", 86_400, 730)):
        if seconds < size * most:
            return f"{max(1, float(f'{seconds / size:.2g}')):.0f} {unit}"
    return f"{float(f'{seconds / 31_557_600:.2g}'):,.0f} years"


def _encoding_seconds(layout: Layout) -> float:
    shape = layout.shapes[0]
    numbers = len(layout.numbers) * (3e-5 + 1.2e-7 * shape.rows)
    categories = (len(layout.onehot) + 2 * len(layout.coded)) * (0.001 + 4e-7 * shape.rows)
    texts = len(layout.texts) * (0.1 + 3e-5 * shape.rows)
    neighbours = 2e-8 * shape.rows**2 * min(layout.gaps, 5) if layout.imputer == "knn" else 0
    return 0.005 + numbers + categories + texts + neighbours + 5e-9 * shape.cells
