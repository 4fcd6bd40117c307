import runpy

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from spotcheck.api.public import open_run
from spotcheck.tasks.threshold import parse_threshold
from tests.support.commands import command, command_json
from tests.support.inspecting import FEATURES, folds, logistic, numbers, run_of

pytestmark = pytest.mark.usefixtures("inline_runner")


@pytest.fixture
def frame():
    """About 5% are `yes`, and hardly any of them is more likely than not."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 4)).round(3), columns=FEATURES)
    is_yes = rng.random(600) < 1 / (1 + np.exp(3.3 - frame.a))
    return frame.assign(y=np.where(is_yes, "yes", "no"), w=rng.uniform(0.2, 3, 600).round(2))


def out_of_fold(run, frame, weights=None):
    chances = np.zeros(len(frame))
    for train, test in folds(run):
        given = {} if weights is None else {"logisticregression__sample_weight": weights[train]}
        model = logistic().fit(frame[FEATURES].iloc[train], frame.y[train], **given)
        chances[test] = model.predict_proba(frame[FEATURES].iloc[test])[:, 1]
    return chances


def best_cut(merit, is_yes, chances):
    """By trying every midpoint, from the highest down."""
    distinct = np.unique(chances)[::-1]
    return max([1.0, *(distinct[1:] + distinct[:-1]) / 2], key=lambda cut: merit(is_yes, chances >= cut))


def f1(is_yes, flagged):
    return 2 * (is_yes & flagged).sum() / (is_yes.sum() + flagged.sum())


def cross_fitted(run, merit, is_yes, chances):
    flagged = np.zeros(len(is_yes), bool)
    for train, test in folds(run):
        flagged[test] = chances[test] >= best_cut(merit, is_yes[train], chances[train])
    return flagged


def predicted(source, *words):
    result = command("predict", source, "table.csv", "--out", "out.csv", "--overwrite", *words)
    assert result.returncode == 0, result.stderr
    return pd.read_csv("out.csv")


def test_imbalanced_classes_get_the_threshold_of_best_f1_and_cross_fitted_figures(tmp_path, frame):
    run = run_of(tmp_path, frame)
    chances, is_yes = out_of_fold(run, frame), (frame.y == "yes").to_numpy()
    flagged = cross_fitted(run, f1, is_yes, chances)
    shown = command_json("show", run.path)["threshold"]
    assert (shown["value"], shown["origin"]) == (approx(best_cut(f1, is_yes, chances)), "default")
    assert shown["recall"] == approx(metrics.recall_score(is_yes, flagged))
    assert shown["precision"] == approx(metrics.precision_score(is_yes, flagged))
    assert shown["f1"] < f1(is_yes, chances >= shown["value"])

    matrix = metrics.confusion_matrix(is_yes, flagged).tolist()
    assert numbers(run, "confusion")["matrix"] == numbers(run, "threshold")["expected"]["matrix"] == matrix
    assert numbers(run, "mistakes")["listed"]["count"] == (flagged != is_yes).sum()
    assert numbers(run, "groups", by="y", metric="accuracy")["groups"][1]["score"] == approx(shown["recall"])
    by_fold = np.mean(
        [metrics.recall_score(is_yes[fold.test], flagged[fold.test]) for fold in run.rows.splits]
    )
    assert numbers(run, "summary")["metrics"]["recall"] == approx(by_fold)
    assert (open_run(run.path).out_of_fold().predicted == "yes").tolist() == flagged.tolist()
    said = f"finds {round(10 * shown['recall'])} in 10 positives ('yes'), and "
    said += f"1 alarm in {round(1 / shown['precision'])} is right"
    assert said in " ".join(command("show", run.path).stdout.split())
    command("report", run.path, "--out", "report.md")
    report = (tmp_path / "report.md").read_text()
    assert f"{by_fold:.3f}" in report and "found without its rows" in report


def test_predict_and_every_export_use_that_threshold_and_one_half_undoes_it(tmp_path, frame):
    run = run_of(tmp_path, frame)
    table = predicted(run.path, "--probabilities")
    is_flagged = table["p(yes)"] >= run.leaderboard().threshold.value
    assert is_flagged.sum() > 10 and (table.y == "yes").equals(is_flagged)
    for name in ("m.skops", "m.joblib", "m.py"):
        assert command("export", run.path, "--out", name).returncode == 0
    script = runpy.run_path("m.py")
    assert (
        predicted("m.skops").y.tolist() == joblib.load("m.joblib").predict(frame).tolist() == table.y.tolist()
    )
    assert script["predict"](script["fit"](), frame).y.tolist() == table.y.tolist()
    own = logistic().fit(frame[FEATURES], frame.y).predict(frame[FEATURES]).tolist()
    for source in (run.path, "m.skops"):
        assert predicted(source, "--threshold", "0.5").y.tolist() == own
    assert (
        "use the run"
        in command("predict", "m.skops", "table.csv", "--out", "o.csv", "--threshold", "f1").stderr
    )


def test_one_half_is_the_models_own_decision_also_without_probabilities(tmp_path, frame):
    run = run_of(tmp_path, frame, models="balanced(svmr-1.0)")
    model = open_run(run.path).model(threshold=0.5)
    own = model.pipeline_.predict(model.prepare(frame))
    assert run.leaderboard().threshold.on == "decisions"
    assert (predicted(run.path, "--threshold", "0.5").y == "yes").tolist() == (own == 1).tolist()


def test_where_the_positive_class_is_the_common_one_the_other_is_found(tmp_path, frame):
    usual = run_of(tmp_path, frame).leaderboard().threshold
    flipped = run_of(tmp_path, frame, positive="no").leaderboard().threshold
    assert (flipped.label, flipped.value, flipped.recall) == (
        "yes",
        approx(1 - usual.value),
        approx(usual.recall),
    )


@pytest.mark.parametrize("options", [{"metric": "f1"}, {"where": "y = 'yes' OR b > 1.2"}])
def test_balanced_classes_or_a_metric_of_decisions_leave_the_model_to_decide(tmp_path, frame, options):
    assert run_of(tmp_path, frame, **options).leaderboard().threshold is None


def test_a_goal_carries_over_to_a_new_winner_and_a_number_does_not(tmp_path, frame):
    run = run_of(tmp_path, frame, models="knn-3,knn-5")
    command("inspect", run.path, "--threshold", "recall=0.9", "--keep-threshold")
    command("inspect", run.path, "--models", "knn-3", "--threshold", "0.3", "--keep-threshold")
    board = command_json("resume", run.path, "--add", "logistic-1.0")
    chances, is_yes = out_of_fold(run, frame), frame.y == "yes"
    assert (board["winner"], board["threshold"]["goal"]) == ("logistic-1.0", "recall=0.9")
    assert 0.9 <= metrics.recall_score(is_yes, chances >= board["threshold"]["value"]) < 0.95
    table = predicted(run.path, "--probabilities")
    assert (table.y == "yes").equals(table["p(yes)"] >= board["threshold"]["value"])
    assert numbers(run, "threshold", "knn-3")["threshold"] == 0.3
    command("inspect", run.path, "--forget-threshold")
    assert run.leaderboard().threshold.origin == "default"


def test_the_holdout_is_judged_at_the_threshold_of_the_folds(tmp_path, frame):
    run = run_of(tmp_path, frame, holdout=0.3, threshold="recall=0.8")
    train, test = frame.iloc[run.rows.holdout.train], frame.iloc[run.rows.holdout.test]
    chances = logistic().fit(train[FEATURES], train.y).predict_proba(test[FEATURES])[:, 1]
    expected = metrics.confusion_matrix(test.y == "yes", chances >= run.leaderboard().threshold.value)
    assert numbers(run, "confusion", on_holdout=True)["matrix"] == expected.tolist()


@pytest.mark.parametrize("weight", [None, "w"])
def test_costs_rank_by_the_cross_fitted_cost_of_a_row(tmp_path, frame, weight):
    run = run_of(tmp_path, frame, costs="1:12", weight=weight)
    weights = frame.w.to_numpy() if weight else np.ones(len(frame))
    chances, is_yes = out_of_fold(run, frame, weights), (frame.y == "yes").to_numpy()
    costs, always = [], []
    for train, test in folds(run):

        def cost(rows, flagged):
            return np.average(
                np.where(is_yes[rows], 12, 1) * (flagged != is_yes[rows]), weights=weights[rows]
            )

        cut = best_cut(lambda _, flagged, rows=train: -cost(rows, flagged), is_yes[train], chances[train])
        costs.append(cost(test, chances[test] >= cut))
        always.append(cost(test, cost(train, True) < cost(train, False)))
    board = command_json("show", run.path)
    scores = {model["name"]: model["scores"] for model in board["models"]}
    assert (board["metric"], board["greater_is_better"]) == ("cost", False)
    assert scores == {"logistic-1.0": approx(costs), "baseline": approx(always)}
    assert board["expected"]["low"] < np.mean(costs) < board["expected"]["high"]
    table = predicted(run.path, "--probabilities")
    assert board["threshold"]["goal"] == "costs=1:12"
    assert (table.y == "yes").equals(table["p(yes)"] >= board["threshold"]["value"])


@pytest.mark.parametrize("splits", [{}, {"cv": "single", "folds": None, "repeats": None}, {"time": "day"}])
@pytest.mark.slow
def test_costs_go_through_tuning_stacking_curves_and_the_holdout(tmp_path, frame, splits):
    frame["day"] = pd.date_range("2020-01-01", periods=len(frame))
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes", costs="1:12", holdout=0.2, **splits)
    command_json("tune", run.path, "--models", "logistic", "--trials", "2")
    board = command_json("stack", run.path)
    assert {"stacked"} <= {model["origin"] for model in board["models"]}
    assert all(model["mean"] is not None for model in board["models"])
    (_, alarms), (misses, _) = numbers(run, "confusion", on_holdout=True)["matrix"]
    assert board["holdout"]["score"] == approx((alarms + 12 * misses) / board["holdout"]["rows"])
    assert numbers(run, "importance")["columns"][0]["column"] == "a"


def test_costs_on_random_labels_promise_no_saving(tmp_path, frame):
    frame["y"] = np.random.default_rng(1).permutation(frame.y)
    assert run_of(tmp_path, frame, models="knn,cart,bayes", costs="1:20").leaderboard().finding("no-signal")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--target y --costs 5", "two numbers above 0"),
        ("--target y --costs 0:1", "two numbers above 0"),
        ("--target a --costs 1:5", "two classes"),
        ("--target a --threshold f1", "two classes"),
        ("--target y --threshold 7", "from 0 to 1"),
        ("--target y --threshold most", "Cannot read the threshold"),
        ("--target y --metric cost", "--costs 1:5"),
    ],
)
def test_bad_costs_and_thresholds_are_refused_before_any_fit(frame, words, cause):
    frame.to_csv("table.csv", index=False)
    result = command("run", "table.csv", *words.split())
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("typed", ["0.3", "0.5", "-1.25", "f1", "rare-f1", "recall=0.9", "costs=1:2.5"])
def test_a_goal_is_written_as_it_is_read(typed):
    assert parse_threshold(typed).typed == typed


@pytest.mark.parametrize(("positive", "sign"), [("yes", 1), ("no", -1)])
def test_a_coefficient_reads_towards_the_positive_class(tmp_path, frame, positive, sign):
    run = run_of(tmp_path, frame, positive=positive)
    found = numbers(run, "importance")
    assert (found["towards"], np.sign(found["columns"][0]["own"])) == (positive, sign)
    assert f"makes {positive!r} more likely" in command("inspect", run.path, "--plot", "importance").stdout


def test_scores_from_before_the_threshold_say_so_and_agree_with_their_rows(tmp_path, frame):
    run = run_of(
        tmp_path, frame, models="logistic-1.0,cart", metric="accuracy", threshold="recall=0.9", holdout=0.2
    )
    assert " ".join(command("show", run.path).stdout.split()).count("before any threshold") == 2
    found = numbers(run, "difference", "logistic", "cart")
    gap = found["only_right"][0] - found["only_right"][1]
    assert gap / found["rows"] == approx(found["means"][0] - found["means"][1])
    right = numbers(run, "confusion", on_holdout=True)["right"]
    assert numbers(run, "summary", on_holdout=True)["holdout_score"] == approx(right / 120)


def test_like_can_take_costs_and_weights_away_and_diff_pairs_no_unlike_costs(tmp_path, frame):
    run = run_of(tmp_path, frame, costs="1:12", weight="w")
    plain = command_json("run", "--like", run.path, "--costs", "none", "--weight", "none")
    assert (plain["metric"], plain["costs"], plain["weight"]) == ("roc_auc", None, None)
    swapped = command_json("run", "--like", run.path, "--positive", "no")
    assert command_json("diff", run.path, swapped["run"])["reason"] == "the runs have different costs"
