"""A worker's view of the table: each fold's rows, prepared once for all workers."""

import hashlib
import json
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spotcheck.catalog.build import build_preprocessing
from spotcheck.catalog.keys import preprocessing_key
from spotcheck.catalog.recipe import BASELINE, Recipe
from spotcheck.execution.job import WorkerData
from spotcheck.execution.lesson import TrainSet, lesson_for
from spotcheck.execution.scratch import locked
from spotcheck.planning.plan import Split
from spotcheck.store.results import ALL_ROWS, HOLDOUT, Fold
from spotcheck.tasks.clustering import SPACE
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

MAX_TEST_ROWS_OF_A_SAMPLE = 20_000
MAX_ROWS_TO_SET_A_SPACE = 50_000
MAX_FOLDS_OPEN = 100
MIN_BYTES_MAPPED = 2**18
SHARE_OF_FREE_DISK = 0.1
MAX_WARNING_LENGTH = 300


@dataclass(frozen=True, eq=False)
class Prepared:
    """The arrays are read-only, since other fits use them too."""

    train: np.ndarray
    test: np.ndarray
    warnings: list[str]


class FoldCache:
    def __init__(self, table: WorkerData, scratch: Path) -> None:
        self.table, self.scratch = table, scratch
        self.plan, self.problem, self.task = table.plan, table.plan.problem, TASKS[table.plan.task]
        self._open: dict[tuple[str, Fold], Prepared] = {}

    def metrics(self, names: tuple[str, ...]) -> list[Metric]:
        return _named_metrics(self.plan.task, names)

    def split(self, fold: Fold) -> Split:
        rows = self.table.rows
        whole = rows.holdout if fold.split == HOLDOUT else rows.splits[fold.split]
        assert whole is not None
        if fold.size == ALL_ROWS:
            return whole
        train = whole.train[-fold.size :] if self.plan.time_ordered else self._sample(whole.train, fold.size)
        return Split(train, self._sample(whole.test, MAX_TEST_ROWS_OF_A_SAMPLE))

    def _sample(self, positions: np.ndarray, size: int) -> np.ndarray:
        """A larger sample holds every smaller one."""
        return positions[np.sort(np.random.default_rng(self.plan.seed).permutation(len(positions))[:size])]

    def lesson(self, recipe: Recipe, split: Split) -> TrainSet:
        return lesson_for(recipe, self.plan, self.table.rows, split)

    def in_space(self, positions: np.ndarray) -> np.ndarray:
        """These rows in the one space where distances are measured, whatever a model's own view."""
        return self._space.transform(self.table.inputs.take(positions))

    @cached_property
    def _space(self) -> Any:
        positions = self._sample(np.arange(len(self.table.inputs)), MAX_ROWS_TO_SET_A_SPACE)
        space = build_preprocessing(Recipe(BASELINE, view=SPACE, keeps_scaling=True), self.problem)
        return space.fit(self.table.inputs.take(positions))

    def prepared(self, recipe: Recipe, fold: Fold) -> Prepared:
        key = (preprocessing_key(recipe), fold)
        if key in self._open:
            return self._open[key]
        folder = self.scratch / hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        folder.mkdir(exist_ok=True)
        with locked(folder):
            if not (folder / "warnings.json").exists():
                fresh = self._prepare(recipe, fold)
                if not _save(fresh, folder):
                    return fresh
        if len(self._open) >= MAX_FOLDS_OPEN:
            del self._open[next(iter(self._open))]
        self._open[key] = _load(folder)
        return self._open[key]

    def _prepare(self, recipe: Recipe, fold: Fold) -> Prepared:
        split, inputs = self.split(fold), self.table.inputs
        lesson = self.lesson(recipe, split)
        with caught_warnings() as texts:
            preprocessing = build_preprocessing(recipe, self.problem)
            train = _frozen(preprocessing.fit_transform(inputs.take(lesson.positions), lesson.target))
            test = _frozen(preprocessing.transform(inputs.take(split.test)))
        return Prepared(train, test, texts)


@cache
def _named_metrics(task: str, names: tuple[str, ...]) -> list[Metric]:
    return [TASKS[task].metric(name) for name in names]


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """The list is filled on leaving."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield texts
    lines = (f"{item.category.__name__}: {' '.join(str(item.message).split())}" for item in caught)
    texts.extend(dict.fromkeys(line[:MAX_WARNING_LENGTH] for line in lines))


def _frozen(array: np.ndarray) -> np.ndarray:
    array = np.asarray(array)
    array.flags.writeable = False
    return array


def _save(prepared: Prepared, folder: Path) -> bool:
    """With little disk left, a fold is prepared again each time instead."""
    if prepared.train.nbytes + prepared.test.nbytes > SHARE_OF_FREE_DISK * shutil.disk_usage(folder).free:
        return False
    try:
        np.save(folder / "train.npy", prepared.train)
        np.save(folder / "test.npy", prepared.test)
        (folder / "draft").write_text(json.dumps(prepared.warnings))
        (folder / "draft").rename(folder / "warnings.json")  # last, so a killed worker leaves no half fold
    except OSError:
        return False
    return True


def _load(folder: Path) -> Prepared:
    train, test = (
        _frozen(np.load(path, mmap_mode="r" if path.stat().st_size > MIN_BYTES_MAPPED else None))
        for path in (folder / "train.npy", folder / "test.npy")
    )
    return Prepared(train, test, json.loads((folder / "warnings.json").read_text()))
