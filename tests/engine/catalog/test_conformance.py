"""Every family, view and wrapper, held to what it declares."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from spotcheck.catalog.build import build, build_estimator, build_model
from spotcheck.catalog.cost import estimate_bytes, estimate_preprocessing_seconds, estimate_seconds
from spotcheck.catalog.families import FAMILIES, families_for
from spotcheck.catalog.family import Choices, Shape, learner_of
from spotcheck.catalog.origins import prepared_columns
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.views import VIEWS
from spotcheck.catalog.wrappers import WRAPPERS
from spotcheck.runtime.inner_folds import InnerFolds
from tests.support.problems import TASKS, chosen, describe, fit_pipeline, mixed_table, shaped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

EACH_FAMILY = [
    pytest.param(item, task, id=f"{item.name}-{task}") for task in TASKS for item in families_for(task)
]
# These cannot be expected to find a threshold on one column among 60 rows.
WEAK = {"extra", "mnb", "cnb", "bnb", "llars", "radius", "centroid", "svmp", "lgbm", "hgb"}
SMALL = {"n_estimators": 15, "max_subpopulation": 200, "n_neighbors": 3}


def declared(entries):
    return [
        (item.name, task)
        for item in entries
        for task in TASKS
        if learner_of(task) in (item.learners or [learner_of(task)])
    ]


def fit_and_check(recipe, task):
    X, y, X_new, y_new = mixed_table(task)
    problem = describe(X, task, seed=7)
    pipeline = clone(build(recipe, problem)).fit(X, y)
    predicted = np.ravel(pipeline.predict(X_new))
    assert predicted.shape == y_new.shape
    assert np.isfinite(predicted).all()
    if task != "regression":
        assert set(predicted) <= set(y)
    if hasattr(pipeline, "predict_proba"):
        assert np.allclose(pipeline.predict_proba(X_new).sum(axis=1), 1, atol=1e-5)
    assert b"spotcheck" not in pickle.dumps(pipeline).replace(b"spotcheck.runtime.", b"")
    settings = pipeline.get_params()
    seeded = [value for name, value in settings.items() if name.endswith("random_state")]
    assert set(seeded) <= {7, "deprecated"}
    assert {value for name, value in settings.items() if name.endswith("n_jobs")} <= {None, 1}
    loss = (
        np.mean((predicted - y_new) ** 2) / np.var(y_new)
        if task == "regression"
        else np.mean(predicted != y_new)
    )
    return pipeline, problem, loss


@pytest.mark.parametrize(("family", "task"), EACH_FAMILY)
def test_a_family_learns_each_task_that_it_declares(family, task):
    candidates = list(chosen(shaped(task), models=family.name).values())
    recipe = candidates[len(candidates) // 2].recipe
    smaller = {name: value for name, value in SMALL.items() if name in family.parameters}
    _, _, loss = fit_and_check(replace(recipe, params=recipe.params | smaller), task)
    if family.name not in WEAK:
        assert loss < {"binary": 0.35, "multiclass": 0.55, "regression": 0.8}[task]


@pytest.mark.parametrize(("family", "task"), [case for case in EACH_FAMILY if case.values[1] != "multiclass"])
def test_a_familys_declaration_agrees_with_its_library(family, task):
    shape = Shape(learner_of(task), 100, 10, 2)
    assert 0 <= family.prior <= 1
    assert family.description and family.parameters and family.space
    ends = {
        name: item.values if isinstance(item, Choices) else (item.low, item.high)
        for name, item in family.space.items()
    }
    for name, values in [*family.parameters.items(), *ends.items()]:
        for value in values:
            estimator = build_estimator(family, {name: value}, shape)
            if type(estimator).__module__.startswith("sklearn"):
                estimator._validate_params()
    usual = build_estimator(family, {}, shape).get_params()
    for name in family.defaults:
        if name not in family.aliases and usual.get(name) is not None:
            assert np.ravel(usual[name]).tolist() == np.ravel(family.settings({})[name]).tolist()
    if learner_of(task) == "classifier" and "sklearn" in str(family.estimators):
        assert family.class_weights == ("class_weight" in usual)


@pytest.mark.parametrize(("family", "task"), EACH_FAMILY)
def test_estimates_grow_with_the_rows(family, task):
    recipe = Recipe(family.name, view=family.view)
    for estimate in (estimate_seconds, estimate_preprocessing_seconds, estimate_bytes):
        small, medium, large = (estimate(recipe, shaped(task, rows)) for rows in (100, 10_000, 1_000_000))
        assert 0 < small < medium < large


@pytest.mark.parametrize("family", [item.name for item in families_for("binary") if item.row_weights])
def test_a_classifier_that_declares_row_weights_takes_them(family):
    from sklearn.utils.validation import has_fit_parameter

    assert has_fit_parameter(build_model(Recipe(family), shaped()), "sample_weight")


@pytest.mark.parametrize(("view", "task"), declared(view for view in VIEWS.values() if view.name != "embed"))
@pytest.mark.slow
def test_a_view_prepares_each_task_that_it_declares(view, task):
    model = "xgb-0.3-5-1.0-2" if view == "native" else "ridge-1.0"
    (candidate,) = chosen(shaped(task), models=model, views=view).values()
    pipeline, problem, _ = fit_and_check(candidate.recipe, task)
    prepared = pipeline["prepare"].transform(mixed_table(task)[2])
    assert isinstance(prepared, np.ndarray)
    assert prepared.dtype == np.float64
    assert len(prepared_columns(pipeline["prepare"], problem.inputs)) == prepared.shape[1]


@pytest.mark.parametrize(
    "view",
    [
        "impute:knn",
        "impute:mode",
        "impute:mean+onehot:2",
        "select:2:mi",
        "select:2:chi2",
        "quantile:normal",
        "rfe:2",
        "l1:2",
        "importance:2",
        "pca:2",
        "poly:3+select:4",
        "standardize+pca:2/select:1/none",
    ],
)
def test_a_view_takes_its_arguments(view):
    pipeline, problem, _ = fit_and_check(Recipe("ridge", view=view), "multiclass")
    assert len(prepared_columns(pipeline["prepare"], problem.inputs)) == pipeline["model"].n_features_in_


@pytest.mark.parametrize(("wrapper", "task"), declared(WRAPPERS.values()))
def test_a_wrapper_learns_each_task_that_it_declares(wrapper, task):
    name, task = f"{wrapper}(cart:max_depth=3)", "ordinal" if wrapper == "rounded" else task
    _, _, loss = fit_and_check(chosen(shaped(task), models=name)[name].recipe, task)
    assert loss < 0.3


@pytest.mark.parametrize("task", TASKS)
def test_the_baselines_ignore_the_columns(task):
    X, y, X_new, _ = mixed_table(task, rows=61)
    problem = describe(X, task)
    usual = y.mean() if task == "regression" else np.bincount(y).argmax()
    assert np.allclose(build(Recipe("baseline"), problem).fit(X, y).predict(X_new), usual)
    assert np.all(
        fit_pipeline(build(Recipe("last-value"), problem), X, y, InnerFolds()).predict(X_new) == y[-1]
    )


@pytest.mark.parametrize("package", ["lightgbm", "catboost"])
def test_an_extra_family_appears_with_its_package(package):
    pytest.importorskip(package)
    assert any(package in str(family.estimators) for family in FAMILIES.values())
