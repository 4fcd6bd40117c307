"""The dispatch of a step to its function, with the budget and error handling that all steps share."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from spotcheck.execution.session import OutOfTime, Session, StepCancelled, StepFailed
from spotcheck.steps import best, compare, inspect, stack, tune
from spotcheck.steps.winner import check_winner
from spotcheck.store import specs
from spotcheck.store.steps import Step, unfinished_steps, write_step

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
    specs.FinalFitSpec: inspect.final_fit,
}


def run_step(session: Session, step: Step, began: float) -> None:
    """Run a step within its budget, check the winner afterwards, and store the result."""
    archive, spec, budget = session.archive, step.spec, step.spec.budget or math.inf
    archive.log(f"Step {step.id}, {spec.kind}, began.")
    if spec.then_stop:  # cleared in the file, so that a run that is stopped and resumed goes on
        session.save(lambda: write_step(session.file, replace(step, spec=replace(spec, then_stop=False))))
    # `best` plans for its own holdout.
    scores_holdout = archive.plan.holdout_rows and not isinstance(spec, specs.BestSpec)
    has_last_fits = scores_holdout or archive.plan.suspected_leaks
    share = SHARE_OF_BUDGET_BEFORE_LAST_FITS if has_last_fits else 1
    with session.working_on(step, began + budget * share):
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

    def finish() -> None:
        write_step(session.file, replace(step, finished=True))
        if step.id == 1:
            session.file.set("seconds_of_comparison", session.file.get("progress")["seconds"])

    session.save(finish)
    others = unfinished_steps(session.file) if spec.then_stop else None
    if others is not None and not any(other.spec.then_stop or other.id > step.id for other in others):
        session.stop_requested = True


def run_urgent_steps(session: Session) -> None:
    """Run any waiting inspection steps. This is called within another step, whose jobs wait meanwhile."""
    while urgent := [
        step
        for step in unfinished_steps(session.file)
        if isinstance(step.spec, specs.InspectSpec) and step.id not in session.active_steps
    ]:
        run_step(session, urgent[0], time.time())
