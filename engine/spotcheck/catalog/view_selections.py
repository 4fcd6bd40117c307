"""The preprocessing steps that select features."""

from functools import partial
from math import inf
from typing import Any

from spotcheck.catalog.family import SUPERVISED, Range, Shape
from spotcheck.catalog.library import load, make
from spotcheck.catalog.view import Arguments, View, count, decimal, word

GROUP = "Selection"
SELECTION = "sklearn.feature_selection."
MAX_WIDTH_FOR_SINGLE_STEPS = 50  # on wider tables, a tenth of the columns goes at each step
TEST = word("test", "f", "chi2", "mi")

selection = partial(View, group=GROUP, learners=SUPERVISED)


def _score_func(test: str, shape: Shape) -> Any:
    suffix = "classif" if shape.learner == "classifier" else "regression"
    if test == "mi":
        return partial(load(f"{SELECTION}mutual_info_{suffix}"), random_state=shape.seed)
    return load(SELECTION + ("chi2" if test == "chi2" else f"f_{suffix}"))


def _by_score(selector: str, keyword: str) -> Any:
    path = SELECTION + selector
    return lambda a, shape: load(path)(_score_func(a.get("test", "f"), shape), **{keyword: a[keyword]})


def _scoring_seconds(arguments: Arguments, shape: Shape) -> float:
    if arguments.get("test") == "mi":
        return 0.002 * shape.width + 6e-6 * shape.cells
    return 0.002 + 2e-8 * shape.cells


def _ridge(shape: Shape) -> Any:
    name = "RidgeClassifier" if shape.learner == "classifier" else "Ridge"
    return make(f"sklearn.linear_model.{name}", shape.seed)


def _rfe_step(shape: Shape) -> float:
    return 1 if shape.width <= MAX_WIDTH_FOR_SINGLE_STEPS else 0.1


def _rfe(arguments: Arguments, shape: Shape) -> Any:
    return load(SELECTION + "RFE")(_ridge(shape), n_features_to_select=arguments["k"], step=_rfe_step(shape))


def _rfecv(arguments: Arguments, shape: Shape) -> Any:
    return load(SELECTION + "RFECV")(_ridge(shape), step=_rfe_step(shape))


def _elimination_seconds(arguments: Arguments, shape: Shape) -> float:
    steps = shape.width if shape.width <= MAX_WIDTH_FOR_SINGLE_STEPS else 10
    return steps * (0.002 + shape.cells * (1e-8 + 3e-11 * min(shape.rows, shape.width)))


def _from_model(model: Any, k: int | None) -> Any:
    limits = {"max_features": k, "threshold": -inf} if k else {}
    return load(SELECTION + "SelectFromModel")(model, **limits)


def _by_l1(arguments: Arguments, shape: Shape) -> Any:
    if shape.learner == "regressor":
        return _from_model(make("sklearn.linear_model.LassoCV", shape.seed), arguments["k"])
    svm = make("sklearn.svm.LinearSVC", shape.seed, penalty="l1", dual=False, C=0.3)
    return _from_model(svm, arguments["k"])


def _by_trees(arguments: Arguments, shape: Shape) -> Any:
    path = f"sklearn.ensemble.ExtraTrees{shape.learner.title()}"
    forest = make(path, shape.seed, n_estimators=50, max_features="sqrt")
    return _from_model(forest, arguments["k"])


def _selected_width(arguments: Arguments, shape: Shape) -> float:
    return min(shape.width, arguments.get("k") or shape.width / 2)


VIEWS = (
    View(
        "variance",
        GROUP,
        "Keeps columns whose variance is above a threshold",
        lambda a, _: load(SELECTION + "VarianceThreshold")(**a),
        (decimal("threshold", 0.0, 0, inf, Range(0.0, 0.2)),),
    ),
    selection(
        "select",
        description="Keeps the k best columns by F test, chi-squared (no negatives) or mutual information",
        build=_by_score("SelectKBest", "k"),
        arguments=(count("k", 10), TEST),
        width=_selected_width,
        cost=_scoring_seconds,
    ),
    selection(
        "percentile",
        description="Keeps the best share of the columns, in per cent",
        build=_by_score("SelectPercentile", "percentile"),
        arguments=(decimal("percentile", 50, 0.01, 100, Range(5, 100, integer=True)), TEST),
        width=lambda a, s: s.width * a["percentile"] / 100,
        cost=_scoring_seconds,
    ),
    selection(
        "fdr",
        description="Keeps columns that pass an F test at this false discovery rate",
        build=_by_score("SelectFdr", "alpha"),
        arguments=(decimal("alpha", 0.05, 0, 1, Range(0.001, 0.5, log=True)),),
        width=_selected_width,
        cost=_scoring_seconds,
    ),
    selection(
        "rfe",
        description="Drops the weakest columns of a ridge model until k are left, or half",
        build=_rfe,
        arguments=(count("k", None),),
        width=_selected_width,
        cost=_elimination_seconds,
    ),
    selection(
        "rfecv",
        description="The same, with the number left chosen on inner folds",
        build=_rfecv,
        width=_selected_width,
        cost=lambda a, s: 7 * _elimination_seconds(a, s),
    ),
    selection(
        "l1",
        description="Keeps the columns that an L1-penalised linear model uses, or its k strongest",
        build=_by_l1,
        arguments=(count("k", None),),
        width=_selected_width,
        cost=lambda _, s: 0.02 + 1e-6 * s.cells,
    ),
    selection(
        "importance",
        description="Keeps columns of above-average importance to a forest, or its top k",
        build=_by_trees,
        arguments=(count("k", None),),
        width=_selected_width,
        cost=lambda _, s: 0.05 + 8e-6 * s.rows * (1 + s.width**0.5),
    ),
)
