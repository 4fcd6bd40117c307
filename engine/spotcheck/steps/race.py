"""Dropping candidates that are clearly behind: after some folds, or on a sample of a large table's rows.

The race follows Kuhn (2014). A decision at fold k reads folds 1 to k alone.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from spotcheck.data.values import short_text
from spotcheck.execution.cross_validation import Work
from spotcheck.execution.session import Session
from spotcheck.planning.plan import Plan
from spotcheck.ranking.rank import CONFIDENCE, paired_differences
from spotcheck.ranking.selection_bias import FOLDS_BEFORE_RACE
from spotcheck.store.results import Entry, Fold
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

MIN_ROWS = 200
FAMILIES_KEPT = 10
MAX_POOLED_DEGREES_OF_FREEDOM = 20

Scores = Mapping[Entry, Sequence[float | None]]
GROWTH = 4
MIN_SAMPLE_ROWS = 2_500
MAX_SAMPLES = 3
FINALISTS = 3
SECONDS_WORTH_SAVING = 20.0  # estimated, over all folds
MARGINS_ALLOWED = 2


def can_race(plan: Plan) -> bool:
    """Early time folds train on few rows, which favours simple models."""
    scheme = plan.scheme
    if not TASKS[plan.task].predicts:
        return False
    return (
        plan.rows >= MIN_ROWS
        and scheme.count > FOLDS_BEFORE_RACE
        and not (scheme.pooled or plan.time_ordered)
    )


def checkpoints(folds: int) -> list[int]:
    points = [FOLDS_BEFORE_RACE]
    while (following := max(points[-1] + 1, round(points[-1] * 1.25))) < folds - 1:
        points.append(following)
    return points


def run_race(
    session: Session, batch: Sequence[Entry], finished: Sequence[Entry], spare: Sequence[Work]
) -> None:
    """Fit a batch fold by fold. `finished` are its rivals from before."""
    archive, alive = session.archive, list(batch)
    sizes = Counter(entry.recipe.family for entry in (*batch, *finished))
    unopposed = [entry for entry in batch if sizes[entry.recipe.family] == 1 and len(sizes) <= FAMILIES_KEPT]
    with archive.holding_back(set(batch) - set(unopposed)):
        for point in checkpoints(len(archive.folds)):
            folds = archive.folds[:point]
            # Workers with nothing surer to do run ahead.
            ahead = (work for fold in archive.folds[point:] for work in session.cv.work(alive, [fold]))
            tentative = (replace(work, is_tentative=True) for work in ahead)
            session.cv.run(session.cv.work(alive, folds), chain(session.cv.work(unopposed), spare, tentative))
            alive = _drop_losers(session, alive, finished, point)
    session.cv.run(session.cv.work(alive), spare)


def _drop_losers(session: Session, alive: list[Entry], finished: Sequence[Entry], point: int) -> list[Entry]:
    archive, folds = session.archive, session.archive.folds[:point]
    found = {entry: archive.scores(entry, folds) for entry in (*finished, *alive)}
    scores = {
        entry: values for entry, values in found.items() if values and any(v is not None for v in values)
    }
    behind = find_behind(scores, archive.metric)
    # One that lacks the metric cannot be judged, and runs on.
    alive = [entry for entry in alive if entry in scores or entry.is_open]
    for unit in session.timing.by_job(alive):
        still_paid_for = max((session.timing.estimate(e) for e in unit if e not in behind), default=0.0)
        for entry in unit:
            if session.timing.estimate(entry) > still_paid_for:
                alive.remove(entry)
                entry.raced_to = point
                archive.end(entry, "dropped", "race", f"after fold {point}: {behind[entry]}")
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
            behind |= dict.fromkeys(families[leader.recipe.family], "clearly outside the ten best families")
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


def sample_sizes(plan: Plan) -> list[int]:
    """Each a quarter of the next. It takes two to see whether a gap is closing."""
    sizes = [plan.train_rows // GROWTH**power for power in range(MAX_SAMPLES, 0, -1)]
    sizes = [size for size in sizes if size >= MIN_SAMPLE_ROWS]
    return sizes if len(sizes) >= 2 else []


def run_screening(session: Session, entries: Sequence[Entry], finished: Sequence[Entry]) -> list[Entry]:
    """Returns those of `entries` that go on to all rows."""
    archive, sizes = session.archive, sample_sizes(session.archive.plan)
    costly = {
        entry
        for unit in session.timing.by_job(entries)
        for entry in unit
        if session.timing.job_estimate(unit) * len(archive.folds) >= SECONDS_WORTH_SAVING
    }
    alive = list(entries)
    earlier: dict[Entry, float] = {}
    for stage, size in enumerate(sizes):
        if costly.isdisjoint(alive) or len(alive) + len(finished) <= FINALISTS:
            break
        session.stage = f"trials on {size:,} rows"
        fold, field = Fold(0, size), [*alive, *finished]
        session.cv.run(session.cv.work(sorted(field, key=session.timing.estimate, reverse=True), [fold]))
        found = {entry: (archive.scores(entry, [fold]) or [None])[0] for entry in field}
        scores = {entry: score for entry, score in found.items() if score is not None}
        for entry, leader in find_behind_on_samples(
            earlier, scores, archive.metric, len(sizes) - stage
        ).items():
            if entry in costly:
                alive.remove(entry)
                evidence = f"{short_text(scores[entry])} against {leader.name}'s {short_text(scores[leader])}"
                archive.end(entry, "dropped", "screen", f"on a sample of {size:,} rows: {evidence}")
        earlier = scores
    return alive


def find_behind_on_samples(
    earlier: dict[Entry, float], scores: dict[Entry, float], metric: Metric, growths_left: int
) -> dict[Entry, Entry]:
    """Those that would stay behind the leader even if their gap went on closing at its present rate."""
    ranked = sorted((e for e in scores if e in earlier), key=lambda e: (-metric.sign * scores[e], e.id))
    behind = {}
    for entry in ranked[FINALISTS:]:
        leader = ranked[0]
        gap_before, gap = (metric.sign * (stage[leader] - stage[entry]) for stage in (earlier, scores))
        gap_at_end = gap - max(0.0, gap_before - gap) * growths_left
        if gap_at_end > MARGINS_ALLOWED * metric.negligible(scores[leader]):
            behind[entry] = leader
    return behind
