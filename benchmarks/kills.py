"""Kills the runner at random moments, resumes each time, and compares the end with an unbroken run.

python -m benchmarks.kills [--kills 40] [--seed 0]
"""

import argparse
import os
import random
import signal
import tempfile
import time
from contextlib import suppress
from typing import Any

import psutil

from spotcheck.api.public import start
from spotcheck.api.run import Run
from spotcheck.store.lease import read_holder
from spotcheck.store.opening import open_file

SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM)


def decided_by_seed(run: Run) -> Any:
    board = run.board()
    return [(r.name, r.status, r.reason, r.rank, r.scores, r.tied) for r in board.rows], board.expected


def saved_folds(run: Run) -> set[Any]:
    with open_file(run.path) as file:
        return set(file.query("SELECT * FROM folds"))


def run_with_kills(
    data: str, options: dict[str, Any], kills: int, rng: random.Random, pause: float
) -> tuple[Run, int]:
    """Returns the finished run and the number of kills that landed."""
    run, landed = start(data, **options), 0
    while landed < kills:
        before = saved_folds(run)
        # Mostly once it is at work, since most of a short life goes on starting.
        while landed % 5 != 1 and run.is_live and saved_folds(run) == before:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, pause))
        seen = saved_folds(run)
        if not _kill(run, rng.choice(SIGNALS)):
            break
        landed += 1
        assert seen <= saved_folds(run), "a finished fold was lost or fitted again"
        run.resume()
    run.wait()
    return run, landed


def _kill(run: Run, number: int) -> bool:
    lease = read_holder(run.path)
    if lease is None:
        return False
    with suppress(psutil.NoSuchProcess):
        runner = psutil.Process(lease.pid)
        family = runner.children(recursive=True)
        runner.send_signal(number)
        deadline = time.monotonic() + 60
        while run.is_live or any(map(_is_alive, family)):
            assert time.monotonic() < deadline, "a worker outlived its runner"
            time.sleep(0.02)
    return True


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, options = random.Random(arguments.seed), {"preset": "classic", "holdout": 0.2}
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        unbroken = start("sample:classification", **options)
        unbroken.wait()
        landed = runs = 0
        while landed < arguments.kills:
            run, kills = run_with_kills("sample:classification", options, arguments.kills - landed, rng, 1.0)
            assert decided_by_seed(run) == decided_by_seed(unbroken)
            landed, runs = landed + kills, runs + 1
    print(f"{landed} kills over {runs} runs: each ended on the unbroken run's board.")


if __name__ == "__main__":
    main()
