import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotcheck_tui.render.blocks import (
    Beside,
    Box,
    Boxplots,
    Chart,
    Code,
    Column,
    Facts,
    Heading,
    Heatmap,
    Histogram,
    Series,
    Span,
    Table,
    Words,
    number_table,
)
from spotcheck_tui.render.scales import five_numbers
from spotcheck_tui.render.terminal.page import page_lines
from spotcheck_tui.render.text import UNPRINTABLE

ODD = [math.nan, math.inf, -math.inf, 0.0, 1.0, 1.0 + 1e-12, -1e150, 1e150, 1e-200, 0.5]
TEXTS = st.text(st.sampled_from("ab 数é\x1b\n[]"), max_size=40)
NUMBERS = st.lists(st.sampled_from(ODD), min_size=3, max_size=3)
TRIPLES = st.lists(TEXTS, min_size=3, max_size=3)
SINGLE_BLOCKS = st.one_of(
    st.builds(Words, TEXTS),
    st.builds(Heading, TEXTS),
    st.builds(Code, TEXTS),
    st.builds(Facts, st.lists(st.tuples(TEXTS, TEXTS), max_size=3)),
    st.builds(number_table, TRIPLES, st.lists(TRIPLES, min_size=2, max_size=2), bars=st.just([1, -2])),
    st.builds(
        Heatmap, TEXTS, TRIPLES, TRIPLES, st.just([["1", "20", "300"]] * 3), st.just([[0, -1, 0.5]] * 3)
    ),
    st.builds(Chart, st.lists(st.builds(Series, TEXTS, NUMBERS, NUMBERS), max_size=2), TEXTS, TEXTS),
    st.builds(
        Boxplots,
        TEXTS,
        st.lists(st.builds(Box, st.builds(Span, TEXTS), NUMBERS, st.just("")), min_size=1, max_size=3),
    ),
)
BLOCKS = SINGLE_BLOCKS | st.builds(
    Beside, st.lists(st.lists(SINGLE_BLOCKS, min_size=1, max_size=2), min_size=1, max_size=3), st.booleans()
)


def drawn(block, width=80, look="plain"):
    return [line.plain for line in page_lines([block], width, 0, look)]


def boxes(width, **scores):
    plot = Boxplots("r2", [Box(Span(name), values, "") for name, values in scores.items()])
    return {line.split()[0]: line.partition("┤")[2][:-1] for line in drawn(plot, width) if "┤" in line}


@given(
    st.lists(BLOCKS, max_size=3),
    st.integers(10, 170),
    st.sampled_from([0, 5, 24]),
    st.sampled_from(["plain", "dark"]),
)
def test_no_line_exceeds_its_width_or_holds_a_control_character(blocks, width, height, look):
    for line in page_lines(blocks, width, height, look):
        assert line.cell_len <= width and not UNPRINTABLE.search(line.plain)


def test_a_bin_that_holds_anything_is_never_blank():
    assert drawn(Table([Column()], [[Histogram([1000, 0, 1])]])) == ["▆ ▁"]


def test_quartiles_are_numpys():
    values = np.random.default_rng(0).normal(size=10)
    assert five_numbers(list(values)) == pytest.approx(np.percentile(values, [0, 25, 50, 75, 100]))


def test_a_box_and_the_dot_of_each_fold_stand_where_their_numbers_are_on_the_axis():
    folds = (0.0, 0.1, 0.3, 0.4, 0.6, 0.7, 0.9, 1.0)
    *_, box, axis, labels = drawn(Boxplots("r2", [Box(Span("a"), folds, "")]), 105)
    ticks = [at for at, mark in enumerate(axis) if mark == "┬"]
    assert labels.split()[0] == "0.0" and labels.split()[-1] == "1.0"

    def values(marks):
        return [(at - ticks[0]) / (ticks[-1] - ticks[0]) for at, mark in enumerate(box) if mark in marks]

    assert values("●") == pytest.approx(folds, abs=0.01)
    body = values("━")
    assert [body[0], *values("┃"), body[-1]] == pytest.approx(np.percentile(folds, [25, 50, 75]), abs=0.01)


