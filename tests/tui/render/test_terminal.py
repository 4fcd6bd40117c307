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


def test_a_box_stands_where_its_numbers_are_on_the_axis():
    cells = boxes(105, a=(0.0, 0.2, 0.3, 0.6, 1.0))["a"]
    places = [cells.index("─"), cells.index("▇"), cells.index("│"), cells.rindex("▇"), cells.rindex("─")]
    assert [place / (len(cells) - 1) for place in places] == pytest.approx([0, 0.2, 0.3, 0.6, 1], abs=0.015)


def test_a_box_with_no_spread_is_still_visible():
    assert "▇" in boxes(80, a=(0.7, 0.8, 0.9), b=(0.75, 0.75, 0.75))["b"]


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


def test_a_rare_class_is_not_hidden_under_a_common_one():
    common, rare = Series("", [0, 1, 1], [0, 1, 1], "points"), Series("", [1], [1], "points")
    assert "x" in "".join(drawn(Chart([common, rare], "", "")))
