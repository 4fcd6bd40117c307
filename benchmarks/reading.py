"""The time to read a million rows of 20 numbers: python benchmarks/reading.py [ANOTHER_PYTHON]

Name the interpreter of an environment with another version of spotcheck to time that one in turn with this.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

REPEATS = 9  # the least is reported, since other work on the machine only adds
TIMED = """
import sys, time, duckdb
from spotcheck.data.read import read_table
from spotcheck.options import Options
started = time.perf_counter()
read_table(Options(sys.argv[1]))
print(time.perf_counter() - started)
"""


def seconds(python: str, path: Path) -> float:
    return float(subprocess.run([python, "-c", TIMED, path], capture_output=True, check=True).stdout)


def main() -> None:
    values = np.random.default_rng(0).normal(size=(1_000_000, 20))
    tables = {"17 digits": values, "4 decimals": values.round(4), "5 values": values.round().clip(-2, 2) + 3}
    pythons = [sys.executable, *sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "numbers.csv"
        for name, table in tables.items():
            duckdb.from_df(pd.DataFrame(table).add_prefix("x")).write_csv(str(path))
            times = [[seconds(python, path) for python in pythons] for _ in range(REPEATS)]
            print(f"{name:12}", *(f"{min(own):6.2f} s" for own in zip(*times, strict=True)))


if __name__ == "__main__":
    main()
