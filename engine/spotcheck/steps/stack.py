"""The step that combines models into one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.recipe import STACK, XGB, Candidate, Recipe
from spotcheck.execution.archive import ResultStore
from spotcheck.execution.session import Session, StepFailed
from spotcheck.fitting.blend import Blend, BlendJob, MemberSlot, Weights
from spotcheck.fitting.jobs import Failure, FitJob, Scored, Scores
from spotcheck.ranking.bootstrap import join_folds
from spotcheck.ranking.rank import is_significantly_worse, sort_by_score
from spotcheck.runtime.inner_folds import INNER_FOLDS
from spotcheck.store.results import Entry, Fold, FoldResult, read_predictions
from spotcheck.store.specs import NewModels, StackSpec
from spotcheck.store.steps import read_steps
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS

MAX_FAMILIES = {"vote": 5, "linear": 8, XGB: 5}  # greedy weights choose among all candidates
MAX_CELLS = 30_000_000  # of stored predictions in one job
MIN_KEPT = 3
WEIGHT_DECIMALS = 4
DECISION_RULES = ("balance", "stretch")
# The stack has no smooth surrogate for these or for a plugin's metric, so a member's lead is likely real.
METRICS_WITHOUT_SURROGATE = ("precision", "recall", "specificity", "positive_", "negative_", "max_error")


def stack(spec: StackSpec, session: Session) -> NewModels:
    """Choose base models and their weights from the stored predictions, and add the stack to the run."""
    archive, top, names, params = session.archive, spec.top, spec.models, spec.params
    if top == XGB and archive.plan.problem.is_monotone and len(archive.plan.labels) > 2:
        raise StepFailed("XGBoost on top could not keep ordered classes monotonic. Use weights instead.")
    session.stage = "stacking"
    session.save()
    groups = [_rivals(archive, name) for name in names] if names else _diverse_groups(archive, top)
    stored = _usable_predictions(session, [entry for group in groups for entry in group], top)
    pool = list(stored)
    slots = _slots(archive, groups, names, pool)
    max_members = None if names else MAX_FAMILIES.get(top, len(slots))
    job = BlendJob(tuple(stored.values()), slots, max_members, top, params, archive.metric_names(Fold(0)))
    [(_, blend)] = session.as_completed(STACK, "weights", [job])
    if isinstance(blend, Failure):
        raise StepFailed(f"The stack could not be made: {blend.reason}")
    recipe = _recipe(top, params, blend.final, pool, blend.decision)
    # A stack with a fitted meta-model stays off the leaderboard until it is complete: see `_refit`.
    candidate = Candidate(f"{STACK}-{top}", recipe)
    entry = archive.add(candidate, session.step, "probe")
    if entry.status != "done":
        archive.reopen(entry, session.step)
        if top == XGB:
            _refit(session, entry, [_recipe(top, params, weights, pool) for weights in blend.by_fold])
        else:
            _record(archive, entry, blend, [pool[member] for member in blend.final])
    return NewModels(stack=archive.add(candidate, session.step, "board", "stacked").name)


def add_final_stack(session: Session, params: dict[str, Any] | None = None) -> NewModels:
    """Add the task's stack. It wins ties if it optimizes the metric and is not clearly behind a member."""
    archive = session.archive
    if not TASKS[archive.plan.task].can_stack:
        return NewModels()
    try:
        top = TASKS[archive.plan.task].combination or "greedy"
        result = stack(StackSpec(top, params=(top == "greedy" and params) or {}), session)
    except StepFailed as error:
        archive.log(str(error))
        return NewModels()
    session.save()
    entry, metric = archive.entries[str(result.stack)], archive.metric
    members = sort_by_score((archive.entries[name] for name in entry.recipe.params["members"]), metric)
    if len(members) == 1 and not any(map(entry.recipe.params.get, DECISION_RULES)):
        archive.hide(entry, "trial")  # it is that model over again, but it could have won
        return NewModels()
    has_surrogate = not (metric.is_from_plugin or metric.name.startswith(METRICS_WITHOUT_SURROGATE))
    if has_surrogate and not (members and is_significantly_worse(entry, members[0], metric, archive.plan)):
        archive.let_win_ties(entry)
    return result


def _eligible(archive: ResultStore) -> list[Entry]:
    """Return the possible base models, best first.

    Trials are included: a tuned model was picked on all rows, so each fold must be free to pick another.
    """
    entries = (e for e in archive.entries.values() if e.place != "probe" and not e.is_baseline)
    return sort_by_score((e for e in entries if not (e.recipe.members or e.recipe.search)), archive.metric)


