"""The out-of-fold predictions from which calibration and stacks learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.estimators.fitting import fit_estimator
from spotcheck.runtime.inner_folds import Indices


def out_of_fold(
    estimator: Any, data: TrainingData, splits: Sequence[Indices], methods: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `class_scores` of the rows that the splits test, and those rows. Classes must be codes."""
    n_classes = data.y.max() + 1 if is_classifier(estimator) else 0
    scores: list[np.ndarray] = []
    tested = [np.zeros(0, int)]
    for train, test in splits:
        part, classes = data.take(train), None
        if n_classes:  # XGBoost refuses a gap in the codes, which a fold without some class would leave
            classes, codes = np.unique(part.y, return_inverse=True)
            part = part._replace(y=codes)
        model = fit_estimator(clone(estimator), part)
        scores.extend(class_scores(model, data.take(test).X, methods, n_classes, classes))
        tested.append(test)
    order = np.argsort(np.concatenate(tested))
    return np.array(scores)[order], np.concatenate(tested)[order]


def class_scores(
    model: Any, X: Any, methods: Sequence[str], n_classes: int, classes: np.ndarray | None = None
) -> np.ndarray:
    """Return the output of the first of these methods that a model has, with a column for each class.

    Two classes have one column, as do numbers. `classes` are those that the model has met, if not all.
    """
    method = next(name for name in methods if hasattr(model, name))
    output = np.asarray(getattr(model, method)(X), dtype=float)
    if method == "predict":
        return output.reshape(len(output), -1)
    output = np.column_stack([-output, output]) if output.ndim == 1 else output
    table = np.full((len(output), n_classes), 0.0 if method == "predict_proba" else output.min() - 1)
    table[:, slice(None) if classes is None else classes] = output
    return table[:, 1:] if n_classes == 2 else table
