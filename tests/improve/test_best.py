import numpy as np
import pandas as pd
import pytest

from spotcheck.catalog.recipe import Recipe
from spotcheck.data.schema import Schema
from spotcheck.fitting.blend import greedy_weights, with_ridge_penalty
from spotcheck.planning.plan import Plan, Scheme
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.expected import Winner, expect
from spotcheck.ranking.rank import find_winner, rank_rows
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.splitters import Split
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS
from tests.improve.tables import made_up
from tests.support import command, finished_run

ROWS = 200
SPLITS = tuple(Split(np.setdiff1d(np.arange(ROWS), test), test) for test in np.split(np.arange(ROWS), 5))
SCHEME = Scheme("kfold", 5, 1, "", test_over_train=1 / 4)
PLAN = Plan(
    "made up", "binary", "", ("y",), Schema((), labels={"y": ("0", "1")}), "accuracy", SCHEME, 0, ROWS, 160
)
ACCURACY = TASKS["binary"].metric("accuracy")
CHEAP = {"target": "y", "preset": "best", "exclude": "xgb,rf,et,mlp,gp,lassocv", "budget": 600, "folds": 3}


@pytest.fixture
def no_tuning(monkeypatch):
    monkeypatch.setattr("spotcheck.steps.best.FAMILIES_TUNED", 0)


def entry(number, scores, **more):
    made = Entry(number, f"model-{number}", Recipe("knn"), 1, status="done", **more)
    made.summary.scores = {"accuracy": scores, "f1": scores}
    return made


def test_a_slight_lead_on_few_rows_does_not_take_all_the_weight():
    products = np.array([[1.0, 1.0], [1.0, 1.05]])
    assert greedy_weights(products) == pytest.approx([1, 0])
    assert greedy_weights(with_ridge_penalty(products, 200)) == pytest.approx([0.53, 0.47], abs=0.02)
    assert greedy_weights(with_ridge_penalty(products, 10**6)) == pytest.approx([1, 0])


def test_a_member_that_is_far_ahead_keeps_its_weight_on_few_rows():
    assert greedy_weights(with_ridge_penalty(np.diag([1e-4, 1.0, 1.0]), 30)) == pytest.approx([1, 0, 0])


@pytest.mark.parametrize(
    ("scores", "metric", "winner"),
    [
        ([0.82, 0.78, 0.80, 0.79, 0.76], "accuracy", 1),
        ([0.70, 0.71, 0.70, 0.69, 0.70], "accuracy", 0),
        ([0.82, 0.78, 0.80, 0.79, 0.76], "f1", 0),
    ],
)
def test_the_stack_wins_only_a_tie_under_the_runs_own_metric(scores, metric, winner):
    entries = [entry(0, [0.8] * 5), entry(1, scores, wins_ties=True)]
    metric = TASKS["binary"].metric(metric)
    assert find_winner(entries, metric, PLAN) is entries[winner]
    assert [row.won_tie for row in rank_rows(entries, metric, PLAN, False)] == [False, bool(winner)]


def test_a_stack_that_wins_ties_among_coins_is_expected_to_score_chance():
    def expected(seed):
        y_true, *guesses = np.random.default_rng(seed).integers(0, 2, (21, ROWS))
        tried = [{n: Prediction(guess[split.test]) for n, split in enumerate(SPLITS)} for guess in guesses]
        own = (guesses[0] == y_true).mean()
        verdict = expect(
            Bootstrap(PLAN, Rows(y_true, Resampling(), SPLITS)),
            ACCURACY,
            Winner(own, 0, wins_ties=True),
            tried,
            [],
        )
        assert verdict.expected.score <= own
        return verdict.expected.score

    assert np.mean([expected(seed) for seed in range(30)]) == pytest.approx(0.5, abs=0.02)


def test_a_stack_that_won_a_tie_is_what_every_command_uses(tmp_path, no_tuning):
    path = made_up(tmp_path)[0]
    run = finished_run(path, holdout=0.2, **CHEAP)
    board = run.board()
    assert (board.winner.name, board.holdout.model) == ("stack-greedy", "stack-greedy")
    assert board.winner.rank > 1
    assert board.expected.score <= board.winner.mean
    assert f"{board.ranked[0].name} ranks higher" in command("show", run.path).stdout
    for name, more in {"winner": (), "stack": ("--models", "stack-greedy")}.items():
        command("predict", run.path, path, "--probabilities", "--out", tmp_path / f"{name}.csv", *more)
    assert (tmp_path / "winner.csv").read_text() == (tmp_path / "stack.csv").read_text()


def test_under_a_metric_that_squared_error_does_not_serve_the_top_row_wins(tmp_path, no_tuning):
    board = finished_run(made_up(tmp_path)[0], metric="recall", **CHEAP).board()
    assert board.winner.rank == 1
    assert board.winner.family != "stack"


@pytest.mark.parametrize(("shift", "has_logs"), [(0, True), (-5, False)])
def test_a_long_tailed_target_above_zero_is_also_learnt_in_logs(tmp_path, no_tuning, shift, has_logs):
    path, _, target = made_up(tmp_path, has_classes=False)
    pd.read_csv(path).assign(y=np.exp(target / 2) + shift).to_csv(path, index=False)
    board = finished_run(path, **CHEAP).board()
    assert ("log(scaled(svmr-1.0))" in [row.name for row in board.ranked]) == has_logs
    assert not [row.name for row in board.rows if row.status != "done"]
