"""The order in which candidates are fitted. It follows from estimates alone, so it is always the same."""

import math
from collections import defaultdict
from collections.abc import Sequence

from spotcheck.catalog.families import FAMILIES
from spotcheck.execution.pace import Pace
from spotcheck.store.results import Entry

# The opening wave's size, in estimated seconds of work.
SHORTEST_OPENING, LONGEST_OPENING, OPENING_SHARE = 3.0, 20.0, 0.05
SMALLEST_WAVE_SHARE = 0.15  # so that a wave holds enough rivals to drop some
MOST_IN_OPENING = 6  # they are never raced

Unit = list[Entry]  # candidates that share their fits


def plan_waves(entries: Sequence[Entry], pace: Pace, largest_wave: float) -> list[list[Entry]]:
    """First one cheap setting of the likeliest families, so that the board soon says something.

    Then the rest of each family, the costly ones last, when they have the most rivals.
    """
    folds = len(pace.ledger.folds)

    def cost(units: Sequence[Unit]) -> float:
        return folds * sum(map(pace.unit_estimate, units))

    def priority(units: Sequence[Unit]) -> float:
        family = FAMILIES.get(units[0][0].recipe.family)
        return cost(units) / max(family.promise if family else 0.5, 0.05) ** 3

    families: dict[str, list[Unit]] = defaultdict(list)
    for unit in sorted(
        pace.units(entry for entry in entries if not entry.is_baseline), key=pace.unit_estimate
    ):
        families[unit[0].recipe.family].append(unit)
    total = sum(map(cost, families.values()))
    allowance = min(max(SHORTEST_OPENING, OPENING_SHARE * total), LONGEST_OPENING, largest_wave)

    opening: list[Unit] = []
    for units in sorted(families.values(), key=lambda units: priority(units[:1])):
        has_room = len(opening) < MOST_IN_OPENING and cost([*opening, units[0]]) <= allowance
        if has_room or not opening:
            opening.append(units.pop(0))

    waves: list[list[Unit]] = [[]]
    spent = max(cost(opening), SMALLEST_WAVE_SHARE * total)
    # A budget may cut off the last waves, so then the promising go first.
    for units in sorted(filter(None, families.values()), key=cost if largest_wave == math.inf else priority):
        if waves[-1] and cost(waves[-1]) >= spent:
            spent += cost(waves[-1])
            waves.append([])
        for unit in units:
            if waves[-1] and cost([*waves[-1], unit]) > largest_wave:
                waves.append([])
            waves[-1].append(unit)

    # Longest first within a wave, so that no long fit is left alone at its end.
    later = [sorted(wave, key=pace.unit_estimate, reverse=True) for wave in waves if wave]
    baselines = [entry for entry in entries if entry.is_baseline]
    return [[entry for unit in wave for entry in unit] for wave in ([baselines, *opening], *later)]
