"""The step that combines models into one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.recipe import STACK, XGB, Candidate, Recipe
from spotcheck.execution.archive import Archive
from spotcheck.execution.session import Session, StepFailed
from spotcheck.fitting.blend import Blend, BlendJob, MemberSlot, Weights
from spotcheck.fitting.jobs import Failure, FitJob, Scored, Scores
from spotcheck.ranking.rank import best_first
from spotcheck.runtime.inner_folds import INNER_FOLDS
from spotcheck.store.results import Entry, Fold, FoldResult, read_predictions
from spotcheck.store.specs import (
    NewModels,
    StackSpec,
)
from spotcheck.store.steps import read_steps
from spotcheck.tasks.metric import Prediction, concatenate

FAMILIES_JOINED = {"vote": 5, "linear": 8, XGB: 5}  # greedy weights choose among all candidates
MAX_CELLS = 30_000_000  # of stored predictions in one job
MIN_KEPT = 3
WEIGHT_DECIMALS = 4


def stack(spec: StackSpec, session: Session) -> NewModels:
    archive, top, names, params = session.archive, spec.top, spec.models, spec.params
    session.stage = "stacking"
    session.save()
    groups = [_rivals(archive, name) for name in names] if names else _varied(archive, top)
    stored = _usable_predictions(session, [entry for group in groups for entry in group], top)
    pool = list(stored)
    slots = _slots(archive, groups, names, pool)
    most = None if names else FAMILIES_JOINED.get(top, len(slots))
    job = BlendJob(tuple(stored.values()), slots, most, top, params, archive.metric_names(Fold(0)))
    [(_, blend)] = session.as_completed(STACK, "weights", [job])
    if isinstance(blend, Failure):
        raise StepFailed(f"The stack could not be made: {blend.reason}")
    recipe = _recipe(top, params, blend.final, pool, blend.balance)
    # One with a model on top stays off the leaderboard until it is whole: see `_refit`.
    candidate = Candidate(f"{STACK}-{top}", recipe)
    entry = archive.add(candidate, session.step, "probe")
    if entry.status != "done":
        archive.reopen(entry, session.step)
        if top == XGB:
            _refit(session, entry, [_recipe(top, params, weights, pool) for weights in blend.by_fold])
        else:
            _record(archive, entry, blend, [pool[member] for member in blend.final])
    return NewModels(stack=archive.add(candidate, session.step, "board", "stacked").name)


def _eligible(archive: Archive) -> list[Entry]:
    """Trials too: a tuned model was picked on all rows, so each fold must be free to pick another."""
    entries = (
        entry for entry in archive.entries.values() if entry.place != "probe" and not entry.is_baseline
    )
    return best_first((e for e in entries if not (e.recipe.members or e.recipe.search)), archive.metric)


def _varied(archive: Archive, top: str) -> list[list[Entry]]:
    # Only on a large table is anything left out, and there a score owes little to luck.
    kept = max(MIN_KEPT, MAX_CELLS // (len(archive.y_true) * max(1, len(archive.plan.labels))))
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in _eligible(archive):
        families[entry.recipe.family].append(entry)
    by_turn = sorted((turn, n, e) for n, own in enumerate(families.values()) for turn, e in enumerate(own))
    chosen = sorted((entry for *_, entry in by_turn[:kept]), key=lambda entry: entry.id)
    prior = {name: FAMILIES[name].prior if name in FAMILIES else 0 for name in families}
    likeliest = sorted(families, key=lambda name: (-prior[name], name))
    groups = [own for name in likeliest if (own := [e for e in chosen if e.recipe.family == name])]
    if top in FAMILIES_JOINED:
        return groups
    return [group[:1] for group in groups] + [[entry] for group in groups for entry in group[1:]]


def _rivals(archive: Archive, name: str) -> list[Entry]:
    """Who may fill this member's slot in a fold: a family's candidates, or a tuned model's fellow trials."""
    eligible, named = sorted(_eligible(archive), key=lambda entry: entry.id), archive.entries.get(name)
    if named is None or named.place != "board":
        return [entry for entry in eligible if entry.recipe.family == name]
    if named not in eligible:
        return []
    results = (step.result for step in read_steps(archive.file) if isinstance(step.result, NewModels))
    searches = (search for result in results for search in result.searches if search.best == name)
    fellows = {trial.name for search in searches for trial in search.trials}
    return [entry for entry in eligible if entry is named or entry.name in fellows]


