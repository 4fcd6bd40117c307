"""The time to read a million rows of 20 columns from each source: python benchmarks/reading.py [SOURCE ...]

Beside each stands the time that pandas takes, which works out no column's type or style.
With TEST_POSTGRES_URL set, as by .ci/postgres, it times PostgreSQL too.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

ROWS = 1_000_000
REPEATS = 5  # the least is reported, since other work on the machine only adds
TIMED = """
import glob, sys, time, duckdb, pandas as pd, sqlalchemy
from spotcheck.data.read import read_table
from spotcheck.options import Options
path = sys.argv[1]
started = time.perf_counter()
{}
print(time.perf_counter() - started)
"""


def to_folder(frame: pd.DataFrame, path: str) -> None:
    os.mkdir(path)
    for part, rows in frame.groupby(np.arange(ROWS) // 20_000):
        duckdb.from_df(rows).write_csv(f"{path}/{part}.csv")


def to_sqlite(frame: pd.DataFrame, path: str) -> None:
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("t", connection, index=False)


def to_duckdb(frame: pd.DataFrame, path: str) -> None:
    with duckdb.connect(path) as connection:
        connection.from_df(frame).create("t")


def to_postgres(frame: pd.DataFrame, url: str) -> None:
    import psycopg

    frame.head(0).to_sql("t", url, index=False, if_exists="replace")
    with psycopg.connect(url) as connection, connection.cursor().copy("COPY t FROM STDIN CSV") as copy:
        copy.write(frame.to_csv(index=False, header=False))


# How each source is written, and how pandas reads it.
SOURCES = {
    "csv": (lambda frame, path: duckdb.from_df(frame).write_csv(path), "pd.read_csv(path)"),
    "folder": (to_folder, "pd.concat(map(pd.read_csv, glob.glob(path + '/*')))"),
    "parquet": (pd.DataFrame.to_parquet, "pd.read_parquet(path)"),
    "feather": (pd.DataFrame.to_feather, "pd.read_feather(path)"),
    "dta": (lambda frame, path: frame.to_stata(path, write_index=False), "pd.read_stata(path)"),
    "sqlite": (to_sqlite, "pd.read_sql('SELECT * FROM t', 'sqlite:///' + path)"),
    "duckdb": (to_duckdb, "duckdb.connect(path).table('t').df()"),
    "postgres": (to_postgres, "pd.read_sql('SELECT * FROM t', path)"),
}


def seconds(code: str, path: str) -> float:
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < 10:
        done = subprocess.run(
            [sys.executable, "-c", TIMED.format(code), path], capture_output=True, check=True
        )
        times.append(float(done.stdout))
    return min(times)


def main() -> None:
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(ROWS, 20)).round(4)).add_prefix("x")
    labels = {f"x{at}": random.choice([f"level {n}" for n in range(8 * at + 2)], ROWS) for at in range(8)}
    tables = {"numbers": numbers, "8 of labels": numbers.assign(**labels)}
    server = os.environ.get("TEST_POSTGRES_URL")
    print(f"{'':22}{'spotcheck':>10}{'pandas':>9}")
    for source in sys.argv[1:] or [name for name in SOURCES if server or name != "postgres"]:
        write, peer = SOURCES[source]
        for name, frame in tables.items():
            with tempfile.TemporaryDirectory() as folder:
                path = str(server) if source == "postgres" else str(Path(folder, f"table.{source}"))
                write(frame, path)
                ours, theirs = (seconds(code, path) for code in ("read_table(Options(path))", peer))
                print(f"{source:10}{name:12}{ours:8.2f} s{theirs:7.2f} s", flush=True)


if __name__ == "__main__":
    main()
