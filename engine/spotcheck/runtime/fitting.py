"""Fitting a pipeline so that its own inner splits keep groups whole and never train on the future.

Target encoders, calibration, stacks, self-tuning models and early stopping all split the rows that they are
given. scikit-learn's default splits suit independent rows, and are left alone there.
"""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from spotcheck.runtime.inner_folds import INNER_FOLDS, Indices, InnerFolds, some_splits, validation_split
from spotcheck.runtime.rounds import (
    fit_every_round,
    fit_stopping_early,
    learns_in_rounds,
    needs_validation_rows,
)
from spotcheck.runtime.weighting import Weights, fit_weighted, weights_at

ENCODER_TIME_FOLDS = 20  # the first has no past to be encoded from, so it is kept short
AUTO_STOPPING_ROWS = 10_000  # beyond which scikit-learn's histogram boosting stops early by default
# These fit their parts on rows of their own choosing, for which no splits can be cut in advance.
RESAMPLERS = ("Bagging", "AdaBoostRegressor", "OneVsOne", "SelfTraining", "RANSAC")


def fit_pipeline(pipeline: Any, X: Any, y: np.ndarray, folds: InnerFolds, weights: Weights = None) -> Any:
    fit_estimator(pipeline["model"], fit_preprocessing(pipeline["prepare"], X, y, folds), y, folds, weights)
    return pipeline


def fit_preprocessing(preprocessing: Any, X: Any, y: np.ndarray, folds: InnerFolds) -> Any:
    """Returns the rows as the model gets them. `transform` would differ, since it does not cross-fit."""
    if preprocessing == "passthrough":
        return X
    with _with_inner_splits(preprocessing, y, folds), warnings.catch_warnings():
        if folds.time_index is not None:  # from encoding the first rows, which have no past
            warnings.filterwarnings("ignore", "Mean of empty|Degrees of|invalid value", RuntimeWarning)
        return preprocessing.fit_transform(X, y)


def fit_estimator(estimator: Any, X: Any, y: np.ndarray, folds: InnerFolds, weights: Weights = None) -> Any:
    if _takes_inner_folds(estimator):
        return estimator.fit(X, y, sample_weight=weights, inner_folds=folds)
    kind = type(estimator).__name__
    if kind.startswith("Dummy") and estimator.strategy == "constant" and estimator.constant is None:
        latest = -1 if folds.time_index is None else np.argsort(folds.time_index, kind="stable")[-1]
        estimator.constant = y[latest].tolist()  # the last-value baseline
    if kind.startswith(("Voting", "Stacking")) and all(_is_ours(part) for _, part in estimator.estimators):
        return _fit_ensemble(estimator, X, y, folds, weights)
    if kind == "TransformedTargetRegressor" and learns_in_rounds(innermost(estimator)):
        return _fit_on_transformed_target(estimator, X, y, folds, weights)
    if needs_validation_rows(estimator):
        split = validation_split(folds, y, estimator.get_params().get("random_state") or 0)
        # The latest rows validate, and they say the most about the rows to come.
        return fit_stopping_early(estimator, X, y, weights, split, refits=folds.time_index is not None)
    if learns_in_rounds(estimator):
        return fit_every_round(estimator, X, y, weights)
    if folds.are_plain:
        return fit_weighted(estimator, X, y, weights)
    if kind == "CalibratedClassifierCV" and estimator.ensemble is False and estimator.estimator is not None:
        return _fit_calibrated(estimator, X, y, folds, weights)
    if kind.startswith("HistGradient") and _stops_early(estimator, len(y)):
        train, test = some_splits(folds, y, INNER_FOLDS)[-1]
        validation = {"X_val": X[test], "y_val": y[test], "sample_weight_val": weights_at(weights, test)}
        return estimator.fit(X[train], y[train], sample_weight=weights_at(weights, train), **validation)
    with _with_inner_splits(estimator, y, folds):
        return fit_weighted(estimator, X, y, weights)


def _takes_inner_folds(estimator: Any) -> bool:
    return "inner_folds" in inspect.signature(estimator.fit).parameters


def innermost(estimator: Any) -> Any:
    """Return the model inside any corrections of its target or probabilities, fitted if they are."""
    inner = {"TransformedTargetRegressor": "regressor", "PriorCorrectedClassifier": "estimator"}
    while name := inner.get(type(estimator).__name__):
        estimator = getattr(estimator, f"{name}_", getattr(estimator, name))
    return estimator


def _fit_on_transformed_target(outer: Any, X: Any, y: np.ndarray, folds: InnerFolds, weights: Weights) -> Any:
    """The outer fit would neither transform the validation rows' target nor train a network our way."""
    from sklearn.dummy import DummyRegressor

    inner, outer.regressor = outer.regressor, DummyRegressor()
    transformed = outer.fit(X, y).transformer_.transform(y.reshape(len(y), -1)).reshape(y.shape)
    outer.regressor, outer.regressor_ = inner, _fit_copy(inner, X, transformed, folds, weights)
    return outer


