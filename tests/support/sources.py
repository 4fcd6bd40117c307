"""One DataFrame, saved in each of the ways that spotcheck reads. Each function returns the options."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyreadstat


def to_sqlite(path, **tables):
    with closing(sqlite3.connect(path)) as connection:
        for name, frame in tables.items():
            frame.to_sql(name, connection, index=False)
    return str(path)


def to_duckdb(path, **tables):
    with duckdb.connect(str(path)) as connection:
        for name, frame in tables.items():
            connection.from_df(frame).create(name)
    return str(path)


def _file(suffix, write):
    def save(frame, stem):
        write(frame, f"{stem}{suffix}")
        return {"data": f"{stem}{suffix}"}

    return save


def _folder(frame, stem):
    Path(stem).mkdir()
    first, second, third = (frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), 3))
    first.to_csv(f"{stem}/part-9.csv", index=False)
    second.to_parquet(f"{stem}/part-10.parquet")
    third.iloc[:, ::-1].to_csv(f"{stem}/part-11.csv.gz", index=False, sep=";")
    return {"data": stem}


def _for_readstat(write):
    return lambda frame, path: write(frame.astype(dict.fromkeys(frame.select_dtypes("str"), object)), path)


OTHER = pd.DataFrame({"n": [1, 2]})
SOURCES = {
    "csv": _file(".csv", lambda frame, path: frame.to_csv(path, index=False)),
    "parquet": _file(".parquet", lambda frame, path: frame.to_parquet(path, row_group_size=17)),
    "feather": _file(".feather", lambda frame, path: frame.to_feather(path, chunksize=13)),
    "stata": _file(".dta", lambda frame, path: frame.to_stata(path, write_index=False, version=118)),
    "spss": _file(".sav", _for_readstat(pyreadstat.write_sav)),
    "sas": _file(".xpt", _for_readstat(pyreadstat.write_xport)),
    "folder": _folder,
    "sqlite": lambda frame, stem: {"data": to_sqlite(f"{stem}.db", t=frame, other=OTHER), "table": "t"},
    "duckdb": lambda frame, stem: {"data": to_duckdb(f"{stem}.duckdb", t=frame)},
    "query": lambda frame, stem: {
        "data": "sqlite:///" + to_sqlite(f"{stem}.sqlite", t=frame, other=OTHER),
        "query": "SELECT * FROM t;",
    },
}


def mixed_table(seed, rows=90):
    """Amounts, counts, labels and times, each with missing values, and the class `y`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.normal(50, 20, rows).round(random.integers(1, 5)),
            "visits": random.integers(0, random.choice([4, 400]), rows).astype(float),
            "city": random.choice(["Oslo", "New York", "Köln", "a, b"], rows),
            "zip": random.choice(["00501", "10001", "02134"], rows),
            "seen": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 9000, rows), unit="h"),
        }
    )
    y = np.where(frame.amount + 20 * (frame.city == "Oslo") + random.normal(0, 15, rows) > 55, "yes", "no")
    frame = frame.mask(random.random(frame.shape) < random.choice([0, 0.1]))
    frame.loc[: random.choice([-1, rows // 3]), random.choice(frame.columns)] = None  # a whole batch is blank
    return frame.assign(y=y)
