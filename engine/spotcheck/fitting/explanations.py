"""The outputs that explain a fitted model: training scores, importances, effects and Shapley values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.explaining.background import MAX_ROWS_READ, as_inputs, typical_values
from spotcheck.explaining.common_words import MAX_TEXTS_READ
from spotcheck.explaining.grid import Grid, make_grid
from spotcheck.explaining.response import Quantity, inputs_by_column
from spotcheck.explaining.words import deciding_words, word_effects, word_grid
from spotcheck.fitting.fit import FittedModel
from spotcheck.fitting.jobs import FitOutput
from spotcheck.runtime.text.ridge import ridge_targets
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
class TrainAndTestScores(FitOutput):
    """The model's score on its training rows and on its test rows, for one point of a curve."""

    metric: str

    def compute(self, model: FittedModel) -> tuple[Score, ...]:
        split, subsample = model.train.split, model.cache.rows.resampling.subsample
        samples = subsample(split.train, MAX_ROWS_SCORED), subsample(split.test, MAX_ROWS_SCORED)
        return tuple(model.score(self.metric, rows) for rows in samples)


class ColumnsKept(FitOutput):
    """The columns that the preprocessing selects, and the variance that any components explain."""

    def compute(self, model: FittedModel) -> SelectedColumns:
        from spotcheck.catalog.origins import explained_variance, selected_columns

        shares = explained_variance(model.preprocessing)
        kept = selected_columns(model.preprocessing, model.cache.problem.inputs)
        return SelectedColumns(kept, None if shares is None else np.nan_to_num(shares).tolist())


class FoldEffect(NamedTuple):
    grid: Grid
    curves: dict[Quantity, np.ndarray]  # the mean prediction at each point


class FoldImportance(NamedTuple):
    drops: dict[str, Score]
    builtin_kind: str | None
    builtin: list[tuple[str, str | None, float]]  # see `_builtin_importances`
    effects: dict[str, FoldEffect]


