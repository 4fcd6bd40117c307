"""The tasks with several targets. `y_true` and the predictions have a column for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.schema import Schema
from spotcheck.tasks.classification import Binary, Multiclass
from spotcheck.tasks.label_metrics import BY_CLASS, MIN_ROWS_FOR_CLASSES, ByClass, Counts
from spotcheck.tasks.metric import Metric, Outcome, Prediction, pick
from spotcheck.tasks.regression import Regression
from spotcheck.tasks.task import OF_TARGET, Scores, Task, in_labels

AVERAGES = {
    "micro": "over all labels at once",
    "macro": "averaged over labels",
    "weighted": "averaged over labels by how often they apply",
    "samples": "of each row's labels, averaged over rows",
}
BARE_NAMES = {"f1": "micro", "precision": "micro", "recall": "micro", "jaccard": "samples"}


class SeveralTargets(Task):
    """Base class for the tasks with several targets."""

    has_classes = False
    has_several_targets = True
    can_stack = False
    output = "columns"

    def score_each(self, metric: Metric, outcome: Outcome) -> list[float | None]:
        """Return a single-target metric's score for each target, or None where it is undefined."""
        scores = (float(metric.draws(single)[0]) for single in _split_by_target(outcome))
        return [None if np.isnan(score) else score for score in scores]

    def score_targets(self, names: Sequence[str], outcome: Outcome) -> Scores:
        scores = self.score_each(self.by_target[0], outcome)
        return {OF_TARGET + name: score for name, score in zip(names, scores, strict=True)}

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        return Prediction(np.tile([np.bincount(column, weights).argmax() for column in target.T], (rows, 1)))

    def to_columns(self, schema: Schema, targets: Sequence[str], y_true: Any, y_pred: Any) -> dict[str, Any]:
        sides = {"actual": y_true, "predicted": y_pred}
        if schema.tags:
            tags = np.array(schema.tags, dtype=object)
            return {
                side: pd.Categorical([schema.separator.join(tags[row == 1]) for row in y])
                for side, y in sides.items()
            }
        return {
            f"{side} {name}": in_labels(y[:, index], schema.labels.get(name))
            for index, name in enumerate(targets)
            for side, y in sides.items()
        }


def _split_by_target(outcome: Outcome) -> list[Outcome]:
    """Split an outcome by target. Its probabilities, if any, are those of each target's positive class."""
    values, proba = outcome.prediction.values, outcome.prediction.probabilities
    outcomes = []
    for index, y_true in enumerate(outcome.y_true.T):
        table = None if proba is None else np.column_stack([1 - proba[:, index], proba[:, index]])
        n_classes = 0 if y_true.dtype.kind == "f" else int(max(1, y_true.max(), values[:, index].max())) + 1
        outcomes.append(Outcome(y_true, Prediction(values[:, index], table), outcome.weights, n_classes))
    return outcomes


def _mean_over_targets(metric: Metric, **changes: Any) -> Metric:
    """Return a metric that is the unweighted mean of this one over the targets for which it is defined."""

    def compute(outcome: Outcome) -> np.ndarray:
        scores = np.array([metric.draws(single) for single in outcome.shared(_split_by_target)])
        return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)

    description = f"{metric.description}; the mean over targets"
    return replace(metric, compute=compute, description=description, uses_positive=False, **changes)


def _exact_match(name: str, *aliases: str) -> Metric:
    def compute(outcome: Outcome) -> np.ndarray:
        return outcome.mean((outcome.y_true == outcome.prediction.values).all(axis=1).astype(float))

    return Metric(name, "The share of rows with every target right", compute, aliases=aliases)


class MultioutputRegression(SeveralTargets):
    name = "multioutput"
    description = "Predict several columns at once"
    learner = "regressor"
    one_per_target = "sklearn.multioutput.MultiOutputRegressor"
    metrics = tuple(_mean_over_targets(metric) for metric in Regression.metrics if metric.name != "max_error")
    further_metrics = (_mean_over_targets(Regression().metric("d2_absolute_error")),)
    by_target = pick(Regression.metrics, "r2", "rmse", "mae")

    def default_metric(self, imbalanced: bool) -> str:
        return "r2"  # under rmse, the target with the largest unit would decide alone

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "rmse" if first == "r2" else "r2"

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        flat = Regression().predict(model, inputs, classes, n_classes)
        return Prediction(flat.values.reshape(inputs.shape[0], -1))

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        return Prediction(np.tile(np.average(target, 0, weights), (rows, 1)))


