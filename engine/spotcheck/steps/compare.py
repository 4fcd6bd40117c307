"""The step that cross-validates a list of candidates."""

import math
from typing import Any

from spotcheck.catalog.recipe import Candidate
from spotcheck.execution.fitter import Fitter, Work
from spotcheck.execution.ledger import Ledger
from spotcheck.serialization import dump, load
from spotcheck.steps.race import FIRST_CHECK, can_race, run_race
from spotcheck.steps.screen import run_screening, sample_sizes
from spotcheck.steps.waves import plan_waves
from spotcheck.store.agenda import Step
from spotcheck.store.results import Entry

WAVES_IN_A_BUDGET = 5


def compare_spec(candidates: list[Candidate], race: bool, budget: float | None) -> dict[str, Any]:
    return {"candidates": dump(candidates), "race": race, "budget": budget}


def admit(ledger: Ledger, step: Step) -> None:
    """Put the step's candidates on the board as waiting. One that ended early before gets another go."""
    for stored in step.spec["candidates"]:
        candidate = load(Candidate, stored)
        entry = ledger.admit(candidate, step.id)
        if not entry.is_open and not candidate.skipped:
            ledger.reopen(entry, step.id)


def compare(fitter: Fitter, step: Step) -> None:
    """Every choice here follows from stored scores, so running it again after a stop retraces it."""
    ledger, session = fitter.ledger, fitter.session
    session.stage = "comparing"
    entries = [entry for entry in ledger.of_step(step.id) if entry.cause != "cost" and entry.place == "board"]
    largest_wave = (step.spec["budget"] or math.inf) / WAVES_IN_A_BUDGET
    opening, *waves = plan_waves(entries, fitter.pace, largest_wave)
    if not step.spec["race"]:
        fitter.fit([work for wave in (opening, *waves) for work in fitter.work(wave)])
        return

    rivals = [e for e in ledger.entries.values() if e.step < step.id and e.place == "board"] + opening

    def finished() -> list[Entry]:
        return [entry for entry in rivals if entry.status == "done" and not entry.is_baseline]

    screens = bool(waves) and bool(sample_sizes(ledger.plan))
    first_folds = ledger.folds[:FIRST_CHECK] if can_race(ledger.plan) else ledger.folds

    def spare(after: int) -> list[Work]:
        return [work for wave in waves[after:] for work in fitter.work(wave, first_folds)]

    fitter.fit(fitter.work(opening), [] if screens else spare(0))
    if screens:
        finalists = set(run_screening(fitter, [entry for wave in waves for entry in wave], finished()))
        waves = [[entry for entry in wave if entry in finalists] for wave in waves]
        session.stage = "comparing"
    for number, wave in enumerate(waves, 1):
        if can_race(ledger.plan):
            run_race(fitter, wave, finished(), spare(number))
        else:
            fitter.fit(fitter.work(wave), spare(number))
        rivals += wave
