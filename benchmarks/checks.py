"""How often the data checks raise an alarm on real tables, and whether luck decides that.

python -m benchmarks.checks PRACTICE

Each table is checked whole and in samples. Every sample is checked again in other orders of its rows, and
under the other task where the target allows one. Exits with 1 if any of that changes an alarm.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks.practice import list_tables, read_shuffled
from spotcheck.data.read import from_frame
from spotcheck.options import Options
from spotcheck.planning.planner import audit_table

ALARMS = ("identifier", "repeated-subjects", "copied-rows", "target-copy", "suspect-leak")
SIZES, MAX_ROWS, MAX_CLASSES = (100, 300, 1_000), 20_000, 20


def alarms(frame: pd.DataFrame, task: str) -> set[tuple[str, tuple[str, ...]]]:
    options = Options(target=("y",), task=task, time="none")  # a time order is an order of the rows
    findings = audit_table(from_frame(frame.reset_index(drop=True), options), options).findings
    return {(each.code, each.columns) for each in findings if each.code in ALARMS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    folder, counts = parser.parse_args().practice, Counter[str]()
    for name, task in list_tables(folder).task.items():
        whole = read_shuffled(folder, name)[:MAX_ROWS]
        task, other = ("regression", "classification")[:: 1 if task == "regression" else -1]
        for frame in [*(whole[:rows] for rows in SIZES if rows < len(whole)), whole]:
            found = alarms(frame, task)
            orders = [alarms(each, task) for each in (frame[::-1], frame.sort_values("y"))]
            has_two_tasks = frame.y.dtype.kind in "if" and frame.y.nunique() <= MAX_CLASSES
            changes = {
                "changed with the order": any(each != found for each in orders),
                "changed with the task": has_two_tasks and alarms(frame, other) != found,
            }
            counts.update(
                {"samples": 1, "with an alarm": int(bool(found))} | {k: int(v) for k, v in changes.items()}
            )
            if found or any(changes.values()):
                print(f"{name}, {len(frame):,} rows:", *found, *(key for key in changes if changes[key]))
    print(*(f"{count} {what}" for what, count in counts.items()), sep=", ")
    sys.exit(1 if counts["changed with the order"] or counts["changed with the task"] else 0)


if __name__ == "__main__":
    main()
