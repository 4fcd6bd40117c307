import numpy as np
import pandas as pd
import pytest

from spotcheck.catalog.recipe import Recipe
from spotcheck.steps import race
from spotcheck.steps.race import find_behind
from spotcheck.store.results import Entry
from spotcheck.tasks.registry import TASKS
from tests.support.commands import command_json
from tests.support.runs import by_name, finished_run

ACCURACY, RMSE = TASKS["binary"].metric("accuracy"), TASKS["regression"].metric("rmse")
UNEVEN = "svmr-1.0,svmr-0.001,cart:max_depth=1,cart:max_depth=4"


def entries(*names):
    return [Entry(number, name, Recipe(name.split("-")[0]), 1) for number, name in enumerate(names)]


def test_only_a_steady_loser_is_behind_the_best_of_its_family():
    best, steady, erratic, other = entries("a-1", "a-2", "a-3", "b")
    scores = {
        best: [0.9, 0.8, 0.85],
        steady: [0.7, 0.61, 0.64],
        erratic: [0.75, 0.85, 0.85],
        other: [0.1] * 3,
    }
    assert find_behind(scores, ACCURACY) == {steady: "clearly behind a-1"}


def test_the_ten_best_families_always_stay():
    field = entries(*"abcdefghijkl")
    scores = {entry: [entry.id + 1.0, entry.id + 2.0, entry.id + 1.5] for entry in field}
    assert [entry.name for entry in find_behind(scores, RMSE)] == ["k", "l"]


def test_screening_keeps_a_family_whose_gap_is_still_closing():
    *top, closing, stuck = entries(*"abcde")
    earlier = dict.fromkeys(top, 0.9) | {closing: 0.7, stuck: 0.8}
    later = dict.fromkeys(top, 0.9) | {closing: 0.8, stuck: 0.81}
    assert list(race.find_behind_on_samples(earlier, later, ACCURACY, growths_left=2)) == [stuck]


def test_a_dropped_model_says_why_and_completing_it_gives_the_unraced_scores(inline_runner):
    run = finished_run("sample:breast_cancer", models=UNEVEN)
    dropped = by_name(run.leaderboard())["svmr-0.001"]
    assert (dropped.status, dropped.rank) == ("dropped", None)
    assert dropped.reason == "after fold 3: clearly behind svmr-1.0"
    assert "may do better under F1" in run.leaderboard("f1").notes[0].text

    completed = command_json("resume", run.path, "--complete")
    unraced = command_json("run", "sample:breast_cancer", "--models", UNEVEN, "--no-race")
    assert [(m["name"], m["scores"]) for m in completed["models"]] == [
        (m["name"], m["scores"]) for m in unraced["models"]
    ]
    assert completed["expected"] == unraced["expected"]


def test_small_tables_are_not_raced(inline_runner):
    assert {row.status for row in finished_run("sample:iris", models=UNEVEN).leaderboard().rows} == {"done"}


def test_a_score_on_a_sample_is_never_ranked(inline_runner, monkeypatch, tmp_path):
    monkeypatch.setattr(race, "MIN_SAMPLE_ROWS", 100)
    monkeypatch.setattr(race, "SECONDS_WORTH_SAVING", 0)
    monkeypatch.setattr("spotcheck.steps.compare.MIN_OPENING_SECONDS", 0)
    inputs = np.random.default_rng(0).normal(size=(3000, 2))
    frame = pd.DataFrame(inputs, columns=["a", "b"]).assign(y=inputs.prod(axis=1) > 0)
    frame.to_csv(tmp_path / "xor.csv", index=False)
    run = finished_run(tmp_path / "xor.csv", target="y", models="cart,knn-5,qda,lda,bayes,sgd", folds=3)
    board = run.leaderboard()

    screened = [row for row in board.rows if row.status == "dropped"]
    assert screened and {row.name for row in screened} <= {"lda", "bayes", "sgd"}
    assert all(row.reason.startswith("on a sample of 500 rows") and row.mean is None for row in screened)
    assert all(row.folds_done == 3 for row in board.ranked)
    assert board.winner.mean == pytest.approx(0.99, abs=0.02)
