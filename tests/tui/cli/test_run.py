import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris, make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline

from benchmarks import plain_loop
from tests.support.commands import command, command_json, spotcheck, spotcheck_json
from tests.support.tables import passengers

pytestmark = pytest.mark.usefixtures("inline_runner")
LOOP = ["--views", "standardize+normalize", "--no-shuffle", "--no-race"]


def rows_of(board):
    return {row["name"]: row for row in board["models"]}


def loop_scores(model, table, scoring):
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    pipeline = make_pipeline(*plain_loop.VIEWS["standardize+normalize"], model)
    return np.abs(cross_val_score(pipeline, *table, cv=10, scoring=scoring))


@pytest.mark.slow
def test_classifiers_get_the_plain_loops_fold_scores():
    names = ["logistic", "knn-2", "knn-7", "svmr-0.3", "cart", "xgb-0.1-50-0.5-3", "xgb-0.1-100-0.5-3"]
    rows = rows_of(spotcheck_json("run", "sample:classification", "--models", ",".join(names), *LOOP))
    models = plain_loop.classic_classifiers() | plain_loop.boosting_grid(plain_loop.XGBClassifier)
    table = make_classification(n_samples=1000, n_classes=2, random_state=1)
    for name in names:
        assert rows[name]["scores"] == pytest.approx(loop_scores(models[name], table, "accuracy")), name


@pytest.mark.filterwarnings("ignore:lbfgs failed to converge")
def test_regressors_get_the_plain_loops_fold_scores():
    names = ["lr", "huber", "lasso-0.3", "en-0.1-0.5", "knn-3", "knn-4"]
    rows = rows_of(
        command_json("run", "sample:regression", "--models", ",".join(names), "--metric", "mse", *LOOP)
    )
    table = make_regression(n_samples=1000, n_features=50, noise=0.1, random_state=1)
    for name in names:
        expected = loop_scores(plain_loop.classic_regressors()[name], table, "neg_mean_squared_error")
        assert rows[name]["scores"] == pytest.approx(expected), name


def test_an_untidy_table_needs_only_its_target():
    passengers().to_csv("train.csv", index=False)
    board = command_json("run", "train.csv", "--target", "Survived", "--models", "logistic,knn-7,cart")
    assert (board["task"], board["positive"], board["rows"], board["metric"]) == (
        "binary",
        "1",
        891,
        "accuracy",
    )
    assert (board["splits"]["kind"], board["splits"]["folds"]) == ("stratified", 10)
    assert board["winner"] == "logistic"  # the form in which the target was made
    assert board["expected"]["low"] < rows_of(board)["logistic"]["mean"] < board["expected"]["high"]
    assert [finding["code"] for finding in board["findings"]] == ["identifier", "read-as-text"]
    assert not rows_of(board)["baseline"]["tied"]


def test_show_ranks_by_another_metric_with_no_new_fit():
    run = command_json("run", "sample:iris", "--models", "lda,svmr-1.0")["run"]
    board = command_json("show", run, "--metric", "neg_log_loss")
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    expected = -cross_val_score(
        LinearDiscriminantAnalysis(), *load_iris(return_X_y=True), cv=folds, scoring="neg_log_loss"
    )

    assert (board["metric"], board["greater_is_better"], board["winner"]) == ("log_loss", False, "lda")
    assert rows_of(board)["lda"]["scores"] == pytest.approx(expected)
    assert board["expected"]["score"] >= rows_of(board)["lda"]["mean"]
    assert rows_of(board)["svmr-1.0"]["mean"] is None
    assert "gives no probabilities" in rows_of(board)["svmr-1.0"]["reason"]
    assert rows_of(command_json("show", run, "--metric", "f3"))["lda"]["mean"] == pytest.approx(
        0.98, abs=0.01
    )


def test_leave_one_out_pools_its_predictions_and_says_so(tmp_path):
    inputs, y = (part[:60] for part in load_diabetes(return_X_y=True))
    pd.DataFrame(inputs).add_prefix("x").assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    board = command_json(
        "run", tmp_path / "t.csv", "--target", "y", "--models", "lr", "--cv", "loo", "--metric", "r2"
    )
    pooled = r2_score(y, cross_val_predict(LinearRegression(), inputs, y, cv=LeaveOneOut()))
    assert rows_of(board)["lr"]["mean"] == pytest.approx(pooled)
    assert rows_of(board)["lr"]["std"] > 0
    assert "pooled" in board["notes"][0]


