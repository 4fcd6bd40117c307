"""The linear model families."""

from functools import partial
from math import inf

from spotcheck.catalog.family import (
    COEFFICIENTS,
    Family,
    Params,
    Shape,
    both,
    count_range,
    linear_range,
    log_range,
    one_of,
)
from spotcheck.catalog.growth import algebra, passes, square_width_bytes
from spotcheck.catalog.library import sklearn_version

GROUP = "Linear"
LINEAR = "sklearn.linear_model."
L1_SHARE = {"l1": 1.0, "l2": 0.0, "elasticnet": 0.5}


def regressor(name: str) -> dict:
    return {"regressor": LINEAR + name}


def _adapt_logistic(params: Params, shape: Shape) -> Params:
    params = ({"max_iter": 300} if shape.sparse_zeros and not shape.is_before_format_3 else {}) | params
    if "alpha" in params:
        alpha = params.pop("alpha")
        params["C"] = 1 / alpha if alpha else inf
    if "penalty" in params:
        _translate_penalty(params)
    if sklearn_version() >= (1, 10):
        if "C" in params:
            params["alpha"] = 1 / params.pop("C")
    elif params.get("l1_ratio"):
        params = {"solver": "saga", "max_iter": 1000} | params
    return params


def _translate_penalty(params: Params) -> None:
    penalty = params.pop("penalty")
    if penalty is None:
        params |= {"C": inf, "l1_ratio": 0.0}
    elif penalty not in L1_SHARE:
        raise ValueError("It must be l1, l2, elasticnet or None.")
    elif penalty != "elasticnet" or "l1_ratio" not in params:
        params["l1_ratio"] = L1_SHARE[penalty]


def _logistic_seconds(shape: Shape, params: Params) -> float:
    sparse = params.get("l1_ratio") or params.get("penalty") in ("l1", "elasticnet")
    by_class = passes(1.5e-6 if sparse else 2e-8, 1.2e-6, by_class=True)(shape, params)
    return by_class + 3e-8 * shape.cells + 1.4e-5 * shape.sparse_zeros * shape.outputs


def _adapt_logistic_cv(params: Params, shape: Shape) -> Params:
    if sklearn_version() < (1, 10):
        return {"l1_ratios": (0.0,), "use_legacy_attributes": False} | params
    params = dict(params)
    if "Cs" in params:
        strengths = params.pop("Cs")
        params["alphas"] = strengths if isinstance(strengths, int) else [1 / C for C in strengths]
    return params


def _adapt_passive_aggressive(params: Params, shape: Shape) -> Params:
    loss = "hinge" if shape.learner == "classifier" else "epsilon_insensitive"
    params = {"loss": loss, "penalty": None, "learning_rate": "pa1", "eta0": 1.0} | params
    if "C" in params:
        params["eta0"] = params.pop("C")
    return params


def needs_more_rows_than_columns(shape: Shape, params: Params) -> str | None:
    return "it needs more rows than columns" if shape.rows <= shape.width + 1 else None


def _theil_seconds(shape: Shape, params: Params) -> float:
    subsets = 10_000 if shape.rows > shape.width else 1
    return 0.01 + subsets * (4e-5 + 1e-7 * shape.width**2 + 3e-10 * shape.width**3 + 1e-8 * shape.rows)


linear = partial(Family, monotone=COEFFICIENTS)
ALPHA = {"alpha": log_range(1e-4, 1e3)}

