"""Sentences on what shaped a board."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spotcheck.catalog.keys import learns_unlabelled
from spotcheck.data.finding import Finding
from spotcheck.planning.plan import Plan
from spotcheck.ranking.rank import best_first, find_winner
from spotcheck.ranking.stacks import stack_notes
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric

CUT_SHORT = {
    "budget": "The budget ran out before {models} finished.",
    "timeout": "The time limit for one fit ended {models}.",
    "memory": "The memory limit ended {models}.",
    "user": "You skipped {models}.",
    "screen": "Screening on samples of rows dropped {models}; every ranked score rests on all rows.",
}

NO_SIGNAL = Finding(
    "no-signal",
    (),
    "No model clearly beats the baseline",
    "Once the luck of picking a winner is taken out, its gain over guessing may be nothing.",
    "The models are ranked all the same, but their order may be chance.",
    "More rows or other columns may help; more models will not.",
)


def board_notes(entries: Sequence[Entry], plan: Plan, metric: Metric) -> Iterator[str]:
    yield from stack_notes(entries, metric)
    causes = Counter(entry.cause for entry in entries if entry.place == "board")
    for cause, sentence in CUT_SHORT.items():
        if causes[cause]:
            yield sentence.format(models=_models(causes[cause]))
    dropped = causes["race"] + causes["screen"]
    if dropped and metric.name != plan.metric:
        yield f"{_models(dropped)} dropped under {plan.metric} may do better under {metric.name}."
    if plan.unlabelled_rows:
        yield from _with_and_without(entries, plan, metric)
    if plan.scheme.pooled:
        yield "The folds are too small to score one by one, so their predictions are pooled."
    elif winner := find_winner(entries, metric, plan):
        unscored = winner.standing.scores[metric.name].count(None)
        if unscored:
            yield f"{unscored} of {plan.scheme.count} folds have no {metric.name}: their rows are all alike."


def _with_and_without(entries: Sequence[Entry], plan: Plan, metric: Metric) -> Iterator[str]:
    ranked = best_first((e for e in entries if e.place == "board" and not e.is_baseline), metric)
    helped = next((entry for entry in ranked if learns_unlabelled(entry.recipe)), None)
    plain = next((entry for entry in ranked if not learns_unlabelled(entry.recipe)), None)
    if helped and plain:
        one, other = (f"{e.name} at {e.standing.mean(metric.name):.3f}" for e in (helped, plain))
        yield f"The best with the {plan.unlabelled_rows:,} unlabelled rows is {one}; without them, {other}."


def _models(count: int) -> str:
    return f"{count:,} model{'' if count == 1 else 's'}"
