"""Whether two models' scores can be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SURE = 0.95


@dataclass(frozen=True)
class Chances:
    """That the first model is worse than, practically equal to, or better than the second."""

    worse: float
    equal: float
    better: float
    t: float | None = None


def paired_differences(
    first: Sequence[float | None], second: Sequence[float | None], sign: int
) -> np.ndarray:
    """Positive where the first is better. Folds that lack a score are left out."""
    differences = sign * (np.array(first, dtype=float) - np.array(second, dtype=float))
    return differences[np.isfinite(differences)]


def chances_by_folds(differences: np.ndarray, test_over_train: float, negligible: float) -> Chances:
    """A Student-t with Nadeau and Bengio's correction for folds that share training rows."""
    from scipy.special import stdtr

    count = len(differences)
    if count < 2:
        return Chances(1 / 3, 1 / 3, 1 / 3)
    mean = differences.mean()
    error = np.sqrt((1 / count + test_over_train) * differences.var(ddof=1))
    if error <= 1e-12 * abs(mean):
        return chances_by_draws(np.array([mean]), negligible)
    worse, not_better = stdtr(count - 1, (np.array([-negligible, negligible]) - mean) / error)
    return Chances(float(worse), float(not_better - worse), float(1 - not_better), float(mean / error))


def chances_by_draws(differences: np.ndarray, negligible: float) -> Chances:
    """From a paired bootstrap over rows."""
    if not len(differences):
        return Chances(1 / 3, 1 / 3, 1 / 3)
    edge = negligible * (1 + 1e-9)  # a difference of exactly 0.01 is equal, whatever the rounding
    worse, better = float((differences < -edge).mean()), float((differences > edge).mean())
    return Chances(worse, 1 - worse - better, better)