def _diverse_groups(archive: ResultStore, top: str) -> list[list[Entry]]:
    """Return the candidates for each member's slot, when the user named no base models."""
    # Only on a large table is anything left out, and there a score owes little to luck.
    kept = max(MIN_KEPT, MAX_CELLS // (len(archive.y_true) * max(1, len(archive.plan.labels))))
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in _eligible(archive):
        families[entry.recipe.family].append(entry)
    by_rank = sorted((rank, n, e) for n, name in enumerate(families) for rank, e in enumerate(families[name]))
    chosen = sorted((entry for *_, entry in by_rank[:kept]), key=lambda entry: entry.id)
    prior = {name: FAMILIES[name].prior if name in FAMILIES else 0 for name in families}
    by_prior = sorted(families, key=lambda name: (-prior[name], name))
    groups = [group for name in by_prior if (group := [e for e in chosen if e.recipe.family == name])]
    if top in MAX_FAMILIES:
        return groups
    return [group[:1] for group in groups] + [[entry] for group in groups for entry in group[1:]]


def _rivals(archive: ResultStore, name: str) -> list[Entry]:
    """Return the candidates for a named member's slot: a family's models, or a tuned model's trials."""
    eligible, named = sorted(_eligible(archive), key=lambda entry: entry.id), archive.entries.get(name)
    if named is None or named.place != "board":
        return [entry for entry in eligible if entry.recipe.family == name]
    if named not in eligible:
        return []
    results = (step.result for step in read_steps(archive.file) if isinstance(step.result, NewModels))
    searches = (search for result in results for search in result.searches if search.best == name)
    trials = {trial.name for search in searches for trial in search.trials}
    return [entry for entry in eligible if entry is named or entry.name in trials]


def _usable_predictions(session: Session, entries: list[Entry], top: str) -> dict[Entry, Prediction]:
    """Return the out-of-fold predictions of the candidates that can be base models."""
    archive, usable = session.archive, {}
    has_classes = bool(archive.plan.labels)
    splits = archive.rows.splits[:50] if has_classes else []
    sizes = [np.bincount(archive.rows.target[split.train]) for split in splits]
    rarest = min((size[size > 0].min() for size in sizes), default=INNER_FOLDS)
    for entry in dict.fromkeys(entries):
        session.poll()
        prediction = join_folds(read_predictions(archive.file, entry.id), archive.rows)
        if has_classes and prediction.probabilities is None:
            # The final fit calibrates decision scores on inner folds.
            if prediction.decisions is not None and rarest >= INNER_FOLDS:
                usable[entry] = prediction
        elif not (top == entry.recipe.family == XGB and rarest < 2):  # XGBoost refuses a gap in the classes
            usable[entry] = prediction
    return usable


def _slots(
    archive: ResultStore, groups: list[list[Entry]], names: Sequence[str], pool: list[Entry]
) -> tuple[MemberSlot, ...]:
    """Return the slots that some usable candidate can fill. Fail if a named base model has none."""
    indices = {entry.name: index for index, entry in enumerate(pool)}
    slots = [MemberSlot(tuple(indices[e.name] for e in group if e.name in indices)) for group in groups]
    methods = {family.name for family in FAMILIES.values() if family.reads}
    slots = [replace(s, is_method=any(pool[at].recipe.family in methods for at in s.rivals)) for s in slots]
    for number, name in enumerate(names):
        if not groups[number]:
            reason = f"{name} has no score on every fold, so it cannot be a base model. Leave it out."
            raise StepFailed(reason)
        if not slots[number].rivals:
            raise StepFailed(
                f"{name} cannot be a base model: it gives no class scores, or a class has too few rows "
                f"for the {INNER_FOLDS} inner folds that it would need. Leave it out."
            )
        shown = [entry for entry in groups[number] if entry.place == "board" and entry.name in indices]
        matches = [entry for entry in shown if entry.name == name] or sort_by_score(shown, archive.metric)
        named = indices[matches[0].name] if matches else None
        slots[number] = replace(slots[number], named=named)
    if len(filled := tuple(slot for slot in slots if slot.rivals)) < 2:
        raise StepFailed("A stack needs two finished models of different kinds. Add some to the run first.")
    return filled


def _recipe(
    top: str, params: dict[str, Any], weights: Weights, pool: list[Entry], decision: dict | None = None
) -> Recipe:
    order = sorted(weights) if top == XGB else sorted(weights, key=lambda member: -weights[member])
    recipe_params: dict[str, Any] = {
        "with": top,
        "members": [pool[member].name for member in order],
        "weights": [round(weights[member], WEIGHT_DECIMALS) for member in order],
    }
    recipe_params |= decision or {}
    if params or top == XGB:
        recipe_params["top"] = params
    return Recipe(STACK, recipe_params, members=tuple(pool[member].recipe for member in order))


def _record(archive: ResultStore, entry: Entry, blend: Blend, members: list[Entry]) -> None:
    """Record the folds of a weighted blend, whose times are the sums of its members'."""
    for fold, prediction, scores in zip(archive.folds, blend.predictions, blend.scores, strict=True):
        results = [archive.results(member)[fold] for member in members]
        seconds = sum(r.fit_seconds for r in results), sum(r.predict_seconds for r in results)
        archive.record(entry, fold, Scored(FoldResult(scores, *seconds, []), prediction))


def _refit(session: Session, entry: Entry, recipes: list[Recipe]) -> None:
    """Cross-validate a stack with a fitted meta-model, from a recipe for each fold.

    Each fold has its own members. If the stack were on the leaderboard already, a resume would fit those
    chosen on all rows instead.
    """
    archive = session.archive
    folds = [fold for fold in archive.folds if fold not in archive.results(entry)]
    jobs = [FitJob((recipes[fold.split],), fold, Scores(archive.metric_names(fold))) for fold in folds]
    for position, result in session.as_completed(entry.name, "fit", jobs):
        fold, [scored] = folds[position], jobs[position].by_recipe(result)
        if isinstance(scored, Failure):
            archive.end(entry, "failed", scored.cause, scored.reason, scored.error)
            raise StepFailed(f"{entry.name} failed on fold {fold.split + 1}: {scored.reason}")
        archive.record(entry, fold, scored)
