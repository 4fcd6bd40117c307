"""The discriminant analysis, latent component, naive Bayes and neural network families."""

from itertools import pairwise

from spotcheck.catalog.family import (
    AUTO_ROUNDS,
    Family,
    Params,
    Shape,
    both,
    count_range,
    linear_range,
    log_range,
    one_of,
)
from spotcheck.catalog.growth import algebra, number, passes
from spotcheck.catalog.library import ESTIMATORS, load

DISCRIMINANTS = "Discriminants and components"
BAYES = "Naive Bayes"
NETWORKS = "Neural networks"
ROWS_TO_STOP_EARLY = 500  # a tenth of fewer rows is too noisy a guide
MAX_ROWS_VISITED = 4_000_000  # over all the epochs of a network that stops early
SMOOTHING = {"alpha": log_range(0.01, 100.0)}


def classifier(path: str) -> dict:
    return {"classifier": "sklearn." + path}


def _adapt_lda(params: Params, shape: Shape) -> Params:
    return {"solver": "lsqr"} | params if params.get("shrinkage") is not None else params


def _adapt_qda(params: Params, shape: Shape) -> Params:
    # One-hot columns are collinear, which only a shrunken covariance survives.
    if params.get("solver") == "svd" or "reg_param" in params:
        return params | {"solver": "svd", "shrinkage": None}
    return params


def _lda_seconds(shape: Shape, params: Params) -> float:
    inverse = 4e-10 * shape.width**3 if params.get("shrinkage") is not None else 0
    return algebra(4e-8, 2e-10)(shape, params) + inverse


def _can_stop_early(shape: Shape) -> bool:
    # The network draws its own validation rows at random, which would leak between dependent rows.
    return shape.rows >= ROWS_TO_STOP_EARLY and not shape.dependent_rows


def _network_weights(shape: Shape, params: Params) -> int:
    hidden = params.get("hidden_layer_sizes", 100)
    layers = hidden if isinstance(hidden, list | tuple) else [hidden]
    sizes = [shape.width + shape.sparse_zeros, *layers, shape.outputs]
    return sum(fan_in * fan_out for fan_in, fan_out in pairwise(sizes))


def _network_seconds(shape: Shape, params: Params) -> float:
    weights = _network_weights(shape, params)
    stops_early = params.get("early_stopping", _can_stop_early(shape))
    epochs = 30 if stops_early else min(80, params.get("max_iter", 200))
    return 0.005 + epochs * (0.0006 + shape.rows * (1.5e-6 + 1.3e-10 * weights))


def _adapt_network(params: Params, shape: Shape) -> Params:
    hidden = params.get("hidden_layer_sizes", 100)
    layers = hidden if isinstance(hidden, tuple) else [hidden]
    if not all(type(size) is int and size > 0 for size in layers):
        raise ValueError("It must be a whole number from 1 for each layer, like 64 or (64,32).")
    return {"early_stopping": _can_stop_early(shape)} | params


