"""The fitting of a model on a split, whether it is to be scored, explained or exported."""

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
from spotcheck.catalog.recipe import BASELINE, Recipe, has_meta_model
from spotcheck.catalog.sharing import fit_shared
from spotcheck.explaining.response import Response
from spotcheck.fitting.cache import FoldCache, Preprocessed, read_only
from spotcheck.fitting.threads import threads_lent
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
    """The rows, encoded targets, weights and inner folds that one fit learns from."""

    split: Split
    rows: np.ndarray  # those of the split that the task uses, and any unlabelled ones
    y: np.ndarray
    classes: Any  # the classes that the codes in `y` stand for
    folds: InnerFolds
    weights: Weights
    encoding: TargetEncoding  # for every row of the table

    @classmethod
    def of(cls, recipe: Recipe, split: Fold | Split, plan: Plan, rows: Rows) -> "TrainSet":
        """Return the training set of a recipe on a split."""
        split = split if isinstance(split, Split) else _resolve_split(split, recipe, plan, rows)
        task = TASKS[plan.task]
        train = task.training_rows(rows, split.train, plan.schema)
        if learns_unlabelled(recipe):
            train = rows.with_unlabelled(split)
        encoding = plan.target_encoding(rows, recipe.family)
        y, classes = task.encode(encoding.take(train).encode(rows.target[train]))
        # In a run of format 1, only a stack's meta-model has inner folds that respect groups and time.
        has_inner_folds = plan.dependent_rows or has_meta_model(recipe)
        folds = rows.resampling.inner_folds(train) if has_inner_folds else InnerFolds()
        return cls(split, train, y, classes, folds, weights_at(rows.weights, train), encoding)

    def labels(self, plan: Plan) -> dict[str, tuple[str, ...]]:
        """Return the labels of each target that occur in these rows, in the order of their codes."""
        task = TASKS[plan.task]
        seen = () if self.classes is None else self.classes if task.has_several_targets else [self.classes]
        codes = dict(zip(plan.targets, seen, strict=False))
        return {
            name: tuple(labels[code] for code in codes.get(name, range(len(labels))))
            for name, labels in plan.schema.labels.items()
            if name in plan.targets and task.predicts
        }


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A fitted estimator with its preprocessing and training set, in the worker that fitted it."""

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
        """The model's outputs as a function of its inputs, for explanations."""
        plan, train, task = self.cache.plan, self.train, TASKS[self.cache.plan.task]
        return Response(self.pipeline, task, plan.schema, plan.targets, train.labels(plan), train.encoding)

    @property
    def rounds_for_all_rows(self) -> int | None:
        """The number of rounds that early stopping found, scaled to a fit on all rows.

        More rows support more trees, whereas an epoch already grows with the rows.
        """
        model = self.estimator
        while not hasattr(model, "rounds_") and hasattr(model, "uses_inner_folds"):
            model = getattr(model.estimator_, "named_steps", {}).get("model", model.estimator_)
        if not getattr(model, "rounds_", None):
            return None
        growth = (self.cache.plan.rows / len(self.train.rows)) ** model.rounds_growth
        return round(model.rounds_ * model.rounds_margin * growth)

    def predict(self, inputs: pd.DataFrame | None = None) -> Prediction:
        """Predict the test rows, or else `inputs`, which are indexed by their positions in the table."""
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
    recipes: Sequence[Recipe],
    split: Fold | Split,
    cache: FoldCache,
    as_pipeline: bool = False,
    threads: int = 1,
) -> list[FittedModel]:
    """Fit recipes that have the same `job_key` on a split, sharing work between them where possible.

    Without `as_pipeline`, the models may lack their preprocessing, and can then predict the test rows
    alone.
    """
    # The runner needs no scikit-learn.
    from spotcheck.catalog.build import build_model, build_preprocessing, prepares_inputs
    from spotcheck.runtime.estimators.base import TrainingData
    from spotcheck.runtime.estimators.fitting import fit_estimator, fit_transform

    first = recipes[0]
    shared_cache, cache = cache, cache.for_recipe(first)
    train = TrainSet.of(first, split, cache.plan, cache.rows)
    as_pipeline = as_pipeline or prepares_inputs(first, cache.problem) or cache is not shared_cache
    preprocessing = build_preprocessing(first, cache.problem) if as_pipeline else None

    def preprocess() -> Preprocessed:
        steps = preprocessing or build_preprocessing(first, cache.problem, imputes=cache.has_missing_numbers)
        with caught_warnings() as messages:
            X = fit_transform(steps, TrainingData(cache.inputs.take(train.rows), train.y, None, train.folds))
            X_test = None if as_pipeline else read_only(steps.transform(cache.inputs.take(train.split.test)))
        return Preprocessed(read_only(X), X_test, messages)

    fold = preprocess() if as_pipeline else cache.preprocessed(preprocessing_key(first), split, preprocess)
    y, notes = train.y, fold.warnings
    if train.classes is not None and len(train.classes) == 1:
        recipes, y, notes = [Recipe(BASELINE)] * len(recipes), np.zeros_like(y), [ONE_CLASS, *notes]

    def fit_alone(recipe: Recipe) -> tuple[Any, float]:
        model, started = build_model(recipe, cache.problem), time.perf_counter()
        with threads_lent(model, threads):
            fit_estimator(model, TrainingData(fold.train, y, train.weights, train.folds))
        return model, time.perf_counter() - started

    with caught_warnings() as messages:
        shared = None
        if len(recipes) > 1 and not as_pipeline:
            shared = fit_shared(list(recipes), cache.problem, fold.train, y, fold.test, train.weights)
        fitted = shared or [fit_alone(recipe) for recipe in recipes]
    return [
        FittedModel(cache, train, preprocessing, model, fold.test, seconds, messages + notes)
        for model, seconds in fitted
    ]


def _resolve_split(fold: Fold, recipe: Recipe, plan: Plan, rows: Rows) -> Split:
    """Return the rows of a numbered fold, of the holdout, or of the final fit."""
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
    """Record the block's distinct warnings as one-line messages. The list is filled when the block ends."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield messages
    lines = (f"{item.category.__name__}: {' '.join(str(item.message).split())}" for item in caught)
    messages.extend(dict.fromkeys(line[:MAX_WARNING_LENGTH] for line in lines))
