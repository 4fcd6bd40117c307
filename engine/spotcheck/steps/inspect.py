"""The steps that fit a model again, to explain it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.catalog.keys import fitted_view, learns_unlabelled
from spotcheck.catalog.recipe import BASELINE, Recipe
from spotcheck.execution.session import Session, StepFailed
from spotcheck.fitting.clusters import ClusterDescription
from spotcheck.fitting.explanations import (
    MAX_COLUMNS,
    ColumnsKept,
    FoldEffect,
    PermutationImportance,
    ReasonsForRow,
    TrainAndTestScores,
)
from spotcheck.fitting.jobs import Failure, FitJob
from spotcheck.resampling.splitters import Split
from spotcheck.store.results import FINAL, HOLDOUT, Fold, final_recipe
from spotcheck.store.specs import (
    Clusters,
    Curve,
    CurvePoint,
    Effect,
    EffectCurve,
    Importances,
    InspectSpec,
    RowReasons,
    Selection,
)

SHARES_OF_ROWS = (0.1, 0.25, 0.5, 0.75, 1.0)
MIN_ROWS = 10
MAX_FOLDS_OF_A_SELECTION = 30
MAX_FOLDS_OF_A_WIDE_TABLE = 5
ROWS_AVERAGED, LEAST_ROWS_AVERAGED = 400, 60  # for a partial dependence: in all folds, and in each
MAX_EFFECTS, MAX_CURVES = 16, 4  # that are kept; any other is measured when it is asked for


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
    columns = spec.values or tuple(
        name for name in session.plan.schema.features if name not in recipe.dropped
    )
    averaged = max(ROWS_AVERAGED // len(splits), LEAST_ROWS_AVERAGED)

    def measure(chosen: list[tuple[int, Split]]) -> list[Any]:
        jobs = [
            FitJob(
                (recipe,), split, PermutationImportance(spec.metric, columns, n, averaged, spec.param or None)
            )
            for n, split in chosen
        ]
        return _outputs(spec, session, jobs)

    last = []
    if len(columns) > MAX_COLUMNS:  # the last fold makes the shortlist for the others
        last, splits = measure(splits[-1:]), splits[-MAX_FOLDS_OF_A_WIDE_TABLE:-1]
        columns = tuple(last[0].drops)
    folds = measure(splits) + last
    drops = {name: [fold.drops[name] for fold in folds] for name in columns}
    if all(drop is None for by_fold in drops.values() for drop in by_fold):
        raise StepFailed(f"it has no {spec.metric} on these folds")
    drawn = sorted(folds[0].effects, key=lambda name: -sum(filter(None, drops[name])))[:MAX_EFFECTS]
    effects = {name: _effect([fold.effects[name] for fold in folds]) for name in drawn}
    return Importances(len(folds), drops, folds[0].own_kind, [fold.own for fold in folds], effects)


def _effect(folds: list[FoldEffect]) -> Effect:
    """Each fold averages over other rows, so its curve is moved to the common level, and the band shows how
    their shapes differ."""
    grid, curves = folds[0].grid, []
    counts = [point.size for point in grid.points]
    for quantity in dict.fromkeys(quantity for fold in folds for quantity in fold.curves):
        table = np.array([fold.curves[quantity] for fold in folds if quantity in fold.curves])
        levels = np.average(table, 1, counts, keepdims=True)
        table += levels.mean() - levels
        ends = np.array([table.min(axis=0), table.max(axis=0)])
        ends = ends.clip(0, 1) if quantity.kind in ("probability", "vote") else ends
        curves.append(EffectCurve(quantity, table.mean(axis=0).tolist(), *ends.tolist()))
    targets = list(dict.fromkeys(curve.quantity.target for curve in curves))
    curves.sort(key=lambda curve: (targets.index(curve.quantity.target), -np.ptp(curve.mean)))
    return Effect([point.row for point in grid.points], counts, grid.deciles, curves[:MAX_CURVES])


def reasons(spec: InspectSpec, session: Session) -> RowReasons:
    """From the first fit that tested the row. For a row that none did, from the fit on all rows."""
    (position,), rows, entries = spec.values, session.archive.rows, session.archive.entries
    splits = {**dict(enumerate(rows.splits)), HOLDOUT: rows.holdout}
    number = next((n for n, split in splits.items() if split and position in split.test), FINAL)
    recipe = _recipe(spec, session) if number >= 0 else final_recipe(entries[spec.model], entries)
    job = FitJob((recipe,), Fold(number), ReasonsForRow(position, number, spec.param or None))
    return _outputs(spec, session, [job])[0]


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
        raise StepFailed("its fit for the test set did not finish; the run's log says why")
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
