"""Fits that once crashed, or ignored what they were asked."""

import json
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import spotcheck
from spotcheck.errors import SpotcheckError
from tests.support.commands import command_json, refusal
from tests.support.runs import by_name, finished_run

pytestmark = pytest.mark.usefixtures("inline_runner")
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RANDOM.normal(size=120), "k": RANDOM.choice(list("abc"), 120)})
SIGNAL = 2 * FRAME.x + RANDOM.normal(size=120)
NUMBERS, CLASSES = FRAME.assign(y=SIGNAL), FRAME.assign(y=np.where(SIGNAL > 0, "yes", "no"))


def scores(frame, models, target="y", **options):
    options = options if "fold_column" in options else {"folds": 2} | options
    rows = by_name(finished_run(frame, target=target, models=models, **options).leaderboard())
    assert [row.reason for row in rows.values()] == [None] * len(rows)
    return [rows[name].mean for name in models.split(",")]


def test_several_targets_of_classes_take_row_weights():
    frame = CLASSES.assign(
        y2=np.array(["lo", "mid", "hi"])[np.digitize(SIGNAL, [-1, 1])], w=RANDOM.uniform(1, 3, 120)
    )
    assert scores(frame, "logistic-1.0", "y,y2", weight="w")[0] > 0.6


@pytest.mark.parametrize(
    "model", ["scaled(mlpavg-4:batch_size=4)", "scaled(mlp-4:batch_size=4)", "lgbm-0.5-auto"]
)
def test_most_rows_may_weigh_nothing(model):
    frame = NUMBERS.assign(w=np.where(np.arange(120) % 7 < 2, 1.0, 0), part=np.arange(120) % 3)
    assert np.isfinite(scores(frame, model, weight="w", fold_column="part"))


def test_lightgbms_subsample_takes_effect():
    part, whole = scores(NUMBERS, "lgbm-0.3-5:subsample=0.7,lgbm-0.3-5")
    assert part != whole


def test_dart_is_refused_where_it_would_have_to_stop_early():
    with pytest.raises(SpotcheckError, match=r"dart .* Give a number of rounds"):
        scores(NUMBERS, "lgbm-0.3-auto:boosting_type=dart")
    assert np.isfinite(scores(NUMBERS, "lgbm-0.3-5:boosting_type=dart"))


@pytest.mark.parametrize("model", ["xgb-0.2-auto-0.8-4@native", "xgb-0.2-5-0.8-4@native"])
def test_xgboost_takes_categories_beside_text_with_fewer_topics_than_planned(model):
    notes = [" ".join(RANDOM.choice(["good", "bad", "box", "late", "very", "slow"], 9)) for _ in range(40)]
    assert scores(CLASSES[:40].assign(note=notes), model, kind="note=text")[0] > 0.5


PLUGIN = """
import spotcheck
from sklearn.naive_bayes import GaussianNB
from xgboost import XGBClassifier

class VotingRule(GaussianNB): ...
class Stopping(XGBClassifier): ...

spotcheck.add_model("rule", VotingRule())
spotcheck.add_model("stopping", Stopping(n_estimators=50, early_stopping_rounds=2))
"""


def test_a_plugins_model_is_fitted_by_what_it_is_and_not_by_its_name(monkeypatch):
    monkeypatch.delitem(sys.modules, "oddly_named", raising=False)
    Path("oddly_named.py").write_text(PLUGIN)
    rule, bayes, stopping = scores(CLASSES, "rule,bayes@standardize,stopping", plugin="oddly_named.py")
    assert rule == bayes and stopping > 0.7


@pytest.mark.parametrize(
    ("then", "message"), [("4.0.0", "lightgbm 4.0.0, and this machine has"), (None, "needs lightgbm")]
)
def test_a_saved_booster_names_the_package_that_it_needs(then, message, monkeypatch):
    spotcheck.compare(NUMBERS, target="y", models="lgbm-0.3-5", folds=2).export("m.skops")
    with ZipFile("m.skops") as old, ZipFile("other.skops", "w") as new:
        about = json.loads(old.read("spotcheck.json"))
        about["card"]["versions"]["lightgbm"] = then or about["card"]["versions"]["lightgbm"]
        for name in old.namelist():
            new.writestr(name, json.dumps(about) if name == "spotcheck.json" else old.read(name))
    if then is None:
        here = {name: version for name, version in about["card"]["versions"].items() if name != "lightgbm"}
        monkeypatch.setattr("spotcheck.api.deliver.library_versions", lambda: here)
    NUMBERS.to_csv("new.csv", index=False)
    assert message in " ".join(refusal("predict", "other.skops", "new.csv", "--out", "out.csv").split())


def test_an_added_metric_cannot_take_another_name_of_a_built_in_one():
    with pytest.raises(SpotcheckError, match="is taken"):
        spotcheck.add_metric("mean_absolute_error", lambda y_true, y_pred: 0.0, task="regression")


def test_text_is_no_value_for_a_switch():
    with pytest.raises(SpotcheckError, match="True or False"):
        spotcheck.compare("sample:iris", header="no")


def test_a_forecast_takes_its_task_in_any_case():
    frame = NUMBERS[["y"]].assign(day=pd.date_range("2024-01-01", periods=120))
    run = finished_run(frame, target="y", time="day", task="Regression", horizon=7, models="lr", folds=2)
    assert (run.plan.task, run.plan.horizon) == ("forecasting", 7)


def test_a_baseline_that_reads_the_timeline_is_explained_by_it_alone():
    frame = NUMBERS.assign(day=pd.date_range("2024-01-01", periods=60).repeat(2), k=["a", "b"] * 60)
    run = spotcheck.compare(frame, target="y", time="day", models="lr", folds=2)
    assert set(run.reasons(119, "seasonal").index) == {"k", "day"}
    found = command_json("inspect", "last", "--models", "seasonal", "--plot", "importance")["columns"]
    assert {each["column"]: each["importance"] for each in found}["x"] == 0
