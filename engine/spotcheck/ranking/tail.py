"""How much worse a score could be on new rows, because the table lacks its target's rarest large values.

A few hundred rows of a long-tailed target usually understate the squared error, and no resampling of those
rows can show that.
"""

import numpy as np

from spotcheck.tasks.metric import Metric, Outcome, Prediction

# These three were chosen with benchmarks/calibration.py.
RARITY = 10  # the value that is imagined would come once in this many tables
Z_OF_QUANTILES = 1.5
MAX_TIMES_LARGEST_ERROR = 6
LARGEST_ROWS = 5
MAX_SHARE_AT_MAXIMUM = 0.02  # beyond it, the maximum is a ceiling


def loss_from_unseen_tail(metric: Metric, outcome: Outcome, rows: int) -> float:
    """Return by how much the score would worsen if one of the `rows` distinct rows had such a value."""
    y_true, y_pred, weights = outcome.y_true, outcome.prediction.values, outcome.weights[0]
    y_true, y_pred, weights = y_true[weights > 0], y_pred[weights > 0], weights[weights > 0]
    # A model that has never met such a value predicts no more than it does for the largest that it has.
    predicted = y_pred[np.argsort(y_true)[-LARGEST_ROWS * max(len(y_true) // rows, 1) :]].mean()
    most = predicted + MAX_TIMES_LARGEST_ERROR * np.abs(y_true - y_pred).max()
    extended = Outcome(
        np.append(y_true, min(extreme_value(y_true, RARITY * rows), most)),
        Prediction(np.append(y_pred, predicted)),
        np.append(weights, weights.sum() / rows)[None],
    )
    return float(np.fmax(metric.sign * (metric.draws(outcome) - metric.draws(extended)), 0)[0])


def extreme_value(values: np.ndarray, one_in: int) -> float:
    """Return the value that one row in so many exceeds, under a shifted log-normal fit to three quantiles."""
    from scipy.special import ndtr, ndtri

    low, median, high = np.quantile(values, ndtr([-Z_OF_QUANTILES, 0, Z_OF_QUANTILES]))
    if not low < median < high or (values == values.max()).mean() > MAX_SHARE_AT_MAXIMUM:
        return float(values.max())
    growth, steps = (high - median) / (median - low), -ndtri(1 / one_in) / Z_OF_QUANTILES
    reach = steps if np.isclose(growth, 1) else (growth**steps - 1) / (growth - 1)
    return float(max(median + (high - median) * reach, values.max()))
