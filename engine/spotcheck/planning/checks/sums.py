"""Columns that add up to the target."""

import numpy as np

MOST_TERMS = 200
SPARE_ROWS = 10  # beyond the terms, or anything could be fitted exactly
MOSTLY_FILLED = 0.9
MOST_DECIMALS = 6
PRECISION = 1e-7  # of the target's spread, where it was not rounded
LOOSEST = 1e-3  # however coarsely it was


def exact_terms(cells: np.ndarray, target: np.ndarray) -> list[int]:
    """The positions of the columns in a linear fit that is exact but for rounding; empty if there is none."""
    filled = 1 - np.isnan(cells).mean(axis=0)
    for wanted in dict.fromkeys(tuple(np.flatnonzero(filled >= least)) for least in (1, MOSTLY_FILLED)):
        columns = np.array(wanted, dtype=int)
        rows = ~np.isnan(cells[:, columns]).any(axis=1)
        if rows.sum() > SPARE_ROWS + 2 and (terms := _fit(cells[rows][:, columns], target[rows])):
            return columns[terms].tolist()
    return []


def _fit(cells: np.ndarray, target: np.ndarray) -> list[int]:
    varied = np.flatnonzero(np.ptp(cells, axis=0) > 0)
    if len(varied) == 0 or np.ptp(target) == 0:
        return []
    tolerance = min(LOOSEST, max(PRECISION, _rounding_step(target) / target.std()))
    cells, target = _standardized(cells[:, varied]), _standardized(target)
    most = min(MOST_TERMS, len(target) // 2, len(target) - SPARE_ROWS)
    tried = np.sort(np.argsort(-np.abs(target @ cells), kind="stable")[:most])
    weights = np.linalg.lstsq(cells[:, tried], target)[0]
    if (target - cells[:, tried] @ weights).std() > tolerance:
        return []
    return varied[tried[np.abs(weights) > tolerance]].tolist()


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _rounding_step(values: np.ndarray) -> float:
    for decimals in range(MOST_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=1e-13, atol=0):
            return 10.0**-decimals
    return 0.0
