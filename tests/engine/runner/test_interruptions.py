import json
import random
import resource
import signal
from types import SimpleNamespace

import pytest

from benchmarks.kills import finish_with_kills
from spotcheck.api.public import start
from spotcheck.api.runs import list_runs, open_run
from spotcheck.errors import SpotcheckError
from tests.support.commands import (
    TROUBLE,
    command,
    command_json,
    in_background,
    is_gone,
    spotcheck,
    spotcheck_json,
    wait_until,
)
from tests.support.inline import InlineRunner
from tests.support.processes import runner_of, stored_folds, workers_of
from tests.support.runs import by_name, finished_run, outcome


@pytest.mark.slow
def test_kills_at_random_moments_end_on_the_board_of_an_unbroken_run_with_other_workers():
    options = {
        "plugin": TROUBLE,
        "models": "slow,cart:max_depth=1,cart:max_depth=3,cart,svmr-0.01,svmr-1.0,lda",
        "repeats": 2,
    }
    unbroken = finished_run("sample:breast_cancer", workers=2, **options).leaderboard()
    run = start("sample:breast_cancer", workers=1, **options)
    landed = finish_with_kills(run, 3, random.Random(0), 0.3)

    assert landed >= 2
    assert "dropped" in {row.status for row in unbroken.rows}
    assert outcome(run.leaderboard()) == outcome(unbroken)


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
@pytest.mark.slow
def test_ending_the_run_command_keeps_its_folds_and_leaves_no_process(number, code, tmp_path):
    path = tmp_path / "cut.spotcheck"
    process = in_background(
        "run", "sample:iris", "--plugin", TROUBLE, "--models", "lda,hangs", "--workers", 1, "--out", path
    )
    wait_until(path.exists)
    wait_until(lambda: path.stat().st_size)
    run = open_run(path)
    wait_until(lambda: [job for job in run.leaderboard().progress.fitting if job.names == ("hangs",)])
    runner = runner_of(run)
    family = [runner, *runner.children(recursive=True)]
    process.send_signal(number)
    _, errors = process.communicate()

    assert process.returncode == code
    assert "Traceback" not in errors
    wait_until(lambda: all(map(is_gone, family)))
    board = run.leaderboard()
    assert board.state == "stopped"
    assert {row.name: row.status for row in board.rows} == {
        "lda": "done",
        "baseline": "done",
        "hangs": "waiting",
    }


@pytest.mark.slow
def test_a_detached_run_outlives_its_command_and_its_data_file(tmp_path, gate):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n" + "".join(f"{row * 37 % 101 / 7},{'ab'[row % 2]}\n" for row in range(40)))
    options = ["--target", "y", "--plugin", TROUBLE, "--models", "gated"]
    assert spotcheck_json("run", table, *options, "--name", "mine", "--detach")["state"] == "running"
    table.unlink()

    second = command("resume", "mine", "--plugin", TROUBLE)
    assert (second.returncode, "already running" in second.stderr) == (2, True)
    assert command("stop", "mine").returncode == 0
    assert [run.state for run in list_runs()] == ["stopped"]

    without_plugin = spotcheck("resume", "mine")
    assert (without_plugin.returncode, "never loads code" in without_plugin.stderr) == (2, True)
    assert spotcheck("resume", "last", "--plugin", TROUBLE, "--detach").returncode == 0
    viewers = [in_background("attach", "mine", "--json") for _ in range(2)]
    gate.touch()
    boards = [json.loads(viewer.communicate()[0]) for viewer in viewers]
    assert boards[0] == boards[1]
    assert boards[0]["state"] == "finished"


@pytest.mark.slow
def test_models_added_to_a_live_or_finished_run_cost_only_their_own_fits(gate):
    run = start("sample:iris", plugin=TROUBLE, models="lda,gated", folds=3)
    assert command("resume", run.path, "--add", "knn-3", "--detach").returncode == 0
    wait_until(lambda: "knn-3" in by_name(run.leaderboard()))
    gate.touch()
    assert by_name(run.wait())["knn-3"].status == "done"

    before = stored_folds(run)
    added = command_json("resume", run.path, "--plugin", TROUBLE, "--param", "knn.n_neighbors=3,9")
    assert {row["name"]: row["status"] for row in added["models"]}["knn-9"] == "done"
    assert len(stored_folds(run) - before) == 3


@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_and_the_run_resumes(tmp_path):
    path, options = (
        tmp_path / "full.spotcheck",
        ["--models", "knn", "--param", "knn.n_neighbors=1..12", "--no-race"],
    )

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    result = spotcheck("run", "sample:iris", *options, "--repeats", 3, "--out", path, preexec_fn=little_room)
    assert result.returncode == 2
    assert "may be full" in result.stderr
    assert "Traceback" not in result.stderr
    assert open_run(path).leaderboard().state == "stopped"
    assert {row["status"] for row in command_json("resume", path)["models"]} == {"done"}


def test_a_runs_folder_that_cannot_be_made_is_explained(tmp_path, monkeypatch, inline_runner):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPOTCHECK_HOME", str(tmp_path / "file" / "runs"))
    with pytest.raises(SpotcheckError, match="Set SPOTCHECK_HOME"):
        start("sample:iris", models="lda")


def stopped_run(monkeypatch, data, **options):
    with monkeypatch.context() as patch:
        patch.setattr(InlineRunner, "ending", SimpleNamespace(is_set=lambda: True))
        run = start(data, **options)
        assert run.wait().state == "stopped"
    return run


def test_naming_a_waiting_model_resumes_a_stopped_run(inline_runner, monkeypatch):
    run = stopped_run(monkeypatch, "sample:iris", models="lda,knn-3")
    assert command_json("resume", run.path, "--add", "knn-3")["state"] == "finished"


def test_resume_can_leave_out_models_and_the_race(inline_runner, monkeypatch):
    run = stopped_run(monkeypatch, "sample:breast_cancer", models="svmr-1.0,svmr-0.001,cart")
    board = command_json("resume", run.path, "--no-race", "--exclude", "cart")
    statuses = {row["name"]: row["status"] for row in board["models"]}
    assert (statuses["svmr-0.001"], statuses["cart"]) == ("done", "skipped")


@pytest.mark.slow
def test_a_worker_that_cannot_start_stops_the_run_and_blames_no_model(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("spotcheck.runner.process._waiting", [])
    run = start("sample:iris", plugin=TROUBLE, models="gated", workers=1)
    wait_until(lambda: [job for job in run.leaderboard().progress.fitting if job.names == ("gated",)])
    next(tmp_path.glob("spotcheck-scratch-*/table.joblib")).unlink()
    workers_of(runner_of(run))[0].kill()
    board = run.wait()
    assert (board.state, by_name(board)["gated"].status) == ("stopped", "waiting")
    assert "could not start" in board.failure
