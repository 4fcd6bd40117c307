"""Finding the columns from which the target can be worked out exactly, as a sum or a product."""

from itertools import combinations

import numpy as np

MAX_SHORT_TERMS = 3
MAX_TERMS_SEARCHED = 12  # for a shorter formula among them
MAX_TERMS = 200
SPARE_ROWS = 10  # beyond the terms, or anything could be fitted exactly
MOSTLY_FILLED = 0.9
MAX_DECIMALS = 6
PRECISION = 1e-7  # of the target's spread, where it was not rounded
LOOSEST = 1e-3  # however coarsely it was


def sum_terms(cells: np.ndarray, target: np.ndarray) -> list[int]:
    """The positions of the columns in a linear fit that is exact but for rounding; empty if there is none."""
    return _exact_terms(cells, target, _rounding_step(target))


def product_terms(cells: np.ndarray, target: np.ndarray) -> list[int]:
    """The same for a product or ratio, which is a sum of logarithms."""
    cells, target = np.abs(cells[target != 0]), np.abs(target[target != 0])
    if not len(target):
        return []
    rounding = _rounding_step(target) * float(np.sqrt(np.mean(target**-2.0)))
    return _exact_terms(np.log(np.where(cells > 0, cells, np.nan)), np.log(target), rounding)


def _exact_terms(cells: np.ndarray, target: np.ndarray, rounding: float) -> list[int]:
    filled = 1 - np.isnan(cells).mean(axis=0)
    for wanted in dict.fromkeys(tuple(np.flatnonzero(filled >= least)) for least in (1, MOSTLY_FILLED)):
        columns = np.array(wanted, dtype=int)
        rows = ~np.isnan(cells[:, columns]).any(axis=1)
        if rows.sum() > SPARE_ROWS + 2 and (terms := _fit(cells[rows][:, columns], target[rows], rounding)):
            return columns[terms].tolist()
    return []


def _fit(cells: np.ndarray, target: np.ndarray, rounding: float) -> list[int]:
    varied = np.flatnonzero(np.ptp(cells, axis=0) > 0)
    if len(varied) == 0 or np.ptp(target) == 0:
        return []
    tolerance = min(LOOSEST, max(PRECISION, rounding / target.std()))
    cells, target = _standardized(cells[:, varied]), _standardized(target)

    def needed(tried: np.ndarray) -> list[int]:
        weights = np.linalg.lstsq(cells[:, tried], target)[0]
        is_exact = (target - cells[:, tried] @ weights).std() <= tolerance
        return tried[np.abs(weights) > tolerance].tolist() if is_exact else []

    most = min(MAX_TERMS, len(target) // 2, len(target) - SPARE_ROWS)
    terms = needed(np.sort(np.argsort(-np.abs(target @ cells), kind="stable")[:most]))
    # Least squares spreads its weights over columns that repeat each other.
    sizes = range(1, min(MAX_SHORT_TERMS + 1, len(terms))) if len(terms) <= MAX_TERMS_SEARCHED else ()
    shorter = (needed(np.array(some)) for size in sizes for some in combinations(terms, size))
    return varied[next(filter(None, shorter), terms)].tolist()


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _rounding_step(values: np.ndarray) -> float:
    for decimals in range(MAX_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=1e-13, atol=0):
            return 10.0**-decimals
    return 0.0
