"""Racing and screening, which drop candidates that are clearly behind after some folds or on a sample.

The race follows Kuhn (2014). A decision at fold k reads folds 1 to k alone.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, compress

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
MIN_ROWS_TO_JUDGE = 250  # tested in the folds on which a single look eliminates a model
FAMILIES_KEPT = 10
MAX_POOLED_DEGREES_OF_FREEDOM = 20

GROWTH = 4  # the ratio of one sample's size to the previous one's
MIN_SAMPLE_ROWS = 2_500
MAX_SAMPLES = 3
FINALISTS = 3
SECONDS_WORTH_SAVING = 20.0  # estimated, over all folds
MARGINS_ALLOWED = 2

Scores = Mapping[Entry, Sequence[float | None]]


def _are_first_folds_telling(plan: Plan) -> bool:
    """Return whether the first folds are a sound basis for dropping candidates."""
    # Early time folds train on few rows, which favours simple models.
    is_alike = TASKS[plan.task].predicts and not (plan.scheme.pooled or plan.time_ordered)
    return is_alike and plan.rows >= MIN_ROWS


def can_race(plan: Plan) -> bool:
    return _are_first_folds_telling(plan) and plan.scheme.count > FOLDS_BEFORE_RACE


def folds_to_judge(plan: Plan) -> int:
    """Return the number of folds after which one look may eliminate a model, or 0 if none is sound."""
    folds = math.ceil(MIN_ROWS_TO_JUDGE / (plan.train_rows * plan.scheme.test_over_train or 1))
    is_sound = _are_first_folds_telling(plan) and TASKS[plan.task].can_stack
    return folds if is_sound and 2 * folds <= plan.scheme.count else 0


def checkpoints(folds: int) -> list[int]:
    """Return the numbers of folds after which candidates may be dropped."""
    points = [FOLDS_BEFORE_RACE]
    while (following := max(points[-1] + 1, round(points[-1] * 1.25))) < folds - 1:
        points.append(following)
    return points


def run_race(
    session: Session, batch: Sequence[Entry], finished: Sequence[Entry], spare: Callable[[], Iterable[Work]]
) -> None:
    """Fit a batch fold by fold, dropping those that fall clearly behind each other or the `finished`."""
    archive, alive = session.archive, list(batch)
    sizes = Counter(entry.recipe.family for entry in (*batch, *finished))
    unopposed = [entry for entry in batch if sizes[entry.recipe.family] == 1 and len(sizes) <= FAMILIES_KEPT]
    with archive.deferring(set(batch) - set(unopposed)):
        for point in checkpoints(len(archive.folds)):
            folds = archive.folds[:point]
            # Workers that would otherwise idle fit later folds, which may never be needed.
            ahead = (work for fold in archive.folds[point:] for work in session.cv.tentative(alive, [fold]))
            session.cv.run(session.cv.work(alive, folds), chain(session.cv.work(unopposed), spare(), ahead))
            alive = _drop_losers(session, alive, finished, point)
    session.cv.run(session.cv.work(alive), spare())


def _drop_losers(session: Session, alive: list[Entry], finished: Sequence[Entry], point: int) -> list[Entry]:
    archive, folds = session.archive, session.archive.folds[:point]
    stored = {entry: archive.scores(entry, folds) for entry in (*finished, *alive)}
    scores = {e: values for e, values in stored.items() if values and any(v is not None for v in values)}
    behind = find_behind(scores, archive.metric)
    # A candidate that lacks the metric cannot be compared, so it stays in the race.
    alive = [entry for entry in alive if entry in scores or entry.is_open]
    for unit in session.timing.by_job(alive):
        # A loser stays if it shares the fit of a survivor that costs as much.
        surviving_cost = max((session.timing.estimate(e) for e in unit if e not in behind), default=0.0)
        for entry in unit:
            if session.timing.estimate(entry) > surviving_cost:
                alive.remove(entry)
                archive.eliminate(entry, point, behind[entry])
    return alive


def find_behind(scores: Scores, metric: Metric) -> dict[Entry, str]:
    """Return the candidates that are clearly behind, each with the reason."""

    def rank_key(entry: Entry) -> tuple[float, int]:
        return -metric.sign * float(np.nanmean(np.array(scores[entry], dtype=float))), entry.id

    families: dict[str, list[Entry]] = {}
    for entry in sorted(scores, key=rank_key):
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
    """Return the candidates that a one-sided paired t-test finds worse than the leader."""
    from scipy.special import stdtr

    paired = {entry: paired_differences(scores[leader], scores[entry], metric.sign) for entry in others}
    differences = {entry: difference for entry, difference in paired.items() if len(difference) > 1}
    if not differences:
        return []
    counts = np.array([len(difference) for difference in differences.values()])
    variances = np.array([difference.var(ddof=1) for difference in differences.values()])
    # A few folds say little about a variance, so it is pooled with the other candidates'. That needs a
    # metric on a unit scale, since errors differ too widely in size.
    max_borrowed = MAX_POOLED_DEGREES_OF_FREEDOM if metric.unit_scale else 0
    borrowed = np.minimum((counts - 1) * (len(differences) - 1), max_borrowed)
    dof = counts - 1 + borrowed
    std_errors = np.sqrt(((counts - 1) * variances + borrowed * variances.mean()) / dof / counts)
    means = np.array([difference.mean() for difference in differences.values()])
    is_significant = stdtr(dof, means / np.maximum(std_errors, np.finfo(float).tiny ** 0.5)) >= CONFIDENCE
    # Two ways to compute the same fit differ in their last digits.
    exceeds_rounding = means > 1e-9 * abs(np.nanmean(np.array(scores[leader], dtype=float)))
    return list(compress(differences, is_significant & exceeds_rounding))


def sample_sizes(plan: Plan) -> list[int]:
    """Return the sample sizes for screening, each a quarter of the next.

    The list is empty if there would be only one, since it takes two to see whether a gap is closing.
    """
    sizes = [plan.train_rows // GROWTH**power for power in range(MAX_SAMPLES, 0, -1)]
    sizes = [size for size in sizes if size >= MIN_SAMPLE_ROWS]
    return sizes if len(sizes) >= 2 else []


def run_screening(session: Session, entries: Sequence[Entry], finished: Sequence[Entry]) -> list[Entry]:
    """Score the candidates on growing samples of the rows, and return those that go on to all rows."""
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
        fold, rivals = Fold(0, size), [*alive, *finished]
        session.cv.run(session.cv.work(sorted(rivals, key=session.timing.estimate, reverse=True), [fold]))
        stored = {entry: (archive.scores(entry, [fold]) or [None])[0] for entry in rivals}
        scores = {entry: score for entry, score in stored.items() if score is not None}
        behind = find_behind_on_samples(earlier, scores, archive.metric, len(sizes) - stage)
        for entry, leader in behind.items():
            if entry in costly:
                alive.remove(entry)
                evidence = f"{short_text(scores[entry])} against {leader.name}'s {short_text(scores[leader])}"
                archive.end(entry, "dropped", "screen", f"on a sample of {size:,} rows: {evidence}")
        earlier = scores
    return alive


def find_behind_on_samples(
    earlier: dict[Entry, float], scores: dict[Entry, float], metric: Metric, growths_left: int
) -> dict[Entry, Entry]:
    """Map to the leader each candidate that would stay behind it even if the gap kept closing as fast."""
    ranked = sorted((e for e in scores if e in earlier), key=lambda e: (-metric.sign * scores[e], e.id))
    behind = {}
    for entry in ranked[FINALISTS:]:
        leader = ranked[0]
        gap_before, gap = (metric.sign * (stage[leader] - stage[entry]) for stage in (earlier, scores))
        gap_at_end = gap - max(0.0, gap_before - gap) * growths_left
        if gap_at_end > MARGINS_ALLOWED * metric.negligible(scores[leader]):
            behind[entry] = leader
    return behind
