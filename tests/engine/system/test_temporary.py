import gzip
import os
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from spotcheck.system.owner import this_machine
from spotcheck.system.temporary import scratch_folder
from tests.support.commands import COMMAND, succeeds, wait_until
from tests.support.runs import finished_run

ROWS = "x,y\n" + "".join(f"{row * 37 % 101 / 7},{'ab'[row % 2]}\n" for row in range(40))
DYING = """
import os, sys
from pathlib import Path
from spotcheck.system.temporary import temporary_sibling
with temporary_sibling(Path(sys.argv[1])) as draft:
    draft.write_text("rows")
    os._exit(1)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_the_copy_of_piped_rows_is_private_and_the_next_run_removes_it_after_a_kill(temporary, inline_runner):
    with subprocess.Popen([COMMAND, "describe", "-"], stdin=subprocess.PIPE, umask=0) as reading:
        reading.stdin.write(gzip.compress(ROWS.encode() * 10_000, 0))
        [copy] = wait_until(lambda: [path for path in temporary.glob("*/*") if path.stat().st_size])
        with scratch_folder():
            assert (mode(copy), mode(copy.parent)) == (0o600, 0o700)
        reading.kill()
    finished_run("sample:iris", models="lda", folds=2)
    assert not copy.parent.exists()


def test_a_half_written_file_in_any_folder_is_removed_by_the_next_run(temporary, tmp_path, inline_runner):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    subprocess.run([sys.executable, "-c", DYING, elsewhere / "rows.csv"])
    assert len(list(elsewhere.iterdir())) == 1
    finished_run("sample:iris", models="lda", folds=2)
    assert list(elsewhere.iterdir()) == []


def test_another_machines_folder_is_left_until_its_heartbeat_stops(temporary):
    with scratch_folder() as ours:
        (theirs := temporary / ours.name.replace(this_machine(), "0" * 8)).mkdir()
        (unrelated := temporary / "spotcheck-scratch-notes").mkdir()
    for age, remaining in ((10, {theirs, unrelated}), (600, {unrelated})):
        for folder in (theirs, unrelated):
            os.utime(folder, (time.time() - age,) * 2)
        with scratch_folder() as ours:
            assert set(temporary.iterdir()) == {ours, *remaining}


def test_saved_copies_of_rows_are_private_and_other_results_follow_the_umask(
    tmp_path, monkeypatch, inline_runner
):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text(ROWS)
    finished_run("table.csv", target="y", models="lda", folds=2)
    Path("table.csv").rename("new.csv")
    Path("model.rows.jsonl").touch(0o644)
    before = os.umask(0o022)
    try:
        succeeds("export", "last", "--out", "model.py", "--overwrite")
        saving = ["--save-rows", "wrong.csv", "--predictions", "all.parquet"]
        succeeds("inspect", "last", "--plot", "mistakes", *saving)
        succeeds("predict", "last", "new.csv", "--out", "predicted.csv")
    finally:
        os.umask(before)
    assert [mode(name) for name in ("model.rows.jsonl", "wrong.csv", "all.parquet")] == [0o600] * 3
    assert [mode(name) for name in ("model.py", "predicted.csv")] == [0o644] * 2
