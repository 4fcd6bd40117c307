import json

import psutil
import pytest

from spotcheck.api.public import start
from spotcheck.fitting.jobs import Failure, FitJob
from tests.support.commands import TROUBLE, is_gone, spotcheck, wait_until
from tests.support.processes import runner_of, workers_of
from tests.support.runs import by_name, finished_run


@pytest.mark.slow
def test_models_that_raise_crash_or_swell_fail_alone():
    models = "lda,raises,crashes,greedy,noisy"
    result = spotcheck(
        "run",
        "sample:iris",
        "--plugin",
        TROUBLE,
        "--models",
        models,
        "--folds",
        2,
        "--memory",
        0.45,
        "--json",
    )
    rows = {row["name"]: row for row in json.loads(result.stdout)["models"]}

    assert result.returncode == 0
    assert [rows[name]["status"] for name in models.split(",")] == [
        "done",
        "failed",
        "failed",
        "failed",
        "done",
    ]
    assert rows["raises"]["reason"] == "this model always refuses"
    assert "Traceback" in rows["raises"]["error"]
    assert "Segmentation fault" in rows["crashes"]["reason"]
    assert "over 0.45 GB of memory" in rows["greedy"]["reason"]
    assert rows["noisy"]["warnings"] == ["UserWarning: mind the gap (2 of 2 folds)"]
    assert "mind the gap" not in result.stderr
    assert "chatter" not in result.stderr


@pytest.mark.slow
def test_a_timeout_ends_a_fit_that_never_returns_and_only_the_baseline_gives_exit_1():
    result = spotcheck(
        "run", "sample:iris", "--plugin", TROUBLE, "--models", "hangs", "--timeout", 2, "--json"
    )
    board = json.loads(result.stdout)

    assert result.returncode == 1
    assert [(row["name"], row["status"]) for row in board["models"]] == [
        ("baseline", "done"),
        ("hangs", "timeout"),
    ]
    assert board["notes"] == ["1 model reached the time limit for one fit."]


@pytest.mark.slow
def test_skipping_ends_the_process_of_a_fit_that_never_returns():
    run = start("sample:iris", plugin=TROUBLE, models="lda,hangs", folds=2, workers=1)
    wait_until(lambda: [job for job in run.leaderboard().progress.fitting if job.names == ("hangs",)])
    (worker,) = workers_of(runner_of(run))

    assert spotcheck("stop", run.path, "--skip", "hangs").returncode == 0
    wait_until(lambda: is_gone(worker))
    rows = by_name(run.wait())
    assert (rows["hangs"].status, rows["hangs"].reason, rows["lda"].status) == (
        "skipped",
        "you skipped it",
        "done",
    )


@pytest.mark.slow
def test_a_budget_ranks_whole_models_only_and_resume_goes_on(gate):
    run = start("sample:iris", plugin=TROUBLE, models="lda,gated", budget=1)
    board = run.wait()

    assert board.state == "finished"
    assert all(row.folds_done == 10 for row in board.ranked)
    (gated,) = (row for row in board.rows if row.family == "gated")
    assert (gated.status, gated.reason, gated.mean) == ("skipped", "the budget of 1 s ran out", None)
    assert board.notes[0].text.startswith("The budget ran out")

    gate.touch()
    run.resume()
    assert {row.status for row in run.wait().rows} == {"done"}


@pytest.mark.slow
def test_workers_run_at_their_users_priority_with_one_thread_and_survive_an_outside_kill(gate, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    run = start("sample:iris", plugin=TROUBLE, models="gated", folds=2, workers=1)
    wait_until(lambda: [job for job in run.leaderboard().progress.fitting if job.names != ("baseline",)])
    (worker,) = workers_of(runner_of(run))

    assert worker.nice() == psutil.Process().nice()
    assert worker.environ()["OMP_NUM_THREADS"] == "1"
    worker.kill()
    gate.touch()
    assert {row.status for row in run.wait().rows} == {"done"}


def test_a_shared_job_that_fails_is_tried_one_candidate_at_a_time(inline_runner):
    run = finished_run("sample:iris", models="knn-3,knn-5,knn-140", folds=3)
    rows = by_name(run.leaderboard())
    assert [rows[name].status for name in ("knn-3", "knn-5")] == ["done", "done"]
    assert rows["knn-140"].status == "failed"


def test_a_shared_job_that_times_out_is_tried_one_candidate_at_a_time(inline_runner, monkeypatch):
    fit = FitJob.run

    def time_out_on_k_7(job, cache):
        is_slow = any(recipe.params.get("n_neighbors") == 7 for recipe in job.recipes)
        return Failure.timeout(1) if is_slow else fit(job, cache)

    monkeypatch.setattr(FitJob, "run", time_out_on_k_7)
    run = finished_run("sample:iris", models="knn-3,knn-5,knn-7", folds=3)
    rows = by_name(run.leaderboard())
    assert [rows[name].status for name in ("knn-3", "knn-5", "knn-7")] == ["done", "done", "timeout"]
    assert "trying each alone" in run.log()
