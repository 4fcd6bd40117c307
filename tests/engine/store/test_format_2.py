"""Runs and models that version 0.2.0 saved, and what it predicted from them.

`fraud` is `rare_fraud(300)`. The other tables were made up too: `sales` is a forecast with a filter and a
known column, `visits` has groups, and `prices` is in time order and has many zeros.
"""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from spotcheck.store.opening import edit_file
from tests.support.commands import command_json, succeeds
from tests.support.saved import same_library
from tests.support.tables import rare_fraud

pytestmark = pytest.mark.usefixtures("inline_runner")
SAVED = Path(__file__).with_name("saved") / "format-2-class-weights"
BLENDS = SAVED.with_name("format-2-blends")
THEN = json.loads((BLENDS / "results.json").read_text())


@pytest.mark.parametrize("source", ["fraud.spotcheck", pytest.param("fraud.skops", marks=same_library)])
def test_a_weighted_model_of_format_2_predicts_as_it_did_and_says_what_its_probabilities_are(source):
    Path(source).write_bytes(gzip.decompress((SAVED / f"{source}.gz").read_bytes()))
    rare_fraud(20, 1).to_csv("new.csv", index=False)
    done = command_json("predict", source, "new.csv", "--probabilities", "--out", "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv(SAVED / "predicted.csv"), rtol=1e-6)
    assert any("overstate the rare classes" in warning for warning in done["warnings"])


def test_a_run_like_one_of_format_2_keeps_what_a_threshold_of_one_half_meant():
    path = Path("fraud.spotcheck")
    path.write_bytes(gzip.decompress((SAVED / f"{path}.gz").read_bytes()))
    with edit_file(path) as file:
        file.set("options", file.get("options") | {"threshold": "0.5"})
    assert command_json("run", "--like", path)["threshold"] is None


def unpacked(name):
    Path(name).write_bytes(gzip.decompress((BLENDS / f"{name}.gz").read_bytes()))
    return name


def predicted(run, *words):
    extras = ["--probabilities"] if run == "visits" else []
    succeeds("predict", words[0], BLENDS / f"{run}-new.csv", *words[1:], *extras, "--out", "out.csv")
    return pd.read_csv("out.csv")


@pytest.mark.parametrize("run", THEN)
def test_a_run_of_format_2_has_its_task_and_scores_before_and_after_it_is_migrated(run):
    path = Path(unpacked(f"{run}.spotcheck"))
    for _ in range(2):
        board = command_json("show", path)
        assert board["task"] == THEN[run]["task"]
        assert {model["name"]: model["scores"] for model in board["models"]} == THEN[run]["scores"]
        with edit_file(path):
            pass


@same_library
@pytest.mark.parametrize(("run", "model"), [(run, model) for run in THEN for model in THEN[run]["predicted"]])
def test_a_model_of_a_run_of_format_2_is_fitted_again_as_it_was(run, model):
    y_pred = predicted(run, unpacked(f"{run}.spotcheck"), "--models", model).iloc[:, -1]
    assert y_pred.tolist() == pytest.approx(THEN[run]["predicted"][model], abs=1e-3)


@same_library
@pytest.mark.parametrize(("run", "model"), [(run, model) for run in THEN for model in THEN[run]["exported"]])
def test_a_saved_forecast_or_blend_of_format_2_predicts_as_it_did_and_gives_reasons(run, model):
    frame = predicted(run, unpacked(f"{run}-{model}.skops"), "--reasons", "1")
    y_pred = frame["p(yes)" if run == "visits" else "y"]
    assert y_pred.tolist() == pytest.approx(THEN[run]["predicted"][model], abs=1e-5)
