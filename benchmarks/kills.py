"""Kills spotcheck at random moments of each kind of work, and compares the end with that of unbroken work.

python -m benchmarks.kills [--kills 300] [--seed 0] [--locks fail|nothing]
"""

import argparse
import gzip
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from spotcheck.api import improve
from spotcheck.api.public import start
from spotcheck.api.run import Run
from spotcheck.api.runs import open_run
from spotcheck.store.lease import read_holder
from spotcheck.store.opening import open_unmigrated
from tests.support.commands import COMMAND, is_gone
from tests.support.processes import stored_folds, without_locks
from tests.support.runs import outcome

SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM)
DATA, OPTIONS = "sample:classification", {"preset": "classic", "holdout": 0.2}
FORMAT_1 = sorted(Path(__file__).parents[1].glob("tests/engine/store/saved/format-1*/*.spotcheck.gz"))
MIGRATE = """
import sys, time
from pathlib import Path
import spotcheck.store.migration
from spotcheck.store.opening import edit_file
print(flush=True)
began = time.perf_counter()
with edit_file(Path(sys.argv[1])):
    pass
print(time.perf_counter() - began, flush=True)
"""

in_a_write: Counter[str] = Counter()


def kill(process: psutil.Process, path: Path, rng: random.Random, work: str) -> bool:
    """One kill in three waits for a write to the run file. False if the process had ended."""
    journal, deadline = Path(f"{path}-journal"), time.monotonic() + 1.2
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        is_aimed = rng.random() < 1 / 3
        while is_aimed and not _is_hot(journal) and time.monotonic() < deadline:
            pass
        if is_gone(process):
            return False
        process.send_signal(signal.SIGKILL if is_aimed else rng.choice(SIGNALS))
        deadline = time.monotonic() + 60
        while not all(map(is_gone, family)):
            assert time.monotonic() < deadline, "a process outlived the one that started it"
            time.sleep(0.02)
        in_a_write[work] += _is_hot(journal)
        with open_unmigrated(path) as file:
            assert file.query("PRAGMA integrity_check") == [("ok",)]
        return True
    return False


def _is_hot(journal: Path) -> bool:
    try:
        with journal.open("rb") as file:
            return any(file.read(1))
    except FileNotFoundError:
        return False


def finish_with_kills(run: Run, kills: int, rng: random.Random, pause: float, work: str = "compare") -> int:
    """Resumes the run after each kill, and returns the number that landed."""
    landed = 0
    while landed < kills:
        before = stored_folds(run)
        # Mostly once it is at work, since most of a short life goes on starting.
        while landed % 5 != 1 and run.is_live and stored_folds(run) == before:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, pause))
        seen, holder = stored_folds(run), read_holder(run.path)
        if not (
            holder and psutil.pid_exists(holder.pid) and kill(psutil.Process(holder.pid), run.path, rng, work)
        ):
            break
        assert seen <= stored_folds(run), "a finished fold was lost or fitted again"
        landed += run.leaderboard().state == "stopped"
        run.resume()
    assert run.wait().state == "finished"
    return landed


def copy_of(path: Path) -> Path:
    return Path(shutil.copy(path, path.with_stem(f"copy-{time.monotonic_ns()}")))


def in_a_step(work: str, begin: Callable[[], Run], kills: int, rng: random.Random) -> Run:
    """Returns the unbroken run."""
    unbroken = begin()
    expected = outcome(unbroken.wait())
    while kills:
        run = begin()
        kills -= finish_with_kills(run, kills, rng, 1.0, work)
        assert outcome(run.leaderboard()) == expected
        print(f"{work}: {kills} kills to go", file=sys.stderr)
    return unbroken


def asking(path: Path, ask: Callable[[Run], Any]) -> Run:
    run = open_run(copy_of(path))
    ask(run)
    return run


def in_predict(run: Run, kills: int, rng: random.Random) -> None:
    out, expected = run.path.with_name("predicted.csv"), outcome(run.leaderboard())

    def predicting(path: Path) -> psutil.Popen:
        out.unlink(missing_ok=True)
        words = ["predict", path, DATA, "--models", "stack-xgb", "--probabilities", "--out", out]
        return psutil.Popen([COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    began = time.monotonic()
    assert predicting(copy_of(run.path)).wait() == 0
    seconds, whole = time.monotonic() - began, out.read_bytes()
    while kills:
        command = predicting(path := copy_of(run.path))
        time.sleep(seconds * rng.random() ** 0.3)  # mostly late, where it writes
        kills -= kill(command, path, rng, "predict")
        command.wait()
        assert not out.exists() or out.read_bytes() == whole
        with open_unmigrated(path) as file:
            has_kept_model = file.query("SELECT 1 FROM models")
        if has_kept_model:
            assert predicting(path).wait() == 0 and out.read_bytes() == whole
        assert outcome(open_run(path).leaderboard()) == expected


def in_migration(folder: Path, kills: int, rng: random.Random) -> None:
    def migrating(path: Path) -> psutil.Popen:
        process = psutil.Popen([sys.executable, "-c", MIGRATE, path], stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    saved = []
    for packed in FORMAT_1:
        (path := folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        saved.append(
            (path, outcome(open_run(path).leaderboard()), float(migrating(copy_of(path)).communicate()[0]))
        )
    while kills:
        original, expected, seconds = rng.choice(saved)
        process = migrating(path := copy_of(original))
        time.sleep(rng.uniform(0, seconds))
        kills -= kill(process, path, rng, "migration") and not process.communicate()[0]
        assert outcome(open_run(path).leaderboard()) == expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300, help="shared equally by the five kinds of work")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--locks", choices=["fail", "nothing"], help="what file locks do, as on some NFS")
    arguments = parser.parse_args()
    rng, each = random.Random(arguments.seed), arguments.kills // 5
    with tempfile.TemporaryDirectory() as folder:
        home, temporary = Path(folder, "runs"), Path(folder, "tmp")
        temporary.mkdir()
        os.environ.update(SPOTCHECK_HOME=str(home), TMPDIR=str(temporary))
        os.environ.update(without_locks(folder, arguments.locks) if arguments.locks else {})
        tempfile.tempdir = None
        request = improve.TuneRequest(models=("rf", "svmr"), trials=12)
        compared = in_a_step("compare", lambda: start(DATA, **OPTIONS), each, rng)
        in_a_step("tune", lambda: asking(compared.path, lambda run: improve.tune(run, request)), each, rng)
        # With XGBoost on top, the members are fitted again, so the step lasts long enough to be killed.
        small = start(DATA, models="lda,knn-7,cart,svmr-1.0", repeats=5, no_race=True)
        small.wait()
        stacked = in_a_step(
            "stack", lambda: asking(small.path, lambda run: improve.stack(run, top="xgb")), each, rng
        )
        in_predict(stacked, each, rng)
        in_migration(home, each, rng)

        start("sample:iris", models="lda").wait()
        for child in psutil.Process().children():
            child.wait()
        assert not [*temporary.iterdir(), *home.glob(".*")], "the next run left temporary files"
    print(f"{5 * each} kills, {each} in each kind of work. All of it ended as unbroken work does.")
    print("In the middle of a write:", ", ".join(f"{work} {count}" for work, count in in_a_write.items()))


if __name__ == "__main__":
    main()
