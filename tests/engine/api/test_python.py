import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

import spotcheck
from spotcheck.api.run import Run
from spotcheck.data.read import from_frame, read_table
from spotcheck.options import Options
from spotcheck.store.results import FINAL, Fold
from tests.support.commands import PATIENCE
from tests.support.tables import people

UNGUARDED = """
import asyncio, spotcheck
print("began")

async def cell():  # a notebook runs its cells inside an event loop
    run = spotcheck.compare("sample:iris", models="lda", folds=2, workers=1)
    print(run.state, run.winner)

asyncio.run(cell())
"""
QUICK = {"models": "logistic", "folds": 2}


@pytest.mark.slow
def test_compare_needs_no_main_guard_and_works_inside_an_event_loop():
    Path("script.py").write_text(UNGUARDED)
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=PATIENCE)
    assert (result.stdout, result.stderr) == ("began\nfinished lda\n", "")


def test_a_frame_gives_the_board_of_the_same_table_in_a_file(people_run):
    frame = people().set_axis(np.arange(80) * 3)
    before, ours = frame.copy(), spotcheck.compare(frame, target="fate", **QUICK)
    columns = ["rank", "mean", "scores", "status", "roc_auc"]
    pd.testing.assert_frame_equal(ours.board[columns], spotcheck.open_run("mine").board[columns])
    pd.testing.assert_frame_equal(frame, before)
    assert ("identifier", ("id",)) in [(finding.code, finding.columns) for finding in ours.findings]
    assert ours.winner == ours.board.index[0] and ours.winner in repr(ours)


def test_out_of_fold_predictions_give_the_boards_scores(people_run):
    opened = spotcheck.open_run(people_run.path)
    rows = opened.out_of_fold()
    assert rows.actual.tolist() == people().fate.tolist()
    by_split = (rows.actual == rows.predicted).groupby(rows.split).mean()
    assert by_split.tolist() == pytest.approx(opened.board.scores[opened.winner])


def test_out_of_fold_predictions_leave_out_the_holdout(inline_runner):
    run = spotcheck.compare(people(), "fate", models="lda", folds=4, holdout=0.2)
    rows = run.out_of_fold()
    assert (len(rows), set(rows.split)) == (len(people()) - run.holdout.rows, {0, 1, 2, 3})
    assert rows.actual.tolist() == people().fate.iloc[rows.index].tolist()


@pytest.mark.parametrize("labels", [("died", "lived"), (False, True), (7, 3)])
def test_a_model_is_an_estimator_in_the_frames_own_labels(inline_runner, labels):
    X, y = people().drop(columns="fate"), people().fate.map(dict(zip(("died", "lived"), labels, strict=True)))
    run = spotcheck.compare(X.assign(fate=y), target="fate", positive=min(labels), **QUICK)
    model = run.model()
    assert list(model.classes_) == sorted(labels) and model.score(X, y) > 0.7
    assert (
        roc_auc_score(y, model.predict_proba(X)[:, 1]) == roc_auc_score(y, model.decision_function(X)) > 0.7
    )
    np.testing.assert_allclose(clone(model).fit(X, y).predict_proba(X), model.predict_proba(X))
    assert cross_val_score(model, X, y, cv=2, scoring="roc_auc").min() > 0.6


def test_predict_keeps_the_frames_index_and_warns_of_new_categories(people_run):
    new = people(3).set_axis(list("abc")).assign(port="Oslo")
    with pytest.warns(spotcheck.SpotcheckWarning, match="3 rows with a category not seen") as warned:
        result = spotcheck.open_run().predict(new, id="id")
    assert warned[0].filename == __file__
    pd.testing.assert_series_equal(result.id, new.id)


