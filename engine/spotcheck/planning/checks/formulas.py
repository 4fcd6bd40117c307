"""The search for columns whose sum or product gives the target exactly."""

from itertools import combinations

import numpy as np

MAX_SHORT_TERMS = 3
MAX_TERMS_SEARCHED = 12  # for a shorter formula among them
MAX_TERMS = 200
SPARE_ROWS = 10  # beyond the terms, or anything could be fitted exactly
MOSTLY_FILLED = 0.9
MAX_DECIMALS = 6
PRECISION = 1e-7  # of the target's spread, where it was not rounded
MAX_TOLERANCE = 1e-3  # the largest tolerance, however coarsely the target was rounded


def sum_terms(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Return the positions of the columns in a linear fit that is exact but for rounding, if any."""
    return _exact_terms(X, y, _rounding_step(y))


def product_terms(X: np.ndarray, y: np.ndarray) -> list[int]:
    """Return the positions of the columns whose product or ratio is the target, by fitting logarithms."""
    X, y = np.abs(X[y != 0]), np.abs(y[y != 0])
    if not len(y):
        return []
    rounding = _rounding_step(y) * float(np.sqrt(np.mean(y**-2.0)))
    return _exact_terms(np.log(np.where(X > 0, X, np.nan)), np.log(y), rounding)


def _exact_terms(X: np.ndarray, y: np.ndarray, rounding: float) -> list[int]:
    filled = 1 - np.isnan(X).mean(axis=0)
    for wanted in dict.fromkeys(tuple(np.flatnonzero(filled >= least)) for least in (1, MOSTLY_FILLED)):
        columns = np.array(wanted, dtype=int)
        rows = ~np.isnan(X[:, columns]).any(axis=1)
        if rows.sum() > SPARE_ROWS + 2 and (terms := _fit(X[rows][:, columns], y[rows], rounding)):
            return columns[terms].tolist()
    return []


def _fit(X: np.ndarray, y: np.ndarray, rounding: float) -> list[int]:
    varied = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if len(varied) == 0 or np.ptp(y) == 0:
        return []
    tolerance = min(MAX_TOLERANCE, max(PRECISION, rounding / y.std()))
    X, y = _standardized(X[:, varied]), _standardized(y)

    def exact_subset(columns: np.ndarray) -> list[int]:
        weights = np.linalg.lstsq(X[:, columns], y)[0]
        is_exact = (y - X[:, columns] @ weights).std() <= tolerance
        return columns[np.abs(weights) > tolerance].tolist() if is_exact else []

    max_terms = min(MAX_TERMS, len(y) // 2, len(y) - SPARE_ROWS)
    terms = exact_subset(np.sort(np.argsort(-np.abs(y @ X), kind="stable")[:max_terms]))
    # Least squares spreads its weights over columns that repeat each other.
    sizes = range(1, min(MAX_SHORT_TERMS + 1, len(terms))) if len(terms) <= MAX_TERMS_SEARCHED else ()
    shorter = (exact_subset(np.array(subset)) for size in sizes for subset in combinations(terms, size))
    return varied[next(filter(None, shorter), terms)].tolist()


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _rounding_step(values: np.ndarray) -> float:
    for decimals in range(MAX_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=1e-13, atol=0):
            return 10.0**-decimals
    return 0.0
