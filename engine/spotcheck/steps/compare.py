"""The step that cross-validates a list of candidates, and the order in which it takes them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from spotcheck.catalog.families import FAMILIES
from spotcheck.execution.cross_validation import Work
from spotcheck.execution.session import Session
from spotcheck.execution.timing import TimeEstimator
from spotcheck.steps.ablation import ablate
from spotcheck.steps.embed import embed_texts
from spotcheck.steps.race import FOLDS_BEFORE_RACE, can_race, run_race, run_screening, sample_sizes
from spotcheck.steps.stack import add_final_stack
from spotcheck.store.results import Entry
from spotcheck.store.specs import CompareSpec

BATCHES_IN_A_BUDGET = 5
# The opening batch's size, in estimated seconds of work.
MIN_OPENING_SECONDS, MAX_OPENING_SECONDS, OPENING_SHARE = 3.0, 20.0, 0.05
MIN_BATCH_SHARE = 0.15  # so that a batch holds enough rivals to drop some
MAX_IN_OPENING = 6  # they are never raced

Unit = list[Entry]  # candidates that share their fits


def compare(spec: CompareSpec, session: Session) -> None:
    """Cross-validate the step's candidates, and then combine the best if the step asks for that."""
    entries = [e for e in session.archive.of_step(session.step) if e.cause != "cost" and e.place == "board"]
    embed_texts(session, entries)
    cross_validate(spec, session, entries)
    if spec.combines:
        add_final_stack(session)
    ablate(session)


def cross_validate(
    spec: CompareSpec,
    session: Session,
    entries: Sequence[Entry],
    afterwards: Callable[[], Iterable[Work]] = tuple,
) -> None:
    """Cross-validate candidates in batches, racing them unless that is turned off.

    Every decision follows from stored scores, so a resumed step makes the same ones. Workers that would
    otherwise idle start on the work that `afterwards` gives.
    """
    archive = session.archive
    session.stage = "comparing"
    largest_batch = (spec.budget or math.inf) / BATCHES_IN_A_BUDGET
    opening, *batches = plan_batches(entries, session.timing, largest_batch)
    if not spec.race:
        session.cv.run(
            [work for batch in (opening, *batches) for work in session.cv.work(batch)], afterwards()
        )
        return

    rivals = [e for e in archive.entries.values() if e.step < session.step and e.place == "board"] + opening

    def finished() -> list[Entry]:
        return [entry for entry in rivals if entry.status == "done" and not entry.is_baseline]

    uses_screening = bool(batches) and bool(sample_sizes(archive.plan))
    first_folds = archive.folds[:FOLDS_BEFORE_RACE] if can_race(archive.plan) else archive.folds

    def spare(after: int) -> Iterator[Work]:
        yield from (work for batch in batches[after:] for work in session.cv.work(batch, first_folds))
        yield from afterwards()

    session.cv.run(session.cv.work(opening), [] if uses_screening else spare(0))
    if uses_screening:
        finalists = set(run_screening(session, [entry for batch in batches for entry in batch], finished()))
        batches = [[entry for entry in batch if entry in finalists] for batch in batches]
        session.stage = "comparing"
    for number, batch in enumerate(batches, 1):
        if can_race(archive.plan):
            run_race(session, batch, finished(), partial(spare, number))
        else:
            session.cv.run(session.cv.work(batch), spare(number))
        rivals += batch


def plan_batches(entries: Sequence[Entry], timing: TimeEstimator, largest_batch: float) -> list[list[Entry]]:
    """Split the candidates into batches, in the order in which they are fitted.

    The opening batch has one cheap model of each of the most promising families, so that the leaderboard is
    soon informative. The rest of each family follows, the costly ones last, when they have the most rivals.
    """
    folds = len(timing.archive.folds)

    def cost(units: Sequence[Unit]) -> float:
        return folds * sum(map(timing.job_estimate, units))

    def priority(units: Sequence[Unit]) -> float:
        family = FAMILIES.get(units[0][0].recipe.family)
        return cost(units) / max(family.prior if family else 0.5, 0.05) ** 3

    families: dict[str, list[Unit]] = defaultdict(list)
    models = [entry for entry in entries if not entry.is_baseline]
    for unit in sorted(timing.by_job(models), key=timing.job_estimate):
        families[unit[0].recipe.family].append(unit)
    total = sum(map(cost, families.values()))
    allowance = min(max(MIN_OPENING_SECONDS, OPENING_SHARE * total), MAX_OPENING_SECONDS, largest_batch)

    opening: list[Unit] = []
    for units in sorted(families.values(), key=lambda units: priority(units[:1])):
        has_room = len(opening) < MAX_IN_OPENING and cost([*opening, units[0]]) <= allowance
        if has_room or not opening:
            opening.append(units.pop(0))

    batches: list[list[Unit]] = [[]]
    spent = max(cost(opening), MIN_BATCH_SHARE * total)
    # A budget may cut off the last batches, so then the promising go first.
    for units in sorted(filter(None, families.values()), key=cost if largest_batch == math.inf else priority):
        if batches[-1] and cost(batches[-1]) >= spent:
            spent += cost(batches[-1])
            batches.append([])
        for unit in units:
            if batches[-1] and cost([*batches[-1], unit]) > largest_batch:
                batches.append([])
            batches[-1].append(unit)

    # Longest first within a batch, so that no long fit is left alone at its end.
    later = [sorted(batch, key=timing.job_estimate, reverse=True) for batch in batches if batch]
    baselines = [entry for entry in entries if entry.is_baseline]
    return [[entry for unit in batch for entry in unit] for batch in ([baselines, *opening], *later)]
