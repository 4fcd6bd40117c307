"""The step of `--preset best`, which compares, tunes, stacks and refits models within one budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from spotcheck.catalog.recipe import Search
from spotcheck.catalog.space import TPE, default_space
from spotcheck.execution.cross_validation import Work
from spotcheck.execution.parallel_fit import fit_in_parallel
from spotcheck.execution.session import Session, StepCancelled
from spotcheck.fitting.jobs import Failure, FitJob, FitOutput, Scores, Storable
from spotcheck.ranking.rank import sort_by_score
from spotcheck.steps.ablation import ablate
from spotcheck.steps.budget import Budget
from spotcheck.steps.embed import embed_texts
from spotcheck.steps.running_blend import RunningBlend
from spotcheck.steps.stack import add_final_stack
from spotcheck.steps.tune import Tuning
from spotcheck.store.models import read_model, write_model
from spotcheck.store.results import FINAL, HOLDOUT, Entry, Fold, final_recipe
from spotcheck.store.specs import BestSpec, NewModels
from spotcheck.store.table import read_dataset
from spotcheck.tasks.registry import TASKS

FAMILIES_TUNED = 3
UNTUNED = ("ridgecv", "lassocv", "rf", "et", "gp")  # they tune themselves, or gain little for their cost
TRIALS_FOR_A_FAMILY = 60
OVERRUN_FOR_FINAL_FIT = 0.2  # a share of the budget; an abandoned fit would be redone by `predict`
MODELS_BEFORE_ABLATION = 8  # later, the budget may be spent


def best(spec: BestSpec, session: Session) -> NewModels:
    """Compare the portfolio, tune its most useful families, stack the results and refit the winner."""
    blend = RunningBlend(session.archive)
    budget = Budget(session, blend, spec.budget or math.inf)
    _compare(spec, session, blend, budget)
    tunings = [Tuning(session, search, has_budget=True) for search in _searches(spec, session, blend)]
    result = NewModels()
    try:
        _tune(tunings, session, blend, budget)
        with session.until(budget.end + OVERRUN_FOR_FINAL_FIT * budget.seconds):
            result = add_final_stack(session)
            for tuning in tunings:
                tuning.promote()
            _refit_winner(session)
    except StepCancelled:
        session.end_unfinished("user", "you cancelled it")
    for tuning in tunings:
        tuning.promote()
    return result._replace(searches=tuple(tuning.result() for tuning in tunings if tuning.best))


def _compare(spec: BestSpec, session: Session, blend: RunningBlend, budget: Budget) -> None:
    """Cross-validate the candidates in the portfolio's order.

    Idle workers run ahead, but only earlier models decide whether a later one is kept.
    """
    archive, session.stage = session.archive, "comparing"
    entries = [archive.entries[candidate.name] for candidate in spec.candidates if not candidate.skipped]
    embed_texts(session, entries)
    models = [entry for entry in entries if not entry.is_baseline]
    first = [*(e for e in entries if e.is_baseline), *sorted(models, key=session.timing.estimate)[:1]]
    units = session.timing.by_job(dict.fromkeys([*first, *models]))

    def is_unhelpful(unit: list[Entry]) -> bool:
        return spec.race and blend.is_unhelpful(unit[0])

    def ahead(later: Sequence[list[Entry]]) -> Iterator[Work]:
        for unit in later:
            if not is_unhelpful(unit) and budget.allows(unit):
                yield from (replace(work, is_tentative=True) for work in session.cv.work(unit))

    undecided = set(models)
    with archive.deferring(undecided), session.until(math.inf):
        for position, unit in enumerate(units, 1):
            undecided.difference_update(unit)
            if is_unhelpful(unit):
                for entry in unit:
                    archive.end(entry, "dropped", "unhelpful", "models like it add nothing to the stack")
            elif archive.winner is None or budget.allows(unit):  # one is finished whatever the budget
                session.deadline = budget.cv_deadline if archive.winner else math.inf
                session.cv.run(session.cv.work(unit), ahead(units[position:]))
                session.save()
                blend.add(unit)
            else:
                for entry in unit:
                    archive.end(entry, "skipped", "budget", budget.reason)
            if position == min(MODELS_BEFORE_ABLATION, len(units)):
                ablate(session)
    for entry in models:
        archive.finish_if_complete(entry)
    session.end_unfinished(reason=budget.reason)
    session.save()


def _searches(spec: BestSpec, session: Session, blend: RunningBlend) -> list[Search]:
    """Return a search for each of the families with the most weight in the stack, from its best model."""
    archive, weights = session.archive, blend.family_weights
    compared = {candidate.name for candidate in spec.candidates}
    leaders: dict[str, Entry] = {}
    for entry in sort_by_score(archive.of_step(session.step), archive.metric):
        if entry.name in compared and entry.recipe.family in weights.keys() - UNTUNED:
            leaders.setdefault(entry.recipe.family, entry)
    heaviest = sorted(leaders.values(), key=lambda entry: -weights[entry.recipe.family])
    spaces = [(entry, default_space(entry.recipe, archive.plan.problem)) for entry in heaviest]
    searches = [Search(e.name, e.recipe, space, TPE, TRIALS_FOR_A_FAMILY) for e, space in spaces if space]
    return searches[:FAMILIES_TUNED]


def _tune(tunings: list[Tuning], session: Session, blend: RunningBlend, budget: Budget) -> None:
    """Give each family trials in proportion to its weight in the stack, and none once it has no weight."""

    def priority(tuning: Tuning) -> float:
        if tuning.is_complete or not budget.allows_trial(session.archive.entries[tuning.search.model]):
            return 0
        return blend.family_weights.get(tuning.search.base.family, 0) / (1 + len(tuning.trials))

    with session.until(math.inf):
        while tunings and priority(tuning := max(tunings, key=priority)):
            session.deadline = budget.cv_deadline_with(session.archive.entries[tuning.search.model])
            tuning.advance()
            blend.add(entry for _, entry in tuning.trials.values())
    session.end_unfinished()


def _refit_winner(session: Session) -> None:
    """Refit the winner for the holdout's score, then on all rows so `predict` and `export` need not wait."""
    archive = session.archive
    session.save()
    if (winner := archive.winner) is None or not TASKS[archive.plan.task].predicts:
        return

    def refit(split: int, rows: str, output: FitOutput) -> Any:
        session.stage = f"fitting the winner on {rows}"
        job = FitJob((final_recipe(winner, archive.entries),), Fold(split), output)
        fit = fit_in_parallel(job, archive.plan.problem, partial(session.as_completed, winner.name, "part"))
        if isinstance(fit, Failure):
            archive.log(f"{winner.name} failed on {rows}: {fit.reason}")
            return None
        return fit

    if archive.rows.holdout and Fold(HOLDOUT) not in archive.results(winner):
        has_test_file = read_dataset(session.file, ()).test_from is not None
        scores = Scores(archive.metric_names(Fold(HOLDOUT)), keeps_model=has_test_file)
        if scored := refit(HOLDOUT, "the training rows", scores):
            archive.record(winner, Fold(HOLDOUT), scored)
    if not read_model(session.file, winner.id, FINAL) and (model := refit(FINAL, "all rows", Storable())):
        archive.log(f"{winner.name} is fitted on all rows, and takes {len(model) / 1e6:.1f} MB.")
        session.save(lambda: write_model(session.file, winner.id, FINAL, model))
