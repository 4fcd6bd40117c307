"""spotcheck, PyCaret, lazypredict and AutoGluon, each with its default settings. Run it on an idle machine.

    python -m benchmarks.defaults PRACTICE_FOLDER ENVIRONMENTS

The folder ENVIRONMENTS holds the virtual environments pycaret, lazypredict and autogluon. Each tool is told
the task and the metric, learns from 70% of a table, and is scored on the rest. The real tables are those
under 10,000 rows that played no part in the presets. In the made-up tables nothing can be predicted, so an
honest tool reports a ROC AUC of 0.5.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.practice import list_tables
from benchmarks.rivals import measure, read_coded

TOOLS = ("standard", "pycaret", "lazypredict", "autogluon-default")
MAX_ROWS, TRIALS = 10_000, 5


def random_labels(seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(430, 10))).add_prefix("x").assign(y=random.integers(2, size=430))


def repeated_patients(seed: int) -> pd.DataFrame:
    """Five similar visits of each patient, who has one random label."""
    patients = random_labels(seed)[:100].rename_axis("patient_id").reset_index()
    visits = patients.loc[patients.index.repeat(5)].reset_index(drop=True)
    features = visits.filter(regex="^x").columns
    visits[features] += np.random.default_rng(seed).normal(0, 0.2, (len(visits), len(features)))
    return visits


def tables(practice: Path) -> Iterator[tuple[str, str, pd.DataFrame, str]]:
    for name, task in list_tables(practice).query(f"held_out and rows < {MAX_ROWS}").task.items():
        yield "real", name, read_coded(practice, name, task), task
    for make in (random_labels, repeated_patients):
        yield from (
            (make.__name__, f"{make.__name__} {seed}", make(seed), "binary") for seed in range(TRIALS)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("environments", type=Path)
    given, rows = parser.parse_args(), []
    for kind, name, frame, task in tables(given.practice):
        for tool in TOOLS:
            found = measure(tool, frame, task, given.environments)
            rows.append({"kind": kind, "table": name, "tool": tool} | found)
            print(f"{name:<20} {tool:<18} {json.dumps(found)}", flush=True)
    results = pd.DataFrame(rows)
    real = results.query("kind == 'real'")
    real = real.assign(rank=real.groupby("table").score.rank(ascending=False))
    print(real.groupby("tool").agg({"rank": "mean", "score": "mean", "seconds": "median"}))
    print(results.query("kind != 'real'").pivot_table("reported", "tool", "kind"))


if __name__ == "__main__":
    main()