FAMILIES = (
    linear(
        "logistic",
        "Logistic regression",
        GROUP,
        "Fast, readable, and often hard to beat",
        {"classifier": LINEAR + "LogisticRegression"},
        _logistic_seconds,
        prior=0.65,
        defaults={"C": 1.0, "l1_ratio": 0.0},
        named_by=("C",),
        space={"C": log_range(1e-4, 1e3)},
        adapt=_adapt_logistic,
        aliases=("C", "alpha", "penalty"),
        class_weights=True,
        takes_ngrams=True,
    ),
    linear(
        "logisticcv",
        "Logistic (CV)",
        GROUP,
        "Logistic regression that tunes its own penalty",
        {"classifier": LINEAR + "LogisticRegressionCV"},
        passes(5e-7, 5e-6, 0.2, by_class=True),
        prior=0.6,
        defaults={"Cs": 10},
        fixed={"scoring": "neg_log_loss"},
        space={"Cs": count_range(5, 20)},
        adapt=_adapt_logistic_cv,
        aliases=("Cs",),
        class_weights=True,
    ),
    linear(
        "lr",
        "Linear regression",
        GROUP,
        "Fast and readable, for straight-line effects",
        regressor("LinearRegression"),
        algebra(3e-8, 2e-10),
        prior=0.55,
        defaults={"fit_intercept": True},
        space={"positive": one_of(False, True)},
    ),
    linear(
        "ridge",
        "Ridge",
        GROUP,
        "Good where columns are many or correlated",
        both(LINEAR + "Ridge", regressor=""),
        lambda s, p: (passes(1e-7) if s.sparse_zeros else algebra(1e-8, 5e-11))(s, p),
        prior=0.55,
        grid={"alpha": (1.0, 10.0, 100.0)},
        named_by=("alpha",),
        space={"alpha": log_range(1e-3, 1e5)},
        class_weights=True,
        takes_ngrams=True,
    ),
    linear(
        "ridgecv",
        "Ridge (CV)",
        GROUP,
        "Ridge that tunes its own penalty",
        both(LINEAR + "Ridge", "ClassifierCV", "CV"),
        algebra(1e-7, 5e-10),
        prior=0.55,
        fixed={"alphas": [0.001, 0.01, 0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 1e4, 1e5]},
        defaults={"fit_intercept": True},
        space={"fit_intercept": one_of(True, False)},
        class_weights=True,
    ),
    linear(
        "bayesridge",
        "Bayesian ridge",
        GROUP,
        "Ridge that infers its penalty from the data",
        regressor("BayesianRidge"),
        lambda s, p: algebra(3e-8, 3e-10)(s, p) + 6e-11 * s.width**3,
        memory=square_width_bytes(3),
        prior=0.55,
        defaults={"lambda_1": 1e-6},
        space={"alpha_1": log_range(1e-8, 1.0), "lambda_1": log_range(1e-8, 1.0)},
    ),
    linear(
        "sgd",
        "Linear (SGD)",
        GROUP,
        "A linear model for very many rows",
        both(LINEAR + "SGD"),
        passes(9e-8, 3e-7, by_class=True),
        prior=0.25,
        defaults={"alpha": 0.0001, "penalty": "l2"},
        space={"alpha": log_range(1e-6, 1.0), "penalty": one_of("l2", "l1", "elasticnet")},
        class_weights=True,
        takes_ngrams=True,
    ),
    linear(
        "perceptron",
        "Perceptron",
        GROUP,
        "Very fast, where a line separates the classes",
        {"classifier": LINEAR + "Perceptron"},
        passes(2e-8, 4e-7, by_class=True),
        prior=0.1,
        defaults={"penalty": None, "alpha": 0.0001},
        space={"alpha": log_range(1e-6, 0.1), "penalty": one_of("l2", "l1")},
        class_weights=True,
        takes_ngrams=True,
    ),
    linear(
        "pa",
        "Passive-aggressive",
        GROUP,
        "A fast linear model for text and many rows",
        both(LINEAR + "SGD"),
        passes(3e-8, 5e-7, by_class=True),
        prior=0.1,
        defaults={"C": 1.0},
        named_by=("C",),
        space={"C": log_range(1e-4, 10.0)},
        adapt=_adapt_passive_aggressive,
        aliases=("C",),
        class_weights=True,
        takes_ngrams=True,
    ),
    linear(
        "huber",
        "Huber regression",
        GROUP,
        "Linear, for a target with some outliers",
        regressor("HuberRegressor"),
        passes(1.2e-7, 5e-7, 0.005),
        prior=0.45,
        defaults={"epsilon": 1.35, "alpha": 0.0001},
        space={"epsilon": linear_range(1.05, 3.0), "alpha": log_range(1e-6, 10.0)},
    ),
    Family(
        "ransac",
        "RANSAC",
        GROUP,
        "Linear, where many rows are plainly wrong",
        regressor("RANSACRegressor"),
        passes(2e-7, 0, 0.1),
        prior=0.1,
        defaults={"max_trials": 100, "min_samples": None},
        space={"min_samples": linear_range(0.1, 0.9)},
        why_unfit=needs_more_rows_than_columns,
    ),
    linear(
        "theil",
        "Theil-Sen",
        GROUP,
        "Linear, for small tables with outliers",
        regressor("TheilSenRegressor"),
        _theil_seconds,
        prior=0.15,
        defaults={"max_subpopulation": 10_000},
        space={"max_subpopulation": count_range(200, 10_000)},
        memory=lambda s, _: 80_000 * s.rows,
        row_weights=False,
    ),
    linear(
        "poisson",
        "Poisson regression",
        GROUP,
        "Good for counts and other targets from zero up",
        regressor("PoissonRegressor"),
        passes(5e-8, 1e-6, 0.005),
        defaults={"alpha": 1.0},
        named_by=("alpha",),
        space=dict(ALPHA),
    ),
    linear(
        "tweedie",
        "Tweedie regression",
        GROUP,
        "Good for amounts that are often zero, such as claims",
        regressor("TweedieRegressor"),
        passes(8e-8, 2e-6, 0.005),
        fixed={"power": 1.5, "link": "log"},
        defaults={"alpha": 1.0, "power": 0.0},
        named_by=("alpha",),
        space=ALPHA | {"power": linear_range(1.1, 1.9)},
    ),
    linear(
        "quantile",
        "Quantile regression",
        GROUP,
        "Predicts the median or another quantile",
        regressor("QuantileRegressor"),
        lambda s, _: 0.005 + 1e-7 * s.rows**1.6 * s.width,
        prior=0.25,
        fixed={"alpha": 0.001},
        defaults={"quantile": 0.5, "alpha": 1.0},
        space={"alpha": log_range(1e-5, 1.0)},
        memory=lambda s, _: 300 * s.cells,
    ),
    Family(
        "isotonic",
        "Isotonic regression",
        GROUP,
        "Good where one column raises the target steadily",
        {"regressor": "sklearn.isotonic.IsotonicRegression"},
        passes(3e-7),
        prior=0.05,
        view="select:1",
        fixed={"increasing": "auto", "out_of_bounds": "clip"},
        defaults={"increasing": True},
        space={"increasing": one_of(True, False)},
        why_unfit=lambda s, _: "it takes one column only" if s.width > 1 else None,
    ),
)
