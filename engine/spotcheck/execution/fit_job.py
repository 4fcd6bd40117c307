"""One fit on one split, for one candidate or several that can share it."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spotcheck.catalog.keys import fit_key
from spotcheck.catalog.recipe import BASELINE, Recipe
from spotcheck.catalog.sharing import fit_shared, fit_timed
from spotcheck.store.results import Fold, FoldResult
from spotcheck.tasks.metric import Prediction

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache, Prepared


@dataclass(frozen=True)
class FitJob:
    recipes: tuple[Recipe, ...]
    fold: Fold
    metrics: tuple[str, ...]

    def run(self, bench: "FoldCache") -> list[tuple[FoldResult, Prediction]]:
        from spotcheck.execution.workbench import caught_warnings  # the runner never loads scikit-learn

        split, n_classes = bench.split(self.fold), len(bench.plan.labels)
        lesson = bench.lesson(self.recipes[0], split)
        target, classes = lesson.target, lesson.classes
        y_true, metrics = bench.table.rows.target[split.test], bench.metrics(self.metrics)
        distinct = {fit_key(recipe): recipe for recipe in self.recipes}
        prepared = self._inputs(bench)
        outputs = []
        with caught_warnings() as warnings:
            has_one_class = classes is not None and len(classes) == 1
            target = np.zeros_like(target) if has_one_class else target  # with no row left unlabelled
            recipes = [Recipe(BASELINE)] * len(distinct) if has_one_class else list(distinct.values())
            units = None if bench.table.rows.units is None else bench.table.rows.units[split.train]
            for model, fit_seconds in _fit(recipes, prepared, target, units, bench):
                started = time.perf_counter()
                prediction = bench.plan.predict(model, prepared.test, classes)
                predict_seconds = time.perf_counter() - started
                if not bench.task.predicts:
                    prediction = bench.task.measured(prediction, bench.in_space(split.test))
                outputs.append((prediction, fit_seconds, predict_seconds))
        if has_one_class:
            warnings.append("The training rows held one class only, so that class was predicted.")
        warnings += prepared.warnings

        def scores(output: Prediction) -> dict[str, float | None]:
            by_target = bench.task.score_targets(bench.plan.outputs, y_true, output)
            return bench.task.score(metrics, y_true, output, n_classes) | by_target

        results = {
            key: (
                FoldResult(scores(output), fit, predict, warnings),
                output,
            )
            for key, (output, fit, predict) in zip(distinct, outputs, strict=True)
        }
        return [results[fit_key(recipe)] for recipe in self.recipes]

    def _inputs(self, bench: "FoldCache") -> "Prepared":
        from spotcheck.execution.workbench import Prepared

        if not self.recipes[0].members:
            return bench.prepared(self.recipes[0], self.fold)
        split, inputs = bench.split(self.fold), bench.table.inputs
        unprepared: list[Any] = [inputs.take(split.train), inputs.take(split.test)]
        return Prepared(unprepared[0], unprepared[1], [])


def _fit(
    recipes: list[Recipe],
    prepared: "Prepared",
    target: np.ndarray,
    units: np.ndarray | None,
    bench: "FoldCache",
) -> list[tuple[Any, float]]:
    from spotcheck.catalog.build import build_for_rows, build_model

    if recipes[0].members:
        return [fit_timed(build_for_rows(recipes[0], bench.problem, units), prepared.train, target)]
    if len(recipes) > 1:
        return fit_shared(recipes, bench.problem, prepared.train, target, prepared.test)
    return [fit_timed(build_model(recipes[0], bench.problem), prepared.train, target)]
