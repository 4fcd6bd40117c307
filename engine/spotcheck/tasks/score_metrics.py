"""The metrics of probabilities and decision scores."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spotcheck.tasks.label_metrics import MIN_ROWS_FOR_CLASSES, POSITIVE, tally
from spotcheck.tasks.metric import NON_NEGATIVE, UP_TO_ONE, Metric, Needs, Outcome


class Ranked(NamedTuple):
    """The statistics of ranking the rows by one class's score."""

    concordant_pairs: np.ndarray  # (draws, classes): the pairs in which this class's row outranks the other's
    average_precision: np.ndarray


def _rank_class(outcome: Outcome, code: int) -> Ranked:
    scores = outcome.prediction.scores
    assert scores is not None
    order = np.argsort(-scores[:, code], kind="stable")
    ordered, y_true, weights = scores[order, code], outcome.y_true[order], outcome.weights[:, order]
    is_last_of_tie = np.append(ordered[1:] != ordered[:-1], True)
    tie_of_row = np.cumsum(is_last_of_tie) - is_last_of_tie
    true_positives = np.cumsum(weights * (y_true == code), axis=1)[:, is_last_of_tie]
    flagged = np.cumsum(weights, axis=1)[:, is_last_of_tie]
    gains = np.diff(true_positives, axis=1, prepend=0)
    ranked_above = (true_positives - gains / 2)[:, tie_of_row]
    precision = (gains * true_positives / np.maximum(flagged, 1e-12)).sum(axis=1) / true_positives[:, -1]
    return Ranked(tally(weights * ranked_above, y_true, outcome.n_classes), precision)


def _class_sizes(outcome: Outcome) -> np.ndarray:
    return tally(outcome.weights, outcome.y_true, outcome.n_classes)


def _rank_positive(outcome: Outcome) -> Ranked:
    return _rank_class(outcome, POSITIVE)


def _rank_each_class(outcome: Outcome) -> Ranked:
    ranked = [_rank_class(outcome, code) for code in range(outcome.n_classes)]
    return Ranked(*(np.stack(part, axis=1) for part in zip(*ranked, strict=True)))


def _auc(outcome: Outcome) -> np.ndarray:
    return outcome.shared(_rank_positive).concordant_pairs[:, 0] / outcome.shared(_class_sizes).prod(axis=1)


def _mean_where_defined(scores: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    weights = np.where(np.isfinite(scores), weights, 0.0)
    axes = tuple(range(1, scores.ndim))
    return (np.nan_to_num(scores, posinf=0) * weights).sum(axis=axes) / weights.sum(axis=axes)


def _mean_average_precision(outcome: Outcome) -> np.ndarray:
    # scikit-learn's scorer prefers decision scores here, but probabilities for the multiclass AUC.
    if outcome.prediction.decisions is not None and outcome.prediction.probabilities is not None:
        outcome = replace(outcome, prediction=replace(outcome.prediction, probabilities=None), _shared={})
    return _mean_where_defined(outcome.shared(_rank_each_class).average_precision)


def _auc_ovr(weighted: bool) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        sizes, concordant = outcome.shared(_class_sizes), outcome.shared(_rank_each_class).concordant_pairs
        against_others = (concordant * ~np.eye(outcome.n_classes, dtype=bool)).sum(axis=2)
        auc = against_others / (sizes * (sizes.sum(axis=1, keepdims=True) - sizes))
        return _mean_where_defined(auc, sizes if weighted else 1.0)

    return compute


def _auc_ovo(weighted: bool) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        sizes, concordant = outcome.shared(_class_sizes), outcome.shared(_rank_each_class).concordant_pairs
        first, second = sizes[:, :, None], sizes[:, None, :]
        auc = np.where(np.eye(outcome.n_classes, dtype=bool), np.nan, concordant / (first * second))
        return _mean_where_defined(auc, first + second if weighted else 1.0)

    return compute


def _of_true_class(outcome: Outcome, table: np.ndarray | None) -> np.ndarray:
    assert table is not None
    return table[np.arange(len(outcome.y_true)), outcome.y_true]


def _log_loss(outcome: Outcome) -> np.ndarray:
    # As in scikit-learn, the clipping follows the model's own precision, which is single for XGBoost.
    table = outcome.prediction.probabilities
    assert table is not None
    table = np.column_stack([1 - table[:, POSITIVE], table[:, POSITIVE]]) if outcome.n_classes == 2 else table
    eps = np.finfo(table.dtype).eps
    return outcome.mean(-np.log(np.clip(_of_true_class(outcome, table), eps, 1 - eps), dtype=float))


def _row_log_loss(y_true: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probability, np.finfo(float).eps))


