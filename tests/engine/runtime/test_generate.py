import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

import spotcheck
from spotcheck.runtime.estimators.base import TrainingData
from spotcheck.runtime.estimators.fitting import fit_transform
from spotcheck.runtime.features.generate import SMOOTHING, FeatureGenerator
from spotcheck.runtime.features.step import FeatureStep
from spotcheck.runtime.inner_folds import InnerFolds
from tests.support.exports import agree_everywhere
from tests.support.runs import by_name, finished_run


def table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 5, (rows, 3)).round(3), columns=["mass", "height", "noise"])
    for name, levels in {"shop": "abcdef", "day": "uvwxyz"}.items():
        X[name] = pd.Series(rng.choice(list(levels), rows), dtype=object)
    return X


def of_pairs(X):
    return (X.shop.map(ord) * X.day.map(ord) % 5).to_numpy(float)


def mean_target(output):
    return output.filter(regex="mean target by (shop, day|day, shop)$").squeeze()


def unscaled(generator, output):
    return output * generator.scales_[3] + generator.scales_[2]


def test_the_feature_that_the_target_follows_comes_first():
    X = table()
    first = FeatureGenerator().fit_transform(X, X.mass * X.height).iloc[:, 0]
    assert first.name in ("mass * height", "height * mass")
    assert np.corrcoef(first, X.mass * X.height)[0, 1] > 0.999


def test_a_training_row_gets_the_mean_target_of_the_other_folds_and_a_new_row_that_of_all():
    X, folds = table(), np.arange(600) % 3
    y, generator = of_pairs(X), FeatureGenerator(cv=PredefinedSplit(folds))
    crossed = mean_target(unscaled(generator, generator.fit_transform(X, y)))
    same = ((X.shop == X.shop[0]) & (X.day == X.day[0])).to_numpy()

    def smoothed(rows):
        return (y[rows & same].sum() + SMOOTHING * y[rows].mean()) / ((rows & same).sum() + SMOOTHING)

    assert crossed[0] == pytest.approx(smoothed(folds != 0))
    new = pd.concat([X[:1], X[:1].assign(shop="new")], ignore_index=True).astype({"shop": object})
    expected = [np.clip(smoothed(folds >= 0), crossed.min(), crossed.max()), y.mean()]
    assert list(mean_target(unscaled(generator, generator.transform(new)))) == pytest.approx(expected)


def test_a_number_less_its_groups_mean_is_found():
    X = table()
    X["mass"] += 3 * X.shop.map(ord)
    y = X.mass - X.groupby("shop").mass.transform("mean")
    assert "mass less its mean by shop" in FeatureGenerator(3).fit_transform(X, y)


def test_rows_of_one_group_do_not_see_each_others_targets():
    X = table(60).loc[np.repeat(np.arange(60), 10)].reset_index(drop=True)[["shop", "day"]]
    groups = pd.factorize(X.shop + X.day)[0]
    y = np.random.default_rng(0).normal(size=36)[groups]

    def correlation(folds):
        output = fit_transform(FeatureStep(FeatureGenerator()), TrainingData(X, y, None, folds))
        return np.corrcoef(mean_target(output), y)[0, 1]

    assert correlation(InnerFolds()) > 0.9 > 0.1 > correlation(InnerFolds(group_ids=groups))


def test_under_time_order_a_later_target_changes_no_earlier_row():
    X, folds = table()[["shop", "day"]], InnerFolds(time_index=np.arange(600))
    y = of_pairs(X)
    before, after = (
        mean_target(fit_transform(FeatureStep(FeatureGenerator()), TrainingData(X, each, None, folds)))[
            30:500
        ]
        for each in (y, np.append(y[:500], y[500:][::-1]))
    )
    assert np.corrcoef(before, after)[0, 1] > 0.999  # only their scale is learnt from all rows


@pytest.mark.parametrize(
    "columns", [["mass"], ["shop"], ["mass", "zero", "blank"], ["mass", "shop", "mass / zero"]]
)
@pytest.mark.parametrize("rows", [4, 200])
def test_awkward_columns_give_no_infinite_value_and_replace_no_column(columns, rows):
    X = table(rows).assign(zero=np.arange(rows) % 3 * 1.0, blank=np.nan, **{"mass / zero": 1.0})[columns]
    output = FeatureStep(FeatureGenerator(target="classes")).fit_transform(X, np.arange(rows) % 3)
    pd.testing.assert_frame_equal(output[columns], X)
    assert not np.isinf(output.select_dtypes("number")).any(axis=None)


def test_a_run_gains_from_them_explains_the_users_columns_and_exports_them(inline_runner):
    X = table()
    X.assign(y=np.where(X.mass / X.height + of_pairs(X) > 2.8, "good", "bad")).to_csv(
        "table.csv", index=False
    )
    name = "logistic@generate+standardize"
    rows = by_name(finished_run("table.csv", target="y", models=f"logistic,{name}", folds=3).leaderboard())
    assert rows[name].mean > 0.9 > 0.8 > rows["logistic"].mean
    new = table(12, seed=1)
    assert set(spotcheck.open_run().predict(new, reasons=1)["reason(1)"]) <= {"mass", "height", "shop", "day"}
    agree_everywhere(new, name)
