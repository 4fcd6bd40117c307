"""A candidate's folds, summarized under each metric for the cache that viewers read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.resampling.resampling import Rows
from spotcheck.store.results import HOLDOUT, Entry, Fold, FoldResult, ScoreSummary, read_predictions
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Metric, concatenate
from spotcheck.tasks.registry import TASKS

DRAWS_KEPT = 200
MAX_WARNINGS = 10


def suitable_metrics(plan: Plan, target: np.ndarray) -> tuple[Metric, ...]:
    """Those that the target and the splits allow, the plan's own among them."""
    task = TASKS[plan.task]
    by_name = {metric.name: metric for metric in (*task.metrics, task.metric(plan.metric))}
    return tuple(
        metric
        for metric in by_name.values()
        if metric.refusal(target) is None and not (plan.scheme.pooled and metric.ranks_rows)
    )


def summarize(results: Mapping[Fold, FoldResult], plan: Plan, before: ScoreSummary) -> ScoreSummary:
    by_split = [results.get(Fold(split)) for split in range(plan.scheme.count)]
    done = [result for result in by_split if result]
    holdout = results[Fold(HOLDOUT)].scores if Fold(HOLDOUT) in results else {}
    if not done:
        return ScoreSummary(holdout=holdout)
    names = [name for name in done[0].scores if all(name in result.scores for result in done)]
    warnings = Counter(text for result in done for text in result.warnings)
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
    )


def add_row_statistics(
    summary: ScoreSummary, metrics: Sequence[Metric], folds: Folds, y_true: np.ndarray, bootstrap: Bootstrap
) -> None:
    """Pooled scores and draws, for a finished candidate. `y_true` joins the splits' test rows."""
    plan = bootstrap.plan
    whole = concatenate([folds[split] for split in range(plan.scheme.count)])
    scores = TASKS[plan.task].score(metrics, y_true, whole, len(plan.labels))
    if plan.scheme.pooled:
        summary.pooled = summary.pooled | scores | TASKS[plan.task].score_targets(plan.outputs, y_true, whole)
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


def rescore(file: RunFile, plan: Plan, rows: Rows, entries: Iterable[Entry], metric: Metric) -> None:
    """Adds the metric to each entry's standing, in memory."""
    task, n_classes = TASKS[plan.task], len(plan.labels)
    y_true = rows.target[rows.tested]
    if cause := metric.refusal(np.concatenate([y_true, rows.target[rows.splits[0].train]])):
        raise SpotcheckError(f"This run has no {metric.name}: {cause}.")
    if plan.scheme.pooled and metric.ranks_rows:
        raise SpotcheckError(
            f"This run has no {metric.name}: its folds are too small, and it cannot be pooled."
        )
    bootstrap = Bootstrap(plan, rows) if not plan.scheme.has_scorable_folds else None
    for entry in entries:
        folds = read_predictions(file, entry.id)
        entry.summary.scores[metric.name] = [
            task.score([metric], rows.target[split.test], folds[number], n_classes).get(metric.name)
            for number, split in enumerate(rows.splits)
        ]
        if rows.holdout and HOLDOUT in folds:
            entry.summary.holdout |= task.score(
                [metric], rows.target[rows.holdout.test], folds[HOLDOUT], n_classes
            )
        if bootstrap:
            add_row_statistics(entry.summary, [metric], folds, y_true, bootstrap)
