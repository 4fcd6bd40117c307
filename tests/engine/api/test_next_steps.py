import shlex

import numpy as np
import pandas as pd
import pytest

from spotcheck.api.diff import diff_from_earlier
from spotcheck.api.next_steps import next_steps
from tests.support.commands import command_json, succeeds
from tests.support.inspecting import numbers, run_of, table
from tests.support.runs import finished_run
from tests.support.tables import noise

pytestmark = pytest.mark.usefixtures("inline_runner")


def steps_of(run):
    return {step.code: step for step in next_steps(run, run.leaderboard())}


def test_a_suspected_leak_comes_first_and_its_step_gives_a_paired_difference():
    run = finished_run("sample:churn", models="bayes", folds=3, drop="region")
    step = next(iter(steps_of(run).values()))
    assert step.title == "Leave out refund" and step.seconds > 0
    later = step.start()
    board = later.wait()
    assert set(run.plan.schema.features) - set(later.plan.schema.features) == {"refund"}
    assert "region" not in later.plan.schema.features
    winners = diff_from_earlier(later).winners
    assert winners.by_fold == pytest.approx(np.subtract(board.winner.scores, run.leaderboard().winner.scores))
    assert winners.verdict == "worse" and "leak" not in steps_of(later)


def test_columns_are_dropped_only_once_their_importance_shows_that_they_add_nothing():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 6)), columns=list("abcdef"))
    frame["y"] = frame.a + frame.b + random.normal(size=400)
    run = finished_run(frame, target="y", models="lr", metric="r2", folds=3)
    assert "drop-columns" not in steps_of(run)
    succeeds(*shlex.split(steps_of(run)["importance"].command)[1:])
    run.wait()
    dropped = steps_of(run)["drop-columns"].options.drop
    assert dropped and set(dropped) <= set("cdef") and "importance" not in steps_of(run)


def test_more_rows_are_advised_only_while_the_learning_curve_still_rises():
    random = np.random.default_rng(0)
    for columns, is_rising in ((40, True), (1, False)):
        frame = pd.DataFrame(random.normal(size=(200, columns))).add_prefix("x")
        frame["y"] = frame.sum(axis=1) + random.normal(size=200) * columns**0.5
        run = finished_run(frame, target="y", models="lr", folds=3)
        assert "learning-curve" in steps_of(run)
        last = numbers(run, "learning")["last_gain"]
        assert "learning-curve" not in steps_of(run) and ("more-rows" in steps_of(run)) == is_rising
        assert (
            not is_rising or f"from {last['from']} to {last['to']} rows" in steps_of(run)["more-rows"].reason
        )


def test_tuning_is_advised_where_hyperparameters_matter_and_not_on_noise(tmp_path):
    run = run_of(tmp_path, table(), models="knn-1,knn-15", no_race=True)
    assert steps_of(run)["tune"].command.endswith(f"--models {run.leaderboard().winner.name}")
    assert "more-models" in steps_of(run)
    on_noise = finished_run(noise(200), target="y", models="knn-1,knn-15", folds=3, no_race=True)
    assert set(steps_of(on_noise)) <= {"more-models", "learning-curve"}


def test_a_budget_that_ran_out_is_offered_four_times_over(tmp_path):
    run = run_of(tmp_path, table(), budget=30)
    board = run.leaderboard()
    cut_off = type(board.winner)("rf", "rf", "none", {}, "skipped", cause="budget")
    steps = next_steps(run, type(board)(**vars(board) | {"rows": (*board.rows, cut_off)}))
    assert [step.command.split()[-2:] for step in steps if step.code == "budget"] == [["--budget", "120"]]


def test_the_commands_print_the_steps_and_the_change_from_the_run_before():
    finished_run("sample:churn", models="bayes", folds=3, name="first")
    [leak, _] = command_json("show", "first")["next_steps"]
    assert (
        leak["command"] == "spotcheck run --like first --drop refund"
        and leak["command"] in succeeds("show", "first").stdout
    )
    printed = " ".join(succeeds(*leak["command"].split()[1:]).stdout.split())
    assert "Against first, the winner's ROC AUC changes by -0." in printed
    assert "expected once a leak is gone" in printed
