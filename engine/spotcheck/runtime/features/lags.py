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
CYCLE_WEIGHT, SHORT_CYCLE_WEIGHT = 0.8, 0.95  # of each cycle of a season beside the next
SHORT_SEASON, LONG_SEASON = 7, 60  # in steps
SMOOTHING_RATES = np.array([0.01, 0.03, 0.06, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0])
SHARE_OF_TREND = 0.5  # that the anchor follows, as in the Theta method
MIN_SPIKE = 3.0  # in ranges of the middle 90% of a window
MAX_SCALES = 10.0  # beyond which a lag is cut off


class Lags(NamedTuple):
    anchors: Anchors
    baselines: dict[str, np.ndarray]  # their forecasts, by name
    columns: dict[str, np.ndarray]


def cycles_of(period: int) -> int:
    return 26 if period <= SHORT_SEASON else 6 if period <= LONG_SEASON else 4


def window_for(seasons: Mapping[str, int]) -> int:
    return max([MIN_WINDOW, *(period * cycles_of(period) for period in seasons.values())])


def lags_of(
    windows: np.ndarray,
    own: np.ndarray,
    ahead: np.ndarray,
    seasons: Mapping[str, int],
    horizon: int,
    has_known_columns: bool,
) -> Lags:
    """A forecast has the row `own` of `windows`, with NaN for gaps, which ends `ahead` steps before it."""
    width, periods = windows.shape[1], list(seasons.values())
    is_positive = ~(windows < 0).any(axis=1).reshape(-1, 1)  # so its seasons multiply
    usual = _without_spikes(windows, periods)
    adjusted, indices = usual, []
    for period in periods:
        index = _seasonal_index(adjusted[:, -period * cycles_of(period) :], period, is_positive)
        past = index[:, np.arange(-width, 0) % period]
        adjusted = np.where(is_positive, adjusted / np.where(past > -0.8, 1 + past, np.nan), adjusted - past)
        indices.append(index[own, (ahead - 1) % period])
    multiplies, adjusted = is_positive[own, 0], adjusted[:, -SMOOTHED_STEPS:]

    def in_season(level: np.ndarray) -> np.ndarray:
        for index in indices:
            level = np.where(multiplies, level * (1 + index), level + index)
        return level

    latest, count = _filled(windows)[:, -1], np.isfinite(adjusted).sum(axis=1)
    level, delay, noise = _smoothed(adjusted, horizon)
    level = np.where(count > 0, level, latest)[own]
    rise = _slope(adjusted)[own] * (ahead + np.minimum(delay, count / 4)[own])
    anchor = in_season(level + SHARE_OF_TREND * rise)
    # A few values say little of the noise, and a constant series nothing.
    size = np.fmin(_mean(np.abs(usual)), 50 * _spread(usual))
    scale = ((noise * count + 0.2 * size) / (count + 1))[own]

    def relative(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(values / scale, posinf=0, neginf=0).clip(-MAX_SCALES, MAX_SCALES)

    recent, main = _filled(adjusted), next(iter(periods), 12)
    columns = {f"lag {lag}": in_season(recent[own, -lag]) - anchor for lag in (1, 2, 3)}
    for steps in sorted({3, min(main, SMOOTHED_STEPS), min(4 * main, SMOOTHED_STEPS)}):
        columns[f"rolling mean {steps}"] = in_season(_mean(adjusted[:, -steps:])[own]) - anchor
    baselines = {"baseline": _mean(windows)[own], "last-value": latest[own]}
    if periods:
        baselines["seasonal"] = _last_season(windows, periods[0])[own, (ahead - 1) % periods[0]]
    for (name, period), index in zip(seasons.items(), indices, strict=True):
        columns[f"a {name} before"] = _last_season(usual, period)[own, (ahead - 1) % period] - anchor
        columns[f"season of the {name}"] = np.where(multiplies, index * level, index)
    columns["trend"] = rise
    # A known cause, such as a promotion, may move a series as far as anything in its window has, and more.
    jump = 2 * (np.fmax.reduce(windows, axis=1) - np.fmin.reduce(windows, axis=1))[own] * has_known_columns
    floor, history = np.where(multiplies, 0.0, -np.inf), np.isfinite(windows).sum(axis=1)[own]
    anchors = Anchors(anchor, scale, floor, history, np.fmax(MAX_SCALES, jump / scale))
    return Lags(anchors, baselines, {name: relative(values) for name, values in columns.items()})


def _last_season(windows: np.ndarray, period: int) -> np.ndarray:
    """The latest value at each of the next `period` steps' time of the season, or else the latest of all."""
    cycles = windows[:, windows.shape[1] % period :].reshape(len(windows), -1, period)
    latest = _filled(cycles.transpose(0, 2, 1))[..., -1]
    return np.where(np.isnan(latest), _filled(windows)[:, -1:], latest)


def _without_spikes(windows: np.ndarray, periods: list[int]) -> np.ndarray:
    """A gap replaces each value far beyond both its neighbours, and beyond those a season away."""
    ordered, count, width = np.sort(windows), np.isfinite(windows).sum(axis=1)[:, None], windows.shape[1]
    skipped = np.ceil(0.05 * count).astype(int)
    spread = np.take_along_axis(ordered, count - 1 - skipped, 1) - np.take_along_axis(ordered, skipped, 1)
    margin = np.where((spread > 0) & (count >= 10), MIN_SPIKE * spread, np.inf)
    padded = np.pad(windows, ((0, 0), (width, width)), constant_values=np.nan)
    others = [padded[:, width + shift :][:, :width] for lag in (1, *periods) for shift in (lag, -lag)]
    is_spike = (windows > np.fmax.reduce(others) + margin) | (windows < np.fmin.reduce(others) - margin)
    return np.where(is_spike, np.nan, windows)


def _seasonal_index(values: np.ndarray, period: int, is_positive: np.ndarray) -> np.ndarray:
    """The classical decomposition's, shrunk towards none as far as the cycles disagree."""
    trend = _moving_mean(values, period)
    parts = np.where(is_positive, values / trend - 1, values - trend)
    parts[~np.isfinite(parts)] = np.nan
    if period > LONG_SEASON:  # neighbouring days of the year are alike
        parts = np.where(np.isnan(parts), np.nan, _moving_mean(parts, period // 12))
    cycles = parts.reshape(len(parts), -1, period).transpose(0, 2, 1)
    decay = SHORT_CYCLE_WEIGHT if period <= SHORT_SEASON else CYCLE_WEIGHT
    weights = decay ** np.arange(cycles.shape[2])[::-1] * np.isfinite(cycles)
    index, count = _mean(cycles, weights), weights.sum(axis=2) ** 2 / np.square(weights).sum(axis=2)
    noise = _mean(
        _mean(np.square(cycles - index[..., None]), weights) / np.where(count > 1.01, count - 1, np.nan)
    )
    trust, seen = np.clip(1 - noise / _mean(np.square(index)), 0, 1), np.isfinite(parts).sum(axis=1) / period
    return np.nan_to_num(index * np.where(seen >= 1.5, trust, 0.5 * (seen >= 1))[:, None])


def _smoothed(values: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By exponential smoothing: the last level, the steps by which that trails a trend, and its usual error.

    Each rate counts by how well it would have forecast the window itself.
    """
    is_known, width = np.isfinite(values), values.shape[1]
    sums = np.repeat(np.array([np.nan_to_num(values), is_known]).T[..., None], len(SMOOTHING_RATES), axis=3)
    for step in range(1, width):
        sums[step] += (1 - SMOOTHING_RATES) * sums[step - 1]
    levels = _filled((sums[:, :, 0] / sums[:, :, 1]).T)
    recency, leads = 0.98 ** np.arange(width)[::-1], {1, int(np.clip(horizon // 2, 1, width // 6))}
    errors = np.mean([_mean(np.abs(values[:, n:] - levels[..., :-n]), recency[n:]) for n in leads], axis=0)
    errors = np.where(np.isnan(errors), _mean(np.abs(values[:, 1:] - levels[..., :-1])), errors)
    least = np.nan_to_num(errors.min(axis=0))
    weights = np.nan_to_num(np.exp(-np.minimum(is_known.sum(axis=1), 50) * (errors / least - 1)), nan=1.0)
    weights /= weights.sum(axis=0)
    return (weights * levels[..., -1]).sum(axis=0), 1 / (SMOOTHING_RATES @ weights) - 1, least


def _slope(values: np.ndarray) -> np.ndarray:
    """Of the least-squares line, and less where few values bear it out."""
    steps, count = np.arange(values.shape[1]) + 0 * values, np.isfinite(values).sum(axis=1)
    steps -= _mean(steps)[:, None]
    return np.nan_to_num(_mean(steps * values) / _mean(np.square(steps))) * count / (count + 12)


def _spread(values: np.ndarray) -> np.ndarray:
    return np.where(
        np.isfinite(values).sum(axis=1) > 1, _mean(np.abs(values - _mean(values)[:, None])), np.nan
    )


def _mean(values: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """Along the last axis, without the gaps."""
    return np.nansum(values * weights, axis=-1) / (np.isfinite(values) * weights).sum(axis=-1)


def _moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Centred, and near either end that of the nearest whole stretch."""
    is_known, last = np.isfinite(values), values.shape[1] - width
    firsts = np.clip(
        np.arange(values.shape[1]) - width // 2, np.minimum(is_known.argmax(axis=1), last)[:, None], last
    )
    running = (np.pad(part, ((0, 0), (1, 0))).cumsum(axis=1) for part in (np.nan_to_num(values), is_known))
    total, count = (
        np.take_along_axis(r, firsts + width, 1) - np.take_along_axis(r, firsts, 1) for r in running
    )
    return total / count


def _filled(values: np.ndarray) -> np.ndarray:
    """Each gap has the last value before it."""
    latest = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(values.shape[-1]), 0), axis=-1)
    return np.take_along_axis(values, latest, axis=-1)
