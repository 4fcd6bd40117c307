"""What a run's stored predictions come to: the score to expect, and whether the holdout bears it out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.interval import is_beyond_noise
from spotcheck.ranking.leaderboard import Interval
from spotcheck.ranking.rank import best_first, find_winner
from spotcheck.ranking.selection_bias import ExpectedScore, Winner, bias_before_race, expect, lineages
from spotcheck.ranking.threshold import as_scored
from spotcheck.resampling.resampling import Rows
from spotcheck.serialization import dump, load
from spotcheck.store.results import HOLDOUT, Entry, read_predictions
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Metric, Prediction, concatenate
from spotcheck.tasks.registry import TASKS

PREFIX = "verdict:"
LEARNING_CURVE_SLOPE = 0.25  # typical of regression, with the error and the rows on log scales
ROWS_OF_FULL_SLOPE = 2_000  # beyond them the curve flattens, since more of the error left is noise


def compute_expected_score(
    file: RunFile, plan: Plan, rows: Rows, entries: Sequence[Entry], metric: Metric
) -> ExpectedScore:
    winner = find_winner(entries, metric, plan)
    if winner is None or not TASKS[plan.task].predicts:
        return ExpectedScore()
    scored = best_first((entry for entry in entries if entry.place != "probe"), metric)
    # The order of adding, so that a tied draw does not go to the model that is best on all rows.
    scored.sort(key=lambda entry: entry.id)
    tried = [entry for entry in scored if not entry.is_baseline]
    dropped = [entry for entry in entries if entry.cause == "race" and metric.name in entry.summary.scores]

    def stored(chosen: list[Entry]) -> Iterator[Folds]:
        """One at a time, since a large table's would not all fit in memory."""
        return (as_scored(read_predictions(file, e.id), metric, plan, rows, e.is_baseline) for e in chosen)

    least_bias = bias_before_race(plan, rows, metric, stored(tried + dropped)) if dropped else 0.0
    if plan.scheme.pooled and not plan.horizon:
        baselines = [as_scored(_constant_guess(plan, rows), metric, plan, rows, is_baseline=True)]
    else:
        baselines = list(stored([entry for entry in scored if entry.is_baseline]))
    bootstrap, [folds] = Bootstrap(plan, rows), stored([winner])
    mean = winner.summary.mean(metric.name) or 0.0
    as_one = bootstrap.corrects_for_fold_size(metric) and _of_final_model(
        folds, baselines, metric, plan, rows
    )
    score, gain = as_one or (mean, 0.0)
    wins_ties = winner.wins_ties and metric.name == plan.metric
    own = Winner(score, tried.index(winner), wins_ties, gain, _error_between_folds(winner, metric, bootstrap))
    verdict = expect(bootstrap, metric, own, stored(tried), baselines, least_bias, lineages(tried))
    if (expected := verdict.expected) and not metric.greater_is_better and expected.score < mean:
        verdict = replace(verdict, expected=Interval(mean, expected.low, max(expected.high, mean)))
    if verdict.expected and HOLDOUT in folds:
        return replace(
            verdict, holdout_disagrees=_disagrees(folds[HOLDOUT], verdict.expected, metric, plan, rows)
        )
    return verdict


def expected_alone(
    entry: Entry, folds: Folds, metric: Metric, bootstrap: Bootstrap, bias: float
) -> Interval | None:
    """For a model other than the winner, or for predictions at a threshold."""
    score = float(bootstrap.score(metric, bootstrap.restrict(folds), bootstrap.once)[0])
    own = Winner(score, least_error=_error_between_folds(entry, metric, bootstrap))
    return expect(bootstrap, metric, own, [folds], [], bias).expected


def _error_between_folds(winner: Entry, metric: Metric, bootstrap: Bootstrap) -> float:
    """Periods or sites differ from each other in ways that no draw within them shows."""
    by_fold = winner.summary.scores.get(metric.name, ())  # pooled folds have none for a further metric
    scores, scheme = [score for score in by_fold if score is not None], bootstrap.plan.scheme
    if bootstrap.are_folds_random or not scheme.has_scorable_folds or len(scores) < 2:
        return 0.0
    return float(np.std(scores, ddof=1) / np.sqrt(scheme.folds))


def _of_final_model(
    winner: Folds, baselines: Sequence[Folds], metric: Metric, plan: Plan, rows: Rows
) -> tuple[float, float] | None:
    """The winner's score on all rows at once, and its gain from learning on more rows than a fold has."""

    def pooled(folds: Folds) -> float | None:
        whole = concatenate([folds[split] for split in range(len(rows.splits))])
        return plan.score([metric], rows, rows.tested, whole)[metric.name]

    if (score := pooled(winner)) is None:
        return None
    # There is little to gain near a perfect score, and nothing where the columns say nothing.
    leads = [metric.sign * (score - other) for other in map(pooled, baselines) if other is not None]
    room = min(abs(metric.bounds[metric.greater_is_better] - score), min(leads, default=0.0))
    slope = LEARNING_CURVE_SLOPE * min(1, ROWS_OF_FULL_SLOPE / plan.rows) ** 0.25
    return score, float(slope * np.log1p(plan.scheme.test_over_train) * max(room, 0.0))


def _disagrees(holdout: Prediction, expected: Interval, metric: Metric, plan: Plan, rows: Rows) -> bool:
    assert rows.holdout is not None
    score = plan.score([metric], rows, rows.holdout.test, holdout).get(metric.name)
    if score is None:
        return False
    bootstrap = Bootstrap(plan, replace(rows, splits=(rows.holdout,)))
    draws = bootstrap.score(metric, bootstrap.restrict({0: holdout}), bootstrap.drawn)
    share = len(rows.holdout.test) / len(np.unique(rows.tested))
    return is_beyond_noise(score, float(np.nanstd(draws)) * bootstrap.narrowing, share, expected, metric)


def _constant_guess(plan: Plan, rows: Rows) -> Folds:
    """With tiny folds the fitted baseline is worse than chance: leaving a row out tilts it the other way."""
    y_true, weights = rows.target[rows.tested], rows.weights_of(rows.tested)
    guess, n_classes = TASKS[plan.task].guess, len(plan.labels)
    return {
        number: guess(y_true, weights, len(split.test), n_classes) for number, split in enumerate(rows.splits)
    }


def write_expected_score(file: RunFile, metric: str, verdict: ExpectedScore) -> None:
    file.set(PREFIX + metric, dump(verdict))


def read_expected_score(file: RunFile, metric: str) -> ExpectedScore | None:
    stored = file.get(PREFIX + metric)
    return stored and load(ExpectedScore, stored)


def forget_expected_scores(file: RunFile) -> None:
    file.forget(PREFIX)
