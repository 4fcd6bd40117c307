"""The effects of columns that are known in advance, estimated within each window of a series.

They are taken out before the level and the seasons are smoothed, or past promotions would pass for those.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from spotcheck.runtime.features.windows import moving_mean, nanmean

ITERATIONS = 4
TREND_STEPS = 13  # of the moving mean, if the shortest season is shorter or absent
MIN_SHARE_BEYOND_SEASON = 0.1  # of a column's variance; with less, the level and the seasons stand for it
MIN_DEGREES_OF_FREEDOM = 5
MIN_T_SQUARED = 2.0  # an effect shrinks to 0 as its t statistic falls to the root of this
MIN_FACTOR = 0.2  # below it, as on a day of closure, a value says nothing of the level


def design_matrix(columns: Mapping[str, np.ndarray], levels: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Return the numbers and the indicators of `levels`, with a last row of NaN for absent rows."""
    parts = [
        pd.Series(columns[name], dtype=object).eq(level) if levels[name] else columns[name]
        for name in levels
        for level in levels[name] or [""]
    ]
    return np.pad(np.column_stack(parts).astype(float), ((0, 1), (0, 0)), constant_values=np.nan)


def without_effects(values: np.ndarray, effects: np.ndarray, is_relative: np.ndarray) -> np.ndarray:
    """Remove effects, which are shares of the level where `is_relative`, and amounts elsewhere."""
    return np.where(
        is_relative, values / np.where(1 + effects > MIN_FACTOR, 1 + effects, np.nan), values - effects
    )


def estimate_effects(
    windows: np.ndarray, X: np.ndarray, periods: Sequence[int], is_relative: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress each window on its known columns, beyond its moving level and these seasons.

    `X` has the shape (windows, columns, steps). Return the effect at each step, and the mean and the
    coefficient of each column.
    """
    is_known = np.isfinite(windows)
    X = np.where(is_known[:, None], X, np.nan)
    means = np.nan_to_num(nanmean(X))
    X = np.where(is_known[:, None], np.nan_to_num(X - means[..., None]), np.nan)
    beyond = np.nan_to_num(X - _level_and_seasons(X.reshape(-1, X.shape[2]), periods).reshape(X.shape))
    X = np.nan_to_num(X)
    beyond *= (np.square(beyond).sum(axis=2) > MIN_SHARE_BEYOND_SEASON * np.square(X).sum(axis=2))[..., None]
    coefficients, identity = np.zeros(means.shape), np.eye(X.shape[1])
    for _ in range(ITERATIONS):  # Gauss-Newton steps, since the level depends on the effects
        effects = (coefficients[:, None] @ X)[:, 0]
        base = _level_and_seasons(without_effects(windows, effects, is_relative), periods)
        unit = np.nan_to_num(np.where(is_relative, base.clip(0), 1))
        residuals = np.nan_to_num(windows - base - unit * effects)
        Z = beyond * unit[:, None]
        products = Z @ Z.transpose(0, 2, 1)
        inverse = np.linalg.inv(products * (1 + 1e-3 * identity) + identity * (products == 0))
        coefficients += (inverse @ (Z @ residuals[..., None]))[..., 0]
    count = is_known.sum(axis=1)
    freedom = count * (1 - 1 / TREND_STEPS) - X.shape[1] - sum(p * (count >= 2 * p) for p in periods)
    variance = np.square(residuals).sum(axis=1) / np.where(freedom >= MIN_DEGREES_OF_FREEDOM, freedom, np.nan)
    t_squared = np.square(coefficients) / (variance[:, None] * np.diagonal(inverse, axis1=1, axis2=2))
    coefficients *= np.nan_to_num(1 - MIN_T_SQUARED / t_squared, neginf=0).clip(0, 1)
    return (coefficients[:, None] @ X)[:, 0], means, coefficients


def _level_and_seasons(values: np.ndarray, periods: Sequence[int]) -> np.ndarray:
    """Return a moving mean, plus the mean of each point in any season that a window covers twice."""
    shortest, count = next(iter(periods), 1), np.isfinite(values).sum(axis=1)[:, None]
    fitted = moving_mean(values, shortest * -(-TREND_STEPS // shortest))
    for period in periods:
        cycles = np.pad(values - fitted, ((0, 0), (0, -values.shape[1] % period)), constant_values=np.nan)
        means = np.nan_to_num(nanmean(cycles.reshape(len(values), -1, period).transpose(0, 2, 1)))
        fitted = fitted + means[:, np.arange(values.shape[1]) % period] * (count >= 2 * period)
    return fitted
