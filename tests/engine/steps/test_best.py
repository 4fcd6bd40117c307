import runpy

import numpy as np
import pandas as pd
import pytest

from spotcheck.catalog.recipe import Recipe
from spotcheck.data.schema import Schema
from spotcheck.fitting.blend_weights import BlendLoss, greedy_weights
from spotcheck.options import Options
from spotcheck.planning.plan import Plan, Scheme
from spotcheck.ranking.bootstrap import Bootstrap
from spotcheck.ranking.rank import find_winner, is_significantly_worse, rank_rows
from spotcheck.ranking.selection_bias import Winner, expect
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.schemes import default_folds
from spotcheck.resampling.splitters import Split
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Prediction
from spotcheck.tasks.registry import TASKS
from tests.support.commands import command
from tests.support.runs import by_name, finished_run, outcome
from tests.support.tables import made_up

ROWS = 200
SPLITS = tuple(Split(np.setdiff1d(np.arange(ROWS), test), test) for test in np.split(np.arange(ROWS), 5))
SCHEME = Scheme("kfold", 5, 1, "", test_over_train=1 / 4)
PLAN = Plan(
    "made up", "binary", "", ("y",), Schema((), labels={"y": ("0", "1")}), "accuracy", SCHEME, 0, ROWS, 160
)
ACCURACY = TASKS["binary"].metric("accuracy")
CHEAP = {"target": "y", "preset": "best", "budget": 600, "folds": 3}
SHORT_PORTFOLIOS = {
    "classifier": ["logistic", "lda-0.1", "svmr-3.0", "knn-10", "lgbm-p42"],
    "regressor": ["ridgecv", "scaled(svmr-1.0)", "lgbm-p42"],
}


@pytest.fixture(autouse=True)
def portfolio(monkeypatch):
    """A few cheap models and no tuning, unless a test says otherwise."""
    names = dict(SHORT_PORTFOLIOS)
    monkeypatch.setattr("spotcheck.catalog.presets.portfolio_for", lambda shape: names[shape.learner])
    monkeypatch.setattr("spotcheck.steps.best.FAMILIES_TUNED", 0)
    return names


def entry(number, scores, **more):
    made = Entry(number, f"model-{number}", Recipe("knn"), 1, status="done", **more)
    made.summary.scores = {"accuracy": scores, "f1": scores}
    return made


def test_a_slight_lead_on_few_rows_does_not_take_all_the_weight():
    loss = BlendLoss.squared(np.array([[1.0, 1.0], [1.0, 1.05]]))
    assert greedy_weights(loss) == pytest.approx([1, 0])
    assert greedy_weights(loss, rows=200) == pytest.approx([0.53, 0.47], abs=0.02)
    assert greedy_weights(loss, rows=10**6) == pytest.approx([1, 0])


def test_a_member_that_is_far_ahead_keeps_its_weight_on_few_rows():
    assert greedy_weights(BlendLoss.squared(np.diag([1e-4, 1.0, 1.0])), rows=30) == pytest.approx([1, 0, 0])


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


def test_a_stack_that_won_a_tie_is_what_every_command_uses(tmp_path):
    path = made_up(tmp_path)[0]
    run = finished_run(path, holdout=0.2, **CHEAP)
    board = run.leaderboard()
    assert (board.winner.name, board.holdout.model) == ("stack-greedy", "stack-greedy")
    assert board.winner.rank > 1
    assert board.expected.score <= board.winner.mean
    said = f"The best single model is {board.ranked[0].title}. It ranks higher"
    assert said in " ".join(command("show", run.path).stdout.split())
    for name, more in {"winner": (), "stack": ("--models", "stack-greedy")}.items():
        command("predict", run.path, path, "--probabilities", "--out", tmp_path / f"{name}.csv", *more)
    assert (tmp_path / "winner.csv").read_text() == (tmp_path / "stack.csv").read_text()


def test_under_a_metric_that_no_smooth_loss_serves_the_top_row_wins(tmp_path):
    board = finished_run(made_up(tmp_path)[0], metric="recall", **CHEAP).leaderboard()
    assert board.winner.rank == 1
    assert board.winner.family != "stack"


@pytest.mark.parametrize(("shift", "has_logs"), [(0, True), (-5, False)])
def test_a_long_tailed_target_above_zero_is_also_learnt_in_logs(tmp_path, shift, has_logs):
    path, _, target = made_up(tmp_path, has_classes=False)
    pd.read_csv(path).assign(y=np.exp(target / 2) + shift).to_csv(path, index=False)
    board = finished_run(path, **CHEAP).leaderboard()
    assert ("log(ridgecv)" in [row.name for row in board.ranked]) == has_logs
    assert not [row.name for row in board.rows if row.status != "done"]


