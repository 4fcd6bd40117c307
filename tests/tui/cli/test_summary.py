"""What the summary and the report say about real runs."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.commands import command_json, succeeds
from tests.support.runs import by_name, finished_run, splits_of
from tests.support.tables import noise, people, shops

pytestmark = pytest.mark.usefixtures("inline_runner")


def summary():
    return " ".join(succeeds("show", "last").stdout.split("Summary")[1].split()[1:])


def with_outlier(rows=200):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "y": 100 + 30 * x + random.normal(0, 8, rows) + 800 * (np.arange(rows) == 7)}
    )


def test_the_baseline_beside_the_expected_score_is_pooled_as_that_is():
    frame = with_outlier()
    run = finished_run(frame, target="y", models="lr")
    errors = [frame.y[test] - frame.y[train].mean() for train, test in splits_of(run)]
    board = run.leaderboard()
    assert board.expected_of_baseline.score == approx(np.sqrt(np.mean(pd.concat(errors) ** 2)))
    assert not board.finding("no-signal")
    assert board.baseline.mean < board.expected.score < board.expected_of_baseline.score
    expected, baseline = map(float, re.search(r"about (\d+) RMSE.*? gets (\d+)", summary()).groups())
    assert (expected, baseline) == (round(board.expected.score), round(board.expected_of_baseline.score))
    assert f"The leaderboard's {board.winner.mean:.0f} is a mean of folds." in summary()


def test_the_max_error_is_the_largest_of_all_mistakes():
    run = finished_run(with_outlier(), target="y", models="lr", metric="max_error")
    succeeds("inspect", "last", "--predictions", "all.csv")
    every = pd.read_csv("all.csv")
    largest = (every.actual - every.predicted).abs().max()
    assert by_name(run.leaderboard())["lr"].mean == approx(largest, rel=1e-5)
    assert command_json("inspect", "last")["metrics"]["max_error"] == approx(largest, rel=1e-5)
    assert "Expect" not in summary()


def test_a_page_that_pools_the_folds_says_so():
    finished_run(shops(), target="sales", models="lr", folds=3, horizon=7)
    for plot in ("forecast", "horizon", "groups"):
        assert "all folds' rows together" in " ".join(
            succeeds("inspect", "last", "--plot", plot).stdout.split()
        )


def test_a_run_of_one_model_without_signal_says_nothing_of_models_that_it_did_not_try():
    finished_run(noise(200), target="y", models="logistic-1.0", folds=3)
    assert "other kinds of model may find" in summary() and "will not" not in summary()


def test_a_suspected_leak_comes_first_with_both_scores_and_a_command_that_works():
    frame = people(300)
    frame["refund"] = (frame.fate == "lived") * 50 + np.random.default_rng(1).uniform(0, 52, 300)
    board = finished_run(frame, target="fate", models="logistic-1.0", folds=3).leaderboard()
    without = board.without_suspects.expected.score
    assert summary().startswith(
        f"Doubt these scores: refund may leak the target. Without it, expect about {without:.0%}"
    )
    assert f"and with it {board.expected.score:.0%}." in summary()
    again = command_json(*re.search(r"spotcheck (run --like \S+ --drop \S+)", summary())[1].split())
    assert again["expected"]["score"] == approx(without) and again["without_suspects"] is None


def test_a_baseline_that_wins_is_the_best_throughout_and_can_predict():
    frame = noise(200).assign(y=np.random.default_rng(1).normal(5, 1, 200))
    finished_run(frame, target="y", models="cart,knn-1", folds=3)
    lines = succeeds("show", "last").stdout.splitlines()
    assert [line.split()[0] for line in lines if re.search(r" best( +\S+)?$", line) and "±" in line] == [
        "Baseline"
    ]
    assert (
        summary().startswith("No model beats always predicting the mean.")
        and "--models baseline" in summary()
    )
    assert "does not beat the baseline" in succeeds("inspect", "last", "--plot", "metrics").stdout
    assert "Baseline" in succeeds("runs").stdout
    succeeds("report", "last", "--no-new-fits", "--out", "r.md")
    assert "Half of the predictions" not in Path("r.md").read_text().split("Caveats")[0]
    frame.to_csv("new.csv", index=False)
    assert "choose the model baseline" in succeeds("predict", "last", "new.csv", "--out", "model.csv").stderr
    succeeds("predict", "last", "new.csv", "--models", "baseline", "--out", "baseline.csv")
    assert pd.read_csv("baseline.csv").y.tolist() == approx([frame.y.mean()] * 200, abs=1e-3)


@pytest.mark.parametrize("source", ["last", "m.skops"])
def test_a_seasonal_baseline_predicts_without_a_horizon(source):
    frame = shops()[["date", "shop", "wind", "sales"]]
    last_week = frame[frame.date > frame.date.max() - pd.Timedelta(days=7)]
    finished_run(frame, target="sales", models="knn-7", folds=3)
    last_week.assign(date=last_week.date + pd.Timedelta(days=14), sales=None).to_csv("new.csv", index=False)
    succeeds("export", "last", "--models", "seasonal", "--out", "m.skops")
    succeeds(
        "predict",
        source,
        "new.csv",
        "--reasons",
        1,
        "--out",
        "out.csv",
        *["--models", "seasonal"] * (source == "last"),
    )
    assert pd.read_csv("out.csv").sales.tolist() == approx(last_week.sales.tolist(), abs=0.01)


def test_a_report_on_another_model_than_the_winner_has_that_model_as_its_subject():
    board = finished_run(people(300), target="fate", models="logistic-1.0,knn-1", folds=3).leaderboard()
    succeeds("report", "last", "--models", "knn", "--no-new-fits", "--out", "r.md")
    answer = " ".join(Path("r.md").read_text().split("The answer")[1].split("Caveats")[0].split())
    assert board.winner.family == "logistic" and answer.index("Nearest neighbours") < answer.index("Logistic")
    expected = int(re.search(r"Expect about \**(\d+)%", answer)[1])
    assert expected == approx(100 * by_name(board)["knn-1"].mean, abs=2)


def test_a_familys_name_means_the_model_that_the_leaderboard_shows_for_it():
    frame = noise(120, columns=60)
    frame["y"] = (frame.iloc[:, 0] + np.random.default_rng(1).normal(size=120) > 0).astype(int)
    board = finished_run(
        frame, target="y", models="logistic,logistic-0.01", metric="log_loss", folds=3
    ).leaderboard()
    assert board.winner.name == "logistic-0.01"
    frame.to_csv("new.csv", index=False)
    default = board.name_to_type(by_name(board)["logistic"])
    for typed, meant in {"logistic": "logistic-0.01", default: "logistic"}.items():
        said = succeeds("predict", "last", "new.csv", "--models", typed, "--out", "p.csv", "--overwrite")
        assert f"({meant})" in said.stdout + said.stderr
        assert command_json("inspect", "last", "--models", typed)["name"] == meant
