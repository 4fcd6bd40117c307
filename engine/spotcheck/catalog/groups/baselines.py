"""What any model has to beat."""

from spotcheck.catalog.family import Family, both
from spotcheck.catalog.growth import passes
from spotcheck.catalog.recipe import BASELINE, LAST_VALUE, SEASONAL

GROUP = "Baselines"

FAMILIES = (
    Family(
        BASELINE,
        "Baseline",
        GROUP,
        "Ignores the columns, and predicts the commonest class, the mean, no outlier or one cluster",
        both("sklearn.dummy.Dummy")
        | {"detector": "sklearn.dummy.DummyClassifier", "clusterer": "sklearn.cluster.KMeans"},
        passes(0, 5e-8, start=0.0005),
        prior=0.0,
        view="none",
        scale_free=True,
        adapt=lambda params, shape: {"n_clusters": 1} | params if shape.learner == "clusterer" else params,
    ),
    Family(
        LAST_VALUE,
        "Last value",
        GROUP,
        "Ignores the columns, and repeats the latest target of each series",
        both("sklearn.dummy.Dummy"),
        passes(0, 5e-8, start=0.0005),
        prior=0.0,
        view="none",
        scale_free=True,
        adapt=lambda params, shape: {"strategy": "constant"},  # which the fit sets
    ),
    Family(
        SEASONAL,
        "Last season",
        GROUP,
        "Ignores the columns, and repeats the latest day, week or year of each series",
        both("sklearn.dummy.Dummy"),
        passes(0, 5e-8, start=0.0005),
        prior=0.0,
        view="none",
        scale_free=True,
        adapt=lambda params, shape: {"strategy": "constant"},  # for a series with no past; see `Rows.by_row`
    ),
)