def test_predict_has_no_fit_to_wait_for_and_agrees_with_the_script(tmp_path):
    path = made_up(tmp_path, has_classes=False)[0]
    run = finished_run(path, **CHEAP)
    assert run.leaderboard().winner.name == "stack-greedy"
    assert "Fitting" not in command("predict", run.path, path, "--out", tmp_path / "out.csv").stderr
    command("export", run.path, "--out", tmp_path / "model.py")
    script = runpy.run_path(str(tmp_path / "model.py"))
    anew = script["predict"](script["fit"](), pd.read_csv(path))
    assert pd.read_csv(tmp_path / "out.csv").y.to_numpy() == pytest.approx(anew.y.to_numpy())


def test_a_family_that_cannot_help_is_stopped_after_two_tries_and_resume_can_complete_it(tmp_path, portfolio):
    path, inputs, _ = made_up(tmp_path, has_classes=False)
    noise = np.random.default_rng(0).normal(0, 0.3, len(inputs))
    pd.read_csv(path).assign(y=inputs @ [1, 1, 1, 1] + noise).to_csv(path, index=False)
    portfolio["regressor"] = ["ridgecv", "knn-60", "knn-70:p=1", "lr", "knn-50:p=3"]
    run = finished_run(path, **CHEAP)
    assert [row.name for row in run.leaderboard().rows if row.status != "done"] == ["knn-50:p=3"]
    assert "added nothing" in " ".join(note.text for note in run.leaderboard().notes)
    run.resume(no_race=True)
    assert by_name(run.wait())["knn-50:p=3"].status == "done"


def test_workers_that_run_ahead_change_nothing(tmp_path, portfolio, monkeypatch):
    path = made_up(tmp_path, has_classes=False)[0]
    portfolio["regressor"] += ["cart:max_depth=1", "cart", "cart:max_depth=9", "knn-9"]
    monkeypatch.setattr("spotcheck.steps.best.FAMILIES_TUNED", 1)
    monkeypatch.setattr("spotcheck.steps.best.TRIALS_FOR_A_FAMILY", 2)
    alone = finished_run(path, **CHEAP).leaderboard()
    monkeypatch.setattr("tests.support.inline.InlinePool.capacity", 30)
    assert outcome(finished_run(path, **CHEAP).leaderboard()) == outcome(alone)
    assert {row.origin for row in alone.rows} == {"", "stacked", "tuned"}


@pytest.mark.parametrize(
    ("scores", "is_behind"), [([0.799, 0.798] * 2 + [0.799], True), ([0.82, 0.77] * 2 + [0.8], False)]
)
def test_a_steady_gap_is_beyond_noise_however_small_it_is(scores, is_behind):
    assert is_significantly_worse(entry(1, scores), entry(0, [0.8] * 5), ACCURACY, PLAN) == is_behind


def test_a_stack_behind_its_best_member_beyond_noise_wins_no_tie(tmp_path, monkeypatch):
    monkeypatch.setattr("spotcheck.steps.stack.is_significantly_worse", lambda *_: True)
    run = finished_run(made_up(tmp_path)[0], **CHEAP)
    assert run.leaderboard().winner.rank == 1
    assert not run.all_entries()["stack-greedy"].wins_ties


@pytest.mark.parametrize(
    ("options", "rows", "folds"),
    [
        ({"preset": ("best",)}, 150, 10),
        ({"preset": ("best",)}, 2_000, 5),
        ({"preset": ("best",)}, 15_000, 3),
        ({"preset": ("best",), "budget": 600}, 10_000, 5),
        ({}, 150, 10),
        ({}, 2_000, 5),
        ({}, 10_000, 5),
        ({}, 100_000, 3),
        ({"preset": ("classic",)}, 10_000, 10),
        ({"preset": ("standard", "boosting")}, 100_000, 5),
    ],
)
def test_folds_follow_the_size_of_the_table_and_the_budget(options, rows, folds):
    assert default_folds(Options(**options), rows, columns=20) == folds


def test_the_rows_of_a_test_file_are_scored_and_predicted_by_one_fit(tmp_path):
    table = pd.read_csv(made_up(tmp_path, has_classes=False)[0])
    table[:90].to_csv(train := tmp_path / "train.csv", index=False)
    table[90:].to_csv(test := tmp_path / "test.csv", index=False)
    run = finished_run(train, test=str(test), **CHEAP)
    assert "Fitting" not in command("predict", run.path, test, "--out", tmp_path / "out.csv").stderr
    errors = pd.read_csv(tmp_path / "out.csv").y.to_numpy() - table.y[90:].to_numpy()
    assert run.leaderboard().holdout.score == pytest.approx(np.sqrt(np.mean(errors**2)))
