"""The unit and the origin of a column change no score."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score

import spotcheck

pytestmark = pytest.mark.usefixtures("inline_runner")
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RANDOM.uniform(1, 9, 200).round(3),
        "b": RANDOM.normal(size=200),
        "shop": RANDOM.integers(0, 60, 200),
    }
)
TABLE["y"] = TABLE.a + np.sin(2 * TABLE.b) + TABLE.shop % 3 + RANDOM.normal(0, 0.3, 200)
TABLE["shop"] = "shop " + TABLE.shop.astype(str)
MODELS = "lr,lassocv,knn-5,cart:max_depth=4,hgb-0.1-40,xgb-0.3-20-1.0-3,scaled(svmr-1.0)"


def scores(table, models=MODELS):
    return spotcheck.compare(table, "y", models=models, folds=2, metric="r2", no_race=True).board["mean"]


@cache
def usual_scores():
    return scores(TABLE)


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1.7e9), (1e15, 0)])
def test_rescaling_or_shifting_a_feature_or_the_target_changes_no_score(column, scale, shift):
    changed = scores(TABLE.assign(**{column: TABLE[column] * scale + shift}))
    pd.testing.assert_series_equal(changed.sort_index(), usual_scores().sort_index(), atol=0.01, rtol=0)


def test_predictions_come_back_in_the_targets_own_unit():
    table = TABLE[["a"]].assign(y=1.7e9 + TABLE.a * 1e-3 + RANDOM.normal(0, 1e-5, 200))
    run = spotcheck.compare(table, "y", models="lr", folds=2)
    for predicted in (run.model().predict(table), run.out_of_fold().predicted):
        np.testing.assert_allclose(predicted, table.y, rtol=0, atol=1e-4)


def test_an_ordinary_table_gets_scikit_learns_own_scores():
    table = TABLE.drop(columns="shop")
    run = spotcheck.compare(table, "y", models="gbm", folds=2, metric="r2", no_shuffle=True)
    theirs = cross_val_score(
        GradientBoostingRegressor(random_state=0), table[["a", "b"]], table.y, cv=KFold(2)
    )
    assert run.board.scores["gbm"] == pytest.approx(theirs.tolist(), rel=1e-12)
