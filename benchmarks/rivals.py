"""`--preset best` against FLAML and against `standard`'s winner, on the same outer splits.

python -m benchmarks.rivals --data FOLDER --flaml PYTHON [--tables A,B] [--splits N] [--budget SECONDS]

PYTHON belongs to an environment of its own, with `flaml[automl]`. Times are those of the whole command
that learns; spotcheck's `predict`, which refits the winner, is timed beside it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import KFold, StratifiedKFold

from spotcheck.data.read import read_table
from spotcheck.options import Options

SPOTCHECK = str(Path(sys.executable).with_name("spotcheck"))
OUTER_FOLDS = 3
TIE = 0.002  # of a score from 0 to 1, or as a share of an error


@dataclass(frozen=True)
class Table:
    source: str
    target: str
    metric: str
    drop: tuple[str, ...] = ()  # identifiers and the like, which no tool is given


# Divided before any result was seen. Only the first half may inform the choice of models and settings.
FOR_IMPROVING = {
    "titanic": Table("titanic_train.csv", "Survived", "accuracy", ("PassengerId", "Name", "Ticket", "Cabin")),
    "wdbc": Table("wdbc.data", "1", "accuracy", ("0",)),
    "bank": Table("bank-additional.csv", "y", "roc_auc"),
    "ecoli": Table("ecoli.data", "8", "accuracy", ("0",)),
    "energy": Table("ENB2012_data.xlsx", "Y1", "rmse", ("Y2",)),
    "digits": Table("sample:digits", "digit", "accuracy"),
}
FOR_REPORTING = {
    "sonar": Table("sonar.csv", "60", "accuracy"),
    "churn": Table("churnTrain.csv", "churn", "roc_auc"),
    "houses": Table("house_prices_train.csv", "SalePrice", "rmse", ("Id",)),
    "diabetes": Table("sample:diabetes", "progression", "rmse"),
    "vote": Table("vote.arff", "Class", "accuracy"),
    "adult": Table("adult-train.csv", "14", "roc_auc"),
}
MAX_ROWS = 5000

FLAML = """
import sys
import pandas as pd
from flaml import AutoML