class MultioutputClassification(SeveralTargets):
    name = "multioutput-classes"
    variant_of = "multioutput"
    description = "Predict several columns of classes at once"
    learner = "classifier"
    one_per_target = "sklearn.multioutput.MultiOutputClassifier"
    by_target = pick(Multiclass.metrics, "accuracy", "balanced_accuracy", "f1_macro", "mcc")
    metrics = (*map(_mean_over_targets, by_target), _exact_match("exact_match", "subset_accuracy"))

    def default_metric(self, imbalanced: bool) -> str:
        return "balanced_accuracy" if imbalanced else "accuracy"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "accuracy" if first == "exact_match" else "exact_match"

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, Any]:
        classes, codes = zip(*(np.unique(column, return_inverse=True) for column in target.T), strict=True)
        return np.column_stack(codes), classes

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        codes = np.asarray(model.predict(inputs)).reshape(inputs.shape[0], -1).astype(np.intp)
        columns = [seen[column] for seen, column in zip(classes, codes.T, strict=True)]
        return Prediction(np.column_stack(columns).astype(np.int16))


def _cells(outcome: Outcome) -> Counts:
    """Return the counts of each cell, with shape (rows, labels)."""
    actual, predicted = outcome.y_true.astype(float), outcome.prediction.values.astype(float)
    return Counts(actual * predicted, actual, predicted)


def _by_label(outcome: Outcome) -> Counts:
    return Counts(*(outcome.weights @ part for part in outcome.shared(_cells)))


def _summed(counts: Counts) -> Counts:
    return Counts(*(part.sum(axis=1) for part in counts))


def _averaged(score: ByClass, average: str) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        if average == "samples":
            return outcome.mean(score(_summed(outcome.shared(_cells))))
        counts = outcome.shared(_by_label)
        if average == "weighted":
            return (score(counts) * counts.actual).sum(axis=1) / counts.actual.sum(axis=1)
        scores = score(_summed(counts)) if average == "micro" else score(counts).mean(axis=1)
        return np.where(outcome.weights.any(axis=1), scores, np.nan)

    return compute


def _hamming(outcome: Outcome) -> np.ndarray:
    return outcome.mean((outcome.y_true != outcome.prediction.values).mean(axis=1))


AVERAGED = tuple(
    Metric(
        f"{name}_{average}",
        f"{name.capitalize()} {text}",
        _averaged(score, average),
        min_rows=1 if average == "samples" else MIN_ROWS_FOR_CLASSES,
        aliases=(name,) if BARE_NAMES[name] == average else (),
    )
    for name, (score, _) in BY_CLASS.items()
    for average, text in AVERAGES.items()
)
HAMMING = Metric("hamming_loss", "The share of all labels that are wrong", _hamming, False)


class Multilabel(SeveralTargets):
    name = "multilabel"
    description = "Predict several yes/no columns, or tags like a;b"
    learner = "classifier"
    # Unlike MultiOutputClassifier, it copes with a fold in which a rare label never applies.
    one_per_target = "sklearn.multiclass.OneVsRestClassifier"
    by_target = pick(Binary.metrics, "f1", "precision", "recall", "accuracy", "roc_auc")
    metrics = (
        *AVERAGED[:4],
        replace(HAMMING, aliases=("hamming",), unit_scale=False),
        _exact_match("accuracy", "exact_match", "subset_accuracy"),
        *AVERAGED[4:],
        *(
            _mean_over_targets(m, needs="probabilities")
            for m in pick(Binary.metrics, "roc_auc", "average_precision")
        ),
    )

    def default_metric(self, imbalanced: bool) -> str:
        return "f1_micro"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "f1_micro" if first == "hamming_loss" else "hamming_loss"

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        values = np.asarray(model.predict(inputs)).astype(np.int8)
        if not hasattr(model, "predict_proba"):
            return Prediction(values)
        proba = model.predict_proba(inputs)
        if isinstance(proba, list):  # a table for each label, over the classes seen in training
            pairs = zip(proba, model.classes_, strict=True)
            proba = np.column_stack([table @ (seen == 1) for table, seen in pairs])
        return Prediction(values, proba.astype(float) if np.isfinite(proba).all() else None)
