"""The expected score after tuning, stacking and `best`, on shuffled labels. Chance is 0.5.

python -m benchmarks.honesty_after [--shuffles N] [--budget SECONDS] [--only tune,stack,best]

Exits with 1 if an average is more than 0.02 from chance.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.honesty import shuffled_table
from spotcheck.api.improve import TuneRequest, stack, tune
from spotcheck.api.public import start
from spotcheck.ranking.leaderboard import Leaderboard
from tests.support.inline import InlinePool, InlineRunner

CHANCE, TOLERANCE = 0.5, 0.02
MODELS = "logistic,bayes,knn,svmr,cart"
FOLDS = 5


def after_tune_and_stack(table: Path, trials: int) -> dict[str, Leaderboard]:
    run = start(table, target="y", models=MODELS, folds=FOLDS)
    run.wait()
    tune(run, TuneRequest(trials=trials))
    tuned = run.wait()
    for top in ("greedy", "vote", "linear"):
        stack(run, top=top)
    return {"tune": tuned, "stack": run.wait()}


def audit(shuffles: int, stages: list[str], trials: int, budget: float) -> dict[str, list[Leaderboard]]:
    boards: dict[str, list[Leaderboard]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(shuffles):
            table = shuffled_table(Path(folder), seed)
            found = after_tune_and_stack(table, trials) if {"tune", "stack"} & set(stages) else {}
            if "best" in stages:
                found["best"] = start(table, target="y", preset="best", folds=FOLDS, budget=budget).wait()
            for stage, board in found.items():
                boards.setdefault(stage, []).append(board)
    return boards


def report(boards: dict[str, list[Leaderboard]]) -> bool:
    print("after  best mean  expected  standard error  runs with a tuned or stacked model")
    is_honest = True
    for stage, own in boards.items():
        expected, means = [board.expected.score for board in own], [board.winner.mean for board in own]
        improved = sum(any(row.origin for row in board.ranked) for board in own)
        error = np.std(expected) / np.sqrt(len(own))
        print(f"{stage:<6} {np.mean(means):9.3f} {np.mean(expected):9.3f} {error:15.3f}  {improved}")
        is_honest &= bool(abs(np.mean(expected) - CHANCE) <= TOLERANCE)
    return is_honest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=30)
    parser.add_argument("--trials", type=int, default=24)
    parser.add_argument("--budget", type=float, default=6)
    parser.add_argument("--only", default="tune,stack,best")
    arguments = parser.parse_args()
    # The real runner in this process: starting Python for each of 120 steps would take longer than the fits.
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"], in_one_process():
        boards = audit(arguments.shuffles, arguments.only.split(","), arguments.trials, arguments.budget)
    sys.exit(0 if report(boards) else 1)


@contextmanager
def in_one_process() -> Iterator[None]:
    with (
        patch("spotcheck.runner.process.RunnerProcess", InlineRunner),
        patch("spotcheck.runner.serve.LocalPool", InlinePool),
        threadpool_limits(1),
    ):
        yield
        InlineRunner.end_all()


if __name__ == "__main__":
    main()
