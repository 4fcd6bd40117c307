"""Does racing or screening lose the winner? Each table is run with them, then completed, and compared.

    python -m benchmarks.racing [--data FOLDER] [--only NAME,NAME]

FOLDER holds the real tables named below; without it they are left out.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from spotcheck.api.public import start
from spotcheck.tasks.registry import TASKS

SAMPLES = ("breast_cancer", "diabetes", "classification", "regression")
REAL = {
    "titanic_train.csv": "Survived",
    "sonar.csv": "60",
    "ecoli.data": "8",
    "vote.arff": "Class",
    "churnTrain.csv": "churn",
    "bank-additional.csv": "y",
    "ENB2012_data.xlsx": "Y1",
}
LARGE = 100_000


def checkerboard(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Hopeless on few rows, and easy on many."""
    x = np.random.default_rng(0).uniform(0, 6, (rows, 5))
    return x, (x[:, 0].astype(int) + x[:, 1].astype(int)) % 2


MADE_UP: dict[str, Callable[[], tuple[np.ndarray, np.ndarray]]] = {
    "moons": lambda: datasets.make_moons(400, noise=0.3, random_state=0),
    "circles": lambda: datasets.make_circles(300, noise=0.15, factor=0.6, random_state=0),
    "quantiles": lambda: datasets.make_gaussian_quantiles(n_samples=600, n_features=4, random_state=0),
    "hastie": lambda: datasets.make_hastie_10_2(800, random_state=0),
    "rare": lambda: datasets.make_classification(1000, 8, n_informative=5, weights=[0.93], random_state=0),
    "friedman1": lambda: datasets.make_friedman1(500, noise=1, random_state=0),
    "friedman2": lambda: datasets.make_friedman2(400, noise=50, random_state=0),
    "friedman3": lambda: datasets.make_friedman3(600, noise=0.1, random_state=0),
    "large-hastie": lambda: datasets.make_hastie_10_2(LARGE, random_state=0),
    "large-friedman1": lambda: datasets.make_friedman1(LARGE, noise=1, random_state=0),
    "large-checkerboard": lambda: checkerboard(LARGE),
}


def tables(folder: Path, data: str | None) -> Iterator[tuple[str, str, str | None]]:
    yield from ((name, f"sample:{name}", None) for name in SAMPLES)
    if data:
        yield from ((name, str(Path(data) / name), target) for name, target in REAL.items())
    for name, make in MADE_UP.items():
        x, y = make()
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(folder / f"{name}.csv", index=False)
        yield name, str(folder / f"{name}.csv"), "y"


def keeps_the_winner(name: str, source: str, target: str | None) -> bool:
    run = start(source, target=target)
    raced = run.wait()
    dropped = [row for row in raced.rows if row.status == "dropped"]
    run.complete(row.name for row in dropped)
    full = run.wait()
    loss = abs(full.winner.mean - raced.winner.mean)
    is_equal = loss <= TASKS[full.plan.task].metric(full.metric).negligible(full.winner.mean)
    screened = sum(row.reason.startswith("on a sample") for row in dropped)
    print(
        f"{name:20} {len(dropped):2} of {len(raced.rows)} dropped ({screened} by screening)  "
        f"{raced.winner.name} / {full.winner.name}  {full.metric} lost {loss:.4f}",
        "" if is_equal else "MISSED",
        flush=True,
    )
    return is_equal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SPOTCHECK_HOME"] = folder
        chosen = (
            t
            for t in tables(Path(folder), arguments.data)
            if not arguments.only or t[0] in arguments.only.split(",")
        )
        kept = [keeps_the_winner(*table) for table in chosen]
    print(f"A practically equal winner on {sum(kept)} of {len(kept)} tables.")


if __name__ == "__main__":
    main()
