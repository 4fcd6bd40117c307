"""The baselines, which ignore the features and which any model has to beat."""

from functools import partial

from spotcheck.catalog.family import SUPERVISED, Family, Params, both
from spotcheck.catalog.growth import passes
from spotcheck.catalog.library import ESTIMATORS
from spotcheck.catalog.recipe import BASELINE, LAST_VALUE, SEASONAL, Problem, Recipe


def reads_timeline(recipe: Recipe, problem: Problem) -> bool:
    """Return whether this is a baseline whose inputs are the series and the time, and not the features."""
    needs_keys = recipe.family == SEASONAL or (recipe.family == LAST_VALUE and problem.has_series)
    return needs_keys and problem.step is not None


def timeline_params(recipe: Recipe, problem: Problem) -> Params:
    return {"step": tuple(problem.step or ()), "season": problem.season if recipe.family == SEASONAL else 1}


baseline = partial(
    Family, group="Baselines", cost=passes(0, 5e-8, start=0.0005), prior=0.0, view="none", scale_free=True
)


def _naive(name: str, title: str, description: str) -> Family:
    return baseline(
        name,
        title,
        description=description,
        estimators=dict.fromkeys(SUPERVISED, f"{ESTIMATORS}.naive.SeasonalNaive"),
        adapt=lambda params, shape: params | {"has_classes": shape.learner == "classifier"},
    )


FAMILIES = (
    baseline(
        BASELINE,
        "Baseline",
        description="Ignores the columns, and predicts the commonest class, the mean, no outlier or one "
        "cluster",
        estimators=both("sklearn.dummy.Dummy")
        | {"detector": "sklearn.dummy.DummyClassifier", "clusterer": "sklearn.cluster.KMeans"},
        adapt=lambda params, shape: {"n_clusters": 1} | params if shape.learner == "clusterer" else params,
    ),
    _naive(LAST_VALUE, "Last value", "Ignores the columns, and repeats the latest target of each series"),
    _naive(
        SEASONAL,
        "Last season",
        "Ignores the columns, and repeats the latest day, week or year of each series",
    ),
)
