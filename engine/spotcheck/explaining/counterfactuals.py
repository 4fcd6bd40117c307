"""The search for the smallest change to one column that flips a row's decision."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from spotcheck.explaining.seen_values import SeenValues, Value

REFINEMENTS, VALUES_OF_A_REFINEMENT = 2, 12

# Given values to try for each column, it marks those that flip the decision when they alone are changed.
TryValues = Callable[[dict[str, list[Value]]], dict[str, np.ndarray]]


class Flip(NamedTuple):
    """A value of one column at which the decision is another."""

    column: str
    value: Value
    distance: float  # see `SeenValues.distance`


def smallest_flips(
    row: Mapping[str, Value],
    seen: Mapping[str, SeenValues],
    grids: Mapping[str, list[Value]],
    on_grid: Mapping[str, np.ndarray],
    try_values: TryValues,
) -> list[Flip]:
    """Return the nearest flipping value of each column that has one, the smallest change first.

    `on_grid` marks the flipping values of each column's grid. The search goes on between the nearest of
    those and the value before it, so it can miss a narrow range that lies between two points of the grid.
    """
    brackets: dict[str, tuple[Value, Value]] = {}  # the last value that does not flip, and the next
    for name, flips in on_grid.items():
        own, grid = row[name], grids[name]
        if flipping := [value for value, is_flip in zip(grid, flips, strict=True) if is_flip]:
            is_ordered = isinstance(own, float)
            nearest = min(flipping, key=lambda v: (seen[name].distance(own, v), is_ordered and abs(v - own)))
            passed = [v for v in grid if is_ordered and min(own, nearest) < v < max(own, nearest)]
            brackets[name] = min(passed, key=lambda value: abs(value - nearest), default=own), nearest
    for _ in range(REFINEMENTS):
        tried = {name: seen[name].between(*ends, VALUES_OF_A_REFINEMENT) for name, ends in brackets.items()}
        if not (tried := {name: values for name, values in tried.items() if values}):
            break
        for name, flips in try_values(tried).items():
            values, first = [brackets[name][0], *tried[name], brackets[name][1]], np.argmax([*flips, True])
            brackets[name] = values[first], values[first + 1]
    found = (
        Flip(name, value, seen[name].distance(row[name], value)) for name, (_, value) in brackets.items()
    )
    return sorted(found, key=lambda flip: flip.distance)
