"""Reasons against Shapley values that are worked out from their definition."""

from dataclasses import asdict
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from spotcheck.catalog.build import build
from spotcheck.catalog.recipe import Recipe
from spotcheck.delivery.final_model import FinalModel
from spotcheck.explaining import reasons
from spotcheck.explaining.background import as_inputs, typical_values
from spotcheck.runtime.inner_folds import InnerFolds
from tests.support.problems import card_for, describe, fit_pipeline, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FEW = {"n_estimators": 6}
# Every combination of values, so that the columns are independent, as a tree's own contributions assume.
GRID = pd.DataFrame(product([0.0, 1, 2], [0.0, 1], [0.0, 5, 6]), columns=["a", "b", "c"])
Y = (GRID.a * GRID.b * GRID.c + GRID.a - GRID.c).to_numpy()
BLEND = Recipe(
    "stack",
    {"with": "greedy", "weights": [0.25, 0.75]},
    members=(Recipe("xgb", FEW, view="none"), Recipe("svml", view="standardize")),
)


def fitted(recipe, X, y, task):
    problem = describe(X, task)
    pipeline = fit_pipeline(build(recipe, problem), X, y, InnerFolds())
    return FinalModel(card_for(problem, asdict(recipe)), pipeline)


def explained(model, rows, background, **more):
    batches = reasons.reasons_in_batches(model.response, rows, background, **more)
    return [np.concatenate(part) for part in zip(*batches, strict=True)]


def shapley_values(predict, row, background):
    names = list(background)

    def worth(coalition):
        return predict(background.assign(**{name: row[name] for name in coalition})).mean()

    worths = {frozenset(c): worth(c) for size in range(len(names) + 1) for c in combinations(names, size)}
    return worths[frozenset()], [
        sum(
            (worths[others | {name}] - value) / len(names) / comb(len(names) - 1, len(others))
            for others, value in worths.items()
            if name not in others
        )
        for name in names
    ]


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("xgb", FEW, view="none"),
        Recipe("lgbm", FEW, view="none"),
        Recipe("hgb", {"max_iter": 6}, view="none"),
        Recipe("gbm", FEW, view="none"),
        Recipe("ridge", view="standardize"),
        Recipe("cart", view="none"),
        Recipe("svmr", view="standardize+pca:2"),
        BLEND,
    ],
    ids=lambda recipe: recipe.family,
)
def test_reasons_are_the_exact_shapley_values_of_a_small_table(recipe):
    model = fitted(recipe, pd.concat([GRID] * 20, ignore_index=True), np.tile(Y, 20), "regression")
    _, bases, effects = explained(model, GRID[-1::-7], GRID)
    for (_, row), base, own in zip(GRID[-1::-7].iterrows(), bases, effects, strict=True):
        expected_base, expected = shapley_values(model.pipeline.predict, row, GRID)
        assert (base, list(own)) == (approx(expected_base, abs=1e-5), approx(expected, abs=1e-5))
    assert np.abs(effects).max() > 0.5


def test_sampled_orders_are_exact_for_interactions_between_two_columns_of_many():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6))).add_prefix("x")
    model = fitted(
        Recipe("lr", view="poly:2"), X, (X.x0 * X.x1 + X.x2 * X.x5 - X.x3).to_numpy(), "regression"
    )
    _, [base], [effects] = explained(model, X[50:51], X[:40], threads=2)
    expected_base, expected = shapley_values(model.pipeline.predict, X.iloc[50], X[:40])
    assert (base, list(effects)) == (approx(expected_base), approx(expected, abs=1e-9))


@pytest.mark.parametrize(
    ("recipe", "y"),
    [
        (Recipe("logistic", view="standardize"), Y > 0),
        (Recipe("logistic", view="standardize"), np.sign(Y) + 1),
        (Recipe("gbm", {"n_estimators": 20, "max_depth": 1, "learning_rate": 1}, view="none"), Y > 0),
    ],
    ids=["two classes", "three classes", "boosted stumps"],
)
def test_a_probability_whose_log_odds_add_up_has_exact_shapley_values(recipe, y):
    model = fitted(recipe, GRID, y.astype(int), "binary" if y.max() == 1 else "multiclass")
    _, [base], [effects] = explained(model, GRID[-4:-3], GRID, name="0")
    expected_base, expected = shapley_values(
        lambda X: model.pipeline.predict_proba(X)[:, 0], GRID.iloc[-4], GRID
    )
    assert (base, list(effects)) == (approx(expected_base), approx(expected))


@pytest.mark.parametrize(
    ("recipe", "task"),
    [
        (Recipe("xgb", FEW, view="native"), "multiclass"),
        (Recipe("lgbm", FEW, view="native"), "binary"),
        (Recipe("hgb", {"max_iter": 6}, view="none"), "multiclass"),
        (Recipe("gbm", FEW, view="none"), "binary"),
        (Recipe("ridge", view="bsplines"), "multiclass"),
        (Recipe("xgb", FEW, view="none", wrappers=("scaled",)), "regression"),
    ],
    ids=lambda value: getattr(value, "family", value),
)
def test_boosted_and_linear_models_need_no_sampling_and_add_up_over_the_users_columns(
    recipe, task, monkeypatch
):
    monkeypatch.setattr(reasons, "PermutationSampler", None)
    assert_adds_up(recipe, task)


@pytest.mark.parametrize(
    ("recipe", "task"),
    [
        (BLEND, "multiclass"),
        (Recipe("svml", view="none"), "multiclass"),
        (Recipe("knn", view="unit"), "binary"),
    ],
    ids=["blend", "one-vs-one", "rows scaled"],
)
def test_any_other_model_adds_up_too(recipe, task):
    assert_adds_up(recipe, task)


def assert_adds_up(recipe, task):
    X, y, new, _ = mixed_table(task)
    model, new = fitted(recipe, X, y, task), new[:9]
    schema = model.card.schema
    quantities, bases, effects = explained(
        model, new, as_inputs(typical_values(X, schema, np.ones(len(X))), schema)
    )
    method = next(
        name for name in ("predict_proba", "decision_function", "predict") if hasattr(model.pipeline, name)
    )
    outputs = getattr(model.pipeline, method)(new).reshape(len(new), -1)
    assert list(quantities) == list([1] * len(new) if task == "binary" else outputs.argmax(axis=1))
    assert effects.shape == new.shape
    assert bases + effects.sum(axis=1) == approx(outputs[np.arange(len(new)), quantities], abs=1e-5)


def test_the_background_has_each_columns_typical_values_but_no_row_and_no_rare_word():
    values = np.random.default_rng(0).normal(size=400)
    words = pd.Series([f"dear {'secret' * (n < 15)} {n}" for n in range(400)], dtype=object)
    X = pd.DataFrame({"a": values, "twin": values, "b": values[::-1], "note": words})
    background = pd.DataFrame(
        typical_values(X, card_for(describe(X, "regression", texts=["note"]), {}).schema, np.ones(400))
    )
    assert np.quantile(background.a, [0.25, 0.75]) == approx(np.quantile(values, [0.25, 0.75]), abs=0.1)
    assert background.merge(X, on=["a", "twin", "b"]).empty and set(background.note.str.strip()) == {"dear"}
