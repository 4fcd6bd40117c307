"""Predicting which of several labels apply: yes/no columns, or one column of tags."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.tasks.classification import Binary
from spotcheck.tasks.label_metrics import BY_CLASS, ROWS_TO_SEE_CLASSES, ByClass, Counts
from spotcheck.tasks.metric import Metric, Outcome
from spotcheck.tasks.prediction import Prediction
from spotcheck.tasks.several import SeveralTargets, all_right, over_targets, pick

AVERAGES = {
    "micro": "over all labels at once",
    "macro": "averaged over labels",
    "weighted": "averaged over labels by how often they apply",
    "samples": "of each row's labels, averaged over rows",
}
BARE_NAMES = {"f1": "micro", "precision": "micro", "recall": "micro", "jaccard": "samples"}


def _cells(outcome: Outcome) -> Counts:
    """Each is rows x labels."""
    actual, predicted = outcome.truth.astype(float), outcome.prediction.values.astype(float)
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
    return outcome.mean((outcome.truth != outcome.prediction.values).mean(axis=1))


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

    def predict(self, model: Any, inputs: Any, seen: Any, classes: int) -> Prediction:
        values = np.asarray(model.predict(inputs)).astype(np.int8)
        if not hasattr(model, "predict_proba"):
            return Prediction(values)
        chances = model.predict_proba(inputs)
        if isinstance(chances, list):  # a table for each label, over the classes that it has met
            pairs = zip(chances, model.classes_, strict=True)
            chances = np.column_stack([table @ (known == 1) for table, known in pairs])
        return Prediction(values, chances.astype(float) if np.isfinite(chances).all() else None)
