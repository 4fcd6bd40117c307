"""A family is tuned because it leads, so a bootstrap draw in which it does not must go without its trials.

Otherwise the luck that put it first on all rows would win most draws, by sheer number of trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spotcheck.store.results import Entry


@dataclass(frozen=True)
class Lineage:
    family: str | None  # None for a stack, which belongs to no search
    is_trial: bool


def lineages(entries: Sequence[Entry]) -> list[Lineage]:
    """A model marked as tuned that is older than every trial was compared before it was found again."""
    first_trial = min((entry.id for entry in entries if entry.place == "trial"), default=np.inf)
    return [
        Lineage(
            None if entry.recipe.members else entry.recipe.family,
            entry.place == "trial" or (entry.origin in ("tuned", "nested") and entry.id > first_trial),
        )
        for entry in entries
    ]


def out_of_reach(candidates: Sequence[Lineage], whole: np.ndarray, in_bag: np.ndarray) -> np.ndarray:
    """Candidates x draws: True where that draw would never have tried it. Greater scores are better."""
    compared: dict[str | None, list[int]] = {}
    for index, candidate in enumerate(candidates):
        if candidate.family and not candidate.is_trial:
            compared.setdefault(candidate.family, []).append(index)
    barred = np.zeros(in_bag.shape, dtype=bool)
    trials = [index for index, c in enumerate(candidates) if c.is_trial and c.family in compared]
    if not trials:
        return barred
    scores = np.nan_to_num(np.column_stack([whole, in_bag]), nan=-np.inf)
    leaders = np.array([scores[own].max(axis=0) for own in compared.values()])
    ranks = dict(zip(compared, (leaders[None] > leaders[:, None]).sum(axis=1), strict=True))
    lowest_tuned = max(ranks[candidates[index].family][0] for index in trials)
    for index in trials:
        barred[index] = ranks[candidates[index].family][1:] > lowest_tuned
    return barred
