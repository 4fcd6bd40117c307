"""Weights and calibration from stored predictions. Weights are never negative and sum to 1.

Freer ones could read a scored fold's labels out of the other folds' predictions.
"""

import numpy as np

GREEDY_ROUNDS = 40
MAX_GREEDY_MEMBERS = 12
RIDGE_PENALTY_ROWS = 80
NEWTON_STEPS = 30
MIN_WEIGHT = 0.005


def greedy_weights(products: np.ndarray, rounds: int = GREEDY_ROUNDS) -> np.ndarray:
    """Caruana and others (2004). `products[i, j]` is the mean product of two members' errors."""
    counts, best, least = np.zeros(len(products)), np.zeros(len(products)), np.inf
    for size in range(1, rounds + 1):
        shared = products @ counts
        losses = (counts @ shared + 2 * shared + products.diagonal()) / size**2
        if np.count_nonzero(counts) == MAX_GREEDY_MEMBERS:
            losses[counts == 0] = np.inf
        counts[losses.argmin()] += 1
        if losses.min() < least * (1 - 1e-9):
            best, least = counts / size, losses.min()
    return best


def with_ridge_penalty(products: np.ndarray, rows: int) -> np.ndarray:
    """Adds a cost for leaning on one member, whose lead on few rows is partly luck.

    The cost is a share of the best member's error, so one that is far ahead keeps its weight.
    """
    return products + np.eye(len(products)) * products.diagonal().min() * RIDGE_PENALTY_ROWS / rows


def linear_weights(products: np.ndarray, shrinkage: float = 0.0) -> np.ndarray:
    """The least squared error; `shrinkage` then moves them that share of the way to equal."""
    from scipy.optimize import nnls

    sizes, directions = np.linalg.eigh(
        products / max(products.diagonal().min(), 1e-12 * products.max(), 1e-300)
    )
    root = np.sqrt(sizes.clip(0))[:, None] * directions.T
    # The last row asks for a sum of 1. Missing that only scales the answer.
    system, wanted = np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1)
    weights = nnls(system, wanted, maxiter=100 * len(root))[0]
    weights[weights < MIN_WEIGHT * weights.max()] = 0
    return (1 - shrinkage) * weights / weights.sum() + shrinkage / len(weights)


def calibrated(decisions: np.ndarray, y_true: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """Probabilities for all rows, by Platt's S-curve for each class, fitted on the rows `learnt`."""
    n_classes = decisions.shape[1]
    curves = np.column_stack(
        [
            _s_curve(decisions[:, code], decisions[learnt, code], y_true[learnt] == code)
            for code in ([1] if n_classes == 2 else range(n_classes))
        ]
    )
    return (
        np.column_stack([1 - curves, curves])
        if n_classes == 2
        else curves / curves.sum(axis=1, keepdims=True)
    )


def _s_curve(scores: np.ndarray, known: np.ndarray, hits: np.ndarray) -> np.ndarray:
    if not len(known):
        return _logistic(scores)
    ones, zeros = hits.sum() + 1, (~hits).sum() + 1
    wanted = np.where(hits, ones / (ones + 1), 1 / (zeros + 1))
    centre, spread = known.mean(), known.std() or 1.0
    inputs = np.column_stack([(known - centre) / spread, np.ones(len(known))])
    line = np.zeros(2)
    for _ in range(NEWTON_STEPS):
        chances = _logistic(inputs @ line)
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + 1e-9 * np.eye(2)
        change = np.linalg.solve(curvature, inputs.T @ (wanted - chances))
        line += change
        if np.abs(change).max() < 1e-4:
            break
    if line[0] <= 0:  # a falling curve would turn a model that is worse than chance into a good one
        return np.full(len(scores), wanted.mean())
    return _logistic(line[0] * (scores - centre) / spread + line[1])


def _logistic(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values.clip(-30, 30)))
