"""A candidate's folds, summarized under each metric for the cache that viewers read."""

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


def suitable_metrics(plan: Plan, rows: Rows) -> tuple[Metric, ...]:
    """Those that the target and the splits allow, the plan's own among them."""
    task = TASKS[plan.task]
    by_name = {metric.name: metric for metric in (*task.metrics, task.metric(plan.metric))}
    return tuple(metric for metric in by_name.values() if not why_not_scored(metric, plan, rows))


def why_not_scored(metric: Metric, plan: Plan, rows: Rows) -> str | None:
    return plan.why_not_scored(metric) or metric.refusal(
        rows.target[np.append(rows.tested, rows.splits[0].train)]
    )


def summarize(results: Mapping[Fold, FoldResult], plan: Plan, before: ScoreSummary) -> ScoreSummary:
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


def add_row_statistics(
    summary: ScoreSummary, metrics: Sequence[Metric], folds: Folds, bootstrap: Bootstrap
) -> None:
    """Pooled scores and draws for a finished candidate, where its folds cannot be scored one by one."""
    plan, rows = bootstrap.plan, bootstrap.rows
    if plan.scheme.has_scorable_folds:
        return
    whole = join_folds(folds, rows)
    scores = plan.score(metrics, rows, rows.tested, whole)
    if plan.scheme.pooled:
        summary.pooled = summary.pooled | scores | plan.score_targets(rows, rows.tested, whole)
    restricted = bootstrap.restrict(folds)
    for metric in metrics:
        score = scores.get(metric.name)
        if score is not None:
            draws = bootstrap.score(metric, restricted, bootstrap.drawn[:DRAWS_KEPT])
            if bootstrap.narrowing < 1:
                draws = (
                    score
                    + (draws - bootstrap.score(metric, restricted, bootstrap.once)) * bootstrap.narrowing
                )
            summary.draws[metric.name] = [None if np.isnan(draw) else float(f"{draw:.7g}") for draw in draws]


def score_each_fold(folds: Folds, metric: Metric, bootstrap: Bootstrap) -> list[float | None]:
    plan, rows = bootstrap.plan, bootstrap.rows
    return [
        plan.score([metric], rows, split.test, folds[number]).get(metric.name)
        for number, split in enumerate(rows.splits)
    ]


def add_metric_scores(entry: Entry, metric: Metric, folds: Folds, bootstrap: Bootstrap) -> None:
    """From stored predictions."""
    plan, rows, summary = bootstrap.plan, bootstrap.rows, entry.summary
    folds = as_scored(folds, metric, plan, rows, entry.is_baseline)
    summary.scores[metric.name] = score_each_fold(folds, metric, bootstrap)
    if rows.holdout and HOLDOUT in folds:
        summary.holdout |= plan.score([metric], rows, rows.holdout.test, folds[HOLDOUT])
    add_row_statistics(summary, [metric], folds, bootstrap)
