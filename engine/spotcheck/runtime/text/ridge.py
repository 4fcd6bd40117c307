"""Ridge regression on a sparse matrix, for several targets and several subsets of the rows at once.

The time goes into reading the matrix, so one pass of conjugate gradients for all the fits takes a fraction
of the time of separate ones.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.runtime.inner_folds import Indices

ALPHA = 1.5
TOLERANCE = 0.01
MAX_ITERATIONS = 60
MAX_CELLS = 20_000_000  # of the coefficients that are found together
MAX_CLASSES = 30  # the commonest get a score each
MIN_SKEW_FOR_RANKS = 1.0


def ridge_targets(y: np.ndarray, has_classes: bool) -> np.ndarray:
    """Return an indicator of each class, or the standardized number, with its ranks if it is skewed."""
    if has_classes:
        labels, sizes = np.unique(y, return_counts=True)
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CLASSES])
        return (y[:, None] == labels[commonest if len(labels) > 2 else [-1]]).astype(np.float32)
    numbers = _standardized(y.astype(float))
    if abs(np.mean(numbers**3)) < MIN_SKEW_FOR_RANKS:
        return numbers[:, None]
    return np.column_stack([numbers, _standardized(pd.Series(y).rank().to_numpy())])


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def cross_fit_ridge(
    X: Any, Y: np.ndarray, splits: Sequence[Indices], alpha: float = ALPHA
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the out-of-fold predictions, and the coefficients and intercepts of the mean of the fits.

    A prediction is a deviation from the mean target of the rows that its fit has learnt from, and is 0 for a
    row that no fit may predict.
    """
    splits = [(train, test) for train, test in splits if len(train)]
    predicted, coef = np.zeros(Y.shape, np.float32), np.zeros((X.shape[1], Y.shape[1]), np.float32)
    intercept = np.zeros(Y.shape[1], np.float32)
    at_once = max(1, MAX_CELLS // (max(X.shape) * max(Y.shape[1], 1)))
    for first in range(0, len(splits), at_once):
        batch = splits[first : first + at_once]
        masks = np.zeros((len(Y), len(batch), Y.shape[1]), np.float32)
        for at, (train, _) in enumerate(batch):
            masks[train, at] = 1
        weights = X.T @ _solve_dual(X, np.tile(Y, len(batch)), masks.reshape(len(Y), -1), alpha)
        scores = (X @ weights).reshape(masks.shape)
        means = (scores * masks).sum(axis=0) / masks.sum(axis=0)
        for at, (_, test) in enumerate(batch):
            predicted[test] = scores[test, at] - means[at]
        coef += weights.reshape(-1, *masks.shape[1:]).sum(axis=1) / len(splits)
        intercept -= means.sum(axis=0) / len(splits)
    return predicted, coef, intercept


def _solve_dual(X: Any, Y: np.ndarray, masks: np.ndarray, alpha: float) -> np.ndarray:
    """Return the dual coefficients for each column of `Y`, from the rows that its column of `masks` marks."""
    sizes = masks.sum(axis=0)

    def centred(values: np.ndarray) -> np.ndarray:
        return (values - _dot(values, masks) / sizes) * masks

    residual = centred(Y.astype(np.float32))
    dual, direction, error = np.zeros_like(residual), residual.copy(), _dot(residual, residual)
    goal = TOLERANCE**2 * error
    for _ in range(MAX_ITERATIONS):
        if not (is_open := error > goal).any():
            break
        image = centred(X @ (X.T @ direction)) + alpha * direction
        step = np.divide(error, _dot(direction, image), np.zeros_like(error), where=is_open)
        dual += step * direction
        residual -= step * image
        error, before = _dot(residual, residual), error
        direction = residual + np.divide(error, before, np.zeros_like(error), where=is_open) * direction
    return dual


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)
