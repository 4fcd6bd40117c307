import io
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from spotcheck.ranking.leaderboard import Holdout, Interval, WinnersThreshold, WithoutSuspects
from spotcheck_tui.render import text
from spotcheck_tui.render.ascii import AsciiOnly, to_ascii, wants_ascii
from spotcheck_tui.render.board import render_board
from spotcheck_tui.render.boxplots import five_numbers, render_boxplots
from spotcheck_tui.render.plots import Series, xy_plot
from spotcheck_tui.render.summary import render_summary
from spotcheck_tui.render.verdict import render_verdict
from tests.support.leaderboards import board_of, done, live_board, unranked, usual_rows


def printed(renderable, width=80):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue()


def box_of(name, plot):
    return next(line for line in plot.plain.splitlines() if line.strip().startswith(f"{name} ┤"))


def test_control_characters_are_spelt_out():
    assert text.plain("a\x1b[2J\n\u202eb é") == "a\\x1b[2J\\n\\u202eb é"
    assert text.plain_lines("a\tb\r\nc\x07") == "a   b\nc\\x07"


@pytest.mark.parametrize(
    ("scores", "shown"),
    [
        ([0.8321, 0.8012], ["0.832", "0.801"]),
        ([0.83212, 0.83208], ["0.83212", "0.83208"]),
        ([0.01102, 0.01298], ["0.0110", "0.0130"]),
        ([54.321, 61.0], ["54.32", "61.00"]),
        ([48211.7, 51000.2], ["48,212", "51,000"]),
        ([0.5, 0.5, None, -0.00001], ["0.500", "0.500", "n/a", "0.000"]),
    ],
)
def test_scores_have_the_digits_that_tell_them_apart(scores, shown):
    assert [text.score(score, text.decimals_for(scores)) for score in scores] == shown


def test_times_sizes_and_ages_use_a_fitting_unit():
    durations = [text.duration(seconds) for seconds in (0.0001, 0.042, 0.21, 3.14, 75, 600, 9000)]
    assert durations == ["<1 ms", "42 ms", "0.21 s", "3.1 s", "75 s", "10 min", "2.5 h"]
    assert [text.size(size) for size in (12, 1500, 999_900, 45e9)] == ["12 B", "1.5 kB", "1.0 MB", "45 GB"]
    assert [text.age(0, now) for now in (5, 300, 7200, 90000)] == [
        "just now",
        "5 min ago",
        "2 h ago",
        "1 day ago",
    ]


@pytest.mark.parametrize("line", ["┌─┤█│ 1 ± 2 › …", "größe 数据 e\u0301", "👩‍🔬 ❤️ ⣀⡠ ½"])
def test_ascii_keeps_every_cell_in_place(line):
    assert to_ascii(line).isascii()
    assert len(to_ascii(line)) == cell_len(line)


@pytest.mark.parametrize("name", ["C", "POSIX"])
def test_a_plain_locale_asks_for_ascii(monkeypatch, name):
    monkeypatch.setenv("LC_ALL", name)
    assert wants_ascii(False)


def test_quartiles_are_numpys():
    values = np.random.default_rng(0).normal(size=10)
    assert five_numbers(list(values)) == pytest.approx(np.percentile(values, [0, 25, 50, 75, 100]))


def test_a_box_stands_where_its_numbers_are_on_the_axis():
    plot = render_boxplots([replace(done("a", 0.3), spread=(0.0, 0.2, 0.3, 0.6, 1.0))], "r2", 105)
    cells = box_of("a", plot).partition("┤")[2][:-1]
    places = [cells.index("─"), cells.index("█"), cells.index("│"), cells.rindex("█"), cells.rindex("─")]
    assert [place / (len(cells) - 1) for place in places] == pytest.approx([0, 0.2, 0.3, 0.6, 1], abs=0.015)


def test_a_far_off_model_leaves_the_other_boxes_as_they_were():
    good = [done("a", 0.83), done("b", 0.81)]
    plot = render_boxplots([*good, done("c", -4e12)], "r2", 80)
    assert box_of("a", plot) == box_of("a", render_boxplots(good, "r2", 80))
    assert "-4.000e+12, off the scale" in box_of("c", plot)


