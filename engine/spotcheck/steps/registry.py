"""Every kind of step, and how any of them is taken."""

import math
import time
from typing import Any

from spotcheck.execution.archive import Archive
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.session import OutOfTime, Session, StepCancelled
from spotcheck.steps import analyses, compare, improvements, refits
from spotcheck.steps.conclude import conclude, needs_more_fits
from spotcheck.steps.kind import StepKind
from spotcheck.store import agenda
from spotcheck.store.agenda import Step

SHARE_OF_BUDGET_BEFORE_LAST_FITS = 0.85

STEPS: dict[str, StepKind] = {
    "compare": StepKind(compare.compare, compare.admit),
    **improvements.STEPS,
    **analyses.STEPS,
    **refits.STEPS,
}


def add_step(ledger: Archive, kind: str, spec: dict[str, Any]) -> Step:
    """Call inside a transaction."""
    step = Step(agenda.add_step(ledger.file, kind, spec), kind, spec)
    STEPS[kind].admit(ledger, step)
    return step


def take_step(fitter: Fitter, step: Step, began: float) -> None:
    session, ledger, kind = fitter.session, fitter.ledger, STEPS[step.kind]
    ledger.log(f"Step {step.id}, {step.kind}, began.")
    budget = step.spec.get("budget") or math.inf
    share = SHARE_OF_BUDGET_BEFORE_LAST_FITS if needs_more_fits(ledger.plan) else 1
    result = None
    with session.working_on(step, began + budget * share):
        try:
            result = kind.run(fitter, step)
        except OutOfTime:
            _end_open(session, step, "budget", f"the budget of {budget:g} s ran out")
        except StepCancelled:
            _end_open(session, step, "user", "you cancelled it")
    if kind.changes_board:
        with session.working_on(step, began + budget, can_be_cancelled=False):
            conclude(fitter, step)
    ledger.log(f"Step {step.id} ended.")
    session.save(lambda: agenda.finish_step(session.file, step, result))


def take_urgent_steps(fitter: Fitter) -> None:
    """Called from within another step, whose jobs wait meanwhile."""
    session = fitter.session
    for step in agenda.unfinished_steps(session.file):
        if not STEPS[step.kind].changes_board and step.id not in session.steps_under_way:
            take_step(fitter, step, time.time())


def _end_open(session: Session, step: Step, cause: str, reason: str) -> None:
    for entry in session.ledger.of_step(step.id):
        session.ledger.end(entry, "skipped", cause, reason)
    session.cancel(lambda errand: not errand.is_wanted())