def _usable_predictions(session: Session, entries: list[Entry], top: str) -> dict[Entry, Prediction]:
    archive, usable = session.archive, {}
    has_classes = bool(archive.plan.labels)
    sizes = [
        np.bincount(archive.rows.target[split.train]) for split in archive.rows.splits[:50] if has_classes
    ]
    rarest = min((size[size > 0].min() for size in sizes), default=INNER_FOLDS)
    for entry in dict.fromkeys(entries):
        session.poll()
        folds = read_predictions(archive.file, entry.id)
        whole = concatenate([folds[fold.split] for fold in archive.folds])
        if has_classes and whole.probabilities is None:
            if (
                whole.decisions is not None and rarest >= INNER_FOLDS
            ):  # the final fit calibrates on inner folds
                usable[entry] = whole
        elif not (top == entry.recipe.family == XGB and rarest < 2):  # XGBoost refuses a gap in the classes
            usable[entry] = whole
    return usable


def _slots(
    archive: Archive, groups: list[list[Entry]], names: Sequence[str], pool: list[Entry]
) -> tuple[MemberSlot, ...]:
    places = {entry.name: place for place, entry in enumerate(pool)}
    slots = [MemberSlot(tuple(places[e.name] for e in group if e.name in places)) for group in groups]
    for number, name in enumerate(names):
        if not groups[number]:
            raise StepFailed(
                f"{name} has no score on every fold, so it cannot be a base model. Leave it out."
            )
        if not slots[number].rivals:
            raise StepFailed(
                f"{name} cannot be a base model: it gives no class scores, or a class has too few rows "
                f"for the {INNER_FOLDS} inner folds that it would need. Leave it out."
            )
        shown = [entry for entry in groups[number] if entry.place == "board" and entry.name in places]
        meant = [entry for entry in shown if entry.name == name] or best_first(shown, archive.metric)
        named = places[meant[0].name] if meant else None
        slots[number] = replace(slots[number], named=named)
    if len(filled := tuple(slot for slot in slots if slot.rivals)) < 2:
        raise StepFailed("A stack needs two finished models of different kinds. Add some to the run first.")
    return filled


def _recipe(
    top: str, params: dict[str, Any], weights: Weights, pool: list[Entry], balance: float = 0.0
) -> Recipe:
    order = sorted(weights) if top == XGB else sorted(weights, key=lambda member: -weights[member])
    own: dict[str, Any] = {
        "with": top,
        "members": [pool[member].name for member in order],
        "weights": [round(weights[member], WEIGHT_DECIMALS) for member in order],
    }
    settings = {"top": params} if params or top == XGB else {}
    if balance:
        own["balance"] = balance
    return Recipe(STACK, own | settings, members=tuple(pool[member].recipe for member in order))


def _record(archive: Archive, entry: Entry, blend: Blend, members: list[Entry]) -> None:
    for fold, prediction, scores in zip(archive.folds, blend.predictions, blend.scores, strict=True):
        results = [archive.results(member)[fold] for member in members]
        seconds = sum(r.fit_seconds for r in results), sum(r.predict_seconds for r in results)
        archive.record(entry, fold, Scored(FoldResult(scores, *seconds, []), prediction))


def _refit(session: Session, entry: Entry, recipes: list[Recipe]) -> None:
    """Each fold has its own members. Once shown, a resume would fit those chosen on all rows instead."""
    archive = session.archive
    folds = [fold for fold in archive.folds if fold not in archive.results(entry)]
    jobs = [FitJob((recipes[fold.split],), fold, Scores(archive.metric_names(fold))) for fold in folds]
    for position, result in session.as_completed(entry.name, "fit", jobs):
        fold, [scored] = folds[position], jobs[position].by_recipe(result)
        if isinstance(scored, Failure):
            archive.end(entry, "failed", scored.cause, scored.reason, scored.error)
            raise StepFailed(f"{entry.name} failed on fold {fold.split + 1}: {scored.reason}")
        archive.record(entry, fold, scored)
