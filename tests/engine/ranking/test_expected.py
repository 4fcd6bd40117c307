import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import r2_score

from benchmarks import calibration, honesty
from spotcheck.api.public import compare
from spotcheck.ranking.interval import interval_around
from spotcheck.ranking.selection_bias import ALLOWANCE_FOR_TRAINING
from spotcheck.tasks.registry import TASKS
from tests.support.commands import command
from tests.support.runs import finished_run


def test_picking_the_best_of_fifty_coins_is_corrected_to_chance():
    result = honesty.coins(20)
    assert result["best mean"] > 0.59
    assert result["expected"] == pytest.approx(0.5, abs=0.02)
    assert result["no-signal"] >= 0.9


def test_the_survivors_of_a_race_among_coins_are_corrected_to_chance_too():
    assert honesty.coins(20, rows=200, race=True)["expected"] == pytest.approx(0.5, abs=0.015)


def test_the_interval_covers_the_winners_true_accuracy():
    result = honesty.coverage(20)
    assert result["covered"] >= 0.9
    assert abs(result["bias"]) < 0.015
    assert result["no-signal"] == 0


def test_a_coin_is_no_signal_under_f1_though_it_beats_the_baseline():
    rng = np.random.default_rng(0)
    y_true = (rng.random(400) < 0.3).astype(int)
    _, mean, verdict = honesty.judge_guesses(y_true, rng.integers(0, 2, (5, 400)), 0, "f1")
    assert mean > 0.3
    assert verdict.no_signal


def test_on_a_large_table_the_interval_is_as_narrow_as_all_its_rows_make_it():
    rng, rows = np.random.default_rng(0), 200_000
    y_true = rng.integers(0, 2, rows)
    _, mean, verdict = honesty.judge_guesses(
        y_true, np.where(rng.random((1, rows)) < 0.8, y_true, 1 - y_true), 0
    )
    spread = ALLOWANCE_FOR_TRAINING * np.sqrt(0.8 * 0.2 / rows)
    assert verdict.expected.score == pytest.approx(mean, abs=2e-4)
    assert verdict.expected.high - verdict.expected.low == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_whole_runs_on_shuffled_labels_expect_chance(inline_runner):
    result = honesty.shuffles(6, models="knn,lda,bayes,cart", param="knn.n_neighbors=1..15", folds=5)
    assert result["best mean"] > result["expected"] + 0.015
    assert result["expected"] == pytest.approx(0.5, abs=0.03)
    assert result["no-signal"] == 1


def skewed(rows, seed=0):
    """A long-tailed target, whose R² in a small fold is far too low."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x")
    return frame.assign(y=np.exp(0.6 * frame.x0 + 0.4 * rng.normal(size=rows)))


@pytest.mark.slow
def test_the_expected_r2_holds_on_fresh_rows(inline_runner):
    frame, options = skewed(4_200), {"models": "lr,knn-10", "folds": 8, "repeats": 1}
    records = [record for seed in range(5) for record in calibration.trial(frame, 200, seed, **options)]
    found = calibration.summarize(records).loc["r2"]
    assert found["covered"] == 1 and abs(found["bias / half-width"]) < 0.35 and found["half-width"] < 0.2


@pytest.mark.parametrize("in_time", [False, True])
def test_r2_is_taken_over_all_rows_unless_the_folds_are_periods(inline_runner, in_time):
    frame = skewed(300).assign(day=pd.date_range("2020-01-01", periods=300))
    run = compare(
        frame if in_time else frame.drop(columns="day"), "y", models="lr", metric="r2", repeats=None
    )
    tested = run.out_of_fold()
    pooled, by_folds = r2_score(tested.actual, tested.predicted), run.board.loc["lr", "mean"]
    assert abs(pooled - by_folds) > 0.01
    gain = 0.25 * np.log(10 / 9) * min(pooled, 1 - pooled)
    assert run.expected.score == pytest.approx(by_folds if in_time else pooled + gain, abs=5e-4)


@pytest.mark.parametrize("right", [1, 60, 199, 200])
def test_the_interval_of_a_share_is_wilsons(right):
    share, exact = right / 200, binomtest(right, 200).proportion_ci(method="wilson")
    found = interval_around(share, np.sqrt(share * (1 - share) / 200), (0, 1), 200)
    assert (found.low, found.high) == pytest.approx(exact, abs=2e-4)


@pytest.mark.parametrize(
    ("task", "name", "score", "passes"),
    [
        ("regression", "r2", 0.05, 0),
        ("regression", "rmse", 0.9, 1),
        ("binary", "mcc", 0.05, 0),
        ("binary", "positive_likelihood_ratio", 0.9, 1),
    ],
)
def test_an_interval_keeps_to_its_metrics_bounds_and_no_others(task, name, score, passes):
    bounds = TASKS[task].metric(name).bounds
    found = interval_around(score, 0.8, bounds, 100)
    assert bounds[0] <= found.low < passes < found.high <= bounds[1]


@pytest.mark.parametrize(("shift", "disagrees"), [(0, False), (1.5, True)])
def test_a_holdout_that_contradicts_the_folds_is_in_the_summary(inline_runner, tmp_path, shift, disagrees):
    skewed(400).to_csv(tmp_path / "train.csv", index=False)
    skewed(200, seed=1).assign(x0=lambda frame: frame.x0 + shift * 2).to_csv(
        tmp_path / "later.csv", index=False
    )
    run = finished_run(tmp_path / "train.csv", target="y", models="lr", test=str(tmp_path / "later.csv"))
    assert bool(run.leaderboard().finding("holdout-disagrees")) == disagrees
    shown = " ".join(command("show", run.path).stdout.split())
    assert ("One possible cause is that later.csv comes from another source or time" in shown) == disagrees


def test_periods_that_differ_widen_the_interval(inline_runner):
    frame = skewed(1_100).assign(day=pd.date_range("2020-01-01", periods=1_100))
    frame["y"] = frame.x0 + frame.x1 * np.where(np.arange(1_100) // 100 % 2, 3, 0.1)
    run = compare(frame, "y", models="lr", features="x0")
    between = np.std(run.board.loc["lr", "scores"], ddof=1) / np.sqrt(10)
    assert (run.expected.high - run.expected.low) / 2 == pytest.approx(1.96 * between, rel=0.1)


def prices(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(y=np.exp(10 + X @ [0.7, 0.5, 0.3, 0] + random.normal(0, 0.15, rows)))
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_hopeless_rival_does_not_move_the_expected_score(inline_runner):
    frame, new = prices(300, 0), prices(3000, 1)
    alone, beside = (
        compare(frame, "y", metric="rmsle", models=models, no_race=True, folds=5)
        for models in ("et:n_estimators=30", "et:n_estimators=30,lr,ridge-1.0,knn-1")
    )
    truth = np.sqrt(np.mean((np.log1p(beside.predict(new).y) - np.log1p(new.y)) ** 2))
    assert beside.expected == alone.expected and alone.expected.low < truth < alone.expected.high
