"""The presets `standard` and `best` against AutoGluon. Run it on an idle machine.

    python -m benchmarks.rivals PRACTICE_FOLDER ENVIRONMENTS RESULTS.jsonl [--tools A,B] [--tables A,B]

Each tool learns from 70% of a table and is scored on the rest. By default the tables are those that played
no part in the portfolio. The folder ENVIRONMENTS holds a virtual environment named autogluon, with
AutoGluon, its boosters and its networks. Every time runs from the command to the written predictions. The
results are added to the file, and the latest of each tool and table are then summarized.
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
SHARES_OF_BUDGET = {"standard": None, "best": 1, "best-half": 0.5}
LEVEL = 0.0005  # a smaller gap counts as none

READ = """
import json, os, sys
import pandas as pd

folder, task, metric, budget = sys.argv[1:]
os.chdir(folder)
reported = None  # the score that the tool gives for its own winner
train, test = (pd.read_csv(f"{folder}/{name}.csv", skip_blank_lines=False) for name in ("train", "test"))
"""
WRITE = """
values = pd.DataFrame(model.predict_proba(test))[1] if task == "binary" else model.predict(test)
column = "p(1)" if task == "binary" else "y"
pd.DataFrame(values).set_axis([column], axis=1).to_csv(f"{folder}/out.csv", index=False)
print("\\n" + json.dumps(reported and round(float(reported), 4)))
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
    "skrub": """
from skrub import tabular_pipeline

target = train.pop("y")
model = tabular_pipeline("regressor" if task == "regression" else "classifier").fit(train, target)
""",
    # A ridge on n-grams, levels and splines, and then LightGBM on its out-of-fold prediction.
    "script": """
import lightgbm, numpy as np
from sklearn import feature_extraction, impute, linear_model, model_selection, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

target, numbers = train.pop("y"), list(train.select_dtypes("number"))
words = [name for name in train if name not in numbers]
test[numbers] = test[numbers].apply(pd.to_numeric, errors="coerce")
for part in (train, test):
    part[words] = part[words].astype(object).fillna("").astype(str)
small = [name for name in words if train[name].nunique() <= 40]
ranks = impute.SimpleImputer(), preprocessing.QuantileTransformer(n_quantiles=100)
parts = [
    (feature_extraction.text.TfidfVectorizer(sublinear_tf=True, **kind), name)
    for name in words
    if name not in small
    for kind in ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (3, 4)})
]
parts += [(preprocessing.OneHotEncoder(handle_unknown="ignore"), words)]
parts += [(make_pipeline(*ranks, preprocessing.SplineTransformer(6)), numbers)]
encoder = make_column_transformer(*parts, sparse_threshold=1)
X, X_test = encoder.fit_transform(train), encoder.transform(test)
Y = pd.get_dummies(target).to_numpy(float) if task == "multiclass" else target
ridge = linear_model.Ridge(3.0, tol=1e-3)
scores = model_selection.cross_val_predict(ridge, X, Y, cv=5), ridge.fit(X, Y).predict(X_test)
kinds = {name: pd.CategoricalDtype(train[name].unique()) for name in small}
train, test = (
    part[numbers + small].astype(kinds).join(pd.DataFrame(each)).rename(columns=lambda name: str(hash(name)))
    for part, each in zip((train, test), scores)
)
kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
model = kind(n_estimators=200, learning_rate=0.03, num_leaves=15, verbose=-1, n_jobs=1).fit(train, target)
""",
    "autogluon-default": """
from autogluon.tabular import TabularPredictor

model = TabularPredictor("y", problem_type=task, eval_metric=metric, verbosity=0).fit(train)
reported = model.leaderboard().set_index("model").score_val[model.model_best]
""",
    "pycaret": """
from pycaret import classification, regression

pycaret = regression if task == "regression" else classification
column = {"roc_auc": "AUC", "accuracy": "Accuracy", "r2": "R2"}[metric]
pycaret.setup(train, target="y", session_id=0, verbose=False)
best = pycaret.compare_models(sort=column, verbose=False)
reported = pycaret.pull()[column].iloc[0]
model = pycaret.finalize_model(best)
""",
    # It leaves the split to its user, and the winner has to give probabilities where the metric needs them.
    "lazypredict": """
from lazypredict.Supervised import LazyClassifier, LazyRegressor
from sklearn.model_selection import train_test_split

target = train.pop("y")
lazy = LazyRegressor() if task == "regression" else LazyClassifier()
scores = lazy.fit(*train_test_split(train, target, test_size=0.2, random_state=0))[0]
scores = scores[{"roc_auc": "ROC AUC", "accuracy": "Accuracy", "r2": "R-Squared"}[metric]].astype(float)
scores = scores[[task != "binary" or hasattr(lazy.models[name], "predict_proba") for name in scores.index]]
reported, model = scores.max(), lazy.models[scores.idxmax()].fit(train, target)
""",
}
ENVIRONMENT_OF = dict.fromkeys(("catboost", "autogluon-default", "skrub", "script"), "autogluon")


