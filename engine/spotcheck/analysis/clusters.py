"""The clusters that a model found, and their stability over resamples of the rows."""

from itertools import combinations, islice

import numpy as np
import pandas as pd

from spotcheck.analysis.listing import Listing
from spotcheck.analysis.plot_data import Numbers, PlotData, mean_of
from spotcheck.errors import SpotcheckError
from spotcheck.serialization import dump
from spotcheck.tasks.clustering import NOISE

MAX_PAIRS = 45
MAX_DESCRIBED = 20


def cluster_name(code: int) -> str:
    return "noise" if code == NOISE else str(code + 1)


def clusters(data: PlotData) -> Numbers:
    """Describe the largest clusters: their size, stability, traits and commonest class."""
    result, (positions, assigned) = data.model.refits, _assignments(data)
    codes, sizes = np.unique(assigned, return_counts=True)
    largest = np.lexsort((-sizes, codes != NOISE))[:MAX_DESCRIBED]
    described = [
        {
            "name": cluster_name(codes[at]),
            "rows": sizes[at],
            "share": sizes[at] / len(assigned),
            "recurs": None if codes[at] == NOISE else _mean_jaccard(data, positions[assigned == codes[at]]),
            "traits": dump(result.traits.get(str(codes[at]), [])),
            "commonest": _commonest_class(data, positions[assigned == codes[at]]),
        }
        for at in sorted(largest, key=lambda at: (codes[at] == NOISE, at))
    ]
    return _overview(data, assigned) | {"clusters": described, "left_out": len(codes) - len(described)}


def cluster_map(data: PlotData) -> Numbers:
    """Return a projection of the rows onto two dimensions, with each row's cluster."""
    points = dump(data.model.refits.map)
    names = [cluster_name(code) for code in points["clusters"]]
    return _overview(data, _assignments(data)[1]) | points | {"clusters": names}


def clustered_rows(data: PlotData) -> Listing:
    """List every row with its cluster, and with its class if there is a target."""
    positions, assigned = _assignments(data)
    codes, inverse = np.unique(assigned, return_inverse=True)
    names = pd.Index([cluster_name(code) for code in codes], dtype="str")
    columns = {"cluster": pd.Categorical.from_codes(inverse, names)}
    if data.plan.labels:
        labels = pd.Index(data.plan.labels, dtype="str")
        name = "cluster_" if data.plan.targets[0] == "cluster" else data.plan.targets[0]
        columns[name] = pd.Categorical.from_codes(data.rows.target[positions], labels)
    return Listing("with their clusters", positions, columns)


def stability(data: PlotData) -> Numbers:
    """Measure the agreement between pairs of resamples, by the adjusted Rand index."""
    from sklearn.metrics import adjusted_rand_score

    folds, agreements = data.model.folds, []
    for one, other in islice(combinations(folds, 2), MAX_PAIRS):
        shared, here, there = np.intersect1d(one.positions, other.positions, return_indices=True)
        if len(shared) > 1:
            first, second = one.prediction.values[here], other.prediction.values[there]
            agreements.append(adjusted_rand_score(first, second))
    if not agreements:
        raise SpotcheckError(f"{data.model.name} has no two finished resamples with rows in common.")
    resamples = [
        {
            "clusters": len(set(fold.prediction.values.tolist()) - {NOISE}),
            "noise": np.mean(fold.prediction.values == NOISE),
            "score": data.score(fold),
        }
        for fold in folds
    ]
    return {"agreement": np.mean(agreements), "least": min(agreements), "resamples": resamples}


def _assignments(data: PlotData) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the clustered rows, and the cluster of each."""
    assert data.rows.unlabelled is not None
    return data.rows.unlabelled, data.model.refits.of_rows


def _overview(data: PlotData, assigned: np.ndarray) -> Numbers:
    return {
        "on": "all rows",
        "rows": len(assigned),
        "fitted_rows": data.model.refits.fitted_rows,
        "count": len(set(np.unique(assigned).tolist()) - {NOISE}),
        "target": next(iter(data.plan.targets), None),
    }


def _mean_jaccard(data: PlotData, members: np.ndarray) -> float | None:
    """Return a cluster's mean Jaccard index with its best match in each resample (Hennig, 2007)."""
    overlaps = []
    for fold in data.model.folds:
        inside, fold_codes = np.isin(fold.positions, members), fold.prediction.values - NOISE
        if inside.any():
            sizes = np.bincount(fold_codes)
            shared = np.bincount(fold_codes[inside], minlength=len(sizes))
            overlaps.append((shared / (sizes + inside.sum() - shared))[1:].max(initial=0))
    return mean_of(overlaps)


def _commonest_class(data: PlotData, members: np.ndarray) -> Numbers | None:
    known = data.rows.target[members]
    if not (known >= 0).any():
        return None
    sizes = np.bincount(known[known >= 0])
    return {"label": data.plan.labels[sizes.argmax()], "share": sizes.max() / sizes.sum()}
