"""What a search may vary: a family's parameters by name, and a view's as `pca.components`."""

from dataclasses import replace
from math import inf, prod
from typing import Any

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Choices, Domain, Params, Range
from spotcheck.catalog.keys import stops_early
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.views import view_space, with_argument

Space = dict[str, Domain]

GRID, RANDOM, TPE = "grid", "random", "tpe"
METHODS = {
    TPE: "Learns from the scores so far where to look next",
    RANDOM: "Values drawn at random",
    GRID: "Every combination of the values",
}
DIGITS = 2  # of a drawn number: more would lengthen the model's name and change nothing


def with_params(base: Recipe, setting: Params) -> Recipe:
    view = base.view
    for name in filter(is_of_view, setting):
        view = with_argument(view, name, setting[name])
    params = {name: value for name, value in setting.items() if not is_of_view(name)}
    return replace(base, params=base.params | params, view=view, search=None)


def is_of_view(name: str) -> bool:
    return "." in name


def own_space(recipe: Recipe, problem: Problem) -> Space:
    """The family's and the view's, less the counts that this table is too small for."""
    width = plan_preprocessing(recipe, problem).shapes[0].width
    space = FAMILIES[recipe.family].space | view_space(recipe.view)
    if stops_early(recipe):
        space.pop(FAMILIES[recipe.family].rounds, None)
    for name, domain in space.items():
        is_of_columns = name.endswith("components") or name.startswith("select")
        most = (
            problem.rows // 2 if name == "n_neighbors" else min(width, problem.rows) if is_of_columns else inf
        )
        if isinstance(domain, Range) and domain.integer:
            space[name] = replace(domain, high=max(domain.low, min(domain.high, most)))
    return space


def size_of(space: Space) -> float:
    """How many settings it holds."""
    return prod(
        len(domain.values)
        if isinstance(domain, Choices)
        else domain.high - domain.low + 1
        if domain.integer
        else inf
        for domain in space.values()
    )


def value_at(domain: Range, share: float) -> Any:
    low, high = domain.low, domain.high
    value = low * (high / low) ** share if domain.log else low + (high - low) * share
    return round(value) if domain.integer else float(min(max(float(f"{value:.{DIGITS}g}"), low), high))


def as_grid(space: Space, trials: int) -> Space:
    """Evenly spaced values in place of each range: as many as `trials` allows, and its middle at least."""

    def spaced(domain: Domain, count: int) -> Choices:
        if isinstance(domain, Choices):
            return domain
        shares = (
            [step / (count - 1) for step in range(count)] if count > 2 else [(0.5,), (0.25, 0.75)][count - 1]
        )
        return Choices(tuple(dict.fromkeys(value_at(domain, share) for share in shares)))

    def grid(counts: dict[str, int]) -> Space:
        return {name: spaced(domain, counts[name]) for name, domain in space.items()}

    counts = dict.fromkeys(space, 1)
    for name in [*space] * min(trials, 100):
        if size_of(grid(more := counts | {name: counts[name] + 1})) <= trials:
            counts = more
    return grid(counts)
