import numpy as np
import pytest

from benchmarks import honesty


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
    # A draw leaves out a share 1/e of the rows, and is scored on those.
    spread = np.sqrt(0.8 * 0.2 / rows * (np.e - 1))
    assert verdict.expected.score == pytest.approx(mean, abs=2e-4)
    assert verdict.expected.high - verdict.expected.low == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_whole_runs_on_shuffled_labels_expect_chance(inline_runner):
    result = honesty.shuffles(6, models="knn,lda,bayes,cart", param="knn.n_neighbors=1..15", folds=5)
    assert result["best mean"] > result["expected"] + 0.015
    assert result["expected"] == pytest.approx(0.5, abs=0.03)
    assert result["no-signal"] == 1
