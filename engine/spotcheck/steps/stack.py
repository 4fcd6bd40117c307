"""The step that combines models into one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.recipe import BASELINE, INNER_FOLDS, STACK, XGB, Candidate, Recipe
from spotcheck.execution.archive import Archive
from spotcheck.execution.blend_job import Blend, BlendJob, MemberSlot, Weights
from spotcheck.execution.fit_job import FitJob
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.job import Failure
from spotcheck.ranking.rank import best_first
from spotcheck.store import agenda
from spotcheck.store.agenda import Step
from spotcheck.store.results import Entry, FoldResult, read_predictions
from spotcheck.tasks.metric import Prediction, concatenate

FAMILIES_JOINED = {"vote": 5, "linear": 8, XGB: 5}  # greedy weights choose among all candidates
MAX_CELLS = 30_000_000  # of stored predictions in one job
MIN_KEPT = 3
WEIGHT_DECIMALS = 4


class CannotStack(Exception):
    """Says why, and what to do."""


def stack(fitter: Fitter, step: Step) -> dict[str, Any]:
    try:
        return {
            "model": add_stack(fitter, step, step.spec["with"], step.spec["models"], step.spec["params"]).name
        }
    except CannotStack as error:
        return {"problem": str(error)}


def add_stack(
    fitter: Fitter,
    step: Step,
    top: str,
    names: Sequence[str],
    params: dict[str, Any],
    wins_ties: bool = False,
) -> Entry:
    session, ledger = fitter.session, fitter.ledger
    session.stage = "stacking"
    session.save()
    groups = [_rivals(ledger, name) for name in names] if names else _varied(ledger, top)
    stored = _usable_predictions(fitter, [entry for group in groups for entry in group], top)
    pool = list(stored)
    seats = _seats(ledger, groups, names, pool)
    most = None if names else FAMILIES_JOINED.get(top, len(seats))
    job = BlendJob(tuple(stored.values()), seats, most, top, params, _metric_names(ledger))
    [(_, blend)] = session.compute([(job, Entry(0, STACK, Recipe(BASELINE), step.id), "weights")])
    if isinstance(blend, Failure):
        raise CannotStack(f"The stack could not be made: {blend.reason}")
    recipe = _recipe(top, params, blend.final, pool)
    # One with a model on top stays off the board until it is whole: see `_refit`.
    candidate = Candidate(f"{STACK}-{top}", recipe)
    entry = ledger.admit(candidate, step.id, "probe")
    entry.wins_ties |= wins_ties
    if entry.status != "done":
        ledger.reopen(entry, step.id)
        if top == XGB:
            _refit(fitter, entry, [_recipe(top, params, weights, pool) for weights in blend.by_fold])
        else:
            _record(ledger, entry, blend, [pool[member] for member in blend.final])
    return ledger.admit(candidate, step.id, "board", "stacked")


def _eligible(ledger: Archive) -> list[Entry]:
    """Trials too: a tuned model was picked on all rows, so each fold must be free to pick another."""
    entries = (entry for entry in ledger.entries.values() if entry.place != "probe" and not entry.is_baseline)
    return best_first((e for e in entries if not (e.recipe.members or e.recipe.search)), ledger.metric)


def _varied(ledger: Archive, top: str) -> list[list[Entry]]:
    # Only on a large table is anything left out, and there a score owes little to luck.
    kept = max(MIN_KEPT, MAX_CELLS // (len(ledger.y_true) * max(1, len(ledger.plan.labels))))
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in _eligible(ledger):
        families[entry.recipe.family].append(entry)
    by_turn = sorted((turn, n, e) for n, own in enumerate(families.values()) for turn, e in enumerate(own))
    chosen = sorted((entry for *_, entry in by_turn[:kept]), key=lambda entry: entry.id)
    prior = {name: FAMILIES[name].prior if name in FAMILIES else 0 for name in families}
    likeliest = sorted(families, key=lambda name: (-prior[name], name))
    groups = [own for name in likeliest if (own := [e for e in chosen if e.recipe.family == name])]
    if top in FAMILIES_JOINED:
        return groups
    return [group[:1] for group in groups] + [[entry] for group in groups for entry in group[1:]]


def _rivals(ledger: Archive, name: str) -> list[Entry]:
    """Who may fill this member's seat in a fold: a family's candidates, or a tuned model's fellow trials."""
    eligible, named = sorted(_eligible(ledger), key=lambda entry: entry.id), ledger.entries.get(name)
    if named is None or named.place != "board":
        return [entry for entry in eligible if entry.recipe.family == name]
    if named not in eligible:
        return []
    steps = (step for step in agenda.read_steps(ledger.file) if step.kind in ("tune", "best") and step.result)
    searches = (search for step in steps for search in step.result["searches"])
    fellows = {trial["name"] for search in searches if search["best"] == name for trial in search["trials"]}
    return [entry for entry in eligible if entry is named or entry.name in fellows]


