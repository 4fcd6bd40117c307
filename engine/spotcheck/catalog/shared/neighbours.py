"""One neighbour query serves every k."""

from copy import copy
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier

from spotcheck.catalog.sharing import fit_timed

# Distances this close may come in either order, depending on how the search went.
TIE = 1e-9


def one_query(models: list[Any], X: Any, y: Any, X_test: Any) -> list[tuple[Any, float]] | None:
    most = max(model.n_neighbors for model in models)
    # From half of the rows on, scikit-learn searches another way, which breaks ties another way.
    if len(models) == 1 or most + 1 >= len(X) // 2:
        return None
    fitted, seconds = fit_timed(copy(models[0]), X, y)
    distances, indices = fitted.kneighbors(X_test, most + 1)
    targets = np.asarray(y)[indices]
    shared = []
    for k in (model.n_neighbors for model in models):
        near, which = distances[:, :k].copy(), indices[:, :k].copy()
        doubtful = _in_whole_batches(_doubtful(fitted, k, distances, targets), fitted)
        if doubtful.any():
            near[doubtful], which[doubtful] = fitted.kneighbors(X_test[doubtful], k)
        shared.append((_answering(fitted, near, which), seconds))
    return shared


def _doubtful(fitted: Any, k: int, distances: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The test rows for which a query of exactly k neighbours might give another prediction."""
    if not is_classifier(fitted) or fitted.weights != "uniform":
        # A sum's last digit depends on its order, so any tie among the k counts.
        gaps = np.diff(distances[:, : k + 1], axis=1)
        return (gaps <= TIE * (1 + distances[:, 1 : k + 1])).any(axis=1)
    last = distances[:, [k - 1]]
    tied = np.abs(distances - last) <= TIE * (1 + last)
    disagree = (tied & (targets != targets[:, [k - 1]])).any(axis=1)
    return tied[:, k] & (disagree | tied[:, -1])  # a tie that reaches the end may go on unseen


def _in_whole_batches(rows: np.ndarray, fitted: Any) -> np.ndarray:
    """A search of all rows multiplies matrices, whose rounding depends on a row's place in its batch."""
    if getattr(fitted, "_fit_method", "brute") != "brute":
        return rows
    batches = np.arange(len(rows)) // get_config()["pairwise_dist_chunk_size"]
    return np.isin(batches, batches[rows])


def _answering(fitted: Any, distances: np.ndarray, indices: np.ndarray) -> Any:
    """The model itself, with its search already done, so that the voting stays scikit-learn's."""
    model = copy(fitted)
    model.n_neighbors = indices.shape[1]
    model.kneighbors = lambda X, return_distance=True: (distances, indices) if return_distance else indices
    return model
