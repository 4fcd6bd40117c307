"""`--preset best`: compare, tune and combine, all within the budget."""

import math
import time
from dataclasses import replace

import numpy as np

from spotcheck.catalog.names import name_for
from spotcheck.catalog.recipe import Candidate, Search
from spotcheck.catalog.space import TPE, own_space
from spotcheck.catalog.wrappers import SCALED
from spotcheck.execution.session import Session, StepCancelled, StepFailed
from spotcheck.execution.timing import TimeReserve
from spotcheck.ranking.rank import best_first
from spotcheck.steps.compare import compare
from spotcheck.steps.stack import stack
from spotcheck.steps.tune import Tuning
from spotcheck.store.results import Entry
from spotcheck.store.specs import (
    BestSpec,
    NewModels,
    StackSpec,
)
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


def best(spec: BestSpec, session: Session) -> NewModels:
    archive, end = session.archive, session.deadline
    reserve = TimeReserve(archive)

    def last_fit() -> float:
        cells = len(archive.y_true) * max(1, len(archive.plan.labels)) * len(archive.entries)
        return end - reserve.seconds - SECONDS_TO_STACK - STACKING_SECONDS_PER_CELL * cells

    with session.until(math.inf):
        _ensure_a_winner(session)
    with session.until(last_fit()):
        _compare(spec, session)
    session.end_unfinished(reason=f"the budget of {spec.budget:g} s ran out")
    session.save()
    tunings = [Tuning(session, search, has_budget=True) for search in _searches(spec, session)]
    result = NewModels()
    try:
        with session.until(last_fit()):
            while due := [
                t for t in tunings if not t.is_complete and _trial_seconds(t) < last_fit() - time.time()
            ]:
                session.deadline = last_fit()
                min(due, key=lambda tuning: len(tuning.trials)).advance()
        session.end_unfinished()
        if TASKS[archive.plan.task].can_stack:
            with session.until(end):
                wins_ties = archive.metric.name in SERVED_BY_THE_STACK
                result = stack(StackSpec("greedy"), session, wins_ties)
    except StepFailed as error:
        archive.log(str(error))
    except StepCancelled:
        session.end_unfinished("user", "you cancelled it")
    for tuning in tunings:
        tuning.promote()
    return result._replace(searches=tuple(tuning.result() for tuning in tunings if tuning.best))


def _ensure_a_winner(session: Session) -> None:
    """The cheapest model is finished whatever the budget."""
    archive = session.archive
    session.stage = "comparing"
    entries = sorted(archive.of_step(session.step), key=session.timing.estimate)
    baselines = [entry for entry in entries if entry.is_baseline]
    for entry in entries:
        if entry.is_open and not entry.is_baseline and archive.winner is None:
            session.cv.run(session.cv.work([*baselines, entry]))
            session.save()


def _compare(spec: BestSpec, session: Session) -> None:
    """In the preset's order, and with no race: a model that is behind alone may still help the stack."""
    archive = session.archive
    entries = _with_log_twins(session, [e for e in archive.of_step(session.step) if e.place == "board"], spec)
    if archive.plan.rows >= RACED_FROM_ROWS:
        compare(spec, session)
        return

    def delay(unit: list[Entry]) -> float:
        seconds = session.timing.job_estimate(unit) * len(archive.folds)
        return seconds if seconds > SHARE_THAT_MUST_WAIT * (spec.budget or math.inf) else 0

    units = sorted(session.timing.by_job(entry for entry in entries if entry.is_open), key=delay)
    session.cv.run(session.cv.work(entry for unit in units for entry in unit))


def _with_log_twins(session: Session, entries: list[Entry], spec: BestSpec) -> list[Entry]:
    """For a target like a price, a few families' first settings are also fitted on its logarithm."""
    archive = session.archive
    if archive.plan.labels or not _is_long_tailed(archive.y_true):
        return entries
    compared = {candidate.name for candidate in spec.candidates if not candidate.skipped}
    ordered, wanted = [], set(FAMILIES_ON_LOGS)
    for unit in session.timing.by_job(entry for entry in entries if entry.name in compared):
        ordered += unit
        recipe = unit[-1].recipe  # of those that share a fit, the one with the most rounds
        if recipe.family in wanted and recipe.wrappers in ((), (SCALED,)):
            wanted.remove(recipe.family)
            twin = replace(recipe, wrappers=(*recipe.wrappers, "log"))
            ordered.append(archive.add(Candidate(name_for(twin, "@" in unit[-1].name), twin), session.step))
    return list(dict.fromkeys([*ordered, *entries]))


def _is_long_tailed(target: np.ndarray) -> bool:
    centred = target - target.mean()
    return bool(target.min() > 0 and np.mean(centred**3) > MIN_SKEW_FOR_LOGS * centred.std() ** 3)


def _searches(spec: BestSpec, session: Session) -> list[Search]:
    archive = session.archive
    compared = {candidate.name for candidate in spec.candidates}
    leaders: dict[str, Entry] = {}
    for entry in best_first(archive.of_step(session.step), archive.metric):
        if entry.name in compared and not entry.is_baseline and entry.recipe.family not in UNTUNED:
            leaders.setdefault(entry.recipe.family, entry)
    spaces = [(entry, own_space(entry.recipe, archive.plan.problem)) for entry in leaders.values()]
    return [Search(e.name, e.recipe, space, TPE, TRIALS_FOR_A_FAMILY) for e, space in spaces if space][
        :FAMILIES_TUNED
    ]


def _trial_seconds(tuning: Tuning) -> float:
    summary = tuning.archive.entries[tuning.search.model].summary
    one_fold = (summary.fit_seconds or 0) + (summary.predict_seconds or 0)
    return one_fold * len(tuning.archive.folds) / tuning.session.scheduler.pool.capacity
