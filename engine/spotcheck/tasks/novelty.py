"""Learning what normal rows look like, and being scored on finding the rare class."""

from typing import Any

import numpy as np

from spotcheck.tasks.classification import Binary
from spotcheck.tasks.label_metrics import POSITIVE
from spotcheck.tasks.prediction import Prediction
from spotcheck.tasks.several import pick

OUTLIER = -1  # as scikit-learn's detectors predict one


class Novelty(Binary):
    name = "novelty"
    description = "Learn the normal rows alone, and find the rare class"
    learner = "detector"
    is_guessed = False
    can_stack = False
    output = "outliers"
    skipped_checks = ("imbalanced",)
    metrics = pick(
        Binary.metrics,
        *("roc_auc", "average_precision", "f1", "precision", "recall", "specificity"),
        *("balanced_accuracy", "mcc", "accuracy"),
    )

    def default_metric(self, imbalanced: bool) -> str:
        return "roc_auc"

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "average_precision" if first == "roc_auc" else "roc_auc"

    def learnt_from(self, target: np.ndarray, train: np.ndarray) -> np.ndarray:
        return train[target[train] != POSITIVE]

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, None]:
        return np.zeros(len(target), int), None

    def predict(self, model: Any, inputs: Any, seen: Any, classes: int) -> Prediction:
        is_outlier = np.asarray(model.predict(inputs)) == OUTLIER
        has_scores = hasattr(model, "decision_function")
        normality = model.decision_function(inputs) if has_scores else np.zeros(len(is_outlier))
        if not np.isfinite(normality).all():
            raise ValueError("It gave outlier scores that are missing or infinite.")
        return Prediction(is_outlier.astype(np.uint8), None, np.column_stack([normality, -normality]))
