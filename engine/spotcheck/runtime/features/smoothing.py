"""Exponential smoothing of many seasonally adjusted windows at once.

No parameter is optimised. Each method runs a small grid, and weights the results by how well they would have
forecast the window itself, which is both faster and steadier on short series.
"""

from itertools import product

import numpy as np

from spotcheck.runtime.features.windows import forward_fill, moving_mean, nanmean, slope

# These were chosen on the practice series; see benchmarks/forecasts.py.
SMOOTHING_RATES = np.array([0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0])
LEVEL_RATES = (0.04, 0.12, 0.3, 0.5, 0.75, 1.0)
TRENDS = ((0, 0), (0, 1), (0.05, 1), (0.15, 0.98), (0.4, 0.9))  # a share of the level's rate, and the damping
TREND_PENALTY = 1.0  # in log-likelihood
VALUES_FOR_FIRST_TREND = 20
MAX_LOG_GROWTH = 1.0
DEMAND_RATES = np.array([0.01, 0.03, 0.08, 0.2])


def smoothed_level(values: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the last level of exponential smoothing, the steps by which it trails a trend, and its error.

    Each smoothing rate is weighted by how well it would have forecast the window itself.
    """
    is_known, width = np.isfinite(values), values.shape[1]
    sums = np.repeat(np.array([np.nan_to_num(values), is_known]).T[..., None], len(SMOOTHING_RATES), axis=3)
    for step in range(1, width):
        sums[step] += (1 - SMOOTHING_RATES) * sums[step - 1]
    levels = forward_fill((sums[:, :, 0] / sums[:, :, 1]).T)
    recency, leads = 0.98 ** np.arange(width)[::-1], {1, int(np.clip(horizon // 2, 1, width // 6))}
    errors = np.mean([nanmean(np.abs(values[:, n:] - levels[..., :-n]), recency[n:]) for n in leads], axis=0)
    errors = np.where(np.isnan(errors), nanmean(np.abs(values[:, 1:] - levels[..., :-1])), errors)
    best_error = np.nan_to_num(errors.min(axis=0))
    excess = errors / best_error - 1
    weights = np.nan_to_num(np.exp(-np.minimum(is_known.sum(axis=1), 50) * excess), nan=1.0)
    weights /= weights.sum(axis=0)
    return (weights * levels[..., -1]).sum(axis=0), 1 / (SMOOTHING_RATES @ weights) - 1, best_error


def ets(values: np.ndarray, ids: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Forecast the windows `ids` by Holt's method, with no trend, a steady one or a damped one.

    A positive window gets the mean of an additive and a multiplicative trend.
    """
    level, rise = _holt(values, moving_mean(np.abs(values), 12), ids, ahead)
    is_positive = np.fmin.reduce(values, axis=1) > 0
    log_level, growth = _holt(np.log(np.where(values > 0, values, np.nan)), np.ones(values.shape), ids, ahead)
    multiplicative = np.exp(log_level + growth.clip(max=MAX_LOG_GROWTH))
    return np.where(is_positive[ids], (level + rise + multiplicative) / 2, level + rise)


def _holt(
    values: np.ndarray, sizes: np.ndarray, ids: np.ndarray, ahead: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the last level and the rise from it. The likelihood takes errors as shares of `sizes`."""
    grid = [(rate, rate * share, damping) for rate, (share, damping) in product(LEVEL_RATES, TRENDS)]
    alpha, beta, phi = np.array(grid).T[..., None]
    is_known = np.isfinite(values)
    counts = is_known.cumsum(axis=1)
    early = np.where(counts <= VALUES_FOR_FIRST_TREND, values, np.nan)
    trend = slope(early, prior_count=0) * (phi > 0)
    since_start = nanmean(np.arange(values.shape[1]) + 0 * early) - is_known.argmax(axis=1) + 1
    level = np.where(
        phi > 0, nanmean(early) - trend * since_start, nanmean(np.where(counts <= 3, values, np.nan))
    )
    squares, y, per_size = np.zeros(level.shape), np.nan_to_num(values), np.nan_to_num(1 / sizes, posinf=0)
    for step in np.flatnonzero(counts.any(axis=0)):
        has_begun = counts[:, step] > 0
        trend *= np.where(has_begun, phi, 1)
        level += trend * has_begun
        error = (y[:, step] - level) * is_known[:, step]
        level += alpha * error
        trend += beta * error
        squares += np.square(error * per_size[:, step])
    weights = _likelihood_weights(squares, counts[:, -1], TREND_PENALTY * (phi > 0))
    rise = np.zeros(len(ids))
    for damping in np.unique(phi):
        steps = ahead if damping == 1 else damping * (1 - damping**ahead) / (1 - damping)
        rise += (weights * trend * (phi == damping)).sum(axis=0)[ids] * steps
    return (weights * level).sum(axis=0)[ids], rise


def tsb(values: np.ndarray) -> np.ndarray:
    """Return each window's rate of demand, by Teunter, Syntetos and Babai's variant of Croston's method.

    It smooths the probability of a demand and its size apart, each starting from the window's mean.
    """
    is_known, y, rates = np.isfinite(values), np.nan_to_num(values), DEMAND_RATES[:, None]
    has_demand = y != 0
    probability = nanmean(has_demand + 0 * values) + 0 * rates
    size = np.nan_to_num(nanmean(np.where(has_demand, y, np.nan))) + 0 * rates
    squares = np.zeros(size.shape)
    for step in np.flatnonzero(is_known.any(axis=0)):
        squares += np.square(y[:, step] - probability * size) * is_known[:, step]
        probability += rates * (has_demand[:, step] - probability) * is_known[:, step]
        size += rates * (y[:, step] - size) * has_demand[:, step]
    return (_likelihood_weights(squares, is_known.sum(axis=1), 0 * rates) * probability * size).sum(axis=0)


def _likelihood_weights(squares: np.ndarray, count: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Return Akaike weights for the rows of `squares`, which are sums of `count` squared errors."""
    likelihood = -count / 2 * np.log(np.nan_to_num(squares) + 1e-20) - penalty
    weights = np.exp(likelihood - likelihood.max(axis=0))
    return weights / weights.sum(axis=0)
