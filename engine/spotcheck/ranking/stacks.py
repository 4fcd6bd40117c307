"""What a stack is made of, and what it gains over the best of its members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spotcheck.ranking.rank import best_first
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric

MOST_MEMBERS_NOTED = 4


@dataclass(frozen=True)
class Member:
    name: str
    weight: float  # under XGBoost, its share of the top model's gain
    score: float | None


@dataclass(frozen=True)
class Stacked:
    name: str
    top: str
    score: float | None
    members: tuple[Member, ...]  # the heaviest first
    best_member: str | None
    gain: float | None  # above zero when the stack is better, for errors too


def stacks_among(entries: Sequence[Entry], metric: Metric) -> list[Stacked]:
    """Best first."""
    by_name = {entry.name: entry for entry in entries}
    stacks = (entry for entry in entries if entry.recipe.members and entry.place == "board")
    return [_stacked(entry, by_name, metric) for entry in best_first(stacks, metric)]


def _stacked(entry: Entry, by_name: dict[str, Entry], metric: Metric) -> Stacked:
    params, score = entry.recipe.params, entry.standing.mean(metric.name)
    members = [
        Member(name, weight, by_name[name].standing.mean(metric.name))
        for name, weight in zip(params["members"], params["weights"], strict=True)
    ]
    best = next(iter(best_first((by_name[member.name] for member in members), metric)), None)
    alone = best.standing.mean(metric.name) if best else None
    gain = None if score is None or alone is None else metric.sign * (score - alone)
    heaviest = tuple(sorted(members, key=lambda member: -member.weight))
    return Stacked(entry.name, params["with"], score, heaviest, best.name if best else None, gain)


def stack_notes(entries: Sequence[Entry], metric: Metric) -> Iterator[str]:
    for stack in stacks_among(entries, metric):
        shares = [f"{member.weight:.0%} {member.name}" for member in stack.members[:MOST_MEMBERS_NOTED]]
        rest = len(stack.members) - len(shares)
        note = f"{stack.name} is {', '.join(shares)}{f' and {rest} more' if rest else ''}."
        if stack.gain is not None:
            side = "worse" if stack.gain < 0 else "better"
            note += f" Its {metric.name} is {abs(stack.gain):.3g} {side} than its best member's."
        yield note