def _fit_calibration(scores: np.ndarray, y: np.ndarray, method: str, weights: Weights) -> Any:
    """A CalibratedClassifierCV that takes out-of-fold scores, of which two classes have one column."""
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator

    class GivenScores(ClassifierMixin, BaseEstimator):
        def fit(self, X: Any, y: Any) -> Any:
            self.classes_ = np.unique(y)
            return self

        def decision_function(self, X: np.ndarray) -> np.ndarray:
            return X[:, 0] if X.shape[1] == 1 else X

        predict = decision_function

    every = np.arange(len(y))
    given = FrozenEstimator(GivenScores().fit(scores, y))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Since FrozenEstimator")  # the model itself has had the weights
        return CalibratedClassifierCV(given, method=method, cv=[(every, every)]).fit(scores, y, weights)


def _fit_calibrated(calibrated: Any, X: Any, y: np.ndarray, folds: InnerFolds, weights: Weights) -> Any:
    """scikit-learn's own cross-fitting must predict every row, and the first rows in time have no past."""
    methods = ("decision_function", "predict_proba")
    model = _fit_copy(calibrated.estimator, X, y, folds, weights)
    scores, tested = _out_of_fold(
        calibrated.estimator, X, y, folds, weights, folds.splits(y, INNER_FOLDS), methods
    )
    if len(np.unique(y[tested])) < len(np.unique(y)):  # a class that no inner fold tests
        untested = np.flatnonzero(~np.isin(y, y[tested]))
        scores = np.vstack([*scores, *_scores(model, X.take(untested, axis=0), methods, np.unique(y), y)])
        tested = np.append(tested, untested)
    fitted = _fit_calibration(scores, y[tested], calibrated.method, weights_at(weights, tested))
    fitted.calibrated_classifiers_[0].estimator = model
    calibrated.calibrated_classifiers_, calibrated.classes_ = fitted.calibrated_classifiers_, fitted.classes_
    return calibrated


def _fit_ensemble(ensemble: Any, X: Any, y: np.ndarray, folds: InnerFolds, weights: Weights) -> Any:
    """Each member is fitted here, where it can be given inner splits and weights for its very rows."""
    from sklearn.base import clone

    settings = ensemble.get_params(deep=False)
    fitted = [(name, _fit_copy(member, X, y, folds, weights)) for name, member in ensemble.estimators]
    if "final_estimator" not in settings:
        return join_members(ensemble, [member for _, member in fitted], X, y)
    ensemble.set_params(estimators=fitted, cv="prefit").fit(X, y)
    methods = ("predict_proba", "decision_function", "predict")
    splits = list(settings["cv"].split(X, y)) if folds.are_plain else folds.splits(y, INNER_FOLDS)
    columns = [
        _out_of_fold(member, X, y, folds, weights, splits, methods) for _, member in settings["estimators"]
    ]
    inputs, tested = np.hstack([scores for scores, _ in columns]), columns[0][1]
    if len(np.unique(y[tested])) < len(getattr(ensemble, "classes_", [0])):
        raise ValueError(
            "The inner folds hold too few rows, or lack a class, for the meta-model to learn from."
        )
    ensemble.final_estimator_ = fit_weighted(
        clone(ensemble.final_estimator), inputs, y[tested], weights_at(weights, tested)
    )
    return ensemble.set_params(**settings)


def join_members(voting: Any, members: list[Any], X: Any, y: np.ndarray) -> Any:
    """Makes a voting ensemble fitted, with these fitted members."""
    from sklearn.frozen import FrozenEstimator

    unfitted = voting.estimators
    fitted = {name: member for (name, _), member in zip(unfitted, members, strict=True)}
    voting.set_params(estimators=[(name, FrozenEstimator(member)) for name, member in fitted.items()]).fit(
        X, y
    )
    voting.estimators_ = members
    voting.named_estimators_.update(fitted)
    return voting.set_params(estimators=unfitted)


def _fit_copy(estimator: Any, X: Any, y: np.ndarray, folds: InnerFolds, weights: Weights) -> Any:
    from sklearn.base import clone

    return (fit_pipeline if _is_ours(estimator) else fit_estimator)(clone(estimator), X, y, folds, weights)


def _is_ours(estimator: Any) -> bool:
    return list(getattr(estimator, "named_steps", ())) == ["prepare", "model"]


