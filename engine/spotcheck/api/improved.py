"""What tuning and stacking found, under any metric."""

from dataclasses import asdict, dataclass
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

from spotcheck.ranking.notes import Stacked, stacks_among
from spotcheck.store.results import Entry, read_entries
from spotcheck.store.runfile import open_file
from spotcheck.tasks.registry import TASKS

if TYPE_CHECKING:
    from spotcheck.api.run import Run

SEARCHING_STEPS = ("tune", "best")


@dataclass(frozen=True)
class Trial:
    name: str
    params: dict[str, Any]
    mean: float | None
    std: float | None
    reason: str | None  # why it has no score


@dataclass(frozen=True)
class Nested:
    name: str | None  # its row, if the outer folds are the board's
    inner: int
    mean: float | None
    std: float | None
    scores: tuple[float | None, ...]  # by outer fold
    chosen: tuple[dict[str, Any], ...]


@dataclass(frozen=True)
class Tuned:
    model: str
    search: str
    complete: bool  # False when a budget or the user ended it
    before: float | None  # the score of the model that it started from
    best: Trial | None
    trials: tuple[Trial, ...]
    nested: Nested | None
    problem: str | None  # why there is no best setting, or no nested score


@dataclass(frozen=True)
class Improvements:
    metric: str
    greater_is_better: bool
    searches: tuple[Tuned, ...]  # the latest step's first
    stacks: tuple[Stacked, ...]
    problems: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"searches": list(map(asdict, self.searches)), "stacks": list(map(asdict, self.stacks))}


def read_improvements(run: "Run", token: str | None = None) -> Improvements:
    """Of one step, or of all. Scores are under the run's own metric, which made the choices."""
    metric = TASKS[run.plan.task].metric(run.plan.metric)
    with open_file(run.path) as file:
        entries = {entry.name: entry for entry in read_entries(file)}
    kinds = (*SEARCHING_STEPS, "stack")
    steps = [
        s
        for s in run.steps()[::-1]
        if s.finished and s.kind in kinds and token in (None, s.spec.get("token"))
    ]
    searches = [
        _tuned(stored, bool(step.spec.get("nested")), entries, metric.name)
        for step in steps
        for stored in (step.result or {}).get("searches", ())
    ]
    results = [step.result or {"problem": "It was cut short before the stack was whole."} for step in steps]
    stacks = {stack.name: stack for stack in stacks_among(list(entries.values()), metric)}
    made = dict.fromkeys(result["model"] for result in results if result.get("model") in stacks)
    problems = [result["problem"] for result in results if "problem" in result]
    problems += [search.problem for search in searches if search.problem]
    return Improvements(
        metric.name,
        metric.greater_is_better,
        tuple(searches),
        tuple(stacks[name] for name in made),
        tuple(problems),
    )


def _tuned(stored: dict[str, Any], is_nested: bool, entries: dict[str, Entry], metric: str) -> Tuned:
    trials = [_trial(trial["params"], entries[trial["name"]], metric) for trial in stored["trials"]]
    best = next((trial for trial in trials if trial.name == stored["best"]), None)
    model, nested, problem = stored["model"], stored["nested"] or {}, None
    if best is None:
        reason = next((trial.reason for trial in trials if trial.reason), "it was cut short")
        problem = f"No setting of {model} got a score: {reason.rstrip('.')}."
    elif is_nested and "folds" not in nested:
        problem = f"{model} has no nested score: {nested.get('problem', 'it was cut short')}."
    before = _trial({}, entries[model], metric).mean if model in entries else None
    whole = _nested(nested) if "folds" in nested else None
    return Tuned(model, stored["search"], stored["complete"], before, best, tuple(trials), whole, problem)


def _trial(params: dict[str, Any], entry: Entry, metric: str) -> Trial:
    mean = entry.summary.mean(metric) if entry.status == "done" else None
    if mean is None:
        return Trial(entry.name, params, None, None, entry.reason or f"it gives no {metric}")
    scores = [score for score in entry.summary.scores.get(metric, ()) if score is not None]
    return Trial(
        entry.name,
        params,
        mean,
        pstdev(scores) if len(scores) > 1 and not entry.summary.pooled else None,
        None,
    )


def _nested(stored: dict[str, Any]) -> Nested:
    scores = tuple(fold["score"] for fold in stored["folds"])
    known = [score for score in scores if score is not None]
    mean, std = (fmean(known), pstdev(known)) if known else (None, None)
    return Nested(
        stored["name"], stored["inner"], mean, std, scores, tuple(f["params"] for f in stored["folds"])
    )
