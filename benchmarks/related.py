"""Related tables: their accuracy and speed beside featuretools, and how the cost grows with the rows.

    python -m benchmarks.related rivals TABLES PYTHON
    python -m benchmarks.related scale [--rows 10000000] [--format parquet]

TABLES holds the pairs that PAIRS names, as NAME.csv.gz, and PYTHON is an interpreter with featuretools. Both
tools are timed from tables in memory to features. One LightGBM, with target encoding, then scores those on
the same three folds.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from spotcheck.data.read import from_frame
from spotcheck.data.related.apply import apply_joins
from spotcheck.options import Options

# The main table: its related table, target, key, related key, cutoff and related time.
PAIRS = {
    "customers": ("purchases", "returned", "customer", "customer", "as_of", "date"),
    "baskets": ("basket-items", "fraud_flag", "ID", "basket_ID", "", ""),
    "visits": ("purchases", "returned", "customer", "customer", "as_of", "date"),
    "planes": ("flights", "delayed", "tailnum", "tailnum", "as_of", "time_hour"),
}
MAIN_ROWS = 100_000
FEATURETOOLS = """
import sys, time, featuretools as ft, pandas as pd

folder, key, their_key, cutoff, their_time = sys.argv[1:]
main, related = (pd.read_parquet(f"{folder}/{name}.parquet") for name in ("main", "related"))
began = time.perf_counter()
times = main[[key, cutoff]].rename(columns={cutoff: "time"}) if cutoff else None
tables = ft.EntitySet().add_dataframe(main.drop(columns=cutoff or []), "main", index=key)
tables.add_dataframe(related, "related", index="row", make_index=True, time_index=their_time or None)
tables.add_relationship("main", key, "related", their_key)
X, _ = ft.dfs(entityset=tables, target_dataframe_name="main", cutoff_time=times, include_cutoff_time=False)
print(time.perf_counter() - began)
X = X.loc[main[key]].reset_index(drop=True)
X.astype({n: "str" if X[n].dtype in ("category", "string") else "float" for n in X}).to_parquet(f"{folder}/X")
"""
AGGREGATE = """
import resource, sys, time
from spotcheck.data.read import read_table
from spotcheck.data.related.apply import apply_joins
from spotcheck.options import Options

began, options = time.perf_counter(), Options(sys.argv[1], join=(sys.argv[2],))
columns = len(apply_joins(read_table(options), options).aggregates)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"{columns} features, {time.perf_counter() - began:.1f} s, {peak:.1f} GB")
"""


def roc_auc(X: pd.DataFrame, y: pd.Series) -> float:
    X = X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)
    labels = list(X.select_dtypes(exclude="number"))
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    encoder = make_column_transformer((TargetEncoder(cv=folds), labels), remainder="passthrough")
    model = make_pipeline(
        encoder, LGBMClassifier(n_estimators=200, learning_rate=0.03, num_leaves=15, verbose=-1)
    )
    X = X.astype(dict.fromkeys(labels, object))
    return float(cross_val_score(model, X, y, cv=folds, scoring="roc_auc").mean())


def rivals(tables: Path, python: str) -> None:
    for name, (other, target, key, their_key, cutoff, their_time) in PAIRS.items():
        if not (tables / f"{name}.csv.gz").exists():
            continue
        main = pd.read_csv(tables / f"{name}.csv.gz", parse_dates=[cutoff] * bool(cutoff))
        related = pd.read_csv(tables / f"{other}.csv.gz", parse_dates=[their_time] * bool(cutoff))
        y, began = main.pop(target), time.perf_counter()
        options = Options.from_keywords(None, {"join": {other: related}})
        X = apply_joins(from_frame(main, options), options).frame.drop(columns=[key, cutoff], errors="ignore")
        seconds = time.perf_counter() - began
        print(f"{name:<10} spotcheck     {roc_auc(X, y):.3f}  {seconds:.2f} s  {X.shape[1]} features")
        with tempfile.TemporaryDirectory() as folder:
            main.to_parquet(f"{folder}/main.parquet")
            related.to_parquet(f"{folder}/related.parquet")
            command = [python, "-W", "ignore", "-c", FEATURETOOLS, folder, key, their_key, cutoff, their_time]
            seconds, X = float(subprocess.check_output(command).split()[-1]), pd.read_parquet(f"{folder}/X")
        print(f"{name:<10} featuretools  {roc_auc(X, y):.3f}  {seconds:.2f} s  {X.shape[1]} features")


def write_tables(folder: Path, rows: int, hot_share: float, suffix: str) -> None:
    """Write a log with a time to the second. One key has `hot_share` of both tables' rows."""
    random, start, year = np.random.default_rng(0), np.datetime64("2024-01-01", "s"), 365 * 86_400

    def keys(count: int) -> np.ndarray:
        return np.where(random.random(count) < hot_share, 0, random.integers(MAIN_ROWS, size=count))

    main = {"customer_id": keys(MAIN_ROWS), "as_of": start + random.integers(year // 2, year, MAIN_ROWS)}
    pd.DataFrame(main).to_csv(folder / "main.csv", index=False)
    log = pd.DataFrame(
        {
            "customer_id": keys(rows),
            "time": start + random.integers(year, size=rows),
            "amount": random.lognormal(3, 1, rows).round(2),
            "items": random.integers(1, 9, rows),
            "shop": pd.Categorical.from_codes(
                random.integers(40, size=rows), [f"shop {n}" for n in range(40)]
            ),
        }
    )
    duckdb.from_df(log).query("log", f"COPY log TO '{folder}/log.{suffix}'")


def scale(most: int, suffix: str) -> None:
    for rows, hot_share in ((most // 4, 0.0), (most // 2, 0.0), (most, 0.0), (most, 0.1)):
        with tempfile.TemporaryDirectory() as folder:
            write_tables(Path(folder), rows, hot_share, suffix)
            command = [sys.executable, "-c", AGGREGATE, f"{folder}/main.csv", f"{folder}/log.{suffix}"]
            found = subprocess.check_output(command, text=True).strip()
        print(f"{rows:>10,} rows, {hot_share:.0%} under one key: {found}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["rivals", "scale"])
    parser.add_argument("tables", nargs="?", type=Path)
    parser.add_argument("python", nargs="?")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", default="csv", choices=["csv", "parquet"])
    given = parser.parse_args()
    rivals(given.tables, given.python) if given.study == "rivals" else scale(given.rows, given.format)


if __name__ == "__main__":
    main()
