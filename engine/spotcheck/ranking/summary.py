"""Summaries of a candidate's folds under each metric, which are cached for the leaderboard."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds, join_folds
from spotcheck.ranking.threshold import as_scored
from spotcheck.resampling.resampling import Rows
from spotcheck.store.results import HOLDOUT, Entry, Fold, FoldResult, ScoreSummary
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

DRAWS_KEPT = 200
MAX_WARNINGS = 10


def applicable_metrics(plan: Plan, rows: Rows) -> tuple[Metric, ...]:
    """Return the metrics that the target and the splits allow, including the plan's own."""
    task = TASKS[plan.task]
    by_name = {metric.name: metric for metric in (*task.metrics, task.metric(plan.metric))}
    return tuple(metric for metric in by_name.values() if not why_not_scored(metric, plan, rows))


def why_not_scored(metric: Metric, plan: Plan, rows: Rows) -> str | None:
    """Return why the plan or the target's values rule a metric out, or None if they do not."""
    positions = np.append(rows.tested, rows.splits[0].train)
    return plan.why_not_scored(metric) or metric.refusal(rows.target[positions])


def summarize(results: Mapping[Fold, FoldResult], plan: Plan, before: ScoreSummary) -> ScoreSummary:
    """Summarize a candidate's finished folds, keeping the pooled scores and draws of `before`."""
    by_split = [results.get(Fold(split)) for split in range(plan.scheme.count)]
    done = [result for result in by_split if result]
    holdout = results[Fold(HOLDOUT)].scores if Fold(HOLDOUT) in results else {}
    if not done:
        return ScoreSummary(holdout=holdout)
    names = [name for name in done[0].scores if all(name in result.scores for result in done)]
    warnings = Counter(text for result in done for text in result.warnings)
    rounds = [result.rounds for result in done if result.rounds]
    return ScoreSummary(
        scores={name: [result.scores[name] if result else None for result in by_split] for name in names},
        pooled=before.pooled,
        draws=before.draws,
        holdout=holdout,
        folds_done=len(done),
        fit_seconds=sum(result.fit_seconds for result in done) / len(done),
        predict_seconds=sum(result.predict_seconds for result in done) / len(done),
        warnings=[
            f"{text} ({count} of {len(done)} folds)" for text, count in warnings.most_common(MAX_WARNINGS)
        ],
        rounds=round(np.median(rounds)) if rounds else None,
    )


def add_bootstrap_scores(
    summary: ScoreSummary, metrics: Sequence[Metric], folds: Folds, bootstrap: Bootstrap
) -> None:
    """Add pooled scores and draws for a finished candidate, if its folds cannot be scored one by one."""
    plan, rows = bootstrap.plan, bootstrap.rows
    if plan.scheme.has_scorable_folds:
        return
    pooled = join_folds(folds, rows)
    scores = plan.score(metrics, rows, rows.tested, pooled)
    if plan.scheme.pooled:
        summary.pooled = summary.pooled | scores | plan.score_targets(rows, rows.tested, pooled)
    restricted = bootstrap.restrict(folds)
    for metric in metrics:
        score = scores.get(metric.name)
        if score is not None:
            draws = bootstrap.score(metric, restricted, bootstrap.drawn[:DRAWS_KEPT])
            if bootstrap.narrowing < 1:
                sample_score = bootstrap.score(metric, restricted, bootstrap.once)
                draws = score + (draws - sample_score) * bootstrap.narrowing
            summary.draws[metric.name] = [None if np.isnan(draw) else float(f"{draw:.7g}") for draw in draws]


def score_each_fold(folds: Folds, metric: Metric, bootstrap: Bootstrap) -> list[float | None]:
    plan, rows = bootstrap.plan, bootstrap.rows
    return [
        plan.score([metric], rows, split.test, folds[number]).get(metric.name)
        for number, split in enumerate(rows.splits)
    ]


def add_metric_scores(entry: Entry, metric: Metric, folds: Folds, bootstrap: Bootstrap) -> None:
    """Add another metric's scores to an entry's summary, from its stored predictions."""
    plan, rows, summary = bootstrap.plan, bootstrap.rows, entry.summary
    folds = as_scored(folds, metric, plan, rows, entry.is_baseline)
    summary.scores[metric.name] = score_each_fold(folds, metric, bootstrap)
    if rows.holdout and HOLDOUT in folds:
        summary.holdout |= plan.score([metric], rows, rows.holdout.test, folds[HOLDOUT])
    add_bootstrap_scores(summary, [metric], folds, bootstrap)
