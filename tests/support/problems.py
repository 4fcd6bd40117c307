"""Problems and inputs in the form that the catalog is given them."""

import numpy as np
import pandas as pd

from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.recipe import BASELINES, Problem
from spotcheck.data.schema import Column, Input, Schema
from spotcheck.delivery.card import ModelCard
from spotcheck.options import Options

CLASSES = {"binary": 2, "multiclass": 3, "regression": 0, "ordinal": 3}

TASKS = ("binary", "multiclass", "regression")


def describe(X, task, texts=(), **facts):
    def kind(name):
        return "text" if name in texts else "number" if X[name].dtype == float else "category"

    inputs = tuple(Input(name, kind(name), name, X[name].nunique(), bool(X[name].isna().any())) for name in X)
    return Problem(task, inputs, len(X), CLASSES[task], **facts)


def shaped(task="binary", rows=900, columns=20, **facts):
    inputs = tuple(Input(f"x{index}", "number", f"x{index}") for index in range(columns))
    return Problem(task, inputs, rows, CLASSES[task], **facts)


def chosen(problem=None, **options):
    """The candidates other than baselines, by name."""
    options = {name: tuple(value.split()) for name, value in options.items()}
    candidates = choose_candidates(Options(**options), problem or shaped())
    return {item.name: item for item in candidates if item.name not in BASELINES}


def as_target(signal, task):
    if task == "regression":
        return signal
    return np.searchsorted(np.quantile(signal, np.linspace(0, 1, CLASSES[task] + 1)[1:-1]), signal)


def mixed_table(task, rows=60):
    """Training rows with gaps and categories, then test rows with new gaps and an unseen category."""
    random = np.random.default_rng(0)
    total = rows + 20
    X = pd.DataFrame({name: random.uniform(1, 5, total) for name in ("size [cm]", "age", "noise")})
    X["colour"] = pd.Series(random.choice(["red", "green"], total), dtype=object)
    y = as_target(
        (X["size [cm]"] + 0.2 * (X["colour"] == "red") + random.normal(0, 0.1, total)).to_numpy(), task
    )
    X.loc[::9, "age"] = np.nan
    X.loc[::11, "colour"] = np.nan
    X.loc[rows, "colour"] = "blue"
    X.loc[rows + 1, "noise"] = np.nan
    return X[:rows], y[:rows], X[rows:], y[rows:]


def card_for(problem, recipe):
    features = (Column(item.source, item.kind, "feature", 0, 0) for item in problem.inputs)
    schema = Schema((*features, Column("y", "number", "target", 0, 0, stored="number")), problem.inputs)
    classes = {"y": tuple(map(str, range(problem.n_classes)))} if problem.n_classes else {}
    return ModelCard(
        "m", recipe, "run", "t.csv", problem.task, ("y",), schema, classes, {}, 60, "m", None, {}
    )


def fit_pipeline(pipeline, X, y, folds=None, weights=None):
    return pipeline.fit(X, y, sample_weight=weights, inner_folds=folds)
