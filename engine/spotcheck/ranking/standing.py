"""A candidate's folds, summed up for the cache that viewers read."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.store.results import HOLDOUT, Fold, FoldResult, Standing
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.prediction import concatenate
from spotcheck.tasks.registry import TASKS

DRAWS_KEPT = 200
MOST_WARNINGS = 10


def suitable_metrics(plan: Plan, target: np.ndarray) -> tuple[Metric, ...]:
    """Those that the target and the splits allow, the plan's own among them."""
    task = TASKS[plan.task]
    by_name = {metric.name: metric for metric in (*task.metrics, task.metric(plan.metric))}
    return tuple(
        metric
        for metric in by_name.values()
        if metric.refusal(target) is None and not (plan.scheme.pooled and metric.ranks_rows)
    )


def needs_draws(plan: Plan) -> bool:
    """Whether ties and boxes must come from a bootstrap over rows, since folds give no spread."""
    return plan.scheme.pooled or plan.scheme.count == 1


def summarize(results: Mapping[Fold, FoldResult], plan: Plan, before: Standing) -> Standing:
    by_split = [results.get(Fold(split)) for split in range(plan.scheme.count)]
    done = [result for result in by_split if result]
    holdout = results[Fold(HOLDOUT)].scores if Fold(HOLDOUT) in results else {}
    if not done:
        return Standing(holdout=holdout)
    names = [name for name in done[0].scores if all(name in result.scores for result in done)]
    warnings = Counter(text for result in done for text in result.warnings)
    return Standing(
        scores={name: [result.scores[name] if result else None for result in by_split] for name in names},
        pooled=before.pooled,
        draws=before.draws,
        holdout=holdout,
        folds_done=len(done),
        fit_seconds=sum(result.fit_seconds for result in done) / len(done),
        predict_seconds=sum(result.predict_seconds for result in done) / len(done),
        warnings=[
            f"{text} ({count} of {len(done)} folds)" for text, count in warnings.most_common(MOST_WARNINGS)
        ],
    )


def add_row_statistics(
    standing: Standing, metrics: Sequence[Metric], folds: Folds, truth: np.ndarray, bootstrap: Bootstrap
) -> None:
    """Pooled scores and draws, for a finished candidate. `truth` joins the splits' test rows."""
    plan = bootstrap.plan
    whole = concatenate([folds[split] for split in range(plan.scheme.count)])
    scores = TASKS[plan.task].score(metrics, truth, whole, len(plan.labels))
    if plan.scheme.pooled:
        standing.pooled = (
            standing.pooled | scores | TASKS[plan.task].score_targets(plan.outputs, truth, whole)
        )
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
            standing.draws[metric.name] = [None if np.isnan(draw) else float(f"{draw:.7g}") for draw in draws]
