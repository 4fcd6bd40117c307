import time

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.inspection import permutation_importance
from sklearn.model_selection import validation_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spotcheck.api.extra_fits import ExtraFits
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.store.opening import edit_file
from spotcheck.store.requests import add_request
from spotcheck.store.specs import CompareSpec, LearningSpec
from tests.support.inspecting import FEATURES, folds, logistic, numbers, run_of, table


def test_the_validation_curve_agrees_with_scikit_learn_and_is_fitted_once(tmp_path, frame):
    run = run_of(tmp_path, frame, models="knn-5")
    training, validation = validation_curve(
        make_pipeline(StandardScaler(), KNeighborsClassifier()), frame[FEATURES], frame.y, cv=folds(run),
        param_name="kneighborsclassifier__n_neighbors", param_range=[1, 7, 60],
    )  # fmt: skip
    for _ in range(2):
        found = numbers(run, "validation", param="knn.n_neighbors=60,1,7")
    assert [point["training_scores"] for point in found["points"]] == approx(training)
    assert [point["validation_scores"] for point in found["points"]] == approx(validation)
    assert found["axis"] == "log"
    assert [step.spec.kind for step in run.steps()] == ["compare", "validation"]
    with pytest.raises(SpotcheckError, match="Did you mean 'n_neighbors'"):
        numbers(run, "validation", param="neighbours")


def test_the_learning_curve_ends_at_the_boards_score_and_names_overfitting(tmp_path, frame):
    run = run_of(tmp_path, frame, models="logistic-1.0,cart")
    found = numbers(run, "learning", "logistic")
    assert [point["rows"] for point in found["points"]] == [12, 30, 60, 90, 120]
    inputs, fits = frame[FEATURES], folds(run)
    models = [logistic().fit(inputs.iloc[train], frame.y[train]) for train, _ in fits]
    for side, part in enumerate(("training_scores", "validation_scores")):
        expected = [
            m.score(inputs.iloc[f[side]], frame.y[f[side]]) for m, f in zip(models, fits, strict=True)
        ]
        assert found["points"][-1][part] == approx(expected)
    assert (found["fit"], numbers(run, "learning", "cart")["fit"]) == ("balanced", "overfits")


def test_importance_agrees_with_scikit_learn_within_the_luck_of_shuffling(run, frame):
    drops, weights = [], []
    for train, test in folds(run):
        model = logistic().fit(frame[FEATURES].to_numpy()[train], frame.y[train])
        shuffled = permutation_importance(
            model, frame[FEATURES].to_numpy()[test], frame.y[test], random_state=0
        )
        drops.append(shuffled.importances_mean)
        weights.append(model[-1].coef_[0])
    found = {item["column"]: item for item in numbers(run, "importance")["columns"]}
    assert [found[name]["importance"] for name in FEATURES] == approx(np.mean(drops, axis=0), abs=0.04)
    assert max(item["importance"] for item in found.values()) > 0.15
    assert [found[name]["own"] for name in FEATURES] == approx(np.mean(weights, axis=0))


def test_importance_goes_by_the_users_columns_for_several_models(tmp_path, frame):
    frame["y"] = frame.region.map({"north": 0, "south": 3, "east": 9}) + frame.noise + 0.3 * frame.b
    run = run_of(tmp_path, frame, models="lr,cart", features=["a", "region"], folds=2)
    first, second = numbers(run, "importance", "lr", "cart")["columns"]
    assert (first["column"], second["column"]) == ("region", "a")
    assert first["importance"] == approx(np.mean(first["by_model"]))
    assert min(first["by_model"]) > 2


def test_a_wide_table_measures_a_shortlist_that_holds_what_matters(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 300)).round(2)).add_prefix("x")
    frame["y"] = 3 * frame.x207 + 2 * frame.x11 + frame.x5 + frame.x6**2 / 10
    found = numbers(run_of(tmp_path, frame, models="lasso-0.1", features=None, folds=2), "importance")
    assert [item["column"] for item in found["columns"][:2]] == ["x207", "x11"]
    assert (len(found["columns"]), found["unmeasured"]) == (64, 236)


def test_selection_counts_folds_and_pca_gives_its_variance(tmp_path, frame):
    run = run_of(tmp_path, frame, views="select:3+pca:2")
    parts = [(frame[FEATURES].iloc[train], frame.y[train]) for train, _ in folds(run)]
    fitted = [make_pipeline(SelectKBest(k=3), PCA(2)).fit(*part) for part in parts]
    times = np.sum([each[0].get_support() for each in fitted], axis=0)
    found = numbers(run, "selection")
    assert {item["column"]: item["folds"] for item in found["kept"]} == {
        name: count for name, count in zip(FEATURES, times, strict=True) if count
    }
    assert found["explained_variance"] == approx(
        np.mean([f[1].explained_variance_ratio_ for f in fitted], axis=0)
    )


def test_leave_one_out_joins_its_folds_and_draws_no_roc(tmp_path):
    run = run_of(tmp_path, table(30), cv="loo", folds=None, repeats=None, models="bayes")
    assert numbers(run, "importance")["folds"] == 5
    with pytest.raises(SpotcheckError, match="too small"):
        numbers(run, "roc")


def test_cancelled_fits_keep_nothing_and_can_be_asked_for_again(run, monkeypatch):
    from tests.support.inline import InlinePool

    with monkeypatch.context() as patch:
        patch.setattr(InlinePool, "collect", lambda pool, seconds: time.sleep(0.01) or [])
        fits = ExtraFits(run, [LearningSpec("logistic-1.0", "accuracy")])
        fits.cancel()
        with pytest.raises(Cancelled):
            fits.wait()
        run.wait()
    assert len(numbers(run, "learning")["points"]) == 5


def test_fits_for_a_stopped_run_leave_it_stopped(run):
    from spotcheck.catalog.recipe import Candidate, Recipe

    with edit_file(run.path) as file:
        add_request(file, CompareSpec((Candidate("bayes", Recipe("bayes")),), race=False))
    assert numbers(run, "importance")["folds"] == 4
    assert (run.leaderboard().state, run.entries(["bayes"])[0].summary.folds_done) == ("stopped", 0)
    run.resume()
    assert run.wait().state == "finished"
