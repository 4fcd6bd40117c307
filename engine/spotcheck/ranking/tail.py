"""An estimate of how much worse a score could be because the table lacks its rarest large losses.

A few hundred rows usually understate a loss with a long tail, and no resampling of those rows can show that.
"""

from collections.abc import Iterator

import numpy as np

from spotcheck.tasks.metric import Metric, Outcome, Prediction, concatenate

# These four were chosen with benchmarks/calibration.py.
RARITY = 10  # the value that is imagined would come once in this many tables
Z_OF_QUANTILES = 1.5
MAX_TIMES_LARGEST_ERROR = 6
WEIGHT_OF_GROSS_MISS = 1 / 3  # in rows
LARGEST_ROWS = 5
MAX_SHARE_AT_MAXIMUM = 0.02  # beyond it, the maximum is a ceiling


def loss_from_unseen_tail(metric: Metric, outcome: Outcome, rows: int) -> float:
    """Return by how much the score would worsen if the `rows` distinct rows were joined by an unlucky one."""
    score, losses, weights = metric.draws(outcome), [0.0], outcome.weights[0]
    unlucky = _confident_mistake(outcome) if outcome.n_classes else _large_errors(outcome, rows)
    for y_true, prediction, weight in unlucky:
        extended = Outcome(
            np.concatenate([outcome.y_true, [y_true]]),
            concatenate([outcome.prediction, prediction]),
            np.append(weights, weight * weights.sum() / rows)[None],
            outcome.n_classes,
        )
        losses.append(float(metric.sign * (score - metric.draws(extended))[0]))
    return float(np.nanmax(losses))


def _confident_mistake(outcome: Outcome) -> Iterator[tuple[float, Prediction, float]]:
    """Yield the most confident prediction, as if the class that it rules out were the true one."""
    if (probabilities := outcome.prediction.probabilities) is not None:
        row, code = np.unravel_index(probabilities.argmin(), probabilities.shape)
        yield int(code), outcome.prediction.take(np.array([row])), 1.0


def _large_errors(outcome: Outcome, rows: int) -> Iterator[tuple[float, Prediction, float]]:
    """Yield a target beyond all that were seen, and an ordinary row with the least or the greatest one."""
    has_weight = outcome.weights[0] > 0
    y_true, y_pred = outcome.y_true[has_weight], outcome.prediction.values[has_weight]
    max_error, median = MAX_TIMES_LARGEST_ERROR * np.abs(y_true - y_pred).max(), np.median(y_pred)
    # A model that has never met such a value predicts no more than it does for the largest that it has.
    top = y_pred[np.argsort(y_true)[-LARGEST_ROWS * max(len(y_true) // rows, 1) :]].mean()
    yield min(extreme_value(y_true, RARITY * rows), top + max_error), Prediction(np.array([top])), 1.0
    for end in (y_true.min(), y_true.max()):
        clipped = np.clip(end, median - max_error, median + max_error)
        yield clipped, Prediction(np.array([median])), WEIGHT_OF_GROSS_MISS


def extreme_value(values: np.ndarray, one_in: int) -> float:
    """Return the value that one row in so many exceeds, under a shifted log-normal fit to three quantiles."""
    from scipy.special import ndtr, ndtri

    low, median, high = np.quantile(values, ndtr([-Z_OF_QUANTILES, 0, Z_OF_QUANTILES]))
    if not low < median < high or (values == values.max()).mean() > MAX_SHARE_AT_MAXIMUM:
        return float(values.max())
    growth, steps = (high - median) / (median - low), -ndtri(1 / one_in) / Z_OF_QUANTILES
    multiple = steps if np.isclose(growth, 1) else (growth**steps - 1) / (growth - 1)
    return float(max(median + (high - median) * multiple, values.max()))
