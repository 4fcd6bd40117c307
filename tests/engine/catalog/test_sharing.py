import gc

import numpy as np
import pytest

from spotcheck.catalog import sharing
from spotcheck.catalog.build import build_model
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import fit_key, preprocessing_key, share_key
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.sharing import fit_shared
from tests.support.problems import TASKS, as_target, chosen, shaped


def table(task, repeated, columns=4, rows=120, tested=40):
    random = np.random.default_rng(1)
    X = random.normal(size=(rows + tested, columns))
    if repeated:
        X = (X.round() / 3)[random.integers(0, 50, len(X))]
    y = as_target(X[:, 0] + random.normal(0, 0.5, len(X)), task)
    return X[:rows], y[:rows], X[rows:]


def assert_shared_equals_separate(recipes, task, X, y, X_test):
    problem = shaped(task, *X.shape, seed=3)
    assert len({share_key(recipe) for recipe in recipes} - {None}) == 1
    for recipe, (shared, seconds) in zip(recipes, fit_shared(recipes, problem, X, y, X_test), strict=True):
        alone = build_model(recipe, problem).fit(X, y)
        assert seconds > 0
        assert np.array_equal(getattr(shared, "classes_", ()), getattr(alone, "classes_", ()))
        for method in ("predict", "predict_proba", "decision_function"):
            assert hasattr(shared, method) == hasattr(alone, method)
            if hasattr(alone, method):
                assert np.array_equal(getattr(shared, method)(X_test), getattr(alone, method)(X_test))


def sized(name, sizes, **params):
    (varying,) = FAMILIES[name].sharing.varying
    return [Recipe(name, params | {varying: size}) for size in sizes]


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", [family.name for family in FAMILIES.values() if family.sharing])
def test_shared_fits_equal_separate_fits(name, task, repeated):
    assert_shared_equals_separate(sized(name, (4, 9, 1)), task, *table(task, repeated))


@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("xgb", {"subsample": 0.5, "colsample_bytree": 0.5}),
        ("xgb", {"num_parallel_tree": 2, "subsample": 0.5}),
        ("gbm", {"subsample": 0.5, "learning_rate": 1.0}),
        ("hgb", {"max_features": 0.5}),
        ("knn", {"weights": "distance"}),
        ("knn", {"p": 1, "algorithm": "brute"}),
    ],
)
def test_unusual_settings_are_exact_too(name, params, task):
    assert_shared_equals_separate(sized(name, (3, 8), **params), task, *table(task, repeated=True))


@pytest.mark.parametrize("columns", [3, 25])
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_every_k_is_exact_where_distances_tie(task, columns):
    data = table(task, repeated=True, columns=columns, rows=300, tested=600)
    assert_shared_equals_separate(sized("knn", range(1, 21)), task, *data)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("xgb", {"max_bin": 4}),
        ("xgb", {"tree_method": "exact"}),
        ("gbm", {"subsample": 0.5, "n_iter_no_change": 1, "learning_rate": 1.0}),
        ("hgb", {"max_features": 0.5, "early_stopping": True, "n_iter_no_change": 1}),
    ],
)
def test_settings_that_could_change_a_prediction_share_no_fit(name, params, task):
    assert fit_shared(sized(name, (3, 8), **params), shaped(task), *table(task, repeated=True)) is None


def test_a_k_near_the_number_of_rows_shares_no_query():
    assert fit_shared(sized("knn", (2, 15, 30)), shaped(), *table("binary", True, rows=30)) is None


def test_class_weighted_models_share_no_fit_since_each_has_its_own_correction():
    recipes = [
        item.recipe for item in chosen(models="balanced(hgb-0.1-3) hgb-0.1-6:class_weight=balanced").values()
    ]
    assert [share_key(recipe) for recipe in recipes] == [None, None]


def test_one_fit_serves_a_whole_group(monkeypatch):
    from sklearn.ensemble import RandomForestClassifier

    sizes, fit = [], RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda self, X, y: sizes.append(self.n_estimators) or fit(self, X, y)
    )
    fit_shared(sized("rf", (2, 5, 3)), shaped(), *table("binary", False))
    assert sizes == [5]


def test_the_xgboost_matrix_lasts_as_long_as_its_fold_and_follows_the_target(monkeypatch):
    monkeypatch.setattr(sharing, "_matrices", {})
    X, y, X_test = table("binary", False)
    X = X.copy()
    fit_shared(sized("xgb", (2,), max_depth=2), shaped(), X, y, X_test)
    matrix = sharing._matrices[id(X)][0]
    fit_shared(sized("xgb", (2,), max_depth=3), shaped(), X, y, X_test)
    assert sharing._matrices[id(X)][0] is matrix
    assert_shared_equals_separate(sized("xgb", (2, 3)), "binary", X, 1 - y, X_test)
    del X
    gc.collect()
    assert not sharing._matrices


def test_the_boosting_preset_makes_27_short_jobs():
    assert len({share_key(item.recipe) for item in chosen(preset="boosting").values()}) == 27


def test_other_preparations_and_wrapped_models_do_not_share():
    recipes = [Recipe("knn"), Recipe("knn", view="normalize"), Recipe("knn", dropped=("x0",))]
    assert len(set(map(share_key, recipes))) == 3
    assert share_key(Recipe("knn", wrappers=("bag",))) is None
    assert share_key(Recipe("svmr")) is None


def test_trees_are_one_fit_under_every_scaling():
    views = ["none", "standardize", "normalize", "standardize+normalize", "robust"]
    assert len({fit_key(Recipe("rf", view=view)) for view in views}) == 1
    assert len({fit_key(Recipe("knn", view=view)) for view in views}) == 5
    assert preprocessing_key(Recipe("rf", view="normalize")) == preprocessing_key(Recipe("knn"))


def test_trees_keep_the_scaling_that_a_later_step_depends_on():
    assert fit_key(Recipe("rf", view="standardize+pca:2")) != fit_key(Recipe("rf", view="pca:2"))
    assert fit_key(Recipe("rf", view="pca:2+standardize")) == fit_key(Recipe("rf", view="pca:2"))
    assert fit_key(Recipe("rf", view="quantile")) != fit_key(Recipe("rf"))


@pytest.mark.parametrize(("task", "fits"), [("binary", 1), ("regression", 3)])
def test_only_regression_trees_fit_the_scaling_that_was_asked_for(task, fits):
    candidates = chosen(shaped(task), models="gbm", views="none standardize normalize")
    assert len({fit_key(item.recipe) for item in candidates.values()}) == fits
