"""Times whole `spotcheck run` commands, and the plain loop on the same cores. Run it on an idle machine.

    python -m benchmarks.speed [CASE ...] [--data FOLDER]

FOLDER holds titanic_train.csv and adult-train.csv; without it those two cases are left out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psutil
from joblib import cpu_count

from spotcheck.api.runs import open_run
from spotcheck.catalog.keys import job_key
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck.store.opening import open_file
from spotcheck.store.results import read_entries, read_folds

COMMAND = str(Path(sys.executable).with_name("spotcheck"))
AS_THE_LOOP = "--no-shuffle --views standardize+normalize"
ALL_VIEWS = "--no-shuffle --views none,standardize,normalize,standardize+normalize"
CLASSIFIERS = f"sample:classification --preset classic,boosting {AS_THE_LOOP}"
REGRESSORS = f"sample:regression --preset classic --metric mse {AS_THE_LOOP}"
FIXED_WORK = "{table} --target y --models logistic,xgb-0.1-100-0.8-4 --folds 3 --no-race"


@dataclass(frozen=True)
class Case:
    arguments: str
    loop: str = ""  # the plain loop's arguments for the same work
    made_up: tuple[int, int] | None = None  # rows and columns of the table to make


CASES = {
    "classifiers": Case(f"{CLASSIFIERS} --no-race", "binary --boosting"),
    "classifiers-raced": Case(CLASSIFIERS, "binary --boosting"),
    "four-views": Case(f"sample:classification --preset classic {ALL_VIEWS} --no-race", "binary --all-views"),
    "regressors": Case(f"{REGRESSORS} --no-race", "regression"),
    "regressors-raced": Case(REGRESSORS, "regression"),
    "titanic": Case("{data}/titanic_train.csv --target Survived"),
    "adult": Case("{data}/adult-train.csv --target 14"),
    "100k": Case("{table} --target y --preset quick", made_up=(100_000, 20)),
    "million": Case("{table} --target y --preset quick", made_up=(1_000_000, 20)),
    "100k-fixed": Case(FIXED_WORK, made_up=(100_000, 20)),
    "million-fixed": Case(FIXED_WORK, made_up=(1_000_000, 20)),
    "wide": Case("{table} --target y", made_up=(100, 5_000)),
}


@cache
def plain_loop(arguments: str) -> dict:
    script = Path(__file__).with_name("plain_loop.py")
    return json.loads(subprocess.check_output([sys.executable, script, *arguments.split()]))


def write_table(path: Path, rows: int, columns: int) -> None:
    """Two classes that depend on six columns, mostly not in straight lines."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).round(5)
    signal = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + np.abs(x[:, 4]) - 0.8 + 0.5 * x[:, 5]
    frame = pd.DataFrame(x).add_prefix("x").assign(y=(signal + rng.normal(0, 0.5, rows) > 0).astype(int))
    duckdb.from_df(frame).write_csv(str(path))


def watch(words: list[str], path: Path) -> tuple[float, list[tuple[float, str]], int]:
    """The command's seconds, when each model took the lead, and the most memory of all its processes."""
    began, leaders, peak, ticks = time.perf_counter(), [], 0, 0
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as command:
        while command.poll() is None:
            time.sleep(0.1)
            ticks += 1
            if ticks % 20 == 0:
                peak = max(peak, proportional_memory(command.pid))
            if path.exists() and path.stat().st_size:
                with open_file(path) as file:
                    leader = file.get("winner", {}).get("name")
                if leader and leader not in [name for _, name in leaders[-1:]]:
                    leaders.append((time.perf_counter() - began, leader))
    assert command.returncode == 0, words
    return time.perf_counter() - began, leaders, peak


def proportional_memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            total += process.memory_full_info().pss
    return total


def fitting_seconds(path: Path) -> float:
    """Time inside `fit` and `predict`, with a shared fit counted once."""
    with open_file(path) as file:
        entries, folds = read_entries(file), read_folds(file)
    jobs = defaultdict(list)
    for entry in entries:
        for fold, result in folds.get(entry.id, {}).items():
            jobs[job_key(entry.recipe), fold].append(result)
    return sum(
        max(r.fit_seconds for r in job) + sum({r.predict_seconds for r in job}) for job in jobs.values()
    )


def differing(board: Leaderboard, scores: dict[str, list[float]]) -> list[str]:
    """The loop's models whose fold scores spotcheck did not repeat."""
    ours = {f"{row.name.partition('@')[0]}@{row.view}": row for row in board.rows}
    finished = {name: folds for name, folds in scores.items() if ours[name].status != "dropped"}
    return [
        n
        for n, folds in finished.items()
        if not (ours[n].scores and np.allclose(ours[n].scores, folds, 1e-6, 0))
    ]


def measure(case: Case, folder: Path, data: str | None) -> dict[str, object]:
    table, path = folder / "table.csv", folder / "run.spotcheck"
    if case.made_up:
        write_table(table, *case.made_up)
    loop = plain_loop(case.loop) if case.loop else None
    words = [word.format(data=data, table=table) for word in case.arguments.split()]
    seconds, leaders, peak = watch([COMMAND, "run", *words, "--out", str(path)], path)
    board, began = open_run(path).leaderboard(), time.perf_counter()
    subprocess.run([COMMAND, "show", str(path)], stdout=subprocess.DEVNULL, check=True)
    tied = {row.name for row in board.rows if row.tied}
    figures = {
        "seconds": round(seconds, 1),
        "fits / cores": round(fitting_seconds(path) / cpu_count(), 1),
        "first ranked": round(leaders[0][0], 1),
        "first tied": round(next(when for when, name in leaders if name in tied), 1),
        "show": round(time.perf_counter() - began, 1),
        "GB": round(peak / 1e9, 2),
        "file MB": round(path.stat().st_size / 1e6, 1),
        "winner": f"{board.winner.name} {board.metric} {board.winner.mean:.4f}",
    }
    if loop:
        figures |= {"loop": round(loop["seconds"], 1), "ratio": round(loop["seconds"] / seconds, 2)}
        figures |= {"scores that differ": differing(board, loop["scores"])}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--data")
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        if arguments.data or "{data}" not in CASES[name].arguments:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["SPOTCHECK_HOME"] = folder
                print(name, json.dumps(measure(CASES[name], Path(folder), arguments.data)), flush=True)


if __name__ == "__main__":
    main()
