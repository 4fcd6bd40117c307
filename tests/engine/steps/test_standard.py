import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC

from spotcheck.api.public import start
from spotcheck.catalog import standard
from spotcheck.execution.scheduler import MAX_THREADS
from spotcheck.fitting.blend import calibrated
from spotcheck.steps.portfolio import PortfolioSearch
from tests.support.commands import command, succeeds
from tests.support.inline import InlinePool
from tests.support.runs import by_name, finished_run, outcome
from tests.support.tables import made_up

OPTIONAL = ["ridge-1.0@bsplines:4", "cart:max_depth=1", "lgbm-p42", "knn-30"]


@pytest.fixture(autouse=True)
def portfolio(monkeypatch):
    names = list(OPTIONAL)
    slots = [standard.Slot(1, name) for name in ("lr", "cart:max_depth=4")]
    monkeypatch.setattr(standard, "_slots", lambda problem: slots)
    monkeypatch.setattr(standard, "portfolio_for", lambda shape: names)
    return names


@pytest.fixture
def path(tmp_path):
    return made_up(tmp_path, rows=1_500, has_classes=False)[0]


def test_the_default_ends_with_a_fitted_blend_and_names_the_best_single_model(path, tmp_path):
    run = finished_run(path, target="y")
    board = run.leaderboard()
    single = min((row for row in board.ranked if row.family != "stack"), key=lambda row: row.mean)
    assert (board.winner.name, board.best_single_model) == ("stack-greedy", single)
    assert f"The best single model is {single.title}" in " ".join(command("show", run.path).stdout.split())
    assert "Fitting" not in command("predict", run.path, path, "--out", tmp_path / "out.csv").stderr


def test_a_model_that_adds_nothing_to_the_blend_gets_one_fold_unless_racing_is_off(path):
    run = finished_run(path, target="y")
    stump = by_name(run.leaderboard())["cart:max_depth=1"]
    assert (stump.status, stump.folds_done) == ("dropped", 1) and "adds nothing" in stump.reason
    run.resume(no_race=True)
    assert by_name(run.wait())["cart:max_depth=1"].status == "done"
    assert {row.status for row in finished_run(path, target="y", no_race=True).leaderboard().rows} == {"done"}


def test_models_that_there_was_no_time_for_are_not_shown_and_can_be_added(path, monkeypatch):
    monkeypatch.setattr("spotcheck.api.setup.allowance", lambda problem: 0.045)
    run = finished_run(path, target="y")
    shown = by_name(run.leaderboard())
    assert "ridge-1.0@bsplines:4" in shown and "lgbm-p42" not in shown
    assert "lgbm-p42" in run.all_entries() and not run.leaderboard().notes[1:]
    succeeds("resume", run.path, "--add", "lgbm-p42")
    assert by_name(run.leaderboard())["lgbm-p42"].status == "done"


def test_an_optional_model_that_fails_is_only_logged(path, portfolio):
    portfolio.insert(0, "knn-5:metric=precomputed")
    run = finished_run(path, target="y")
    assert "failed" not in {row.status for row in run.leaderboard().rows}
    assert "knn-5:metric=precomputed failed" in str(run.log())


def test_neither_workers_nor_threads_change_the_leaderboard(path, portfolio, monkeypatch):
    portfolio.append("xgb-p30")
    monkeypatch.setattr("spotcheck.api.setup.allowance", lambda problem: 0.3)
    alone, submit, threads = finished_run(path, target="y").leaderboard(), InlinePool.submit, []

    def noting_threads(pool, ticket, job, timeout):
        threads.append(getattr(job, "threads", 1))
        submit(pool, ticket, job, timeout)

    for name, value in {"capacity": 64, "cores": 64, "submit": noting_threads}.items():
        monkeypatch.setattr(InlinePool, name, value)
    monkeypatch.setattr("spotcheck.execution.scheduler.MIN_SECONDS_FOR_THREADS", 0)
    monkeypatch.setattr("spotcheck.execution.scheduler.MAX_THREADS", 2)
    run = finished_run(path, target="y")
    assert outcome(run.leaderboard()) == outcome(alone)
    assert 1 < max(threads) <= MAX_THREADS


def test_a_run_that_is_stopped_and_resumed_makes_the_same_choices(path, monkeypatch):
    monkeypatch.setattr("spotcheck.api.setup.allowance", lambda problem: 0.3)
    whole, decide = finished_run(path, target="y").leaderboard(), PortfolioSearch._decide

    def stopping(search, entry, later):
        search.session.stop_requested |= entry.name == "lgbm-p42"
        decide(search, entry, later)

    with monkeypatch.context() as patch:
        patch.setattr(PortfolioSearch, "_decide", stopping)
        run = start(path, target="y")
        assert run.wait().state == "stopped"
    run.resume()
    assert outcome(run.wait()) == outcome(whole)


def test_a_blend_of_one_model_is_not_shown(tmp_path, portfolio):
    path, inputs, _ = made_up(tmp_path, rows=300, has_classes=False)
    pd.read_csv(path).assign(y=inputs.sum(axis=1) + inputs[::-1, 0] / 20).to_csv(path, index=False)
    portfolio.clear()
    board = finished_run(path, target="y").leaderboard()
    assert board.winner.name == "lr" and "stack-greedy" not in by_name(board)


@pytest.mark.parametrize("classes", [2, 5])
def test_scores_are_calibrated_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(classes, size=400), rng.uniform(0.5, 2, 400)
    X = np.eye(classes)[y] * 3 + rng.normal(size=(400, classes))
    model = LinearSVC().fit(X, y)
    scores = model.decision_function(X)
    decisions = np.column_stack([-scores, scores]) if classes == 2 else scores
    with pytest.warns(UserWarning, match="sample"):
        theirs = CalibratedClassifierCV(FrozenEstimator(model)).fit(X, y, sample_weight=weights)
    assert calibrated(decisions, y, np.arange(400), weights) == pytest.approx(
        theirs.predict_proba(X), abs=1e-4
    )


def test_a_booster_with_early_stopping_of_the_users_own_joins_the_default(path):
    name = "xgb:early_stopping_rounds=5"
    board = finished_run(path, target="y", preset="standard", models=name).leaderboard()
    assert by_name(board)[name].status == "done"
