"""Kinds, findings, labels and the model's inputs."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from spotcheck.data.findings import column_findings
from spotcheck.data.inputs import inputs_for, model_inputs
from spotcheck.data.kinds import describe_columns, natural_kind, parse_kinds
from spotcheck.data.values import as_text, category_codes, resolve_columns
from spotcheck.data.written import with_kinds
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.inputs import make_inputs
from spotcheck.runtime.parsing.cells import Styled
from spotcheck.runtime.parsing.new_table import ColumnSchema, read_columns
from spotcheck.runtime.parsing.styles import RawTable

RANDOM = np.random.default_rng(0)
SCATTERED = RANDOM.choice(90_000, 100, replace=False) + 1000
WORDS = ["the", "film", "was", "very", "dull", "fine", "and", "slow", "plot", "cast"]


@pytest.fixture
def table(read):
    return lambda **columns: read(pd.DataFrame(columns).to_csv(index=False))


def inputs(dataset, kinds=None):
    return inputs_for(dataset, describe_columns(dataset, kinds))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("n", range(100), "identifier"),
        ("n", range(500, 400, -1), "identifier"),
        ("Unnamed: 0", RANDOM.permutation(100), "identifier"),
        ("CustomerID", SCATTERED, "identifier"),
        ("order_no", SCATTERED, "identifier"),
        ("n", sorted(SCATTERED * 7, key=str), "identifier"),
        ("code", [f"K{number}" for number in SCATTERED], "identifier"),
        ("name", [f"Lee, Mrs. Ann {number}" for number in SCATTERED], "identifier"),
        ("area", SCATTERED, "number"),
        ("paid", SCATTERED, "number"),
        ("number_of_calls", SCATTERED, "number"),
        ("cost", sorted(SCATTERED), "number"),
        ("year", range(1900, 2000), "number"),
        ("t", range(100), "number"),
        ("id", RANDOM.normal(size=100), "number"),
        ("store_id", [1, 2, 3, 4] * 25, "category"),
        ("Postal Code", [10115, 80331, 20095, 50667] * 25, "category"),
        ("postcode", SCATTERED, "identifier"),
        ("lines_of_code", [10, 200, 30, 45] * 25, "number"),
        ("median_income_by_zip", SCATTERED, "number"),
        ("ZIP_CD", [10115, 80331, 20095, 50667] * 25, "category"),
        ("week_id", [1, 2, 3, 4] * 25, "number"),
        ("urgent", ["x"] * 3 + [None] * 97, "category"),
        ("review", [f"这个杯子用了{n}天不要买" for n in range(100)], "text"),
        ("name", [f"王{chr(0x4E00 + n)}明" for n in range(100)], "identifier"),
        ("flag", [True, False] * 50, "category"),
        ("tick", ["x", None] * 50, "category"),
        ("answer", ["not at all likely", "very likely to buy"] * 50, "category"),
        ("review", [" ".join(RANDOM.choice(WORDS, 5)) for _ in range(100)], "text"),
        ("day", pd.date_range("2024-01-01", periods=100), "date"),
        ("same", [7] * 99 + [None], "constant"),
        ("empty", [None] * 100, "constant"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_column_gets_its_kind_and_is_a_feature_or_has_a_reason(name, values, kind, table):
    dataset = table(**{name: values, "y": ["a", "b"] * 50})
    column, _ = columns = describe_columns(dataset)
    findings = column_findings(dataset, columns)
    aside = kind in ("identifier", "constant")
    assert (column.kind, column.role, bool(column.reason)) == (kind, "ignored" if aside else "feature", aside)
    assert [(finding.code, finding.columns) for finding in findings] == [(kind, (name,))] * aside


def test_findings_follow_the_roles(table):
    dataset = table(id=range(20), x=[np.inf, 1e300, 1, 2] * 5, sex=["Male", " male ", "F", "Male"] * 5)
    columns = describe_columns(dataset)
    findings = column_findings(dataset, columns)
    assert [finding.code for finding in findings] == ["identifier", "extreme-values"]
    assert "10 values" in findings[1].message
    assert column_findings(dataset, [replace(c, role="target") for c in columns]) == ()
    assert natural_kind(dataset.frame["id"]) == "number"


def test_the_user_can_set_kinds(table):
    dataset = table(**{"a, b": [1, 2], "c=d": ["x", "y"]})
    kinds = parse_kinds(["a", "b=category", "c=d=identifier"], dataset)
    assert [(c.kind, c.role) for c in describe_columns(dataset, kinds)] == [
        ("category", "feature"),
        ("identifier", "ignored"),
    ]
    for settings, message in [(["c=d=txt"], "Did you mean 'text'"), (["a"], "COLUMN=TYPE")]:
        with pytest.raises(SpotcheckError, match=message):
            parse_kinds(settings, dataset)
    with pytest.raises(SpotcheckError, match="has no numbers: it holds 'x'"):
        describe_columns(dataset, {"c=d": "number"})


def test_columns_are_picked_by_exact_name(table):
    dataset = table(**{"size, cm": [1], "Age": [2]})
    assert resolve_columns(["Age", "size", "cm", "Age"], dataset) == ("Age", "size, cm")
    with pytest.raises(SpotcheckError, match=r"No column 'age' in table\.csv\. Did you mean 'Age'"):
        resolve_columns(["age"], dataset)


def test_labels_merge_their_spellings_and_sort_naturally(table):
    codes, labels = category_codes(table(sex=["male", "Male", " Male ", None, "Male", "F"], n=1).frame["sex"])
    assert (codes.tolist(), labels) == ([1, 1, 1, -1, 1, 0], ("F", "Male"))
    assert category_codes(pd.Series(["10", "9"], dtype="category"))[1] == ("9", "10")
    codes, labels = category_codes(pd.Series([10.0, np.nan, -1.0, 2.5]))
    assert (codes.tolist(), labels) == ([2, -1, 0, 1], ("-1", "2.5", "10"))


def test_cells_are_shown_as_a_user_would_write_them():
    assert as_text(pd.Series([1.0, 0.1, np.nan])).fillna("gap").tolist() == ["1", "0.1", "gap"]
    assert as_text(pd.Series(pd.to_datetime(["2024-01-31", None]))).fillna("gap").tolist() == [
        "2024-01-31",
        "gap",
    ]


AWKWARD = """x,sex,zip,flag,grade,note,day,day_month,cost,stamp
1.5,Male,01234,True,1,Good film,31/01/2024,1,"$1,200.50",20240131
inf, male ,90210,False,2,,01/02/2024,2,?,20240131
1e300,?,,True,,So so,,3,$3,20240131
"""


def test_inputs_are_the_same_from_our_reader_and_from_pandas(read, cells):
    dataset = read(AWKWARD)
    items = inputs(dataset, {"grade": "category", "note": "text", "sex": "category", "stamp": "date"})
    ours, theirs = model_inputs(dataset, items), RawTable.of(pd.read_csv(io.StringIO(AWKWARD))).columns
    styled = {name: Styled(column, dataset.style(name)) for name, column in theirs.items()}
    pd.testing.assert_frame_equal(ours, make_inputs(styled, items, {"zip": ["01234", "90210"]}))
    assert cells(ours) == {
        "x": [1.5, None, None],
        "sex": ["male", "male", None],
        "zip": ["01234", "90210", None],
        "flag": ["true", "false", "true"],
        "grade": ["1", "2", None],
        "note": ["Good film", "", "So so"],
        "day_days": [19753, 19754, None],
        "day_month_": [1, 2, None],
        "day_day": [31, 1, None],
        "day_weekday": [2, 3, None],
        "day_month": [1, 2, 3],
        "cost": [1200.5, None, 3],
        "stamp_days": [19753] * 3,
    }
    assert [(item.levels, item.missing) for item in items[:4]] == [
        (0, True),
        (1, True),
        (2, True),
        (2, False),
    ]
    assert set(map(str, ours.dtypes)) == {"float64", "object"}


def test_applying_to_a_frame_without_a_column_names_it():
    with pytest.raises(ValueError, match="needs: b"):
        read_columns(RawTable.of(pd.DataFrame({"a": [1]})), dict.fromkeys("ab", ColumnSchema("number")))


def test_models_and_class_labels_merge_the_same_spellings(table):
    dataset = table(a=[">50K", ">50k.", "Ｍale", "male", "don’t", "Don't", "a  b", "a b", ".", "1.", "1"] * 3)
    prepared = model_inputs(dataset, inputs(dataset))["a"]
    codes, labels = category_codes(dataset.frame["a"])
    assert pd.factorize(prepared)[0].tolist() == pd.factorize(codes)[0].tolist()
    assert len(labels) == 7


@pytest.mark.parametrize("name", ["date", "OrderDate", "created_at", "joined"])
def test_excels_serial_days_are_dates_under_a_name_like_a_dates(name, table):
    serials = RANDOM.integers(44_000, 45_500, 100)
    dataset = table(**{name: serials, "salary": serials[::-1], "paid_to_date": serials + 1})
    columns = describe_columns(dataset)
    assert [column.kind for column in columns] == ["date", "number", "number"]
    assert dataset.frame[name].tolist() == list(pd.to_datetime(serials, unit="D", origin="1899-12-30"))
    assert [(f.code, f.columns) for f in column_findings(dataset, columns)] == [("serial-dates", (name,))]
    as_numbers = with_kinds(dataset, {name: "number"}, Options())
    assert as_numbers.frame[name].tolist() == serials.tolist()
