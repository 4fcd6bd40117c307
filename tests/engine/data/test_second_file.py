"""Files to predict for and to test on, and files that are written."""

import pandas as pd
import pytest

from spotcheck.data.combine import append_rows, read_test
from spotcheck.data.inputs import inputs_for
from spotcheck.data.kinds import describe_columns
from spotcheck.data.read import read_table
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.schema import Schema
from spotcheck.data.write import new_file, write_table
from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.predict import read_new_table
from spotcheck.delivery.table_schema import table_schema
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

TRAINING = "x,sex,rooms,day\n1.5,male,1,25/01/2024\n2.5,female,3+,01/02/2024\n4,male,3+,03/04/2024\n"


@pytest.fixture
def prepared(read, save, cells):
    def prepared(text, training=TRAINING):
        dataset = read(training)
        columns = describe_columns(dataset, {})
        schema = Schema(columns, inputs_for(dataset, columns), styles=dataset.styles)
        card = ModelCard(
            "m", {}, "run", "t.csv", "clustering", (), schema, {}, {}, 3, "m", None, {}, output="clusters"
        )
        with reraise_unreadable():
            table = read_new_table(card, Options(save(text, "new.csv")))
            return cells(table_schema(card).read(table)[0])

    return prepared


@pytest.mark.parametrize(
    "text",
    [
        "x,sex,rooms,day\n2.5,male,1,01/02/2024\n",
        "day,extra,rooms,SEX ,x\n2024-02-01,03/04/2024,1.0,MALE,2.5",
        "x;sex;rooms;day\n2,5;male;1;01.02.2024\n",
        "x,sex,rooms,day\n2.5,male,1,20240201\n",
    ],
)
def test_one_new_row_is_read_as_in_training(text, prepared):
    row = prepared(text)
    assert (row["x"], row["sex"], row["rooms"], row["day_days"]) == ([2.5], ["male"], ["1"], [19754])


def test_blank_columns_and_sparse_rows_lose_no_row(prepared):
    rows = prepared("x,sex,rooms,day\n,male,,\n,,,\n,female,,\n,,3+,\n")
    assert (rows["x"], rows["day_days"]) == ([None] * 4, [None] * 4)
    assert rows["sex"] == ["male", None, "female", None]


def test_a_file_without_a_header_is_read_like_its_training_file(prepared):
    assert prepared("c,z\n", "a,x\nb,y\na,y\nb,x\n") == {"0": ["c"], "1": ["z"]}


def test_an_absent_or_wrong_column_is_named(prepared):
    with pytest.raises(SpotcheckError, match=r"new\.csv lacks a column.*'rooms'.*'room'"):
        prepared("x,sex,room,day\n1,male,1,\n")
    with pytest.raises(SpotcheckError, match=r"'x' held numbers.*'male'"):
        prepared("x,sex,rooms,day\nmale,1,1,\nmale,2,1,\n")


def test_appended_rows_take_the_first_files_types(read, save, cells):
    first = read("x,zip,day\n1.5,01234,2024-01-31\n")
    other = read_test(Options(test=save("extra,day,zip,X\n0,,1234,oops\n0,,90210,2\n", "test.csv")), first)
    both, changes = append_rows(first, other, ["x", "zip", "day"])
    assert cells(both.frame) == {
        "x": [1.5, None, 2],
        "zip": ["01234", "01234", "90210"],
        "day": [pd.Timestamp("2024-01-31"), None, None],
    }
    assert list(map(str, both.frame.dtypes)) == ["float64", "category", "datetime64[us]"]
    assert [(change.kind, change.written, change.rows) for change in changes] == [("unread", "oops", (1,))]


def test_a_test_file_needs_only_the_needed_columns(read, save):
    first = read(TRAINING)
    other = read_test(Options(test=save("x,day\n1,01/02/2024\n2,03/02/2024\n", "test.csv")), first)
    assert append_rows(first, other, ["x"])[0].frame["day"].dt.month.tolist() == [1, 2, 4, 2, 2]
    with pytest.raises(SpotcheckError, match=r"test\.csv lacks 2 columns of table\.csv: 'sex', 'rooms'"):
        append_rows(first, other, first.frame.columns)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".jsonl"])
def test_a_written_table_reads_back(suffix, people, read, cells, tmp_path):
    frame = read(people.to_csv(index=False)).frame.assign(**{'p("a, b")': 1 / people["rate"]})
    frame.iloc[3, :3] = None
    write_table(frame, tmp_path / f"out{suffix}")
    assert cells(read_table(Options(str(tmp_path / f"out{suffix}"))).frame) == cells(frame)


def test_formulas_are_written_as_text_and_plain_labels_unchanged(tmp_path):
    formulas, labels = ['=HYPERLINK("x")', "@SUM(1)", "-2+cmd|a!A0", "\t=1+1"], ["-1", "+", "<=50K", "a\r=b"]
    write_table(pd.DataFrame({"=y": formulas + labels, "n": -1.0}), tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert written["'=y"].tolist() == ["'" + formula for formula in formulas] + labels
    assert set(written["n"]) == {"-1"}


def test_no_file_is_overwritten_unasked_or_left_half_written(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(SpotcheckError, match="already exists"), new_file(path) as scratch:
        scratch.write_text("ours")
        path.write_text("theirs")
    with pytest.raises(SpotcheckError, match="No space"), new_file(path, overwrite=True) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]
    write_table(pd.DataFrame({"a": [1]}), path, overwrite=True)
    assert path.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    ("name", "message"), [("out.doc", r"End its name in \.csv"), ("no/out.csv", "no folder")]
)
def test_a_path_that_cannot_be_written_is_refused(name, message, tmp_path):
    with pytest.raises(SpotcheckError, match=message):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name)
