"""The novelty detectors, which learn the normal rows and score how far a new row lies from them."""

from functools import partial

from spotcheck.catalog.family import Family, Params, Shape, count_range, linear_range, log_range, one_of
from spotcheck.catalog.growth import algebra, pairs, passes

detector = partial(Family, group="Novelty detectors", prior=0.5)


def _too_wide(shape: Shape, params: Params) -> str | None:
    return "it needs more training rows than columns" if shape.width >= shape.rows else None


FAMILIES = (
    detector(
        "ocsvm",
        "One-class SVM",
        description="Good where normal rows fill a region of any shape",
        estimators={"detector": "sklearn.svm.OneClassSVM"},
        cost=pairs(1e-8, 3e-10),
        grid={"nu": (0.05, 0.2, 0.5)},
        defaults={"gamma": "scale"},
        named_by=("nu",),
        space={"nu": linear_range(0.01, 0.6), "gamma": log_range(1e-4, 1.0)},
    ),
    detector(
        "iforest",
        "Isolation forest",
        description="Fast, and good with many rows or columns",
        estimators={"detector": "sklearn.ensemble.IsolationForest"},
        cost=passes(1e-8, 3e-6, start=0.15),
        view="none",
        scale_free=True,
        defaults={"n_estimators": 100, "max_features": 1.0, "contamination": "auto"},
        space={
            "n_estimators": one_of(100, 300),
            "max_samples": linear_range(0.1, 1.0),
            "max_features": linear_range(0.3, 1.0),
        },
    ),
    detector(
        "lof",
        "Local outlier factor",
        description="Good where normal rows vary in density",
        estimators={"detector": "sklearn.neighbors.LocalOutlierFactor"},
        cost=pairs(3e-9, 1e-10),
        grid={"n_neighbors": (5, 20, 50)},
        fixed={"novelty": True},
        defaults={"contamination": "auto"},
        named_by=("n_neighbors",),
        space={"n_neighbors": count_range(2, 100), "p": one_of(1, 2)},
        row_weights=False,
    ),
    detector(
        "envelope",
        "Elliptic envelope",
        description="Good where normal rows form one bell curve",
        estimators={"detector": "sklearn.covariance.EllipticEnvelope"},
        cost=algebra(8e-6, 2e-7, 0.05),
        defaults={"contamination": 0.1, "support_fraction": None},
        space={"support_fraction": linear_range(0.55, 1.0)},
        why_unfit=_too_wide,
        row_weights=False,
    ),
)
