"""The tasks with several targets. `y_true` and the predictions have a column for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.schema import Schema
from spotcheck.tasks.classification import Binary, Multiclass
from spotcheck.tasks.label_metrics import BY_CLASS, ROWS_TO_SEE_CLASSES, ByClass, Counts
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
    has_classes = False
    has_several_targets = True
    can_stack = False
    output = "columns"

    def score_each(self, metric: Metric, outcome: Outcome) -> list[float | None]:
        scores = (float(metric.draws(one)[0]) for one in each_target(outcome))
        return [None if np.isnan(score) else score for score in scores]

    def score_targets(self, names: Sequence[str], outcome: Outcome) -> Scores:
        scores = self.score_each(self.by_target[0], outcome)
        return {OF_TARGET + name: score for name, score in zip(names, scores, strict=True)}

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        return Prediction(np.tile([np.bincount(column, weights).argmax() for column in target.T], (rows, 1)))

    def to_columns(self, schema: Schema, targets: Sequence[str], y_true: Any, y_pred: Any) -> dict[str, Any]:
        both = {"actual": y_true, "predicted": y_pred}
        if schema.tags:
            tags = np.array(schema.tags, dtype=object)
            return {
                side: pd.Categorical([schema.separator.join(tags[row == 1]) for row in y])
                for side, y in both.items()
            }
        return {
            f"{side} {name}": in_labels(y[:, at], schema.labels.get(name))
            for at, name in enumerate(targets)
            for side, y in both.items()
        }


def each_target(outcome: Outcome) -> list[Outcome]:
    """Probabilities, where there are any, are those of each target's positive class."""
    values, chances = outcome.prediction.values, outcome.prediction.probabilities
    outcomes = []
    for at, y_true in enumerate(outcome.y_true.T):
        table = None if chances is None else np.column_stack([1 - chances[:, at], chances[:, at]])
        n_classes = 0 if y_true.dtype.kind == "f" else int(max(1, y_true.max(), values[:, at].max())) + 1
        outcomes.append(Outcome(y_true, Prediction(values[:, at], table), outcome.weights, n_classes))
    return outcomes


def over_targets(metric: Metric, **changes: Any) -> Metric:
    """The plain mean over the targets for which the rows define the score."""

    def compute(outcome: Outcome) -> np.ndarray:
        scores = np.array([metric.draws(one) for one in outcome.shared(each_target)])
        return np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)

    description = f"{metric.description}; the mean over targets"
    return replace(metric, compute=compute, description=description, uses_positive=False, **changes)


def all_right(name: str, *aliases: str) -> Metric:
    def compute(outcome: Outcome) -> np.ndarray:
        return outcome.mean((outcome.y_true == outcome.prediction.values).all(axis=1).astype(float))

    return Metric(name, "The share of rows with every target right", compute, aliases=aliases)


class SeveralNumbers(SeveralTargets):
    name = "multioutput"
    description = "Predict several columns at once"
    learner = "regressor"
    one_per_target = "sklearn.multioutput.MultiOutputRegressor"
    metrics = tuple(over_targets(metric) for metric in Regression.metrics if metric.name != "max_error")
    further_metrics = (over_targets(Regression().metric("d2_absolute_error")),)
    by_target = pick(Regression.metrics, "r2", "rmse", "mae")

    def default_metric(self, imbalanced: bool) -> str:
        return "r2"  # under rmse, the target with the largest unit would decide alone

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "rmse" if first == "r2" else "r2"

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        flat = Regression().predict(model, inputs, classes, n_classes)
        return Prediction(flat.values.reshape(len(inputs), -1))

    def baseline_prediction(
        self, target: np.ndarray, weights: np.ndarray, rows: int, n_classes: int
    ) -> Prediction:
        return Prediction(np.tile(np.average(target, 0, weights), (rows, 1)))


class SeveralClasses(SeveralTargets):
    name = "multioutput-classes"
    variant_of = "multioutput"
    description = "Predict several columns of classes at once"
    learner = "classifier"
    one_per_target = "sklearn.multioutput.MultiOutputClassifier"
    by_target = pick(Multiclass.metrics, "accuracy", "balanced_accuracy", "f1_macro", "mcc")
    metrics = (*map(over_targets, by_target), all_right("exact_match", "subset_accuracy"))

    def default_metric(self, imbalanced: bool) -> str:
        return "balanced_accuracy" if imbalanced else "accuracy"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "accuracy" if first == "exact_match" else "exact_match"

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, Any]:
        classes, codes = zip(*(np.unique(column, return_inverse=True) for column in target.T), strict=True)
        return np.column_stack(codes), classes

    def predict(self, model: Any, inputs: Any, classes: Any, n_classes: int) -> Prediction:
        codes = np.asarray(model.predict(inputs)).reshape(len(inputs), -1).astype(np.intp)
        columns = [known[column] for known, column in zip(classes, codes.T, strict=True)]
        return Prediction(np.column_stack(columns).astype(np.int16))


def _cells(outcome: Outcome) -> Counts:
    """Each is rows x labels."""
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
        least_rows=1 if average == "samples" else ROWS_TO_SEE_CLASSES,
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
        all_right("accuracy", "exact_match", "subset_accuracy"),
        *AVERAGED[4:],
        *(
            over_targets(m, needs="probabilities")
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
        chances = model.predict_proba(inputs)
        if isinstance(chances, list):  # a table for each label, over the classes that it has met
            pairs = zip(chances, model.classes_, strict=True)
            chances = np.column_stack([table @ (known == 1) for table, known in pairs])
        return Prediction(values, chances.astype(float) if np.isfinite(chances).all() else None)
