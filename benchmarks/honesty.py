"""Long studies of the expected score. The tests run small versions of them.

python -m benchmarks.honesty coins|raced-coins|coverage|shuffles [--trials N]
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold

from spotcheck.api.public import start
from spotcheck.catalog.recipe import Recipe
from spotcheck.data.schema import Schema
from spotcheck.planning.plan import Plan, Scheme
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.selection_bias import ExpectedScore, Winner, bias_before_race, expect
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.splitters import Split
from spotcheck.steps.race import checkpoints, find_behind
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS


def judge_guesses(
    y_true: np.ndarray, guesses: np.ndarray, seed: int, metric: str = "accuracy", race: bool = False
) -> tuple[int, float, ExpectedScore]:
    """The winner, its mean and the verdict, for models (rows of `guesses`) that need no fitting."""
    splits = tuple(Split(*pair) for pair in KFold(10, shuffle=True, random_state=seed).split(y_true))
    schema, scheme = Schema((), labels={"y": ("0", "1")}), Scheme("kfold", 10, 1, "", test_over_train=1 / 9)
    plan = Plan(
        "made up", "binary", "", ("y",), schema, metric, scheme, seed, len(y_true), len(splits[0].train)
    )
    task = TASKS["binary"]
    chosen = task.metric(metric)
    tried = [{n: Prediction(guess[split.test]) for n, split in enumerate(splits)} for guess in guesses]
    rows = Rows(y_true, Resampling(), splits)
    scores = [
        [plan.score([chosen], rows, s.test, folds[n])[metric] for n, s in enumerate(splits)]
        for folds in tried
    ]
    means = np.nanmean(np.array(scores, dtype=float), axis=1)
    alive = [Entry(number, str(number), Recipe("coin"), 1) for number in range(len(guesses))]
    for point in checkpoints(len(splits)) if race else ():
        behind = find_behind({entry: scores[entry.id][:point] for entry in alive}, chosen)
        alive = [entry for entry in alive if entry not in behind]
    winner = max((entry.id for entry in alive), key=lambda number: means[number])
    baselines = [
        {
            n: task.baseline_prediction(y_true[split.train], rows.weights_of(split.train), len(split.test), 2)
            for n, split in enumerate(splits)
        }
    ]
    finished = [tried[entry.id] for entry in alive]
    eliminated = [folds for number, folds in enumerate(tried) if number not in {entry.id for entry in alive}]
    bias = bias_before_race(plan, rows, chosen, finished, eliminated) if race else 0.0
    verdict = expect(Bootstrap(plan, rows), chosen, Winner(means[winner]), finished, baselines, bias)
    return winner, float(means[winner]), verdict


def coins(trials: int, rows: int = 100, race: bool = False) -> dict[str, float]:
    """50 coin-flip models."""
    rng = np.random.default_rng(0)
    results = [
        judge_guesses(rng.integers(0, 2, rows), rng.integers(0, 2, (50, rows)), seed, race=race)
        for seed in range(trials)
    ]
    return {
        "best mean": float(np.mean([mean for _, mean, _ in results])),
        "expected": float(np.mean([verdict.expected.score for *_, verdict in results])),
        "no-signal": float(np.mean([verdict.no_signal for *_, verdict in results])),
    }


def coverage(trials: int) -> dict[str, float]:
    """20 models on 300 rows, each right with a known chance: its accuracy on any fresh rows."""
    rng, covered, errors, alarms = np.random.default_rng(0), [], [], []
    for seed in range(trials):
        y_true, skill = rng.integers(0, 2, 300), rng.uniform(0.72, 0.8, 20)
        guesses = np.where(rng.random((20, 300)) < skill[:, None], y_true, 1 - y_true)
        winner, _, verdict = judge_guesses(y_true, guesses, seed)
        covered.append(verdict.expected.low <= skill[winner] <= verdict.expected.high)
        errors.append(verdict.expected.score - skill[winner])
        alarms.append(verdict.no_signal)
    return {
        "covered": float(np.mean(covered)),
        "bias": float(np.mean(errors)),
        "no-signal": float(np.mean(alarms)),
    }


def shuffled_table(folder: Path, seed: int, rows: int = 300) -> Path:
    """Real measurements, with evenly split labels dealt at random."""
    frame: pd.DataFrame = load_breast_cancer(as_frame=True).data.iloc[:rows, :10]
    path = folder / f"shuffle-{seed}.csv"
    frame.assign(y=np.random.default_rng(seed).permutation(np.arange(rows) % 2)).to_csv(path, index=False)
    return path


def shuffles(trials: int, **options: Any) -> dict[str, float]:
    """Whole runs on shuffled labels, where chance is 0.5."""
    with tempfile.TemporaryDirectory() as folder:
        boards = [
            start(shuffled_table(Path(folder), seed), target="y", **options).wait() for seed in range(trials)
        ]
    return {
        "best mean": float(np.mean([board.winner.mean for board in boards])),
        "expected": float(np.mean([board.expected.score for board in boards])),
        "no-signal": float(np.mean([any(f.code == "no-signal" for f in board.findings) for board in boards])),
    }


def main() -> None:
    studies = {
        "coins": (coins, 200),
        "raced-coins": (partial(coins, rows=200, race=True), 200),
        "coverage": (coverage, 200),
        "shuffles": (shuffles, 30),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--trials", type=int)
    arguments = parser.parse_args()
    study, trials = studies[arguments.study]
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        print({name: round(value, 3) for name, value in study(arguments.trials or trials).items()})


if __name__ == "__main__":
    main()
