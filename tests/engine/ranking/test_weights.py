import runpy
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter
from xgboost import XGBClassifier

from spotcheck.api.public import open_run
from spotcheck.catalog.build import build_estimator
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Shape
from spotcheck.catalog.recipe import XGB_META_PARAMS
from tests.support.commands import command, command_json
from tests.support.inspecting import FEATURES, folds, numbers, run_of, table
from tests.support.runs import by_name

pytestmark = pytest.mark.usefixtures("inline_runner")


@pytest.fixture
def frame():
    """The rarer weight of `no` makes `yes` the class for a baseline to predict."""
    frame = table()
    weights = np.random.default_rng(0).uniform(0.1, 3, len(frame)) * np.where(frame.y == "yes", 1.5, 1)
    return frame.assign(w=weights.round(2), size=frame.a * 3 + frame.b**2)


def by_hand(run, frame, model, scorer, target="y", scaled=True, is_weighted=True):
    X, y, w = frame[FEATURES].to_numpy(), frame[target].replace({"no": 0, "yes": 1}).infer_objects(), frame.w
    scores = []
    for train, test in folds(run):
        scale = StandardScaler().fit(X[train]).transform if scaled else np.asarray
        given = {"sample_weight": w[train].to_numpy()} if is_weighted else {}
        fitted = clone(model).fit(scale(X[train]), y[train], **given)
        scores.append(metrics.get_scorer(scorer)(fitted, scale(X[test]), y[test], sample_weight=w[test]))
    return approx(np.abs(scores), rel=1e-5)


def test_fits_scores_and_the_baseline_are_scikit_learns_with_sample_weight(tmp_path, frame):
    models = "logistic-1.0,knn-3,knn-5,rf:n_estimators=5,rf:n_estimators=10,xgb-0.1-5-1.0-2,xgb-0.1-10-1.0-2"
    run = run_of(
        tmp_path, frame, models=models, weight="w", metric="log_loss", features=None, drop="size,region"
    )
    rows = by_name(run.leaderboard())
    assert run.plan.schema.features == tuple(FEATURES)
    booster = XGBClassifier(n_estimators=5, learning_rate=0.1, max_depth=2, subsample=1.0, random_state=0)
    for name, model, settings in [
        ("logistic-1.0", LogisticRegression(), {}),
        ("baseline", DummyClassifier(), {}),
        ("rf:n_estimators=5", RandomForestClassifier(5, random_state=0), {"scaled": False}),
        ("xgb-0.1-5-1.0-2", booster, {"scaled": False}),
        ("knn-3", KNeighborsClassifier(3), {"is_weighted": False}),
    ]:
        assert rows[name].scores == by_hand(run, frame, model, "neg_log_loss", **settings), name
    assert [name for name, row in rows.items() if row.warnings] == ["knn-5", "knn-3"]
    said = [note.text for note in run.leaderboard().notes]
    assert "Nearest neighbours cannot learn from the weights, but every score is weighted." in said
    auc = by_name(run.leaderboard("roc_auc"))["logistic-1.0"]
    assert numbers(run, "roc", "logistic-1.0")["curves"][0]["areas"] == approx(auc.scores)
    assert auc.scores == by_hand(run, frame, LogisticRegression(), "roc_auc")


def test_every_export_of_a_regression_is_the_weighted_fit(tmp_path, frame):
    run = run_of(tmp_path, frame, target="size", models="scaled(lr)", weight="w", metric="r2")
    assert by_name(run.leaderboard())["scaled(lr)"].scores == by_hand(
        run, frame, LinearRegression(), "r2", "size"
    )
    baseline = by_hand(run, frame, DummyRegressor(), "neg_mean_absolute_error", "size")
    assert by_name(run.leaderboard("mae"))["baseline"].scores == baseline
    new = frame[FEATURES]
    expected = approx(LinearRegression().fit(new, frame["size"], frame.w).predict(new))
    new.to_csv("new.csv", index=False)
    for name in ("m.skops", "m.joblib", "m.py"):
        assert command("export", run.path, "--out", name).returncode == 0
    command("predict", "m.skops", "new.csv", "--out", "out.csv")
    script, model = runpy.run_path("m.py"), joblib.load("m.joblib")
    assert pd.read_csv("out.csv")["size"].to_numpy() == expected and model.predict(new) == expected
    assert script["predict"](script["fit"](), new)["size"].to_numpy() == expected
    assert clone(model).fit(new, frame["size"], sample_weight=frame.w).predict(new) == expected


def test_tuning_and_a_stack_are_weighted(tmp_path, frame):
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes", weight="w", metric="log_loss")
    command_json("stack", run.path, "--with", "xgb", "--models", "logistic-1.0,bayes")
    tuned = command_json("tune", run.path, "--models", "bayes", "--vary", "bayes.var_smoothing=0.5,0.9")
    row = next(model for model in tuned["models"] if model["origin"] == "tuned")
    assert row["scores"] == by_hand(run, frame, GaussianNB(**row["params"]), "neg_log_loss")
    model = open_run(run.path).model("stack-xgb")
    members = [(name, member["model"]) for name, member in model.pipeline["model"].estimators]
    theirs = StackingClassifier(
        members,
        XGBClassifier(**XGB_META_PARAMS, random_state=0),
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
    )
    X = StandardScaler().fit_transform(frame[FEATURES])
    theirs.fit(X, frame.y == "yes", sample_weight=frame.w.to_numpy())
    assert model.predict_proba(frame) == approx(theirs.predict_proba(X), abs=0.05)
    fitted = model.pipeline_["model"].estimators_
    assert next(m["model"] for m in fitted if isinstance(m["model"], GaussianNB)).class_prior_[1] == approx(
        np.average(frame.y == "yes", weights=frame.w)
    )


