import pytest

from spotcheck.ranking.leaderboard import Holdout, Interval, Note, WinnersThreshold
from spotcheck_tui.pages.leaderboard import leaderboard_blocks
from spotcheck_tui.pages.results import results_page
from spotcheck_tui.pages.summary import BY_KEY, whole_summary
from spotcheck_tui.render.terminal.page import page_lines
from tests.support.leaderboards import board_of, done, live_board, unranked, usual_rows

SKIPPED = Note("skipped", "You skipped 1 model.")


def lines_of(blocks, width=200):
    return [line.plain for line in page_lines(blocks, width)]


def said(leaderboard, *advice):
    return " ".join(lines_of(whole_summary(leaderboard, *advice)))


def test_the_printed_leaderboard_has_titles_typed_names_and_the_baseline_and_groups_identical_failures():
    failures = [unranked(f"mlp-{size}", "failed", "out of memory") for size in range(5)]
    leaderboard = board_of([*usual_rows(), *failures])
    wide, narrow = (lines_of(leaderboard_blocks(leaderboard, 2, width=width), width) for width in (120, 80))
    assert [line[3:].split("  ")[0] for line in narrow[1:4]] == ["Gradient boosting", "XGBoost", "Baseline"]
    assert [line.split()[-1] for line in wide[1:4]] == ["gbm", "xgb-3", "baseline"]
    assert "Names for --models: 1 gbm, 2 xgb-3." in narrow
    assert "2 more families ranked lower" in " ".join(narrow)
    assert "mlp-0, mlp-1, mlp-2 and 2 more failed: out of memory" in narrow


@pytest.mark.parametrize("width", [60, 80, 160])
def test_the_results_fit_any_width_and_hold_the_whole_summary(width):
    leaderboard = board_of(
        [*usual_rows(), done("rf-" + "very_long=1:" * 9, 0.82), done("sgd", -1e15)],
        holdout=Holdout("gbm", 0.79, 179, 2),
        notes=(SKIPPED,),
    )
    lines = lines_of(results_page(leaderboard, 10, width), width)
    assert any("0.832 ± 0.028" in line for line in lines if line.startswith("1  Gradient"))
    for part in (
        "Best: Gradient boosting. Expect about 82% accuracy on new rows (79 to 85%).",
        "Always answering no gets 62%.",
        "SVM (RBF) is as good, and 7 times as fast.",
        "scores 79% on the test set of 179 rows, which has been used 2 times.",
        "You skipped 1 model.",
        "Use --keep Id.",
    ):
        assert part in " ".join(" ".join(lines).split())


def test_the_summary_claims_no_more_than_the_leaderboard_shows():
    beaten = board_of([done("rf", 0.5, standing="best"), done("baseline", 0.6, standing="best")])
    assert "No model beats always answering no" in said(beaten)
    assert "Best so far" in said(live_board()) and "Expect" not in said(live_board())
    narrow = board_of(expected=Interval(0.9271, 0.9248, 0.9293))
    assert "about 92.7% accuracy on new rows (92.5 to 92.9%)" in said(narrow)


@pytest.mark.parametrize(
    ("recall", "precision", "meaning"),
    [
        (0.41, 0.33, "finds 4 in 10 positives ('yes'), and 1 alarm in 3 is right"),
        (0.97, 0.74, "finds 97 in 100 positives ('yes'), and 7 alarms in 10 are right"),
        (0.0, None, "never predicts 'yes'"),
    ],
)
def test_the_summary_says_what_the_threshold_means_and_names_a_flag_or_a_key(recall, precision, meaning):
    threshold = WinnersThreshold(0.123, "probabilities", "f1", "kept", "yes", precision, recall, None)
    leaderboard = board_of(threshold=threshold)
    assert "(79 to 85%) before any threshold." in said(leaderboard)
    assert f"At its threshold of 0.12 it {meaning}; --threshold changes that." in said(leaderboard)
    assert "(Enter)" in said(leaderboard, BY_KEY) and "--" not in said(leaderboard, BY_KEY)


def test_scores_that_stand_together_have_as_many_digits_as_the_interval_supports():
    rows = [done("gbm", 0.8672, standing="best"), done("baseline", 0.5, standing="worse")]
    leaderboard = board_of(
        rows,
        metric="roc_auc",
        expected=Interval(0.8694, 0.852, 0.8843),
        holdout=Holdout("gbm", 0.8738, 179, 1),
    )
    assert "about 0.869 ROC AUC on new rows (0.852 to 0.884)" in said(leaderboard)
    assert "scores 0.874 on the test set" in said(leaderboard)


def test_a_run_of_an_earlier_format_sets_its_baseline_beside_the_winners_mean():
    assert "gets 62% in cross-validation, against 83%." in said(board_of(expected_of_baseline=None))
