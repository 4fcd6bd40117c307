"""The choice of a model's decision threshold, and its stored predictions at that threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from spotcheck.catalog.keys import distorts_priors
from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Folds
from spotcheck.ranking.leaderboard import Origin, WinnersThreshold
from spotcheck.resampling.resampling import Rows
from spotcheck.store.results import HOLDOUT, Entry, read_goal, read_threshold
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Metric, Prediction, concatenate
from spotcheck.tasks.threshold import (
    COST,
    OWN,
    RARE_F1,
    Goal,
    Threshold,
    ThresholdCounts,
    apply_threshold,
    check_range,
    count_outcomes,
    cross_fit,
    has_both_classes,
    parse_threshold,
    score_kind_of,
)


@dataclass(frozen=True, eq=False)
class ThresholdedModel:
    """A model's threshold, and its predictions at that threshold."""

    goal: Goal
    threshold: Threshold | None  # chosen on all out-of-fold predictions; None where the model decides
    folds: dict[int, Prediction]  # each at the other folds' threshold, and any holdout at the final one


def goal_in_force(file: RunFile, plan: Plan, entry: Entry) -> tuple[Goal, Origin]:
    """Return the goal that sets a model's threshold, and where it comes from.

    A number that was kept is on one model's own scale, while a goal holds for every model.
    """
    if kept := read_threshold(file, entry.name):
        return Goal("value", (kept.value,)), "kept"
    if typed := read_goal(file):
        return read_goal_for(entry, typed, plan), "kept"
    if typed := file.get("options").get("threshold"):
        return read_goal_for(entry, typed, plan), "option"
    if plan.costs:
        return _least_cost(plan.costs, entry.is_baseline), "costs"
    if plan.default_threshold and not entry.is_baseline:
        return parse_threshold(plan.default_threshold), "default"
    return OWN, "default"


def read_goal_for(entry: Entry, typed: str, plan: Plan) -> Goal:
    """Parse a typed threshold goal for one model."""
    favours_rare = distorts_priors(entry.recipe) and not plan.is_before_format_3
    has_probabilities = entry.summary.mean("log_loss") is not None
    is_rebalanced = favours_rare or "balance" in entry.recipe.params
    return parse_threshold(typed, not (has_probabilities and is_rebalanced))


def _least_cost(costs: tuple[float, float], is_baseline: bool) -> Goal:
    """Return the goal of the least cost.

    The baseline's probabilities are the class shares, so it has nothing to search.
    """
    return Goal("value", (costs[0] / sum(costs),)) if is_baseline else Goal("costs", costs)


def as_scored(folds: Folds, metric: Metric, plan: Plan, rows: Rows, is_baseline: bool) -> Folds:
    """Return the predictions that the leaderboard scores under a metric.

    They are the model's own decisions, except under `cost`, which has its own threshold.
    """
    if metric is not COST or not plan.costs:
        return folds
    return apply_goal(_least_cost(plan.costs, is_baseline), folds, plan, rows).folds


def apply_goal(goal: Goal, folds: Folds, plan: Plan, rows: Rows, code: int = 1) -> ThresholdedModel:
    """Choose a threshold for a goal, and apply it to the predictions with cross-fitting.

    `code` is the class that is flagged. Folds that the model has not finished play no part.
    """
    splits = [split for split in folds if split != HOLDOUT]
    own_decisions = {split: replace(fold, has_threshold=True) for split, fold in folds.items()}
    unchanged = ThresholdedModel(goal, None, own_decisions)
    on = None if goal == OWN or not splits else score_kind_of(concatenate(list(folds.values())))
    if on is None:
        return unchanged
    places, is_known = rows.places, np.zeros(len(rows.tested), bool)
    scores = np.zeros(len(rows.tested))
    for split in splits:
        scores[places[split]], is_known[places[split]] = getattr(folds[split], on)[:, code], True
    is_positive, weights = rows.target[rows.tested] == code, rows.weights_of(rows.tested) * is_known
    if not goal.is_searched:
        value, by_row = goal.values[0], np.full(len(scores), goal.values[0])
    elif has_both_classes(is_positive, weights):
        value = goal.find(is_positive, scores, weights, on)
        parts = _cross_fit_parts(plan, rows, is_positive, weights)
        by_row = cross_fit(goal, is_positive, scores, weights, on, parts)
    else:
        return unchanged
    thresholds = {split: by_row[places[split]] for split in splits}
    at_threshold = {
        split: apply_threshold(fold, Threshold(thresholds.get(split, value), on), code)
        for split, fold in folds.items()
    }
    return ThresholdedModel(goal, Threshold(value, on), at_threshold)


def _cross_fit_parts(
    plan: Plan, rows: Rows, is_positive: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each split, the mask of the rows that choose a threshold, and the rows it is for."""
    for split in rows.cross_fit(by_fold=plan.scheme.has_scorable_folds):
        may_choose = np.zeros(len(weights), bool)
        may_choose[split.train] = True
        if not has_both_classes(is_positive[split.train], weights[split.train]):  # as the first fold in time
            may_choose = ~np.isin(rows.tested, rows.tested[split.test])
        yield may_choose, split.test


def validate_threshold(
    model: ThresholdedModel, name: str, folds: Folds, rows: Rows, code: int = 1
) -> ThresholdedModel:
    """Return the model, unless it cannot have the threshold that the user asked of it by name."""
    goal, threshold = model.goal, model.threshold
    if goal == OWN:
        return model
    if threshold is None:
        raise SpotcheckError(
            f"{name} can have no threshold. That takes probabilities or decision scores, "
            "and tested rows of both classes."
        )
    if not goal.is_searched:
        check_range(threshold, name)
    if goal.kind == "precision":
        splits = [split for split in folds if split != HOLDOUT]
        tested = np.concatenate([rows.splits[split].test for split in splits])
        scores = np.concatenate([getattr(folds[split], threshold.on)[:, code] for split in splits])
        counts = ThresholdCounts.of(rows.target[tested] == code, scores, rows.weights_of(tested))
        best = counts.precision.max()
        if best < goal.values[0] - 1e-12:
            raise SpotcheckError(
                f"No threshold gives {name} a precision of {goal.values[0]:g}. The most is {best:.3f}."
            )
    return model


def describe_threshold(
    model: ThresholdedModel, origin: Origin, plan: Plan, rows: Rows
) -> WinnersThreshold | None:
    """Return a model's threshold with its precision, recall and cost, or None if it has none.

    Each row counts once, by its first fold, as in the confusion matrix.
    """
    if model.threshold is None:
        return None
    positions, first = np.unique(rows.tested, return_index=True)
    y_pred = np.concatenate([model.folds[split].values for split in range(len(rows.splits))])[first]
    y_true, weights = rows.target[positions], rows.weights_of(positions)
    code = 0 if model.goal == RARE_F1 and np.average(y_true, weights=weights) > 0.5 else 1
    costs = model.goal.values if model.goal.kind == "costs" else plan.costs
    rates = count_outcomes(y_true == code, y_pred == code, weights, costs if code == 1 else None)
    del rates["matrix"]
    return WinnersThreshold(
        model.threshold.value, model.threshold.on, model.goal.typed, origin, plan.labels[code], **rates
    )
