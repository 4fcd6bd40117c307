"""The metrics of predicted classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spotcheck.tasks.metric import NON_NEGATIVE, Metric, Outcome

POSITIVE = 1
MIN_ROWS_FOR_CLASSES = 4


class Counts(NamedTuple):
    """The weight of true positives, actual rows and predicted rows. Each has shape (draws, classes)."""

    true_positives: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray


ByClass = Callable[[Counts], np.ndarray]


def tally(weights: np.ndarray, codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Return the total weight of each class code, for each draw."""
    if len(weights) == 1:
        return np.bincount(codes, weights[0], minlength=n_classes)[None]
    return weights @ (codes[:, None] == np.arange(n_classes)).astype(float)


def counts(outcome: Outcome) -> Counts:
    y_true, y_pred, n_classes = outcome.y_true, outcome.prediction.values, outcome.n_classes
    # Wrong predictions go to an extra code, which is cut off.
    correct_codes = np.where(y_true == y_pred, y_true.astype(np.intp), n_classes)
    return Counts(
        tally(outcome.weights, correct_codes, n_classes + 1)[:, :n_classes],
        tally(outcome.weights, y_true, n_classes),
        tally(outcome.weights, y_pred, n_classes),
    )


def _safe_divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.where(denominator > 0, numerator / denominator, 0.0)


def precision(c: Counts) -> np.ndarray:
    return _safe_divide(c.true_positives, c.predicted)


def recall(c: Counts) -> np.ndarray:
    return _safe_divide(c.true_positives, c.actual)


def jaccard(c: Counts) -> np.ndarray:
    return _safe_divide(c.true_positives, c.actual + c.predicted - c.true_positives)


def f_score(beta: float) -> ByClass:
    return lambda c: _safe_divide((1 + beta**2) * c.true_positives, beta**2 * c.actual + c.predicted)


