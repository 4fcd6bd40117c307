"""Shuffling the user's columns in held-out rows, to see what a model leans on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spotcheck.catalog.recipe import Recipe
from spotcheck.steps.analysis_jobs import Block, Fitted, joined, sample
from spotcheck.tasks.metric import Prediction

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache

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
class ImportanceJob:
    recipe: Recipe
    block: Block
    metric: str
    columns: tuple[str, ...]

    def run(self, bench: "FoldCache") -> dict[str, Any]:
        from spotcheck.execution.workbench import caught_warnings

        split = joined(bench.table.rows, self.block)
        test = sample(bench, split.test, MAX_ROWS)
        generator = np.random.default_rng([bench.plan.seed, self.block[0]])
        repeats = int(np.clip(SHUFFLED_ROWS // len(test), 1, MAX_SHUFFLES))
        orders = [generator.permutation(len(test)) for _ in range(repeats)]
        shuffles = [([name], order) for name in self.columns for order in orders]
        with caught_warnings():
            fitted = Fitted.on(bench, self.recipe, split)
            whole = fitted.score(self.metric, test)
            scores = [fitted.score(self.metric, test, each) for each in _shuffled(fitted, test, shuffles)]
            kind, own = _own_weights(fitted)
        lost = (np.array(whole, float) - np.array(scores, float)).reshape(-1, repeats).mean(axis=1)
        drops = [bench.task.metric(self.metric).sign * drop + 0.0 for drop in lost.tolist()]
        return {"drops": [drop if np.isfinite(drop) else None for drop in drops], "kind": kind, "own": own}


@dataclass(frozen=True)
class ShortlistJob:
    """Shuffles whole bands of a wide table's columns, and splits those that move the predictions most.

    It reads no held-out label, so being on the list flatters no column's importance.
    """

    recipe: Recipe
    block: Block
    columns: tuple[str, ...]

    def run(self, bench: "FoldCache") -> list[str]:
        from spotcheck.execution.workbench import caught_warnings

        split, generator = joined(bench.table.rows, self.block), np.random.default_rng(bench.plan.seed)
        test = generator.permutation(split.test)[:ROWS_TO_SCREEN]
        order = generator.permutation(len(test))
        bands = [list(self.columns)]
        with caught_warnings():
            fitted = Fitted.on(bench, self.recipe, split)
            before = _output(fitted.predict(bench.table.inputs.take(test)))
            while any(len(band) > 1 for band in bands):
                bands = [band[at::BRANCHES] for band in bands for at in range(min(BRANCHES, len(band)))]
                if len(bands) > MAX_COLUMNS:
                    after = _shuffled(fitted, test, [(band, order) for band in bands])
                    moves = [-np.square(_output(each) - before).mean() for each in after]
                    bands = [bands[at] for at in np.argsort(moves, kind="stable")[:MAX_COLUMNS]]
        return [band[0] for band in bands]


def _output(prediction: Prediction) -> np.ndarray:
    return prediction.values.astype(float) if prediction.scores is None else prediction.scores


def _shuffled(fitted: Fitted, test: np.ndarray, shuffles: Sequence[Shuffle]) -> Iterator[Prediction]:
    """Many shuffled copies go through the model at once, since each call has a high fixed cost."""
    inputs, size = fitted.bench.table.inputs.take(test), len(test)
    parts: dict[str, list[str]] = {}  # a date is several inputs
    for item in fitted.bench.problem.inputs:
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


def _own_weights(fitted: Fitted) -> tuple[str | None, list[tuple[str, str | None, float]]]:
    """Coefficients or built-in importances, by the label and source of each column that the model sees."""
    from spotcheck.catalog.origins import prepared_columns

    steps = getattr(getattr(fitted.estimator, "best_estimator_", fitted.estimator), "named_steps", {})
    if "columns" not in getattr(steps.get("prepare"), "named_steps", {}):
        return None, []
    model = getattr(steps["model"], "regressor_", steps["model"])
    if hasattr(model, "coef_"):
        table = np.atleast_2d(model.coef_)
        kind, weights = ("coefficient", table[0]) if len(table) == 1 else ("mean |coef|", abs(table).mean(0))
        scalings = list(fitted.bench.plan.schema.scaling.values())
        weights = weights * (scalings[0].scale if len(scalings) == 1 else 1)  # back in the target's unit
    elif hasattr(model, "feature_importances_"):
        kind, weights = "built-in", model.feature_importances_
    else:
        return None, []
    origins, weights = prepared_columns(steps["prepare"], fitted.bench.problem), np.nan_to_num(weights)
    if len(origins) != len(weights):
        return None, []
    largest = np.argsort(-np.abs(weights), kind="stable")[:MAX_WEIGHTS]
    return kind, [(origins[at].label, origins[at].source, float(weights[at])) for at in largest]
