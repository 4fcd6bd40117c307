"""Whether public tables are read and planned as their authors describe them, and score as published.

python -m benchmarks.real_tables FOLDER

The tables are other people's, so they are not part of the project. It exits with 1 if any check fails.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import spotcheck
from spotcheck.data.findings import column_findings
from spotcheck.data.kinds import describe_columns
from spotcheck.data.read import read_table
from spotcheck.options import Options
from spotcheck.planning.planner import make_plan
from spotcheck.planning.target import guess_target
from tests.support.plans import alarms, found

Check = tuple[str, object, object]  # what is checked, what was found, and what is expected

DAY = {"identifier": ("instant",), "time-order": ("dteday",), "target-copy": ("casual", "registered")}
# The shape, one column, the number of missing values and the identifiers.
READINGS = [
    ("titanic_train.csv", (891, 12), "Survived", 866, ["PassengerId", "Name"]),
    ("titanic_test.csv", (418, 11), "Fare", 414, ["PassengerId", "Name"]),
    ("wdbc.data", (569, 32), "1", 0, ["0"]),
    ("iris.csv", (150, 5), "4", 0, []),
    ("sonar.csv", (208, 61), "60", 0, []),
    ("adult-train.csv", (32561, 15), "14", 4262, []),
    ("ecoli.data", (336, 9), "8", 0, ["0"]),
    ("housing.data", (506, 14), "13", 0, []),
    ("churnTrain.csv", (3333, 20), "churn", 0, []),
    ("bank-additional.csv", (4119, 21), "y", 0, []),
    ("house_prices_train.csv", (1460, 81), "SalePrice", 6965, ["Id"]),
    ("vote.arff", (435, 17), "Class", 392, []),
    ("ENB2012_data.xlsx", (768, 10), "Y2", 0, []),
    ("day.csv", (731, 16), "cnt", 0, ["instant"]),
]
# The target, the positive class and the data warnings.
PLANS = [
    ("titanic_train.csv", "Survived", "1", {"identifier": ("PassengerId", "Name")}),
    ("wdbc.data", "1", "M", {"identifier": ("0",)}),
    ("iris.csv", "4", None, {}),
    ("sonar.csv", "60", "R", {}),
    ("adult-train.csv", "14", ">50K", {}),
    ("ecoli.data", "8", None, {"identifier": ("0",)}),
    ("housing.data", "13", None, {}),
    ("churnTrain.csv", "churn", "yes", {}),
    ("bank-additional.csv", "y", "yes", {}),
    ("house_prices_train.csv", "SalePrice", None, {"identifier": ("Id",)}),
    ("vote.arff", "Class", "republican", {"copied-rows": ()}),  # a fifth of the voting records repeat
    ("ENB2012_data.xlsx", "Y2", None, {}),
    ("day.csv", "cnt", None, DAY),
]


def readings(folder: Path) -> Iterator[Check]:
    for name, shape, column, missing, identifiers in READINGS:
        dataset = read_table(Options(str(folder / name)))
        columns = describe_columns(dataset)
        findings = column_findings(dataset, columns)
        yield f"{name}: shape", (dataset.frame.shape, column in dataset.frame), (shape, True)
        yield f"{name}: missing values", sum(column.missing for column in columns), missing
        yield f"{name}: identifiers", [c.name for c in columns if c.role != "feature"], identifiers
        yield f"{name}: other warnings", {finding.code for finding in findings} - {"identifier"}, set()
        yield f"{name}: other changes", {c.kind for c in dataset.changes} - {"missing", "sentinel"}, set()


def plans(folder: Path) -> Iterator[Check]:
    for name, target, positive, expected in PLANS:
        options = Options(str(folder / name), target=(target,), models=("knn",))
        dataset, plan, _ = make_plan(read_table(options), options)
        yield f"{name}: target", (guess_target(dataset), plan.positive), (target, positive)
        yield f"{name}: warnings", alarms(plan), expected
        yield f"{name}: hints", found(plan).keys() & {"possible-groups", "possible-time"}, set()


def scores(folder: Path) -> Iterator[Check]:
    titanic = spotcheck.compare(folder / "titanic_train.csv", "Survived", preset="quick")
    yield "Titanic: accuracy from 0.80 to 0.845", 0.80 <= titanic.board["mean"].max() <= 0.845, True

    split = {"cv": "single", "no_stratify": True, "test_size": 0.33, "seed": 123, "metric": "accuracy"}
    drop = "state,account_length,area_code"
    churn = spotcheck.compare(folder / "churnTrain.csv", "churn", models="rf", drop=drop, **split)
    yield "churn: a forest's accuracy", round(churn.board["mean"].max(), 3), 0.956

    energy = spotcheck.compare(folder / "ENB2012_data.xlsx", "Y1,Y2", models="lr,cart", folds=3)
    yield "energy: a tree's R² over 0.9", (energy.winner, energy.board["mean"].max() > 0.9), ("cart", True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        checks = [*readings(folder), *plans(folder), *scores(folder)]
    wrong = [f"{what}: {got}, not {expected}" for what, got, expected in checks if got != expected]
    print(*wrong, f"{len(checks) - len(wrong)} of {len(checks)} checks hold.", sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
