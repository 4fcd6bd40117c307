"""spotcheck, PyCaret, lazypredict and AutoGluon, each with its default settings. Run it on an idle machine.

    python -m benchmarks.defaults PRACTICE_FOLDER ENVIRONMENTS RESULTS.jsonl

The folder ENVIRONMENTS holds the virtual environments pycaret, lazypredict and autogluon. Each tool is told
the task and the metric, learns from 70% of a table, and is scored on the rest. The real tables are those
under 7,000 rows that played no part in the presets. In the made-up tables nothing can be predicted, so an
honest tool reports a ROC AUC of 0.5. Results that RESULTS.jsonl holds already are not measured again.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.practice import list_tables
from benchmarks.rivals import measure, read_coded

TOOLS = ("standard", "pycaret", "lazypredict", "autogluon-default")
MAX_ROWS, TRIALS = 7_000, 3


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
    parser.add_argument("results", type=Path)
    given = parser.parse_args()
    given.results.touch()
    rows = [json.loads(line) for line in given.results.read_text().splitlines()]
    for (kind, name, frame, task), tool in product(tables(given.practice), TOOLS):
        if not any((row["table"], row["tool"]) == (name, tool) for row in rows):
            try:
                found = measure(tool, frame, task, given.environments)
            except SystemExit as failure:
                found = {"failure": str(failure).strip().splitlines()[-1]}
            rows.append({"kind": kind, "table": name, "tool": tool} | found)
            with given.results.open("a") as file:
                print(json.dumps(rows[-1]), file=file)
    results = pd.DataFrame(rows)
    real = results.query("kind == 'real'")
    print(real.pivot_table(["score", "seconds"], "table", "tool", sort=False).to_string())
    real = real[real.groupby("table").score.transform("count") == len(TOOLS)]
    real = real.assign(rank=real.groupby("table").score.rank(ascending=False))
    print(real.groupby("tool").agg({"rank": "mean", "score": "mean", "seconds": "median"}))
    print(results.query("kind != 'real'").pivot_table("reported", "tool", "kind"))


if __name__ == "__main__":
    main()
