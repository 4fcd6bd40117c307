"""Nested cross-validation: the whole search is run again inside each outer fold, and scored outside it."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from spotcheck.catalog.family import Params
from spotcheck.catalog.recipe import Candidate, Search
from spotcheck.catalog.space import with_params
from spotcheck.catalog.titles import title_of
from spotcheck.errors import SpotcheckError
from spotcheck.execution.session import Session, StepFailed
from spotcheck.fitting.jobs import Failure, FitJob, Scored, Scores
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.serialization import dump, load
from spotcheck.steps.proposals import batches
from spotcheck.store.results import Entry, Fold, nested_key
from spotcheck.store.specs import NestedResult, Nesting, OuterFold

TRIALS_IN_A_JOB = 8  # they share the preprocessing of its rows


def score_nested(session: Session, search: Search, best: Entry, nesting: Nesting) -> NestedResult:
    """Score a search by nested cross-validation.

    If the outer folds are the run's own, the result joins the leaderboard. It is exported as `best`, the
    search's choice on all rows.
    """
    archive, entry = session.archive, None
    recipe = replace(best.recipe, search=replace(search, inner=nesting.inner))
    candidate = Candidate(f"nested({search.model})", recipe)
    try:
        outer, inner = _splits(archive.rows, nesting)
        if [split.test.tolist() for split in outer] == [split.test.tolist() for split in archive.rows.splits]:
            # Hidden until it is complete, or a resume would fill its other folds with the choice on all rows.
            entry = archive.add(candidate, session.step, "probe")
            archive.reopen(entry, session.step)
        key = nested_key(recipe.key, len(outer), bool(entry))
        folds = load(list[OuterFold], session.file.get(key, []))
        for number in range(len(folds), len(outer)):
            session.stage = f"tuning {title_of(search.base)}, outer fold {number + 1} of {len(outer)}"
            fold, scored = _outer_fold(session, candidate.name, search, outer[number], inner[number])
            if entry:
                archive.record(entry, Fold(number), scored)
            folds.append(fold)
            session.save(partial(session.file.set, key, dump(folds)))
    except StepFailed as error:
        if entry:
            archive.end(entry, "failed", "error", str(error))
        return NestedResult(problem=str(error))
    name = archive.add(candidate, session.step, "board", "nested").name if entry else None
    return NestedResult(name, len(inner[0]), tuple(folds))


def _splits(rows: Rows, nesting: Nesting) -> tuple[list[Split], list[list[Split]]]:
    """Return the outer splits, and the inner splits of each."""
    make_splits = rows.resampling.nested_splits
    try:
        outer = make_splits(rows.outside_holdout, nesting.outer) if nesting.outer else list(rows.splits)
        return outer, [make_splits(split.train, nesting.inner) for split in outer]
    except SpotcheckError as error:
        raise StepFailed(f"{str(error).rstrip('.')}; give a smaller --inner or --outer") from error


def _outer_fold(
    session: Session, name: str, search: Search, outer: Split, inner: list[Split]
) -> tuple[OuterFold, Scored]:
    """Run the search on the inner splits, and score its best setting on the outer one."""
    archive, metric = session.archive, session.archive.metric
    settings: list[Params] = []
    scores: dict[str, float | None] = {}  # greater is better
    for batch in batches(search, archive.plan.seed, lambda setting: scores[repr(setting)]):
        settings += batch
        scores.update(zip(map(repr, batch), _inner_scores(session, name, search, batch, inner), strict=True))
    ranked = [(score, setting) for setting in settings if (score := scores[repr(setting)]) is not None]
    if not ranked:
        remedy = "give a smaller --inner" if len(inner) > 2 else "they may be too small for this metric"
        raise StepFailed(f"no trial could be scored on every inner fold; {remedy}")
    inner_score, chosen = max(ranked, key=lambda pair: pair[0])
    output = Scores(tuple(each.name for each in archive.metrics))
    job = FitJob((with_params(search.base, chosen),), outer, output)
    [scored] = session.outputs(name, "outer fold", [job])
    if isinstance(scored, Failure):
        raise StepFailed(f"an outer fit failed: {scored.reason}")
    return OuterFold(scored.result.scores.get(metric.name), metric.sign * inner_score, chosen), scored


def _inner_scores(
    session: Session, name: str, search: Search, batch: list[Params], inner: list[Split]
) -> list[float | None]:
    """Return each setting's mean score, signed so that greater is better, or None if any fold failed."""
    metric, recipes = session.archive.metric, tuple(with_params(search.base, setting) for setting in batch)
    size = 1 if session.options.timeout else TRIALS_IN_A_JOB  # --timeout is for one fit
    jobs = [
        FitJob(recipes[first : first + size], split, Scores((metric.name,)))
        for split in inner
        for first in range(0, len(batch), size)
    ]
    scores = [
        -metric.sign * math.inf if isinstance(scored, Failure) else scored.result.scores.get(metric.name)
        for scored in session.outputs(name, "inner fit", jobs)
    ]
    table = metric.sign * np.array(scores, float).reshape(len(inner), -1).T
    means = (row[~np.isnan(row)].mean() if (~np.isnan(row)).any() else math.nan for row in table)
    return [float(f"{mean:.12g}") if math.isfinite(mean) else None for mean in means]
