"""Tune, details, export and predict, for each task that is not one plain target."""

import runpy

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spotcheck.analysis.plots import applicable_plots
from tests.support import tables
from tests.support.commands import command, command_json
from tests.support.tables import inputs

CASES = {
    "numbers": (tables.numbers, {"target": "a,b", "models": "ridge-0.1"}, "a b"),
    "classes": (
        tables.classes,
        {"target": "a,b", "models": "knn-3"},
        "a b p(a=blue) p(a=green) p(a=red) p(b=down)",
    ),
    "yes-no": (tables.yes_no, {"target": "a,b", "models": "logistic"}, "a b p(a=yes) p(b=1)"),
    "tags": (tables.tags, {"target": "tags", "models": "cart"}, "tags p(a) p(b) p(c)"),
    "semi": (
        tables.partly_labelled,
        {"target": "y", "task": "semi-supervised", "models": "labelspreading-10"},
        "y p(p) p(q) p(r)",
    ),
    "novelty": (
        tables.with_outliers,
        {"target": "y", "task": "novelty", "models": "lof-20"},
        "y outlier_score",
    ),
    "clusters": (
        lambda: tables.blobs().assign(kind=["u", "v"] * 60),
        {"target": "y", "task": "clustering", "models": "gmm-3"},
        "cluster p(1) p(2) p(3)",
    ),
}


def succeeds(*words):
    result = command(*words)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(("make", "options", "columns"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_the_run_and_every_export_predict_the_same(run_on, tmp_path, make, options, columns):
    frame, targets, chances = make(), options["target"].split(","), "p(" in columns
    run, new = run_on(frame, **options), tables.saved(frame.drop(columns=targets), tmp_path, "new.csv")
    for suffix in ("skops", "joblib", "py"):
        succeeds("export", run.path, "--out", tmp_path / f"model.{suffix}")
    for name, source in (("run", run.path), ("file", tmp_path / "model.skops")):
        succeeds("predict", source, new, "--out", tmp_path / f"{name}.csv", *["--probabilities"] * chances)
    ours = pd.read_csv(tmp_path / "run.csv", keep_default_na=False)
    assert list(ours) == columns.split()
    assert (tmp_path / "file.csv").read_text() == (tmp_path / "run.csv").read_text()

    script = runpy.run_path(str(tmp_path / "model.py"))
    assert not list(tmp_path.glob("*.jsonl"))
    theirs = script["predict"](script["fit"](), pd.read_csv(new), chances)
    pd.testing.assert_frame_equal(theirs, ours, check_dtype=False)

    model = joblib.load(tmp_path / "model.joblib")
    for fitted in (model, clone(model).fit(frame, frame[targets].squeeze())):
        predicted = pd.DataFrame(fitted.predict(frame)).infer_objects()
        expected = ours.iloc[:, : len(targets)]
        pd.testing.assert_frame_equal(
            predicted.set_axis(expected.columns, axis=1), expected, check_dtype=False
        )

    if "cluster" not in ours and frame[targets[0]].dtype != float:
        assert (ours[targets[0]] == frame[targets[0]])[frame[targets[0]].notna()].mean() > 0.6


@pytest.mark.parametrize(("make", "options", "columns"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_tuning_and_every_plot_on_offer_work(run_on, tmp_path, make, options, columns):
    run = run_on(make(), **options | {"folds": 2})
    for plot in applicable_plots(1, run.plan.task):
        extra = {"groups": ["--by", "x0"], "selection": None}.get(plot.name, [])
        if extra is not None:
            assert plot.title in succeeds("inspect", run.path, "--plot", plot.name, *extra)
    tuned = command_json("tune", run.path, "--trials", 2, "--search", "random")
    assert "tuned" in [model["origin"] for model in tuned["models"]]
    succeeds("report", run.path, "--out", tmp_path / "report.html")
    assert "Stacking is for" in command("stack", run.path).stderr


def test_predict_writes_the_outlier_score_of_a_fit_on_the_normal_rows(run_on, tmp_path):
    frame = tables.with_outliers()
    run = run_on(frame, **CASES["novelty"][1])
    succeeds("predict", run.path, tmp_path / "table.csv", "--out", tmp_path / "out.csv")
    model = make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)).fit(inputs(frame[:130]))
    written = pd.read_csv(tmp_path / "out.csv")
    assert np.allclose(written.outlier_score, -model.decision_function(inputs(frame)))
    assert ((written.y == "no") == (written.outlier_score > 0)).all()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_task_is_evaluated_and_all_but_clustering_are_explained(run_on, tmp_path, case):
    make, options, _ = CASES[case]
    frame = make()
    run = run_on(frame[::2], **options)
    later = tables.saved(frame[1::2], tmp_path, "later.csv")
    found = command_json("evaluate", run.path, later)
    assert (found["as_expected"], found["drift"]) == (None if case == "clusters" else True, [])
    words = ["predict", run.path, later, "--reasons", 9, "--out", tmp_path / "out.csv"]
    if case == "clusters":
        assert "no reasons" in command(*words).stderr
        return
    more = {"numbers": ["--class", "b"], "novelty": []}.get(case, ["--probabilities"])
    bases = [each["base"] for each in command_json(*words, *more)["base_values"]]
    out = pd.read_csv(tmp_path / "out.csv")
    column = {"numbers": "b", "novelty": "outlier_score", "classes": "p(a", "yes-no": "p(a"}.get(case, "p(")
    explained = out[[name for name in out if name.startswith(column)]].max(axis=1)
    rest = explained - out.filter(like="effect(").sum(axis=1)
    assert np.abs(rest.to_numpy()[:, None] - bases).min(axis=1).max() < 1e-6
    assert command_json("inspect", run.path, "--plot", "effect")["effects"]
