"""`predict`, `model()` and the three exports agree, and the last two need no spotcheck."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import spotcheck
from tests.support.commands import refusal, succeeds

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]

ROWS = 150
CLASSIFIERS = ["xgb-0.5-auto-0.8-2", "mlpavg-4", "balanced(logistic)", "sigmoid(svml-1.0)", "ovr(lda)"]
REGRESSORS = ["lgbm-0.5-auto", "scaled(mlpavg-4)", "ridgecv", "lr@target"]
# For each task: its options, and models to choose from.
TASKS = {
    "binary": ({"target": "binary"}, CLASSIFIERS),
    "multiclass": ({"target": "classes"}, CLASSIFIERS),
    "regression": ({"target": "amount"}, REGRESSORS),
    "multioutput": ({"target": "amount,other"}, ["lr", "scaled(svmr-1.0)"]),
    "multilabel": ({"target": "tags"}, ["logistic-1.0", "cart"]),
    "novelty": ({"target": "binary", "task": "novelty"}, ["iforest:n_estimators=5"]),
    "forecasting": (
        {"target": "amount", "time": "day", "horizon": 3, "known": "x"},
        [*REGRESSORS, "seasonal", "ets"],
    ),
    "clustering": ({"task": "clustering"}, ["kmeans-3"]),
}
SPLITS = [{}, {"group": "patient"}, {"time": "day"}, {"fold_column": "part"}, {"holdout": 0.2}]
WITHOUT_SPOTCHECK = """
import json, runpy, sys, warnings
import joblib, pandas as pd
sys.modules["spotcheck"] = None
warnings.simplefilter("ignore")
for folder in sys.argv[1:]:
    y_pred = joblib.load(f"{folder}/m.joblib").predict(pd.read_csv(f"{folder}/new.csv"))
    pd.DataFrame(y_pred).to_csv(f"{folder}/joblib.csv", index=False)
    sys.argv = ["m.py", f"{folder}/new.csv", f"{folder}/script.csv"]
    runpy.run_path(f"{folder}/m.py", run_name="__main__")
"""


def table(random):
    rows = ROWS + 9
    x, shop = random.normal(size=rows).round(2), np.resize(["a", "b", "c"], rows)
    signal = x + (shop == "a") + random.normal(size=rows)
    return pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=rows // 3).repeat(3),
            "shop": shop,
            "x": x,
            "z": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).round(2)),
            "patient": random.integers(30, size=rows),
            "part": random.integers(3, size=rows),
            "w": random.integers(0, 4, rows),
            "binary": np.where(signal > 1, "yes", "no"),
            "classes": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])],
            "amount": np.maximum(0, 3 * signal + 4).round(2),
            "other": (signal + x).round(2),
            "tags": np.where(signal > 0, "p;", "q;").astype(object) + np.where(x > 0, "r", "s"),
        }
    )


def random_options(seed):
    random = np.random.default_rng(seed)
    task = list(TASKS)[seed % len(TASKS)]
    options, models = TASKS[task]
    options = options | {"models": str(random.choice(models))}
    if task not in ("forecasting", "clustering"):
        options |= SPLITS[random.integers(len(SPLITS))]
    for name, value in {"weight": "w", "where": "shop <> 'c'", "derive": "square=x*x"}.items():
        if random.random() < 0.5 and (name, task) != ("weight", "clustering"):
            options[name] = value
    return options | ({} if "fold_column" in options else {"folds": 2})


def export_and_predict(folder, frame, name=None, **options):
    """Return what `predict` gives, once the ways that use spotcheck are seen to agree with it."""
    folder.mkdir()
    targets = options.get("target", "").split(",")
    roles = [options.get(role) for role in ("time", "group", "fold_column", "weight")]
    frame = frame[[column for column in frame if column in ("shop", "x", "z", *targets, *roles)]]
    frame[:ROWS].to_csv(folder / "train.csv", index=False)
    frame[ROWS:].drop(columns=targets, errors="ignore").to_csv(folder / "new.csv", index=False)
    run, new = spotcheck.compare(folder / "train.csv", **options), pd.read_csv(folder / "new.csv")
    name = name or options["models"]
    for suffix in ("skops", "joblib", "py"):
        run.export(folder / f"m.{suffix}", name)
    expected = run.predict(folder / "new.csv", name)
    assert_same(spotcheck.open_model(folder / "m.skops").predict(folder / "new.csv"), expected)
    assert_same(run.model(name).predict(new), expected)
    assert_same(clone(run.model(name)).fit(pd.read_csv(folder / "train.csv")).predict(new), expected)
    return expected


def assert_same(found, expected):
    """An array has the predictions alone, and a table may have scores too. CSV has dates as text."""
    found = pd.DataFrame(found)
    assert len(found) == len(expected)
    for at in range(found.shape[1]):
        ours, theirs = expected.iloc[:, at], found.iloc[:, at]
        if ours.dtype.kind == "f":
            assert theirs.tolist() == pytest.approx(ours.tolist(), abs=1e-6)
        else:
            assert theirs.astype(str).fillna("").tolist() == ours.astype(str).tolist()


def assert_agree_without_spotcheck(expected):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_SPOTCHECK, *expected], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for folder, frame in expected.items():
        for name in ("joblib.csv", "script.csv"):
            assert_same(pd.read_csv(folder / name, skip_blank_lines=False), frame)


@pytest.mark.parametrize(
    "seeds", [range(8), *(pytest.param(range(n, n + 24), marks=pytest.mark.slow) for n in (8, 32))]
)
def test_every_way_agrees_on_random_combinations_of_options(seeds):
    expected = {}
    for seed in seeds:
        print(seed, options := random_options(seed))
        folder = Path(f"case-{seed}")
        expected[folder] = export_and_predict(folder, table(np.random.default_rng(seed)), **options)
    assert_agree_without_spotcheck(expected)


def test_every_way_leaves_out_the_series_that_a_forecasts_filter_does():
    options = TASKS["forecasting"][0] | {"where": "shop <> 'c'", "models": "lr", "folds": 2}
    forecast = export_and_predict(Path("case"), table(np.random.default_rng(0)), **options)
    assert forecast.shop.tolist() == [*"aaabbb"]
    assert_agree_without_spotcheck({Path("case"): forecast})


PLUGIN = """
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