def test_ctrl_c_stops_the_run_and_keeps_it(inline_runner, monkeypatch):
    def interrupted(self, on_update=None):
        monkeypatch.setattr(Run, "wait", wait)
        raise KeyboardInterrupt

    wait = Run.wait
    monkeypatch.setattr(Run, "wait", interrupted)
    with monkeypatch.context() as held:
        held.setattr("tests.support.inline.InlinePool.collect", lambda self, seconds: [])
        with pytest.raises(KeyboardInterrupt, match=r"open_run\('kept'\)\.resume"):
            spotcheck.compare("sample:iris", models="lda", folds=2, name="kept")
    assert spotcheck.open_run("kept").state == "stopped"
    assert spotcheck.open_run("kept").resume().winner == "lda"


def test_predicting_leaves_a_stopped_run_stopped(people_run, monkeypatch):
    from tests.support.inline import InlinePool

    def only_refits(self, seconds):
        ready = [ticket for ticket, job in self.jobs.items() if job.split == Fold(FINAL)]
        return [(ticket, self.run(self.jobs.pop(ticket))) for ticket in ready]

    monkeypatch.setattr(InlinePool, "collect", only_refits)
    people_run.add_models(Options(models=("lda",)))
    people_run.stop()
    assert people_run.wait().state == "stopped"
    with pytest.warns(spotcheck.SpotcheckWarning, match="stopped"):
        assert len(spotcheck.open_run().predict("new.csv")) == 25
    assert people_run.leaderboard().state == "stopped"


def test_a_frames_cells_are_typed_as_a_files_are():
    frame = pd.DataFrame(
        {
            "text numbers": ["1.5", "?", "3", "4"],
            "nullable": pd.array([1, None, 3, 4], dtype="Int64"),
            "mixed": [1, "2", 3.5, None],
            "flag": [True, False, True, True],
            "key": [10**18 + n for n in range(4)],
            "when": pd.date_range("2020-01-30", periods=4),
            "written": ["2020-01-30", "2020-02-01", None, "2020-03-01"],
            7: ["a", None, "b", "a"],
        }
    ).set_axis(pd.Index([5, 6, 7, 8], name="number"))
    frame.to_csv("same.csv")
    pd.testing.assert_frame_equal(from_frame(frame, Options()).frame, read_table(Options("same.csv")).frame)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ({"a": [1]}, {}, "not a dict"),
        (pd.DataFrame(), {}, "no columns"),
        (pd.DataFrame({"a": [1j, 2]}), {}, "complex numbers"),
        (people(), {"target": "Fate "}, "Did you mean 'fate'"),
        (people(), {"fold": 3}, "Did you mean 'folds'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(inline_runner, data, options, cause):
    with pytest.raises(spotcheck.SpotcheckError, match=cause):
        spotcheck.compare(data, **options)


def test_a_model_that_only_this_process_knows_is_refused(inline_runner):
    spotcheck.add_model("local", RidgeClassifier())
    with pytest.raises(spotcheck.SpotcheckError, match="plugin="):
        spotcheck.compare("sample:iris", models="local")


@pytest.mark.parametrize(("typed", "nearest"), [("fold", "folds"), ("modles", "models"), ("taget", "target")])
def test_an_unknown_option_names_the_nearest_one(typed, nearest):
    with pytest.raises(spotcheck.SpotcheckError, match=f"No option '{typed}'. Did you mean '{nearest}'"):
        spotcheck.compare("sample:iris", **{typed: 3})
    with pytest.raises(spotcheck.SpotcheckError, match="No option 'detach'"):
        spotcheck.compare("sample:iris", detach=True)


def test_predict_takes_only_its_own_options_and_a_test_file_is_no_frame(people_run):
    with pytest.raises(spotcheck.SpotcheckError, match="Did you mean 'probabilities'"):
        spotcheck.open_run().predict("new.csv", probabilites=True)
    with pytest.raises(spotcheck.SpotcheckError, match=r"test takes one value \(FILE\), not a DataFrame"):
        spotcheck.compare("train.csv", "fate", test=pd.read_csv("new.csv"))
