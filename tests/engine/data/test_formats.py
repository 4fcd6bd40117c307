"""Workbooks, Parquet, ARFF, JSON, the samples and the real tables."""

import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression

from spotcheck.data.derive import with_condition
from spotcheck.data.read import read_table
from spotcheck.data.samples import SAMPLES, load_sample
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options


def test_the_largest_sheet_is_read_unless_another_is_named(people, cells, tmp_path):
    path = str(tmp_path / "book.xlsx")
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["read me", "twice"]}).to_excel(book, sheet_name="Notes", index=False)
        people.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Members"
    dataset = read_table(Options(path))
    assert cells(dataset.frame) == cells(people)
    assert dataset.sheets == ("Notes", "Data")
    assert cells(read_table(Options(path, skip_rows=3)).frame) == cells(people)
    for sheet in ("Notes", "1"):
        assert list(read_table(Options(path, sheet=sheet)).frame.columns) == ["note"]
    with pytest.raises(SpotcheckError, match="Did you mean 'Data'"):
        read_table(Options(path, sheet="dta"))


def test_a_workbooks_own_numbers_are_not_reread_as_thousands(cells, tmp_path):
    path = str(tmp_path / "book.xlsx")
    pd.DataFrame({"a": [1.234, 2.345], "b": [1.234, "0,5"], "c": [True, False]}).to_excel(path, index=False)
    expected = {"a": [1.234, 2.345], "b": [1.234, 0.5], "c": ["TRUE", "FALSE"]}
    assert cells(read_table(Options(path)).frame) == expected


def test_an_opendocument_sheet_is_read(cells, tmp_path):
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = [word("a") + word("b"), number(1.5) + word("x"), number(2) + word("y")]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="S">{body}</table:table>')
    assert cells(read_table(Options(str(tmp_path / "book.ods"))).frame) == {"a": [1.5, 2], "b": ["x", "y"]}


def test_parquet_types_are_all_used_and_the_path_is_no_pattern(cells, tmp_path):
    duckdb.sql("SELECT 1 AS decoy").write_parquet(str(tmp_path / "a1.parquet"))
    duckdb.sql("""FROM (VALUES
        (1::INT, 0.1::DOUBLE, 1.25::DECIMAL(5, 2), true, 'x'::ENUM('x', 'y'), DATE '2024-01-31',
         TIMESTAMPTZ '2024-01-31 12:00:00+02', 9007199254740993, [1, 2]),
        (NULL, 1e300, NULL, NULL, 'y', NULL, NULL, 5, NULL)) AS cells(a, b, c, d, e, f, g, h, i)
    """).write_parquet(str(tmp_path / "a[1].parquet"))
    assert cells(read_table(Options(str(tmp_path / "a[1].parquet"))).frame) == {
        "a": [1, None],
        "b": [0.1, 1e300],
        "c": [1.25, None],
        "d": ["True", None],
        "e": ["x", "y"],
        "f": [pd.Timestamp("2024-01-31"), None],
        "g": [pd.Timestamp("2024-01-31 10:00"), None],
        "h": ["9007199254740993", "5"],
        "i": ["[1, 2]", None],
    }


def test_arff_keeps_declared_categories_and_reads_dates_and_sparse_rows(read, cells):
    text = """% a comment
@relation r
@attribute 'the day' date "yyyy-MM-dd"
@attribute grade {1,2}
@attribute size integer
@attribute note string
@data
2024-01-31,1,2.5,'a, b'
{0 2024-02-01, 1 2, 3 ?}
"""
    assert cells(read(text, "t.arff").frame) == {
        "the day": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")],
        "grade": ["1", "2"],
        "size": [2.5, 0],
        "note": ["a, b", None],
    }


def test_json_keys_may_nest_and_first_appear_late(read):
    frame = read('{"a": 1, "b": {"c": true}}\n' * 1200 + '{"late": 1.234, "a": null}\n', "t.jsonl").frame
    assert list(frame.columns) == ["a", "b.c", "late"]
    assert (frame["a"].count(), frame["b.c"][0], frame["late"].sum()) == (1200, "true", 1.234)


def test_scikit_learns_generated_samples_hold_its_values():
    for name, (values, answers) in {
        "classification": make_classification(n_samples=1000, n_classes=2, random_state=1),
        "regression": make_regression(n_samples=1000, n_features=50, noise=0.1, random_state=1),
    }.items():
        assert np.array_equal(load_sample(name).to_numpy(), np.column_stack([values, answers]))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_as_described_and_reads_the_same_from_a_file(name, read):
    dataset = read_table(Options(f"sample:{name}"))
    assert f"{len(dataset.frame):,} " in SAMPLES[name].description or name == "sales"
    assert dataset.default_target == (dataset.frame.columns[-1],)
    assert ("made-up" in SAMPLES[name].description) or dataset.reading == ("from scikit-learn",)
    from_file = read(load_sample(name).to_csv(index=False)).frame
    pd.testing.assert_frame_equal(from_file, dataset.frame, check_categorical=False)


def test_a_doubt_about_a_kept_column_is_refused_beside_features(read):
    with pytest.raises(SpotcheckError, match="--date-format"):
        read("x,d\n1,01/02/2024\n2,03/04/2024\n", features=("x",), keep=("d",))


@pytest.mark.parametrize("spelling", ["{y} Q{q}", "{y}-Q{q}", "{y}Q{q}", "Q{q} {y}", "{y} {d:%b}"])
def test_a_quarter_or_a_month_after_its_year_is_its_first_day(spelling, read):
    days = pd.date_range("2019-01-01", periods=9, freq="QS")
    lines = [spelling.format(y=day.year, q=day.quarter, d=day) + f",{day.month}" for day in days]
    assert read("\n".join(["period,sales", *lines])).frame["period"].tolist() == list(days)


def test_a_filter_is_told_how_to_write_a_quarter(read):
    with pytest.raises(SpotcheckError, match="write '2024-10-01'"):
        with_condition(read("period,y\n2024-Q3,1\n2024-Q4,2\n2025-Q1,3\n"), "period <> '2024-Q4'")
