"""The summary's advice against the truth: learn from a few rows of a large table, and score on the rest.

python -m benchmarks.calibration PRACTICE [--tables chosen|unseen|all] [--trials N] [--preset NAME]
                                          [--budget S] [--max-rows N] [--runs FOLDER]

Every numeric target is tried as it is, and in a skewed form. The trials take turns in the metric that their
run ranks by, and each is judged under all the metrics. With --runs, the run files are kept and used again,
so that a change to the expected score can be measured without new fits. Exits with 1 if a figure misses its
target.
"""

import argparse
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.honesty_after import in_one_process
from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.public import start
from spotcheck.api.run import Run
from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.expected_score import forget_expected_scores
from spotcheck.store.opening import edit_file
from spotcheck.store.specs import HoldoutSpec

MIN_ROWS, MAX_TEST_ROWS = 4_000, 10_000
SIZES = (200, 300, 400, 600, 900, 1_300, 2_000)
COVERAGE, MAX_BIAS, MAX_GIVEN_UP = (0.92, 0.98), 0.2, 0.01
OF_CLASSES, OF_NUMBERS = ("accuracy", "roc_auc", "log_loss", "f1"), ("rmse", "r2", "mae", "rmsle")


class Table(NamedTuple):
    name: str
    task: str
    is_skewed: bool = False


def with_skewed_target(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a log-normal target, such as a price, whose rows keep their order."""
    return frame.assign(y=1_000 * np.exp(norm.ppf((frame.y.rank() - 0.5) / len(frame))))


def metrics_for(frame: pd.DataFrame, task: str | None) -> list[str]:
    if task not in (None, "regression"):
        return list(OF_CLASSES)
    return [name for name in OF_NUMBERS if name != "rmsle" or frame.y.min() >= 0]


@contextmanager
def without_final_fit() -> Iterator[None]:
    """A run ends with a fit on the test rows too. No trial needs it, and it would take the whole budget."""
    with patch("spotcheck.steps.best.refit_winner"), patch("spotcheck.steps.budget.GROWTH_WITH_ROWS", 0):
        yield


def make_run(frame: pd.DataFrame, rows: int, seed: int, path: Path, **options: Any) -> Run:
    frame, names = frame.sample(frac=1, random_state=seed), metrics_for(frame, options.get("task"))
    with tempfile.TemporaryDirectory() as folder:
        frame[:rows].to_csv(train := Path(folder, "train.csv"), index=False)
        frame[rows:][:MAX_TEST_ROWS].to_csv(test := Path(folder, "test.csv"), index=False)
        options |= {"seed": seed % 1000, "metric": names[seed % len(names)]}
        return start(train, target="y", test=str(test), out=str(path), **options)


def trial(
    frame: pd.DataFrame, rows: int, seed: int, path: Path | None = None, **options: Any
) -> list[dict[str, Any]]:
    """Return one record for each metric. Errors are given as shares of the true one."""
    with tempfile.TemporaryDirectory() as folder:
        if path and path.exists():
            with edit_file(path) as file:
                forget_expected_scores(file)
            run = open_run(str(path))
        else:
            run = make_run(frame, rows, seed, path or Path(folder, "run.spotcheck"), **options)
        run.wait()
        return [judge(run, name) for name in metrics_for(frame, options.get("task"))]


def judge(run: Run, name: str) -> dict[str, Any]:
    run.compute_expected_score(name)
    board, metric = run.leaderboard(name), run.metric(name)
    pair = [board.winner.name, next((row.name for row in board.rows if row.fastest), board.winner.name)]
    if unscored := [each for each in dict.fromkeys(pair) if not run.all_entries()[each].summary.holdout]:
        ExtraFits(run, [HoldoutSpec(each) for each in unscored]).wait()
        run.wait()
    truth, of_fastest = (run.all_entries()[each].summary.holdout[metric.name] for each in pair)
    unit, expected = 1 if metric.unit_scale else truth, board.expected
    return {
        "metric": name,
        "covered": expected.low <= truth <= expected.high,
        "bias": metric.sign * (expected.score - truth) / unit,
        "half-width": (expected.high - expected.low) / 2 / unit,
        "given up": None if pair[0] == pair[1] else metric.sign * (truth - of_fastest) / unit,
        "false alarm": bool(board.finding("holdout-disagrees")) if metric.name == run.plan.metric else None,
    }


def summarize(records: list[dict[str, Any]]) -> pd.DataFrame:
    by_metric = pd.DataFrame(records).set_index("metric").astype(float).groupby("metric")
    table = by_metric.mean().assign(trials=by_metric.size(), offered=by_metric["given up"].count())
    return table.assign(**{"bias / half-width": table["bias"] / table["half-width"]})


def trials_of(
    table: Table, folder: Path, count: int | None, sizes: list[int], runs: Path | None, **options: Any
) -> list[dict[str, Any]]:
    frame, label = pd.read_csv(folder / f"{table.name}.csv.gz"), table.name + "-skewed" * table.is_skewed
    frame, first = with_skewed_target(frame) if table.is_skewed else frame, zlib.crc32(label.encode()) // 2
    records, count = [], count or (12 if table.task == "regression" else 28)
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"], in_one_process(), without_final_fit():
        for seed in range(first, first + count):
            path = runs and runs / f"{options['preset']}-{label}-{seed - first}.spotcheck"
            try:
                records += trial(frame, sizes[seed % len(sizes)], seed, path, task=table.task, **options)
            except SpotcheckError as error:  # a class so rare that the sample lacks it
                print(f"{label}, seed {seed}: {error}", file=sys.stderr)
    return [each | {"covered, skewed": each["covered"] if table.is_skewed else None} for each in records]


def choose_tables(folder: Path, which: str) -> list[Table]:
    """The interval's constants were chosen without every third table of classes and of numbers."""
    tables = pd.read_csv(folder / "tables.csv").query(f"rows >= {MIN_ROWS}")
    is_unseen = tables.groupby(tables.task == "regression").cumcount() % 3 == 2
    tables = {"chosen": tables[~is_unseen], "unseen": tables[is_unseen], "all": tables}[which]
    plain = [Table(*table) for table in zip(tables.table, tables.task, strict=True)]
    return plain + [table._replace(is_skewed=True) for table in plain if table.task == "regression"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", choices=("chosen", "unseen", "all"), default="unseen")
    parser.add_argument("--trials", type=int, help="for each table (default: 28 of classes, 12 of numbers)")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--budget", type=float, help="in seconds, for each trial")
    parser.add_argument("--max-rows", type=int, default=max(SIZES), help="that a trial learns from")
    parser.add_argument("--runs", type=Path, help="a folder that keeps the run files")
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    tables, options = (
        choose_tables(given.folder, given.tables),
        {"preset": given.preset, "budget": given.budget},
    )
    sizes = [size for size in SIZES if size <= given.max_rows]
    work = partial(
        trials_of, folder=given.folder, count=given.trials, sizes=sizes, runs=given.runs, **options
    )
    with ProcessPoolExecutor(given.workers, get_context("spawn")) as pool:
        found = summarize([record for own in pool.map(work, tables) for record in own])
    print(", ".join(dict.fromkeys(table.name for table in tables)), found.round(4).to_string(), sep="\n")
    is_met = found["covered"].between(*COVERAGE) & (found["bias / half-width"].abs() < MAX_BIAS)
    sys.exit(0 if (is_met & ~(found["given up"] > MAX_GIVEN_UP)).all() else 1)


if __name__ == "__main__":
    main()
