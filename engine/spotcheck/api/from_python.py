"""Turning what `compare` is given, such as arrays, estimators and a splitter, into a table and options."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.api.like import load_table, resolve_like
from spotcheck.api.run import Run
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.given import estimator_type, give_estimator, give_estimator_again, give_scorer
from spotcheck.catalog.keys import is_given
from spotcheck.catalog.recipe import BASELINES
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import apply_derivations
from spotcheck.data.given import GivenTable
from spotcheck.data.read import from_frame
from spotcheck.data.schema import Column, Schema, typed_labels
from spotcheck.data.values import resolve_columns, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.layout import Layout
from spotcheck.options import Options, split_list
from spotcheck.planning.question import read_targets
from spotcheck.planning.target import CLASSIFICATION, Target, TargetChoices, target_names
from spotcheck.resampling.given import GivenSplits
from spotcheck.resampling.schemes import MAX_SPLITS, named_column

Estimators = dict[str, Any]  # by name


class Arguments:
    """The arguments of `compare`. `options` holds those that a command could have been given too."""

    def __init__(self, data: Any, keywords: Mapping[str, Any]) -> None:
        keywords = {name: value for name, value in keywords.items() if value is not None}
        is_source = data is None or isinstance(data, str | os.PathLike)
        self.table = None if is_source else GivenTable.of(data)
        if not self._names_columns(keywords.get("target", "")):
            keywords["target"] = self._add_columns(keywords["target"], "y")
        if "groups" in keywords:
            keywords["group"] = self._add_columns(keywords.pop("groups"), "groups")[0]
        self.given = list(keywords)
        names, self.estimators = split_models(keywords.pop("models", ()), "preset" in keywords)
        self.splitter = None if isinstance(keywords.get("cv", ""), str) else keywords.pop("cv")
        self.scorer = keywords.pop("metric") if callable(keywords.get("metric")) else None
        is_bare_series = self.table and [dtype.kind for dtype in self.table.frame.dtypes][:-1] == ["M"]
        if is_bare_series and (self.splitter is not None or self.estimators):
            keywords.setdefault("horizon", 0)  # or it would be forecast
        path = os.fspath(data) if is_source and data is not None else None
        self.options = Options.from_keywords(path, keywords | {"models": names})

    def load(self) -> tuple[Dataset, Options]:
        """Read the table, and return it with options that name the estimators, the splits and the scorer."""
        options, dataset = resolve_like(self.options, self.given), None
        if self.table and self.estimators:
            dataset, layout = self.table.read_verbatim(options)
            options = replace(options, layout=layout)
        elif self.table:
            dataset, options = from_frame(self.table.frame, options), replace(options, layout=None)
        dataset = load_table(options, dataset=dataset)
        if self.estimators:
            options = self._with_estimators(options)
        if self.splitter is not None:
            options = replace(options, cv=self._splits(dataset, options))
        if self.scorer:
            target = _target(dataset, options)
            options = replace(
                options,
                metric=give_scorer(
                    self.scorer, target.task, target.values[target.known], _labels(dataset, target)
                ),
            )
        return dataset, options

    def _names_columns(self, target: Any) -> bool:
        if not isinstance(target, list | tuple):
            return isinstance(target, str)
        is_as_long = self.table is not None and len(target) == len(self.table.frame)
        return all(isinstance(name, str) for name in target) and not is_as_long

    def _add_columns(self, values: Any, name: str) -> tuple[str, ...]:
        if self.table is None:
            raise SpotcheckError(f"{name} goes with an array or a DataFrame. For a file, name its column.")
        if np.ndim(values) == 0:  # the label of a column, such as 4
            return (str(values),)
        self.table, names = self.table.with_columns(values, name)
        return names

    def _with_estimators(self, options: Options) -> Options:
        learners = {estimator_type(name, estimator) for name, estimator in self.estimators.items()}
        if len(learners) > 1 and not options.order:
            raise SpotcheckError("models holds both classifiers and regressors. Compare one kind at a time.")
        is_open = not (options.task or options.order or options.horizon or len(options.target) > 1)
        task = CLASSIFICATION if "classifier" in learners else "regression"
        return replace(
            options,
            models=(*options.models, *(give_estimator(*each) for each in self.estimators.items())),
            task=task if is_open else options.task,
            layout=options.layout or Layout(),
            no_race=options.no_race or "no_race" not in self.given,
        )

    def _splits(self, dataset: Dataset, options: Options) -> GivenSplits:
        from sklearn.model_selection import check_cv

        if options.where or options.sample or options.horizon:
            raise SpotcheckError("A splitter goes with neither where, sample nor horizon. Use folds=N.")
        target = _target(dataset, options)
        X = self.table.frame if self.table else dataset.frame
        X = X.set_axis([str(name) for name in X.columns], axis=1)
        group = resolve_columns(filter(None, [named_column(options.group)]), dataset)
        groups = np.asarray(X.get(group[0], dataset.frame[group[0]])) if group else None
        is_plain = target.known.all() and target.name in X and not target.parts
        y = np.asarray(X[target.name]) if is_plain else target.values
        try:
            splitter = check_cv(self.splitter, y, classifier=bool(target.labels))
            indices = splitter.split(X.drop(columns=list(target.columns), errors="ignore"), y, groups)
            given = GivenSplits.of(indices, len(X), getattr(splitter, "n_repeats", 1), MAX_SPLITS + 1)
        except (ValueError, TypeError, IndexError) as error:
            raise SpotcheckError(f"cv could not split the rows: {error}") from error
        if options.holdout and given.follow(np.arange(len(X))):
            raise SpotcheckError(
                "This splitter tests later rows, but holdout would draw its rows from all over the table. "
                "Keep the last rows aside yourself, and pass them to evaluate."
            )
        return given


def split_models(models: Any, has_others: bool = False) -> tuple[tuple[str, ...], Estimators]:
    """Return the names among `models`, and the estimators by their names on the leaderboard."""
    if isinstance(models, str):
        return split_list(models), {}
    is_one = hasattr(models, "fit") or not isinstance(models, Iterable)
    items = [models] if is_one else list(models.items() if isinstance(models, Mapping) else models)
    names = tuple(item for item in items if isinstance(item, str))
    pairs = [
        item if _is_pair(item) else (_usual_name(item), item) for item in items if not isinstance(item, str)
    ]
    taken = {*BASELINES, *(FAMILIES if names or has_others else ())}
    estimators, seen = {}, Counter[str]()
    for given, estimator in pairs:
        name = " ".join(str(given).split()) or _usual_name(estimator)
        name += "_own" * (name in taken)
        seen[name] += 1
        estimators[name if seen[name] == 1 else f"{name}_{seen[name]}"] = estimator
    return names, estimators


def models_to_add(run: Run, models: Any) -> tuple[str, ...]:
    """Return the names by which `models` can be added to a run."""
    names, estimators = split_models(models, has_others=True)
    if estimators and not run.plan.layout:
        raise SpotcheckError(
            "This run has prepared its table, so it cannot give an estimator the table as it is. "
            f"Compare on the same folds with compare(X, y, models=..., splits_of={run.reference!r})."
        )
    for name in estimators.keys() & run.all_entries().keys():
        raise SpotcheckError(f"This run has a model named {name!r} already. Name the new one in a dict.")
    return (*names, *(give_estimator(*each) for each in estimators.items()))


def give_again(run: Run, models: Any, metric: Any) -> None:
    """Give a saved run its estimators, matched by name, and its scorer, so that it can make new fits."""
    families = {
        entry.name: entry.recipe.family for entry in run.all_entries().values() if is_given(entry.recipe)
    }
    for name, estimator in split_models(models)[1].items():
        name = name if name in families else f"{name}_own"
        if name not in families:
            known = ", ".join(key for key in families if ":" not in key) or "none"
            raise SpotcheckError(
                f"This run had no estimator named {name.removesuffix('_own')!r}. It had: {known}."
            )
        give_estimator_again(name, estimator, families[name])
    if metric is not None and (run.metric(None).is_unloaded or run.metric(None).is_from_plugin):
        y_true, plan = run.rows.target[run.rows.outside_holdout], run.plan
        _check_same_scorer(run, metric, y_true)
        give_scorer(metric, plan.task, y_true, plan.typed_labels, plan.metric)


def _check_same_scorer(run: Run, function: Any, y_true: np.ndarray) -> None:
    """Raise unless a scorer has the run's direction, and gives the scores that the run has stored."""
    from spotcheck.catalog.scorers import as_scorer, probe, score_draws

    plan, metric = run.plan, run.metric(None)
    _, greater_is_better, takes_weights = probe(function, y_true, plan.typed_labels)
    is_same = greater_is_better == metric.greater_is_better
    for entry in run.entries([row.name for row in run.leaderboard().ranked[:1]]):
        outcome = plan.outcome(run.rows, run.rows.splits[0].test, run.with_threshold(entry).folds[0])
        score, stored = (
            score_draws(as_scorer(function), takes_weights, outcome)[0],
            entry.summary.scores[metric.name][0],
        )
        is_same &= stored is None or math.isclose(score, stored, rel_tol=1e-3, abs_tol=1e-9)
    if not is_same:
        raise SpotcheckError(f"This is not the metric {metric.name} that the run had: it gives other scores.")


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str)


def _usual_name(estimator: Any) -> str:
    while steps := getattr(estimator, "steps", None):
        estimator = steps[-1][1]
    return (estimator if isinstance(estimator, type) else type(estimator)).__name__


def _target(dataset: Dataset, options: Options) -> Target:
    frame = apply_derivations(dataset, options) if options.derive else dataset
    if (
        target := read_targets(frame.frame, target_names(frame, options), TargetChoices.of(options, {}))
    ) is None:
        raise SpotcheckError("A splitter or a scorer needs a target. Give y, or the name of a column.")
    return target


def _labels(dataset: Dataset, target: Target) -> Sequence[Any]:
    if not target.labels:
        return ()
    stored = stored_as(dataset.frame.get(target.name, pd.Series([0.0])))
    column = Column(target.name, "category", "target", 0, len(target.labels), stored=stored)
    return typed_labels(target.labels, Schema((column,)), target.name)