def test_rows_of_no_weight_sway_neither_a_blend_nor_the_interval(tmp_path, frame):
    frame["w"] = np.arange(len(frame)) % 2
    results = []
    for shift in (0, 50):
        moved = frame.assign(size=frame["size"] + shift * (1 - frame.w) * frame.c**2)
        run = run_of(tmp_path, moved, target="size", models="lr,cart:max_depth=3", weight="w")
        board = command_json("stack", run.path)
        results.append([*board["expected"].values(), *(model["mean"] for model in board["models"])])
    assert results[0] == approx(results[1])


@pytest.mark.parametrize(
    ("models", "target"),
    [
        ("ovr(logistic-1.0)", "y"),
        ("sigmoid(svml)", "y"),
        ("bag:3(cart)", "y"),
        ("ridgecv", "size,c"),
        ("scaled(svmr-1.0)", "size,c"),
    ],
)
@pytest.mark.parametrize("group", [None, "batch"])
@pytest.mark.slow
def test_weights_reach_a_model_inside_wrappers(tmp_path, frame, models, target, group):
    frame["batch"] = np.arange(len(frame)) // 4
    options = {
        "models": models,
        "target": target,
        "group": group,
        "features": ["a", "b", "noise"],
        "folds": 2,
    }
    options["metric"] = "log_loss" if target == "y" else "mse"
    run = run_of(tmp_path, frame, weight="w", **options)
    weighted, plain = (
        open_run(each.path).predict(frame, probabilities=target == "y")
        for each in (run, run_of(tmp_path, frame, **options))
    )
    assert not run.leaderboard().winner.warnings and not np.allclose(weighted.iloc[:, -1], plain.iloc[:, -1])
    assert command("export", run.path, "--out", "m.skops").returncode == 0


def test_each_family_declares_whether_it_takes_weights():
    for family in FAMILIES.values():
        for learner in set(family.estimators) - {"clusterer"}:
            with warnings.catch_warnings(action="ignore"):
                model = build_estimator(family, {}, Shape(learner, 100, 4, 2))
            assert family.row_weights == has_fit_parameter(model, "sample_weight"), family.name


def test_a_test_file_is_scored_with_its_own_weights(tmp_path, frame):
    train, test = frame[:100], frame[100:]
    test.to_csv("test.csv", index=False)
    run = run_of(tmp_path, train, target="size", models="lr", weight="w", test="test.csv")
    y_pred = LinearRegression().fit(train[FEATURES], train["size"], train.w).predict(test[FEATURES])
    assert run.leaderboard().holdout.score == approx(
        metrics.root_mean_squared_error(test["size"], y_pred, sample_weight=test.w)
    )
    test.drop(columns="w").to_csv("test.csv", index=False)
    assert "'w'" in command("run", "table.csv", "--target", "y", "--weight", "w", "--test", "test.csv").stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.w.mask(f.index == 6), "blank or no number in 1 row, first in row 7"),
        (lambda f: f.w.mask(f.index > 157, -1), "negative in 2 rows"),
        (lambda f: f.w * 0, "0 in every row"),
        (lambda f: f.w * (f.y == "yes"), "all but one class"),
        (lambda f: f.region, "column of numbers"),
    ],
)
def test_bad_weights_are_refused_with_their_cause(frame, change, cause):
    frame.assign(w=change(frame)).to_csv("table.csv", index=False)
    result = command("run", "table.csv", "--target", "y", "--weight", "w")
    assert result.returncode == 2 and cause in result.stderr


def test_a_row_that_is_left_out_needs_no_weight_and_other_weights_do_not_pair(tmp_path, frame):
    frame.loc[0, ["y", "w"]], frame.loc[1, "w"] = np.nan, -5
    first, second = (
        run_of(tmp_path, frame, where="w >= 0 OR w IS NULL", weight=name) for name in ("w", None)
    )
    assert first.plan.rows == len(frame) - 2
    assert command_json("diff", first.path, second.path)["reason"] == "the runs weigh their rows differently"


@pytest.mark.parametrize("unit", [1e-6, 1e5])
def test_weights_in_an_extreme_unit_count_as_if_their_mean_were_one(tmp_path, frame, unit):
    run = run_of(tmp_path, frame.assign(w=frame.w * unit), weight="w", metric="log_loss")
    assert run.leaderboard().winner.scores == by_hand(
        run, frame.assign(w=frame.w / frame.w.mean()), LogisticRegression(), "neg_log_loss"
    )
    assert "your data" not in command("export", run.path, "--out", "m.py").stderr
    script = runpy.run_path("m.py")
    exported = script["predict"](script["fit"](), frame, probabilities=True)
    assert exported["p(yes)"].to_numpy() == approx(open_run(run.path).model().predict_proba(frame)[:, 1])