def test_the_holdout_scores_the_winner_as_train_test_split_would():
    board = command_json(
        "run", "sample:diabetes", "--models", "lr", "--holdout", 0.25, "--metric", "r2", "--seed", 4
    )
    train, test, y_train, y_test = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.25, random_state=4
    )
    expected = LinearRegression().fit(train, y_train).score(test, y_test)
    assert board["holdout"] == {
        "model": "lr",
        "score": pytest.approx(expected),
        "rows": len(test),
        "looks": 1,
    }


def test_one_split_gets_its_ties_from_a_bootstrap_of_rows():
    rows = rows_of(
        command_json("run", "sample:breast_cancer", "--models", "lda,logistic-1.0", "--cv", "single")
    )
    assert len(rows["lda"]["scores"]) == 1
    assert [rows[name]["tied"] for name in ("lda", "baseline")] == [True, False]


def test_a_suspect_leak_is_scored_with_and_without(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5))).add_prefix("x")
    frame.assign(y=frame.drop(columns="x4").sum(axis=1)).to_csv(tmp_path / "t.csv", index=False)
    board = command_json("run", tmp_path / "t.csv", "--target", "y", "--models", "lr")
    check = board["without_suspects"]
    assert check["columns"] == ["x0", "x1", "x2", "x3"]
    assert check["score_with"] < 1e-9 < 1.5 < check["score_without"]
    assert set(rows_of(board)) == {"lr", "baseline"}
    shown = command("show", "last").stdout
    assert "and with them an exact fit" in " ".join(shown.split())


def test_copied_rows_with_random_labels_score_at_chance(tmp_path):
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.normal(size=(300, 5))).add_prefix("x").assign(y=rng.permutation(np.arange(300) % 2))
    )
    pd.concat([frame] * 3).to_csv(tmp_path / "t.csv", index=False)
    board = command_json("run", tmp_path / "t.csv", "--target", "y", "--models", "knn-1,cart")
    assert [finding["code"] for finding in board["findings"]] == ["copied-rows", "no-signal"]
    assert board["expected"]["score"] == pytest.approx(0.5, abs=0.07)


def test_rare_classes_and_odd_names_trouble_no_model(tmp_path):
    rng, labels = np.random.default_rng(0), np.repeat([1, 2, 3, 4, 5], [100, 100, 40, 4, 1])
    frame = pd.DataFrame(
        rng.normal(size=(245, 3)) + labels[:, None], columns=["size [cm]", "[/red]", "a\x1b[2J"]
    )
    frame.assign(**{"[b]y": labels}).to_csv(tmp_path / "t.csv", index=False)
    options = ["--target", "[b]y", "--models", "xgb-0.1-5-1.0-3,logistic-1.0", "--metric", "log_loss"]
    result = command("run", tmp_path / "t.csv", *options)
    assert "[b]y" in result.stdout
    assert "\x1b" not in result.stdout
    assert all(row["mean"] > 0 for row in command_json("show", "last")["models"])


@pytest.mark.slow
def test_results_go_to_standard_output_and_progress_to_standard_error():
    table = "x,y\n" + "".join(f"{row * 37 % 101 / 7},{row * 37 % 101 + row % 5 * 9.5}\n" for row in range(60))
    result = spotcheck("run", "-", "--target", "y", "--models", "lr", "--ascii", input=table)
    assert result.returncode == 0
    assert result.stdout.isascii() and "\x1b" not in result.stdout + result.stderr
    assert all(part in result.stdout for part in ("Baseline", "RMSE by fold", "RMSE on new rows"))
    assert "20 fits" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "sample:iris", "--target", "specis"], "Did you mean 'species'"),
        (["run", "sample:iris", "--models", "logistik"], "Did you mean 'logistic'"),
        (["run", "sample:iris", "--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["run", "sample:iris", "--param", "rf.max_dept=3"], "Did you mean 'max_depth'"),
        (["run", "sample:iris", "--folds", "1"], "--folds must be at least 2"),
        (["run", "sample:iris", "--folds", "many"], "not a valid integer"),
        (["run", "sample:iris", "--fods", "3"], "--folds"),
        (["run", "absent.csv", "--target", "y"], "absent.csv"),
        (["runn"], "Did you mean 'run'"),
        (["show", "last"], "no runs"),
        (["sample:iris"], "needs a terminal"),
    ],
)
def test_bad_input_is_refused_with_its_cause_before_any_run_is_made(arguments, message, runs_home):
    result = command(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not runs_home.exists()
