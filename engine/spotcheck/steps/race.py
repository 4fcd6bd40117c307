"""Dropping candidates that are clearly behind (Kuhn, 2014). A decision at fold k reads folds 1 to k alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from spotcheck.execution.fitter import Fitter, Work
from spotcheck.planning.plan import Plan
from spotcheck.ranking.expected import FOLDS_BEFORE_RACE
from spotcheck.ranking.rank import CONFIDENCE, paired_differences
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

FIRST_CHECK = FOLDS_BEFORE_RACE
MIN_ROWS = 200
FAMILIES_KEPT = 10
MAX_POOLED_DEGREES_OF_FREEDOM = 20

Scores = Mapping[Entry, Sequence[float | None]]


def can_race(plan: Plan) -> bool:
    """Early time folds train on few rows, which favours simple models."""
    scheme = plan.scheme
    if not TASKS[plan.task].predicts:
        return False
    return plan.rows >= MIN_ROWS and scheme.count > FIRST_CHECK and not (scheme.pooled or plan.time_ordered)


def checkpoints(folds: int) -> list[int]:
    points = [FIRST_CHECK]
    while (following := max(points[-1] + 1, round(points[-1] * 1.25))) < folds - 1:
        points.append(following)
    return points


def run_race(
    fitter: Fitter, batch: Sequence[Entry], finished: Sequence[Entry], spare: Sequence[Work]
) -> None:
    """Fit a batch fold by fold. `finished` are its rivals from before."""
    ledger, alive = fitter.ledger, list(batch)
    sizes = Counter(entry.recipe.family for entry in (*batch, *finished))
    unopposed = [entry for entry in batch if sizes[entry.recipe.family] == 1 and len(sizes) <= FAMILIES_KEPT]
    with ledger.holding_back(set(batch) - set(unopposed)):
        for point in checkpoints(len(ledger.folds)):
            folds = ledger.folds[:point]
            # Workers with nothing surer to do run ahead.
            ahead = (work for fold in ledger.folds[point:] for work in fitter.work(alive, [fold]))
            tentative = (replace(work, is_tentative=True) for work in ahead)
            fitter.fit(fitter.work(alive, folds), chain(fitter.work(unopposed), spare, tentative))
            alive = _drop_losers(fitter, alive, finished, point)
    fitter.fit(fitter.work(alive), spare)


def _drop_losers(fitter: Fitter, alive: list[Entry], finished: Sequence[Entry], point: int) -> list[Entry]:
    ledger, folds = fitter.ledger, fitter.ledger.folds[:point]
    found = {entry: ledger.scores(entry, folds) for entry in (*finished, *alive)}
    scores = {
        entry: values for entry, values in found.items() if values and any(v is not None for v in values)
    }
    behind = find_behind(scores, ledger.metric)
    # One that lacks the metric cannot be judged, and runs on.
    alive = [entry for entry in alive if entry in scores or entry.is_open]
    for unit in fitter.pace.units(alive):
        still_paid_for = max((fitter.pace.estimate(e) for e in unit if e not in behind), default=0.0)
        for entry in unit:
            if fitter.pace.estimate(entry) > still_paid_for:
                alive.remove(entry)
                entry.raced_to = point
                ledger.end(entry, "dropped", "race", f"after fold {point}: {behind[entry]}")
    return alive


def find_behind(scores: Scores, metric: Metric) -> dict[Entry, str]:
    """Who is clearly behind, and why."""

    def place(entry: Entry) -> tuple[float, int]:
        return -metric.sign * float(np.nanmean(np.array(scores[entry], dtype=float))), entry.id

    families: dict[str, list[Entry]] = {}
    for entry in sorted(scores, key=place):
        families.setdefault(entry.recipe.family, []).append(entry)
    behind = {
        entry: f"clearly behind {leader.name}"
        for leader, *others in families.values()
        for entry in _losers(leader, others, scores, metric)
    }
    if len(families) > FAMILIES_KEPT:
        tenth, *lower = [members[0] for members in families.values()][FAMILIES_KEPT - 1 :]
        for leader in _losers(tenth, lower, scores, metric):
            behind |= dict.fromkeys(families[leader.recipe.family], "clearly out of the top ten")
    return behind


def _losers(leader: Entry, others: Sequence[Entry], scores: Scores, metric: Metric) -> list[Entry]:
    """A one-sided paired t-test of each against the leader."""
    from scipy.special import stdtr

    paired = {entry: paired_differences(scores[leader], scores[entry], metric.sign) for entry in others}
    differences = {entry: difference for entry, difference in paired.items() if len(difference) > 1}
    if not differences:
        return []
    counts = np.array([len(difference) for difference in differences.values()])
    variances = np.array([difference.var(ddof=1) for difference in differences.values()])
    # A few folds say little about a variance, so each borrows from the others'. Errors differ too
    # widely in size for that.
    borrowed = np.minimum(
        (counts - 1) * (len(differences) - 1), MAX_POOLED_DEGREES_OF_FREEDOM * metric.unit_scale
    )
    freedom = counts - 1 + borrowed
    errors = np.sqrt(((counts - 1) * variances + borrowed * variances.mean()) / freedom / counts)
    means = np.array([difference.mean() for difference in differences.values()])
    sure = stdtr(freedom, means / np.maximum(errors, np.finfo(float).tiny ** 0.5)) >= CONFIDENCE
    # Two routes to the same fit differ in their last digits, which is no lead.
    is_a_lead = means > 1e-9 * abs(np.nanmean(np.array(scores[leader], dtype=float)))
    return [entry for entry, is_behind in zip(differences, sure & is_a_lead, strict=True) if is_behind]
