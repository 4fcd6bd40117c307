"""What a fitted model tells of itself: how it scores its own rows, and which columns it uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spotcheck.fitting.fit import FittedModel
from spotcheck.fitting.jobs import Output
from spotcheck.runtime.fitting import innermost
from spotcheck.store.specs import Score, SelectedColumns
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

Shuffle = tuple[Sequence[str], np.ndarray]  # the user's columns, and the order to put their cells in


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
        kept = selected_columns(model.preprocessing, model.cache.problem)
        return SelectedColumns(kept, shares and np.nan_to_num(shares).tolist())


class FoldImportance(NamedTuple):
    drops: dict[str, Score]
    own_kind: str | None
    own: list[tuple[str, str | None, float]]


@dataclass(frozen=True)
class PermutationImportance(Output):
    """Of too many columns, only a shortlist is measured."""

    metric: str
    columns: tuple[str, ...]
    fold: int  # seeds the shuffles

    def of(self, model: FittedModel) -> FoldImportance:
        plan, names = model.cache.plan, self.columns
        names = _shortlist(model, names) if len(names) > MAX_COLUMNS else names
        test = model.cache.rows.resampling.subsample(model.train.split.test, MAX_ROWS)
        generator = np.random.default_rng([plan.seed, self.fold])
        repeats = int(np.clip(SHUFFLED_ROWS // len(test), 1, MAX_SHUFFLES))
        orders = [generator.permutation(len(test)) for _ in range(repeats)]
        shuffled = _shuffled(model, test, [([name], order) for name in names for order in orders])
        scores = np.array([model.score(self.metric, test, each) for each in shuffled], float)
        lost = (np.array(model.score(self.metric, test), float) - scores).reshape(-1, repeats).mean(axis=1)
        drops = (TASKS[plan.task].metric(self.metric).sign * lost + 0.0).tolist()
        by_name = {name: drop if np.isfinite(drop) else None for name, drop in zip(names, drops, strict=True)}
        return FoldImportance(by_name, *_own_weights(model))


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
            after = _shuffled(model, test, [(band, order) for band in bands])
            moves = [-np.square(_output(each) - before).mean() for each in after]
            bands = [bands[at] for at in np.argsort(moves, kind="stable")[:MAX_COLUMNS]]
    return tuple(band[0] for band in bands)


def _output(prediction: Prediction) -> np.ndarray:
    return prediction.values.astype(float) if prediction.scores is None else prediction.scores


def _shuffled(fitted: FittedModel, test: np.ndarray, shuffles: Sequence[Shuffle]) -> Iterator[Prediction]:
    """Many shuffled copies go through the model at once, since each call has a high fixed cost."""
    inputs, size = fitted.cache.inputs.take(test), len(test)
    parts: dict[str, list[str]] = {}  # a date is several inputs
    for item in fitted.cache.problem.inputs:
        parts.setdefault(item.source, []).append(item.name)
    at_once = max(1, min(CELLS_AT_ONCE // inputs.size, ROWS_AT_ONCE // size))
    for start in range(0, len(shuffles), at_once):
        batch = shuffles[start : start + at_once]
        unmoved = np.tile(np.arange(size), len(batch))
        moved: dict[str, np.ndarray] = {}
        for place, (columns, order) in enumerate(batch):
            for name in (part for column in columns for part in parts[column]):
                moved.setdefault(name, unmoved.copy())[place * size : (place + 1) * size] = order
        copies = inputs.take(unmoved).reset_index(drop=True)
        for name, order in moved.items():
            copies[name] = inputs[name].take(order).set_axis(copies.index)
        prediction = fitted.predict(copies)
        for place in range(len(batch)):
            yield prediction.take(np.arange(place * size, (place + 1) * size))


def _own_weights(fitted: FittedModel) -> tuple[str | None, list[tuple[str, str | None, float]]]:
    """Coefficients or built-in importances, by the label and source of each column that the model sees."""
    from spotcheck.catalog.origins import prepared_columns

    if fitted.preprocessing == "passthrough":
        return None, []
    model = innermost(fitted.estimator)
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
    origins, weights = prepared_columns(fitted.preprocessing, fitted.cache.problem), np.nan_to_num(weights)
    if len(origins) != len(weights):
        return None, []
    largest = np.argsort(-np.abs(weights), kind="stable")[:MAX_WEIGHTS]
    return kind, [(origins[at].label, origins[at].source, float(weights[at])) for at in largest]
