"""The tasks that predict one class: binary, multiclass, semi-supervised and novelty detection."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from spotcheck.data.schema import Schema
from spotcheck.resampling.resampling import Rows
from spotcheck.tasks import label_metrics, score_metrics
from spotcheck.tasks.label_metrics import POSITIVE
from spotcheck.tasks.metric import Metric, Prediction, pick
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import COST

F_BETA = re.compile(r"f(?:_?beta[:_=-]?)?(\d+(?:\.\d+)?)")
UNLABELLED = -1  # as scikit-learn marks them
OUTLIER = -1  # as scikit-learn's detectors predict one


class Classification(Task):
    """Base class for the tasks that predict one class for each row."""

    learner = "classifier"
    has_classes = True

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, Any]:
        # XGBoost refuses a gap in the codes, which a fold without some class would leave.
        classes, codes = np.unique(target, return_inverse=True)
        return codes, classes

    def predict(self, model: Any, inputs: Any, classes: np.ndarray | None, n_classes: int) -> Prediction:
        assert classes is not None
        with _cached_scores(model, inputs):
            return self._predict(model, inputs, classes, n_classes)

    def _predict(self, model: Any, inputs: Any, classes: np.ndarray, n_classes: int) -> Prediction:
        proba = model.predict_proba(inputs) if hasattr(model, "predict_proba") else None
        if proba is not None and hasattr(model, "booster_"):  # or LightGBM walks every tree again
            codes = proba.argmax(axis=1)
        else:
            codes = np.asarray(model.predict(inputs)).ravel().astype(np.intp)
        probabilities = decisions = None
        if proba is not None:
            probabilities = _over_all_classes(proba, classes, n_classes, fill=0.0)
        # Beside probabilities, decisions are taken only where they cost next to nothing.
        if hasattr(model, "decision_function") and (
            probabilities is None or hasattr(getattr(model, "innermost", model), "coef_")
        ):
            raw = np.asarray(model.decision_function(inputs))
            raw = np.column_stack([-raw, raw]) if raw.ndim == 1 else raw
            decisions = _over_all_classes(raw, classes, n_classes, fill=raw.min() - 1)
        return Prediction(classes[codes].astype(np.min_scalar_type(n_classes)), probabilities, decisions)

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        priors = np.bincount(target, weights, n_classes) / weights.sum()
        return Prediction(np.full(rows, priors.argmax()), np.tile(priors, (rows, 1)))

    def metric(self, name: str) -> Metric:
        match = F_BETA.fullmatch(name.strip().lower())
        if match and float(match[1]) > 0 and float(match[1]) != 1:
            return label_metrics.f_beta(float(match[1]), isinstance(self, Binary))
        return super().metric("f1" if match and float(match[1]) == 1 else name)


@contextmanager
def _cached_scores(model: Any, inputs: Any) -> Iterator[None]:
    """Cache an ensemble's probabilities and decision scores for these inputs, within the context.

    Its `predict` calls its own `predict_proba`, so every tree would otherwise be walked twice.
    """

    def cached(method: Callable[..., Any]) -> Callable[..., Any]:
        result = cache(lambda: method(inputs))
        return lambda X, **kwargs: result().copy() if X is inputs and not kwargs else method(X, **kwargs)

    methods = ("predict_proba", "decision_function") if hasattr(model, "estimators_") else ()
    names = [name for name in methods if hasattr(model, name)]
    vars(model).update({name: cached(getattr(model, name)) for name in names})
    try:
        yield
    finally:
        for name in names:
            del vars(model)[name]


def _over_all_classes(raw: np.ndarray, classes: np.ndarray, n_classes: int, fill: float) -> np.ndarray | None:
    """Widen a fold's scores to a column for every class of the table. Return None if they are unusable."""
    if np.shape(raw)[1:] != (len(classes),) or not np.isfinite(raw).all():
        return None
    table = np.full((len(raw), n_classes), fill, dtype=np.result_type(raw, np.float32))
    table[:, classes] = raw
    return table


