import runpy
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tests.support.commands import command, run_script, succeeds
from tests.support.runs import finished_run

pytestmark = pytest.mark.usefixtures("inline_runner")
DERIVE = (r"title=regexp_extract(name, ', (\w+)', 1)", "wife=title='Mrs'", "each=fare/(kin+1)")


def by_hand(frame):
    return pd.DataFrame({"wife": frame.name.str.contains("Mrs"), "each": frame.fare / (frame.kin + 1)})


def predicted(source):
    result = command("predict", source, "new.csv", "--out", "out.csv", "--probabilities", "--overwrite")
    assert result.returncode == 0, result.stderr
    return pd.read_csv("out.csv")["p(yes)"]


@pytest.mark.parametrize("where", [None, "kin>0"])
def test_predict_and_every_export_derive_the_same_for_every_row(titled, where):
    choices = {"derive": DERIVE, "where": where, "features": "wife,each"}
    finished_run("people.csv", target="lived", models="lda", folds=2, name="a", **choices)
    train, new = titled[titled.kin > 0] if where else titled, titled[["name", "kin", "fare"]][:20]
    new.assign(each="stale").to_csv("new.csv", index=False)
    expected = LinearDiscriminantAnalysis().fit(by_hand(train), train.lived).predict_proba(by_hand(new))[:, 1]
    for name in ("m.skops", "m.joblib", "m.py"):
        assert command("export", "a", "--out", name).returncode == 0
    script = runpy.run_path("m.py")
    for found in (
        predicted("a"),
        predicted("m.skops"),
        joblib.load("m.joblib").predict_proba(new)[:, 1],
        script["predict"](script["fit"](), script["read"]("new.csv"), True)["p(yes)"],
    ):
        assert list(found) == pytest.approx(expected)
    assert not Path("m.rows.jsonl").exists()  # the script applies the filter to the training file
    new.drop(columns="name").to_csv("new.csv", index=False)
    assert (
        "lacks a column that the model was trained on: 'name'"
        in command("predict", "a", "new.csv", "--out", "o.csv").stderr
    )


def test_an_export_with_no_derived_feature_needs_no_duckdb(titled, monkeypatch):
    finished_run("people.csv", target="lived", models="lda", folds=2, derive="x=kin+1", drop="x")
    for name in ("m.joblib", "m.py"):
        assert "duckdb" not in succeeds("export", "last", "--out", name).stdout
    monkeypatch.setitem(sys.modules, "duckdb", None)
    run_script("m.py", "people.csv", "out.csv")
    assert joblib.load("m.joblib").predict(titled).tolist() == pd.read_csv("out.csv").lived.tolist()


@pytest.mark.slow
def test_an_expression_that_takes_gigabytes_only_on_new_rows_is_refused(titled):
    finished_run(
        "people.csv", target="lived", models="lda", folds=2, derive="w=length(lpad('', kin::INT, 'x')) + fare"
    )
    titled.assign(kin=1_500_000_000).to_csv("new.csv", index=False)
    result = command("predict", "last", "new.csv", "--out", "out.csv")
    assert (result.returncode, "needs over 250 MB of memory" in result.stderr) == (2, True)
