"""Sentences on what shaped a leaderboard, such as a budget or the members of a stack."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import learns_unlabelled
from spotcheck.catalog.titles import title_of
from spotcheck.data.finding import Finding
from spotcheck.data.values import short_text
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Interval, Note
from spotcheck.ranking.rank import entry_titles, find_winner, sort_by_score
from spotcheck.runtime.words import counted, listed
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

MAX_MEMBERS_NOTED = 3
CUT_SHORT = {
    "budget": "The budget ran out with {models} still to try.",
    "timeout": "{models} reached the time limit for one fit.",
    "memory": "{models} reached the memory limit.",
    "user": "You skipped {models}.",
    "unhelpful": "Skipped {models}, because similar models added nothing to the blend.",
    "screen": "Trials on a subsample eliminated {models}. The others were cross-validated on all rows.",
}

NO_SIGNAL = Finding(
    "no-signal",
    (),
    "No model clearly beats the baseline",
    "Allowing for luck, the best of the models that were tried may be no better than the baseline.",
    "The models are ranked all the same, but their order may be chance.",
    "Other columns, more rows or other kinds of model may find what these models did not.",
)


def holdout_finding(score: float, expected: Interval, metric: Metric, plan: Plan, test_name: str) -> Finding:
    """Report that the test set's score disagrees with the expected score, with a likely cause."""
    is_worse = metric.sign * score < metric.sign * expected.score
    if test_name and is_worse:
        cause = f"{test_name} comes from another source or time, or related rows inflate the folds' scores"
        undo = "Compare the two files' columns. --group or --time keeps related rows apart."
    elif test_name:
        cause, undo = f"{test_name} repeats training rows, or holds easier ones", "Check how it was made."
    elif plan.time_ordered:
        cause = "the first folds had less to learn from"
        if is_worse:
            cause = "the latest rows follow a new pattern"
        undo = "`inspect --by` with the time column shows the score over time."
    else:
        cause = "a few extreme rows or groups fell on one side, or the file is in some order"
        undo = "`inspect --plot mistakes --on holdout` lists its worst rows."
    return Finding(
        "holdout-disagrees",
        (),
        f"The test set scores {'worse' if is_worse else 'better'} than cross-validation suggests",
        f"Its {metric.title} is {short_text(score)}, against an expected {short_text(expected.score)}. "
        "The difference is too large to be chance.",
        f"One possible cause is that {cause}.",
        undo,
    )


@dataclass(frozen=True)
class Member:
    """A base model of a stack, with its weight and its own score."""

    name: str
    title: str
    description: str
    weight: float  # under XGBoost, its share of the top model's gain
    score: float | None


@dataclass(frozen=True)
class Stacked:
    """A stack with its base models, and its gain over the best of them."""

    name: str
    title: str
    top: str
    score: float | None
    members: tuple[Member, ...]  # the heaviest first
    best_member: str | None
    gain: float | None  # above zero when the stack is better, for errors too


def summarize_stacks(entries: Sequence[Entry], metric: Metric) -> list[Stacked]:
    """Return the finished stacks among the entries, best first."""
    by_name = {entry.name: entry for entry in entries}
    stacks = (entry for entry in entries if entry.recipe.members and entry.place == "board")
    return [_stacked(entry, by_name, metric) for entry in sort_by_score(stacks, metric)]


def _stacked(entry: Entry, by_name: dict[str, Entry], metric: Metric) -> Stacked:
    params, score = entry.recipe.params, entry.summary.mean(metric.name)
    titles = entry_titles(by_name[name] for name in params["members"])
    members = [
        Member(name, *titles[name], weight, by_name[name].summary.mean(metric.name))
        for name, weight in zip(params["members"], params["weights"], strict=True)
    ]
    best = next(iter(sort_by_score((by_name[member.name] for member in members), metric)), None)
    best_score = best.summary.mean(metric.name) if best else None
    gain = None if score is None or best_score is None else metric.sign * (score - best_score)
    heaviest = tuple(sorted(members, key=lambda member: -member.weight))
    best_name = best.name if best else None
    return Stacked(entry.name, title_of(entry.recipe), params["with"], score, heaviest, best_name, gain)


def leaderboard_notes(entries: Sequence[Entry], plan: Plan, metric: Metric) -> Iterator[Note]:
    """Yield the notes on a run's stacks, unfinished models, weights and folds."""
    yield from (Note("stack", _stack_sentence(stack, metric)) for stack in summarize_stacks(entries, metric))
    causes = Counter(entry.cause for entry in entries if entry.place == "board")
    for cause, sentence in CUT_SHORT.items():
        if causes[cause]:
            yield Note(cause, sentence.format(models=counted(causes[cause], "model")))
    if reason := next((entry.reason for entry in entries if entry.cause == "embeddings"), None):
        yield Note("embeddings", f"The run went on without sentence embeddings. {reason.rstrip('.')}.")
    dropped = causes["race"] + causes["screen"]
    if dropped and metric.name != plan.metric:
        original = TASKS[plan.task].metric(plan.metric).title
        text = f"{counted(dropped, 'model')} eliminated under {original} may do better under {metric.title}."
        yield Note("eliminated", text)
    if plan.weight:
        families = {e.recipe.family for e in entries if e.place == "board" and e.status == "done"}
        used = (family for name, family in FAMILIES.items() if name in families)
        if unable := [family.title for family in used if not family.row_weights]:
            text = f"{listed(unable)} cannot learn from the weights, but every score is weighted."
            yield Note("weights", text)
    if plan.unlabelled_rows:
        yield from _unlabelled_notes(entries, plan, metric)
    if plan.scheme.pooled:
        yield Note("pooled", "The folds are too small to score one by one, so their predictions are pooled.")
    elif (winner := find_winner(entries, metric, plan)) and None in winner.summary.scores[metric.name]:
        folds = f"{winner.summary.scores[metric.name].count(None)} of {plan.scheme.count} folds"
        yield Note("unscored", f"{folds} have no {metric.title}, since their rows are all alike.")


def _stack_sentence(stack: Stacked, metric: Metric) -> str:
    weights: dict[str, float] = defaultdict(float)
    for member in stack.members:
        weights[member.title] += member.weight
    heaviest = sorted(weights, key=lambda title: -weights[title])
    shares = [f"{title} ({weights[title]:.0%})" for title in heaviest]
    summary = f"{stack.title} relies on {listed(shares, MAX_MEMBERS_NOTED)}."
    if stack.gain is None:
        return summary
    if math.isclose(stack.gain, 0, abs_tol=1e-12):
        return f"{summary} Its {metric.title} is the same as its best base model's."
    side = "worse" if stack.gain < 0 else "better"
    gain = float(f"{abs(stack.gain):.2g}")
    return f"{summary} Its {metric.title} is {gain:,.10g} {side} than its best base model's."


def _unlabelled_notes(entries: Sequence[Entry], plan: Plan, metric: Metric) -> Iterator[Note]:
    ranked = sort_by_score((e for e in entries if e.place == "board" and not e.is_baseline), metric)
    semi = next((entry for entry in ranked if learns_unlabelled(entry.recipe)), None)
    plain = next((entry for entry in ranked if not learns_unlabelled(entry.recipe)), None)
    if semi and plain:
        one, other = (f"{title_of(e.recipe)} at {e.summary.mean(metric.name):.3f}" for e in (semi, plain))
        rows = f"{plan.unlabelled_rows:,} unlabelled rows"
        yield Note("unlabelled", f"With the {rows}, the best is {one}. Without them it is {other}.")
