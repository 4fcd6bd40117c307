"""How often `evaluate` raises a false alarm on real tables, and how often it notices a real change.

    python -m benchmarks.evaluation PRACTICE_FOLDER [--tables A,B] [--runs N]

Each run learns from 300 or 2,000 rows of a table that played no part in choosing the thresholds. Its saved
model is then evaluated on batches of the other rows: as they are, with a fifth of their targets shuffled, and
with the most important numeric column moved by half its standard deviation. Each batch is drawn afresh.
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import spotcheck
from benchmarks.honesty_after import in_one_process
from benchmarks.practice import list_tables, read_shuffled

TRAINED, BATCHES = (300, 2_000), (30, 100, 300, 300, 1_000) * 2
SHARE_SHUFFLED, SHIFT = 0.2, 0.5


def trials(frame: pd.DataFrame, task: str, trained: int, folder: Path) -> list[dict[str, object]]:
    run = spotcheck.compare(frame[:trained], "y", task=task, preset="quick")
    run.export(folder / "model.skops", overwrite=True)
    model, generator, records = spotcheck.open_model(folder / "model.skops"), np.random.default_rng(0), []
    numbers = [
        name for name in run.effects().column if frame[name].dtype.kind in "if" and frame[name].nunique() > 12
    ]
    warnings.simplefilter("ignore")  # here, since the runner's thread resets the filters
    for rows in (size for size in BATCHES if trained + size <= len(frame)):
        batch = frame[trained:].sample(rows, random_state=generator)
        fresh = model.evaluate(batch)
        records.append(
            {"rows": rows, "false score": fresh.as_expected is False, "false drift": bool(fresh.drift)}
        )
        records[-1]["false alarm"] = fresh.as_expected is False or bool(fresh.drift)
        if numbers:
            moved = batch.assign(**{numbers[0]: batch[numbers[0]] + SHIFT * frame[numbers[0]].std()})
            drift = model.evaluate(moved.drop(columns="y")).drift
            records[-1]["shift named first"] = bool(drift) and drift[0].column == numbers[0]
        chosen = batch.index[: int(SHARE_SHUFFLED * rows)]
        batch.loc[chosen, "y"] = generator.choice(frame.y.to_numpy(), len(chosen))
        records[-1]["shuffling noticed"] = model.evaluate(batch).as_expected is False
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("--tables")
    parser.add_argument("--runs", type=int, default=4)
    given, found = parser.parse_args(), {}
    tables = list_tables(given.practice)
    for name in given.tables.split(",") if given.tables else tables.query("held_out").index:
        frame, records = read_shuffled(given.practice, name), []
        for trained in [rows for rows in TRAINED if rows < 0.7 * len(frame)] * given.runs:
            with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"], in_one_process():
                frame = frame.sample(frac=1, random_state=len(records), ignore_index=True)
                records += trials(frame, tables.task[name], trained, Path(os.environ["SPOTCHECK_HOME"]))
        if records:
            found[name] = pd.DataFrame(records).astype(float)
            means = found[name].groupby("rows")[["false alarm", "shuffling noticed"]].mean().round(2)
            print(f"{name:<14}", means.to_dict(), flush=True)
    every = pd.concat(found)
    print(
        every.groupby("rows").mean().round(3).to_string(),
        f"\n{every['false alarm'].sum():.0f} false alarms in {len(every)} trials",
    )


if __name__ == "__main__":
    main()
