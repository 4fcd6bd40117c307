"""The time of `predict --reasons 3` for 10,000 rows, from a .skops file. Run it on an idle machine.

    python -m benchmarks.reasons PRACTICE_FOLDER [--models A,B]

Each model learns from 5,000 rows of hotel-rates, which has 24 columns. A time is that of the whole command.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from benchmarks.practice import read_shuffled
from benchmarks.rivals import SPOTCHECK, call

MODELS = "lgbm,xgb,hgb,gbm,ridge,mlpavg"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("--models", default=MODELS)
    given = parser.parse_args()
    frame = read_shuffled(given.practice, "hotel-rates")
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        train, new, model, out = (
            Path(os.environ["SPOTCHECK_HOME"], n) for n in ("a.csv", "b.csv", "m.skops", "o.csv")
        )
        frame[:5_000].to_csv(train, index=False)
        frame[5_000:15_000].to_csv(new, index=False)
        call(SPOTCHECK, "run", train, "--target", "y", "--folds", 3, "--no-race")
        call(SPOTCHECK, "resume", "last", "--add", "hgb,gbm")
        for name in given.models.split(","):
            call(SPOTCHECK, "export", "last", "--model", name, "--out", model, "--overwrite")
            seconds = []
            for more in ([], ["--reasons", 3]):
                began = time.perf_counter()
                call(SPOTCHECK, "predict", model, new, "--out", out, "--overwrite", *more)
                seconds.append(time.perf_counter() - began)
            print(f"{name:<8}{seconds[1]:6.1f} s, and {seconds[0]:.1f} s without reasons", flush=True)


if __name__ == "__main__":
    main()