def _mean_over(by_class: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    return (by_class * class_weights).sum(axis=1) / class_weights.sum(axis=1)


def _for_class(by_class: ByClass, code: int) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        c = outcome.shared(counts)
        return np.where(c.actual[:, code] > 0, by_class(c)[:, code], np.nan)

    return compute


def averaged(by_class: ByClass, average: str) -> Callable[[Outcome], np.ndarray]:
    """Return a function that computes the micro, macro or weighted average of a per-class score."""

    def compute(outcome: Outcome) -> np.ndarray:
        c = outcome.shared(counts)
        if average == "micro":
            pooled = Counts(*(part.sum(axis=1, keepdims=True) for part in c))
            return np.where(pooled.actual > 0, by_class(pooled), np.nan)[:, 0]
        return _mean_over(by_class(c), c.actual if average == "weighted" else c.actual + c.predicted > 0)

    return compute


def _accuracy(outcome: Outcome) -> np.ndarray:
    return outcome.mean((outcome.y_true == outcome.prediction.values).astype(float))


def _balanced_accuracy(outcome: Outcome) -> np.ndarray:
    c = outcome.shared(counts)
    return _mean_over(recall(c), c.actual > 0)


def _matthews(outcome: Outcome) -> np.ndarray:
    true_positives, actual, predicted = outcome.shared(counts)
    rows = actual.sum(axis=1)
    covariance = true_positives.sum(axis=1) * rows - (actual * predicted).sum(axis=1)
    variances = (rows**2 - (predicted**2).sum(axis=1)) * (rows**2 - (actual**2).sum(axis=1))
    return np.where(rows > 0, _safe_divide(covariance, np.sqrt(variances)), np.nan)


def _mean_specificity(outcome: Outcome) -> np.ndarray:
    true_positives, actual, predicted = outcome.shared(counts)
    others = actual.sum(axis=1, keepdims=True) - actual
    return _mean_over(1 - _safe_divide(predicted - true_positives, others), (actual > 0) & (others > 0))


def _likelihood_ratio(is_positive: bool) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        c = outcome.shared(counts)
        specificity, sensitivity = (c.true_positives / c.actual).T
        ratio = sensitivity / (1 - specificity) if is_positive else (1 - sensitivity) / specificity
        return np.where(np.isfinite(ratio), ratio, 1.0)  # as in scikit-learn's scorers

    return compute


def _label_metric(
    name: str,
    description: str,
    compute: Callable[[Outcome], np.ndarray],
    positive: bool = False,
    *aliases: str,
) -> Metric:
    return Metric(
        name,
        description,
        compute,
        uses_positive=positive,
        needs_many_rows=True,
        min_rows=MIN_ROWS_FOR_CLASSES,
        aliases=aliases,
    )


def f_beta(beta: float, is_binary: bool) -> Metric:
    description = f"Like F1, with recall counting {beta:g} times as much as precision"
    compute = _for_class(f_score(beta), POSITIVE) if is_binary else averaged(f_score(beta), "macro")
    return _label_metric(f"f{beta:g}", description, compute, is_binary)


BY_CLASS: dict[str, tuple[ByClass, str]] = {
    "f1": (f_score(1), "The harmonic mean of precision and recall"),
    "precision": (precision, "Of the rows predicted positive, the share that are"),
    "recall": (recall, "Of the positive rows, the share found"),
    "jaccard": (jaccard, "The overlap of predicted and actual positives"),
}
AVERAGES = {
    "macro": "averaged over classes",
    "weighted": "averaged over classes by their size",
    "micro": "over all rows at once",
}


def _quadratic_kappa(outcome: Outcome) -> np.ndarray:
    y_true, y_pred = outcome.y_true.astype(float), outcome.prediction.values.astype(float)
    by_chance = outcome.mean(y_true**2 + y_pred**2) - 2 * outcome.mean(y_true) * outcome.mean(y_pred)
    return 1 - outcome.mean((y_true - y_pred) ** 2) / np.where(by_chance > 1e-9, by_chance, np.nan)


QUADRATIC_KAPPA = Metric(
    "quadratic_kappa",
    "Agreement beyond chance, in which a miss counts by its squared distance",
    _quadratic_kappa,
    needs_many_rows=True,
    min_rows=MIN_ROWS_FOR_CLASSES,
    aliases=("qwk",),
    bounds=(-1.0, 1.0),
)
OVERALL = (
    Metric("accuracy", "The share of rows predicted right", _accuracy),
    _label_metric("balanced_accuracy", "Recall averaged over classes", _balanced_accuracy),
    replace(
        _label_metric("mcc", "Matthews correlation; 0 is chance", _matthews, False, "matthews_corrcoef"),
        bounds=(-1.0, 1.0),
    ),
)
POSITIVE_CLASS_METRICS = (
    *(
        _label_metric(name, text, _for_class(score, POSITIVE), True)
        for name, (score, text) in BY_CLASS.items()
    ),
    _label_metric(
        "specificity", "Of the negative rows, the share predicted negative", _for_class(recall, 0), True
    ),
)
LIKELIHOOD_RATIOS = tuple(
    replace(
        _label_metric(
            f"{name}_likelihood_ratio",
            f"By how much a {name} prediction multiplies the odds",
            _likelihood_ratio(is_positive),
            True,
        ),
        greater_is_better=is_positive,
        unit_scale=False,
        bounds=NON_NEGATIVE,
    )
    for name, is_positive in (("positive", True), ("negative", False))
)
MEAN_SPECIFICITY = _label_metric("specificity", "Specificity averaged over classes", _mean_specificity)


def averages(bare_name_is_macro: bool) -> tuple[Metric, ...]:
    """Return every average of every per-class score. If `bare_name_is_macro`, `f1` means `f1_macro`."""
    return tuple(
        _label_metric(
            f"{name}_{average}",
            f"{name.capitalize()} {text}",
            averaged(score, average),
            False,
            *([name] if bare_name_is_macro and average == "macro" else []),
        )
        for average, text in AVERAGES.items()
        for name, (score, _) in BY_CLASS.items()
    )