def test_folds_in_one_cell_share_a_ring_and_the_draws_of_a_bootstrap_have_no_dots():
    scores = (0.1, 0.1, 0.5, 0.6, 0.7, 0.9)
    assert [boxes(80, a=scores)["a"].count(mark) for mark in "◉●"] == [1, 4]
    assert not set("◉●") & set("".join(drawn(Boxplots("", [Box(Span("a"), scores, "")], has_dots=False))))


def test_a_box_with_no_spread_is_still_visible():
    assert "┃" in boxes(80, a=(0.7, 0.8, 0.9), b=(0.75, 0.75, 0.75))["b"]


def test_boxes_grow_taller_where_there_is_room_and_never_lie_over_a_line_apart():
    plot = Boxplots("r2", [Box(Span(name), (0.1, 0.3, 0.5, 0.8, 0.9), "") for name in "ab"])
    medians = {h: ["┃" in line.plain for line in page_lines([plot], 60, h, "dark")[1:-2]] for h in (5, 6, 40)}
    assert medians[5] == [True, True] and medians[6] == [True, False, True]
    assert medians[40] == [True, False, True, False, True, False, True]  # a fold's dot is in the middle


def test_the_scale_serves_the_contenders():
    found = boxes(80, a=(0.84, 0.85, 0.86), b=(0.83, 0.84, 0.85), c=(0.70, 0.72, 0.74))
    assert len(found["a"].strip()) > 40 and found["c"].strip() == "◂ 0.720"


@given(st.integers(8, 40), st.floats(-50, 50), st.floats(0.01, 900))
def test_the_ticks_of_a_chart_are_evenly_spaced(height, low, size):
    lines = page_lines([Chart([Series("", (0, 1), (low, low + size))], "", "")], 90, height)
    ticks = [at for at, line in enumerate(lines) if "┤" in line.plain]
    assert len(set(np.diff(ticks))) == 1


def test_a_band_is_a_shade_behind_its_line():
    series = [Series("", (0, 1), (0.5, 0.5)), Series("", (0, 1, 1, 0), (0.2, 0.2, 0.8, 0.8), "band")]
    lines = page_lines([Chart(series, "", "", y_limits=(0, 1))], 60, 14, "dark")
    shaded = [any(str(span.style).startswith("on ") for span in line.spans) for line in lines]
    assert sum(shaded) == 7 and sum(any("⠀" < mark <= "⣿" for mark in line.plain) for line in lines) == 1


def test_a_far_off_model_leaves_the_other_boxes_as_they_were():
    good = {"a": (0.8, 0.83, 0.86), "b": (0.79, 0.81, 0.82)}
    found = boxes(80, **good, c=(-4e12,) * 3)
    assert found["a"] == boxes(80, **good)["a"]
    assert found["c"].strip() == "◂ -4.000e+12"


def test_curves_are_lines_and_letters_stand_in_only_to_tell_several_apart_without_colour():
    rising, falling = Series("", (0, 1), (0, 1)), Series("", (0, 1), (1, 0))

    def letters(series, look):
        return {mark for line in drawn(Chart(series, "", ""), look=look) for mark in line if mark.isalpha()}

    assert letters([rising, falling], "dark") == letters([rising], "plain") == set()
    assert letters([rising, falling], "plain") == {"o", "x"}


def test_mixed_classes_fill_a_scatter_plot_by_their_shares_and_a_rare_one_is_not_hidden():
    points = np.random.default_rng(0).random((2, 5010)).tolist()
    parts = (slice(3500), slice(3500, 5000), slice(5000, None))
    cells = "".join(drawn(Chart([Series("", points[0][p], points[1][p], "points") for p in parts], "", "")))
    assert cells.count("x") / (cells.count("x") + cells.count("o")) == pytest.approx(0.3, abs=0.05)
    assert cells.count("+") == 10
