"""Reading what tuning and stacking found, or the trials of a search that is under way."""

from dataclasses import asdict, dataclass, replace
from statistics import fmean, pstdev
from typing import Any

from spotcheck.api.run import Run
from spotcheck.catalog.recipe import Search
from spotcheck.catalog.titles import title_of
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.gain import Gain, tuning_gain
from spotcheck.ranking.leaderboard import Progress
from spotcheck.ranking.notes import Stacked, summarize_stacks
from spotcheck.ranking.rank import sort_by_score
from spotcheck.store.results import Entry
from spotcheck.store.specs import (
    NestedResult,
    NewModels,
    SearchResult,
    TrialParams,
    TuneSpec,
)
from spotcheck.store.steps import Step
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

__all__ = ["Improvements", "PendingStep", "Stacked", "Trial", "Tuned", "read_improvements"]


@dataclass(frozen=True)
class Trial:
    """One combination of hyperparameters that a search tried, and its score."""

    name: str
    params: dict[str, Any]
    mean: float | None
    std: float | None
    reason: str | None  # why it has no score
    eliminated: bool = False  # after its first folds


@dataclass(frozen=True)
class NestedScores:
    """The scores of a whole search under nested cross-validation."""

    name: str | None  # its row, if the outer folds are the leaderboard's
    inner: int
    mean: float | None
    std: float | None
    scores: tuple[float | None, ...]  # by outer fold
    chosen: tuple[dict[str, Any], ...]


@dataclass(frozen=True)
class Tuned:
    """The result of tuning one model."""

    model: str
    title: str
    search: str
    complete: bool  # False when a budget or the user ended it
    before: float | None  # the score of the model that it started from
    best: Trial | None
    trials: tuple[Trial, ...]
    nested: NestedScores | None
    problem: str | None  # why there is no best setting, or no nested score
    gain: Gain | None = None  # over the model that it started from, once the search has ended


@dataclass(frozen=True)
class Improvements:
    """The results of a run's tuning and stacking steps."""

    metric: str  # its title
    greater_is_better: bool
    searches: tuple[Tuned, ...]  # the latest step's first
    stacks: tuple[Stacked, ...]
    problems: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"searches": list(map(asdict, self.searches)), "stacks": list(map(asdict, self.stacks))}


@dataclass(frozen=True)
class PendingStep:
    """A tuning or stacking step that has been requested."""

    run: Run
    token: str

    def progress(self) -> Progress | None:
        """Return an empty Progress, or None once the step has ended. The leaderboard counts its fits."""
        step = self.run.step(self.token)
        return None if step and step.finished else Progress()

    def so_far(self) -> Improvements:
        """Return the trials that a search has ended, or the step's result once it has one."""
        run, step = self.run, self.run.step(self.token)
        if step is None or step.finished or not isinstance(step.spec, TuneSpec):
            return read_improvements(run, self.token)
        entries, metric = run.all_entries(), run.metric(None)
        stored = (_search_so_far(search, step, entries, metric) for search in step.spec.searches)
        searches = tuple(_read_search(each, False, entries, metric.name) for each in stored)
        return Improvements(metric.title, metric.greater_is_better, searches, (), ())


def read_improvements(run: Run, token: str | None = None) -> Improvements:
    """Return the results of the tuning or stacking step with this token, or of all such steps.

    Scores are under the run's own metric, which made the choices.
    """
    metric = TASKS[run.plan.task].metric(run.plan.metric)
    entries = run.all_entries()
    finished = [step for step in reversed(run.steps()) if step.finished]
    steps = [step for step in finished if step.spec.gives is NewModels and token in (None, step.spec.token)]
    searches = [
        _with_gain(
            _read_search(
                search, isinstance(step.spec, TuneSpec) and bool(step.spec.nested), entries, metric.name
            ),
            run,
            entries,
        )
        for step in steps
        for search in (step.result.searches if step.result else ())
    ]
    stacks = {stack.name: stack for stack in summarize_stacks(list(entries.values()), metric)}
    names = dict.fromkeys(step.result.stack for step in steps if step.result and step.result.stack in stacks)
    new_stacks = tuple(stacks[name] for name in names)
    problems = [s.failure or "It was stopped before it had a result." for s in steps if not s.result]
    problems += [search.problem for search in searches if search.problem]
    return Improvements(metric.title, metric.greater_is_better, tuple(searches), new_stacks, tuple(problems))


def _search_so_far(search: Search, step: Step, entries: dict[str, Entry], metric: Metric) -> SearchResult:
    own = [e for e in entries.values() if e.step == step.id and e.recipe.family == search.base.family]
    ended = sorted((entry for entry in own if not entry.is_open), key=lambda entry: entry.id)
    trials = tuple(
        TrialParams(
            entry.name, {key: value for key, value in entry.recipe.params.items() if key in search.space}
        )
        for entry in ended
    )
    best = next((entry.name for entry in sort_by_score(ended, metric)), None)
    return SearchResult(search.model, search.method, False, best, trials)


def _with_gain(search: Tuned, run: Run, entries: dict[str, Entry]) -> Tuned:
    metric = run.metric(None)
    if not (search.best and TASKS[run.plan.task].predicts) or search.before is None or metric.is_unloaded:
        return search
    tuned, untuned = entries[search.best.name], entries[search.model]
    folds, bootstrap = (run.predictions(tuned), run.predictions(untuned)), Bootstrap(run.plan, run.rows)
    return replace(search, gain=tuning_gain((tuned, untuned), folds, len(search.trials), metric, bootstrap))


def _read_search(stored: SearchResult, is_nested: bool, entries: dict[str, Entry], metric: str) -> Tuned:
    trials = [_read_trial(trial.params, entries[trial.name], metric) for trial in stored.trials]
    best = next((trial for trial in trials if trial.name == stored.best), None)
    model, nested, problem = stored.model, stored.nested or NestedResult(), None
    if best is None:
        reason = next((trial.reason for trial in trials if trial.reason), "it was cut short")
        problem = f"No trial of {model} got a score: {reason.rstrip('.')}."
    elif is_nested and not nested.folds:
        problem = f"{model} has no nested score: {nested.problem or 'it was cut short'}."
    before = _read_trial({}, entries[model], metric).mean if model in entries else None
    nested_scores = _read_nested(nested) if nested.folds else None
    named = trials[0].name if trials else model
    title = title_of(entries[named].recipe) if named in entries else model
    return Tuned(
        model, title, stored.method, stored.complete, before, best, tuple(trials), nested_scores, problem
    )


def _read_trial(params: dict[str, Any], entry: Entry, metric: str) -> Trial:
    mean = entry.summary.mean(metric) if entry.status == "done" else None
    if mean is None:
        return Trial(
            entry.name, params, None, None, entry.reason or f"it gives no {metric}", entry.cause == "race"
        )
    scores = [score for score in entry.summary.scores.get(metric, ()) if score is not None]
    std = pstdev(scores) if len(scores) > 1 and not entry.summary.pooled else None
    return Trial(entry.name, params, mean, std, None)


def _read_nested(stored: NestedResult) -> NestedScores:
    scores = tuple(fold.score for fold in stored.folds)
    known = [score for score in scores if score is not None]
    mean, std = (fmean(known), pstdev(known)) if known else (None, None)
    return NestedScores(stored.name, stored.inner, mean, std, scores, tuple(f.params for f in stored.folds))
