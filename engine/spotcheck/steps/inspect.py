"""The steps that fit a model again, to explain it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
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
from spotcheck.fitting.jobs import Failure, FitJob, Storable
from spotcheck.resampling.splitters import Split
from spotcheck.store.models import read_model, write_model
from spotcheck.store.results import FINAL, HOLDOUT, Fold, final_recipe, split_that_tests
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
MAX_FOLDS_OF_A_STACK = 4  # in each, all its members are fitted again
ROWS_AVERAGED, MIN_ROWS_AVERAGED = 400, 60  # for a partial dependence: in all folds, and in each
MAX_EFFECTS, MAX_CURVES = 16, 4  # stored; any other is computed on request


def learning_curve(spec: InspectSpec, session: Session) -> Curve:
    """Score the model on its training and validation rows, at several sizes of the training set."""
    splits, shortened = list(_splits(spec, session).values()), session.archive.rows.resampling.shortened
    if session.plan.time_ordered:
        splits = splits[len(splits) // 2 :]  # the earliest folds have few rows to learn from
    max_size = min(len(split.train) for split in splits)
    min_size = min(max_size, max(MIN_ROWS, 2 * len(session.plan.labels)))
    sizes = sorted({max(min_size, round(share * max_size)) for share in SHARES_OF_ROWS})
    fits = [(_recipe(spec, session), shortened(split, size)) for size in sizes for split in splits]
    return _curve(spec, session, sizes, fits)


def validation_curve(spec: InspectSpec, session: Session) -> Curve:
    """Score the model on its training and validation rows, at each value of one hyperparameter."""
    base, splits = _recipe(spec, session), _splits(spec, session).values()
    recipes = [replace(base, params=base.params | {spec.param: value}) for value in spec.values]
    return _curve(spec, session, spec.values, [(recipe, split) for recipe in recipes for split in splits])


def _curve(
    spec: InspectSpec, session: Session, x_values: Sequence[Any], fits: list[tuple[Recipe, Split]]
) -> Curve:
    """Run the fits, which are grouped by point. A point whose fits fail is kept, with the reason."""
    jobs = [FitJob((recipe,), split, TrainAndTestScores(spec.metric)) for recipe, split in fits]
    outputs, folds, points = session.outputs(spec.model, "fit", jobs), len(jobs) // len(x_values), []
    for position, x in enumerate(x_values):
        by_fold = outputs[position * folds : (position + 1) * folds]
        pairs = [(None, None) if isinstance(output, Failure) else output for output in by_fold]
        training, validation = zip(*pairs, strict=True)
        failure = next((output.reason for output in by_fold if isinstance(output, Failure)), None)
        if not failure and all(score is None for score in validation):
            failure = f"these rows give no {spec.metric}"
        points.append(CurvePoint(x, training, validation, failure))
    if all(point.failure for point in points):
        raise StepFailed(points[-1].failure)
    return Curve(tuple(points), folds, spec.param)


def importance(spec: InspectSpec, session: Session) -> Importances:
    """Compute the permutation importance of each column, and the partial dependence of the top ones."""
    recipe, splits = _recipe(spec, session), list(_splits(spec, session).items())
    features = session.plan.schema.features
    columns = spec.values or tuple(name for name in features if name not in recipe.dropped)
    averaged = max(ROWS_AVERAGED // len(splits), MIN_ROWS_AVERAGED)

    def measure(chosen: list[tuple[int, Split]]) -> list[Any]:
        output = partial(PermutationImportance, spec.metric, columns, averaged, spec.param or None)
        return _outputs(spec, session, [FitJob((recipe,), split, output(fold=n)) for n, split in chosen])

    last = []
    if len(columns) > MAX_COLUMNS:  # the last fold makes the shortlist for the others
        last, splits = measure(splits[-1:]), splits[-MAX_FOLDS_OF_A_WIDE_TABLE:-1]
        columns = tuple(last[0].drops)
    folds = measure(splits) + last
    drops = {name: [fold.drops[name] for fold in folds] for name in columns}
    if all(drop is None for by_fold in drops.values() for drop in by_fold):
        raise StepFailed(f"it has no {spec.metric} on these folds")
    top = sorted(folds[0].effects, key=lambda name: -sum(filter(None, drops[name])))[:MAX_EFFECTS]
    effects = {name: _effect([fold.effects[name] for fold in folds]) for name in top}
    return Importances(len(folds), drops, folds[0].builtin_kind, [f.builtin for f in folds], effects)


def _effect(folds: list[FoldEffect]) -> Effect:
    """Combine the folds' partial dependence curves into a mean and a band.

    Each fold averages over different rows, so its curve is shifted to the common level. The band then shows
    only how their shapes differ.
    """
    grid, curves = folds[0].grid, []
    counts = [point.size for point in grid.points]
    for quantity in dict.fromkeys(quantity for fold in folds for quantity in fold.curves):
        table = np.array([fold.curves[quantity] for fold in folds if quantity in fold.curves])
        levels = np.average(table, 1, counts, keepdims=True)
        table += levels.mean() - levels
        band = np.array([table.min(axis=0), table.max(axis=0)])
        band = band.clip(0, 1) if quantity.kind in ("probability", "vote") else band
        curves.append(EffectCurve(quantity, table.mean(axis=0).tolist(), *band.tolist()))
    targets = list(dict.fromkeys(curve.quantity.target for curve in curves))
    curves.sort(key=lambda curve: (targets.index(curve.quantity.target), -np.ptp(curve.mean)))
    return Effect([point.row for point in grid.points], counts, grid.deciles, curves[:MAX_CURVES], grid.words)


def reasons(spec: InspectSpec, session: Session) -> RowReasons:
    """Compute one row's Shapley values, from the first fit that tested it, or else the fit on all rows."""
    (position,), rows, entries = spec.values, session.archive.rows, session.archive.entries
    number = split_that_tests(position, rows)
    recipe = _recipe(spec, session) if number >= 0 else final_recipe(entries[spec.model], entries)
    job = FitJob((recipe,), Fold(number), ReasonsForRow(position, number, spec.param or None))
    return _outputs(spec, session, [job])[0]