def _out_of_fold(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    folds: InnerFolds,
    weights: Weights,
    splits: list[Indices],
    methods: tuple[str, ...],
) -> tuple[np.ndarray, np.ndarray]:
    """The output of the first of these methods that the estimator has, and the rows that it is for."""
    scores, tested = [], [np.zeros(0, int)]
    for train, test in splits:
        classes, codes = (
            np.unique(y[train], return_inverse=True) if y.dtype.kind in "iu" else (None, y[train])
        )
        model = _fit_copy(
            estimator, X.take(train, axis=0), codes, folds.take(train), weights_at(weights, train)
        )
        scores += [*_scores(model, X.take(test, axis=0), methods, classes, y)]
        tested.append(test)
    order = np.argsort(np.concatenate(tested))
    return np.array(scores)[order], np.concatenate(tested)[order]


def _scores(model: Any, X: Any, methods: tuple[str, ...], classes: Any, y: np.ndarray) -> np.ndarray:
    """With a column for each class of `y`, also those that the model has not met. Two classes have one."""
    method = next(name for name in methods if hasattr(model, name))
    output = np.asarray(getattr(model, method)(X), dtype=float)
    if method == "predict":
        return output.reshape(len(output), -1)
    output = np.column_stack([-output, output]) if output.ndim == 1 else output
    table = np.full((len(output), y.max() + 1), 0.0 if method == "predict_proba" else output.min() - 1)
    table[:, classes] = output
    return table[:, 1:] if table.shape[1] == 2 else table


class _GivenSplits:
    """Stands in for an estimator's `cv` during one fit."""

    def __init__(self, cut: Callable[[], Iterator[Indices]], replaced: Any) -> None:
        self.cut, self.replaced = cut, replaced

    def split(self, *_: Any, **__: Any) -> Iterator[Indices]:
        return self.cut()

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return sum(1 for _ in self.cut())

    def __deepcopy__(self, memo: dict) -> "_GivenSplits":
        return self


@contextmanager
def _with_inner_splits(estimator: Any, y: np.ndarray, folds: InnerFolds) -> Iterator[None]:
    """The splits are taken out again afterwards, so that the fitted model can be saved and refitted."""
    has_splits = not folds.are_plain and _give_splits(estimator, y, folds)
    yield
    pending = [estimator] * has_splits
    while pending:
        part = pending.pop()
        if isinstance(getattr(part, "cv", None), _GivenSplits):
            part.cv = part.cv.replaced
        pending += _estimators_in(list(vars(part).values()))


def _give_splits(estimator: Any, y: np.ndarray, folds: InnerFolds | None, is_filled: bool = False) -> bool:
    """Returns whether any part took some.

    `folds` is None inside a model that resamples the rows. `is_filled` says that an imputer follows.
    """
    kind, settings = type(estimator).__name__, estimator.get_params(deep=False)
    if _stops_early(estimator, len(y)):
        warnings.warn(f"{kind} cannot validate by group or time, so it does not stop early.", stacklevel=1)
        off = {"early_stopping": False} if "early_stopping" in settings else {"n_iter_no_change": None}
        estimator.set_params(**off)
    takes_splits = "cv" in settings and settings["cv"] != "prefit"
    needs_every_row = kind.startswith(("TargetEncoder", "Stacking"))
    if takes_splits and (
        folds is None or (needs_every_row and folds.time_index is not None and not is_filled)
    ):
        warnings.warn(f"Where it stands, {kind} cannot cut its inner folds by group or time.", stacklevel=1)
    elif takes_splits and folds is not None:
        count = settings["cv"] if isinstance(settings["cv"], int) else INNER_FOLDS
        count = ENCODER_TIME_FOLDS if needs_every_row and folds.time_index is not None else count
        cut = partial(folds.partition, y, count) if needs_every_row else some_splits(folds, y, count).__iter__
        estimator.cv = _GivenSplits(cut, settings["cv"])
        if kind == "CalibratedClassifierCV":
            estimator.ensemble = True  # which needs no prediction for every row
        if kind == "RidgeCV":
            estimator.scoring = estimator.scoring or "neg_mean_squared_error"  # as it does by itself
    inner = None if takes_splits or kind.startswith(RESAMPLERS) else folds
    is_filled = list(getattr(estimator, "named_steps", ())) == ["encode", "fill"]
    given = [_give_splits(part, y, inner, is_filled) for part in _estimators_in(list(settings.values()))]
    return takes_splits or any(given)


def makes_inner_splits(estimator: Any) -> bool:
    settings = estimator.get_params(deep=False)
    parts = _estimators_in(list(settings.values()))
    stops_early = _stops_early(estimator) or needs_validation_rows(estimator)
    splits = "cv" in settings or stops_early or _takes_inner_folds(estimator)
    return splits or any(map(makes_inner_splits, parts))


def _stops_early(estimator: Any, rows: float = np.inf) -> bool:
    if type(estimator).__name__.startswith("GradientBoosting"):
        return estimator.n_iter_no_change is not None
    setting = getattr(estimator, "early_stopping", False)
    return rows > AUTO_STOPPING_ROWS if setting == "auto" else bool(setting)


def _estimators_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [part for item in value for part in _estimators_in(item)]
    is_estimator = hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
    return [value] if is_estimator else []
