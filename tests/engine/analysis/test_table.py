import numpy as np
import pandas as pd
import pytest

from spotcheck.analysis import table
from spotcheck.data.schema import Column, Schema

RANDOM = np.random.default_rng(1)


def test_a_histogram_agrees_with_numpy():
    values = RANDOM.normal(size=500)
    shape = table.profile(pd.Series([*values, np.nan, np.inf]), True, 12)
    assert shape.counts == tuple(np.histogram(values, 12)[0])
    assert (shape.mean, shape.median, shape.std) == pytest.approx(
        (values.mean(), np.median(values), values.std(ddof=1))
    )


def test_a_few_whole_numbers_get_a_bin_each():
    assert table.profile(pd.Series([1.0, 1, 2, 4, 4, 4]), True, 12).counts == (2, 1, 0, 3)


def test_huge_constant_and_empty_columns_have_a_shape():
    huge = table.profile(pd.Series([-1.7e308, 1.7e308, 1.7e308]), True, 4)
    assert huge.counts == (1, 0, 0, 2)
    assert huge.mean == pytest.approx(1.7e308 / 3)
    assert sum(table.profile(pd.Series([0.5, 0.5]), True, 4).counts) == 2
    assert table.profile(pd.Series([np.nan]), True, 4).counts == ()


def test_dates_are_binned_between_their_ends():
    shape = table.profile(
        pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02", None, "2024-12-31"])), True, 2
    )
    assert (shape.counts, shape.low, shape.high) == ((2, 1), "2024-01-01", "2024-12-31")


def test_levels_come_commonest_first():
    shape = table.profile(pd.Series(["b", "a", "a", "a", "c", "b", None], dtype="category"), False, 2)
    assert (shape.levels, shape.counts) == (("a", "b"), (3, 2))


def test_classes_follow_the_schemas_order():
    frame = pd.DataFrame({"y": pd.Series(["ill", "well", "Well", None, "well"], dtype="category")})
    schema = Schema((Column("y", "category", "target", 1, 2),), labels={"y": ("well", "ill")})
    groups = table.target_groups(frame, schema)
    assert (groups.codes.tolist(), groups.counts) == ([1, 0, 0, -1, 0], (3, 1))


def test_a_numeric_target_is_cut_into_quarters_and_none_is_empty():
    assert table.quartile_groups("y", np.arange(100.0)).counts == (25, 25, 25, 25)
    tied = table.quartile_groups("y", np.array([0.0] * 9 + [5, np.nan]))
    assert (tied.names, tied.counts) == (("0", "5"), (9, 1))


def test_many_classes_keep_the_largest_and_every_row():
    codes = np.repeat(np.arange(12), np.arange(1, 13))
    fewer = table.fewer_groups(table.Groups("y", tuple("abcdefghijkl"), codes))
    assert fewer.names == (*"fghijkl", table.OTHERS)
    assert fewer.counts == (6, 7, 8, 9, 10, 11, 12, 15)


def test_distributions_by_class_share_their_bins():
    values, codes = RANDOM.normal(size=300), RANDOM.integers(0, 2, 300)
    split = table.by_class(pd.Series(values), True, table.Groups("y", ("a", "b"), codes), 8)
    edges = np.histogram_bin_edges(values, 8)
    assert split.counts == tuple(tuple(np.histogram(values[codes == code], edges)[0]) for code in (0, 1))
    assert split.medians == tuple(np.median(values[codes == code]) for code in (0, 1))


def test_the_map_shows_where_the_gaps_lie():
    frame = pd.DataFrame({"full": [1.0] * 8, "late": [1.0] * 7 + [np.nan], "early": [np.nan] * 4 + [1.0] * 4})
    gaps = table.missing_map(frame, 4)
    assert (gaps.columns, gaps.missing) == (("early", "late"), (4, 1))
    assert gaps.shares == ((1, 1, 0, 0), (0, 0, 0, 0.5))


def test_the_shares_along_the_rows_show_a_file_that_is_sorted_by_class():
    groups = table.Groups("y", ("a", "b"), np.array([0, 0, 0, 1, 1, 1, 1, -1]))
    assert groups.shares(4) == [(1, 0.5, 0, 0), (0, 0.5, 1, 0.5)]


def test_correlations_use_the_rows_that_have_both_values():
    x = RANDOM.normal(size=60)
    y = RANDOM.normal(size=60) - x
    frame = pd.DataFrame({"x": x * 1e300, "y": np.where(np.arange(60) < 10, np.nan, y), "flat": 1.0})
    matrix = table.correlations(frame, ["x", "y", "flat"])
    expected = np.corrcoef(x[10:], y[10:])[0, 1]
    assert matrix.values[0][1:] == (pytest.approx(expected), None)


def test_the_most_telling_columns_are_those_that_separate_the_classes():
    codes = np.arange(200) % 2
    frame = pd.DataFrame(RANDOM.normal(size=(200, 4)) + np.outer(codes, [0, 3, 0, 2]), columns=list("abcd"))
    assert table.most_informative(frame, list("abcd"), table.Groups("y", ("0", "1"), codes), 2) == ("b", "d")


def test_a_scatter_keeps_each_row_with_its_class():
    frame = pd.DataFrame({"x": [0.0, 9], "y": [1.0, 8]})
    points = table.scatter_sample(frame, ["x", "y"], table.Groups("t", ("low", "high"), np.array([0, 1])))
    assert points.values[points.codes == 1].tolist() == [[9, 8]]