def _batch_size(shape: Shape) -> int:
    return min(max(16, shape.rows // 20), 256, shape.rows)


def _max_epochs(shape: Shape) -> int:
    return min(max(15, MAX_ROWS_VISITED // shape.rows), 150)


def _averaged_network_seconds(shape: Shape, params: Params) -> float:
    epochs = number(params, "max_iter", min(22 if shape.outputs == 1 else 30, _max_epochs(shape)))
    weights = _network_weights(shape, params)
    batches = shape.rows / _batch_size(shape)
    per_epoch = 0.0012 + batches * (2e-4 + 1.7e-9 * weights) + shape.rows * (6e-7 + 8e-11 * weights)
    return 0.005 + epochs * per_epoch


def _adapt_averaged_network(params: Params, shape: Shape) -> Params:
    params = {"batch_size": _batch_size(shape), "early_stopping": False} | params
    if params["max_iter"] == AUTO_ROUNDS:
        stopping = {"max_iter": _max_epochs(shape), "early_stopping": True}
        params = {"n_iter_no_change": max(3, _max_epochs(shape) // 15), "tol": 0.002} | params | stopping
    return _adapt_network(params, shape)


FAMILIES = (
    Family(
        "lda",
        "Linear discriminant",
        DISCRIMINANTS,
        "Fast and steady with few rows",
        classifier("discriminant_analysis.LinearDiscriminantAnalysis"),
        _lda_seconds,
        prior=0.5,
        defaults={"shrinkage": None},
        named_by=("shrinkage",),
        space={"shrinkage": linear_range(0.0, 1.0)},
        adapt=_adapt_lda,
        row_weights=False,
    ),
    Family(
        "qda",
        "Quadratic discriminant",
        DISCRIMINANTS,
        "Good where the classes differ in spread",
        classifier("discriminant_analysis.QuadraticDiscriminantAnalysis"),
        lambda s, p: algebra(4e-8, 2e-10)(s, p) + 2e-10 * s.n_classes * s.width**3,
        prior=0.3,
        fixed={"solver": "eigen", "shrinkage": 0.1},
        defaults={"shrinkage": None},
        named_by=("shrinkage",),
        space={"shrinkage": linear_range(0.01, 1.0)},
        memory=lambda s, _: 16 * (s.n_classes + 1) * s.width**2,
        adapt=_adapt_qda,
        row_weights=False,
    ),
    Family(
        "pls",
        "Partial least squares",
        DISCRIMINANTS,
        "Good for spectra and other correlated columns",
        {"regressor": "sklearn.cross_decomposition.PLSRegression"},
        passes(2e-8),
        prior=0.4,
        grid={"n_components": (1, 2, 5)},
        named_by=("n_components",),
        space={"n_components": count_range(1, 15)},
        row_weights=False,
        why_unfit=lambda s, p: (
            "it has more components than columns" if p.get("n_components", 2) > min(s.width, s.rows) else None
        ),
    ),
    Family(
        "cca",
        "Canonical correlation",
        DISCRIMINANTS,
        "Good for several correlated targets",
        {"regressor": "sklearn.cross_decomposition.CCA"},
        algebra(8e-8, 5e-10),
        prior=0.1,
        fixed={"n_components": 1},
        defaults={"scale": True},
        space={"scale": one_of(True, False)},
        row_weights=False,
    ),
    Family(
        "bayes",
        "Naive Bayes",
        BAYES,
        "Very fast, and needs few rows",
        classifier("naive_bayes.GaussianNB"),
        passes(2e-8),
        prior=0.2,
        defaults={"var_smoothing": 1e-9},
        space={"var_smoothing": log_range(1e-10, 1.0)},
    ),
    Family(
        "mnb",
        "Multinomial NB",
        BAYES,
        "Naive Bayes for counts, such as words",
        classifier("naive_bayes.MultinomialNB"),
        passes(5e-9, 2e-7),
        prior=0.1,
        view="normalize",
        defaults={"alpha": 1.0},
        named_by=("alpha",),
        space=dict(SMOOTHING),
    ),
    Family(
        "bnb",
        "Bernoulli NB",
        BAYES,
        "Naive Bayes for yes-or-no columns",
        classifier("naive_bayes.BernoulliNB"),
        passes(2e-8, 2e-7),
        prior=0.15,
        defaults={"alpha": 1.0},
        named_by=("alpha",),
        space=dict(SMOOTHING),
    ),
    Family(
        "cnb",
        "Complement NB",
        BAYES,
        "Naive Bayes for counts with imbalanced classes",
        classifier("naive_bayes.ComplementNB"),
        passes(5e-9, 2e-7),
        prior=0.1,
        view="normalize",
        defaults={"alpha": 1.0},
        named_by=("alpha",),
        space=dict(SMOOTHING),
    ),
    Family(
        "mlp",
        "Neural network",
        NETWORKS,
        "Good for smooth patterns with many rows",
        both("sklearn.neural_network.MLP"),
        _network_seconds,
        prior=0.45,
        fixed={"learning_rate_init": 0.01},
        defaults={"hidden_layer_sizes": 100, "alpha": 0.0001, "learning_rate_init": 0.001},
        named_by=("hidden_layer_sizes",),
        space={
            "hidden_layer_sizes": one_of(32, 100, 256, [64, 32], [128, 64]),
            "alpha": log_range(1e-5, 10.0),
            "learning_rate_init": log_range(1e-3, 0.03),
        },
        adapt=_adapt_network,
        scaled_target=True,
    ),
    Family(
        "mlpavg",
        "Averaged network",
        NETWORKS,
        "A steadier network, best for smooth targets",
        both("sklearn.neural_network.MLP"),
        _averaged_network_seconds,
        prior=0.7,
        fixed={
            "hidden_layer_sizes": [128, 64],
            "alpha": 0.03,
            "learning_rate_init": 0.01,
            "max_iter": AUTO_ROUNDS,
        },
        defaults={"hidden_layer_sizes": 100, "alpha": 0.0001, "learning_rate_init": 0.001},
        named_by=("hidden_layer_sizes",),
        space={
            "hidden_layer_sizes": one_of(64, [64, 64], [128, 64], [64, 64, 64], [128, 128, 64]),
            "alpha": log_range(1e-3, 3.0),
            "learning_rate_init": log_range(2e-3, 0.03),
        },
        adapt=_adapt_averaged_network,
        meta_estimator=lambda network: load(f"{ESTIMATORS}.network.AveragedMLP")(network),
        rounds="max_iter",
        scaled_target=True,
    ),
)
