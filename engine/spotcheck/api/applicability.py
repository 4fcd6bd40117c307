"""Deciding which options apply to a run, by comparing its plan with what each option needs."""

from spotcheck.options import Fact, Options, inapplicable, specs_of, unused_by
from spotcheck.planning.plan import Plan
from spotcheck.resampling.schemes import SCHEMES
from spotcheck.tasks.registry import TASKS

FACTS_WITHOUT_PLAN = {Fact.TIME_ORDER: False, Fact.HORIZON: False}


def inapplicable_to_draft(options: Options, plan: Plan | None) -> set[str]:
    """Return the options that have no meaning for a new run. `plan` is None until one is accepted."""
    facts = _facts_of(plan) if plan else FACTS_WITHOUT_PLAN
    scheme = plan.scheme.kind if plan else options.cv or ""
    unused = set(unused_by(scheme)) if scheme in SCHEMES else set()
    if not options.cv:
        unused -= {"group", "time"}  # naming one chooses the scheme
    is_ordered = bool(options.holdout and options.no_shuffle)
    return unused.union(inapplicable(facts | {Fact.ORDERED_HOLDOUT: is_ordered}))


def inapplicable_to_request(request: object, plan: Plan) -> list[str]:
    """Return the options of a request that have no meaning for the run with this plan."""
    return inapplicable(_facts_of(plan), specs_of(request))


def _facts_of(plan: Plan) -> dict[Fact, bool]:
    task, has_horizon = TASKS[plan.task], plan.horizon > 0
    return {
        Fact.PREDICTS: task.predicts,
        Fact.RACES: task.predicts,
        Fact.THRESHOLD: task.takes_threshold,
        Fact.PROBABILITIES: task.learner in ("classifier", "clusterer"),
        Fact.INTERVALS: task.learner == "regressor",
        Fact.TIME_ORDER: plan.time_ordered,
        # Also without regular steps, so that asking for a horizon explains what stands in its way.
        Fact.FORECASTABLE: bool(plan.timeline) or not plan.labels,
        Fact.HORIZON: has_horizon,
        Fact.NO_HORIZON: not has_horizon,
    }
