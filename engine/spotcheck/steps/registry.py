"""Every kind of step, and how any of them is taken."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spotcheck.execution.fitter import Fitter
from spotcheck.execution.ledger import Ledger
from spotcheck.execution.session import OutOfTime
from spotcheck.steps import compare
from spotcheck.steps.conclude import conclude, needs_more_fits
from spotcheck.store import agenda
from spotcheck.store.agenda import Step

SHARE_OF_BUDGET_BEFORE_LAST_FITS = 0.85


@dataclass(frozen=True)
class StepKind:
    # Returns a JSON result. After a stop it is called again from its start, and finds its folds stored.
    run: Callable[[Fitter, Step], Any]
    admit: Callable[[Ledger, Step], None] = lambda ledger, step: None  # at once, when the step is asked for
    changes_board: bool = True


STEPS: dict[str, StepKind] = {
    "compare": StepKind(compare.compare, compare.admit),
}


def add_step(ledger: Ledger, kind: str, spec: dict[str, Any]) -> int:
    """Call inside a transaction."""
    step = Step(agenda.add_step(ledger.file, kind, spec), kind, spec)
    STEPS[kind].admit(ledger, step)
    return step.id


def take_step(fitter: Fitter, step: Step, began: float) -> None:
    session, ledger, kind = fitter.session, fitter.ledger, STEPS[step.kind]
    ledger.log(f"Step {step.id}, {step.kind}, began.")
    budget = step.spec.get("budget") or math.inf
    session.deadline = began + budget * (
        SHARE_OF_BUDGET_BEFORE_LAST_FITS if needs_more_fits(ledger.plan) else 1
    )
    result = None
    try:
        result = kind.run(fitter, step)
    except OutOfTime:
        for entry in ledger.of_step(step.id):
            ledger.end(entry, "skipped", "budget", f"the budget of {budget:g} s ran out")
    session.deadline = began + budget
    if kind.changes_board:
        conclude(fitter, step)
    session.deadline, session.stage = math.inf, ""
    ledger.log(f"Step {step.id} ended.")
    session.save(lambda: agenda.finish_step(session.file, step, result))
