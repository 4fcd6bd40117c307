"""A check on every way to use the last run's model, whose positive class is `good`."""

import runpy

import joblib
import pandas as pd
import pytest

import spotcheck
from tests.support.commands import succeeds


def agree_everywhere(new, name=None):
    """Check that `predict` and the three exports give the same probabilities."""
    new.to_csv("new.csv", index=False)
    chosen = ["--models", name] if name else []
    succeeds("predict", "last", "new.csv", "--probabilities", "--out", "p.csv", *chosen)
    expected = pd.read_csv("p.csv")["p(good)"].to_numpy()
    for suffix in ("skops", "joblib", "py"):
        said = succeeds("export", "last", "--out", f"m.{suffix}", *chosen)
    script = runpy.run_path("m.py")
    assert script["predict"](script["fit"](), new, True)["p(good)"].to_numpy() == pytest.approx(
        expected, abs=1e-5
    )
    assert joblib.load("m.joblib").predict_proba(new)[:, 1] == pytest.approx(expected, abs=1e-6)
    from_file = spotcheck.open_model("m.skops").predict(new, probabilities=True)
    assert from_file["p(good)"].to_numpy() == pytest.approx(expected, abs=1e-6)
    return said
