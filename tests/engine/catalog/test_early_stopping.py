"""Boosters and networks that choose their own number of rounds, and the views that serve them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.neural_network import MLPRegressor

from spotcheck.api.refit import Refit
from spotcheck.catalog.build import build
from spotcheck.catalog.families import FAMILIES
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.estimators import early_stopping
from spotcheck.runtime.estimators.network import AveragedMLP
from spotcheck.runtime.inner_folds import InnerFolds
from tests.support.commands import command
from tests.support.problems import chosen, describe, fit_pipeline, shaped
from tests.support.runs import finished_run, stored
from tests.support.tables import made_up

BOOSTERS = [
    "lgbm-0.3-auto",
    "xgb-0.3-auto-1.0-3",
    *["catboost-0.3-auto:max_depth=2"] * ("catboost" in FAMILIES),
]
MODELS = [*BOOSTERS, "scaled(mlpavg-8)"]


def fitted(name, X, y, task="regression", folds=None, weights=None):
    problem = describe(X, task)
    (candidate,) = chosen(problem, models=name).values()
    return fit_pipeline(build(candidate.recipe, problem), X, y, folds or InnerFolds(), weights)


def line(rows=200):
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=rows)})
    return X, X.x.to_numpy() + np.random.default_rng(1).normal(0, 0.3, rows)


@pytest.fixture
def validation_splits(monkeypatch):
    seen, real = [], early_stopping.validation_split

    def recording(*arguments):
        seen.append(real(*arguments))
        return seen[-1]

    monkeypatch.setattr(early_stopping, "validation_split", recording)
    return seen


def test_a_folds_own_targets_change_none_of_its_predictions(tmp_path, inline_runner):
    predictions = []
    for shift in (0, 5):
        path, _, target = made_up(tmp_path, has_classes=False, fold=np.arange(120) % 3)
        pd.read_csv(path).assign(y=target + shift * (np.arange(120) % 3 == 0)).to_csv(path, index=False)
        run = finished_run(path, target="y", models=",".join(MODELS), fold_column="fold")
        predictions.append(stored(run)[2])
    for name in MODELS:
        before, after = (each[name] for each in predictions)
        assert np.array_equal(before[0].values, after[0].values)
        assert not np.array_equal(before[1].values, after[1].values)


def test_the_final_model_learns_from_all_rows_for_the_rounds_that_the_folds_found(tmp_path, inline_runner):
    path, inputs, target = made_up(tmp_path, rows=300, has_classes=False)
    run = finished_run(path, target="y", models="lgbm-0.3-auto", folds=3)
    rounds = run.all_entries()["lgbm-0.3-auto"].summary.rounds
    assert 1 < rounds < 100
    theirs = LGBMRegressor(learning_rate=0.3, n_estimators=rounds, verbose=-1, n_jobs=1).fit(inputs, target)
    assert Refit(run).fit().estimator.predict(pd.read_csv(path)) == pytest.approx(theirs.predict(inputs))


def test_the_rounds_are_those_with_the_least_error_on_the_validation_rows(validation_splits):
    X, y = line()
    rounds = fitted("lgbm-0.3-auto", X, y)["model"].rounds_
    [(train, valid)] = validation_splits
    assert sorted([*train, *valid]) == list(range(len(y)))
    theirs = LGBMRegressor(learning_rate=0.3, n_estimators=rounds + 10, verbose=-1, n_jobs=1)
    theirs.fit(X.iloc[train], y[train])
    errors = [
        np.square(theirs.predict(X.iloc[valid], num_iteration=n) - y[valid]).sum()
        for n in range(1, rounds + 11)
    ]
    assert np.argmin(errors) + 1 == rounds


@pytest.mark.parametrize("name", MODELS)
def test_validation_rows_are_whole_groups_or_the_latest_rows(name, validation_splits):
    X, y = line()
    groups = np.arange(len(y)) % 20
    fitted(name, X, y, folds=InnerFolds(group_ids=groups), weights=np.linspace(1, 2, len(y)))
    fitted(name, X, y, folds=InnerFolds(time_index=np.arange(len(y))))
    (train, valid), (earlier, latest) = validation_splits
    assert set(groups[train]).isdisjoint(groups[valid])
    assert earlier.max() < latest.min() and latest.max() == len(y) - 1


@pytest.mark.parametrize("name", BOOSTERS)
def test_under_time_order_the_model_learns_from_the_latest_rows_too(name):
    X = pd.DataFrame({"day": np.arange(400.0)})
    model = fitted(name, X, X.day.to_numpy(), folds=InnerFolds(time_index=np.arange(400)))
    assert model.predict(X[-1:]) > 365  # the validation rows begin at 360


@pytest.mark.parametrize("name", [*BOOSTERS, "mlpavg-8"])
def test_a_class_of_one_row_is_trained_on(name):
    X, y = line(40)
    classes = np.append(0, 1 + (y[1:] > 0))
    assert fitted(name, X, classes, "multiclass").predict_proba(X).shape == (40, 3)


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_booster_learns_categories_and_missing_values_as_they_are(name):
    rng = np.random.default_rng(0)
    level, x = rng.integers(8, size=1000), rng.normal(size=1000)
    X = pd.DataFrame(
        {"x": np.where(x > 1, np.nan, x), "kind": pd.Series(level).map("k{}".format).astype(object)}
    )
    y = level % 2 + 2.0 * (x > 1)
    model = fitted(name, X, y)
    assert model["prepare"].transform(X).shape == (1000, 2)
    assert np.abs(model.predict(X) - y).mean() < 0.1
    assert np.isfinite(model.predict(X[:2].assign(kind=pd.Series(["unseen", np.nan], dtype=object)))).all()


@pytest.mark.parametrize(("name", "view"), [("lgbm", "native"), ("xgb", "native")])
def test_one_native_split_parts_levels_whatever_their_order(name, view):
    level = np.arange(1600) % 8
    X = pd.DataFrame({"kind": pd.Series(level).map("k{}".format).astype(object)})
    model = fitted(f"{name}:n_estimators=1:max_depth=1:learning_rate=1.0@{view}", X, level % 2 * 1.0)
    assert model.predict(X) == pytest.approx(level % 2, abs=0.05)


def test_a_booster_that_is_copied_cannot_stop_early():
    with pytest.raises(SpotcheckError, match="Give a number of rounds"):
        chosen(models="bag(lgbm-0.1-auto)")
    several = chosen(
        replace(shaped("regression", 9_000, targets=2), task="multioutput"), preset="standard best"
    )
    assert not [name for name, item in several.items() if "auto" in item.recipe.params.values()]


def test_an_averaged_network_has_the_weighted_mean_of_its_epochs_weights():
    X, y = (np.asarray(part, np.float32) for part in line(50))
    settings = {"hidden_layer_sizes": 3, "max_iter": 3, "batch_size": 10}
    ours = AveragedMLP(MLPRegressor(**settings, random_state=0)).fit(X, y).estimator_
    theirs = MLPRegressor(**settings, random_state=np.random.RandomState(0))
    epochs = [theirs.partial_fit(X, y).coefs_[0].copy() for _ in range(3)]
    assert ours.coefs_[0] == pytest.approx(np.average(epochs, axis=0, weights=[1, 4, 10]), abs=1e-6)


def test_splines_follow_a_curve_and_keep_thousands_of_levels_sparse():
    rng = np.random.default_rng(0)
    level, x = np.arange(4000) % 1000, rng.uniform(-3, 3, 4000)
    X = pd.DataFrame({"x": x, "shop": pd.Series(level).map("s{}".format).astype(object)})
    y = np.sin(x) + rng.normal(size=1000)[level]
    model = fitted("ridge-0.01@bsplines:8", X, y)
    assert sparse.issparse(model["prepare"].transform(X))
    assert np.abs(model.predict(X) - y).mean() < 0.03


def test_the_details_say_how_native_and_spline_views_prepare_the_columns(tmp_path, inline_runner):
    run = finished_run(made_up(tmp_path)[0], target="y", models="lgbm-p39,logistic-p4", folds=2)
    for name, step in [("lgbm-p39", "categories to the model"), ("logistic-p4", "add splines of 4 columns")]:
        assert step in command("inspect", run.path, "--models", name, "--plot", "model").stdout
