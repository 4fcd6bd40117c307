"""A run file stays whole where locks do not work, and beside other programs."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from spotcheck.api.improve import TuneRequest, tune
from spotcheck.api.launch import start_run
from spotcheck.api.public import start
from spotcheck.api.refit import Refit
from spotcheck.api.runs import list_runs, open_run
from spotcheck.api.setup import prepare_run
from spotcheck.data.read import read_table
from spotcheck.options import Options
from spotcheck.store.lease import live_folder, read_holder
from spotcheck.store.opening import create_file, edit_file, open_file
from spotcheck.store.requests import (
    CountTestSetUse,
    SetValues,
    Stop,
    apply_edit,
    post,
    read_posted,
    take_requests,
)
from tests.support.commands import COMMAND, TROUBLE, command, command_json, wait_until
from tests.support.processes import stored_folds, without_locks
from tests.support.runs import by_name, finished_run

needs_compiler = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="a small C library disables the locks"
)
# Each write sets many pages to one number, so a torn read or a lost update shows.
COUNTING = """
import sys
from pathlib import Path
from spotcheck.store.opening import edit_file
for _ in range(60):
    with edit_file(Path(sys.argv[1])) as file:
        file.db.execute("PRAGMA cache_size = 2")
        count = file.get("a")[0] + 1
        for key in "ab":
            file.set(key, [count] * 5000)
"""
DYING = """
import os, sys
from pathlib import Path
from spotcheck.store.opening import edit_file
with edit_file(Path(sys.argv[1])) as file:
    file.db.execute("PRAGMA cache_size = 1")
    file.db.execute("UPDATE meta SET value = zeroblob(9000)")
    os._exit(1)
