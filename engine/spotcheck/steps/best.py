"""`--preset best`: compare, tune and combine, all within the budget."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.catalog.names import name_for
from spotcheck.catalog.recipe import Candidate
from spotcheck.catalog.space import TPE, Search, own_space
from spotcheck.catalog.wrappers import SCALED
from spotcheck.execution.archive import Archive
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.session import StepCancelled
from spotcheck.ranking.rank import best_first
from spotcheck.steps.compare import compare
from spotcheck.steps.reserve import TimeReserve, end_unfinished, until
from spotcheck.steps.stack import CannotStack, add_stack
from spotcheck.steps.tune import Tuning
from spotcheck.store.agenda import Step
from spotcheck.store.results import Entry
from spotcheck.tasks.registry import TASKS

FAMILIES_TUNED = 3
UNTUNED = ("ridgecv", "lassocv", "rf", "et", "gp")  # they tune themselves, or gain little for their cost
TRIALS_FOR_A_FAMILY = 60
SECONDS_TO_STACK = 0.7
STACKING_SECONDS_PER_CELL = 4e-7
RACED_FROM_ROWS = 20_000
SHARE_THAT_MUST_WAIT = 0.1  # of the budget, for one candidate's folds
MIN_SKEW_FOR_LOGS = 1.0
# Their predictions are bounded, where a line's could explode on the way back from logs.
FAMILIES_ON_LOGS = ("xgb", "svmr", "gp")
# Lowering the squared error serves these. Under F1 or MAE, another model's lead is likely to be real.
SERVED_BY_THE_STACK = (
    *("accuracy", "balanced_accuracy", "roc_auc", "average_precision", "log_loss", "brier"),
    *("rmse", "mse", "r2", "explained_variance"),
)


def best(fitter: Fitter, step: Step) -> dict[str, Any]:
    session, ledger, end = fitter.session, fitter.ledger, fitter.session.deadline
    reserve = TimeReserve(ledger)

    def last_fit() -> float:
        cells = len(ledger.y_true) * max(1, len(ledger.plan.labels)) * len(ledger.entries)
        return end - reserve.seconds - SECONDS_TO_STACK - STACKING_SECONDS_PER_CELL * cells

    with until(session, math.inf):
        _ensure_a_winner(fitter, step)
    with until(session, last_fit()):
        _compare(fitter, step)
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
        if TASKS[ledger.plan.task].can_stack:
            with until(session, end):
                wins_ties = ledger.metric.name in SERVED_BY_THE_STACK
                result["model"] = add_stack(fitter, step, "greedy", (), {}, wins_ties).name
    except CannotStack as error:
        ledger.log(str(error))
    except StepCancelled:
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


def _compare(fitter: Fitter, step: Step) -> None:
    """In the preset's order, and with no race: a model that is behind alone may still help the stack."""
    ledger = fitter.ledger
    entries = _with_log_twins(fitter, [e for e in ledger.of_step(step.id) if e.place == "board"], step)
    if ledger.plan.rows >= RACED_FROM_ROWS:
        compare(fitter, step)
        return

    def delay(unit: list[Entry]) -> float:
        seconds = fitter.pace.unit_estimate(unit) * len(ledger.folds)
        return seconds if seconds > SHARE_THAT_MUST_WAIT * step.spec["budget"] else 0

    units = sorted(fitter.pace.units(entry for entry in entries if entry.is_open), key=delay)
    fitter.fit(fitter.work(entry for unit in units for entry in unit))


def _with_log_twins(fitter: Fitter, entries: list[Entry], step: Step) -> list[Entry]:
    """For a target like a price, a few families' first settings are also fitted on its logarithm."""
    ledger = fitter.ledger
    if ledger.plan.labels or not _is_long_tailed(ledger.y_true):
        return entries
    compared = {stored["name"] for stored in step.spec["candidates"] if not stored["skipped"]}
    ordered, wanted = [], set(FAMILIES_ON_LOGS)
    for unit in fitter.pace.units(entry for entry in entries if entry.name in compared):
        ordered += unit
        recipe = unit[-1].recipe  # of those that share a fit, the one with the most rounds
        if recipe.family in wanted and recipe.wrappers in ((), (SCALED,)):
            wanted.remove(recipe.family)
            twin = replace(recipe, wrappers=(*recipe.wrappers, "log"))
            ordered.append(ledger.admit(Candidate(name_for(twin, "@" in unit[-1].name), twin), step.id))
    return list(dict.fromkeys([*ordered, *entries]))


def _is_long_tailed(target: np.ndarray) -> bool:
    centred = target - target.mean()
    return bool(target.min() > 0 and np.mean(centred**3) > MIN_SKEW_FOR_LOGS * centred.std() ** 3)


def _searches(ledger: Archive, step: Step) -> list[Search]:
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
    summary = tuning.ledger.entries[tuning.search.model].summary
    one_fold = (summary.fit_seconds or 0) + (summary.predict_seconds or 0)
    return one_fold * len(tuning.ledger.folds) / tuning.fitter.session.pool.capacity
