"""What a clustering found, and whether other rows would give the same."""

from itertools import combinations, islice

import numpy as np
import pandas as pd

from spotcheck.analysis.evidence import Evidence, Numbers, mean_of
from spotcheck.analysis.listing import Listing
from spotcheck.errors import SpotcheckError
from spotcheck.steps.cluster_job import stored_clusters
from spotcheck.tasks.clustering import NOISE

MOST_PAIRS = 45
MOST_DESCRIBED = 20


def cluster_name(code: int) -> str:
    return "noise" if code == NOISE else str(code + 1)


def clusters(evidence: Evidence) -> Numbers:
    result, (positions, found) = evidence.model.refits, _found(evidence)
    codes, sizes = np.unique(found, return_counts=True)
    largest = sorted(
        np.lexsort((-sizes, codes != NOISE))[:MOST_DESCRIBED], key=lambda at: (codes[at] == NOISE, at)
    )
    described = [
        {
            "name": cluster_name(codes[at]),
            "rows": sizes[at],
            "share": sizes[at] / len(found),
            "recurs": None if codes[at] == NOISE else _recurs(evidence, positions[found == codes[at]]),
            "traits": result["traits"].get(str(codes[at]), []),
            "commonest": _commonest_class(evidence, positions[found == codes[at]]),
        }
        for at in largest
    ]
    return _about(evidence, found) | {"clusters": described, "left_out": len(codes) - len(described)}


def cluster_map(evidence: Evidence) -> Numbers:
    points = evidence.model.refits["map"]
    names = [cluster_name(code) for code in points["clusters"]]
    return _about(evidence, _found(evidence)[1]) | points | {"clusters": names}


def clustered_rows(evidence: Evidence) -> Listing:
    positions, found = _found(evidence)
    codes, places = np.unique(found, return_inverse=True)
    ours = {
        "cluster": pd.Categorical.from_codes(
            places, pd.Index([cluster_name(code) for code in codes], dtype="str")
        )
    }
    if evidence.plan.labels:
        labels = pd.Index(evidence.plan.labels, dtype="str")
        name = evidence.plan.targets[0]
        ours[name + "_" * (name in ours)] = pd.Categorical.from_codes(evidence.rows.target[positions], labels)
    return Listing("with their clusters", positions, ours)


def stability(evidence: Evidence) -> Numbers:
    from sklearn.metrics import adjusted_rand_score

    folds, agreements = evidence.model.folds, []
    for one, other in islice(combinations(folds, 2), MOST_PAIRS):
        shared, here, there = np.intersect1d(one.positions, other.positions, return_indices=True)
        if len(shared) > 1:
            agreements.append(
                adjusted_rand_score(one.prediction.values[here], other.prediction.values[there])
            )
    if not agreements:
        raise SpotcheckError(f"{evidence.model.name} has no two finished resamples with rows in common.")
    resamples = [
        {
            "clusters": len(set(fold.prediction.values.tolist()) - {NOISE}),
            "noise": np.mean(fold.prediction.values == NOISE),
            "score": evidence.score(fold),
        }
        for fold in folds
    ]
    return {"agreement": np.mean(agreements), "least": min(agreements), "resamples": resamples}


def _found(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    assert evidence.rows.untargeted is not None
    return evidence.rows.untargeted, stored_clusters(evidence.model.refits)


def _about(evidence: Evidence, found: np.ndarray) -> Numbers:
    return {
        "on": "all rows",
        "rows": len(found),
        "fitted_rows": evidence.model.refits["fitted_rows"],
        "count": len(set(np.unique(found).tolist()) - {NOISE}),
        "target": next(iter(evidence.plan.targets), None),
    }


def _recurs(evidence: Evidence, members: np.ndarray) -> float | None:
    """Its mean overlap with the nearest cluster of each resample (Hennig, 2007)."""
    overlaps = []
    for fold in evidence.model.folds:
        inside, theirs = np.isin(fold.positions, members), fold.prediction.values - NOISE
        if inside.any():
            sizes = np.bincount(theirs)
            shared = np.bincount(theirs[inside], minlength=len(sizes))
            overlaps.append((shared / (sizes + inside.sum() - shared))[1:].max(initial=0))
    return mean_of(overlaps)


def _commonest_class(evidence: Evidence, members: np.ndarray) -> Numbers | None:
    known = evidence.rows.target[members]
    if not (known >= 0).any():
        return None
    sizes = np.bincount(known[known >= 0])
    return {"label": evidence.plan.labels[sizes.argmax()], "share": sizes.max() / sizes.sum()}
