"""The last fits of a new winner: for the test set, without suspected leaks, and on all rows."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from spotcheck.catalog.recipe import Candidate
from spotcheck.execution.cross_validation import Work
from spotcheck.execution.parallel_fit import fit_in_parallel
from spotcheck.execution.session import OutOfTime, Session
from spotcheck.fitting.jobs import Failure, FitJob, FitOutput, Scores, Storable
from spotcheck.ranking.expected_score import compute_expected_score, write_expected_score
from spotcheck.store.models import read_model, write_model
from spotcheck.store.results import FINAL, HOLDOUT, Entry, Fold, count_test_set_use, final_recipe
from spotcheck.store.table import read_dataset
from spotcheck.tasks.registry import TASKS


def check_winner(session: Session) -> None:
    """Score the winner on the test set and without suspected leaks, and store its expected score."""
    archive = session.archive
    session.save()
    winner = archive.winner
    if winner is None:
        return
    probe = _probe(session, winner)
    work = session.cv.work([probe]) if probe else []
    if archive.rows.holdout:
        # `predict` uses this fit for the rows of a --test file. Saving it could overrun a time limit.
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
    columns = archive.plan.suspected_leaks
    suspects = {"model": winner.name, "probe": probe.name, "columns": columns} if probe else None
    entries, metric = list(archive.entries.values()), archive.metric
    expected = compute_expected_score(session.file, archive.plan, archive.rows, entries, metric, suspects)

    def write() -> None:
        write_expected_score(session.file, metric.name, expected)
        session.file.set("without_suspects", suspects)
        if Fold(HOLDOUT) in archive.results(winner):
            session.file.set("holdout_model", winner.name)
            count_test_set_use(session.file, f"the score of {winner.name}")

    session.save(write)


def _probe(session: Session, winner: Entry) -> Entry | None:
    """Add a hidden copy of the winner without the suspect columns, if any other column is left."""
    plan = session.archive.plan
    suspects = plan.suspected_leaks
    if not suspects or len(suspects) == len(plan.schema.features):
        return None
    recipe = replace(winner.recipe, dropped=tuple(dict.fromkeys(winner.recipe.dropped + suspects)))
    probe = session.archive.add(Candidate(f"{winner.name}-without-suspects", recipe), session.step, "probe")
    session.archive.reopen(probe, session.step)
    return probe


def refit_winner(session: Session) -> None:
    """Refit the winner for the holdout's score, then on all rows so `predict` and `export` need not wait."""
    archive = session.archive
    session.save()
    if (winner := archive.winner) is None or not TASKS[archive.plan.task].predicts:
        return
    if archive.rows.holdout and Fold(HOLDOUT) not in archive.results(winner):
        has_test_file = read_dataset(session.file, ()).test_from is not None
        scores = Scores(archive.metric_names(Fold(HOLDOUT)), keeps_model=has_test_file)
        if scored := _refit(session, winner, HOLDOUT, scores):
            archive.record(winner, Fold(HOLDOUT), scored)
    if not read_model(session.file, winner.id, FINAL) and (
        model := _refit(session, winner, FINAL, Storable())
    ):
        archive.log(f"{winner.name} is fitted on all rows, and takes {len(model) / 1e6:.1f} MB.")
        session.save(lambda: write_model(session.file, winner.id, FINAL, model))


def _refit(session: Session, winner: Entry, split: int, output: FitOutput) -> Any:
    archive, rows = session.archive, "all rows" if split == FINAL else "the training rows"
    session.stage = f"fitting the winner on {rows}"
    job = FitJob((final_recipe(winner, archive.entries),), Fold(split), output)
    fit = fit_in_parallel(job, archive.plan.problem, partial(session.as_completed, winner.name, "part"))
    if isinstance(fit, Failure):
        archive.log(f"{winner.name} failed on {rows}: {fit.reason}")
        return None
    return fit