def selection(spec: InspectSpec, session: Session) -> Selection:
    """Report which columns the model's preprocessing keeps in each fold."""
    recipe, count = _recipe(spec, session), session.plan.scheme.count
    if not learns_unlabelled(recipe):  # only the preprocessing is wanted
        recipe = Recipe(BASELINE, view=fitted_view(recipe), dropped=recipe.dropped, keeps_scaling=True)
    numbers = np.linspace(0, count - 1, min(count, MAX_FOLDS_OF_A_SELECTION)).round().astype(int).tolist()
    return Selection(_outputs(spec, session, [FitJob((recipe,), Fold(n), ColumnsKept()) for n in numbers]))


def clusters(spec: InspectSpec, session: Session) -> Clusters:
    """Fit a clusterer on all rows, and describe its clusters."""
    return _outputs(spec, session, [FitJob((_recipe(spec, session),), Fold(FINAL), ClusterDescription())])[0]


def holdout(spec: InspectSpec, session: Session) -> bool:
    """Score the model on the test set."""
    entry = session.archive.entries[spec.model]
    if session.archive.rows.holdout:
        session.cv.run(session.cv.work([entry], [Fold(HOLDOUT)]))
    if Fold(HOLDOUT) not in session.archive.results(entry):
        raise StepFailed("its fit for the test set did not finish; the run's log says why")
    return True


def final_fit(spec: InspectSpec, session: Session) -> bool:
    """Fit the model on all rows, and keep it where `predict` finds it."""
    entries = session.archive.entries
    entry = entries[spec.model]
    if not read_model(session.file, entry.id, FINAL):
        [model] = _outputs(spec, session, [FitJob((final_recipe(entry, entries),), Fold(FINAL), Storable())])
        if model:
            session.save(lambda: write_model(session.file, entry.id, FINAL, model))
    return True


def _recipe(spec: InspectSpec, session: Session) -> Recipe:
    return session.archive.entries[spec.model].recipe


def _outputs(spec: InspectSpec, session: Session, jobs: list[FitJob]) -> list[Any]:
    outputs = session.outputs(spec.model, "fit", jobs)
    if failure := next((output for output in outputs if isinstance(output, Failure)), None):
        raise StepFailed(failure.reason)
    return outputs


def _splits(spec: InspectSpec, session: Session) -> dict[int, Split]:
    """Return the run's splits by number: fewer on a large table, and merged where too small to score."""
    plan, splits = session.plan, list(enumerate(session.archive.rows.splits))
    limit = 10 if plan.train_rows <= 2_000 else 5 if plan.train_rows <= 50_000 else 3
    limit = min(limit, MAX_FOLDS_OF_A_STACK) if _recipe(spec, session).members else limit
    if not plan.scheme.pooled:
        return dict(splits[-limit:] if plan.time_ordered else splits[:limit])
    numbers, count, merged = np.arange(plan.scheme.folds), min(5, plan.scheme.folds), {}
    interleaved = [numbers[n::count] for n in range(count)]
    for block in np.array_split(numbers, count) if plan.time_ordered else interleaved:
        train = splits[block[0]][1].train
        for number in block[1:]:
            train = train[np.isin(train, splits[number][1].train)]
        merged[int(block[0])] = Split(train, np.concatenate([splits[number][1].test for number in block]))
    return merged
