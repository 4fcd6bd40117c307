"""Lags and rolling means of a target, from a window of its values that ends at the origin of a forecast.

Nothing here sees a value after that origin. A model predicts how far the target will lie from a simple
forecast, its anchor, in units of the series' own noise. So trees can follow a trend, and series of all sizes
can share a model.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spotcheck.runtime.features.known_effects import estimate_effects, without_effects
from spotcheck.runtime.features.smoothing import ets, smoothed_level, tsb
from spotcheck.runtime.features.windows import forward_fill, mean_deviation, moving_mean, nanmean, slope
from spotcheck.runtime.targets import Anchors

# These were chosen on the practice series; see benchmarks/forecasts.py.
MIN_WINDOW, SMOOTHED_STEPS = 60, 150
CYCLE_WEIGHT, SHORT_CYCLE_WEIGHT = 0.8, 0.95  # of a seasonal cycle, relative to the next
SHORT_SEASON, LONG_SEASON = 7, 60  # in steps
SHARE_OF_TREND = 0.5  # that the Theta method follows
MIN_SHARE_OF_ZEROS = 0.25  # of an intermittent series
MIN_CYCLES_IF_INTERMITTENT = 3
MAX_SHARE_IF_INCOMPLETE, MIN_FALL_IF_INCOMPLETE = 0.75, 4.0  # of the lowest recent value; in mean changes
MIN_VALUES_FOR_METHODS = 5  # with fewer, every method gives the Theta forecast
MIN_SPIKE = 3.0  # in ranges of the middle 90% of a window
MAX_SCALES = 10.0  # lags are clipped to this many scales


class Lags(NamedTuple):
    """The anchors, baseline forecasts and lag features of some rows."""

    anchors: Anchors
    baselines: dict[str, np.ndarray]  # the forecasts of each baseline, by name
    columns: dict[str, np.ndarray]


class Windows(NamedTuple):
    """The pasts of some forecasts. Forecast `i` lies `ahead[i]` steps after the end of window `ids[i]`."""

    values: np.ndarray  # a row for each window, with NaN for gaps
    ids: np.ndarray
    ahead: np.ndarray
    X_past: np.ndarray | None = None  # the known columns, of shape (windows, columns, steps)
    X_ahead: np.ndarray | None = None  # and of shape (forecasts, columns)


def cycle_count(period: int) -> int:
    """Return the number of cycles from which a season of this period is estimated."""
    return 26 if period <= SHORT_SEASON else 6 if period <= LONG_SEASON else 4


def window_length(seasons: Mapping[str, int]) -> int:
    """Return the number of past steps that the lags need."""
    return max([MIN_WINDOW, *(period * cycle_count(period) for period in seasons.values())])


def compute_lags(
    past: Windows, seasons: Mapping[str, int], horizon: int, has_known_columns: bool, has_methods: bool
) -> Lags:
    """Compute the anchors, baselines and lag features of some forecasts.

    Without `has_methods`, as in models of format 2, the anchor is the Theta forecast, and the only one.
    """
    windows, ids, ahead = past[:3]
    width, periods = windows.shape[1], list(seasons.values())
    is_positive = ~(windows < 0).any(axis=1).reshape(-1, 1)  # then its seasonality is multiplicative
    has_zeros, plain, indices = _is_intermittent(windows)[:, None] & has_methods, windows, []
    if past.X_past is not None:
        short = [period for period in periods if period <= LONG_SEASON]
        effects, means, coefficients = estimate_effects(windows, past.X_past, short, is_positive)
        plain = without_effects(windows, effects, is_positive)
        indices.append(np.nansum((past.X_ahead - means[ids]) * coefficients[ids], axis=1))
    despiked = np.where(has_zeros, plain, _without_spikes(plain, periods))
    if has_methods:
        despiked[ends_incomplete(plain, next(iter(periods), 1)), -1] = np.nan
    adjusted = despiked
    for period in periods:
        index = _seasonal_index(adjusted[:, -period * cycle_count(period) :], period, is_positive)
        index *= ~has_zeros | (
            np.isfinite(adjusted).sum(axis=1)[:, None] >= MIN_CYCLES_IF_INTERMITTENT * period
        )
        adjusted = without_effects(adjusted, index[:, np.arange(-width, 0) % period], is_positive)
        indices.append(index[ids, (ahead - 1) % period])
    is_multiplicative, adjusted = is_positive[ids, 0], adjusted[:, -SMOOTHED_STEPS:]

    def in_season(level: np.ndarray, indices: list[np.ndarray] = indices) -> np.ndarray:
        for index in indices:
            level = np.where(is_multiplicative, level * (1 + index).clip(0), level + index)
        return level

    latest, count = forward_fill(windows)[:, -1], np.isfinite(adjusted).sum(axis=1)
    level, delay, noise = smoothed_level(adjusted, horizon)
    level = np.where(count > 0, level, latest)[ids]
    rise = slope(adjusted)[ids] * (ahead + np.minimum(delay, count / 4)[ids])
    anchor, methods = in_season(level + SHARE_OF_TREND * rise), {}
    is_intermittent = (has_zeros[:, 0] & _is_intermittent(adjusted))[ids]
    if has_methods:
        others = {"ets": ets(adjusted, ids, ahead), "croston": tsb(adjusted)[ids]}
        is_settled = count[ids] >= MIN_VALUES_FOR_METHODS
        methods = {"theta": anchor} | {
            n: np.where(is_settled, in_season(y), anchor) for n, y in others.items()
        }
        methods = {name: np.where(is_multiplicative, y.clip(0), y) for name, y in methods.items()}
        anchor = np.where(is_intermittent, methods["croston"], (methods["theta"] + methods["ets"]) / 2)
    # A few values say little of the noise, and a constant series nothing.
    size = np.fmin(nanmean(np.abs(despiked)), 50 * mean_deviation(despiked))
    scale = ((noise * count + 0.2 * size) / (count + 1))[ids]

    def relative(values: np.ndarray, bound: float = MAX_SCALES) -> np.ndarray:
        return np.nan_to_num(values / scale, posinf=0, neginf=0).clip(-bound, bound)

    recent, main = forward_fill(adjusted), next(iter(periods), 12)
    columns = {f"lag {lag}": in_season(recent[ids, -lag]) - anchor for lag in (1, 2, 3)}
    for steps in sorted({3, min(main, SMOOTHED_STEPS), min(4 * main, SMOOTHED_STEPS)}):
        columns[f"rolling mean {steps}"] = in_season(nanmean(adjusted[:, -steps:])[ids]) - anchor
    baselines = {"baseline": nanmean(windows)[ids], "last-value": latest[ids]}
    if periods:
        baselines["seasonal"] = _last_season(windows, periods[0])[ids, (ahead - 1) % periods[0]]
    known, seasonal = indices[: len(indices) - len(periods)], indices[len(indices) - len(periods) :]
    for (name, period), index in zip(seasons.items(), seasonal, strict=True):
        before = _last_season(despiked, period)[ids, (ahead - 1) % period]
        columns[f"a {name} before"] = in_season(before, known) - anchor
        columns[f"season of the {name}"] = np.where(is_multiplicative, index * level, index)
    columns["trend"] = rise
    # A promotion or a rare demand may move a series as far as anything in its window has, and more.
    extent = (np.fmax.reduce(windows, axis=1) - np.fmin.reduce(windows, axis=1))[ids]
    jump = np.where(has_known_columns | is_intermittent, 2 * extent, 0.0)
    floor, history = np.where(is_multiplicative, 0.0, -np.inf), np.isfinite(windows).sum(axis=1)[ids]
    anchors = Anchors(anchor, scale, floor, history, np.fmax(MAX_SCALES, jump / scale))
    columns = {name: relative(values) for name, values in columns.items()}
    forecasts = {f"{name} forecast": relative(y - anchor, np.inf) for name, y in methods.items()}
    return Lags(anchors, baselines, columns | forecasts)


def _is_intermittent(windows: np.ndarray) -> np.ndarray:
    return nanmean((windows == 0) + 0 * windows) >= MIN_SHARE_OF_ZEROS


def ends_incomplete(windows: np.ndarray, season: int) -> np.ndarray:
    """Mark the windows whose last value falls so far below all recent ones that its period seems cut off."""
    recent, last = windows[:, -max(season, 12) - 2 : -1], windows[:, -1]
    lowest, change = np.fmin.reduce(recent, axis=1), nanmean(np.abs(np.diff(recent)))
    fall = forward_fill(recent)[:, -1] - last
    is_low = (last > 0) & (last < MAX_SHARE_IF_INCOMPLETE * lowest) & (fall > MIN_FALL_IF_INCOMPLETE * change)
    return is_low & (np.isfinite(recent).sum(axis=1) >= 12)


def _last_season(windows: np.ndarray, period: int) -> np.ndarray:
    """Return the seasonal naive forecast of the next `period` steps, falling back on the latest value."""
    cycles = windows[:, windows.shape[1] % period :].reshape(len(windows), -1, period)
    latest = forward_fill(cycles.transpose(0, 2, 1))[..., -1]
    return np.where(np.isnan(latest), forward_fill(windows)[:, -1:], latest)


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
    trend = moving_mean(values, period)
    parts = np.where(is_positive, values / trend - 1, values - trend)
    parts[~np.isfinite(parts)] = np.nan
    if period > LONG_SEASON:  # neighbouring days of the year are alike
        parts = np.where(np.isnan(parts), np.nan, moving_mean(parts, period // 12))
    cycles = parts.reshape(len(parts), -1, period).transpose(0, 2, 1)
    decay = SHORT_CYCLE_WEIGHT if period <= SHORT_SEASON else CYCLE_WEIGHT
    weights = decay ** np.arange(cycles.shape[2])[::-1] * np.isfinite(cycles)
    index, count = nanmean(cycles, weights), weights.sum(axis=2) ** 2 / np.square(weights).sum(axis=2)
    variance = nanmean(np.square(cycles - index[..., None]), weights)
    noise = nanmean(variance / np.where(count > 1.01, count - 1, np.nan))
    reliability = np.clip(1 - noise / nanmean(np.square(index)), 0, 1)
    n_cycles = np.isfinite(parts).sum(axis=1) / period
    return np.nan_to_num(index * np.where(n_cycles >= 1.5, reliability, 0.5 * (n_cycles >= 1))[:, None])
