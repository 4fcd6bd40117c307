"""`--preset best`: compare, tune and combine, all within the budget."""

import math
import time
from typing import Any

from spotcheck.catalog.space import TPE, Search, own_space
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.ledger import Ledger
from spotcheck.execution.session import Abandoned
from spotcheck.ranking.rank import best_first
from spotcheck.steps.compare import compare
from spotcheck.steps.reserve import Reserve, end_unfinished, until
from spotcheck.steps.stack import CannotStack, add_stack
from spotcheck.steps.tune import Tuning
from spotcheck.store.agenda import Step
from spotcheck.store.results import Entry

FAMILIES_TUNED = 3
UNTUNED = ("ridgecv", "lassocv")  # they tune themselves
TRIALS_FOR_A_FAMILY = 60
SECONDS_TO_STACK = 0.7
STACKING_SECONDS_PER_CELL = 4e-7


def best(fitter: Fitter, step: Step) -> dict[str, Any]:
    session, ledger, end = fitter.session, fitter.ledger, fitter.session.deadline
    reserve = Reserve(ledger)

    def last_fit() -> float:
        cells = len(ledger.truth) * max(1, len(ledger.plan.labels)) * len(ledger.entries)
        return end - reserve.seconds - SECONDS_TO_STACK - STACKING_SECONDS_PER_CELL * cells

    with until(session, math.inf):
        _ensure_a_winner(fitter, step)
    with until(session, last_fit()):
        compare(fitter, step)
    end_unfinished(session, step.id, reason=f"the budget of {step.spec['budget']:g} s ran out")
    session.save()
    tunings = [Tuning(fitter, step, search) for search in _searches(ledger, step)]
    result: dict[str, Any] = {}
    try:
        with until(session, last_fit()):
            while due := [
                t for t in tunings if not t.is_complete and _trial_seconds(t) < last_fit() - time.time()
            ]:
                session.deadline = last_fit()
                min(due, key=lambda tuning: len(tuning.trials)).advance()
        end_unfinished(session, step.id)
        with until(session, end):
            result["model"] = add_stack(fitter, step, "greedy", (), {}).name
    except CannotStack as error:
        ledger.log(str(error))
    except Abandoned:
        end_unfinished(session, step.id, "user", "you cancelled it")
    for tuning in tunings:
        tuning.promote()
    return result | {"searches": [tuning.result() | {"nested": None} for tuning in tunings if tuning.best]}


def _ensure_a_winner(fitter: Fitter, step: Step) -> None:
    """The cheapest model is finished whatever the budget."""
    ledger = fitter.ledger
    fitter.session.stage = "comparing"
    entries = sorted(ledger.of_step(step.id), key=fitter.pace.estimate)
    baselines = [entry for entry in entries if entry.is_baseline]
    for entry in entries:
        if entry.is_open and not entry.is_baseline and ledger.winner is None:
            fitter.fit(fitter.work([*baselines, entry]))
            fitter.session.save()


def _searches(ledger: Ledger, step: Step) -> list[Search]:
    compared = {stored["name"] for stored in step.spec["candidates"]}
    leaders: dict[str, Entry] = {}
    for entry in best_first(ledger.of_step(step.id), ledger.metric):
        if entry.name in compared and not entry.is_baseline and entry.recipe.family not in UNTUNED:
            leaders.setdefault(entry.recipe.family, entry)
    spaces = [(entry, own_space(entry.recipe, ledger.plan.problem)) for entry in leaders.values()]
    return [Search(e.name, e.recipe, space, TPE, TRIALS_FOR_A_FAMILY) for e, space in spaces if space][
        :FAMILIES_TUNED
    ]


def _trial_seconds(tuning: Tuning) -> float:
    standing = tuning.ledger.entries[tuning.search.model].standing
    one_fold = (standing.fit_seconds or 0) + (standing.predict_seconds or 0)
    return one_fold * len(tuning.ledger.folds) / tuning.fitter.session.pool.capacity
