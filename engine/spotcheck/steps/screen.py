"""On large tables, costly candidates first prove themselves on growing samples of rows."""

from collections.abc import Sequence

from spotcheck.execution.fitter import Fitter
from spotcheck.planning.plan import Plan
from spotcheck.store.results import Entry, Fold
from spotcheck.tasks.metric import Metric

GROWTH = 4
MIN_SAMPLE_ROWS = 2_500
MAX_SAMPLES = 3
FINALISTS = 3
SECONDS_WORTH_SAVING = 20.0  # estimated, over all folds
MARGINS_ALLOWED = 2


def sample_sizes(plan: Plan) -> list[int]:
    """Each a quarter of the next. It takes two to see whether a gap is closing."""
    sizes = [plan.train_rows // GROWTH**power for power in range(MAX_SAMPLES, 0, -1)]
    sizes = [size for size in sizes if size >= MIN_SAMPLE_ROWS]
    return sizes if len(sizes) >= 2 else []


def run_screening(fitter: Fitter, entries: Sequence[Entry], finished: Sequence[Entry]) -> list[Entry]:
    """Returns those of `entries` that go on to all rows."""
    ledger, sizes = fitter.ledger, sample_sizes(fitter.ledger.plan)
    costly = {
        entry
        for unit in fitter.pace.units(entries)
        for entry in unit
        if fitter.pace.unit_estimate(unit) * len(ledger.folds) >= SECONDS_WORTH_SAVING
    }
    alive = list(entries)
    earlier: dict[Entry, float] = {}
    for stage, size in enumerate(sizes):
        if costly.isdisjoint(alive) or len(alive) + len(finished) <= FINALISTS:
            break
        fitter.session.stage = f"screening on {size:,} rows"
        fold, field = Fold(0, size), [*alive, *finished]
        fitter.fit(fitter.work(sorted(field, key=fitter.pace.estimate, reverse=True), [fold]))
        found = {entry: (ledger.scores(entry, [fold]) or [None])[0] for entry in field}
        scores = {entry: score for entry, score in found.items() if score is not None}
        for entry, leader in find_behind_on_samples(
            earlier, scores, ledger.metric, len(sizes) - stage
        ).items():
            if entry in costly:
                alive.remove(entry)
                evidence = f"{scores[entry]:.4g} against {leader.name}'s {scores[leader]:.4g}"
                ledger.end(entry, "dropped", "screen", f"on a sample of {size:,} rows: {evidence}")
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
