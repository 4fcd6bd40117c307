"""The expected score of a run from its stored predictions, and whether the holdout agrees with it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds, join_folds
from spotcheck.ranking.interval import Z, differs_significantly
from spotcheck.ranking.leaderboard import Interval
from spotcheck.ranking.rank import find_winner, sort_by_score
from spotcheck.ranking.selection_bias import (
    FOLDS_BEFORE_RACE,
    ExpectedScore,
    Winner,
    bias_before_race,
    expect,
    lineages,
)
from spotcheck.ranking.summary import score_each_fold
from spotcheck.ranking.tail import loss_from_unseen_tail
from spotcheck.ranking.threshold import as_scored
from spotcheck.resampling.resampling import Rows
from spotcheck.serialization import dump, load
from spotcheck.store.results import HOLDOUT, Entry, read_predictions
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import UP_TO_ONE, Metric, Prediction, over_folds
from spotcheck.tasks.registry import TASKS

PREFIX = "verdict:"
LEARNING_CURVE_SLOPE = 0.25  # a typical one, with the error and the rows on log scales
ROWS_OF_FULL_SLOPE = 2_000  # beyond them the curve flattens, since more of the error left is noise


def compute_expected_score(
    file: RunFile, plan: Plan, rows: Rows, entries: Sequence[Entry], metric: Metric, suspects: dict | None
) -> ExpectedScore:
    """Compute the winner's expected score, and those that are shown beside it.

    `suspects` names the `model` that was scored again without the suspected leaks, and that `probe`.
    """
    winner = find_winner(entries, metric, plan)
    if winner is None or not TASKS[plan.task].predicts:
        return ExpectedScore()
    ranked = sort_by_score((entry for entry in entries if entry.place != "probe"), metric)
    # The order of adding, so that a tied draw does not go to the model that is best on all rows.
    tried = sorted((entry for entry in ranked if not entry.is_baseline), key=lambda entry: entry.id)
    dropped = [entry for entry in entries if entry.cause == "race" and metric.name in entry.summary.scores]

    def load_folds(chosen: Iterable[Entry]) -> Iterator[Folds]:
        """Load one model's predictions at a time, since a large table's would not all fit in memory."""
        return (as_scored(read_predictions(file, e.id), metric, plan, rows, e.is_baseline) for e in chosen)

    bootstrap, [folds] = Bootstrap(plan, rows), load_folds([winner])
    fitted = list(load_folds(entry for entry in ranked if entry.is_baseline))
    baselines = fitted
    if plan.scheme.pooled and TASKS[plan.task].has_constant_baseline:
        baselines = [as_scored(_constant_baseline(plan, rows), metric, plan, rows, is_baseline=True)]
    uncorrected = _before_correction(folds, baselines, metric, bootstrap)
    wins_ties = winner.wins_ties and metric.name == plan.metric
    uncorrected = replace(uncorrected, place=tried.index(winner), wins_ties=wins_ties)
    bias = 0.0
    if dropped:
        shared = min(FOLDS_BEFORE_RACE, *(entry.raced_to or FOLDS_BEFORE_RACE for entry in dropped))
        bias = bias_before_race(plan, rows, metric, load_folds(tried), load_folds(dropped), shared)
    result = expect(bootstrap, metric, uncorrected, load_folds(tried), baselines, bias, lineages(tried))
    if (expected := _adjust(result.expected, folds, metric, bootstrap)) is None:
        return replace(result, expected=None)
    probe = suspects["probe"] if suspects and suspects["model"] == winner.name else None
    probes = load_folds(sort_by_score((entry for entry in entries if entry.name == probe), metric))
    return replace(
        result,
        expected=expected,
        holdout_disagrees=HOLDOUT in folds and _disagrees(folds[HOLDOUT], expected, metric, plan, rows),
        baseline=next((expected_without_selection(each, metric, bootstrap) for each in fitted), None),
        without_suspects=next(
            (expected_without_selection(each, metric, bootstrap, baselines) for each in probes), None
        ),
        pooled=uncorrected.score
        if bootstrap.corrects_for_fold_size(metric) and not plan.scheme.pooled
        else None,
    )


def expected_without_selection(
    folds: Folds, metric: Metric, bootstrap: Bootstrap, baselines: Sequence[Folds] = (), bias: float = 0.0
) -> Interval | None:
    """Return the score to expect of predictions that were not picked from among others, less any `bias`."""
    uncorrected = _before_correction(folds, baselines, metric, bootstrap)
    interval = expect(bootstrap, metric, uncorrected, [folds], [], bias).expected
    return _adjust(interval, folds, metric, bootstrap)


def comparable_score(folds: Folds, metric: Metric, bootstrap: Bootstrap) -> float | None:
    """Return the score of out-of-fold predictions in the form that compares with one on a table of new rows.

    That is the leaderboard's, except for a metric that the small size of a fold would bias.
    """
    if bootstrap.corrects_for_fold_size(metric):
        return _pooled_score(folds, metric, bootstrap)
    return _leaderboard_score(folds, metric, bootstrap)


def _before_correction(
    folds: Folds, baselines: Sequence[Folds], metric: Metric, bootstrap: Bootstrap
) -> Winner:
    """Return the score, the gain of a final model that has more rows than a fold, and the least error."""
    plan, score = bootstrap.plan, comparable_score(folds, metric, bootstrap) or 0.0
    if bootstrap.are_folds_random:
        # There is little to gain near a perfect score, and nothing where the features have no signal.
        others = (comparable_score(each, metric, bootstrap) for each in baselines)
        lead = min((metric.sign * (score - other) for other in others if other is not None), default=0.0)
        headroom = min(abs(metric.bounds[metric.greater_is_better] - score), lead)
        slope = LEARNING_CURVE_SLOPE * min(1, ROWS_OF_FULL_SLOPE / plan.rows) ** 0.25
        return Winner(score, gain=float(slope * np.log1p(plan.scheme.test_over_train) * max(headroom, 0.0)))
    if not plan.scheme.has_scorable_folds:
        return Winner(score)
    # Periods or sites differ from each other in ways that no draw within them shows.
    scores = [each for each in score_each_fold(folds, metric, bootstrap) if each is not None]
    spread = float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0
    return Winner(score, least_error=spread / np.sqrt(plan.scheme.folds))


def _adjust(interval: Interval | None, folds: Folds, metric: Metric, bootstrap: Bootstrap) -> Interval | None:
    """Keep the score from beating the leaderboard's, and let the interval allow for rare large losses."""
    # The largest error grows with the rows, so it has no expected value.
    if interval is None or metric.name == "max_error":
        return None
    plan, rows, sign = bootstrap.plan, bootstrap.rows, metric.sign
    score = interval.score
    worst, best = (interval.low, interval.high) if sign > 0 else (interval.high, interval.low)
    ranked = _leaderboard_score(folds, metric, bootstrap)
    if ranked is not None and metric.bounds != UP_TO_ONE and sign * score > sign * ranked:
        score, worst = ranked, sign * min(sign * worst, sign * ranked)
    has_tail = plan.task_public_name == "regression" or (rows.target.ndim == 1 and metric.row_loss)
    if has_tail and bootstrap.are_folds_random:
        outcome = plan.outcome(rows, rows.tested, join_folds(folds, rows))
        tail_loss = loss_from_unseen_tail(metric, outcome, len(np.unique(rows.tested)))
        worst = score - sign * math.hypot(score - worst, tail_loss)
    if TASKS[plan.task].expects_one_fold and plan.scheme.has_scorable_folds:
        return _for_one_fold(score, [worst, best], score_each_fold(folds, metric, bootstrap), metric)
    return Interval(score, *sorted((worst, best)))


