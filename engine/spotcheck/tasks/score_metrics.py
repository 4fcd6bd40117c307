"""Scores of probabilities and decision values."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spotcheck.tasks.label_metrics import POSITIVE, ROWS_TO_SEE_CLASSES, tally
from spotcheck.tasks.metric import FROM_ZERO, UP_TO_ONE, Metric, Needs, Outcome


class Ranked(NamedTuple):
    """How one class's score orders the rows."""

    pairs_won: np.ndarray  # draws x classes: pairs of this class and that one, ordered rightly
    average_precision: np.ndarray


def _rank_class(outcome: Outcome, code: int) -> Ranked:
    scores = outcome.prediction.scores
    assert scores is not None
    order = np.argsort(-scores[:, code], kind="stable")
    ordered, y_true, weights = scores[order, code], outcome.y_true[order], outcome.weights[:, order]
    is_last_of_tie = np.append(ordered[1:] != ordered[:-1], True)
    tie_of_row = np.cumsum(is_last_of_tie) - is_last_of_tie
    found = np.cumsum(weights * (y_true == code), axis=1)[:, is_last_of_tie]
    called = np.cumsum(weights, axis=1)[:, is_last_of_tie]
    newly_found = np.diff(found, axis=1, prepend=0)
    ranked_above = (found - newly_found / 2)[:, tie_of_row]
    precision = (newly_found * found / np.maximum(called, 1e-12)).sum(axis=1) / found[:, -1]
    return Ranked(tally(weights * ranked_above, y_true, outcome.n_classes), precision)


def _sizes(outcome: Outcome) -> np.ndarray:
    return tally(outcome.weights, outcome.y_true, outcome.n_classes)


def _positive(outcome: Outcome) -> Ranked:
    return _rank_class(outcome, POSITIVE)


def _every_class(outcome: Outcome) -> Ranked:
    ranked = [_rank_class(outcome, code) for code in range(outcome.n_classes)]
    return Ranked(*(np.stack(part, axis=1) for part in zip(*ranked, strict=True)))


def _auc(outcome: Outcome) -> np.ndarray:
    return outcome.shared(_positive).pairs_won[:, 0] / outcome.shared(_sizes).prod(axis=1)


def _mean_where_defined(scores: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    weights = np.where(np.isfinite(scores), weights, 0.0)
    axes = tuple(range(1, scores.ndim))
    return (np.nan_to_num(scores, posinf=0) * weights).sum(axis=axes) / weights.sum(axis=axes)


def _mean_average_precision(outcome: Outcome) -> np.ndarray:
    """scikit-learn's scorer prefers decision scores here, and probabilities for the AUC of many classes."""
    if outcome.prediction.decisions is not None and outcome.prediction.probabilities is not None:
        outcome = replace(outcome, prediction=replace(outcome.prediction, probabilities=None), _shared={})
    return _mean_where_defined(outcome.shared(_every_class).average_precision)


def _auc_against_rest(by_size: bool) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        sizes, won = outcome.shared(_sizes), outcome.shared(_every_class).pairs_won
        against_others = (won * ~np.eye(outcome.n_classes, dtype=bool)).sum(axis=2)
        auc = against_others / (sizes * (sizes.sum(axis=1, keepdims=True) - sizes))
        return _mean_where_defined(auc, sizes if by_size else 1.0)

    return compute


def _auc_by_pairs(by_size: bool) -> Callable[[Outcome], np.ndarray]:
    def compute(outcome: Outcome) -> np.ndarray:
        sizes, won = outcome.shared(_sizes), outcome.shared(_every_class).pairs_won
        first, second = sizes[:, :, None], sizes[:, None, :]
        auc = np.where(np.eye(outcome.n_classes, dtype=bool), np.nan, won / (first * second))
        return _mean_where_defined(auc, first + second if by_size else 1.0)

    return compute


def _of_true_class(outcome: Outcome, table: np.ndarray | None) -> np.ndarray:
    assert table is not None
    return table[np.arange(len(outcome.y_true)), outcome.y_true]


def _log_loss(outcome: Outcome) -> np.ndarray:
    """As in scikit-learn, the clipping follows the model's own precision, which is single for XGBoost."""
    table = outcome.prediction.probabilities
    assert table is not None
    table = np.column_stack([1 - table[:, POSITIVE], table[:, POSITIVE]]) if outcome.n_classes == 2 else table
    least = np.finfo(table.dtype).eps
    return outcome.mean(-np.log(np.clip(_of_true_class(outcome, table), least, 1 - least), dtype=float))


def _row_log_loss(y_true: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probability, np.finfo(float).eps))


def _class_shares(outcome: Outcome) -> np.ndarray:
    sizes = outcome.shared(_sizes)
    return sizes / sizes.sum(axis=1, keepdims=True)


def _d2_log_loss(outcome: Outcome) -> np.ndarray:
    shares = _class_shares(outcome)
    return 1 + _log_loss(outcome) / (shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


def _d2_brier(outcome: Outcome) -> np.ndarray:
    of_shares = (1 - (_class_shares(outcome) ** 2).sum(axis=1)) / (2 if outcome.n_classes == 2 else 1)
    return 1 - _brier(outcome) / of_shares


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
        least_rows=ROWS_TO_SEE_CLASSES,
        aliases=aliases,
    )


def _loss(
    name: str, description: str, compute: Callable[[Outcome], np.ndarray], needs: Needs, *aliases: str
) -> Metric:
    return Metric(
        name, description, compute, False, needs, unit_scale=False, aliases=aliases, bounds=FROM_ZERO
    )


LOSSES = (
    replace(
        _loss("log_loss", "Punishes confident wrong probabilities", _log_loss, "probabilities"),
        row_loss=_row_log_loss,
    ),
    _loss("brier", "The squared error of the probabilities", _brier, "probabilities", "brier_score"),
    _loss("hinge", "How far decision scores fall short of the margin", _hinge, "decisions", "hinge_loss"),
)
SHARES_OF_LOSS = tuple(
    Metric(
        f"d2_{name}",
        f"The share of {name} removed; the class priors score 0",
        compute,
        needs="probabilities",
        least_rows=ROWS_TO_SEE_CLASSES,
        aliases=(f"d2_{name}_score",),
        bounds=UP_TO_ONE,
        row_loss=row_loss,
    )
    for name, compute, row_loss in (("log_loss", _d2_log_loss, _row_log_loss), ("brier", _d2_brier, None))
)
RANKING_OF_TWO = (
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
            lambda outcome: outcome.shared(_positive).average_precision,
        ),
        uses_positive=True,
    ),
)
RANKING_OF_MANY = (
    _ranking(
        "roc_auc", "ROC AUC of each class against the rest", _auc_against_rest(False), "auc", "roc_auc_ovr"
    ),
    _ranking("roc_auc_ovr_weighted", "ROC AUC against the rest, by class size", _auc_against_rest(True)),
    _ranking("roc_auc_ovo", "ROC AUC of each pair of classes", _auc_by_pairs(False)),
    _ranking("roc_auc_ovo_weighted", "ROC AUC of each pair, by class size", _auc_by_pairs(True)),
    _ranking(
        "average_precision",
        "Average precision of each class against the rest",
        _mean_average_precision,
    ),
    Metric(
        "top_k_accuracy", "The share of rows whose class is among the two likeliest", _top_two, needs="scores"
    ),
)
