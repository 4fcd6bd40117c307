"""Lags and rolling means of a target, from a window of its values that ends at the origin of a forecast.

Nothing here sees a value after that origin. A model predicts how far the target will lie from a simple
forecast, its anchor, in units of the series' own noise. So trees can follow a trend, and series of all sizes
can share a model.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spotcheck.runtime.targets import Anchors

# These were chosen on the practice series; see benchmarks/forecasts.py.
MIN_WINDOW, SMOOTHED_STEPS = 60, 150
CYCLE_WEIGHT, SHORT_CYCLE_WEIGHT = 0.8, 0.95  # of a seasonal cycle, relative to the next
SHORT_SEASON, LONG_SEASON = 7, 60  # in steps
SMOOTHING_RATES = np.array([0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0])
SHARE_OF_TREND = 0.5  # the anchor follows this share, as in the Theta method
MIN_SPIKE = 3.0  # in ranges of the middle 90% of a window
MAX_SCALES = 10.0  # lags are clipped to this many scales


class Lags(NamedTuple):
    """The anchors, baseline forecasts and lag features of some rows."""

    anchors: Anchors
    baselines: dict[str, np.ndarray]  # the forecasts of each baseline, by name
    columns: dict[str, np.ndarray]


def cycle_count(period: int) -> int:
    """Return the number of cycles from which a season of this period is estimated."""
    return 26 if period <= SHORT_SEASON else 6 if period <= LONG_SEASON else 4


def window_length(seasons: Mapping[str, int]) -> int:
    """Return the number of past steps that the lags need."""
    return max([MIN_WINDOW, *(period * cycle_count(period) for period in seasons.values())])


def compute_lags(
    windows: np.ndarray,
    ids: np.ndarray,
    ahead: np.ndarray,
    seasons: Mapping[str, int],
    horizon: int,
    has_known_columns: bool,
) -> Lags:
    """Compute the anchors, baselines and lag features of some forecasts.

    Forecast `i` uses the row `ids[i]` of `windows`, which has NaN for gaps and ends `ahead[i]` steps
    before it.
    """
    width, periods = windows.shape[1], list(seasons.values())
    is_positive = ~(windows < 0).any(axis=1).reshape(-1, 1)  # then its seasonality is multiplicative
    despiked = _without_spikes(windows, periods)
    adjusted, indices = despiked, []
    for period in periods:
        index = _seasonal_index(adjusted[:, -period * cycle_count(period) :], period, is_positive)
        past = index[:, np.arange(-width, 0) % period]
        adjusted = np.where(is_positive, adjusted / np.where(past > -0.8, 1 + past, np.nan), adjusted - past)
        indices.append(index[ids, (ahead - 1) % period])
    is_multiplicative, adjusted = is_positive[ids, 0], adjusted[:, -SMOOTHED_STEPS:]

    def in_season(level: np.ndarray) -> np.ndarray:
        for index in indices:
            level = np.where(is_multiplicative, level * (1 + index), level + index)
        return level

    latest, count = _forward_fill(windows)[:, -1], np.isfinite(adjusted).sum(axis=1)
    level, delay, noise = _smoothed(adjusted, horizon)
    level = np.where(count > 0, level, latest)[ids]
    rise = _slope(adjusted)[ids] * (ahead + np.minimum(delay, count / 4)[ids])
    anchor = in_season(level + SHARE_OF_TREND * rise)
    # A few values say little of the noise, and a constant series nothing.
    size = np.fmin(_mean(np.abs(despiked)), 50 * _mean_deviation(despiked))
    scale = ((noise * count + 0.2 * size) / (count + 1))[ids]

    def relative(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(values / scale, posinf=0, neginf=0).clip(-MAX_SCALES, MAX_SCALES)

    recent, main = _forward_fill(adjusted), next(iter(periods), 12)
    columns = {f"lag {lag}": in_season(recent[ids, -lag]) - anchor for lag in (1, 2, 3)}
    for steps in sorted({3, min(main, SMOOTHED_STEPS), min(4 * main, SMOOTHED_STEPS)}):
        columns[f"rolling mean {steps}"] = in_season(_mean(adjusted[:, -steps:])[ids]) - anchor
    baselines = {"baseline": _mean(windows)[ids], "last-value": latest[ids]}
    if periods:
        baselines["seasonal"] = _last_season(windows, periods[0])[ids, (ahead - 1) % periods[0]]
    for (name, period), index in zip(seasons.items(), indices, strict=True):
        columns[f"a {name} before"] = _last_season(despiked, period)[ids, (ahead - 1) % period] - anchor
        columns[f"season of the {name}"] = np.where(is_multiplicative, index * level, index)
    columns["trend"] = rise
    # A known cause, such as a promotion, may move a series as far as anything in its window has, and more.
    extent = (np.fmax.reduce(windows, axis=1) - np.fmin.reduce(windows, axis=1))[ids]
    jump = 2 * extent if has_known_columns else 0.0
    floor, history = np.where(is_multiplicative, 0.0, -np.inf), np.isfinite(windows).sum(axis=1)[ids]
    anchors = Anchors(anchor, scale, floor, history, np.fmax(MAX_SCALES, jump / scale))
    return Lags(anchors, baselines, {name: relative(values) for name, values in columns.items()})


def _last_season(windows: np.ndarray, period: int) -> np.ndarray:
    """Return the seasonal naive forecast of the next `period` steps, falling back on the latest value."""
    cycles = windows[:, windows.shape[1] % period :].reshape(len(windows), -1, period)
    latest = _forward_fill(cycles.transpose(0, 2, 1))[..., -1]
    return np.where(np.isnan(latest), _forward_fill(windows)[:, -1:], latest)


def _without_spikes(windows: np.ndarray, periods: list[int]) -> np.ndarray:
    """Replace by NaN each value that is far beyond both its neighbours and the values a season away."""
    ordered, count, width = np.sort(windows), np.isfinite(windows).sum(axis=1)[:, None], windows.shape[1]
    skipped = np.ceil(0.05 * count).astype(int)
    spread = np.take_along_axis(ordered, count - 1 - skipped, 1) - np.take_along_axis(ordered, skipped, 1)
    margin = np.where((spread > 0) & (count >= 10), MIN_SPIKE * spread, np.inf)
    padded = np.pad(windows, ((0, 0), (width, width)), constant_values=np.nan)
    others = [padded[:, width + shift :][:, :width] for lag in (1, *periods) for shift in (lag, -lag)]
    is_spike = (windows > np.fmax.reduce(others) + margin) | (windows < np.fmin.reduce(others) - margin)
    return np.where(is_spike, np.nan, windows)


def _seasonal_index(values: np.ndarray, period: int, is_positive: np.ndarray) -> np.ndarray:
    """Return the seasonal index of a classical decomposition, shrunk towards 0 as far as cycles disagree."""
    trend = _moving_mean(values, period)
    parts = np.where(is_positive, values / trend - 1, values - trend)
    parts[~np.isfinite(parts)] = np.nan
    if period > LONG_SEASON:  # neighbouring days of the year are alike
        parts = np.where(np.isnan(parts), np.nan, _moving_mean(parts, period // 12))
    cycles = parts.reshape(len(parts), -1, period).transpose(0, 2, 1)
    decay = SHORT_CYCLE_WEIGHT if period <= SHORT_SEASON else CYCLE_WEIGHT
    weights = decay ** np.arange(cycles.shape[2])[::-1] * np.isfinite(cycles)
    index, count = _mean(cycles, weights), weights.sum(axis=2) ** 2 / np.square(weights).sum(axis=2)
    variance = _mean(np.square(cycles - index[..., None]), weights)
    noise = _mean(variance / np.where(count > 1.01, count - 1, np.nan))
    reliability = np.clip(1 - noise / _mean(np.square(index)), 0, 1)
    n_cycles = np.isfinite(parts).sum(axis=1) / period
    return np.nan_to_num(index * np.where(n_cycles >= 1.5, reliability, 0.5 * (n_cycles >= 1))[:, None])


def _smoothed(values: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the last level of exponential smoothing, the steps by which it trails a trend, and its error.

    Each smoothing rate is weighted by how well it would have forecast the window itself.
    """
    is_known, width = np.isfinite(values), values.shape[1]
    sums = np.repeat(np.array([np.nan_to_num(values), is_known]).T[..., None], len(SMOOTHING_RATES), axis=3)
    for step in range(1, width):
        sums[step] += (1 - SMOOTHING_RATES) * sums[step - 1]
    levels = _forward_fill((sums[:, :, 0] / sums[:, :, 1]).T)
    recency, leads = 0.98 ** np.arange(width)[::-1], {1, int(np.clip(horizon // 2, 1, width // 6))}
    errors = np.mean([_mean(np.abs(values[:, n:] - levels[..., :-n]), recency[n:]) for n in leads], axis=0)
    errors = np.where(np.isnan(errors), _mean(np.abs(values[:, 1:] - levels[..., :-1])), errors)
    best_error = np.nan_to_num(errors.min(axis=0))
    excess = errors / best_error - 1
    weights = np.nan_to_num(np.exp(-np.minimum(is_known.sum(axis=1), 50) * excess), nan=1.0)
    weights /= weights.sum(axis=0)
    return (weights * levels[..., -1]).sum(axis=0), 1 / (SMOOTHING_RATES @ weights) - 1, best_error


def _slope(values: np.ndarray) -> np.ndarray:
    """Return the least-squares slope of each row, shrunk towards 0 where it has few values."""
    steps, count = np.arange(values.shape[1]) + 0 * values, np.isfinite(values).sum(axis=1)
    steps -= _mean(steps)[:, None]
    return np.nan_to_num(_mean(steps * values) / _mean(np.square(steps))) * count / (count + 12)


def _mean_deviation(values: np.ndarray) -> np.ndarray:
    deviation = _mean(np.abs(values - _mean(values)[:, None]))
    return np.where(np.isfinite(values).sum(axis=1) > 1, deviation, np.nan)


def _mean(values: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """Return the weighted mean along the last axis, ignoring NaN."""
    return np.nansum(values * weights, axis=-1) / (np.isfinite(values) * weights).sum(axis=-1)


def _moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Return the centred moving mean. Near either end, the nearest complete window is used."""
    is_known, last = np.isfinite(values), values.shape[1] - width
    earliest = np.minimum(is_known.argmax(axis=1), last)[:, None]
    starts = np.clip(np.arange(values.shape[1]) - width // 2, earliest, last)

    def moving_sum(terms: np.ndarray) -> np.ndarray:
        running = np.pad(terms, ((0, 0), (1, 0))).cumsum(axis=1)
        return np.take_along_axis(running, starts + width, 1) - np.take_along_axis(running, starts, 1)

    return moving_sum(np.nan_to_num(values)) / moving_sum(is_known)


def _forward_fill(values: np.ndarray) -> np.ndarray:
    latest = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(values.shape[-1]), 0), axis=-1)
    return np.take_along_axis(values, latest, axis=-1)
