"""Whole runs on the shared cluster."""

import shutil

from spotcheck.api.public import start
from spotcheck.api.runs import open_run
from tests.engine.execution.clusters import listening_addresses
from tests.support.commands import TROUBLE, is_gone, wait_until
from tests.support.processes import runner_of, stored_folds
from tests.support.runs import by_name, finished_run, outcome


def test_the_board_equals_the_local_one(cluster, inline_runner):
    choices = {"models": "logistic,knn,cart,sgd,bayes,svmr,xgb", "folds": 5, "holdout": 0.2}
    there = finished_run("sample:wine", cluster=str(cluster.file), **choices)
    here = finished_run("sample:wine", **choices)

    assert outcome(there.leaderboard()) == outcome(here.leaderboard())
    assert len(there.leaderboard().ranked) > 3
    assert there.log().count("has the table") == 1
    wait_until(lambda: not cluster.worker.scratch_folders() and not cluster.worker.own_processes())


def test_a_plugin_travels_a_skip_ends_its_fit_and_a_killed_runner_leaves_nothing(cluster, tmp_path):
    plugin, worker = shutil.copy(TROUBLE, tmp_path / "travelling.py"), cluster.worker
    run = start(
        "sample:iris", plugin=str(plugin), models="lda,crashes,hangs,hangs@none", folds=2, workers=1,
        cluster=cluster.address,
    )  # fmt: skip

    def hanging():
        return [
            job.names[0] for job in run.leaderboard().progress.fitting if job.names[0].startswith("hangs")
        ]

    def workers():
        own = worker.own_processes()  # a worker is below the remote worker and its fork server
        return [process for process in set(own) if len(set(process.parents()) & set(own)) == 2]

    (first,) = wait_until(hanging)
    (process,) = wait_until(lambda: len(found := workers()) == 1 and found)
    assert [path.name for path in worker.folder.glob("spotcheck-scratch-*/plugin-0/*.py")] == [
        "travelling.py"
    ]
    run.skip([first])
    wait_until(lambda: is_gone(process))
    wait_until(lambda: set(hanging()) - {first} and workers())

    runner, theirs = runner_of(run), worker.own_processes()
    assert listening_addresses([runner, *runner.children(recursive=True), *theirs]) == []
    assert {"tcp://{}:{}".format(*item.raddr) for item in runner.net_connections()} == {cluster.address}
    dask = [cluster.scheduler.process, worker.process, *worker.process.children()]
    assert {address.ip for address in listening_addresses(dask)} == {"127.0.0.1"}

    runner.kill()
    wait_until(lambda: all(map(is_gone, theirs)) and not worker.scratch_folders())
    rows = by_name(open_run(run.path).leaderboard())
    assert (rows["lda"].status, rows[first].status) == ("done", "skipped")
    assert "Segmentation fault" in rows["crashes"].reason
    assert stored_folds(run)


def test_a_plugin_that_cannot_load_on_the_workers_stops_the_run_with_the_cause(
    cluster, inline_runner, tmp_path, monkeypatch
):
    monkeypatch.setattr("threading.excepthook", lambda _: None)  # the inline runner ends as a real one does
    (tmp_path / "only_here.py").write_text("")
    (tmp_path / "needy.py").write_text("import only_here\n")
    monkeypatch.syspath_prepend(tmp_path)
    board = start("sample:iris", plugin=str(tmp_path / "needy.py"), cluster=cluster.address).wait()

    assert board.state == "stopped"
    assert "No worker can take this run" in board.failure
    assert "No module named 'only_here'" in board.failure
