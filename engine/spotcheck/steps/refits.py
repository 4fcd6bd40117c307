"""Steps that fit a model for use."""

from typing import Any

from spotcheck.execution.fitter import Fitter
from spotcheck.execution.job import Failure
from spotcheck.steps.kind import StepKind
from spotcheck.steps.refit_job import RefitJob
from spotcheck.steps.refit_rows import all_rows
from spotcheck.store.agenda import Step
from spotcheck.store.models import write_model


def refit(fitter: Fitter, step: Step) -> dict[str, Any]:
    """Fit the spec's `model` on all rows, and keep it in the run file under the spec's `key`."""
    session, ledger = fitter.session, fitter.ledger
    entry = ledger.entries[step.spec["model"]]
    positions = all_rows(session.file, ledger.plan, ledger.rows, entry.recipe)
    session.stage = f"fitting {entry.name} on all rows"
    ((_, result),) = session.compute([(RefitJob(entry.recipe, positions), entry, "all rows")])
    if isinstance(result, Failure):
        ledger.log(result.error or result.reason)
        return {"failure": result.reason}
    if result is not None:
        session.save(lambda: write_model(session.file, step.spec["key"], result))
    return {"failure": None}


STEPS: dict[str, StepKind] = {"refit": StepKind(refit, changes_board=False)}
