"""The semi-supervised families, which also learn from unlabelled rows."""

from functools import partial
from typing import Any

from spotcheck.catalog.family import Family, Params, Shape, count_range, linear_range, log_range
from spotcheck.catalog.growth import number, pairs, passes, square_bytes, trees
from spotcheck.catalog.library import make

SEMI = "sklearn.semi_supervised."
BASES: dict[str, tuple[str, Params]] = {
    "logistic": ("sklearn.linear_model.LogisticRegression", {"max_iter": 1000}),
    "rf": ("sklearn.ensemble.RandomForestClassifier", {}),
    "knn": ("sklearn.neighbors.KNeighborsClassifier", {}),
    "bayes": ("sklearn.naive_bayes.GaussianNB", {}),
}
DEFAULT_ROUNDS = 8

semi_supervised = partial(
    Family, group="Semi-supervised", row_weights=False, tasks=("semi-supervised",), unlabelled=True
)


def _adapt_graph(params: Params, shape: Shape) -> Params:
    # The library's gamma of 20 leaves standardized rows of many columns with no neighbour at all.
    params = dict(params)
    return {"gamma": params.pop("sharpness") / shape.width} | params


def _adapt_self_training(params: Params, shape: Shape) -> Params:
    params = dict(params)
    if (base := params.pop("base")) not in BASES:
        raise ValueError(f"It must be one of {', '.join(BASES)}.")
    return {"estimator": make(BASES[base][0], shape.seed, **BASES[base][1])} | params


def _self_training_seconds(shape: Shape, params: Params) -> float:
    once = trees(2.8e-8, 0.0012, subset=True) if params.get("base") == "rf" else passes(1e-7, start=0.005)
    return min(DEFAULT_ROUNDS, number(params, "max_iter", 10)) * once(shape, {"n_estimators": 100})


def _graph(name: str, title: str, description: str, estimator: str, **fields: Any) -> Family:
    return semi_supervised(
        name,
        title,
        description=description,
        estimators={"classifier": SEMI + estimator},
        cost=pairs(1e-7, 2e-10),
        grid={"sharpness": (3, 10, 30)},
        fixed={"sharpness": 10},
        named_by=("sharpness",),
        memory=square_bytes(3),
        adapt=_adapt_graph,
        aliases=("sharpness",),
        **fields,
    )


SHARPNESS = {"sharpness": log_range(1.0, 60.0)}

FAMILIES = (
    _graph(
        "labelpropagation",
        "Label propagation",
        "Good with a few labels that are all correct",
        "LabelPropagation",
        space=dict(SHARPNESS),
    ),
    _graph(
        "labelspreading",
        "Label spreading",
        "Good with a few labels, some of them wrong",
        "LabelSpreading",
        prior=0.5,
        defaults={"alpha": 0.2},
        space=SHARPNESS | {"alpha": linear_range(0.05, 0.9)},
    ),
    semi_supervised(
        "selftraining",
        "Self-training",
        description="Good where a model is already fairly accurate",
        estimators={"classifier": SEMI + "SelfTrainingClassifier"},
        cost=_self_training_seconds,
        prior=0.5,
        grid={"base": ("logistic", "knn", "rf")},
        fixed={"base": "logistic"},
        defaults={"threshold": 0.75, "max_iter": 10},
        named_by=("base",),
        space={"threshold": linear_range(0.55, 0.99), "max_iter": count_range(1, 15)},
        adapt=_adapt_self_training,
        aliases=("base",),
    ),
)
