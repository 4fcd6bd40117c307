import numpy as np
import pandas as pd
import pytest

from spotcheck.analysis.browsing import RowFinder, RowQuery, numbered_rows, on_local_clock
from spotcheck.data.dataset import Dataset
from spotcheck.errors import SpotcheckError

ROWS = pd.DataFrame(
    {
        "name": pd.Categorical(["bo O'Neil", "Ann Lee", None, "Cy (Lee)"]),
        "age": [31.0, np.nan, 4.0, 310.0],
        "seen": pd.to_datetime(["2020-03-01", "2020-04-02", None, "2021-03-05"]),
    }
)


@pytest.fixture
def finder():
    computed = {"age": ["no", "yes", "yes", "no"], "p(yes)": [0.1, 0.9, 0.6, 0.4]}
    return RowFinder(numbered_rows(np.arange(4), ROWS, ["name"], computed))


def test_the_identifiers_come_first_and_no_name_of_the_users_is_taken(finder):
    assert list(finder.frame) == ["row", "name", "age_", "p(yes)", "age", "seen"]
    assert finder.frame.attrs == {"ours": ["age_", "p(yes)"], "frozen": 2}


@pytest.mark.parametrize(
    ("search", "rows"),
    [
        ("LEE", [1, 3]),
        ("lee yes", [1]),
        ("(", [3]),
        ("31", [0]),
        ("2020", [0, 1]),
        ("2020-04", [1]),
        ("2020-13", []),
    ],
)
def test_a_search_finds_words_whole_numbers_and_periods(finder, search, rows):
    assert finder.positions(RowQuery(search)).tolist() == rows


@pytest.mark.parametrize(
    ("sort", "rows"),
    [(("name", False), [1, 0, 3, 2]), (("age", True), [3, 0, 2, 1]), (("seen", True), [3, 1, 0, 2])],
)
def test_sorting_ignores_case_and_puts_missing_values_last(finder, sort, rows):
    assert finder.positions(RowQuery(sort=sort)).tolist() == rows


def test_a_filter_combines_with_a_search_and_a_sort(finder):
    assert finder.positions(RowQuery("lee", '"p(yes)" > 0.3', ("p(yes)", False))).tolist() == [3, 1]
    with pytest.raises(SpotcheckError, match="Did you mean"):
        finder.positions(RowQuery(condition="agee > 3"))


def test_the_condition_that_is_offered_for_a_cell_keeps_that_row(finder):
    for name in finder.frame:
        for position in (0, 2):
            assert position in finder.positions(RowQuery(condition=finder.condition_like(position, name)))


def test_the_suggested_filter_keeps_the_row_that_it_came_from():
    finder = RowFinder(numbered_rows(np.arange(4), ROWS, [], {"p": [0.99991, -0.12349, 0.6, 12399.0]}))
    assert all(at in finder.positions(RowQuery(condition=finder.condition_like(at, "p"))) for at in range(4))


def test_a_tables_times_are_shown_on_the_files_clock():
    offsets = {"seen": pd.Series([60, -120, np.nan, 0])}
    shown = on_local_clock(ROWS.iloc[1:], Dataset("rows", ROWS, utc_offsets=offsets))
    assert shown.seen[1] == pd.Timestamp("2020-04-01 22:00") and ROWS.seen[1].hour == 0
