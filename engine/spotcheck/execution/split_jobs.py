"""Jobs on splits other than the run's own, for nested cross-validation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spotcheck.catalog.recipe import Recipe
from spotcheck.data.dataset import Dataset
from spotcheck.errors import SpotcheckError
from spotcheck.execution.fit_job import FitJob
from spotcheck.execution.job import Failure
from spotcheck.execution.timing import job_key
from spotcheck.options import Options
from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Split
from spotcheck.store.results import Fold

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache


@dataclass(frozen=True)
class SplitJob:
    """Gives each recipe's FoldResult and Prediction, or its Failure."""

    recipes: tuple[Recipe, ...]
    split: Split
    metrics: tuple[str, ...]

    def run(self, bench: "FoldCache") -> list[Any]:
        from spotcheck.execution.split_bench import SplitBench

        own = SplitBench(bench, self.split)
        outcomes: dict[str, Any] = {}
        for key in dict.fromkeys(map(job_key, self.recipes)):
            unit = tuple(recipe for recipe in self.recipes if job_key(recipe) == key)
            outcomes |= zip((recipe.key for recipe in unit), self._fit(unit, own), strict=True)
        return [outcomes[recipe.key] for recipe in self.recipes]

    def _fit(self, unit: tuple[Recipe, ...], bench: "FoldCache") -> list[Any]:
        try:
            return FitJob(unit, Fold(0), self.metrics).run(bench)
        except Exception as error:  # any library's; it must not cost the other settings their scores
            return [Failure.of(error)] if len(unit) == 1 else [self._fit((one,), bench)[0] for one in unit]


@dataclass(frozen=True)
class CutJob:
    """Gives each outer split with its inner ones, cut by the rule of the run's own folds."""

    outer: int | None  # None for the run's own
    inner: int
    options: Options
    dataset: Dataset | None  # needed where rows hang together

    def run(self, bench: "FoldCache") -> list[tuple[Split, list[Split]]]:
        rows, layout = bench.table.rows, Layout()
        used = (
            rows.holdout.train if rows.holdout else np.unique([*rows.splits[0].train, *rows.splits[0].test])
        )
        if self.dataset:
            from spotcheck.planning.audit import audit_table

            own = self.dataset.frame.iloc[: used.max() + 1] if self.options.test else self.dataset.frame
            structure = audit_table(replace(self.dataset, frame=own), self.options).structure
            used, layout = structure.rows, structure.layout
        outer = self._cut(used, self.outer, layout, bench) if self.outer else rows.splits
        return [(split, self._cut(split.train, self.inner, layout, bench)) for split in outer]

    def _cut(self, rows: np.ndarray, folds: int, layout: Layout, bench: "FoldCache") -> list[Split]:
        from spotcheck.planning.splitters import Request, build_splits

        options, kind = self.options, bench.plan.scheme.kind
        is_plain = kind == "kfold" or (options.no_stratify and kind != "stratified")
        classes = None if is_plain or not bench.task.has_classes else bench.table.rows.target
        if layout.steps is not None:
            kind, most = "time", len(np.unique(layout.steps[rows])) - 1 - (options.gap or 0)
        elif layout.groups is not None:
            kind, most = "group", len(np.unique(layout.groups[rows]))
        elif classes is not None:
            kind, most = "stratified", int(np.bincount(classes[rows]).max())
        else:
            kind, most = "kfold", len(rows)
        if folds > most:
            raise SpotcheckError(f"{len(rows):,} rows allow {most:,} {kind} folds, not {folds:,}")
        gap, shuffle = options.gap or 0, not options.no_shuffle
        return build_splits(
            kind, Request(rows, layout, classes, None, folds, 1, 0.0, 1, gap, shuffle, options.seed)
        )
