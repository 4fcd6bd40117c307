"""False alarms, and published results, on tables that we did not make up."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from spotcheck.data.read import read_table
from spotcheck.data.samples import SAMPLES
from spotcheck.options import Options
from spotcheck.planning.planner import make_plan
from tests.support.plans import alarms, pairs
from tests.support.tables import daily, tumours


def plan_of(data, **options):
    options = Options(data=str(data), models=("knn",), **options)
    return make_plan(read_table(options), options)


LEAK = {"identifier": ("customer_id",), "suspect-leak": ("refund",)}
PLANTED = {
    "reviews": {"identifier": ("review_id",)},
    "churn": LEAK,
    "churn_later": LEAK,
    "houses": {"identifier": ("house_id",), "target-copy": ("transfer_tax",)},
    "shoppers": {"identifier": ("customer",)},
    "purchases": {"time-order": ("date",), "repeated-subjects": ("customer",)},
    "sales": {"time-order": ("date",)},
}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_need_no_target_and_raise_only_the_alarms_that_were_planted(name):
    dataset, plan, _ = plan_of(f"sample:{name}")
    assert (plan.targets, alarms(plan)) == (dataset.default_target, PLANTED.get(name, {}))


def test_dates_written_as_eight_digits_order_the_folds(tmp_path):
    daily().to_csv(tmp_path / "days.csv", index=False, date_format="%Y%m%d")
    assert alarms(plan_of(tmp_path / "days.csv", target=("y",))[1]) == {"time-order": ("date",)}


def mean_score(model, planned, scoring=None):
    dataset, plan, rows = planned
    inputs = dataset.frame[list(plan.schema.features)].to_numpy()
    return np.mean(cross_val_score(model, inputs, rows.target, cv=pairs(rows), scoring=scoring))


@pytest.mark.parametrize(
    ("options", "score"),
    [({"cv": "kfold", "no_shuffle": True}, 0.933), ({"no_shuffle": True}, 0.960), ({"cv": "loo"}, 0.953)],
)
@pytest.mark.slow
def test_a_tree_on_iris_scores_as_published(options, score):
    tree = DecisionTreeClassifier(random_state=0)
    assert mean_score(tree, plan_of("sample:iris", **options)) == pytest.approx(score, abs=5e-4)


def like_liblinear(c):
    """That solver, which newer versions deprecate, penalises the intercept like any other weight."""
    strength = {"alpha": 1 / c} if "alpha" in LogisticRegression().get_params() else {"C": c}
    return make_pipeline(PolynomialFeatures(1), LogisticRegression(fit_intercept=False, **strength))


def test_logistic_regression_on_wdbc_scores_as_published():
    tumours().to_csv("wdbc.data", index=False, header=False)
    setup = {"target": ("1",), "seed": 1, "no_stratify": True}
    single = plan_of("wdbc.data", cv="single", **setup)
    model = make_pipeline(StandardScaler(), PCA(2), like_liblinear(1))
    assert mean_score(model, single) == pytest.approx(0.947, abs=5e-4)

    held_out = plan_of("wdbc.data", holdout=0.2, no_shuffle=True, shuffle_holdout=True, **setup)
    model = make_pipeline(StandardScaler(), like_liblinear(0.1))
    assert mean_score(model, held_out, "f1") == pytest.approx(0.970, abs=5e-4)
    assert held_out[2].holdout.test.tolist() == single[2].splits[0].test.tolist()