class Binary(Classification):
    name = "binary"
    description = "Predict one of two classes"
    takes_threshold = True
    metrics = (
        *label_metrics.OVERALL[:2],
        *score_metrics.BINARY_RANKING,
        *label_metrics.POSITIVE_CLASS_METRICS,
        *(label_metrics.f_beta(beta, True) for beta in (0.5, 2)),
        *label_metrics.OVERALL[2:],
        *score_metrics.LOSSES,
        *label_metrics.averages(bare_name_is_macro=False),
        COST,
    )
    further_metrics: tuple[Metric, ...] = (*score_metrics.D2_SCORES, *label_metrics.LIKELIHOOD_RATIOS)

    def default_metric(self, imbalanced: bool) -> str:
        return "roc_auc" if imbalanced else "accuracy"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        if first != "roc_auc":
            return "roc_auc"
        return "average_precision" if imbalanced else "accuracy"


class Multiclass(Classification):
    name = "multiclass"
    description = "Predict one of several classes"
    metrics = (
        *label_metrics.OVERALL,
        *label_metrics.averages(bare_name_is_macro=True),
        *score_metrics.MULTICLASS_RANKING,
        *score_metrics.LOSSES,
        label_metrics.MEAN_SPECIFICITY,
        *(label_metrics.f_beta(beta, False) for beta in (0.5, 2)),
    )
    further_metrics: tuple[Metric, ...] = score_metrics.D2_SCORES

    def default_metric(self, imbalanced: bool) -> str:
        return "balanced_accuracy" if imbalanced else "accuracy"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "f1_macro" if first == "accuracy" else "accuracy"


class Ordinal(Multiclass):
    """Classification into ratings, for which a near miss is better than a far one."""

    name = "ordinal"
    description = "Predict one of several ordered classes"
    variant_of = extends = Multiclass.name
    is_ordered = True
    metrics = (label_metrics.QUADRATIC_KAPPA, *Multiclass.metrics)

    @property
    def title(self) -> str:
        return "ordinal classification"

    def default_metric(self, imbalanced: bool) -> str:
        return label_metrics.QUADRATIC_KAPPA.name


class SemiSupervised(Classification):
    """Base class for classification in which rows without a label are used for training too."""

    description = "Predict classes, with help from unlabelled rows"
    is_guessed = False
    uses_unlabelled = True
    can_stack = False
    skipped_checks = ("missing-target",)

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        classes = np.unique(target[target != UNLABELLED])
        return np.where(target == UNLABELLED, UNLABELLED, np.searchsorted(classes, target)), classes


class SemiSupervisedBinary(SemiSupervised, Binary):
    name = "semi-supervised"


class SemiSupervisedMulticlass(SemiSupervised, Multiclass):
    name = "semi-supervised-multiclass"
    variant_of = "semi-supervised"


class Novelty(Binary):
    """Novelty detection, in which a model learns from the negative class alone and flags outliers."""

    name = "novelty"
    description = "Learn the normal rows alone, and find the rare class"
    learner = "detector"
    is_guessed = False
    can_stack = False
    takes_threshold = False
    output = "outliers"
    skipped_checks = ("imbalanced",)
    metrics = pick(
        Binary.metrics,
        *("roc_auc", "average_precision", "f1", "precision", "recall", "specificity"),
        *("balanced_accuracy", "mcc", "accuracy"),
    )
    further_metrics = tuple(
        m for m in (*Binary.metrics, *Binary.further_metrics) if m.needs == "values" and m is not COST
    )

    def default_metric(self, imbalanced: bool) -> str:
        return "roc_auc"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "average_precision" if first == "roc_auc" else "roc_auc"

    def training_rows(self, rows: Rows, train: np.ndarray, schema: Schema) -> np.ndarray:
        return train[rows.target[train] != POSITIVE]

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, None]:
        return np.zeros(len(target), int), None

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        is_outlier = np.asarray(model.predict(inputs)) == OUTLIER
        has_scores = hasattr(model, "decision_function")
        normality = model.decision_function(inputs) if has_scores else np.zeros(len(is_outlier))
        if not np.isfinite(normality).all():
            raise ValueError("It gave outlier scores that are missing or infinite.")
        return Prediction(is_outlier.astype(np.uint8), None, np.column_stack([normality, -normality]))
