"""Runs and models that the first release saved, and what it predicted from them.

The table was made up, with decimal commas, units, mixed spellings, zero-padded codes, two-digit years and
time zones. `untidy` has derived columns, a search, a stack, a kept threshold and a stored model, and `two`
has two targets.
"""

import gzip
import json
import shutil
import warnings
from pathlib import Path
from zipfile import ZipFile

import joblib
import pandas as pd
import pytest

import spotcheck
from spotcheck.api.runs import open_run
from tests.support.commands import command_json, refusal, run_script, succeeds
from tests.support.saved import same_library

SAVED = Path(__file__).with_name("saved") / "format-1-untidy"
with ZipFile(SAVED / "two.skops") as archive:
    VERSIONS = json.loads(archive.read("spotcheck.json"))["card"]["versions"]


@pytest.fixture(autouse=True)
def saved_runs(runs_home, tmp_path, monkeypatch, inline_runner):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAVED / "new.csv", tmp_path)
    runs_home.mkdir()
    for packed in SAVED.glob("*.gz"):
        (runs_home / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))


def assert_as_then(name, path="out.csv"):
    pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(SAVED / f"{name}-predicted.csv"), atol=1e-4)


@pytest.mark.parametrize("name", ["untidy", "two"])
def test_a_run_predicts_what_it_did_then_and_so_do_its_exports(name):
    succeeds("predict", name, "new.csv", "--models", "logistic", "--probabilities", "--out", "out.csv")
    assert_as_then(name)
    for suffix in ("py", "joblib"):
        succeeds("export", name, "--models", "logistic", "--out", f"m.{suffix}")
    run_script("m.py", "new.csv", "script.csv", "--probabilities")
    assert_as_then(name, "script.csv")
    new = pd.read_csv("new.csv", sep=";", dtype=str, keep_default_na=False)
    with warnings.catch_warnings(action="ignore"):
        predicted = pd.DataFrame(joblib.load("m.joblib").predict(new))
    assert predicted[0].tolist() == pd.read_csv("out.csv").paid.tolist()


@same_library
@pytest.mark.parametrize("name", ["untidy", "two"])
def test_a_skops_file_predicts_what_it_did_then(name):
    succeeds("predict", SAVED / f"{name}.skops", "new.csv", "--probabilities", "--out", "out.csv")
    assert_as_then(name)


@same_library
def test_the_model_stored_in_a_run_is_used_without_a_new_fit(monkeypatch):
    monkeypatch.setattr("spotcheck.store.models.library_versions", lambda: VERSIONS)
    monkeypatch.setattr("spotcheck.api.refit.take_runner", None)
    succeeds(
        "predict", "untidy", "new.csv", "--models", "stack-greedy", "--probabilities", "--out", "out.csv"
    )
    assert_as_then("stack")


def test_a_model_added_later_is_given_the_same_inputs():
    """`logistic-1.00001` is as good as the same model, so only other inputs could change its scores."""
    succeeds("resume", "untidy", "--add", "logistic-1.00001", "--mix-versions")
    board = spotcheck.open_run("untidy").board
    assert board.log_loss["logistic-1.00001"] == pytest.approx(board.log_loss["logistic"], abs=1e-3)
    assert "stack-greedy" in board.index


def test_a_new_run_can_be_made_like_it():
    succeeds("run", "--like", "untidy", "--name", "again")
    assert open_run("again").plan.labels == open_run("untidy").plan.labels == ("No", "Yes")


@same_library
def test_a_skops_file_is_evaluated_as_far_as_it_allows_and_says_how_to_get_the_rest():
    later = pd.read_csv("new.csv", sep=";", dtype=str, keep_default_na=False)
    predicted = pd.read_csv(SAVED / "untidy-predicted.csv").paid
    later.assign(paid=predicted).to_csv("later.csv", sep=";", index=False)
    found = command_json("evaluate", SAVED / "untidy.skops", "later.csv")
    assert (found["score"], found["columns_compared"]) == (1, 0)
    assert any("drift is not checked" in note and "spotcheck export" in note for note in found["warnings"])
    assert "spotcheck export" in refusal(
        "predict", SAVED / "untidy.skops", "new.csv", "--reasons", 1, "--out", "o.csv"
    )
    assert command_json("evaluate", "untidy", "later.csv", "--model", "logistic")["columns_compared"] > 0
