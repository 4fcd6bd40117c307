"""How any step is taken, and what follows one that may have changed the winner."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spotcheck.catalog.recipe import Candidate
from spotcheck.execution.cross_validation import Work
from spotcheck.execution.session import OutOfTime, Session, StepCancelled, StepFailed
from spotcheck.planning.plan import Plan
from spotcheck.ranking.verdict import compute_verdict, write_verdict
from spotcheck.steps import best, compare, inspect, stack, tune
from spotcheck.store import specs
from spotcheck.store.results import HOLDOUT, Entry, Fold, count_look
from spotcheck.store.steps import Step, unfinished_steps, write_step
from spotcheck.store.table import read_dataset

SHARE_OF_BUDGET_BEFORE_LAST_FITS = 0.85
# After a stop, a step is run again from its start, and finds its folds stored.
STEPS: dict[type, Callable[[Any, Session], Any]] = {
    specs.CompareSpec: compare.compare,
    specs.BestSpec: best.best,
    specs.TuneSpec: tune.tune,
    specs.StackSpec: stack.stack,
    specs.LearningSpec: inspect.learning_curve,
    specs.ValidationSpec: inspect.validation_curve,
    specs.ImportanceSpec: inspect.importance,
    specs.ReasonsSpec: inspect.reasons,
    specs.SelectionSpec: inspect.selection,
    specs.ClustersSpec: inspect.clusters,
    specs.HoldoutSpec: inspect.holdout,
}


def take_step(session: Session, step: Step, began: float) -> None:
    archive, spec, budget = session.archive, step.spec, step.spec.budget or math.inf
    archive.log(f"Step {step.id}, {spec.kind}, began.")
    if spec.then_stop:  # should the user stop it and then resume, the run is to go on after all
        session.save(lambda: write_step(session.file, replace(step, spec=replace(spec, then_stop=False))))
    # `best` plans for its own holdout.
    scores_holdout = archive.plan.holdout_rows and not isinstance(spec, specs.BestSpec)
    has_last_fits = scores_holdout or suspect_columns(archive.plan)
    with session.working_on(
        step, began + budget * (SHARE_OF_BUDGET_BEFORE_LAST_FITS if has_last_fits else 1)
    ):
        if isinstance(spec, specs.InspectSpec):
            session.stage = spec.stage
        try:
            step = replace(step, result=STEPS[type(spec)](spec, session))
        except StepFailed as failure:
            step = replace(step, failure=str(failure))
        except OutOfTime:
            session.end_unfinished("budget", f"the budget of {budget:g} s ran out")
        except StepCancelled:
            session.end_unfinished("user", "you cancelled it")
    if not isinstance(spec, specs.InspectSpec):
        with session.working_on(step, began + budget, can_be_cancelled=False):
            check_winner(session)
    archive.log(f"Step {step.id} ended.")
    session.save(lambda: write_step(session.file, replace(step, finished=True)))
    others = unfinished_steps(session.file) if spec.then_stop else None
    if others is not None and not any(other.spec.then_stop or other.id > step.id for other in others):
        session.stop_requested = True


def take_urgent_steps(session: Session) -> None:
    """Called from within another step, whose jobs wait meanwhile."""
    while urgent := [
        step
        for step in unfinished_steps(session.file)
        if isinstance(step.spec, specs.InspectSpec) and step.id not in session.steps_under_way
    ]:
        take_step(session, urgent[0], time.time())


def suspect_columns(plan: Plan) -> tuple[str, ...]:
    named = {
        column for finding in plan.findings if finding.code == "suspect-leak" for column in finding.columns
    }
    return tuple(column for column in plan.schema.features if column in named)


def check_winner(session: Session) -> None:
    archive = session.archive
    session.save()
    winner = archive.winner
    if winner is None:
        return
    probe = _probe(session, winner)
    work = session.cv.work([probe]) if probe else []
    if archive.rows.holdout:
        # `predict` answers for a --test file's rows from this fit. Saving it could overrun a limit.
        has_time = session.deadline == math.inf and not session.options.timeout
        keeps_model = has_time and read_dataset(session.file, ()).test_from is not None
        work.insert(0, Work([winner], Fold(HOLDOUT), keeps_model=keeps_model))
    session.stage = "checking the winner"
    with suppress(OutOfTime):
        session.cv.run(work)
    if probe:
        archive.end(probe, "skipped", "budget", "the budget ran out")
    session.scheduler.cancel(lambda job: True)  # whatever a budget cut off
    session.stage = "working out the score to expect"
    session.save()
    verdict = compute_verdict(
        session.file, archive.plan, archive.rows, list(archive.entries.values()), archive.metric
    )

    def write() -> None:
        write_verdict(session.file, archive.metric.name, verdict)
        suspects = probe and {
            "model": winner.name,
            "probe": probe.name,
            "columns": suspect_columns(archive.plan),
        }
        session.file.set("without_suspects", suspects)
        if Fold(HOLDOUT) in archive.results(winner):
            session.file.set("holdout_model", winner.name)
            count_look(session.file, f"the score of {winner.name}")

    session.save(write)


def _probe(session: Session, winner: Entry) -> Entry | None:
    """The winner without the suspect columns, if any other column is left."""
    plan = session.archive.plan
    suspects = suspect_columns(plan)
    if not suspects or len(suspects) == len(plan.schema.features):
        return None
    recipe = replace(winner.recipe, dropped=tuple(dict.fromkeys(winner.recipe.dropped + suspects)))
    probe = session.archive.add(Candidate(f"{winner.name}-without-suspects", recipe), session.step, "probe")
    session.archive.reopen(probe, session.step)
    return probe