import spotcheck


class Deviations(TransformerMixin, BaseEstimator):
    '''How far x lies from the mean of its shop.'''

    def fit(self, X, y=None):
        self.means_ = X.groupby("shop").x.mean().to_dict()
        return self

    def transform(self, X):
        deviation = X.x - X.shop.map(self.means_)
        return pd.DataFrame({"square": deviation**2, "side": np.where(deviation > 0, "above", "below")})


spotcheck.add_features("deviations", Deviations())
"""


def test_a_plugins_feature_step_is_fitted_in_each_fold_and_exported_in_every_format(monkeypatch):
    monkeypatch.delitem(sys.modules, "my_features", raising=False)
    Path("my_features.py").write_text(PLUGIN)
    frame = table(np.random.default_rng(0))
    frame["amount"] += 5 * frame.x**2
    options = {"target": "amount", "plugin": "my_features.py", "folds": 2}
    expected = export_and_predict(Path("case"), frame, models="lr@deviations", **options)
    Path("my_features.py").rename("moved.py")
    assert_agree_without_spotcheck({Path("case"): expected})

    def by_hand(rows, train):
        deviation = rows.x - rows.shop.map(train.groupby("shop").x.mean())
        z = rows.z.fillna(train.z.median())
        return np.c_[rows.x, z, rows.z.isna(), pd.get_dummies(rows.shop), deviation**2, deviation > 0]

    run, train = spotcheck.open_run(), frame[:ROWS]
    for _, tested in run.out_of_fold("lr@deviations").groupby("split"):
        learnt = train.drop(tested.index)
        weights = np.linalg.lstsq(by_hand(learnt, learnt).astype(float), learnt.amount)[0]
        assert tested.predicted.to_numpy() == pytest.approx(
            by_hand(train.loc[tested.index], learnt) @ weights
        )
    found = json.loads(succeeds("inspect", "last", "--plot", "importance", "--json").stdout)
    assert found["columns"][0]["column"] == "x"
    monkeypatch.setattr("spotcheck.catalog.plugins._loaded", {})
    assert "--plugin" in refusal("predict", "case/m.skops", "case/new.csv", "--out", "out.csv")


STEPS = """
import numpy as np, spotcheck
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import FunctionTransformer, TargetEncoder

def squares(X): return X[["x"]].add_suffix("2") ** 2
def sorted_squares(X): return squares(X.sort_values("x"))
def signs(X): return X.assign(x=np.where(X.x > 0, "up", "down"))

for function in (squares, sorted_squares, signs):
    spotcheck.add_features(function.__name__, FunctionTransformer(function))
spotcheck.add_features("means", make_column_transformer((TargetEncoder(), ["shop"])))
"""


@pytest.mark.parametrize("time", ["day", "none"])
def test_feature_steps_may_sort_retype_and_cross_fit(time, monkeypatch):
    monkeypatch.delitem(sys.modules, "my_steps", raising=False)
    Path("my_steps.py").write_text(STEPS)
    frame, models = table(np.random.default_rng(0)), "lr@squares,lr@sorted_squares,lr@signs,lr@means"
    options = {"target": "amount", "features": "x,shop", "time": time, "folds": 2}
    run = spotcheck.compare(frame, models=models, plugin="my_steps.py", **options)
    y_pred = {name: run.model(name).predict(frame) for name in models.split(",")}
    assert y_pred["lr@sorted_squares"] == pytest.approx(y_pred["lr@squares"])
    assert np.corrcoef(y_pred["lr@signs"], frame.amount)[0, 1] > 0.6
    assert clone(run.model("lr@means")).fit(frame).predict(frame) == pytest.approx(y_pred["lr@means"])
    assert not any(row["warnings"] for row in json.loads(succeeds("show", "last", "--json").stdout)["models"])
