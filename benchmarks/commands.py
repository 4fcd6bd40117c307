"""Times every command and Python call that follows a run. Run it on an idle machine.

    python -m benchmarks.commands SMALL.csv LARGE.csv [--only commands|python]

Each table's target is `y`. The commands run in the order of a real job, so the first one that needs a fit
pays for it. The Python calls have a run of their own, and leave out the time of the imports.
"""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import spotcheck
from benchmarks.speed import COMMAND

MANY_ROWS = 500_000
COMMANDS = [
    "describe train.csv --target y",
    "models",
    "run train.csv --target y --name first",
    "runs",
    "show first",
    "inspect first",
    "inspect first --plot importance",
    "inspect first --plot effect",
    "inspect first --plot reasons",
    "inspect first --plot learning",
    "predict first one.csv --out 1.csv",
    "predict first one.csv --out 2.csv",
    "export first --out m.skops",
    "export first --out m.joblib",
    "export first --out m.py",
    "predict m.skops one.csv --out 3.csv",
    "predict m.skops many.csv --out 4.csv",
    "predict m.skops later.csv --reasons 3 --out 5.csv",
    "evaluate m.skops later.csv",
    "report first --out r.html",
    "stack first",
    "tune first --trials 10",
    "run --like first --preset quick --name second",
    "diff first second",
]
BY_HAND = """
import joblib, pandas as pd

X = pd.read_csv("many.csv")
pd.DataFrame(joblib.load("m.joblib").pipeline_.predict(X)).to_csv("6.csv", index=False)
"""

Timed = Iterator[tuple[str, Callable[[], object]]]


def run_program(*words: str) -> None:
    ended = subprocess.run(words, capture_output=True, text=True)
    if ended.returncode > 1 or "Traceback" in ended.stderr:
        raise SystemExit(ended.stderr)


def commands() -> Timed:
    for line in COMMANDS:
        yield line, partial(run_program, COMMAND, *line.split())
    yield (
        "read_csv, the bare pipeline and to_csv",
        partial(run_program, str(Path(COMMAND).with_name("python")), "-c", BY_HAND),
    )


def python_calls(train: pd.DataFrame, later: pd.DataFrame) -> Timed:
    yield "compare", partial(spotcheck.compare, train, "y", name="python")
    run = spotcheck.open_run("python")
    yield "open_run(…).board", lambda: spotcheck.open_run("python").board
    yield "run.model", run.model
    yield "run.predict", partial(run.predict, later)
    yield "run.evaluate", partial(run.evaluate, later)
    yield "run.effects", run.effects
    yield "run.reasons", partial(run.reasons, 1)
    yield "run.report", partial(run.report, "p.html")
    yield "run.export", partial(run.export, "p.skops")
    yield "open_model", partial(spotcheck.open_model, "p.skops")
    yield "model.predict, one row", partial(spotcheck.open_model("p.skops").predict, later[:1])


def measure(table: pd.DataFrame, only: str) -> dict[str, float]:
    table = table.sample(frac=1, random_state=0)
    train, later = table[: len(table) * 9 // 10], table[len(table) * 9 // 10 :]
    X, seconds = later.drop(columns="y"), {}
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        os.chdir(os.environ["SPOTCHECK_HOME"])
        files = {
            "train": train,
            "later": later,
            "one": X[:1],
            "many": X.sample(MANY_ROWS, replace=True, random_state=0),
        }
        for name, frame in files.items():
            frame.to_csv(f"{name}.csv", index=False)
        for group, calls in (("commands", commands()), ("python", python_calls(train, later))):
            for name, call in calls if only in ("", group) else ():
                began = time.perf_counter()
                call()
                seconds[name] = time.perf_counter() - began
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--only", choices=["commands", "python"], default="")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = {path.name: pd.read_csv(path) for path in given.tables}
    seconds = pd.DataFrame({name: measure(table, given.only) for name, table in tables.items()})
    print(seconds.round(2).to_string())


if __name__ == "__main__":
    main()
