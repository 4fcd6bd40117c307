"""Search spaces, which hold a family's parameters by name and a view's arguments as `pca.components`."""

from dataclasses import replace
from math import inf, prod
from typing import Any

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Choices, Domain, Params, Range
from spotcheck.catalog.keys import stops_early
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.values import format_value, format_values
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
    """Return the recipe with one point of a search space applied to its parameters and its view."""
    view = base.view
    for name in filter(is_view_argument, setting):
        view = with_argument(view, name, setting[name])
    params = {name: value for name, value in setting.items() if not is_view_argument(name)}
    return replace(base, params=base.params | params, view=view, search=None)


def is_view_argument(name: str) -> bool:
    """Return whether a name in a search space is that of a view's argument."""
    return "." in name


MIN_RATE_TO_STOP_EARLY = 0.04  # a lower learning rate takes many more rounds, and gains next to nothing


def default_space(recipe: Recipe, problem: Problem) -> Space:
    """Return the default search space of a recipe's family and view, with counts capped to fit the table."""
    width = plan_preprocessing(recipe, problem).shapes[0].width
    space = FAMILIES[recipe.family].space | view_space(recipe.view)
    if stops_early(recipe):
        space.pop(FAMILIES[recipe.family].rounds, None)
        if isinstance(rate := space.get("learning_rate"), Range):
            space["learning_rate"] = replace(rate, low=max(rate.low, MIN_RATE_TO_STOP_EARLY))
    for name, domain in space.items():
        if not (isinstance(domain, Range) and domain.integer):
            continue
        limit = inf
        if name == "n_neighbors":
            limit = problem.rows // 2
        elif name.endswith("components") or name.startswith("select"):
            limit = min(width, problem.rows)
        space[name] = replace(domain, high=max(domain.low, min(domain.high, limit)))
    return space


def size_of(space: Space) -> float:
    """Return the number of points in a space, which is infinite if it has a continuous range."""
    return prod(map(_domain_size, space.values()))


def _domain_size(domain: Domain) -> float:
    if isinstance(domain, Choices):
        return len(domain.values)
    return domain.high - domain.low + 1 if domain.integer else inf


def value_at(domain: Range, share: float) -> Any:
    """Return the rounded value that lies this share of the way through a range."""
    low, high = domain.low, domain.high
    value = low * (high / low) ** share if domain.log else low + (high - low) * share
    return round(value) if domain.integer else float(min(max(float(f"{value:.{DIGITS}g}"), low), high))


def as_grid(space: Space, trials: int) -> Space:
    """Replace each range by evenly spaced values: as many as `trials` allows, and at least its middle."""

    def spaced(domain: Domain, count: int) -> Choices:
        if isinstance(domain, Choices):
            return domain
        shares = [0.5] if count == 1 else [0.25, 0.75]
        if count > 2:
            shares = [step / (count - 1) for step in range(count)]
        return Choices(tuple(dict.fromkeys(value_at(domain, share) for share in shares)))

    def grid(counts: dict[str, int]) -> Space:
        return {name: spaced(domain, counts[name]) for name, domain in space.items()}

    counts = dict.fromkeys(space, 1)
    for name in [*space] * min(trials, 100):
        if size_of(grid(more := counts | {name: counts[name] + 1})) <= trials:
            counts = more
    return grid(counts)


def format_domain(domain: Domain, log_suffix: str = ":log") -> str:
    """Format a hyperparameter's values or range as they are typed, such as `0.1..10:log`."""
    if isinstance(domain, Choices):
        return format_values(domain.values)
    return f"{format_value(domain.low)}..{format_value(domain.high)}{log_suffix if domain.log else ''}"
