"""The one way in which a model is fitted: to be scored, explained or exported."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import learns_unlabelled, preprocessing_key
from spotcheck.catalog.recipe import BASELINE, Recipe, is_refitted
from spotcheck.catalog.sharing import fit_shared
from spotcheck.explaining.response import Response
from spotcheck.fitting.cache import FoldCache, Preprocessed, read_only
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.inner_folds import InnerFolds, Weights, weights_at
from spotcheck.runtime.targets import TargetEncoding
from spotcheck.store.results import FINAL, HOLDOUT, Fold
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS

MAX_TEST_ROWS_OF_A_SAMPLE = 20_000
MAX_WARNING_LENGTH = 300
ONE_CLASS = "The training rows held one class only, so that class was predicted."


@dataclass(frozen=True, eq=False)
class TrainSet:
    """What one fit learns from."""

    split: Split
    rows: np.ndarray  # those of the split that the task uses, and any unlabelled ones
    y: np.ndarray
    classes: Any  # that the codes in `y` stand for
    folds: InnerFolds
    weights: Weights
    encoding: TargetEncoding  # for every row of the table

    @classmethod
    def of(cls, recipe: Recipe, split: Fold | Split, plan: Plan, rows: Rows) -> "TrainSet":
        split = split if isinstance(split, Split) else _rows_of(split, recipe, plan, rows)
        task = TASKS[plan.task]
        train = task.training_rows(rows, split.train, plan.schema)
        if learns_unlabelled(recipe):
            train = rows.with_unlabelled(split)
        encoding = plan.target_encoding(rows, recipe.family)
        y, classes = task.encode(encoding.take(train).encode(rows.target[train]))
        # A run of format 1 goes on as it began: only a model on top of a stack follows its rows.
        folds = (
            rows.resampling.inner_folds(train) if plan.dependent_rows or is_refitted(recipe) else InnerFolds()
        )
        return cls(split, train, y, classes, folds, weights_at(rows.weights, train), encoding)

    def labels(self, plan: Plan) -> dict[str, tuple[str, ...]]:
        """The classes that it has of each target, in the order of their codes."""
        task = TASKS[plan.task]
        learnt = () if self.classes is None else self.classes if task.has_several_targets else [self.classes]
        codes = dict(zip(plan.targets, learnt, strict=False))
        return {
            name: tuple(labels[code] for code in codes.get(name, range(len(labels))))
            for name, labels in plan.schema.labels.items()
            if name in plan.targets and task.predicts
        }


@dataclass(frozen=True, eq=False)
class FittedModel:
    cache: FoldCache
    train: TrainSet
    preprocessing: Any  # None where the fold came preprocessed from the cache
    estimator: Any
    X_test: Any  # preprocessed
    seconds: float
    warnings: list[str]

    @property
    def pipeline(self) -> Any:
        from spotcheck.runtime.estimators.pipeline import ModelPipeline

        assert self.preprocessing is not None
        return ModelPipeline([("prepare", self.preprocessing), ("model", self.estimator)])

    @property
    def response(self) -> Response:
        plan = self.cache.plan
        return Response(
            self.pipeline,
            TASKS[plan.task],
            plan.schema,
            plan.targets,
            self.train.labels(plan),
            self.train.encoding,
        )

    @property
    def rounds_for_all_rows(self) -> int | None:
        """What early stopping found. More rows bear more trees, while an epoch grows with the rows."""
        model = self.estimator
        while not hasattr(model, "rounds_") and hasattr(model, "uses_inner_folds"):
            model = model.estimator_
        if not getattr(model, "rounds_", None):
            return None
        return round(model.rounds_ * (self.cache.plan.rows / len(self.train.rows)) ** model.rounds_growth)

    def predict(self, inputs: pd.DataFrame | None = None) -> Prediction:
        """By default, for the test rows. `inputs` are indexed by their positions in the table."""
        train, X = self.train, self.X_test
        positions = train.split.test if inputs is None else inputs.index.to_numpy()
        if inputs is not None or self.preprocessing is not None:
            inputs = self.cache.inputs.take(positions) if inputs is None else inputs
            X = inputs if self.preprocessing == "passthrough" else self.preprocessing.transform(inputs)
        plan = self.cache.plan
        prediction = TASKS[plan.task].predict(self.estimator, X, train.classes, len(plan.labels))
        return replace(prediction, values=train.encoding.take(positions).decode(prediction.values))

    def score(self, metric: str, rows: np.ndarray, prediction: Prediction | None = None) -> float | None:
        prediction = prediction or self.predict(self.cache.inputs.take(rows))
        return self.cache.plan.score([metric], self.cache.rows, rows, prediction).get(metric)


def fit(
    recipes: Sequence[Recipe], split: Fold | Split, cache: FoldCache, whole: bool = False
) -> list[FittedModel]:
    """The recipes have one `job_key`. Models that are not `whole` can predict the test rows alone."""
    from spotcheck.catalog.build import build_model, build_preprocessing  # the runner needs no scikit-learn
    from spotcheck.runtime.estimators.base import TrainingData
    from spotcheck.runtime.estimators.fitting import fit_estimator, fit_transform

    shared_cache, cache = cache, cache.for_recipe(recipes[0])
    train = TrainSet.of(recipes[0], split, cache.plan, cache.rows)
    whole = whole or bool(recipes[0].members) or cache is not shared_cache
    preprocessing = build_preprocessing(recipes[0], cache.problem) if whole else None

    def preprocess() -> Preprocessed:
        steps = preprocessing or build_preprocessing(
            recipes[0], cache.problem, imputes=cache.has_missing_numbers
        )
        with caught_warnings() as texts:
            X = fit_transform(steps, TrainingData(cache.inputs.take(train.rows), train.y, None, train.folds))
            X_test = None if whole else read_only(steps.transform(cache.inputs.take(train.split.test)))
        return Preprocessed(read_only(X), X_test, texts)

    fold = preprocess() if whole else cache.preprocessed(preprocessing_key(recipes[0]), split, preprocess)
    y, notes = train.y, fold.warnings
    if train.classes is not None and len(train.classes) == 1:
        recipes, y, notes = [Recipe(BASELINE)] * len(recipes), np.zeros_like(y), [ONE_CLASS, *notes]

    def fit_alone(recipe: Recipe) -> tuple[Any, float]:
        model, started = build_model(recipe, cache.problem), time.perf_counter()
        return fit_estimator(
            model, TrainingData(fold.train, y, train.weights, train.folds)
        ), time.perf_counter() - started

    with caught_warnings() as texts:
        can_share = len(recipes) > 1 and not whole
        shared = (
            fit_shared(list(recipes), cache.problem, fold.train, y, fold.test, train.weights)
            if can_share
            else None
        )
        fitted = shared or [fit_alone(recipe) for recipe in recipes]
    return [
        FittedModel(cache, train, preprocessing, model, fold.test, seconds, texts + notes)
        for model, seconds in fitted
    ]


def _rows_of(fold: Fold, recipe: Recipe, plan: Plan, rows: Rows) -> Split:
    resampling = rows.resampling
    if fold.split == FINAL:
        compares_all_pairs = bool(recipe.family in FAMILIES and FAMILIES[recipe.family].memory)
        return Split(TASKS[plan.task].final_rows(rows, compares_all_pairs), np.zeros(0, int))
    split = rows.holdout if fold.split == HOLDOUT else rows.splits[fold.split]
    assert split is not None
    if not fold.size:
        return split
    test = resampling.subsample(split.test, MAX_TEST_ROWS_OF_A_SAMPLE)
    return Split(resampling.shortened(split, fold.size).train, test)


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """The list is filled on leaving."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield texts
    lines = (f"{item.category.__name__}: {' '.join(str(item.message).split())}" for item in caught)
    texts.extend(dict.fromkeys(line[:MAX_WARNING_LENGTH] for line in lines))
