"""The steps that fit a model again, to explain it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.catalog.keys import fitted_view, learns_unlabelled
from spotcheck.catalog.recipe import BASELINE, Recipe
from spotcheck.execution.session import Session, StepFailed
from spotcheck.fitting.clusters import ClusterDescription
from spotcheck.fitting.explanations import MAX_COLUMNS, ColumnsKept, PermutationImportance, TrainAndTestScores
from spotcheck.fitting.jobs import Failure, FitJob
from spotcheck.resampling.splitters import Split
from spotcheck.store.results import FINAL, HOLDOUT, Fold
from spotcheck.store.specs import Clusters, Curve, CurvePoint, Importances, InspectSpec, Selection

SHARES_OF_ROWS = (0.1, 0.25, 0.5, 0.75, 1.0)
MIN_ROWS = 10
MAX_FOLDS_OF_A_SELECTION = 30
MAX_FOLDS_OF_A_WIDE_TABLE = 5


def learning_curve(spec: InspectSpec, session: Session) -> Curve:
    splits, shortened = list(_splits(session).values()), session.archive.rows.resampling.shortened
    if session.plan.time_ordered:
        splits = splits[len(splits) // 2 :]  # the earliest folds have few rows to learn from
    most = min(len(split.train) for split in splits)
    fewest = min(most, max(MIN_ROWS, 2 * len(session.plan.labels)))
    sizes = sorted({max(fewest, round(share * most)) for share in SHARES_OF_ROWS})
    fits = [(_recipe(spec, session), shortened(split, size)) for size in sizes for split in splits]
    return _curve(spec, session, sizes, fits)


def validation_curve(spec: InspectSpec, session: Session) -> Curve:
    base, splits = _recipe(spec, session), _splits(session).values()
    recipes = [replace(base, params=base.params | {spec.param: value}) for value in spec.values]
    return _curve(spec, session, spec.values, [(recipe, split) for recipe in recipes for split in splits])


def _curve(
    spec: InspectSpec, session: Session, places: Sequence[Any], fits: list[tuple[Recipe, Split]]
) -> Curve:
    """A point whose fits fail keeps its place, with the reason."""
    jobs = [FitJob((recipe,), split, TrainAndTestScores(spec.metric)) for recipe, split in fits]
    outputs, folds, points = session.outputs(spec.model, "fit", jobs), len(jobs) // len(places), []
    for position, place in enumerate(places):
        own = outputs[position * folds : (position + 1) * folds]
        training, validation = zip(*((None, None) if isinstance(o, Failure) else o for o in own), strict=True)
        failure = next((output.reason for output in own if isinstance(output, Failure)), None)
        if not failure and all(score is None for score in validation):
            failure = f"these rows give no {spec.metric}"
        points.append(CurvePoint(place, training, validation, failure))
    if all(point.failure for point in points):
        raise StepFailed(points[-1].failure)
    return Curve(tuple(points), folds, spec.param)


def importance(spec: InspectSpec, session: Session) -> Importances:
    recipe, splits = _recipe(spec, session), list(_splits(session).items())
    columns = tuple(name for name in session.plan.schema.features if name not in recipe.dropped)

    def measure(chosen: list[tuple[int, Split]]) -> list[Any]:
        outputs = [(split, PermutationImportance(spec.metric, columns, number)) for number, split in chosen]
        return _outputs(spec, session, [FitJob((recipe,), *each) for each in outputs])

    last = []
    if len(columns) > MAX_COLUMNS:  # the last fold makes the shortlist for the others
        last, splits = measure(splits[-1:]), splits[-MAX_FOLDS_OF_A_WIDE_TABLE:-1]
        columns = tuple(last[0].drops)
    folds = measure(splits) + last
    drops = {name: [fold.drops[name] for fold in folds] for name in columns}
    if all(drop is None for by_fold in drops.values() for drop in by_fold):
        raise StepFailed(f"it has no {spec.metric} on these folds")
    return Importances(len(folds), drops, folds[0].own_kind, [fold.own for fold in folds])


def selection(spec: InspectSpec, session: Session) -> Selection:
    recipe, count = _recipe(spec, session), session.plan.scheme.count
    if not learns_unlabelled(recipe):  # only the preprocessing is wanted
        recipe = Recipe(BASELINE, view=fitted_view(recipe), dropped=recipe.dropped, keeps_scaling=True)
    numbers = np.linspace(0, count - 1, min(count, MAX_FOLDS_OF_A_SELECTION)).round().astype(int).tolist()
    return Selection(_outputs(spec, session, [FitJob((recipe,), Fold(n), ColumnsKept()) for n in numbers]))


def clusters(spec: InspectSpec, session: Session) -> Clusters:
    return _outputs(spec, session, [FitJob((_recipe(spec, session),), Fold(FINAL), ClusterDescription())])[0]


def holdout(spec: InspectSpec, session: Session) -> bool:
    entry = session.archive.entries[spec.model]
    if session.archive.rows.holdout:
        session.cv.run(session.cv.work([entry], [Fold(HOLDOUT)]))
    if Fold(HOLDOUT) not in session.archive.results(entry):
        raise StepFailed("its fit on the rows outside the holdout did not finish; the run's log says why")
    return True


def _recipe(spec: InspectSpec, session: Session) -> Recipe:
    return session.archive.entries[spec.model].recipe


def _outputs(spec: InspectSpec, session: Session, jobs: list[FitJob]) -> list[Any]:
    outputs = session.outputs(spec.model, "fit", jobs)
    if failure := next((output for output in outputs if isinstance(output, Failure)), None):
        raise StepFailed(failure.reason)
    return outputs


def _splits(session: Session) -> dict[int, Split]:
    """The run's own, by number: fewer on a large table, and joined where they are too small to score."""
    plan, splits = session.plan, list(enumerate(session.archive.rows.splits))
    most = 10 if plan.train_rows <= 2_000 else 5 if plan.train_rows <= 50_000 else 3
    if not plan.scheme.pooled:
        return dict(splits[-most:] if plan.time_ordered else splits[:most])
    numbers, count, joined = np.arange(plan.scheme.folds), min(5, plan.scheme.folds), {}
    for block in (
        np.array_split(numbers, count) if plan.time_ordered else (numbers[n::count] for n in range(count))
    ):
        train = splits[block[0]][1].train
        for number in block[1:]:
            train = train[np.isin(train, splits[number][1].train)]
        joined[int(block[0])] = Split(train, np.concatenate([splits[number][1].test for number in block]))
    return joined
