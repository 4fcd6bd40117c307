"""`best` against AutoGluon, and `standard` against one CatBoost fit. Run it on an idle machine.

    python -m benchmarks.rivals PRACTICE_FOLDER --python PYTHON [--tools A,B] [--tables A,B]

Each tool learns from 70% of a table and is scored on the rest. By default the tables are those that played
no part in the portfolio. PYTHON belongs to an environment of its own, with AutoGluon, its boosters and its
networks. Every time runs from the command to the written predictions.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn import metrics

from benchmarks.practice import list_tables, read_shuffled

SPOTCHECK = str(Path(sys.executable).with_name("spotcheck"))
METRICS = {"binary": "roc_auc", "multiclass": "accuracy", "regression": "r2"}
LARGE_FROM_ROWS, MAX_ROWS = 8_000, 150_000
RIVALS = {"best": "autogluon", "standard": "catboost"}

READ = """
import sys
import pandas as pd

folder, task, metric, budget = sys.argv[1:]
train, test = (pd.read_csv(f"{folder}/{name}.csv") for name in ("train", "test"))
"""
WRITE = """
values = pd.DataFrame(model.predict_proba(test))[1] if task == "binary" else model.predict(test)
column = "p(1)" if task == "binary" else "y"
pd.DataFrame(values).set_axis([column], axis=1).to_csv(f"{folder}/out.csv", index=False)
"""
PROGRAMS = {
    "autogluon": """
from autogluon.tabular import TabularPredictor

model = TabularPredictor("y", problem_type=task, eval_metric=metric, path=f"{folder}/models", verbosity=0)
model.fit(train, presets="best_quality", dynamic_stacking=False, num_stack_levels=0, time_limit=float(budget))
""",
    "catboost": """
from catboost import CatBoostClassifier, CatBoostRegressor

target = train.pop("y")
words = list(train.select_dtypes(exclude="number"))
train, test = (part.astype(dict.fromkeys(words, str)) for part in (train, test))
kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
model = kind(cat_features=words, verbose=0, allow_writing_files=False).fit(train, target)
""",
}


def call(*words: object) -> str:
    ended = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stderr)
    return ended.stdout


def run_spotcheck(folder: Path, task: str, preset: str, budget: int) -> dict[str, object]:
    words = ["--target", "y", "--task", task, "--metric", METRICS[task], "--preset", preset, "--json"]
    words += ["--budget", str(budget)] if preset == "best" else []
    began = time.perf_counter()
    result = json.loads(call(SPOTCHECK, "run", folder / "train.csv", *words))
    seconds, more = time.perf_counter() - began, ["--probabilities"] if task == "binary" else []
    call(SPOTCHECK, "predict", result["run"], folder / "test.csv", "--out", folder / "out.csv", *more)
    return {
        "run seconds": round(seconds, 1),
        "expected": [round(result["expected"][key], 4) for key in ("low", "score", "high")],
        "MB": round(Path(result["run"]).stat().st_size / 1e6, 1),
        "winner": result["winner"],
    }


def score(task: str, y_true: pd.Series, predictions: pd.DataFrame) -> float:
    if task == "binary":
        return float(metrics.roc_auc_score(y_true, predictions["p(1)"]))
    return float(
        (metrics.r2_score if task == "regression" else metrics.accuracy_score)(y_true, predictions.y)
    )


def measure(tool: str, frame: pd.DataFrame, task: str, python: str) -> dict[str, object]:
    budget, trained = 60 if len(frame) >= LARGE_FROM_ROWS else 30, int(0.7 * len(frame))
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        folder = Path(os.environ["SPOTCHECK_HOME"])
        frame[:trained].to_csv(folder / "train.csv", index=False)
        frame[trained:].drop(columns="y").to_csv(folder / "test.csv", index=False)
        began, found = time.perf_counter(), {}
        if tool in PROGRAMS:
            call(python, "-c", READ + PROGRAMS[tool] + WRITE, folder, task, METRICS[task], budget)
        else:
            found = run_spotcheck(folder, task, tool, budget)
        seconds = round(time.perf_counter() - began, 1)
        actual = score(task, frame.y[trained:], pd.read_csv(folder / "out.csv"))
    return {"score": round(actual, 5), "seconds": seconds} | found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("--python")
    parser.add_argument("--tools", default="best,autogluon,standard,catboost")
    parser.add_argument("--tables")
    given = parser.parse_args()
    tables, scores = list_tables(given.practice), {}
    for name in given.tables.split(",") if given.tables else tables.query("held_out").index:
        frame, task = read_shuffled(given.practice, name)[:MAX_ROWS], tables.task[name]
        frame = frame if task == "regression" else frame.assign(y=pd.factorize(frame.y, sort=True)[0])
        for tool in given.tools.split(","):
            if len(frame) >= LARGE_FROM_ROWS or tool not in ("standard", "catboost"):
                found = measure(tool, frame, task, given.python)
                scores[tool, name] = found["score"]
                print(f"{name:<14} {tool:<10} {json.dumps(found)}", flush=True)
    for ours, rival in RIVALS.items():
        leads = [
            own - scores[rival, n]
            for (tool, n), own in scores.items()
            if tool == ours and (rival, n) in scores
        ]
        if leads:
            ahead = sum(lead > 0 for lead in leads)
            print(
                f"{ours} is ahead of {rival} on {ahead} of {len(leads)}; its least lead is {min(leads):.4f}."
            )


if __name__ == "__main__":
    main()
