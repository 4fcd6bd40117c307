"""A worker's access to the table, and the cache in which each fold is preprocessed once for all workers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.catalog.recipe import BASELINE, Recipe
from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.fitting.scratch import shared
from spotcheck.fitting.texts import TableTexts
from spotcheck.planning.plan import Plan, timeline_inputs
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.store.results import Fold
from spotcheck.system.limits import max_open_files
from spotcheck.tasks.clustering import SPACE

MAX_ROWS_TO_FIT_SPACE = 50_000
MAX_FOLDS_OPEN, MAX_BYTES_OPEN = 100, 100_000_000


@dataclass(frozen=True, eq=False)
class WorkerData:
    """The plan, rows and inputs of a run, which are sent once to every worker."""

    plan: Plan
    rows: Rows
    inputs: pd.DataFrame  # the Dataset with the Schema applied
    timeline: pd.DataFrame | None = None  # the inputs of a baseline that reads the series and the time

    @classmethod
    def of(cls, plan: Plan, rows: Rows, dataset: Dataset) -> "WorkerData":
        """Make the inputs from a dataset, which needs only the plan's `columns`."""
        keys = model_inputs(dataset, timeline_inputs(plan.timeline)) if plan.timeline else None
        return cls(plan, rows, model_inputs(dataset, plan.schema.inputs), keys)

    @staticmethod
    def columns(plan: Plan) -> list[str]:
        """Return the names of the table's columns from which the inputs are made."""
        keys = timeline_inputs(plan.timeline) if plan.timeline else ()
        return list(dict.fromkeys(item.source for item in (*plan.schema.inputs, *keys)))

    @property
    def input_bytes(self) -> int:
        return int(self.inputs.memory_usage().sum())


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """One preprocessed split. Its arrays are read-only, since other fits use them too."""

    train: Any
    test: Any
    warnings: list[str]

    def can_be_mapped(self) -> bool:
        return all(isinstance(part, np.ndarray) and part.dtype != object for part in (self.train, self.test))


class FoldCache:
    """A worker's data, with the preprocessed folds that it shares with other workers through `scratch`."""

    def __init__(self, data: WorkerData, scratch: Path) -> None:
        self.plan, self.rows, self.inputs, self.scratch = data.plan, data.rows, data.inputs, scratch
        self.problem, self._timeline = data.plan.problem, data.timeline
        self.texts = TableTexts(data.inputs, data.plan.schema.inputs, scratch)
        self._open: dict[tuple[str, Fold], Preprocessed] = {}
        self._latest: dict[tuple[str, Split], Preprocessed] = {}

    def for_recipe(self, recipe: Recipe) -> "FoldCache":
        """Return this cache, unless the recipe has inputs of its own."""
        if (plan := self.plan.for_recipe(recipe)) is self.plan:
            return self
        assert self._timeline is not None
        return FoldCache(WorkerData(plan, self.rows, self._timeline), self.scratch)

    def preprocessed(self, view: str, split: Fold | Split, make: Callable[[], Preprocessed]) -> Preprocessed:
        """Return a preprocessed split from the cache, calling `make` if it is missing.

        The run's own folds are shared on disk. No other worker needs any other split, so only the latest is
        kept, in memory.
        """
        if isinstance(split, Split):
            self._latest = {(view, split): self._latest.get((view, split)) or make()}
            return self._latest[view, split]
        if (view, split) not in self._open:
            while self._open and self._is_full():
                del self._open[next(iter(self._open))]
            fold = shared(self.scratch, (view, split), make, Preprocessed.can_be_mapped)
            if not fold.can_be_mapped():  # it is preprocessed again each time
                return fold
            self._open[view, split] = Preprocessed(read_only(fold.train), read_only(fold.test), fold.warnings)
        return self._open[view, split]

    def _is_full(self) -> bool:
        # Each fold maps two files, whose pages count as the worker's memory until they are unmapped.
        mapped = sum(fold.train.nbytes + fold.test.nbytes for fold in self._open.values())
        return mapped > MAX_BYTES_OPEN or len(self._open) >= min(MAX_FOLDS_OPEN, max_open_files() // 4)

    @cached_property
    def has_missing_numbers(self) -> bool:
        return any(self.inputs[item.name].hasnans for item in self.problem.inputs if item.kind == "number")

    def to_cluster_space(self, rows: np.ndarray) -> np.ndarray:
        """Transform these rows to the common space in which clusters are scored, whatever a model's view."""
        return self._space.transform(self.inputs.take(rows))

    @cached_property
    def _space(self) -> Any:
        from spotcheck.catalog.build import build_preprocessing

        assert self.rows.unlabelled is not None
        sample = self.rows.resampling.subsample(self.rows.unlabelled, MAX_ROWS_TO_FIT_SPACE)
        space = build_preprocessing(Recipe(BASELINE, view=SPACE, keeps_scaling=True), self.problem)
        return space.fit(self.inputs.take(sample))


def read_only(array: Any) -> Any:
    if isinstance(array, np.ndarray):  # a stack gets a frame
        array.flags.writeable = False
    return array
