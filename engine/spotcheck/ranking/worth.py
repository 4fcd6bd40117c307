"""What each representation of the columns or of the target was worth, by the scores with and without it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spotcheck.catalog.keys import embeds, has_log_link
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.wrappers import LOG, ROUNDED
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Worth
from spotcheck.ranking.rank import is_significantly_worse, sort_by_score
from spotcheck.runtime.words import listed
from spotcheck.serialization import stored
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric

ABLATIONS = "ablations"  # their key in a run's file
MAX_COLUMNS_NAMED = 2
# The leaderboard has models both with and without each of these, so they need no further fits.
COMPARED: dict[str, tuple[str, Callable[[Recipe], bool]]] = {
    "embeddings": ("Using sentence embeddings", embeds),
    "log": ("Learning the logarithm of {target}", lambda recipe: LOG in recipe.wrappers),
    "objective": ("A Poisson or Tweedie objective", has_log_link),
    "order": ("Learning {target} as a number", lambda recipe: ROUNDED in recipe.wrappers),
}


@stored("columns model without")
class Ablation(NamedTuple):
    """A model, and the hidden copy of it that does not read these columns as text."""

    columns: tuple[str, ...]
    model: str
    without: str


def representations_worth(
    entries: Sequence[Entry], ablations: Sequence[Ablation], plan: Plan, metric: Metric
) -> Iterator[Worth]:
    """Yield the worth of each text, and of each representation that only some of the models use."""
    ranked = sort_by_score(entries, metric)
    scored = {entry.name: entry for entry in ranked}

    def worth(kind: str, subject: str, columns: tuple[str, ...], model: Entry, without: Entry) -> Worth:
        one, other = (entry.summary.mean(metric.name) or 0.0 for entry in (model, without))
        gain = metric.sign * (one - other)
        is_clear = is_significantly_worse(*((without, model) if gain > 0 else (model, without)), metric, plan)
        return Worth(
            kind, columns, model.name, one, other, gain, is_clear, _sentence(subject, gain, is_clear, metric)
        )

    for columns, model, without in ablations:
        if model in scored and without in scored:
            subject = f"Reading {listed(columns, MAX_COLUMNS_NAMED)} as text"
            yield worth("text", subject, columns, scored[model], scored[without])
    single = [e for e in ranked if e.place == "board" and not (e.is_baseline or e.recipe.members)]
    for kind, (subject, uses) in COMPARED.items():
        best = {uses(entry.recipe): entry for entry in reversed(single)}
        if len(best) == 2:
            yield worth(kind, subject.format(target=listed(plan.targets)), (), best[True], best[False])


def _sentence(subject: str, gain: float, is_clear: bool, metric: Metric) -> str:
    size = f"{float(f'{abs(gain):.2g}'):,.10g}"
    if metric.unit_scale:
        size = f"{abs(gain):.2f}" if abs(gain) >= 0.03 else f"{abs(gain):.3f}"
    if gain <= 0 or not float(size.replace(",", "")):
        return f"{subject} does not improve the {metric.title}."
    change = (
        f"adds {size} to the {metric.title}"
        if metric.greater_is_better
        else f"lowers the {metric.title} by {size}"
    )
    return f"{subject} {change}{'' if is_clear else ', which may be chance'}."
