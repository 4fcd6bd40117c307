import gzip
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spotcheck.api.public import start
from spotcheck.api.runs import delete_run, find_run, list_runs, open_run
from spotcheck.data.dataset import Dataset
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.store.opening import create_file, edit_file, open_file
from spotcheck.store.runfile import FORMAT_VERSION
from spotcheck.store.specs import CompareSpec
from spotcheck.store.steps import add_step
from spotcheck.store.table import read_dataset, write_dataset
from tests.support.commands import command

SAVED = Path(__file__).with_name("saved")


def saved_run(folder, number=FORMAT_VERSION):
    """Made by: spotcheck run sample:iris --models lda,knn-3 --folds 3 --holdout 0.2 --name iris"""
    folder.mkdir(exist_ok=True)
    path = folder / "iris.spotcheck"
    path.write_bytes(gzip.decompress((SAVED / f"format-{number}.spotcheck.gz").read_bytes()))
    return path


def edit(path, change):
    with edit_file(path) as file:
        change(file)


@pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
def test_a_run_of_every_format_opens_whole(number, tmp_path):
    run = open_run(saved_run(tmp_path, number))
    run.compute_expected_score("f1_macro")
    board = run.leaderboard("f1_macro")

    assert (board.state, board.plan.rows, board.holdout.rows) == ("finished", 120, 30)
    assert [row.name for row in board.ranked] == ["lda", "knn-3", "baseline"]
    assert board.expected.low < board.expected.score <= board.winner.mean
    assert run.command.startswith("spotcheck run sample:iris")
    assert "scikit-learn" in run.versions
    with open_file(run.path) as file:
        assert read_dataset(file).frame.shape == (150, 5)


def test_a_table_comes_back_as_it_went_in_and_only_its_owner_can_read_it(tmp_path):
    frame = pd.DataFrame(
        {
            "n": [0.1, np.nan, -np.inf],
            "[/red]\x1b": pd.Categorical(["é", None, "007"]),
            "d": pd.to_datetime(["2024-01-31", None, "1900-01-01"]).as_unit("us"),
        }
    )
    path = tmp_path / "what? #1.spotcheck"
    with create_file(path) as file:
        write_dataset(file, Dataset("t", frame))
    with open_file(path) as file:
        pd.testing.assert_frame_equal(read_dataset(file).frame, frame)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_a_newer_a_damaged_and_a_foreign_file_each_say_which_they_are(tmp_path):
    path = saved_run(tmp_path)
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-3000])
    (tmp_path / "text").write_text("a,b\n" * 100)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    cases = {
        path: "newer spotcheck",
        "cut": "damaged",
        "text": "not a spotcheck run",
        "absent": "no run file",
    }
    for name, message in cases.items():
        with pytest.raises(SpotcheckError, match=message):
            open_run(tmp_path / name).leaderboard()


def test_an_existing_file_or_name_is_never_overwritten(runs_home):
    path = saved_run(runs_home)
    before = path.read_bytes()
    for choice in ({"out": path}, {"name": "iris"}):
        with pytest.raises(SpotcheckError, match="exists already"):
            start("sample:iris", **choice)
    assert path.read_bytes() == before


def test_a_run_larger_than_the_free_space_is_refused_before_it_starts(monkeypatch, inline_runner):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=50_000))
    with pytest.raises(SpotcheckError, match=r"needs about .* MB"):
        start("sample:iris", models="lda")


def test_live_runs_are_told_from_abandoned_ones_here_and_on_other_hosts(runs_home):
    path = saved_run(runs_home)

    def states():
        return [(run.state, run.host) for run in list_runs()]

    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stand_in:
        with edit_file(path) as file:
            add_step(file, CompareSpec((), race=False))
            lease = file.hand_over(stand_in.pid)
        assert states() == [("running", None)]
        kind, machine, pid, born, rest = lease.name.split("-")
        lease.rename(lease.with_name(f"{kind}-{machine}-{pid}-{int(born) + 100}-{rest}"))
        assert states() == [("abandoned", None)]  # its pid has gone to another process
        stand_in.kill()

    with edit_file(path) as file:
        file.lease.host = "elsewhere"
        file.lease.note()
        lease = file.hand_over(os.getpid())
    lease = lease.rename(lease.with_name(lease.name.replace(machine, "0" * 8)))
    assert states() == [("running", "elsewhere")]
    with pytest.raises(SpotcheckError, match="on elsewhere"):
        open_run("iris").resume()
    with pytest.raises(SpotcheckError, match="while it is running"):
        delete_run(find_run("iris"))
    os.utime(lease, (time.time() - 600,) * 2)
    assert states() == [("abandoned", "elsewhere")]
    assert command("show", "iris", "--metric", "f1_macro").returncode == 0
    assert lease.exists()  # its runner may only be suspended


def test_scores_of_other_library_versions_are_mixed_only_on_request_and_then_noted(tmp_path, inline_runner):
    run = open_run(saved_run(tmp_path))
    edit(run.path, lambda file: file.set("versions", {"scikit-learn": "0.1"}))
    with pytest.raises(SpotcheckError, match=r"scikit-learn 0\.1, now .* --mix-versions"):
        run.add_models(Options(models=("bayes",)))
    assert run.leaderboard().state == "finished"

    run.mix_versions = True
    run.add_models(Options(models=("bayes",)))
    board = run.wait()
    assert "different library versions" in board.notes[-1].text


def test_a_run_can_be_renamed_and_deleted(runs_home):
    saved_run(runs_home)
    open_run("iris").rename("first try")
    assert [(run.name, run.winner) for run in list_runs()] == [("first try", "lda")]
    with pytest.raises(SpotcheckError, match="cannot name a run"):
        open_run("last").rename("../elsewhere")
    delete_run(find_run("first try"))
    assert list(runs_home.iterdir()) == []


def test_a_damaged_run_can_be_deleted_but_no_other_file(runs_home, tmp_path):
    saved_run(runs_home).write_text("not a run any more")
    (tmp_path / "table.csv").write_text("a,b\n")
    assert command("runs", "--delete", tmp_path / "table.csv").returncode == 2
    assert command("runs", "--delete", "iris").returncode == 0
    assert (list_runs(), (tmp_path / "table.csv").exists()) == ([], True)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE meta SET value = '{\"na' WHERE key IN ('about', 'plan')",
        "UPDATE meta SET value = '{}' WHERE key IN ('about', 'plan')",
        "UPDATE meta SET value = CAST(x'ff' AS TEXT)",
        "DELETE FROM meta",
    ],
)
def test_one_damaged_run_hides_no_other(damage, runs_home):
    broken = saved_run(runs_home).rename(runs_home / "broken.spotcheck")
    saved_run(runs_home)
    with closing(sqlite3.connect(broken)) as database, database:
        database.execute(damage)
    assert {run.name: run.state for run in list_runs()} == {"broken": "unreadable", "iris": "finished"}
    assert all(word in command("runs").stdout for word in ("unreadable", "Linear discriminant"))
    assert "is damaged" in command("show", "broken").stderr


def test_a_run_records_the_version_of_optuna(inline_runner):
    assert start("sample:iris", models="lda", folds=2).versions["optuna"] == version("optuna")
