"""Fitting the models that learn in rounds or epochs, whose number early stopping may choose."""

from typing import Any

import numpy as np

from spotcheck.runtime.inner_folds import Indices
from spotcheck.runtime.weighting import Weights, weights_at

MIN_GAIN = 2e-4  # in log loss; less where rare classes make the whole loss small
AVERAGING = 4  # the newest epoch has about this many times an equal share of the average


def is_averaged_network(estimator: Any) -> bool:
    """`warm_start` changes nothing in a first fit, so it is free to ask for this way of training."""
    return type(estimator).__module__.startswith("sklearn.neural_network") and getattr(
        estimator, "warm_start", False
    )


def _library(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def learns_in_rounds(estimator: Any) -> bool:
    return _library(estimator) in ("xgboost", "lightgbm", "catboost") or is_averaged_network(estimator)


def needs_validation_rows(estimator: Any) -> bool:
    if is_averaged_network(estimator):
        return estimator.early_stopping
    return learns_in_rounds(estimator) and bool(estimator.get_params().get("early_stopping_rounds"))


def fit_every_round(estimator: Any, X: Any, y: np.ndarray, weights: Weights) -> Any:
    if is_averaged_network(estimator):
        return _fit_network(estimator, X, y, weights)
    return estimator.fit(X, y, sample_weight=weights, **_categories(estimator, X))


def fit_stopping_early(
    estimator: Any, X: Any, y: np.ndarray, weights: Weights, split: Indices, refits: bool
) -> Any:
    """Sets `rounds_`. If it `refits`, the model then learns from the validation rows too."""
    from sklearn.base import clone

    trial = clone(estimator) if refits else estimator
    if is_averaged_network(estimator):
        rounds = _fit_network(trial, X, y, weights, split).n_iter_
        settled = {"max_iter": rounds, "early_stopping": False}
    else:
        rounds = _best_round(trial, X, y, weights, split)
        # Without validation rows, only CatBoost ignores this setting, and only CatBoost refuses a 0.
        settled = {"n_estimators": rounds} | (
            {} if _library(estimator) == "catboost" else {"early_stopping_rounds": 0}
        )
    if refits:
        fit_every_round(estimator.set_params(**settled), X, y, weights)
    estimator.rounds_ = rounds
    return estimator


def _categories(booster: Any, X: Any) -> dict[str, list[int]]:
    """CatBoost cannot be cloned with these among its parameters. They are the columns that hold integers."""
    if _library(booster) != "catboost" or getattr(X, "dtype", float) != np.dtype(object):
        return {}
    return {"cat_features": [column for column, cell in enumerate(X[0]) if isinstance(cell, int)]}


def _best_round(booster: Any, X: Any, y: np.ndarray, weights: Weights, split: Indices) -> int:
    train, valid = split
    learnt = {"X": X[train], "y": y[train], "sample_weight": weights_at(weights, train)}
    X_valid, y_valid, valid_weights = X[valid], y[valid], weights_at(weights, valid)
    if _library(booster) == "xgboost":
        validation = {"eval_set": [(X_valid, y_valid)], "sample_weight_eval_set": [valid_weights]}
        return booster.fit(**learnt, **validation, verbose=False).best_iteration + 1
    if _library(booster) == "lightgbm":
        if hasattr(booster, "predict_proba"):  # or on separable classes it would never stop gaining
            shares = np.unique(y, return_counts=True)[1] / len(y)
            booster.set_params(early_stopping_min_delta=min(MIN_GAIN, float(-shares @ np.log(shares)) / 1000))
        validation = {"eval_X": X_valid, "eval_y": y_valid, "eval_sample_weight": [valid_weights]}
        validation |= {"eval_class_weight": [booster.class_weight]} if booster.class_weight else {}
        return max(1, booster.fit(**learnt, **validation).best_iteration_)
    import catboost

    pool = catboost.Pool(X_valid, y_valid, weight=valid_weights, thread_count=1, **_categories(booster, X))
    return booster.fit(**learnt, eval_set=pool, **_categories(booster, X)).tree_count_


def _fit_network(network: Any, X: Any, y: np.ndarray, weights: Weights, split: Indices | None = None) -> Any:
    """Keeps an average of the epochs' weights (Polyak averaging), which has less of the gradients' noise.

    With a split, it is the average that has the least loss on the validation rows.
    """
    from sklearn.utils import check_random_state

    settings, has_classes = network.get_params(), hasattr(network, "predict_proba")
    classes = {"classes": np.unique(y)} if has_classes else {}
    X, y = X.astype(np.float32), y if has_classes else y.astype(np.float32)  # twice as fast
    train = split[0] if split else np.arange(len(y))
    learnt = {"X": X[train], "y": y[train], "sample_weight": weights_at(weights, train)}
    # A plain seed would shuffle every epoch alike.
    network.set_params(early_stopping=False, random_state=check_random_state(network.random_state))
    average: list[np.ndarray] = []
    best, best_epoch, least, gained = average, 0, np.inf, 0
    for epoch in range(1, network.max_iter + 1):
        network.partial_fit(**learnt, **classes)
        latest = [*network.coefs_, *network.intercepts_]
        for layer in latest:
            layer[np.abs(layer) < 1e-12] = 0  # subnormal numbers are very slow on some processors
        share = AVERAGING / (AVERAGING + epoch - 1)
        average = [old + share * (new - old) for old, new in zip(average or latest, latest, strict=True)]
        if not split:
            best, best_epoch = average, epoch
            continue
        loss = _loss(_with_layers(network, average), X, y, weights, split[1])
        _with_layers(network, latest)
        if loss < least * (1 - network.tol):
            gained = epoch
        if not best or loss < least:
            best, best_epoch, least = average, epoch, loss
        if epoch - gained >= network.n_iter_no_change:
            break
    network.n_iter_ = best_epoch
    vars(network).pop("_optimizer", None)  # twice the size of the weights
    return _with_layers(network, best).set_params(**settings)


def _with_layers(network: Any, layers: list[np.ndarray]) -> Any:
    network.coefs_, network.intercepts_ = layers[: len(layers) // 2], layers[len(layers) // 2 :]
    return network


def _loss(network: Any, X: Any, y: np.ndarray, weights: Weights, rows: np.ndarray) -> float:
    """Squared error, of the probabilities too: under log loss, a few confident mistakes stop it too soon."""
    if hasattr(network, "predict_proba"):
        errors = network.predict_proba(X[rows]) - (y[rows, None] == network.classes_)
    else:
        errors = (network.predict(X[rows]) - y[rows]).reshape(len(rows), -1)
    return float(np.square(errors).sum(axis=1) @ (np.ones(len(rows)) if weights is None else weights[rows]))
