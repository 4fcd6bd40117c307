"""The summary's advice against the truth: learn from a few rows of a large table, and score on the rest.

python -m benchmarks.calibration FOLDER [--tables chosen|unseen|all] [--trials N] [--preset NAME] [--budget S]

FOLDER holds tables.csv, with the columns table, rows and task, and for each table TABLE.csv.gz, whose
target is `y`. Exits with 1 if a figure misses its target.
"""

import argparse
import os
import sys
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.honesty_after import in_one_process
from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.public import start
from spotcheck.errors import SpotcheckError
from spotcheck.store.specs import HoldoutSpec

MIN_ROWS, MAX_TEST_ROWS = 4_000, 10_000
SIZES = (200, 300, 400, 600, 900, 1_300, 2_000)
COVERAGE, MAX_BIAS, MAX_GIVEN_UP = (0.92, 0.98), 0.2, 0.01


def trial(frame: pd.DataFrame, rows: int, seed: int, **options: Any) -> list[dict[str, Any]]:
    """One record for each of two metrics. Errors are given as shares of the true one."""
    frame = frame.sample(frac=1, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        frame[:rows].to_csv(train := Path(folder, "train.csv"), index=False)
        frame[rows:][:MAX_TEST_ROWS].to_csv(test := Path(folder, "test.csv"), index=False)
        run = start(
            train, target="y", test=str(test), seed=seed % 1000, out=f"{folder}/run.spotcheck", **options
        )
        run.wait()
        records = []
        for name in ("accuracy", "roc_auc") if run.plan.labels else ("rmse", "r2"):
            run.compute_expected_score(name)
            board, metric = run.leaderboard(name), run.metric(name)
            fastest = next(row for row in board.rows if row.fastest)
            ExtraFits(run, [HoldoutSpec(row.name) for row in (board.winner, fastest)]).wait()
            run.wait()
            truth, of_fastest = (
                run.all_entries()[r.name].summary.holdout[name] for r in (board.winner, fastest)
            )
            unit, expected = 1 if metric.unit_scale else truth, board.expected
            records.append(
                {
                    "metric": name,
                    "covered": expected.low <= truth <= expected.high,
                    "bias": metric.sign * (expected.score - truth) / unit,
                    "half-width": (expected.high - expected.low) / 2 / unit,
                    "given up": None
                    if fastest is board.winner
                    else metric.sign * (truth - of_fastest) / unit,
                    "false alarm": bool(board.finding("holdout-disagrees"))
                    if name == run.plan.metric
                    else None,
                }
            )
    return records


def summarize(records: list[dict[str, Any]]) -> pd.DataFrame:
    by_metric = pd.DataFrame(records).set_index("metric").astype(float).groupby("metric")
    table = by_metric.mean().assign(trials=by_metric.size(), offered=by_metric["given up"].count())
    return table.assign(**{"bias / half-width": table["bias"] / table["half-width"]})


def trials_of(table: tuple[str, str], folder: Path, count: int, **options: Any) -> list[dict[str, Any]]:
    (name, task), records = table, []
    frame, first = pd.read_csv(folder / f"{name}.csv.gz"), zlib.crc32(name.encode()) // 2
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"], in_one_process():
        for seed in range(first, first + count):
            try:
                records += trial(frame, SIZES[seed % len(SIZES)], seed, task=task, **options)
            except SpotcheckError as error:  # a class so rare that the sample lacks it
                print(f"{name}, seed {seed}: {error}", file=sys.stderr)
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", choices=("chosen", "unseen", "all"), default="unseen")
    parser.add_argument("--trials", type=int, default=28, help="for each table")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--budget", type=float, help="in seconds, for each trial")
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    tables = pd.read_csv(given.folder / "tables.csv").query(f"rows >= {MIN_ROWS}")
    # The interval's constants were chosen without every third table of classes and of numbers.
    is_unseen = tables.groupby(tables.task == "regression").cumcount() % 3 == 2
    tables = {"chosen": tables[~is_unseen], "unseen": tables[is_unseen], "all": tables}[given.tables]
    work = partial(
        trials_of, folder=given.folder, count=given.trials, preset=given.preset, budget=given.budget
    )
    with ProcessPoolExecutor(given.workers, get_context("spawn")) as pool:
        found = summarize(
            [r for own in pool.map(work, zip(tables.table, tables.task, strict=True)) for r in own]
        )
    print(", ".join(tables.table), found.round(4).to_string(), sep="\n")
    is_met = found["covered"].between(*COVERAGE) & (found["bias / half-width"].abs() < MAX_BIAS)
    sys.exit(0 if (is_met & ~(found["given up"] > MAX_GIVEN_UP)).all() else 1)


if __name__ == "__main__":
    main()
