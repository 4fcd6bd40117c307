"""Predicting several numbers, or several columns of classes, at once."""

from typing import Any

import numpy as np

from spotcheck.tasks import error_metrics
from spotcheck.tasks.classification import Multiclass
from spotcheck.tasks.prediction import Prediction
from spotcheck.tasks.regression import Regression
from spotcheck.tasks.several import SeveralTargets, all_right, over_targets, pick


class SeveralNumbers(SeveralTargets):
    name = "multioutput"
    description = "Predict several columns at once"
    learner = "regressor"
    one_per_target = "sklearn.multioutput.MultiOutputRegressor"
    metrics = tuple(over_targets(metric) for metric in error_metrics.METRICS if metric.name != "max_error")
    by_target = pick(error_metrics.METRICS, "r2", "rmse", "mae")

    def default_metric(self, imbalanced: bool) -> str:
        return "r2"  # under rmse, the target with the largest unit would decide alone

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "rmse" if first == "r2" else "r2"

    def predict(self, model: Any, inputs: Any, seen: Any, classes: int) -> Prediction:
        flat = Regression().predict(model, inputs, seen, classes)
        return Prediction(flat.values.reshape(len(inputs), -1))

    def guess(self, target: np.ndarray, rows: int, classes: int) -> Prediction:
        return Prediction(np.tile(target.mean(axis=0), (rows, 1)))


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
        seen, codes = zip(*(np.unique(column, return_inverse=True) for column in target.T), strict=True)
        return np.column_stack(codes), seen

    def predict(self, model: Any, inputs: Any, seen: Any, classes: int) -> Prediction:
        codes = np.asarray(model.predict(inputs)).reshape(len(inputs), -1).astype(np.intp)
        columns = [known[column] for known, column in zip(seen, codes.T, strict=True)]
        return Prediction(np.column_stack(columns).astype(np.int16))
