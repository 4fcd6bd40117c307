"""The step of the presets `standard` and `best`, which compares models, blends them and refits the winner.

`standard` is limited by an allowance of work. `best` is limited by a time budget, and tunes with the rest.
"""

import math

from spotcheck.catalog.recipe import Search
from spotcheck.catalog.space import TPE, default_space
from spotcheck.execution.session import Session, StepCancelled
from spotcheck.ranking.rank import sort_by_score
from spotcheck.steps.budget import Budget
from spotcheck.steps.embed import embed_texts
from spotcheck.steps.portfolio import PortfolioSearch
from spotcheck.steps.running_blend import RunningBlend
from spotcheck.steps.stack import add_final_stack
from spotcheck.steps.tune import Tuning
from spotcheck.steps.winner import refit_winner
from spotcheck.store.results import Entry
from spotcheck.store.specs import BestSpec, NewModels

# A member with little weight gains little, and slows every later fit and prediction.
BLEND_OF_STANDARD = {"members": 8, "rounds": 16}
FAMILIES_TUNED = 3
UNTUNED = ("ridgecv", "lassocv", "rf", "et", "gp")  # they tune themselves, or gain little for their cost
TRIALS_FOR_A_FAMILY = 60
SHARE_WITH_FINAL_FIT = 1.1  # of the budget; an abandoned fit would be redone by `predict`


def best(spec: BestSpec, session: Session) -> NewModels:
    """Compare the portfolio, tune its most useful families, blend the results and refit the winner."""
    is_standard = spec.allowance is not None
    params = BLEND_OF_STANDARD if is_standard else {}
    blend = RunningBlend(session.archive, params)
    budget = Budget(session, blend, spec.budget or math.inf)
    embed_texts(session, session.archive.of_step(session.step))
    PortfolioSearch(spec, session, blend, budget).run()
    searches = [] if is_standard else _searches(spec, session, blend)
    tunings, result = [Tuning(session, search, has_budget=True) for search in searches], NewModels()
    try:
        _tune(tunings, session, blend, budget)
        with session.until(budget.after(SHARE_WITH_FINAL_FIT)):
            result = add_final_stack(session, params)
            for tuning in tunings:
                tuning.promote()
            refit_winner(session)
    except StepCancelled:
        session.end_unfinished("user", "you cancelled it")
    for tuning in tunings:
        tuning.promote()
    return result._replace(searches=tuple(tuning.result() for tuning in tunings if tuning.best))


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