train, test, out, metric, budget = sys.argv[1:]
train, test = pd.read_csv(train), pd.read_csv(test)
automl = AutoML()
task = "regression" if metric == "rmse" else "classification"
target = train.pop("y")
automl.fit(train, target, task=task, metric=metric, time_budget=float(budget), seed=0, verbose=0)
values = automl.predict_proba(test)[:, 1] if metric == "roc_auc" else automl.predict(test)
pd.DataFrame({"p(1)" if metric == "roc_auc" else "y": values}).to_csv(out, index=False)
print(automl.best_loss if metric == "rmse" else 1 - automl.best_loss)
"""


@dataclass(frozen=True)
class Outcome:
    actual: float
    expected: float
    seconds: float
    note: str = ""


def load(table: Table, folder: Path) -> pd.DataFrame:
    """With plain column names, and the target as `y`."""
    source = table.source if table.source.startswith("sample:") else str(folder / table.source)
    frame = read_table(Options(data=source)).frame.drop(columns=list(table.drop))
    frame = frame.sample(MAX_ROWS, random_state=0) if len(frame) > MAX_ROWS else frame
    target = frame.pop(table.target)
    frame.columns = [f"x{number}" for number in range(frame.shape[1])]
    return frame.assign(y=target if table.metric == "rmse" else pd.factorize(target, sort=True)[0])


def score(metric: str, y_true: pd.Series, predictions: Path) -> float:
    predicted = pd.read_csv(predictions)
    if metric == "roc_auc":
        return float(metrics.roc_auc_score(y_true, predicted["p(1)"]))
    measure = metrics.root_mean_squared_error if metric == "rmse" else metrics.accuracy_score
    return float(measure(y_true, predicted["y"]))


def timed(*words: object) -> tuple[str, float]:
    began = time.perf_counter()
    ended = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stderr)
    return ended.stdout, time.perf_counter() - began


def ours(folder: Path, metric: str, y_true: pd.Series, preset: str, *more: object) -> Outcome:
    words = ["--target", "y", "--metric", metric, "--preset", preset, "--json", *more]
    printed, seconds = timed(SPOTCHECK, "run", folder / "train.csv", *words)
    result, out = json.loads(printed), folder / f"{preset}.csv"
    extra = ["--probabilities"] if metric == "roc_auc" else []
    refit = timed(SPOTCHECK, "predict", result["run"], folder / "test.csv", "--out", out, *extra)[1]
    note = f"+{refit:.0f} s to predict, {result['winner']}"
    return Outcome(score(metric, y_true, out), result["expected"]["score"], seconds, note)


def flaml(folder: Path, metric: str, y_true: pd.Series, python: str, budget: float) -> Outcome:
    files = [folder / name for name in ("train.csv", "test.csv", "flaml.csv")]
    printed, seconds = timed(python, "-c", FLAML, *files, metric, budget)
    return Outcome(score(metric, y_true, files[-1]), float(printed.split()[-1]), seconds)


def contest(name: str, table: Table, arguments: argparse.Namespace) -> dict[str, float]:
    """Each tool's mean score on unseen rows."""
    frame, metric, scores = load(table, arguments.data), table.metric, []
    splitter = (KFold if metric == "rmse" else StratifiedKFold)(OUTER_FOLDS, shuffle=True, random_state=0)
    for number, (train, test) in enumerate(list(splitter.split(frame, frame["y"]))[: arguments.splits], 1):
        with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
            folder, y_true = Path(os.environ["SPOTCHECK_HOME"]), frame["y"].iloc[test]
            frame.iloc[train].to_csv(folder / "train.csv", index=False)
            frame.iloc[test].drop(columns="y").to_csv(folder / "test.csv", index=False)
            outcomes = {
                "best": ours(folder, metric, y_true, "best", "--budget", arguments.budget),
                "standard": ours(folder, metric, y_true, "standard"),
            }
            if arguments.flaml:
                outcomes["flaml"] = flaml(folder, metric, y_true, arguments.flaml, arguments.budget)
        for tool, outcome in outcomes.items():
            figures = f"{outcome.actual:10.5g} {outcome.expected:10.5g} {outcome.seconds:8.1f}"
            print(f"{name:<9} {metric:<9} {number:<5} {tool:<9} {figures}  {outcome.note}", flush=True)
        scores.append({tool: outcome.actual for tool, outcome in outcomes.items()})
    return {tool: float(np.mean([split[tool] for split in scores])) for tool in scores[0]}


def verdict(metric: str, best: float, rival: float) -> str:
    gain = (rival - best) / rival if metric == "rmse" else best - rival
    return "wins" if gain > TIE else "losses" if gain < -TIE else "ties"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the public tables")
    parser.add_argument("--flaml", help="a Python that has FLAML; without it, FLAML is left out")
    parser.add_argument("--tables", default=",".join(FOR_REPORTING))
    parser.add_argument("--splits", type=int, default=OUTER_FOLDS, choices=range(1, OUTER_FOLDS + 1))
    parser.add_argument("--budget", type=float, default=30)
    arguments = parser.parse_args()
    tables = {name: (FOR_REPORTING | FOR_IMPROVING)[name] for name in arguments.tables.split(",")}
    print(f"{'table':<9} {'metric':<9} split {'tool':<9} {'actual':>10} {'expected':>10} {'seconds':>8}")
    means = [(table.metric, contest(name, table, arguments)) for name, table in tables.items()]
    for rival in [tool for tool in means[0][1] if tool != "best"]:
        counts = Counter(verdict(metric, own["best"], own[rival]) for metric, own in means)
        print(
            f"best against {rival}: "
            + ", ".join(f"{counts[end]} {end}" for end in ("wins", "ties", "losses"))
        )


if __name__ == "__main__":
    main()