def _for_one_fold(
    score: float, ends: list[float], by_fold: Sequence[float | None], metric: Metric
) -> Interval:
    """Widen an interval to hold the score of one more fold, which may be like any of those before."""
    scores = np.array([each for each in by_fold if each is not None])
    ends = [*ends, *scores]
    if len(scores) > 1 and not metric.greater_is_better and scores.min() > 0:
        logs = np.log(scores)
        ends += [*np.exp(logs.mean() + np.array([-Z, Z]) * logs.std(ddof=1) * np.sqrt(1 + 1 / len(logs)))]
    return Interval(score, float(min(ends)), float(max(ends)))


def _pooled_score(folds: Folds, metric: Metric, bootstrap: Bootstrap) -> float | None:
    rows = bootstrap.rows
    return bootstrap.plan.score([metric], rows, rows.tested, join_folds(folds, rows)).get(metric.name)


def _leaderboard_score(folds: Folds, metric: Metric, bootstrap: Bootstrap) -> float | None:
    if bootstrap.plan.scheme.pooled:
        return _pooled_score(folds, metric, bootstrap)
    return over_folds(metric.name, score_each_fold(folds, metric, bootstrap))


def _disagrees(holdout: Prediction, expected: Interval, metric: Metric, plan: Plan, rows: Rows) -> bool:
    """Return whether the holdout's score differs from the expected one by more than noise."""
    assert rows.holdout is not None
    score = plan.score([metric], rows, rows.holdout.test, holdout).get(metric.name)
    if score is None:
        return False
    bootstrap = Bootstrap(plan, replace(rows, splits=(rows.holdout,)))
    draws = bootstrap.score(metric, bootstrap.restrict({0: holdout}), bootstrap.drawn)
    share = len(rows.holdout.test) / rows_behind_expected(plan, rows)
    return differs_significantly(
        score, float(np.nanstd(draws)) * bootstrap.narrowing, share, expected, metric
    )


def rows_behind_expected(plan: Plan, rows: Rows) -> int:
    """Return the number of rows whose score the range of the expected one is for."""
    return len(np.unique(rows.tested)) // (plan.scheme.folds if TASKS[plan.task].expects_one_fold else 1)


def _constant_baseline(plan: Plan, rows: Rows) -> Folds:
    """Return the predictions of one constant baseline for all folds.

    With tiny folds the fitted baseline is worse than chance: leaving a row out tilts it the other way.
    """
    y_true, weights = rows.target[rows.tested], rows.weights_of(rows.tested)
    guess, n_classes = TASKS[plan.task].baseline_prediction, len(plan.labels)
    return {
        number: guess(y_true, weights, len(split.test), n_classes) for number, split in enumerate(rows.splits)
    }


def write_expected_score(file: RunFile, metric: str, expected: ExpectedScore) -> None:
    file.set(PREFIX + metric, dump(expected))


def read_expected_score(file: RunFile, metric: str) -> ExpectedScore | None:
    stored = file.get(PREFIX + metric)
    return stored and load(ExpectedScore, stored)


def forget_expected_scores(file: RunFile) -> None:
    file.forget(PREFIX)
