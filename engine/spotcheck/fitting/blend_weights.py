"""Solvers for the weights of a blend, which are non-negative, sum to 1 and minimize a loss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

GREEDY_ROUNDS = 40
MAX_GREEDY_MEMBERS = 12
RIDGE_PENALTY_ROWS = 80
MAX_RATIO_TO_SPREAD = 1.5  # of a model's loss to the best one's
MIN_WEIGHT = 0.005


class BlendLoss(NamedTuple):
    """The loss of any blend of some models. A blend with the weights `w` has the loss `of(w @ outputs)`."""

    outputs: np.ndarray  # a row for each model
    of: Callable[[np.ndarray], np.ndarray]  # reduces the last axis

    @classmethod
    def squared(cls, products: np.ndarray) -> "BlendLoss":
        """Return the squared error, from the mean product of each two models' errors.

        The square root of that matrix stands in for the errors, so the number of rows no longer matters.
        """
        eigenvalues, eigenvectors = np.linalg.eigh(products)
        return cls(eigenvectors * np.sqrt(eigenvalues.clip(0)), lambda errors: np.square(errors).sum(axis=-1))

    @property
    def by_model(self) -> np.ndarray:
        """The loss of each model alone."""
        return self.of(self.outputs)

    def among(self, models: list[int]) -> "BlendLoss":
        """Return the loss of blends of these models only."""
        return self._replace(outputs=self.outputs[models])


def greedy_weights(
    loss: BlendLoss, rows: float = np.inf, rounds: int = GREEDY_ROUNDS, members: int = MAX_GREEDY_MEMBERS
) -> np.ndarray:
    """Add, with replacement, the model that lowers the loss most (Caruana and others, 2004).

    A lead on few `rows` is partly luck, so a ridge penalty spreads the weight among the models that are near
    the best. A model that is far behind gets weight only if it lowers the loss itself.
    """
    alone = loss.by_model
    penalty, is_near = alone.min() * RIDGE_PENALTY_ROWS / rows, alone <= MAX_RATIO_TO_SPREAD * alone.min()
    counts, best, best_loss = np.zeros(len(alone)), np.zeros(len(alone)), np.inf
    for size in range(1, rounds + 1):
        near = counts * is_near
        squares, total = near @ near + (2 * near + 1) * is_near, np.maximum(near.sum() + is_near, 1)
        losses = loss.of((counts @ loss.outputs + loss.outputs) / size) + penalty * squares.clip(1) / total**2
        if np.count_nonzero(counts) == members:
            losses[counts == 0] = np.inf
        counts[np.argmax(losses <= losses.min() * (1 + 1e-9))] += 1  # rounding must not decide a tie
        if losses.min() < best_loss * (1 - 1e-9):
            best, best_loss = counts / size, losses.min()
    return best


def linear_weights(loss: BlendLoss, shrinkage: float = 0.0) -> np.ndarray:
    """Return the weights of least loss, moved a share `shrinkage` of the way towards equal weights."""
    from scipy.optimize import minimize

    alone = loss.by_model
    weights = np.eye(len(alone))[alone.argmin()]
    if alone.min() > 0:
        result = minimize(
            lambda w: loss.of(w @ loss.outputs) / alone.min(),
            weights,
            method="SLSQP",
            jac="3-point",
            bounds=[(0, 1)] * len(alone),
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            options={"ftol": 1e-13},
        )
        weights = result.x if result.fun < 1 and np.isclose(result.x.sum(), 1) else weights
    weights[weights < MIN_WEIGHT * weights.max()] = 0
    return (1 - shrinkage) * weights / weights.sum() + shrinkage / len(weights)
