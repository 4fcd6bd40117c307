"""What a fitted model tells of itself: how it scores its own rows, and which columns it uses, and how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.explaining.background import MAX_ROWS_READ, as_inputs, typical_values
from spotcheck.explaining.grid import Grid, grid_of
from spotcheck.explaining.response import Quantity, inputs_by_column
from spotcheck.fitting.fit import FittedModel
from spotcheck.fitting.jobs import Output
from spotcheck.store.specs import RowReasons, Score, SelectedColumns
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS

MAX_ROWS_SCORED = 5000
MAX_COLUMNS = 64  # that are measured one by one
BRANCHES = 4
MAX_ROWS = 2000
ROWS_TO_SCREEN = 100
MAX_SHUFFLES = 5
SHUFFLED_ROWS = 1500  # for one column and fold, over all its shuffles
CELLS_AT_ONCE = 2_000_000
ROWS_AT_ONCE = 10_000
MAX_WEIGHTS = 500

Change = tuple[Sequence[str], np.ndarray]  # the user's columns, and the rows from which they take their cells


@dataclass(frozen=True)
class TrainAndTestScores(Output):
    metric: str

    def of(self, model: FittedModel) -> tuple[Score, ...]:
        split, subsample = model.train.split, model.cache.rows.resampling.subsample
        return tuple(
            model.score(self.metric, subsample(rows, MAX_ROWS_SCORED)) for rows in (split.train, split.test)
        )


class ColumnsKept(Output):
    def of(self, model: FittedModel) -> SelectedColumns:
        from spotcheck.catalog.origins import explained_variance, selected_columns

        shares = explained_variance(model.preprocessing)
        kept = selected_columns(model.preprocessing, model.cache.problem.inputs)
        return SelectedColumns(kept, shares and np.nan_to_num(shares).tolist())


class FoldEffect(NamedTuple):
    grid: Grid
    curves: dict[Quantity, np.ndarray]  # the mean prediction at each point


class FoldImportance(NamedTuple):
    drops: dict[str, Score]
    own_kind: str | None
    own: list[tuple[str, str | None, float]]
    effects: dict[str, FoldEffect]


@dataclass(frozen=True)
class PermutationImportance(Output):
    """With each column's partial dependence. Of too many columns, only a shortlist is measured."""

    metric: str
    columns: tuple[str, ...]
    fold: int  # seeds the shuffles
    rows_averaged: int  # for the partial dependence
    name: str | None  # of its class or target

    def of(self, model: FittedModel) -> FoldImportance:
        plan = model.cache.plan
        features = set(plan.schema.features)  # of which a baseline may have its own
        names = tuple(name for name in self.columns if name in features)
        names = _shortlist(model, names) if len(names) > MAX_COLUMNS else names
        test = model.cache.rows.resampling.subsample(model.train.split.test, MAX_ROWS)
        generator = np.random.default_rng([plan.seed, self.fold])
        repeats = int(np.clip(SHUFFLED_ROWS // len(test), 1, MAX_SHUFFLES))
        # Within one period a date or a season hardly varies, so their values are drawn from all so far.
        pool = np.append(model.train.split.train, test) if plan.time_ordered else test
        orders = [generator.permutation(len(pool))[: len(test)] for _ in range(repeats)]
        shuffled = _shuffled(model, test, [([name], pool[order]) for name in names for order in orders])
        scores = np.array([model.score(self.metric, test, each) for each in shuffled], float)
        lost = (np.array(model.score(self.metric, test), float) - scores).reshape(-1, repeats).mean(axis=1)
        drops = (TASKS[plan.task].metric(self.metric).sign * lost + 0.0).tolist()
        by_name = {name: drop if np.isfinite(drop) else None for name, drop in zip(names, drops, strict=True)}
        by_name |= {name: 0.0 for name in self.columns if name not in features}
        averaged = model.cache.rows.resampling.subsample(test, self.rows_averaged)
        return FoldImportance(
            by_name, *_own_weights(model), _partial_dependence(model, averaged, names, self.name)
        )


@dataclass(frozen=True)
class ReasonsForRow(Output):
    position: int
    split: int
    name: str | None  # of the class or target

    def of(self, model: FittedModel) -> RowReasons:
        from spotcheck.explaining.reasons import reasons_in_batches

        inputs, schema, response = model.cache.inputs, model.cache.plan.schema, model.response
        learnt = model.cache.rows.resampling.subsample(model.train.rows, MAX_ROWS_READ)
        typical = typical_values(inputs.take(learnt), schema, model.cache.rows.weights_of(learnt))
        background = as_inputs(typical, schema)
        [found] = reasons_in_batches(response, inputs.take([self.position]), background, self.name)
        effects = dict(zip(schema.features, found.effects[0].tolist(), strict=True))
        return RowReasons(self.split, response.quantities[found.quantities[0]], float(found.base[0]), effects)


def _partial_dependence(
    model: FittedModel, rows: np.ndarray, columns: Sequence[str], asked: str | None
) -> dict[str, FoldEffect]:
    """scikit-learn's own makes a slow call for each point, and cannot move the parts of a date together."""
    cache, response = model.cache, model.response
    wanted = response.candidates(asked) if asked else response.distinct
    sample = cache.rows.resampling.subsample(cache.rows.outside_holdout, MAX_ROWS_READ)
    firsts = {item.source: item for item in reversed(cache.problem.inputs)}
    grids = {name: grid_of(cache.inputs[firsts[name].name].take(sample), firsts[name]) for name in columns}
    grids = {name: grid for name, grid in grids.items() if len(grid.points) > 1}
    draw, weights = np.random.default_rng(cache.plan.seed).choice, cache.rows.weights_of(rows)
    changes = [([name], draw(point.rows, len(rows))) for name, grid in grids.items() for point in grid.points]
    means = (
        np.average(outputs, 0, weights if weights.any() else None)
        for batch in _changed(model, rows, changes)
        for outputs in response(batch).reshape(-1, len(rows), len(response.quantities))
    )
    curves = {name: np.array([next(means) for _ in grid.points]).T for name, grid in grids.items()}
    return {
        name: FoldEffect(grid, {response.quantities[at]: curves[name][at] for at in wanted})
        for name, grid in grids.items()
    }


def _shortlist(model: FittedModel, columns: Sequence[str]) -> tuple[str, ...]:
    """Shuffles whole bands of a wide table's columns, and splits those that move the predictions most.

    It reads no held-out label, so being on the list flatters no column's importance.
    """
    generator = np.random.default_rng(model.cache.plan.seed)
    test = generator.permutation(model.train.split.test)[:ROWS_TO_SCREEN]
    order, bands = generator.permutation(len(test)), [list(columns)]
    before = _output(model.predict(model.cache.inputs.take(test)))
    while any(len(band) > 1 for band in bands):
        bands = [band[at::BRANCHES] for band in bands for at in range(min(BRANCHES, len(band)))]
        if len(bands) > MAX_COLUMNS:
            after = _shuffled(model, test, [(band, test[order]) for band in bands])
            moves = [-np.square(_output(each) - before).mean() for each in after]
            bands = [bands[at] for at in np.argsort(moves, kind="stable")[:MAX_COLUMNS]]
    return tuple(band[0] for band in bands)


def _output(prediction: Prediction) -> np.ndarray:
    return prediction.values.astype(float) if prediction.scores is None else prediction.scores


def _shuffled(fitted: FittedModel, test: np.ndarray, changes: Sequence[Change]) -> Iterator[Prediction]:
    for batch in _changed(fitted, test, changes):
        prediction = fitted.predict(batch)
        yield from map(prediction.take, np.arange(len(batch)).reshape(-1, len(test)))


def _changed(fitted: FittedModel, rows: np.ndarray, changes: Sequence[Change]) -> Iterator[pd.DataFrame]:
    """A copy of the rows for each change. Many are joined, since each call has a high fixed cost."""
    inputs, size, parts = fitted.cache.inputs, len(rows), inputs_by_column(fitted.cache.plan.schema)
    at_once = max(1, min(CELLS_AT_ONCE // (size * inputs.shape[1]), ROWS_AT_ONCE // size))
    for start in range(0, len(changes), at_once):
        batch = changes[start : start + at_once]
        unmoved = np.tile(rows, len(batch))
        moved: dict[str, np.ndarray] = {}
        for place, (columns, others) in enumerate(batch):
            for name in (part for column in columns for part in parts[column]):
                moved.setdefault(name, unmoved.copy())[place * size : (place + 1) * size] = others
        copies = inputs.take(unmoved).reset_index(drop=True)
        for name, others in moved.items():
            copies[name] = inputs[name].take(others).set_axis(copies.index)
        yield copies.set_axis(unmoved)


def _own_weights(fitted: FittedModel) -> tuple[str | None, list[tuple[str, str | None, float]]]:
    """Coefficients or built-in importances, by the label and source of each column that the model sees."""
    from spotcheck.catalog.origins import prepared_columns

    if fitted.preprocessing == "passthrough":
        return None, []
    model = getattr(fitted.estimator, "innermost", fitted.estimator)
    if hasattr(model, "coef_"):
        table = np.atleast_2d(model.coef_)
        kind, weights = ("coefficient", table[0]) if len(table) == 1 else ("mean |coef|", abs(table).mean(0))
        scalings = list(fitted.cache.plan.schema.scaling.values())
        weights = weights * (scalings[0].scale if len(scalings) == 1 else 1)  # back in the target's unit
        if TASKS[fitted.cache.plan.task].learner == "detector":  # its scores rise towards the normal class
            weights = -weights
    elif hasattr(model, "feature_importances_"):
        kind, weights = "built-in", model.feature_importances_
    else:
        return None, []
    origins, weights = (
        prepared_columns(fitted.preprocessing, fitted.cache.problem.inputs),
        np.nan_to_num(weights),
    )
    if len(origins) != len(weights):
        return None, []
    largest = np.argsort(-np.abs(weights), kind="stable")[:MAX_WEIGHTS]
    return kind, [(origins[at].label, origins[at].source, float(weights[at])) for at in largest]
