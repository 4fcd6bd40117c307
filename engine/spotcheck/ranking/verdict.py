"""The verdict of a stored run, under any metric, with no new fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from spotcheck.planning.plan import Plan, Rows
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.expected import Verdict, bias_before_race, expect
from spotcheck.ranking.rank import best_first, find_winner
from spotcheck.ranking.searched import lineages
from spotcheck.serialization import dump, load
from spotcheck.store.results import Entry, read_predictions
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

PREFIX = "verdict:"


def judge(file: RunFile, plan: Plan, rows: Rows, entries: Sequence[Entry], metric: Metric) -> Verdict:
    winner = find_winner(entries, metric, plan)
    if winner is None or not TASKS[plan.task].predicts:
        return Verdict()
    scored = best_first((entry for entry in entries if entry.place != "probe"), metric)
    # The order of adding, so that a tied draw does not go to the model that is best on all rows.
    scored.sort(key=lambda entry: entry.id)
    tried = [entry for entry in scored if not entry.is_baseline]
    dropped = [entry for entry in entries if entry.cause == "race" and metric.name in entry.standing.scores]

    def stored(chosen: list[Entry]) -> Iterator[Folds]:
        """One at a time, since a large table's would not all fit in memory."""
        return (read_predictions(file, entry.id) for entry in chosen)

    least_bias = bias_before_race(plan, rows, metric, stored(tried + dropped)) if dropped else 0.0
    if plan.scheme.pooled:
        baselines = [_constant_guess(plan, rows)]
    else:
        baselines = [read_predictions(file, entry.id) for entry in scored if entry.is_baseline]
    mean = winner.standing.mean(metric.name) or 0.0
    favourite = tried.index(winner) if winner.wins_ties and metric.name == plan.metric else None
    bootstrap = Bootstrap(plan, rows)
    return expect(bootstrap, metric, mean, stored(tried), baselines, least_bias, lineages(tried), favourite)


def _constant_guess(plan: Plan, rows: Rows) -> Folds:
    """With tiny folds the fitted baseline is worse than chance: leaving a row out tilts it the other way."""
    truth = rows.target[np.concatenate([split.test for split in rows.splits])]
    guess, classes = TASKS[plan.task].guess, len(plan.labels)
    return {number: guess(truth, len(split.test), classes) for number, split in enumerate(rows.splits)}


def write_verdict(file: RunFile, metric: str, verdict: Verdict) -> None:
    file.set(PREFIX + metric, dump(verdict))


def read_verdict(file: RunFile, metric: str) -> Verdict | None:
    stored = file.get(PREFIX + metric)
    return stored and load(Verdict, stored)


def forget_verdicts(file: RunFile) -> None:
    file.forget(PREFIX)
