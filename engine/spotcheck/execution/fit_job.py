"""One fit on one split, for one candidate or several that can share it."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spotcheck.catalog.keys import fit_key
from spotcheck.catalog.recipe import BASELINE, Recipe
from spotcheck.catalog.sharing import fit_shared, fit_timed
from spotcheck.store.results import Fold, FoldResult
from spotcheck.tasks.prediction import Prediction

if TYPE_CHECKING:
    from spotcheck.execution.workbench import Prepared, Workbench


@dataclass(frozen=True)
class FitJob:
    recipes: tuple[Recipe, ...]
    fold: Fold
    metrics: tuple[str, ...]

    def run(self, bench: "Workbench") -> list[tuple[FoldResult, Prediction]]:
        from spotcheck.execution.workbench import caught_warnings  # the runner never loads scikit-learn

        split, classes = bench.split(self.fold), len(bench.plan.labels)
        target, seen = bench.task.encode(bench.table.rows.target[split.train])
        truth, metrics = bench.table.rows.target[split.test], bench.metrics(self.metrics)
        distinct = {fit_key(recipe): recipe for recipe in self.recipes}
        prepared = bench.prepared(self.recipes[0], self.fold)
        outputs = []
        with caught_warnings() as warnings:
            has_one_class = seen is not None and len(seen) == 1
            recipes = [Recipe(BASELINE)] * len(distinct) if has_one_class else list(distinct.values())
            for model, fit_seconds in _fit(recipes, prepared, target, bench):
                started = time.perf_counter()
                prediction = bench.task.predict(model, prepared.test, seen, classes)
                outputs.append((prediction, fit_seconds, time.perf_counter() - started))
        if has_one_class:
            warnings.append("The training rows held one class only, so that class was predicted.")
        warnings += prepared.warnings
        results = {
            key: (
                FoldResult(bench.task.score(metrics, truth, output, classes), fit, predict, warnings),
                output,
            )
            for key, (output, fit, predict) in zip(distinct, outputs, strict=True)
        }
        return [results[fit_key(recipe)] for recipe in self.recipes]


def _fit(
    recipes: list[Recipe], prepared: "Prepared", target: np.ndarray, bench: "Workbench"
) -> list[tuple[Any, float]]:
    from spotcheck.catalog.build import build_model

    if len(recipes) > 1:
        return fit_shared(recipes, bench.problem, prepared.train, target, prepared.test)
    return [fit_timed(build_model(recipes[0], bench.problem), prepared.train, target)]
