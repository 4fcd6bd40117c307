"""Scoring stored predictions with a scikit-learn scorer, which expects an estimator to call."""

import inspect
import math
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator
from sklearn.metrics import make_scorer
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from spotcheck.errors import SpotcheckError
from spotcheck.tasks.metric import Metric, Needs, Outcome, Prediction

Scorer = Callable[..., float]

ROWS_PROBED = 2000
MADE_SCORER = re.compile(r"make_scorer\(([^,)]+)(, greater_is_better=False)?")  # in its repr


class _NoFeatures:
    """What a scorer gets for `X`, since scores are computed from stored predictions alone."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError("a scorer can pass X on to predict, but cannot read it")

    def __getitem__(self, key: Any) -> Any:
        raise TypeError("a scorer can pass X on to predict, but cannot read it")


class _Replay(BaseEstimator):
    """An estimator that answers with a stored prediction, in the user's labels and their sorted order."""

    def __init__(self, prediction: Prediction, labels: Sequence[Any]) -> None:
        self.prediction, self.labels = prediction, labels
        self._order = np.argsort(labels)
        if len(labels):
            self.classes_ = np.array(labels)[self._order]

    def decoded(self, values: np.ndarray) -> np.ndarray:
        return np.array(self.labels)[values.astype(int)] if len(self.labels) else values

    def predict(self, X: Any) -> np.ndarray:
        return self.decoded(self.prediction.values)

    @available_if(lambda self: self.prediction.probabilities is not None)
    def predict_proba(self, X: Any) -> np.ndarray:
        table: Any = self.prediction.probabilities
        return table[:, self._order] if len(self.labels) else table

    @available_if(lambda self: self.prediction.decisions is not None)
    def decision_function(self, X: Any) -> np.ndarray:
        table: Any = self.prediction.decisions
        return table[:, self._order[1] if len(self.labels) == 2 else self._order]

    def score(self, X: Any, y: np.ndarray, sample_weight: Any = None) -> float:
        metric = metrics.accuracy_score if len(self.labels) else metrics.r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if len(self.labels):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


def is_scorer(function: Callable[..., float]) -> bool:
    """Return whether a callable takes an estimator, `X` and `y`, and not true and predicted values."""
    parameters = inspect.signature(function).parameters.values()
    return (
        sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) > 2
    )


def as_scorer(function: Callable[..., float]) -> Scorer:
    """Return a scorer for a metric function. The name of its second parameter may ask for scores."""
    if is_scorer(function):
        return function
    second = [*inspect.signature(function).parameters, "", ""][1]
    if second == "y_score":
        return make_scorer(function, response_method=("decision_function", "predict_proba"))
    return make_scorer(function, response_method="predict_proba" if "prob" in second else "predict")


def score_draws(scorer: Scorer, takes_weights: bool, outcome: Outcome) -> np.ndarray:
    """Return the score under each row of an outcome's weights, or NaN where its rows define none."""

    def score(weights: np.ndarray) -> float:
        are_counts = not (takes_weights and (weights % 1).any())
        rows = np.repeat(np.arange(len(weights)), weights.astype(int) if are_counts else weights > 0)
        keywords = {} if are_counts else {"sample_weight": weights[rows]}
        try:
            return _call(
                scorer, outcome.y_true[rows], outcome.prediction.take(rows), outcome.labels, **keywords
            )
        except (ValueError, ZeroDivisionError):
            return np.nan

    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        return np.array([score(weights) for weights in outcome.weights])


def probe(
    function: Callable[..., float], y_true: np.ndarray, labels: Sequence[Any]
) -> tuple[Needs, bool, bool]:
    """Try a scorer or a metric function on made-up predictions, and raise if it fails.

    Return the output that it needs, whether a greater score is better, and whether it takes weights.
    """
    scorer, random = as_scorer(function), np.random.default_rng(0)
    y_true = _some_rows(y_true, labels)

    def outputs(y_pred: np.ndarray) -> dict[Needs, Prediction]:
        if not len(labels):
            return {"values": Prediction(y_pred)}
        table = 0.5 * np.eye(len(labels))[y_pred] + 0.5 / len(labels)
        return {
            "values": Prediction(y_pred),
            "probabilities": Prediction(y_pred, table),
            "decisions": Prediction(y_pred, None, table - 0.5),
        }

    def attempt(prediction: Prediction, **keywords: Any) -> float | Exception:
        try:
            with warnings.catch_warnings(action="ignore"):
                return _call(scorer, y_true, prediction, labels, **keywords)
        except Exception as error:  # any that the user's code raises
            return error

    shuffled = outputs(random.permutation(y_true))
    scores = {needs: attempt(prediction) for needs, prediction in shuffled.items()}
    if not (working := [needs for needs, score in scores.items() if isinstance(score, float)]):
        error: Any = scores.get("probabilities", scores["values"])
        raise SpotcheckError(
            f"The metric failed on a trial prediction. {type(error).__name__}: {error}"
        ) from error
    needs, by_chance, at_best = working[0], scores[working[0]], attempt(outputs(y_true)[working[0]])
    is_loss = isinstance(at_best, float) and isinstance(by_chance, float) and at_best < by_chance
    takes_weights = isinstance(attempt(shuffled[needs], sample_weight=np.ones(len(y_true))), float)
    is_either = working == ["probabilities", "decisions"]
    return "scores" if is_either else needs, is_scorer(function) or not is_loss, takes_weights


def same_metric(
    function: Callable[..., float], y_true: np.ndarray, labels: Sequence[Any], ours: Sequence[Metric]
) -> tuple[str, int] | None:
    """Return our metric that equals one of scikit-learn's, and -1 if the scorer negates it or else 1.

    Ours scores all the draws of a bootstrap at once, which is some hundred times as fast.
    """
    scorer, random, y_true = as_scorer(function), np.random.default_rng(0), _some_rows(y_true, labels)
    if not ((made := MADE_SCORER.match(repr(scorer))) and hasattr(metrics, made[1])) or y_true.ndim > 1:
        return None
    matches = [(metric, sign) for sign in (1, -1) for metric in ours if metric.name != "cost"]
    for signal in (0.5, 2.0):
        if len(labels):
            decisions = signal * np.eye(len(labels))[y_true] + random.normal(size=(len(y_true), len(labels)))
            decisions -= decisions.mean(axis=1, keepdims=True)
            prediction = Prediction(decisions.argmax(axis=1), softmax(decisions, axis=1), decisions)
        else:
            prediction = Prediction(random.permutation(y_true) * random.lognormal(0, signal, len(y_true)))
        outcome = Outcome(y_true, prediction, np.ones((1, len(y_true))), len(labels), labels=labels)
        score = score_draws(scorer, False, outcome)[0]
        matches = [(m, sign) for m, sign in matches if math.isclose(sign * m.draws(outcome)[0], score)]
    return next(((metric.name, sign) for metric, sign in matches), None)


def _some_rows(y_true: np.ndarray, labels: Sequence[Any]) -> np.ndarray:
    of_each_class = np.unique(y_true, return_index=True)[1] if len(labels) else np.zeros(0, int)
    return y_true[np.union1d(of_each_class, np.random.default_rng(0).permutation(len(y_true))[:ROWS_PROBED])]


def _call(
    scorer: Scorer, y_true: np.ndarray, prediction: Prediction, labels: Sequence[Any], **more: Any
) -> float:
    replay = _Replay(prediction, labels)
    return float(scorer(replay, _NoFeatures(), replay.decoded(y_true), **more))