@dataclass(frozen=True)
class PermutationImportance(FitOutput):
    """Each column's permutation importance and partial dependence. Of too many, a shortlist is measured."""

    metric: str
    columns: tuple[str, ...]
    rows_averaged: int  # for the partial dependence
    name: str | None  # of its class or target
    fold: int  # seeds the shuffles

    def compute(self, model: FittedModel) -> FoldImportance:
        plan = model.cache.plan
        features = set(plan.schema.features)  # a baseline's may differ from the run's
        names = tuple(name for name in self.columns if name in features)
        names = _shortlist(model, names) if len(names) > MAX_COLUMNS else names
        test = model.cache.rows.resampling.subsample(model.train.split.test, MAX_ROWS)
        generator = np.random.default_rng([plan.seed, self.fold])
        repeats = int(np.clip(SHUFFLED_ROWS // len(test), 1, MAX_SHUFFLES))
        # Within one period a date or a season hardly varies, so their values are drawn from all so far.
        pool = np.append(model.train.split.train, test) if plan.time_ordered else test
        orders = [generator.permutation(len(pool))[: len(test)] for _ in range(repeats)]
        changes: list[Change] = [([name], pool[order]) for name in names for order in orders]
        shuffled = _predict_perturbed(model, test, changes)
        scores = np.array([model.score(self.metric, test, each) for each in shuffled], float)
        lost = (np.array(model.score(self.metric, test), float) - scores).reshape(-1, repeats).mean(axis=1)
        drops = (TASKS[plan.task].metric(self.metric).sign * lost + 0.0).tolist()
        by_name = {name: drop if np.isfinite(drop) else None for name, drop in zip(names, drops, strict=True)}
        by_name |= {name: 0.0 for name in self.columns if name not in features}
        averaged = model.cache.rows.resampling.subsample(test, self.rows_averaged)
        effects = _partial_dependence(model, averaged, names, self.name)
        return FoldImportance(by_name, *_builtin_importances(model), effects)


@dataclass(frozen=True)
class ReasonsForRow(FitOutput):
    """The Shapley values of one row's prediction, against typical training rows."""

    position: int
    split: int
    name: str | None  # of the class or target

    def compute(self, model: FittedModel) -> RowReasons:
        from spotcheck.explaining.reasons import reasons_in_batches

        inputs, schema, response = model.cache.inputs, model.cache.plan.schema, model.response
        train = model.cache.rows.resampling.subsample(model.train.rows, MAX_ROWS_READ)
        typical = typical_values(inputs.take(train), schema, model.cache.rows.weights_of(train))
        background = as_inputs(typical, schema)
        [shap] = reasons_in_batches(response, inputs.take([self.position]), background, self.name)
        effects = dict(zip(schema.features, shap.effects[0].tolist(), strict=True))
        row, texts = inputs.take([self.position]), [item for item in schema.inputs if item.kind == "text"]
        words = {
            item.source: deciding_words(
                response, row, item.name, shap.quantities, np.array([effects[item.source]])
            )[0]
            for item in texts
        }
        return RowReasons(
            self.split, response.quantities[shap.quantities[0]], float(shap.base[0]), effects, words
        )


def _partial_dependence(
    model: FittedModel, rows: np.ndarray, columns: Sequence[str], class_or_target: str | None
) -> dict[str, FoldEffect]:
    """Return the partial dependence of the predictions on each column that varies.

    scikit-learn's function makes a slow call for each point, and cannot move the parts of a date together.
    """
    cache, response = model.cache, model.response
    wanted = response.candidates(class_or_target) if class_or_target else response.distinct
    sample = cache.rows.resampling.subsample(cache.rows.outside_holdout, MAX_ROWS_READ)
    firsts = {item.source: item for item in reversed(cache.problem.inputs)}
    grids = {name: make_grid(cache.inputs[firsts[name].name].take(sample), firsts[name]) for name in columns}
    grids = {name: grid for name, grid in grids.items() if len(grid.points) > 1}
    texts = [firsts[name] for name in columns if name not in grids and firsts[name].has_words]
    draw, weights = np.random.default_rng(cache.plan.seed).choice, cache.rows.weights_of(rows)
    changes = [([name], draw(point.rows, len(rows))) for name, grid in grids.items() for point in grid.points]
    means = (
        np.average(outputs, 0, weights if weights.any() else None)
        for batch in _perturb(model, rows, changes)
        for outputs in response(batch).reshape(-1, len(rows), len(response.quantities))
    )
    curves = {name: np.array([next(means) for _ in grid.points]).T for name, grid in grids.items()}
    for item in texts:
        if len((grid := _word_grid(model, item.name, class_or_target)).points) > 1:
            inputs = cache.inputs.take(np.random.default_rng(cache.plan.seed).permutation(rows))
            level = np.average(response(cache.inputs.take(rows)), 0, weights if weights.any() else None)
            grids[item.source], curves[item.source] = (
                grid,
                (level + word_effects(response, inputs, item.name, grid.words)).T,
            )
    return {
        name: FoldEffect(grid, {response.quantities[at]: curves[name][at] for at in wanted})
        for name, grid in grids.items()
    }


def _word_grid(model: FittedModel, name: str, label: str | None) -> Grid:
    """Return the words whose effects are measured, which are the same in every fold."""
    cache, labels = model.cache, model.cache.plan.labels
    sample = cache.rows.resampling.subsample(cache.rows.outside_holdout, MAX_TEXTS_READ)
    y = cache.rows.target[sample].reshape(len(sample), -1)[:, 0]
    has_classes = bool(labels) and not TASKS[cache.plan.task].is_ordered
    Y = ridge_targets(y == labels.index(label), True) if label in labels else ridge_targets(y, has_classes)
    return word_grid(cache.inputs[name].take(sample), Y)


def _shortlist(model: FittedModel, columns: Sequence[str]) -> tuple[str, ...]:
    """Return the columns of a wide table that move the predictions most.

    Whole groups of columns are shuffled, and those that matter are split again. No held-out label is read, so
    the selection does not inflate any column's importance.
    """
    generator = np.random.default_rng(model.cache.plan.seed)
    test = generator.permutation(model.train.split.test)[:ROWS_TO_SCREEN]
    order, groups = generator.permutation(len(test)), [list(columns)]
    before = _numeric_output(model.predict(model.cache.inputs.take(test)))
    while any(len(group) > 1 for group in groups):
        groups = [group[at::BRANCHES] for group in groups for at in range(min(BRANCHES, len(group)))]
        if len(groups) > MAX_COLUMNS:
            after = _predict_perturbed(model, test, [(group, test[order]) for group in groups])
            moves = [-np.square(_numeric_output(each) - before).mean() for each in after]
            groups = [groups[at] for at in np.argsort(moves, kind="stable")[:MAX_COLUMNS]]
    return tuple(group[0] for group in groups)


def _numeric_output(prediction: Prediction) -> np.ndarray:
    return prediction.values.astype(float) if prediction.scores is None else prediction.scores


def _predict_perturbed(fitted: FittedModel, test: np.ndarray, changes: list[Change]) -> Iterator[Prediction]:
    for batch in _perturb(fitted, test, changes):
        prediction = fitted.predict(batch)
        yield from map(prediction.take, np.arange(len(batch)).reshape(-1, len(test)))


def _perturb(fitted: FittedModel, rows: np.ndarray, changes: Sequence[Change]) -> Iterator[pd.DataFrame]:
    """Yield a copy of the rows for each change, joined in batches since each call has a high fixed cost."""
    inputs, size, parts = fitted.cache.inputs, len(rows), inputs_by_column(fitted.cache.plan.schema)
    batch_size = max(1, min(CELLS_AT_ONCE // (size * inputs.shape[1]), ROWS_AT_ONCE // size))
    for start in range(0, len(changes), batch_size):
        batch = changes[start : start + batch_size]
        unmoved = np.tile(rows, len(batch))
        moved: dict[str, np.ndarray] = {}
        for index, (columns, sources) in enumerate(batch):
            for name in (part for column in columns for part in parts[column]):
                moved.setdefault(name, unmoved.copy())[index * size : (index + 1) * size] = sources
        copies = inputs.take(unmoved).reset_index(drop=True)
        for name, sources in moved.items():
            copies[name] = inputs[name].take(sources).set_axis(copies.index)
        yield copies.set_axis(unmoved)


def _builtin_importances(fitted: FittedModel) -> tuple[str | None, list[tuple[str, str | None, float]]]:
    """Return the kind of the model's coefficients or importances, and each as (label, source, weight)."""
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
    origins = prepared_columns(fitted.preprocessing, fitted.cache.problem.inputs)
    weights = np.nan_to_num(weights)
    if len(origins) != len(weights):
        return None, []
    named = np.flatnonzero([bool(origin.label) for origin in origins])
    largest = named[np.argsort(-np.abs(weights[named]), kind="stable")[:MAX_WEIGHTS]]
    return kind, [(origins[at].label, origins[at].source, float(weights[at])) for at in largest]