def _class_shares(outcome: Outcome) -> np.ndarray:
    sizes = outcome.shared(_class_sizes)
    return sizes / sizes.sum(axis=1, keepdims=True)


def _d2_log_loss(outcome: Outcome) -> np.ndarray:
    shares = _class_shares(outcome)
    return 1 + _log_loss(outcome) / (shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


def _d2_brier(outcome: Outcome) -> np.ndarray:
    null_brier = (1 - (_class_shares(outcome) ** 2).sum(axis=1)) / (2 if outcome.n_classes == 2 else 1)
    return 1 - _brier(outcome) / null_brier


def _brier(outcome: Outcome) -> np.ndarray:
    probabilities = np.asarray(outcome.prediction.probabilities, dtype=float)
    squared = (probabilities**2).sum(axis=1) - 2 * _of_true_class(outcome, probabilities) + 1
    return outcome.mean(squared) / (2 if outcome.n_classes == 2 else 1)


def _hinge(outcome: Outcome) -> np.ndarray:
    decisions = outcome.prediction.decisions
    assert decisions is not None
    margin = _of_true_class(outcome, decisions)
    if outcome.n_classes > 2:
        is_true = outcome.y_true[:, None] == np.arange(outcome.n_classes)
        margin = margin - np.where(is_true, -np.inf, decisions).max(axis=1)
    return outcome.mean(np.maximum(0, 1 - margin))


def _top_two(outcome: Outcome) -> np.ndarray:
    scores = outcome.prediction.scores
    assert scores is not None
    best_two = np.argsort(scores, axis=1, kind="stable")[:, -2:]
    return outcome.mean((best_two == outcome.y_true[:, None]).any(axis=1).astype(float))


def _ranking(name: str, description: str, compute: Callable[[Outcome], np.ndarray], *aliases: str) -> Metric:
    return Metric(
        name,
        description,
        compute,
        needs="scores",
        ranks_rows=True,
        min_rows=MIN_ROWS_FOR_CLASSES,
        aliases=aliases,
    )


def _loss(
    name: str, description: str, compute: Callable[[Outcome], np.ndarray], needs: Needs, *aliases: str
) -> Metric:
    return Metric(
        name, description, compute, False, needs, unit_scale=False, aliases=aliases, bounds=NON_NEGATIVE
    )


LOSSES = (
    replace(
        _loss("log_loss", "Punishes confident wrong probabilities", _log_loss, "probabilities"),
        row_loss=_row_log_loss,
    ),
    _loss("brier", "The squared error of the probabilities", _brier, "probabilities", "brier_score"),
    _loss("hinge", "How far decision scores fall short of the margin", _hinge, "decisions", "hinge_loss"),
)
D2_SCORES = tuple(
    Metric(
        f"d2_{name}",
        f"The share of {name} removed; the class priors score 0",
        compute,
        needs="probabilities",
        min_rows=MIN_ROWS_FOR_CLASSES,
        aliases=(f"d2_{name}_score",),
        bounds=UP_TO_ONE,
        row_loss=row_loss,
    )
    for name, compute, row_loss in (("log_loss", _d2_log_loss, _row_log_loss), ("brier", _d2_brier, None))
)
BINARY_RANKING = (
    _ranking(
        "roc_auc",
        "The chance that a positive row outranks a negative one",
        _auc,
        *("auc", "roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"),
    ),
    replace(
        _ranking(
            "average_precision",
            "The area under the precision-recall curve",
            lambda outcome: outcome.shared(_rank_positive).average_precision,
        ),
        uses_positive=True,
    ),
)
MULTICLASS_RANKING = (
    _ranking("roc_auc", "ROC AUC of each class against the rest", _auc_ovr(False), "auc", "roc_auc_ovr"),
    _ranking("roc_auc_ovr_weighted", "ROC AUC against the rest, by class size", _auc_ovr(True)),
    _ranking("roc_auc_ovo", "ROC AUC of each pair of classes", _auc_ovo(False)),
    _ranking("roc_auc_ovo_weighted", "ROC AUC of each pair, by class size", _auc_ovo(True)),
    _ranking(
        "average_precision",
        "Average precision of each class against the rest",
        _mean_average_precision,
    ),
    Metric(
        "top_k_accuracy", "The share of rows whose class is among the two likeliest", _top_two, needs="scores"
    ),
)
