"""Our estimators follow scikit-learn's API, and a clone that is fitted anew is the model that was scored."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBRegressor

from spotcheck.catalog.build import build
from spotcheck.data.inputs import model_inputs
from spotcheck.runtime.estimators.calibration import Calibrated
from spotcheck.runtime.estimators.class_weights import PriorCorrectedClassifier
from spotcheck.runtime.estimators.early_stopping import LightGBMModel, XGBoostModel
from spotcheck.runtime.estimators.ensembles import (
    BlendClassifier,
    BlendRegressor,
    StackClassifier,
    StackRegressor,
)
from spotcheck.runtime.estimators.fitting import WeightedCopy
from spotcheck.runtime.estimators.naive import SeasonalNaive
from spotcheck.runtime.estimators.network import AveragedMLP
from spotcheck.runtime.estimators.pipeline import ModelPipeline, TransformedTarget
from tests.support.runs import finished_run, stored

CLASSIFIERS = [("line", LogisticRegression()), ("tree", DecisionTreeClassifier(random_state=0))]
REGRESSORS = [("line", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
NETWORK = {
    "hidden_layer_sizes": 8,
    "max_iter": 30,
    "learning_rate_init": 0.03,
    "batch_size": 50,
    "random_state": 0,
}
BOOSTER = {"n_estimators": 20, "learning_rate": 0.3, "early_stopping_rounds": 3, "n_jobs": 1}
ESTIMATORS = [
    AveragedMLP(MLPClassifier(**NETWORK, early_stopping=True)),
    AveragedMLP(MLPRegressor(**NETWORK)),
    XGBoostModel(XGBRegressor(**BOOSTER)),
    LightGBMModel(LGBMRegressor(**BOOSTER, min_child_samples=1, verbose=-1)),
    Calibrated(LogisticRegression()),
    PriorCorrectedClassifier(LogisticRegression(class_weight="balanced")),
    TransformedTarget(Ridge(), StandardScaler()),
    WeightedCopy(Ridge()),
    BlendClassifier(CLASSIFIERS),
    BlendRegressor(REGRESSORS),
    StackClassifier(CLASSIFIERS, LogisticRegression(), cv=2),
    StackRegressor(REGRESSORS, Ridge(), cv=2),
    SeasonalNaive(),
    SeasonalNaive(has_classes=True),
    ModelPipeline([("prepare", StandardScaler()), ("model", Ridge())]),
]


def expected_failures(estimator):
    """scikit-learn excuses its own estimators from the same checks, for the same reasons."""
    splits = "A weight of 2 is not a repeated row, which a split could divide."
    failures = {f"check_sample_weight_equivalence_on_{kind}_data": splits for kind in ("dense", "sparse")}
    if isinstance(estimator, ModelPipeline):
        in_place = "A pipeline fits its steps in place."
        return failures | {
            "check_dont_overwrite_parameters": in_place,
            "check_estimators_overwrite_params": in_place,
        }
    return failures


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=False)
def test_an_estimator_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()])
@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_of_independent_rows_is_scikit_learns(model, method, classes):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=90)
    X, weights = random.normal(size=(90, 2)) + y[:, None], random.uniform(1, 2, 90)
    theirs = CalibratedClassifierCV(model, method=method, ensemble=False).fit(X, y, weights)
    assert Calibrated(model, method).fit(X, y, weights).predict_proba(X) == pytest.approx(
        theirs.predict_proba(X)
    )


@pytest.mark.parametrize("rule", [{}, {"group": "g", "weight": "w"}, {"time": "t"}], ids=str)
def test_a_clone_of_a_pipeline_fits_the_model_that_was_scored(rule, inline_runner):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=120), "k": random.choice(list("abc"), 120)})
    frame["y"] = np.where(frame.x + random.normal(size=120) > 0.5, "yes", "no")
    roles = {"g": np.arange(120) // 3, "w": random.uniform(1, 2, 120), "t": np.arange(120)}
    models = "mlpavg-4,xgb-0.5-auto-0.8-2,balanced(lgbm-0.5-auto),sigmoid(svml-1.0),knn-3@target"
    run = finished_run(
        frame.assign(**{n: roles[n] for n in rule.values()}), target="y", models=models, folds=2, **rule
    )
    (rows, entries, predictions), X = stored(run), model_inputs(run.dataset(), run.plan.schema.inputs)
    train, test = rows.splits[1].train, rows.splits[1].test
    params = {"sample_weight": rows.weights[train]} if rows.weights is not None else {}
    params |= {"inner_folds": rows.resampling.inner_folds(train)} if rule else {}
    for name in models.split(","):
        pipeline = build(entries[name].recipe, run.plan.problem)
        for _ in range(2):  # the second clone is of a fitted pipeline
            pipeline = clone(pipeline).fit(X.iloc[train], rows.target[train], **params)
            assert pipeline.predict_proba(X.iloc[test]) == pytest.approx(
                predictions[name][1].probabilities, abs=1e-6
            )
