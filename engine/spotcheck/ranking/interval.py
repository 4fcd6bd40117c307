"""A 95% interval around a score, which stays within its metric's bounds and widens away from them."""

import math

from spotcheck.ranking.leaderboard import Interval
from spotcheck.tasks.metric import Metric

Z = 1.96
FROM_95_TO_99 = 2.576 / Z  # a warning on one run in twenty would teach people to ignore it


def interval_around(score: float, error: float, bounds: tuple[float, float], rows: int) -> Interval:
    """Return the 95% interval around a score.

    `error` is the score's standard error, and `rows` the number of independent rows behind it.
    """
    low, high = bounds
    score = min(max(score, low), high)
    if math.isfinite(low) and math.isfinite(high):
        shares = _wilson((score - low) / (high - low), error / (high - low), rows)
        ends = [low + share * (high - low) for share in shares]
    elif math.isfinite(low):
        ends = [low + distance for distance in _on_log_scale(score - low, error)]
    elif math.isfinite(high):
        ends = [high - distance for distance in _on_log_scale(high - score, error)]
    else:
        ends = [score - Z * error, score + Z * error]
    return Interval(score, max(min(*ends, score), low), min(max(*ends, score), high))


def differs_significantly(
    score: float, error: float, share: float, expected: Interval, metric: Metric
) -> bool:
    """Return whether a score on other rows is further from the expected one than both errors allow.

    `error` is its standard error by its own rows, and `share` their number over that of the expected score's.
    """
    margin = expected.high - expected.score if score > expected.score else expected.score - expected.low
    # Its own rows show any outlier among them, and the folds show the noise where its rows are all alike.
    noise = max(Z * error, margin / math.sqrt(share))
    allowed = max(FROM_95_TO_99 * math.hypot(margin, noise), metric.negligible(expected.score))
    return abs(score - expected.score) > allowed


def _wilson(share: float, error: float, rows: int) -> tuple[float, float]:
    """Return the Wilson interval for as many rows as would give this standard error.

    A perfect score has no error, and yet is not certain, so `rows` is used for it.
    """
    size = max(share * (1 - share), error) / error**2 if error > 1e-9 else rows
    middle = share + Z**2 / (2 * size)
    margin = Z * math.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2))
    return (middle - margin) / (1 + Z**2 / size), (middle + margin) / (1 + Z**2 / size)


def _on_log_scale(distance: float, error: float) -> tuple[float, float]:
    """Return an interval around a distance from a bound, on a log scale.

    Errors have long tails, so the rows at hand more often understate them than overstate them.
    """
    if not (scale := max(distance, error)):
        return 0.0, 0.0
    return distance * math.exp(-Z * error / scale), distance + scale * math.expm1(Z * error / scale)
