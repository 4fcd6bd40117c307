"""Scores under a metric that the run did not cache, such as F-beta for any beta."""

from collections.abc import Iterable

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan, Rows
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.standing import add_row_statistics, needs_draws
from spotcheck.store.results import HOLDOUT, Entry, read_predictions
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS


def rescore(file: RunFile, plan: Plan, rows: Rows, entries: Iterable[Entry], metric: Metric) -> None:
    """Adds the metric to each entry's standing, in memory."""
    task, classes = TASKS[plan.task], len(plan.labels)
    truth = rows.target[np.concatenate([split.test for split in rows.splits])]
    if cause := metric.refusal(np.concatenate([truth, rows.target[rows.splits[0].train]])):
        raise SpotcheckError(f"This run has no {metric.name}: {cause}.")
    if plan.scheme.pooled and metric.ranks_rows:
        raise SpotcheckError(
            f"This run has no {metric.name}: its folds are too small, and it cannot be pooled."
        )
    bootstrap = Bootstrap(plan, rows) if needs_draws(plan) else None
    for entry in entries:
        folds = read_predictions(file, entry.id)
        entry.standing.scores[metric.name] = [
            task.score([metric], rows.target[split.test], folds[number], classes).get(metric.name)
            for number, split in enumerate(rows.splits)
        ]
        if rows.holdout and HOLDOUT in folds:
            entry.standing.holdout |= task.score(
                [metric], rows.target[rows.holdout.test], folds[HOLDOUT], classes
            )
        if bootstrap:
            add_row_statistics(entry.standing, [metric], folds, truth, bootstrap)
