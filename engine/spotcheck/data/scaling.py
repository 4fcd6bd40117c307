"""Keeping the unit and origin of a column from mattering.

Trees work in float32 and ignore differences under 1e-7, and solvers have tolerances of their own. A column
that they cannot resolve is shifted and scaled. Any other is left as it is, so that it gets scikit-learn's
own scores.
"""

import numpy as np

from spotcheck.runtime.inputs import LARGEST_NUMBER
from spotcheck.runtime.outputs import Scaling

MAX_VALUES = 2000
TREE_RESOLUTION = 1e-7
MAX_SHARE_UNRESOLVED = 0.01
MAX_FEATURE_SPREAD = 1e12  # its square would near the end of float32
ORDINARY_TARGET_SPREAD = (0.01, 1e7)
MAX_TARGET_OFFSET = 1000  # in standard deviations
MIN_SHARE_AT_BOUND, MIN_ROWS_AT_BOUND = 0.05, 3


def feature_scaling(values: np.ndarray) -> tuple[float, float]:
    """The offset and the scale."""
    values = values[:: len(values) // MAX_VALUES + 1]
    distinct = np.unique(values[np.abs(values) <= LARGEST_NUMBER])
    if len(distinct) < 2 or (
        _unresolved(distinct) <= MAX_SHARE_UNRESOLVED and np.ptp(distinct) < MAX_FEATURE_SPREAD
    ):
        return 0.0, 1.0
    low, middle, high = distinct[[len(distinct) // 4, len(distinct) // 2, 3 * len(distinct) // 4]]
    spread = high - low
    offset = float(middle) if abs(middle) > 10 * spread else 0.0
    scale = 1.0 if 1 <= spread < MAX_FEATURE_SPREAD else _power_of_two(spread)
    return offset, scale


def _unresolved(distinct: np.ndarray) -> float:
    return float((np.diff(distinct.astype(np.float32)) <= TREE_RESOLUTION).mean())


def _power_of_two(size: float) -> float:
    """Dividing by one rounds nothing."""
    return float(2.0 ** np.round(np.log2(size)))


def target_scaling(y: np.ndarray) -> Scaling:
    spread = float(y.std()) if len(y) else 0.0
    if not 0 < spread < np.inf:
        return Scaling()
    # From the least value, so that a model for targets that are never negative still applies.
    offset = float(y.min()) if abs(y.mean()) > MAX_TARGET_OFFSET * spread else 0.0
    is_ordinary = ORDINARY_TARGET_SPREAD[0] <= spread <= ORDINARY_TARGET_SPREAD[1]
    return Scaling(offset, 1.0 if is_ordinary else _power_of_two(spread), *_bounds(y))


def _bounds(y: np.ndarray) -> list[float | None]:
    """The ends at which the target piles up: at 0, or far more often than at any other value."""
    values, counts = np.unique(y, return_counts=True)
    others = counts[1:-1].max(initial=0)
    return [
        float(values[end])
        if counts[end] >= max(MIN_ROWS_AT_BOUND, MIN_SHARE_AT_BOUND * len(y))
        and (values[end] == 0 or 0 < 3 * others <= counts[end])
        else None
        for end in (0, -1)
    ]
