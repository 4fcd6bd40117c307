"""The coverage and width of 90% prediction intervals on real tables, beside MAPIE's.

    python -m benchmarks.intervals PRACTICE_FOLDER [--tables A,B] [--preset NAME]

It needs `pip install mapie`. A run learns from 70% of a table, up to 5,000 rows, and its intervals are tested
on up to 10,000 of the others. Small tables are split several times. MAPIE's CV+ wraps the same model. Its
conformalized quantile regression, whose width follows the row, has LightGBM models of its own.
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor, CrossConformalRegressor
from sklearn.base import clone
from sklearn.model_selection import KFold

import spotcheck
from benchmarks.practice import list_tables, read_shuffled

LEVEL = 0.9
MAX_TRAINED, MAX_TESTED, TESTED_IN_ALL, MAX_SPLITS = 5_000, 10_000, 1_500, 10


def intervals(
    train: pd.DataFrame, test: pd.DataFrame, preset: str
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The predictions, and each method's low and high ends."""
    run = spotcheck.compare(train, "y", task="regression", preset=preset)
    ours, model = run.predict(test.drop(columns="y"), interval=LEVEL), run.model()
    folds = KFold(5, shuffle=True, random_state=0)
    plus = CrossConformalRegressor(clone(model), LEVEL, method="plus", cv=folds)
    plus.fit_conformalize(train.drop(columns="y"), train.y)
    cut, unit = int(0.75 * len(train)), train.y.std()
    encoding, rest = clone(model.pipeline_["prepare"]), (train[cut:], test)
    numbers = [encoding.fit_transform(model.prepare(train[:cut]), train.y[:cut])]
    numbers += [encoding.transform(model.prepare(part)) for part in rest]
    quantiles = ConformalizedQuantileRegressor(
        LGBMRegressor(objective="quantile", alpha=0.5, verbose=-1), LEVEL
    )
    quantiles.fit(numbers[0], train.y[:cut] / unit).conformalize(numbers[1], train.y[cut:] / unit)
    return ours.y.to_numpy(), {
        "spotcheck": ours[["low(y)", "high(y)"]].to_numpy(),
        "CV+": plus.predict_interval(test.drop(columns="y"))[1][:, :, 0],
        "CQR": quantiles.predict_interval(numbers[2])[1][:, :, 0] * unit,
    }


def measure(frame: pd.DataFrame, preset: str) -> pd.DataFrame:
    trained, records = min(int(0.7 * len(frame)), MAX_TRAINED), []
    for seed in range(int(np.clip(TESTED_IN_ALL // (len(frame) - trained), 1, MAX_SPLITS))):
        frame = frame.sample(frac=1, random_state=seed, ignore_index=True)
        test = frame[trained:][:MAX_TESTED]
        y_pred, by_method = intervals(frame[:trained], test, preset)
        for method, ends in by_method.items():
            is_covered = (ends[:, 0] <= test.y.to_numpy()) & (test.y.to_numpy() <= ends[:, 1])
            thirds = np.array_split(is_covered[np.argsort(y_pred, kind="stable")], 3)
            records.append((method, is_covered.mean(), *map(np.mean, thirds), np.diff(ends).mean()))
    found = pd.DataFrame(records, columns=["method", "coverage", 1, 2, 3, "width"]).groupby("method").mean()
    found["width"] /= found.width["CV+"]
    return found[["coverage", "width"]].assign(worst_third=found[[1, 2, 3]].min(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("--tables")
    parser.add_argument("--preset", default="quick")
    given, found = parser.parse_args(), {}
    tables = list_tables(given.practice).query("task == 'regression'")
    warnings.simplefilter("ignore")
    for name in given.tables.split(",") if given.tables else tables.index:
        with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
            found[name] = measure(read_shuffled(given.practice, name), given.preset)
        cells = (f"{m} {c:.1%} (third {t:.1%}, width {w:.2f})" for m, (c, w, t) in found[name].iterrows())
        print(f"{name + '*' * bool(tables.held_out[name]):<13}", "   ".join(cells), flush=True)
    every = pd.concat(found, names=["table"])
    every["meets_aim"] = every.coverage.between(0.88, 0.93) & (every.worst_third >= 0.85)
    for title, names in {"All tables": list(found), "Held out (*)": tables.query("held_out").index}.items():
        chosen = every[every.index.isin(names, "table")].groupby("method")
        aggregates = {"coverage": ["min", "max"], "worst_third": "min", "width": "mean", "meets_aim": "sum"}
        print(f"\n{title}\n{chosen.agg(aggregates).round(3)}")


if __name__ == "__main__":
    main()
