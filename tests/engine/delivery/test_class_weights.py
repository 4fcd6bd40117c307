import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spotcheck.api.public import compare
from tests.support.commands import PATIENCE, command_json, succeeds
from tests.support.runs import finished_run
from tests.support.tables import rare_fraud, rows_of

pytestmark = pytest.mark.usefixtures("inline_runner")
WITHOUT_SPOTCHECK = """
import runpy, sys
sys.modules.update(dict.fromkeys(["spotcheck", "spotcheck_tui", "skops"]))
import joblib, pandas
script = runpy.run_path("m.py")
joblib.dump(script["fit"](), "fitted.joblib")
for name in ("m.joblib", "fitted.joblib"):
    model, new = joblib.load(name), pandas.read_csv("new.csv")
    print(*script["predict"](model, new, True)[["y", "p(1)"]].sum())
"""


@pytest.mark.parametrize(
    "name",
    [
        "balanced(logistic)",
        "logistic:class_weight=balanced",
        "bag:3(balanced(logistic))",
        "balanced(rf:n_estimators=20:min_samples_leaf=3)",
        "balanced(lgbm-0.1-15:num_leaves=4)",
        "xgb-0.3-15-1.0-2:scale_pos_weight=10",
    ],
)
def test_probabilities_average_the_share_of_the_class_whatever_the_class_weights(name):
    frame = rare_fraud()
    written = compare(frame, "y", models=[name], folds=2).predict(rare_fraud(4000, 1), probabilities=True)
    assert written["p(1)"].mean() == pytest.approx(frame.y.mean(), abs=0.015)


def test_the_correction_of_a_logistic_regression_is_the_one_that_theory_gives():
    frame = rare_fraud(3000)
    run = compare(frame, "y", models="balanced(logistic)", folds=2, metric="balanced_accuracy")
    theirs = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    X, folds = frame.drop(columns="y"), StratifiedKFold(2, shuffle=True, random_state=0)
    scores = cross_val_score(theirs, X, frame.y, cv=folds, scoring="balanced_accuracy")
    assert run.board.loc["balanced(logistic)", "scores"] == pytest.approx(scores)
    odds = np.exp(theirs.fit(X, frame.y).decision_function(X)) * frame.y.mean() / (1 - frame.y.mean())
    written = run.predict(X, probabilities=True, reasons=2)
    assert written["p(1)"].to_numpy() == pytest.approx(odds / (1 + odds), rel=0.1)
    assert written.y.tolist() == theirs.predict(X).tolist()
    total = written.attrs["base_values"]["1"] + written["effect(1)"] + written["effect(2)"]
    assert total.to_numpy() == pytest.approx(written["p(1)"].to_numpy())


@pytest.mark.parametrize(
    ("targets", "name"),
    [
        ("kind", "balanced(logistic)"),
        ("y,old", "balanced(logistic)"),
        ("y,kind", "balanced(cart:max_depth=2)"),
    ],
)
def test_every_class_of_every_target_keeps_its_share(targets, name):
    frame = rare_fraud()
    noisy = frame.age + np.random.default_rng(1).normal(size=len(frame))
    frame = frame.assign(old=(noisy > 2) * 1, kind=np.select([noisy > 2, noisy > 1], ["c", "b"], "a"))
    run = compare(frame, targets.split(","), features="amount,age", models=[name], folds=2)
    means = run.predict(frame, probabilities=True).filter(like="p(").mean()
    for column, mean in means.items():
        target, _, label = column[2:-1].rpartition("=")
        assert mean == pytest.approx((frame[target or targets].astype(str) == label).mean(), abs=0.02)


def test_a_threshold_of_one_half_is_a_probability_and_own_gives_the_weighted_decisions():
    frame = rare_fraud()
    run = compare(frame, "y", models="balanced(logistic)", folds=2)
    half, own = (run.predict(frame, probabilities=True, threshold=typed) for typed in (0.5, "own"))
    assert half.y.tolist() == (half["p(1)"] >= 0.5).tolist()
    shown = command_json("inspect", run.path, "--plot", "threshold", "--threshold", "own")
    assert own.y.mean() > 0.2
    assert (own["p(1)"] >= shown["threshold"]).mean() == pytest.approx(own.y.mean(), abs=0.03)


def test_every_export_of_a_blend_of_weighted_models_agrees_without_spotcheck():
    rare_fraud().to_csv("train.csv", index=False)
    rare_fraud(200, 1).to_csv("new.csv", index=False)
    finished_run(
        "train.csv", target="y", models="balanced(logistic),lda", folds=2, metric="balanced_accuracy"
    )
    succeeds("stack", "last", "--with", "vote")
    for out in ("m.skops", "m.joblib", "m.py"):
        succeeds("export", "last", "--models", "stack-vote", "--out", out)
    succeeds("predict", "last", "new.csv", "--models", "stack-vote", "--probabilities", "--out", "run.csv")
    succeeds("predict", "m.skops", "new.csv", "--probabilities", "--out", "skops.csv")
    assert rows_of("skops.csv") == rows_of("run.csv")
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_SPOTCHECK], capture_output=True, text=True, timeout=PATIENCE
    )
    expected = pd.read_csv("run.csv")[["y", "p(1)"]].sum().tolist()
    assert list(map(float, done.stdout.split())) == pytest.approx(expected * 2), done.stderr
    assert expected[0] > 2 * expected[1]
