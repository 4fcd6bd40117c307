"""What a clustering found, and whether other rows would give the same."""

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
    result, (positions, found) = data.model.refits, _found(data)
    codes, sizes = np.unique(found, return_counts=True)
    largest = sorted(
        np.lexsort((-sizes, codes != NOISE))[:MAX_DESCRIBED], key=lambda at: (codes[at] == NOISE, at)
    )
    described = [
        {
            "name": cluster_name(codes[at]),
            "rows": sizes[at],
            "share": sizes[at] / len(found),
            "recurs": None if codes[at] == NOISE else _recurs(data, positions[found == codes[at]]),
            "traits": dump(result.traits.get(str(codes[at]), [])),
            "commonest": _commonest_class(data, positions[found == codes[at]]),
        }
        for at in largest
    ]
    return _about(data, found) | {"clusters": described, "left_out": len(codes) - len(described)}


def cluster_map(data: PlotData) -> Numbers:
    points = dump(data.model.refits.map)
    names = [cluster_name(code) for code in points["clusters"]]
    return _about(data, _found(data)[1]) | points | {"clusters": names}


def clustered_rows(data: PlotData) -> Listing:
    positions, found = _found(data)
    codes, places = np.unique(found, return_inverse=True)
    ours = {
        "cluster": pd.Categorical.from_codes(
            places, pd.Index([cluster_name(code) for code in codes], dtype="str")
        )
    }
    if data.plan.labels:
        labels = pd.Index(data.plan.labels, dtype="str")
        name = data.plan.targets[0]
        ours[name + "_" * (name in ours)] = pd.Categorical.from_codes(data.rows.target[positions], labels)
    return Listing("with their clusters", positions, ours)


def stability(data: PlotData) -> Numbers:
    from sklearn.metrics import adjusted_rand_score

    folds, agreements = data.model.folds, []
    for one, other in islice(combinations(folds, 2), MAX_PAIRS):
        shared, here, there = np.intersect1d(one.positions, other.positions, return_indices=True)
        if len(shared) > 1:
            agreements.append(
                adjusted_rand_score(one.prediction.values[here], other.prediction.values[there])
            )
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


def _found(data: PlotData) -> tuple[np.ndarray, np.ndarray]:
    assert data.rows.unlabelled is not None
    return data.rows.unlabelled, data.model.refits.of_rows


def _about(data: PlotData, found: np.ndarray) -> Numbers:
    return {
        "on": "all rows",
        "rows": len(found),
        "fitted_rows": data.model.refits.fitted_rows,
        "count": len(set(np.unique(found).tolist()) - {NOISE}),
        "target": next(iter(data.plan.targets), None),
    }


def _recurs(data: PlotData, members: np.ndarray) -> float | None:
    """Its mean overlap with the nearest cluster of each resample (Hennig, 2007)."""
    overlaps = []
    for fold in data.model.folds:
        inside, theirs = np.isin(fold.positions, members), fold.prediction.values - NOISE
        if inside.any():
            sizes = np.bincount(theirs)
            shared = np.bincount(theirs[inside], minlength=len(sizes))
            overlaps.append((shared / (sizes + inside.sum() - shared))[1:].max(initial=0))
    return mean_of(overlaps)


def _commonest_class(data: PlotData, members: np.ndarray) -> Numbers | None:
    known = data.rows.target[members]
    if not (known >= 0).any():
        return None
    sizes = np.bincount(known[known >= 0])
    return {"label": data.plan.labels[sizes.argmax()], "share": sizes.max() / sizes.sum()}