def test_no_numbers_can_break_a_plot():
    chance = random.Random(0)
    odd = [math.nan, math.inf, -math.inf, 0.0, 1.0, 1.0 + 1e-12, -1e150, 1e150, 1e-200, 0.5]
    for _ in range(40):
        rows = [replace(done(name, 0.5), spread=tuple(chance.choices(odd, k=3))) for name in "abc"]
        assert render_boxplots(rows, "mse", chance.choice([5, 40, 200])).plain.count("┤") == 3
        assert "┌" in xy_plot([Series(chance.choices(odd, k=4), chance.choices(odd, k=4))], 40, 8).plain


def test_the_printed_board_keeps_the_baseline_and_groups_identical_failures():
    failures = [unranked(f"mlp-{size}", "failed", "out of memory") for size in range(5)]
    shown = printed(render_board(board_of([*usual_rows(), *failures]), 80, top=2))
    assert [line.split()[1] for line in shown.splitlines()[1:4]] == ["gbm", "xgb-3", "baseline"]
    assert "2 more families ranked lower" in shown
    assert "mlp-0, mlp-1, mlp-2 and 2 more failed: out of memory" in shown


@pytest.mark.parametrize("width", [40, 60, 80, 160])
def test_the_summary_fits_any_width_and_holds_the_whole_verdict(width):
    board = board_of(
        [*usual_rows(), done("rf-" + "very_long=1:" * 9, 0.82), done("sgd", -1e15)],
        holdout=Holdout("gbm", 0.79, 179, 2),
        without_suspects=WithoutSuspects("gbm", ("boat",), 0.97, 0.81),
        notes=("You skipped 1 model.",),
    )
    shown = printed(AsciiOnly(render_summary(board, width, 10)), width)
    assert shown.isascii()
    assert "0.832+/-0.028" in next(line for line in shown.splitlines() if line.startswith("1  gbm"))
    for part in (
        "about 0.82 on new rows (0.79 to 0.85)",
        "The baseline, which ignores every column, gets 0.62.",
        "svmr is as good, and 7 times as fast.",
        "gbm scores 0.790 on 179 locked-away rows (2 looks)",
        "Without boat (a suspected leak), gbm scores 0.810, against 0.970",
        "You skipped 1 model.",
        "Use --keep Id.",
    ):
        assert part in " ".join(shown.split())


def test_the_verdict_claims_no_more_than_the_board_shows():
    beaten = board_of([done("rf", 0.5, standing="best"), done("baseline", 0.6, standing="best")])
    assert "No model beats the baseline" in render_verdict(beaten).plain
    assert "is best" not in render_verdict(beaten).plain
    assert "expect accuracy" not in render_verdict(live_board()).plain
    narrow = board_of(expected=Interval(0.9271, 0.9248, 0.9293))
    assert "about 0.927 on new rows (0.925 to 0.929)" in render_verdict(narrow).plain


@pytest.mark.parametrize(
    ("recall", "precision", "said"),
    [
        (0.41, 0.33, "finds 4 in 10 positives ('yes'), and 1 alarm in 3 is right"),
        (0.97, 0.74, "finds 97 in 100 positives ('yes'), and 7 alarms in 10 are right"),
        (0.0, None, "never predicts 'yes'"),
    ],
)
def test_the_summary_is_three_sentences_and_says_what_the_threshold_means(recall, precision, said):
    threshold = WinnersThreshold(0.123, "probabilities", "f1", "kept", "yes", precision, recall, None)
    board = board_of(
        threshold=threshold, holdout=Holdout("gbm", 0.79, 179, 1), notes=("You skipped 1 model.",)
    )
    summary, notes = render_verdict(board).plain.split("\n\n")
    assert summary.splitlines() == [
        "gbm is best: expect accuracy of about 0.82 on new rows (0.79 to 0.85) before any threshold.",
        "The baseline, which ignores every column, gets 0.62.",
        f"At its threshold of 0.12 it {said}; --threshold changes that.",
    ]
    assert "svmr is as good" in notes and "Holdout" in notes