"""


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr("spotcheck.store.waiting.SECONDS_BEFORE_SAYING", 0.1)


def fitting_gated(**options):
    run = start("sample:iris", plugin=TROUBLE, models="knn-3,gated", folds=3, **options)
    wait_until(lambda: by_name(run.leaderboard())["knn-3"].status == "done")
    return run


def die_in_a_write(path):
    subprocess.run([sys.executable, "-c", DYING, path])
    assert any(Path(f"{path}-journal").read_bytes()[:1])


@needs_compiler
@pytest.mark.parametrize("mode", ["fail", "nothing"])
@pytest.mark.slow
def test_without_locks_no_update_is_lost_and_no_reader_sees_half_of_one(mode, tmp_path):
    path, environment = tmp_path / "a.spotcheck", os.environ | without_locks(tmp_path, mode)
    with create_file(path) as file:
        SetValues({"a": [0], "b": [0]}).apply(file)
    writers = [subprocess.Popen([sys.executable, "-c", COUNTING, path], env=environment) for _ in range(3)]
    seen = set()
    while any(writer.poll() is None for writer in writers):
        with open_file(path) as file:
            [count] = set(file.at_once(lambda: file.get("a") + file.get("b")))
        seen.add(count)

    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert len(seen) > 5
    with open_file(path) as file:
        assert (file.get("a")[0], file.query("PRAGMA integrity_check")) == (180, [("ok",)])
    assert not live_folder(path).exists()


@needs_compiler
@pytest.mark.slow
def test_a_run_survives_failing_locks_a_long_tmpdir_few_open_files_and_a_new_host_name(tmp_path, gate):
    temporary, path = tmp_path / ("long" * 30), tmp_path / "a.spotcheck"
    temporary.mkdir()
    troubles = without_locks(tmp_path, "fail") | {"TMPDIR": str(temporary), "RENAMED": str(tmp_path / "new")}
    words = [
        "run",
        "sample:iris",
        "--plugin",
        TROUBLE,
        "--models",
        "lda,gated",
        "--folds",
        "3",
        "--out",
        path,
    ]
    with subprocess.Popen(
        [COMMAND, *words],
        env=os.environ | troubles,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 48)),
    ) as process:
        wait_until(lambda: path.exists() or process.poll())
        run = open_run(path)
        wait_until(lambda: not run.is_live or stored_folds(run))
        (tmp_path / "new").touch()
        apply_edit(path, CountTestSetUse("a look"))
        assert (run.is_live, read_holder(path).host) == (True, "before")
        assert list(temporary.glob("*/table.joblib"))
        gate.touch()
    assert (process.returncode, run.leaderboard().state) == (0, "finished")
    assert " 1 worker," in run.log()
    wait_until(lambda: not list(temporary.iterdir()))


def test_viewers_of_a_live_run_never_open_it_for_writing(inline_runner, gate, monkeypatch):
    run = fitting_gated(holdout=0.2)
    connect, ours = sqlite3.connect, []

    def watched(address, **how):
        ours.extend([address] * (threading.current_thread() is threading.main_thread()))
        return connect(address, **how)

    monkeypatch.setattr(sqlite3, "connect", watched)
    apply_edit(run.path, CountTestSetUse("a look"))
    run.skip(["gated"])
    assert by_name(run.wait())["gated"].status == "skipped"
    assert run.leaderboard().holdout.looks == 2
    assert ours and not [address for address in ours if "mode=rw" in address]


def test_a_request_counts_once_even_if_a_kill_leaves_its_file(tmp_path):
    with create_file(path := tmp_path / "a.spotcheck"):
        pass
    with edit_file(path) as file:
        post(path, [CountTestSetUse("a look"), Stop()])
        posted = read_posted(path)
        assert take_requests(file, posted) == [CountTestSetUse("a look"), Stop()]
        assert take_requests(file, posted) == []
    with edit_file(path):
        assert read_posted(path) == {}


def test_a_run_waits_for_another_programs_read_and_commands_say_so(inline_runner, gate, soon, caplog):
    run = fitting_gated()
    with closing(sqlite3.connect(run.path, isolation_level=None)) as other:
        other.execute("BEGIN")
        saved = len(other.execute("SELECT * FROM folds").fetchall())
        gate.touch()
        wait_until(lambda: run.waiting_for)
        shown = command("show", run.path)
        assert "to release its lock on" in " ".join(shown.stdout.split())
        assert (run.leaderboard().state, len(stored_folds(run))) == ("running", saved)
        with ThreadPoolExecutor(1) as thread:
            caplog.clear()
            attached = thread.submit(command, "attach", run.path, "--json")
            wait_until(lambda: caplog.text)
            other.rollback()
    assert "to release its lock on" in attached.result().stderr
    assert {row.status for row in run.leaderboard().rows} == {"done"}
    assert run.leaderboard().state == "finished"


def test_a_change_to_a_finished_run_waits_for_another_programs_read_but_a_cache_does_not(
    inline_runner, soon, caplog
):
    run = finished_run("sample:iris", models="lda", folds=2)
    with closing(sqlite3.connect(run.path, isolation_level=None)) as other, ThreadPoolExecutor(1) as thread:
        other.execute("BEGIN")
        other.execute("SELECT * FROM folds").fetchall()
        assert command_json("show", run.path, "--metric", "f1_macro")["expected"]
        adding = thread.submit(run.add_models, Options(models=("bayes",)))
        wait_until(lambda: "to release its lock on" in caplog.text)
        other.rollback()
        adding.result()
    assert by_name(run.wait())["bayes"].status == "done"


def test_a_write_that_a_kill_cut_short_is_rolled_back_by_the_next_viewer(inline_runner):
    run = finished_run("sample:iris", models="lda", folds=2)
    before = run.leaderboard()
    die_in_a_write(run.path)
    assert open_run(run.path).leaderboard() == before
    assert list(run.path.parent.iterdir()) == [run.path]


def test_the_journal_of_a_deleted_run_is_not_played_into_the_next_of_its_name(inline_runner):
    old = finished_run("sample:breast_cancer", models="lda", folds=2, name="mine")
    die_in_a_write(old.path)
    journal = Path(f"{old.path}-journal").read_bytes()
    old.path.unlink()
    assert finished_run("sample:iris", models="lda", folds=2, name="mine").leaderboard().plan.rows == 150

    Path(f"{old.path.with_stem('other')}-journal").write_bytes(journal)
    open_run("mine").rename("other")
    assert open_run("other").leaderboard().plan.rows == 150

    die_in_a_write(open_run("other").path)
    assert command("runs", "--delete", "other").returncode == 0
    assert list(old.path.parent.iterdir()) == []


def test_a_run_that_another_program_put_in_wal_mode_goes_on(inline_runner, gate):
    run = fitting_gated()
    with closing(sqlite3.connect(run.path)) as other:
        other.execute("PRAGMA journal_mode = WAL")
    run.add_models(Options(models=("bayes",)))
    assert "bayes" in by_name(run.leaderboard())
    gate.touch()
    assert by_name(run.wait())["bayes"].status == "done"


def test_stopping_does_not_wait_for_the_runner_of_a_later_request(inline_runner, gate, monkeypatch):
    run = fitting_gated()
    stop = run.stop

    def stop_and_be_overtaken():
        stop()
        run.wait()
        open_run(run.path).resume()

    monkeypatch.setattr(run, "stop", stop_and_be_overtaken)
    run.stop_and_wait()
    assert run.is_live


def test_whoever_may_write_to_a_run_may_leave_requests_beside_it(tmp_path):
    with create_file(path := tmp_path / "a.spotcheck"):
        pass
    for run, folder, request in ((0o600, 0o755, 0o600), (0o660, 0o775, 0o660)):
        path.chmod(run)
        with edit_file(path) as file:
            post(path, [Stop()])
            [posted] = read_posted(path)
            assert [each.stat().st_mode & 0o777 for each in (posted.parent, posted)] == [folder, request]
            file.lease.drop_requests()


def test_runs_that_start_at_the_same_moment_get_a_name_each(inline_runner):
    options = Options(data="sample:iris", models=("lda",), folds=2)
    setup = prepare_run(read_table(options), options)
    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda _: start_run(setup), range(4)))
    assert {run.wait().state for run in runs} == {"finished"}
    assert len(list_runs()) == 4


def test_a_runner_whose_lease_was_taken_writes_nothing_more(inline_runner, gate):
    run = fitting_gated()
    shutil.rmtree(live_folder(run.path))
    with edit_file(run.path):
        saved = stored_folds(run)
    gate.touch()
    run._runner.has_ended.wait()
    assert (run.leaderboard().state, stored_folds(run)) == ("stopped", saved)


def test_detached_tuning_outlives_the_command_whose_runner_took_it(inline_runner, gate):
    first = fitting_gated()
    second = open_run(first.path)
    token = tune(second, TuneRequest(models=("knn-3",), trials=2))
    first._runner.close()  # as when its command ends
    gate.touch()

    assert (second._runner, second.wait().state) == (None, "finished")
    assert second.step(token).result.searches[0].complete


def test_detached_tuning_that_starts_during_a_predict_outlives_it(inline_runner):
    run = finished_run("sample:iris", plugin=TROUBLE, models="knn-3,slow", folds=2)
    tuning, tokens = open_run(run.path), []

    def meanwhile(doing):
        if not tokens:
            tokens.append(tune(tuning, TuneRequest(models=("knn-3",), trials=3)))

    Refit(run, "slow").fit(meanwhile)
    assert tuning.wait().state == "finished"
    assert tuning.step(tokens[0]).result.searches[0].complete
