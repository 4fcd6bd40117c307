"""Dropping candidates that are clearly behind (Kuhn, 2014). A decision at fold k reads folds 1 to k alone."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from spotcheck.execution.fitter import Fitter, Work
from spotcheck.planning.plan import Plan
from spotcheck.ranking.ties import SURE, chances_by_folds, paired_differences
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric

FIRST_CHECK = 3
FEWEST_ROWS = 200
FAMILIES_KEPT = 10

Scores = Mapping[Entry, Sequence[float | None]]


def can_race(plan: Plan) -> bool:
    """Early time folds train on few rows, which favours simple models."""
    scheme = plan.scheme
    return (
        plan.rows >= FEWEST_ROWS and scheme.count > FIRST_CHECK and not (scheme.pooled or plan.time_ordered)
    )


def checkpoints(folds: int) -> list[int]:
    points = [FIRST_CHECK]
    while (following := max(points[-1] + 1, round(points[-1] * 1.25))) < folds - 1:
        points.append(following)
    return points


def run_race(fitter: Fitter, wave: Sequence[Entry], finished: Sequence[Entry], spare: Sequence[Work]) -> None:
    """Fit a wave fold by fold. `finished` are its rivals from before."""
    ledger, alive = fitter.ledger, list(wave)
    sizes = Counter(entry.recipe.family for entry in (*wave, *finished))
    unopposed = [entry for entry in wave if sizes[entry.recipe.family] == 1 and len(sizes) <= FAMILIES_KEPT]
    for point in checkpoints(len(ledger.folds)):
        folds = ledger.folds[:point]
        fitter.fit(fitter.work(alive, folds), [*fitter.work(unopposed), *spare])
        found = {entry: ledger.scores(entry, folds) for entry in (*finished, *alive)}
        scores = {
            entry: values for entry, values in found.items() if values and any(v is not None for v in values)
        }
        behind = find_behind(scores, ledger.metric, ledger.plan.scheme.test_over_train)
        # One that lacks the metric cannot be judged, and runs on.
        alive = [entry for entry in alive if entry in scores or entry.is_open]
        for unit in fitter.pace.units(alive):
            still_paid_for = max((fitter.pace.estimate(e) for e in unit if e not in behind), default=0.0)
            for entry in unit:
                if fitter.pace.estimate(entry) > still_paid_for:
                    alive.remove(entry)
                    ledger.end(entry, "dropped", "race", f"after fold {point}: {behind[entry]}")
    fitter.fit(fitter.work(alive), spare)


def find_behind(scores: Scores, metric: Metric, test_over_train: float) -> dict[Entry, str]:
    """Who is clearly behind, and why."""

    def is_behind(entry: Entry, rival: Entry) -> bool:
        differences = paired_differences(scores[entry], scores[rival], metric.sign)
        return bool(differences.sum() < 0) and chances_by_folds(differences, test_over_train, 0).worse >= SURE

    def place(entry: Entry) -> tuple[float, int]:
        return -metric.sign * float(np.nanmean(np.array(scores[entry], dtype=float))), entry.id

    leaders: dict[str, Entry] = {}
    for entry in sorted(scores, key=place):
        leaders.setdefault(entry.recipe.family, entry)
    ranked = list(leaders.values())
    out = {
        leader.recipe.family
        for leader in ranked[FAMILIES_KEPT:]
        if is_behind(leader, ranked[FAMILIES_KEPT - 1])
    }
    behind = {}
    for entry in scores:
        leader = leaders[entry.recipe.family]
        if entry.recipe.family in out:
            behind[entry] = "clearly out of the top ten"
        elif is_behind(entry, leader):
            behind[entry] = f"clearly behind {leader.name}"
    return behind
