"""The estimated times of the default run and of its fits, against the measured ones. Use an idle machine.

    python -m benchmarks.costs TABLE.csv [TABLE.csv ...]

The target of each table is `y`. Exits with 1 if a run takes under half or over twice the promised time.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.rivals import SPOTCHECK, call
from spotcheck.api.runs import open_run
from spotcheck.api.setup import prepare_run
from spotcheck.catalog.cost import estimate_seconds
from spotcheck.data.read import read_table
from spotcheck.options import Options

MIN_SECONDS = 0.05  # shorter fits hardly matter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    runs, fits = [], []
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        for table in parser.parse_args().tables:
            options = Options(data=str(table), target=("y",))
            promised, began = prepare_run(read_table(options), options).seconds, time.perf_counter()
            call(SPOTCHECK, "run", table, "--target", "y")
            runs.append((time.perf_counter() - began) / promised)
            print(f"{table}: promised {promised:.1f} s, and took {runs[-1]:.2f} times that", flush=True)
            run = open_run("last")
            for entry in run.all_entries().values():
                measured = (entry.summary.fit_seconds or 0) + (entry.summary.predict_seconds or 0)
                estimated = estimate_seconds(entry.recipe, run.plan.problem)
                if measured and not entry.recipe.members and max(measured, estimated) > MIN_SECONDS:
                    fits.append((entry.recipe.family, measured / estimated))
    ratios = pd.DataFrame(fits, columns=["family", "ratio"])
    print(ratios.groupby("family").ratio.describe(percentiles=[0.1, 0.5, 0.9]).round(2).to_string())
    for factor in (2, 3):
        share = ratios.ratio.between(1 / factor, factor).mean()
        print(f"{share:.0%} of {len(ratios)} fits are within a factor of {factor}.")
    sys.exit(0 if all(0.5 <= ratio <= 2 for ratio in runs) else 1)


if __name__ == "__main__":
    main()
