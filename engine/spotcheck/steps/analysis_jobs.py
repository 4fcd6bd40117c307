"""Fits that explain a model. Each builds the whole estimator, so any recipe will do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spotcheck.catalog.recipe import Recipe
from spotcheck.planning.plan import Plan, Rows, Split
from spotcheck.tasks.metric import Prediction

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache

MAX_ROWS_SCORED = 5000
Block = tuple[int, ...]  # splits that are taken as one


@dataclass(frozen=True, eq=False)
class Fitted:
    bench: "FoldCache"
    estimator: Any
    classes: np.ndarray | None

    @classmethod
    def on(cls, bench: "FoldCache", recipe: Recipe, split: Split) -> "Fitted":
        from spotcheck.catalog.build import build  # the runner never loads scikit-learn

        lesson = bench.lesson(recipe, split)
        estimator = build(recipe, bench.problem)
        estimator.fit(bench.table.inputs.take(lesson.positions), lesson.target)
        return cls(bench, estimator, lesson.classes)

    def predict(self, inputs: pd.DataFrame) -> Prediction:
        return self.bench.plan.predict(self.estimator, inputs, self.classes)

    def score(self, metric: str, positions: np.ndarray, prediction: Prediction | None = None) -> float | None:
        bench = self.bench
        prediction = prediction or self.predict(bench.table.inputs.take(positions))
        y_true, classes = bench.table.rows.target[positions], len(bench.plan.labels)
        return bench.task.score(bench.metrics((metric,)), y_true, prediction, classes).get(metric)


@dataclass(frozen=True)
class CurveJob:
    """Gives the training and the validation score."""

    recipe: Recipe
    block: Block
    metric: str
    size: int | None = None

    def run(self, bench: "FoldCache") -> tuple[float | None, ...]:
        from spotcheck.execution.workbench import caught_warnings

        split = joined(bench.table.rows, self.block)
        train = split.train
        if self.size:
            train = train[-self.size :] if bench.plan.time_ordered else sample(bench, train, self.size)
        with caught_warnings():
            fitted = Fitted.on(bench, self.recipe, Split(train, split.test))
            parts = (sample(bench, positions, MAX_ROWS_SCORED) for positions in (train, split.test))
            return tuple(fitted.score(self.metric, positions) for positions in parts)


@dataclass(frozen=True)
class SelectionJob:
    recipe: Recipe
    block: Block

    def run(self, bench: "FoldCache") -> dict[str, Any]:
        from spotcheck.catalog.build import build_preprocessing
        from spotcheck.catalog.origins import explained_variance, selected_columns
        from spotcheck.execution.workbench import caught_warnings

        lesson = bench.lesson(self.recipe, joined(bench.table.rows, self.block))
        preprocessing = build_preprocessing(self.recipe, bench.problem)
        with caught_warnings():
            preprocessing.fit_transform(bench.table.inputs.take(lesson.positions), lesson.target)
            kept = selected_columns(preprocessing, bench.problem)
        shares = explained_variance(preprocessing)
        return {"kept": kept, "variance": shares and np.nan_to_num(shares).tolist()}


def blocks_for(plan: Plan) -> list[Block]:
    """The run's own folds: fewer on a large table, and joined where they are too small to score."""
    most = 10 if plan.train_rows <= 2_000 else 5 if plan.train_rows <= 50_000 else 3
    splits = list(range(plan.scheme.count))
    if not plan.scheme.pooled:
        return [(split,) for split in (splits[-most:] if plan.time_ordered else splits[:most])]
    splits, count = splits[: plan.scheme.folds], min(5, plan.scheme.folds)
    if plan.time_ordered:
        return [tuple(part.tolist()) for part in np.array_split(splits, count)]
    return [tuple(splits[start::count]) for start in range(count)]


def joined(rows: Rows, block: Block) -> Split:
    train = rows.splits[block[0]].train
    for split in block[1:]:
        train = train[np.isin(train, rows.splits[split].train)]
    return Split(train, np.concatenate([rows.splits[split].test for split in block]))


def sample(bench: "FoldCache", positions: np.ndarray, size: int) -> np.ndarray:
    """In their order, with each class in its share. A larger sample holds every smaller one."""
    if size >= len(positions):
        return positions
    order = np.random.default_rng(bench.plan.seed).permutation(len(positions))
    if bench.task.has_classes:
        classes = pd.Series(order).groupby(bench.table.rows.target[positions[order]])
        order = order[np.argsort((classes.cumcount() / classes.transform("size")).to_numpy(), kind="stable")]
    return positions[np.sort(order[:size])]
