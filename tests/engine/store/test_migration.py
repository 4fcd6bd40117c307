"""Runs of format 1 with every kind of step, and what the release that saved them showed.

The tables were made up. `visits` has groups, a holdout, a nested search, a stack, a kept threshold and the
fits for four plots; `days` is in time order; `unshuffled` has a holdout and a stack that failed; `stopped`
was stopped in the middle.
"""

import gzip
import json
import multiprocessing
import os
import signal
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.naive_bayes import GaussianNB

from spotcheck.api.improvements import read_improvements
from spotcheck.api.runs import open_run
from spotcheck.store import migration
from spotcheck.store.opening import edit_file, open_file, open_unmigrated
from spotcheck.store.plans import read_rows
from spotcheck.store.results import nested_key
from spotcheck.store.runfile import FORMAT_VERSION
from spotcheck.store.table import read_dataset
from tests.support.commands import command, command_json, succeeds

SAVED = Path(__file__).with_name("saved") / "format-1-steps"
LOGISTIC = "logistic@standardize"  # since a tuned model leads that family
THEN = json.loads((SAVED / "results.json").read_text())


@pytest.fixture(autouse=True)
def saved_runs(runs_home, tmp_path, monkeypatch, inline_runner):
    monkeypatch.chdir(tmp_path)
    runs_home.mkdir()
    for packed in SAVED.glob("*.gz"):
        (runs_home / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))


def shown(name):
    board = command_json("show", name)
    scores = {model["name"]: model["scores"] for model in board["models"]}
    return {"models": scores} | {key: board[key] for key in ("winner", "expected", "holdout")}


def version(name):
    with open_unmigrated(open_run(name).path) as file:
        return file.version


def migrate(name):
    with edit_file(open_run(name).path):
        pass


@pytest.mark.parametrize("name", THEN["shown"])
def test_showing_a_run_changes_no_byte_and_migrating_it_changes_no_score(name):
    before = open_run(name).path.read_bytes()
    assert shown(name) == THEN["shown"][name]
    assert open_run(name).path.read_bytes() == before
    migrate(name)
    assert (version(name), shown(name)) == (FORMAT_VERSION, THEN["shown"][name])


@pytest.mark.parametrize("words", THEN["plots"])
def test_a_plot_needs_no_new_fit(words, monkeypatch):
    monkeypatch.setattr("spotcheck.api.run.take_runner", None)
    then, words = THEN["plots"][words], words.replace("--models logistic ", f"--models {LOGISTIC} ")
    now = command_json(*words.split())
    if now["plot"] == "confusion":  # which did not follow a kept threshold then
        assert now["threshold"] is not None
        own = command_json(*words.replace("--plot confusion", "--threshold 0.5").split())
        assert own["expected"]["matrix"] == then["matrix"]
        return
    if "columns" in then:
        now["columns"] = [
            {key: new[key] for key in old} for new, old in zip(now["columns"], then["columns"], strict=True)
        ]
    assert {key: now[key] for key in then} == then


def test_searches_stacks_and_failed_steps_are_all_there():
    found = read_improvements(open_run("visits"))
    [search], [stack] = found.searches, found.stacks
    assert (
        len(search.trials) == 2
        and list(search.nested.scores) == THEN["shown"]["visits"]["models"][search.nested.name]
    )
    assert stack.name == "stack-greedy"
    assert read_improvements(open_run("unshuffled")).problems[0].startswith("A stack needs two")


def test_the_kept_threshold_decides_the_predictions():
    with open_file(open_run("visits").path) as file:
        read_dataset(file).frame.to_csv("visits.csv", index=False)
    succeeds("predict", "visits", "visits.csv", "--models", LOGISTIC, "--out", "out.csv")
    assert (pd.read_csv("out.csv").y.tolist(), version("visits")) == (THEN["predicted"], 1)