def call(*words: object) -> str:
    ended = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stderr)
    return ended.stdout


def run_spotcheck(folder: Path, task: str, tool: str, budget: int) -> dict[str, object]:
    preset, share = tool.removesuffix("-half"), SHARES_OF_BUDGET.get(tool)
    words = ["--target", "y", "--task", task, "--metric", METRICS[task], "--preset", preset, "--json"]
    words += ["--budget", str(budget * share)] if share else []
    began = time.perf_counter()
    result = json.loads(call(SPOTCHECK, "run", folder / "train.csv", *words))
    seconds, more = time.perf_counter() - began, ["--probabilities"] if task == "binary" else []
    with_probabilities = [m["name"] for m in result["models"] if m["metrics"].get("log_loss") is not None]
    if more and result["winner"] not in with_probabilities:
        more += ["--models", with_probabilities[0]]
    call(SPOTCHECK, "predict", result["run"], folder / "test.csv", "--out", folder / "out.csv", *more)
    return {
        "run seconds": round(seconds, 1),
        "reported": round(result["expected"]["score"], 4),
        "interval": [round(result["expected"][key], 4) for key in ("low", "high")],
        "MB": round(Path(result["run"]).stat().st_size / 1e6, 1),
        "winner": result["winner"],
    }


def score(task: str, y_true: pd.Series, predictions: pd.DataFrame) -> float:
    if task == "binary":
        return float(metrics.roc_auc_score(y_true, predictions["p(1)"]))
    return float(
        (metrics.r2_score if task == "regression" else metrics.accuracy_score)(y_true, predictions.y)
    )


def measure(tool: str, frame: pd.DataFrame, task: str, environments: Path) -> dict[str, object]:
    budget, trained = 60 if len(frame) >= LARGE_FROM_ROWS else 30, int(0.7 * len(frame))
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        folder = Path(os.environ["SPOTCHECK_HOME"])
        frame[:trained].to_csv(folder / "train.csv", index=False)
        frame[trained:].drop(columns="y").to_csv(folder / "test.csv", index=False)
        began, found = time.perf_counter(), {}
        if tool in PROGRAMS:
            python = environments / ENVIRONMENT_OF.get(tool, tool) / "bin" / "python"
            printed = call(python, "-c", READ + PROGRAMS[tool] + WRITE, folder, task, METRICS[task], budget)
            found = {"reported": json.loads(printed.splitlines()[-1])}
        else:
            found = run_spotcheck(folder, task, tool, budget)
        seconds = round(time.perf_counter() - began, 1)
        actual = score(task, frame.y[trained:], pd.read_csv(folder / "out.csv"))
    return {"score": round(actual, 5), "seconds": seconds} | found


def read_coded(practice: Path, name: str, task: str) -> pd.DataFrame:
    frame = read_shuffled(practice, name)[:MAX_ROWS]
    return frame if task == "regression" else frame.assign(y=pd.factorize(frame.y, sort=True)[0])


def summarize(results: pd.DataFrame) -> None:
    latest = results.drop_duplicates(["table", "tool"], keep="last").sort_values("rows")
    wide = latest.pivot(index=["rows", "table"], columns="tool", values=["score", "seconds"])
    print(wide.to_string())
    if "autogluon" not in wide["score"]:
        return
    leads, shares = wide["score"].sub(wide["score"].autogluon, axis=0), wide["seconds"]
    shares, is_large = shares.div(shares.autogluon, axis=0), wide.index.get_level_values(0) >= LARGE_FROM_ROWS
    for tool in leads.columns.drop("autogluon"):
        for size, part in (("small", ~is_large), ("large", is_large)):
            lead, share = leads[tool][part].dropna(), shares[tool][part].dropna()
            print(
                f"{tool}, {size}: ahead on {(lead > 0).sum()} of {len(lead)}, and level or ahead on "
                f"{(lead > -LEVEL).sum()}, in {share.median():.2f} of the time (at most {share.max():.2f})."
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("environments", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--tools", default="standard,best,best-half,autogluon")
    parser.add_argument("--tables")
    given = parser.parse_args()
    tables = list_tables(given.practice)
    for name in given.tables.split(",") if given.tables else tables.query("held_out").index:
        frame = read_coded(given.practice, name, tables.task[name])
        for tool in given.tools.split(","):
            found = measure(tool, frame, tables.task[name], given.environments)
            print(line := json.dumps({"table": name, "rows": len(frame), "tool": tool} | found), flush=True)
            with given.results.open("a") as file:
                print(line, file=file)
    summarize(pd.read_json(given.results, lines=True))


if __name__ == "__main__":
    main()
