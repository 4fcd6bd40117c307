"""One neighbour query serves every k."""

from copy import copy
from typing import Any

import numpy as np

from spotcheck.catalog.sharing import fit_timed

# Distances this close may come in either order, depending on how the search went.
TIE = 1e-9


def one_query(models: list[Any], X: Any, y: Any, X_test: Any) -> list[tuple[Any, float]] | None:
    most = max(model.n_neighbors for model in models)
    # From half of the rows on, scikit-learn searches another way, which breaks ties another way.
    if most + 1 >= len(X) // 2:
        return None
    fitted, seconds = fit_timed(copy(models[0]), X, y)
    distances, indices = fitted.kneighbors(X_test, most + 1)
    return [(_answering(fitted, model.n_neighbors, X_test, distances, indices), seconds) for model in models]


def _answering(fitted: Any, k: int, X_test: Any, distances: np.ndarray, indices: np.ndarray) -> Any:
    tied = distances[:, k] - distances[:, k - 1] <= TIE * (1 + distances[:, k])
    near, which = distances[:, :k].copy(), indices[:, :k].copy()
    if tied.any():
        near[tied], which[tied] = fitted.kneighbors(X_test[tied], k)
    model = copy(fitted)
    model.n_neighbors = k
    model.kneighbors = lambda X, return_distance=True: (near, which) if return_distance else which
    return model
