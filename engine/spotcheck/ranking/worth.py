"""What each representation of the columns or of the target was worth, by the scores with and without it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spotcheck.catalog.keys import embeds, has_log_link
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.wrappers import LOG, ROUNDED
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Worth
from spotcheck.ranking.rank import is_tied, sort_by_score
from spotcheck.runtime.words import listed
from spotcheck.serialization import stored
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric

ABLATIONS = "ablations"  # their key in a run's file
MAX_COLUMNS_NAMED = 3
# The leaderboard has models both with and without each of these, so they need no further fits.
OF_THE_TARGET: dict[str, tuple[str, Callable[[Recipe], bool]]] = {
    "log": ("Learning the logarithm of {target}", lambda recipe: LOG in recipe.wrappers),
    "objective": ("A Poisson or Tweedie objective", has_log_link),
    "order": ("Learning {target} as a number", lambda recipe: ROUNDED in recipe.wrappers),
}


@stored("columns model without kind")
class Ablation(NamedTuple):
    """A model, and the hidden copy of it that does not read these columns as text, or this related table."""

    columns: tuple[str, ...]
    model: str
    without: str
    kind: str = "text"  # or "join"


class _Pair(NamedTuple):
    kind: str
    subject: str
    model: Entry
    without: Entry
    columns: tuple[str, ...] = ()


def single_models(entries: Iterable[Entry], metric: Metric) -> list[Entry]:
    """Return the finished models, best first, apart from baselines, stacks and nested searches."""
    shown = (entry for entry in entries if entry.place == "board" and not entry.is_baseline)
    return sort_by_score((e for e in shown if not (e.recipe.members or e.recipe.search)), metric)


def representations_worth(
    entries: Sequence[Entry], ablations: Sequence[Ablation], plan: Plan, metric: Metric
) -> list[Worth]:
    """Return the worth of each text, related table and representation that only some models use."""
    found = []
    for pair in _pairs(entries, ablations, plan, metric):
        one, other = (entry.summary.mean(metric.name) or 0.0 for entry in (pair.model, pair.without))
        gain = metric.sign * (one - other)
        behind, ahead = (pair.without, pair.model) if gain > 0 else (pair.model, pair.without)
        is_clear = not is_tied(behind, ahead, metric, plan)
        scores = (other, one) if pair.kind == "join" else None
        in_words = _sentence(pair.subject, gain, is_clear, metric, scores)
        found.append(Worth(pair.kind, pair.columns, pair.model.name, one, other, gain, is_clear, in_words))
    return sorted(found, key=lambda worth: -worth.gain)


def _pairs(
    entries: Sequence[Entry], ablations: Sequence[Ablation], plan: Plan, metric: Metric
) -> Iterator[_Pair]:
    ranked, single = sort_by_score(entries, metric), single_models(entries, metric)
    scored = {entry.name: entry for entry in ranked}
    for columns, model, without, kind in ablations:
        if model in scored and without in scored:
            # Without them a model may overfit what is left, and nobody would then use it.
            best = next(entry for entry in ranked if entry.name == without or entry.is_baseline)
            names = listed(columns, MAX_COLUMNS_NAMED)
            subject = f"Joining {names}" if kind == "join" else f"Reading {names} as text"
            yield _Pair(kind, subject, scored[model], best, columns)
    plain = [entry for entry in single if not embeds(entry.recipe)]
    families = {entry.recipe.family for entry in entries if not embeds(entry.recipe)}
    if plain and (embedding := [e for e in single if embeds(e.recipe) and e.recipe.family in families]):
        yield _Pair("embeddings", "Using sentence embeddings", embedding[0], plain[0])
    plain = [entry for entry in single if not any(uses(entry.recipe) for _, uses in OF_THE_TARGET.values())]
    for kind, (subject, uses) in OF_THE_TARGET.items():
        if plain and (using := [entry for entry in single if uses(entry.recipe)]):
            yield _Pair(kind, subject.format(target=listed(plan.targets)), using[0], plain[0])


def _sentence(
    subject: str, gain: float, is_clear: bool, metric: Metric, scores: tuple[float, float] | None
) -> str:
    rounded = round(gain, 2 if gain >= 0.03 else 3) if metric.unit_scale else float(f"{gain:.2g}")
    if rounded <= 0:
        return f"{subject} does not improve the {metric.title}."
    decimals = (
        (2 if gain >= 0.03 else 3) if metric.unit_scale else max(0, 1 - int(np.floor(np.log10(rounded))))
    )
    size = f"{rounded:,.{decimals}f}"
    change = (
        f"adds {size} to the {metric.title}"
        if metric.greater_is_better
        else f"lowers the {metric.title} by {size}"
    )
    if scores:
        way, (before, after) = "raises" if metric.greater_is_better else "lowers", scores
        change = f"{way} the {metric.title} from {before:,.{decimals}f} to {after:,.{decimals}f}"
    return f"{subject} {change}{'' if is_clear else ', which may be chance'}."
