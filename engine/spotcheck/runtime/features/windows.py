"""Statistics of windows, which are rows of consecutive values with NaN for gaps."""

from typing import Any

import numpy as np


def nanmean(values: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """Return the weighted mean along the last axis, ignoring NaN."""
    return np.nansum(values * weights, axis=-1) / (np.isfinite(values) * weights).sum(axis=-1)


def mean_deviation(values: np.ndarray) -> np.ndarray:
    deviation = nanmean(np.abs(values - nanmean(values)[:, None]))
    return np.where(np.isfinite(values).sum(axis=1) > 1, deviation, np.nan)


def moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Return the centred moving mean. Near either end, the nearest complete window is used."""
    is_known, last = np.isfinite(values), values.shape[1] - width
    earliest = np.minimum(is_known.argmax(axis=1), last)[:, None]
    starts = np.clip(np.arange(values.shape[1]) - width // 2, earliest, last)

    def moving_sum(terms: np.ndarray) -> np.ndarray:
        running = np.pad(terms, ((0, 0), (1, 0))).cumsum(axis=1)
        return np.take_along_axis(running, starts + width, 1) - np.take_along_axis(running, starts, 1)

    return moving_sum(np.nan_to_num(values)) / moving_sum(is_known)


def forward_fill(values: np.ndarray) -> np.ndarray:
    latest = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(values.shape[-1]), 0), axis=-1)
    return np.take_along_axis(values, latest, axis=-1)


def slope(values: np.ndarray, prior_count: int = 12) -> np.ndarray:
    """Return the least-squares slope of each row, shrunk towards 0 where it has few values."""
    steps, count = np.arange(values.shape[1]) + 0 * values, np.isfinite(values).sum(axis=1)
    steps -= nanmean(steps)[:, None]
    return (
        np.nan_to_num(nanmean(steps * values) / nanmean(np.square(steps)))
        * count
        / np.maximum(count + prior_count, 1)
    )
