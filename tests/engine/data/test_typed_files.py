import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from spotcheck.data.read import from_frame, preview_table, read_raw, read_table
from spotcheck.data.reading import arrow, frames, labelled
from spotcheck.data.reading.table import TrainingColumns
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from tests.support.sources import SOURCES, mixed_table

ROWS = 50
TYPES = pd.DataFrame(
    {
        "when": pd.date_range("2024-03-30", periods=ROWS, freq="h", tz="Europe/Berlin"),
        "took": pd.to_timedelta(np.arange(ROWS) * 90, unit="min"),
        "month": pd.period_range("2020-01", periods=ROWS, freq="M"),
        "day": [datetime.date(2024, 1, 1 + row % 28) for row in range(ROWS)],
        "clock": [datetime.time(row % 24, 30) for row in range(ROWS)],
        "price": [Decimal(row) / 8 + Decimal("1.100") for row in range(ROWS)],
        "key": pd.array([None, *range(ROWS - 2), 2**60 + 1], "Int64"),
        "grade": pd.Categorical(np.arange(ROWS) % 3),
        "tags": [["a", "b"][: row % 3] for row in range(ROWS)],
        "T": np.arange(ROWS) * 0.5,
        "t": np.arange(ROWS) % 2 == 0,
    }
)
INDEXES = {
    "plain": pd.RangeIndex(ROWS),
    "unnamed": pd.Index(np.arange(ROWS)[::-1] ** 2),
    "named range": pd.RangeIndex(10, 10 + 2 * ROWS, 2, name="row"),
    "dates": pd.date_range("2024-01-01", periods=ROWS),
    "levels": pd.MultiIndex.from_product([list("ab"), range(ROWS // 2)], names=["shop", "week"]),
}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(frames, "HEAD_ROWS", 7)
    for module in (arrow, labelled):
        monkeypatch.setattr(module, "BATCH_CELLS", 1)


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_file_reads_as_its_dataframe_does(kind, index, small_batches):
    frame = TYPES.set_axis(INDEXES[index])
    getattr(frame, f"to_{kind}")("table")
    found, expected = read_table(Options("table")), from_frame(frame, Options())
    pd.testing.assert_frame_equal(found.frame, expected.frame, check_categorical=False)
    pd.testing.assert_series_equal(found.utc_offsets["when"], expected.utc_offsets["when"])
    assert list(preview_table(Options("table")).frame) == list(expected.frame)


@pytest.mark.parametrize("backend", ["numpy", "pyarrow"])
def test_each_type_of_a_dataframe_keeps_its_meaning(backend):
    TYPES.to_parquet("t.parquet")
    frame = TYPES if backend == "numpy" else pd.read_parquet("t.parquet", dtype_backend="pyarrow")
    dataset = from_frame(frame.assign(month=TYPES.month), Options())
    assert dataset.frame.iloc[-1].to_dict() == {
        "when": pd.Timestamp("2024-04-01 00:00"),
        "took": 49 * 5400,
        "month": pd.Timestamp("2024-02-01"),
        "day": pd.Timestamp("2024-01-22"),
        "clock": 5400,
        "price": 7.225,
        "key": str(2**60 + 1),
        "grade": "1" if backend == "numpy" else 1,
        "tags": "[a]",
        "T": 24.5,
        "t": "False",
    }
    assert dataset.utc_offsets["when"].iloc[[0, -1]].tolist() == [60, 120]


def test_text_that_is_no_valid_unicode_is_still_read():
    frame = pd.DataFrame({"name": pd.Series(["a\udc80", None, "b"], dtype=object)})
    assert from_frame(frame, Options()).frame["name"].cat.categories.tolist() == ["a?", "b"]


def test_arrows_stream_format_is_read():
    table = pa.table({"x": [1.5, None], "y": [b"caf\xc3\xa9", b"tea"]})
    with pa.ipc.new_stream("t.arrow", table.schema) as writer:
        writer.write(table)
    assert read_table(Options("t.arrow")).frame.y.tolist() == ["café", "tea"]


SURVEY = pd.DataFrame(
    {
        "sex": [1.0, 2, 2, 1, 9, 2] * 4,
        "age": [*range(20, 42), 98, 99.0],
        "trust": [1.0, 2, 3, 5, 7, 10] * 4,
    }
)
LABELS = {
    "sex": {1: "male", 2: "female", 9: "Refused"},
    "age": {98: "Don't know", 99: "Refused"},
    "trust": {1: "not at all", 10: "fully"},
}


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_name_categories_and_leave_scales_as_numbers(write, cells):
    write(SURVEY, "survey", variable_value_labels=LABELS)
    dataset = read_table(Options("survey"))
    assert cells(dataset.frame) == {
        "sex": ["male", "female", "female", "male", "Refused", "female"] * 4,
        "age": [*range(20, 42), None, None],
        "trust": SURVEY.trust.tolist(),
    }
    assert dataset.reading[1:] == ("value labels in 1 column",)
    assert [(change.kind, change.written) for change in dataset.changes] == [
        ("sentinel", "98"),
        ("sentinel", "99"),
    ]


@pytest.mark.parametrize("labels", [{0: "No missing days"}, {1: "Refused"}, {7: "Missing payment"}])
def test_an_answer_whose_label_speaks_of_missing_or_refusing_is_kept(labels):
    pyreadstat.write_dta(
        pd.DataFrame({"days": [*range(8)] * 3}), "t.dta", variable_value_labels={"days": labels}
    )
    assert read_table(Options("t.dta")).frame.days.tolist() == [*range(8)] * 3


def test_a_folders_files_share_their_value_labels(cells):
    Path("waves").mkdir()
    pyreadstat.write_sav(SURVEY, "waves/1.sav")
    pyreadstat.write_sav(SURVEY, "waves/2.sav", variable_value_labels=LABELS)
    columns = cells(read_table(Options("waves")).frame)
    assert columns["sex"] == ["male", "female", "female", "male", "Refused", "female"] * 8
    assert columns["age"].count(None) == 4


def test_categories_of_numbers_stay_so_in_the_index_and_under_numbers_for_names():
    frame = pd.DataFrame({"a": pd.Categorical([1, 2, 3] * 4), "b": range(12)})
    for variant in (frame.set_index("a"), frame.set_axis([0, 1], axis=1)):
        variant.to_parquet("t.parquet")
        assert read_table(Options("t.parquet")).frame.iloc[:, 0].tolist() == ["1", "2", "3"] * 4


def test_arrows_own_lists_are_read_as_text():
    lists = pd.Series([[1, 2], [3]], dtype=pd.ArrowDtype(pa.list_(pa.int64())))
    pd.DataFrame({"a": lists, "b": [1, 2]}).to_parquet("t.parquet")
    assert read_table(Options("t.parquet")).frame.a.tolist() == ["[1, 2]", "[3]"]


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"])
def test_the_dates_that_stand_for_no_end_are_missing(kind):
    days = [f"2024-03-{day}" for day in range(10, 20)]
    with duckdb.connect("t.duckdb") as database:
        cells = [*days, *["9999-12-31"] * 5, "infinity"]
        database.execute("SET TimeZone = 'UTC'")
        database.execute(f"CREATE TABLE t AS SELECT unnest(?)::{kind} AS valid_to, 1 AS k", [cells])
    assert read_table(Options("t.duckdb")).frame.valid_to.tolist() == [*pd.to_datetime(days), *[pd.NaT] * 6]


def test_declared_missing_codes_are_missing(cells, small_batches):
    pyreadstat.write_sav(SURVEY, "s.sav", missing_ranges={"sex": [9], "age": [{"lo": 90, "hi": 99}]})
    frame = read_table(Options("s.sav")).frame
    assert (len(frame), *frame.isna().sum()) == (24, 4, 2, 0)
    tagged = pd.DataFrame({"x": [1.0, "a", 3.0, "z"]}, dtype=object)
    pyreadstat.write_dta(tagged, "s.dta", missing_user_values={"x": ["a", "z"]})
    assert cells(read_table(Options("s.dta")).frame) == {"x": [1, None, 3, None]}


def test_a_few_new_rows_get_labels_only_where_training_had_them():
    pyreadstat.write_sav(SURVEY.iloc[[0, 5]], "new.sav", variable_value_labels=LABELS)
    for labels, sexes in [({"male", "female"}, ["male", "female"]), ({"1", "2"}, ["1", "2"])]:
        columns = read_raw(Options("new.sav"), TrainingColumns(tuple(SURVEY), {"sex"}, labels)).columns
        assert columns["sex"].as_written().tolist() == sexes
        assert columns["trust"].values.tolist() == [1, 10]


@pytest.mark.parametrize("unit", ["td", "tm", "tq", "tc"])
def test_statas_dates_are_dates(unit):
    frame = pd.DataFrame({"when": pd.to_datetime(["1959-10-01", "2024-04-01", None]), "x": [1, 2, 3]})
    frame.to_stata("t.dta", write_index=False, convert_dates={"when": unit})
    assert read_table(Options("t.dta")).frame.when.tolist() == frame.when.tolist()


@pytest.mark.parametrize("kind", ["parquet", "feather", "stata", "spss", "sqlite", "duckdb"])
def test_a_file_that_is_cut_short_is_refused(kind, save):
    reading = SOURCES[kind](mixed_table(0, 900), "whole")
    with open(reading["data"], "rb") as file:
        content = file.read()
    with pytest.raises(SpotcheckError, match="cut"):
        read_table(Options(**reading | {"data": save(content[: len(content) // 2], "cut")}))
