"""`classic` and `boosting` against the hand-written loop that defines them."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.pipeline import make_pipeline

from benchmarks import plain_loop
from spotcheck.catalog.build import build, build_model
from tests.support.problems import chosen, describe

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VIEW = "standardize+normalize"


def suite(task):
    if task == "binary":
        X, y = datasets.make_classification(n_samples=1000, n_classes=2, random_state=1)
        models = plain_loop.classic_classifiers() | plain_loop.boosting_grid(plain_loop.XGBClassifier)
    else:
        X, y = datasets.make_regression(n_samples=1000, n_features=50, noise=0.1, random_state=1)
        models = plain_loop.classic_regressors() | plain_loop.boosting_grid(plain_loop.XGBRegressor)
    for model in models.values():
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    problem = describe(X, task)
    return X, y, models, problem, chosen(problem, preset="classic boosting", views=VIEW)


@pytest.mark.parametrize(("task", "count"), [("binary", 107), ("regression", 190 + 54)])
def test_every_model_has_the_loops_name_class_and_parameters(task, count):
    _, _, models, problem, candidates = suite(task)
    assert list(candidates) == list(models)
    assert len(models) == count
    for name, candidate in candidates.items():
        ours = build_model(candidate.recipe, problem)
        assert not candidate.skipped
        assert type(ours) is type(models[name])
        assert repr(ours.get_params()) == repr(models[name].get_params())


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("binary", "logistic ridge-0.3 sgd pa knn-4 cart extra svmr-0.5 bayes xgb-0.1-50-0.7-3"),
        ("regression", "lr lasso-0.1 en-0.2-0.5 huber llars pa knn-4 cart extra"),
    ],
)
def test_scores_equal_the_loops(task, names):
    X, y, models, problem, candidates = suite(task)
    folds = list(check_cv(10, y, classifier=task == "binary").split(X, y))[::4]
    for name in names.split():
        theirs = cross_val_score(
            make_pipeline(*plain_loop.VIEWS[VIEW], models[name]), X.to_numpy(), y, cv=folds
        )
        ours = cross_val_score(build(candidates[name].recipe, problem), X, y, cv=folds)
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, err_msg=name)