def test_a_nested_search_finds_its_outer_folds_again():
    migrate("visits")
    [nested] = open_run("visits").entries([read_improvements(open_run("visits")).searches[0].nested.name])
    with open_file(open_run("visits").path) as file:
        assert len(file.get(nested_key(nested.recipe.key, 3, True))) == 3


def test_a_model_added_to_an_earlier_run_gets_that_runs_inner_splits():
    succeeds("resume", "visits", "--add", "sigmoid(bayes)", "--mix-versions")
    run = open_run("visits")
    frame, split = run.dataset().frame, run.rows.splits[0]
    X, y = frame[["a", "b", "c"]], frame.y == "yes"
    theirs = CalibratedClassifierCV(GaussianNB(), ensemble=False).fit(X.iloc[split.train], y[split.train])
    ours = run.predictions(*run.entries(["sigmoid(bayes)"]))[0].probabilities
    assert ours == pytest.approx(theirs.predict_proba(X.iloc[split.test]), abs=1e-6)


def test_the_rule_of_the_splits_is_recovered():
    with open_file(open_run("visits").path) as file:
        rows = read_rows(file)
    with open_file(open_run("days").path) as file:
        days = read_rows(file).resampling
    assert rows.resampling.group == "patient"
    assert pd.factorize(rows.resampling.groups)[0].tolist() == [row // 4 for row in range(120)]
    assert (days.time, days.time_index.tolist(), days.groups) == ("day", [*range(120)], None)


@pytest.mark.parametrize("name", ["visits", "days", "unshuffled"])
def test_a_run_like_it_has_its_splits(name):
    again = command_json("run", "--like", name, "--models", "logistic" if name != "unshuffled" else "lda")
    assert "same-splits" in [finding["code"] for finding in again["findings"]]
    for model in (model for model in again["models"] if model["name"] != "seasonal"):  # which is new
        assert model["scores"] == pytest.approx(THEN["shown"][name]["models"][model["name"]])


def test_the_command_of_an_unshuffled_run_still_gives_its_holdout():
    assert open_run("unshuffled").command.endswith("--shuffle-holdout")


def test_a_stopped_run_resumes_to_the_scores_of_a_whole_one():
    assert command_json("show", "stopped")["state"] == "stopped"
    succeeds("resume", "stopped", "--mix-versions")
    for name, scores in THEN["whole"]["models"].items():
        assert shown("stopped")["models"][name] == pytest.approx(scores, abs=0.05)
    assert version("stopped") == FORMAT_VERSION


def die_in_the_last_part(name):
    migrate_models = migration._migrate_models

    def die(file):
        migrate_models(file)
        file.db.execute("PRAGMA cache_size = 1")  # so that the changes so far reach the disk
        file.db.execute("UPDATE predictions SET predicted = zeroblob(9000)")
        os.kill(os.getpid(), signal.SIGKILL)

    migration._migrate_models = die
    migrate(name)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_kill_in_the_middle_of_a_migration_loses_nothing():
    path = open_run("visits").path
    before = path.read_bytes()
    process = multiprocessing.get_context("fork").Process(target=die_in_the_last_part, args=("visits",))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL and path.read_bytes() != before
    assert (shown("visits"), version("visits")) == (THEN["shown"]["visits"], 1)


def test_a_read_only_run_is_shown_and_predicts_but_cannot_go_on(monkeypatch):
    connect = sqlite3.connect  # permissions would not stop root
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **how: connect(name.replace("mode=rw", "mode=ro"), **how)
    )
    assert shown("days") == THEN["shown"]["days"]
    assert command_json("show", "days", "--metric", "f1")["expected"]
    Path("new.csv").write_text("a,b,c,day\n2,2,0,2024-06-01\n")
    succeeds("predict", "days", "new.csv", "--out", "out.csv")
    assert pd.read_csv("out.csv").y.tolist() == ["yes"]
    assert "read-only" in command("resume", "stopped", "--mix-versions").stderr
