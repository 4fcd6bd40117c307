"""What follows any step that may change the winner: the leak probe, the holdout and the verdict."""

from contextlib import suppress
from dataclasses import replace

from spotcheck.catalog.recipe import Candidate
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.session import OutOfTime
from spotcheck.planning.plan import Plan
from spotcheck.ranking.expected import judge, write_verdict
from spotcheck.store.agenda import Step
from spotcheck.store.results import HOLDOUT, Entry, Fold, count_look


def suspect_columns(plan: Plan) -> tuple[str, ...]:
    named = {
        column for finding in plan.findings if finding.code == "suspect-leak" for column in finding.columns
    }
    return tuple(column for column in plan.schema.features if column in named)


def needs_more_fits(plan: Plan) -> bool:
    return bool(plan.holdout_rows or suspect_columns(plan))


def conclude(fitter: Fitter, step: Step) -> None:
    session, ledger = fitter.session, fitter.ledger
    session.save()
    winner = ledger.winner
    if winner is None:
        return
    probe = _probe(fitter, winner, step)
    work = fitter.work([probe]) if probe else []
    if ledger.rows.holdout:
        work = [*fitter.work([winner], [Fold(HOLDOUT)]), *work]
    session.stage = "checking the winner"
    with suppress(OutOfTime):
        fitter.fit(work)
    if probe:
        ledger.end(probe, "skipped", "budget", "the budget ran out")
    session.cancel(lambda errand: True)  # whatever a budget cut off
    session.stage = "working out the score to expect"
    session.save()
    verdict = judge(session.file, ledger.plan, ledger.rows, list(ledger.entries.values()), ledger.metric)

    def write() -> None:
        write_verdict(session.file, ledger.metric.name, verdict)
        suspects = probe and {
            "model": winner.name,
            "probe": probe.name,
            "columns": suspect_columns(ledger.plan),
        }
        session.file.set("without_suspects", suspects)
        if Fold(HOLDOUT) in ledger.results(winner):
            session.file.set("holdout_model", winner.name)
            count_look(session.file, f"the score of {winner.name}")

    session.save(write)


def _probe(fitter: Fitter, winner: Entry, step: Step) -> Entry | None:
    """The winner without the suspect columns, if any other column is left."""
    plan = fitter.ledger.plan
    suspects = suspect_columns(plan)
    if not suspects or len(suspects) == len(plan.schema.features):
        return None
    recipe = replace(winner.recipe, dropped=tuple(dict.fromkeys(winner.recipe.dropped + suspects)))
    probe = fitter.ledger.admit(Candidate(f"{winner.name}-without-suspects", recipe), step.id, "probe")
    fitter.ledger.reopen(probe, step.id)
    return probe