def _usable_predictions(fitter: Fitter, entries: list[Entry], top: str) -> dict[Entry, Prediction]:
    ledger, usable = fitter.ledger, {}
    has_classes = bool(ledger.plan.labels)
    sizes = [np.bincount(ledger.rows.target[split.train]) for split in ledger.rows.splits[:50] if has_classes]
    rarest = min((size[size > 0].min() for size in sizes), default=INNER_FOLDS)
    for entry in dict.fromkeys(entries):
        fitter.session.attend()
        folds = read_predictions(ledger.file, entry.id)
        whole = concatenate([folds[fold.split] for fold in ledger.folds])
        if has_classes and whole.probabilities is None:
            if (
                whole.decisions is not None and rarest >= INNER_FOLDS
            ):  # the final fit calibrates on inner folds
                usable[entry] = whole
        elif not (top == entry.recipe.family == XGB and rarest < 2):  # XGBoost refuses a gap in the classes
            usable[entry] = whole
    return usable


def _seats(
    ledger: Archive, groups: list[list[Entry]], names: Sequence[str], pool: list[Entry]
) -> tuple[MemberSlot, ...]:
    places = {entry.name: place for place, entry in enumerate(pool)}
    seats = [MemberSlot(tuple(places[e.name] for e in group if e.name in places)) for group in groups]
    for number, name in enumerate(names):
        if not groups[number]:
            raise CannotStack(f"{name} has no score on every fold, so it cannot be a member. Leave it out.")
        if not seats[number].rivals:
            raise CannotStack(
                f"{name} cannot be a member: it gives no class scores, or a class has too few rows "
                f"for the {INNER_FOLDS} inner folds that it would need. Leave it out."
            )
        shown = [entry for entry in groups[number] if entry.place == "board" and entry.name in places]
        meant = [entry for entry in shown if entry.name == name] or best_first(shown, ledger.metric)
        named = places[meant[0].name] if meant else None
        seats[number] = replace(seats[number], named=named)
    if len(filled := tuple(seat for seat in seats if seat.rivals)) < 2:
        raise CannotStack("A stack needs two finished models of different kinds. Add some to the run first.")
    return filled


def _recipe(top: str, params: dict[str, Any], weights: Weights, pool: list[Entry]) -> Recipe:
    order = sorted(weights) if top == XGB else sorted(weights, key=lambda member: -weights[member])
    own = {
        "with": top,
        "members": [pool[member].name for member in order],
        "weights": [round(weights[member], WEIGHT_DECIMALS) for member in order],
    }
    settings = {"top": params} if params or top == XGB else {}
    return Recipe(STACK, own | settings, members=tuple(pool[member].recipe for member in order))


def _record(ledger: Archive, entry: Entry, blend: Blend, members: list[Entry]) -> None:
    for fold, prediction, scores in zip(ledger.folds, blend.predictions, blend.scores, strict=True):
        results = [ledger.results(member)[fold] for member in members]
        seconds = sum(r.fit_seconds for r in results), sum(r.predict_seconds for r in results)
        ledger.record(entry, fold, FoldResult(scores, *seconds, []), prediction)


def _refit(fitter: Fitter, entry: Entry, recipes: list[Recipe]) -> None:
    """Each fold has its own members. On the board, a resume would fill gaps with those chosen on all rows."""
    ledger = fitter.ledger
    folds = [fold for fold in ledger.folds if fold not in ledger.results(entry)]
    jobs = [
        (FitJob((recipes[f.split],), f, _metric_names(ledger)), entry, f"fold {f.split + 1}") for f in folds
    ]
    for position, outcome in fitter.session.compute(jobs):
        if isinstance(outcome, Failure):
            ledger.end(entry, "failed", outcome.cause, outcome.reason, outcome.error)
            raise CannotStack(f"{entry.name} failed on {jobs[position][2]}: {outcome.reason}")
        ledger.record(entry, folds[position], *outcome[0])


def _metric_names(ledger: Archive) -> tuple[str, ...]:
    metrics = [ledger.metric] if ledger.plan.scheme.pooled else ledger.metrics
    return tuple(metric.name for metric in metrics)
