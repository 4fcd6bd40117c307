import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.inspection import partial_dependence

import spotcheck
from spotcheck.errors import SpotcheckError
from spotcheck.store.opening import edit_file
from tests.support.commands import command_json, succeeds
from tests.support.inspecting import FEATURES, folds, logistic, numbers, run_of
from tests.support.tables import noise


@pytest.fixture
def shops():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "opened": 1.7e9 + random.integers(0, 60, 300),  # which a model is given shifted and scaled
            "heat": random.uniform(-3, 3, 300).round(2),
            "kind": random.choice(["Kiosk", "Big Store", "Van"], 300),
            "noise": random.normal(size=300).round(2),
        }
    )
    sales = (
        -(frame.opened - 1.7e9) / 6 - frame.heat**2 + frame.kind.map({"Kiosk": 0, "Big Store": 9, "Van": 3})
    )
    return frame.assign(y=sales + random.normal(0, 0.1, 300))


def test_an_effect_is_scikit_learns_partial_dependence_on_each_folds_test_rows(run, frame):
    (effect,) = numbers(run, "effect", by="a")["effects"]
    x, counts = ([point[key] for point in effect["points"]] for key in ("x", "rows"))
    curves = np.array(
        [
            partial_dependence(
                logistic().fit(frame[FEATURES].iloc[train], frame.y[train]),
                frame[FEATURES].iloc[test],
                ["a"],
                custom_values={"a": x},
                response_method="predict_proba",
            )["average"][0]
            for train, test in folds(run)
        ]
    )
    assert [point["mean"] for point in effect["points"]] == approx(curves.mean(axis=0))
    levels = np.average(curves, 1, counts, keepdims=True)
    assert [point["high"] for point in effect["points"]] == approx(
        (curves - levels + levels.mean()).max(axis=0)
    )
    assert set(x) <= set(frame.a) and sum(counts) == len(frame)
    assert effect["deciles"] == approx(frame.a.quantile(np.arange(1, 10) / 10), abs=0.1)


def test_effects_are_in_the_users_units_labels_and_words_and_share_the_fits_of_importance(tmp_path, shops):
    run = run_of(tmp_path, shops, models="lr", views="poly:2", features=list(shops)[:4], kind="opened=number")
    found = {each["column"]: each for each in numbers(run, "effect")["effects"]}
    assert found["opened"]["in_words"] == "Higher opened lowers y."
    assert found["kind"]["in_words"] == "kind 'Big Store' raises y, and 'Kiosk' lowers it."
    assert re.fullmatch(
        r"y is highest where heat is near -?0\S*, and falls on both sides.", found["heat"]["in_words"]
    )
    first, *_, last = found["opened"]["points"]
    assert first["x"] >= 1.7e9 and (last["mean"] - first["mean"]) / (last["x"] - first["x"]) == approx(
        -1 / 6, 0.02
    )
    numbers(run, "importance")
    assert [step.spec.kind for step in run.steps()] == ["compare", "importance"]
    overview = " ".join(succeeds("inspect", run.path).stdout.split())
    assert "Higher opened lowers y." in overview and "Higher noise" not in overview
    effects = spotcheck.open_run(run.path).effects("kind").set_index("label")
    assert effects["mean"]["Van"] - effects["mean"]["Kiosk"] == approx(3, abs=0.1)


def test_a_dates_effect_is_its_trend_and_not_the_weekday_of_one_date(tmp_path):
    days = pd.Series(pd.date_range("2020-01-01", periods=420))
    frame = pd.DataFrame({"day": days, "y": days.index / 100 + 5 * (days.dt.day_of_week > 4)})
    run = run_of(
        tmp_path,
        frame.sample(frac=1, random_state=0),
        models="cart",
        features=["day"],
        time="none",
        keep="day",
    )
    (effect,) = numbers(run, "effect")["effects"]
    assert effect["in_words"] == "Later day raises y." and effect["points"][0]["label"] == "2020-01-18"


def test_importance_that_was_saved_without_effects_gets_them_by_new_fits(run):
    numbers(run, "importance")
    with edit_file(run.path) as file:
        file.db.execute(
            "UPDATE steps SET result = json_remove(result, '$.effects') WHERE kind = 'importance'"
        )
    assert {each["column"] for each in numbers(run, "effect")["effects"]} == set(FEATURES)


def test_the_reasons_for_a_row_add_up_to_its_out_of_fold_prediction(run, frame):
    comparison = spotcheck.open_run(run.path)
    chances = comparison.out_of_fold()["p(yes)"]
    found = command_json("inspect", run.path, "--plot", "reasons", "--row", 7)
    assert found["base"] + sum(each["effect"] for each in found["reasons"]) == approx(chances[6])
    assert {each["column"]: float(each["value"]) for each in found["reasons"]} == frame[FEATURES].iloc[
        6
    ].to_dict()
    assert found["outcome"]["actual"] == frame.y[6] and found["ids"] == {"id": frame.id[6]}
    other = comparison.reasons(6, label="no")
    assert other.attrs["prediction"] == approx(1 - chances[6])
    assert other.effect.tolist() == approx([-each["effect"] for each in found["reasons"]])
    assert numbers(run, "reasons")["row"] == numbers(run, "mistakes")["listed"]["rows"][0][0]


def test_a_row_of_the_test_set_is_explained_without_its_target(tmp_path, frame):
    run = run_of(tmp_path, frame, holdout=0.2, folds=2)
    found = numbers(run, "reasons", row=int(run.rows.holdout.test[0]) + 1)
    assert (found["fitted_on"], found["outcome"], run.leaderboard().holdout.looks) == ("training rows", {}, 1)


def test_what_cannot_be_explained_is_refused_before_any_fit(run):
    for plot, settings, cause in [
        ("effect", {"by": "region"}, "no feature"),
        ("effect", {"by": "nois"}, "Did you mean 'noise'"),
        ("reasons", {"row": 161}, "rows 1 to 160"),
        ("reasons", {"label": "maybe"}, "No class or target 'maybe'"),
    ]:
        with pytest.raises(SpotcheckError, match=cause):
            numbers(run, plot, **settings)
    assert len(run.steps()) == 1


@pytest.mark.parametrize("splits", [{"folds": 5}, {"cv": "single", "folds": None, "repeats": None}], ids=str)
def test_columns_of_noise_are_not_said_to_have_an_effect(tmp_path, splits):
    frame = noise(500, columns=12, classes=0).eval("y = y + f0")
    run = run_of(tmp_path, frame, models="ridge-1.0", features=None, **splits)
    clear = [each["column"] for each in numbers(run, "effect")["effects"] if each["is_clear"]]
    assert clear[0] == "f0" and len(clear) <= 2


def test_under_time_order_a_trend_has_importance(tmp_path):
    frame = noise(300, classes=0).assign(day=pd.date_range("2020-01-01", periods=300))
    run = run_of(
        tmp_path, frame.assign(y=frame.index / 10 + frame.f0), models="cart", features=None, repeats=None
    )
    assert numbers(run, "importance")["columns"][0]["column"] == "day"
