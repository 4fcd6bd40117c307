"""Conformal prediction intervals from out-of-fold errors, whose width follows the prediction.

benchmarks/intervals.py checks their coverage on real tables.
"""

from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.serialization import stored

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99, 0.995, 0.999)  # others are interpolated
MAX_BANDS = 20
MISSES_IN_A_BAND = 4  # so a band has 40 rows at a level of 0.9
GROUPS_IN_A_BAND = 10
# No third of the predictions may be missed this many times as often as the level allows.
MAX_MISSES_IN_A_THIRD = 1.3
SIMILAR_PROBABILITY, MIN_SIMILAR_ROWS = 0.05, 20


@stored("level predictions widths")
class Widths(NamedTuple):
    """The half-widths of the intervals of one level, at a few predictions between which to interpolate."""

    level: float
    predictions: list[float]
    widths: list[float]

    def at(self, y_pred: np.ndarray) -> np.ndarray:
        return np.interp(y_pred, self.predictions, self.widths)


@stored("levels least most growth")
class Intervals(NamedTuple):
    """The calibrated prediction intervals of one target, at several levels of coverage."""

    levels: list[Widths]
    least: float | None  # the bounds of the target
    most: float | None
    growth: float = 0.0  # a forecast's errors grow with this power of the step

    def check(self, level: float) -> None:
        """Raise an error if too few rows were tested to calibrate this level."""
        if not self.levels or level > self.levels[-1].level:
            advice = f"The highest level that they allow is {self.levels[-1].level:g}." if self.levels else ""
            raise SpotcheckError(
                f"The run tested too few rows for an interval of {level:g}. {advice}".strip()
            )

    def widths(self, y_pred: np.ndarray, levels: Iterable[float]) -> np.ndarray:
        """Return the intervals' half-widths, with a row for each level and a column for each prediction."""
        known = [0.0, *(each.level for each in self.levels)]
        basis = np.eye(len(known))[1:]
        shares = np.array([[np.interp(level, known, unit) for unit in basis] for level in levels])
        return shares @ np.maximum.accumulate([each.at(y_pred) for each in self.levels])  # so that they nest

    def around(
        self,
        y_pred: np.ndarray,
        level: float,
        ahead: np.ndarray | None = None,
        noise: Any = 1.0,
        at_least: Any = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper ends of the intervals around these predictions.

        A forecast's widths depend on its steps `ahead`, and are in units of its series' `noise`.
        """
        [width] = self.widths(y_pred if ahead is None else ahead, [level])
        width = np.maximum(width * noise * (1 if ahead is None else ahead**self.growth), at_least)
        # A prediction below the least value stays within its interval, which reaches up from that value.
        is_bounded = self.least is not None or self.most is not None
        clipped = np.clip(y_pred, self.least, self.most) if is_bounded else y_pred
        low = np.minimum(np.maximum(y_pred - width, -np.inf if self.least is None else self.least), y_pred)
        return low, np.minimum(clipped + width, np.inf if self.most is None else self.most)


class ObservedShares(NamedTuple):
    """One class's out-of-fold probabilities, and whether each row had that class."""

    probabilities: np.ndarray
    has_class: np.ndarray
    weights: np.ndarray

    def near(self, probability: float, level: float) -> dict[str, float] | None:
        """Return the class's share among the rows with a similar probability, and its Wilson interval."""
        is_near = np.abs(self.probabilities - probability) <= SIMILAR_PROBABILITY
        weights = self.weights[is_near]
        if (size := weights.sum() ** 2 / (np.square(weights).sum() or 1)) < MIN_SIMILAR_ROWS:
            return None
        share, z = (
            float(np.average(self.has_class[is_near], weights=weights)),
            NormalDist().inv_cdf(0.5 + level / 2),
        )
        reach = z * np.sqrt(share * (1 - share) * size + z**2 / 4)
        low, high = (float((share * size + z**2 / 2 + sign * reach) / (size + z**2)) for sign in (-1, 1))
        return {
            "rows": int(is_near.sum()),
            "share": share,
            "level": level,
            "low": max(low, 0.0),
            "high": min(high, 1.0),
        }


def calibrate(
    errors: np.ndarray,
    y_pred: np.ndarray,
    weights: np.ndarray,
    rows: int,
    units: int,
    is_cautious: bool = True,
) -> list[Widths]:
    """Calibrate the half-widths at each level that `rows` distinct rows are enough for.

    `units` is the number of their groups, or of the rows themselves if there are no groups. With
    `is_cautious`, the widths grow until no third of the predictions is missed too often.
    """
    order = np.argsort(y_pred, kind="stable")
    order = order[weights[order] > 0]
    errors = np.abs(errors)[order]
    levels = [level for level in LEVELS if level * (rows + 1) <= rows]
    return [
        _widths(level, y_pred[order], errors, weights[order], rows, units, is_cautious) for level in levels
    ]


def _widths(
    level: float,
    y_pred: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
    rows: int,
    units: int,
    is_cautious: bool,
) -> Widths:
    """Calibrate one level: divide the errors by their local size, and find the factor that covers them."""

    def quantile(values: np.ndarray, indices: np.ndarray, share: float) -> float:
        return float(np.quantile(values[indices], share, weights=weights[indices], method="inverted_cdf"))

    def corrected_level(count: float) -> float:
        return min(level * (count + 1) / count, max((1 + level) / 2, level * (rows + 1) / rows))

    all_rows = np.arange(len(y_pred))
    count = int(np.clip(min(rows * (1 - level) / MISSES_IN_A_BAND, units / GROUPS_IN_A_BAND), 1, MAX_BANDS))
    cuts = np.unique(np.searchsorted(y_pred, y_pred[all_rows[-1] * np.arange(1, count) // count], "right"))
    bands = [band for band in np.split(all_rows, cuts) if len(band)]  # equal predictions stay together
    centres = [float(np.median(y_pred[band])) for band in bands]
    sizes = np.array([quantile(errors, band, corrected_level(len(band))) for band in bands])
    sizes = np.maximum(sizes, 1e-6 * errors.mean() + 1e-300)
    scaled = errors / np.interp(y_pred, centres, sizes)
    least = 1 - MAX_MISSES_IN_A_THIRD * (1 - level)
    thirds = [
        quantile(scaled, third, least) for third in np.array_split(all_rows, 3) if len(third) and is_cautious
    ]
    factor = max([quantile(scaled, all_rows, corrected_level(units)), *thirds])
    return Widths(level, centres, (factor * sizes).tolist())
