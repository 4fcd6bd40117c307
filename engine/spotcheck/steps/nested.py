"""Nested cross-validation: the whole search is run again inside each outer fold, and scored outside it."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spotcheck.catalog.family import Params
from spotcheck.catalog.recipe import Candidate
from spotcheck.catalog.space import Search
from spotcheck.execution.fitter import Fitter
from spotcheck.execution.job import Failure
from spotcheck.execution.session import Session
from spotcheck.execution.split_jobs import CutJob, SplitJob
from spotcheck.planning.plan import Split
from spotcheck.serialization import dump
from spotcheck.steps.proposals import batches
from spotcheck.store.agenda import Step
from spotcheck.store.results import Entry, Fold
from spotcheck.store.table import read_dataset

SETTINGS_IN_A_JOB = 8  # they share the preparing of its rows


@dataclass(frozen=True)
class Nesting:
    outer: int | None  # None for the run's own folds
    inner: int


class Unscorable(Exception):
    """Says why the search has no nested score."""


def score_nested(fitter: Fitter, step: Step, search: Search, best: Entry, nesting: Nesting) -> dict[str, Any]:
    """On the run's own folds it joins the board, and exports as `best`, its choice on all rows."""
    session, ledger = fitter.session, fitter.ledger
    recipe = replace(best.recipe, search=dump(search) | {"inner": nesting.inner})
    candidate = Candidate(f"nested({search.model})", recipe)
    entry = Entry(0, candidate.name, recipe, step.id)
    try:
        cuts = _cut(session, entry, nesting)
        if joins := _are_the_same([outer for outer, _ in cuts], ledger.rows.splits):
            # Off the board until it is whole, or a resume would fill its gaps with the choice on all rows.
            entry = ledger.admit(candidate, step.id, "probe")
            ledger.reopen(entry, step.id)
        key = "nested:" + hashlib.sha256(f"{recipe.key} {len(cuts)} {joins}".encode()).hexdigest()[:24]
        folds = session.file.get(key, [])
        for number in range(len(folds), len(cuts)):
            session.stage = f"nested {search.base.family}, outer fold {number + 1} of {len(cuts)}"
            fold, outcome = _outer_fold(session, entry, search, *cuts[number])
            if joins:
                ledger.record(entry, Fold(number), *outcome)
            folds.append(fold)
            session.save(partial(session.file.set, key, folds))
    except Unscorable as error:
        if entry.id:
            ledger.end(entry, "failed", "error", str(error))
        return {"problem": str(error)}
    if joins:
        ledger.admit(candidate, step.id, "board", "nested")
    return {"name": entry.name if joins else None, "inner": nesting.inner, "folds": folds}


def _cut(session: Session, entry: Entry, nesting: Nesting) -> list[tuple[Split, list[Split]]]:
    dataset = None if session.ledger.rows.units is None else read_dataset(session.file)
    job = CutJob(nesting.outer, nesting.inner, session.options, dataset)
    [(_, cuts)] = session.compute([(job, entry, "cutting folds")])
    if isinstance(cuts, Failure):
        raise Unscorable(f"{cuts.reason.rstrip('.')}; give a smaller --inner or --outer")
    return cuts


def _are_the_same(outer: list[Split], own: tuple[Split, ...]) -> bool:
    return len(outer) == len(own) and all(
        np.array_equal(one.test, other.test) for one, other in zip(outer, own, strict=True)
    )


def _outer_fold(
    session: Session, entry: Entry, search: Search, outer: Split, inner: list[Split]
) -> tuple[dict[str, Any], Any]:
    ledger, metric = session.ledger, session.ledger.metric
    settings: list[Params] = []
    scores: dict[str, float | None] = {}  # signed
    for batch in batches(search, ledger.plan.seed, lambda setting: scores[repr(setting)]):
        settings += batch
        scores.update(zip(map(repr, batch), _inner_scores(session, entry, search, batch, inner), strict=True))
    scored = [(score, setting) for setting in settings if (score := scores[repr(setting)]) is not None]
    if not scored:
        remedy = "give a smaller --inner" if len(inner) > 2 else "they may be too small for this metric"
        raise Unscorable(f"no setting could be scored on every inner fold; {remedy}")
    inner_score, chosen = max(scored, key=lambda pair: pair[0])
    job = SplitJob((search.recipe(chosen),), outer, tuple(each.name for each in ledger.metrics))
    [(_, outcomes)] = session.compute([(job, entry, "outer fold")])
    outcome = outcomes if isinstance(outcomes, Failure) else outcomes[0]
    if isinstance(outcome, Failure):
        raise Unscorable(f"an outer fit failed: {outcome.reason}")
    score = outcome[0].scores.get(metric.name)
    return {"score": score, "inner_score": metric.sign * inner_score, "params": chosen}, outcome


def _inner_scores(
    session: Session, entry: Entry, search: Search, batch: list[Params], inner: list[Split]
) -> list[float | None]:
    """Each setting's signed mean, or None if it failed on any fold."""
    metric, recipes = session.ledger.metric, tuple(map(search.recipe, batch))
    size = 1 if session.options.timeout else SETTINGS_IN_A_JOB  # --timeout is for one fit
    places = [(first, fold) for first in range(0, len(batch), size) for fold in range(len(inner))]
    jobs = [
        (
            SplitJob(recipes[first : first + size], inner[fold], (metric.name,)),
            entry,
            f"inner fold {fold + 1}",
        )
        for first, fold in places
    ]
    table = np.full((len(batch), len(inner)), -math.inf)
    for position, outcomes in session.compute(jobs):
        first, fold = places[position]
        for row, outcome in enumerate([] if isinstance(outcomes, Failure) else outcomes, first):
            if not isinstance(outcome, Failure):
                score = outcome[0].scores.get(metric.name)
                table[row, fold] = math.nan if score is None else metric.sign * score
    means = (row[~np.isnan(row)].mean() if (~np.isnan(row)).any() else math.nan for row in table)
    return [float(f"{mean:.12g}") if math.isfinite(mean) else None for mean in means]
