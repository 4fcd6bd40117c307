"""Which cells become numbers, dates, labels and gaps."""

import pandas as pd
import pytest
from openpyxl import Workbook

from spotcheck.data.findings import change_findings, encoding_findings
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options


@pytest.fixture
def column(read, cells):
    def column(words, separator=",", **options):
        lines = [f'"{word}"{separator}k' for word in words]
        return cells(read("\n".join([f"a{separator}b", *lines, ""]), header=True, **options).frame)["a"]

    return column


@pytest.mark.parametrize(
    "words",
    [
        ["01234", "90210", "10001"],
        ["9007199254740993", "9007199254740995"],
        ["yes", "no", "maybe"],
        ["true", "false"],
        ["None", "Brick", "Stone"],
        ["NA", "EU", "AS"],
        ["0", "1", "2", "3+", "1", "3+", "0", "2"],
        ["4G", "5G", "3G"],
        ["1.2.3", "1.2.10", "2.0.1"],
        ["+", "-", "+"],
    ],
)
def test_labels_stay_the_users_words(words, column):
    assert column(words) == words


def test_a_code_far_below_the_head_keeps_the_whole_column_as_written(column):
    words = [str(10_000 + row) for row in range(1500)] + ["01234"]
    assert column(words) == words


def test_one_padded_number_does_not_turn_measurements_into_labels(column):
    assert column([*map(str, range(100, 1300)), "07"])[-1] == 7


def test_stray_words_among_numbers_are_counted(read, cells):
    dataset = read("a,b\n1.5,x\n,x\n?,x\nn/a,x\noops,x\n2,x\n-,x\n3,x\n4,x\ninf,x\n")
    assert cells(dataset.frame)["a"] == [1.5, None, None, None, None, 2, None, 3, 4, float("inf")]
    [finding] = change_findings(dataset.changes, ["a"])
    assert (finding.code, finding.columns) == ("unread-cells", ("a",))
    assert "2 cells" in finding.message and "'oops'" in finding.message


def test_a_marker_applies_to_labels_and_to_any_spelling_of_a_number(column):
    assert column(["red", "void"], na=("void",)) == ["red", None]
    assert column(["1.5", "-999.0", "-999"], na=("-999",)) == [1.5, None, None]


def test_one_column_settles_the_decimal_mark_of_another(read, cells):
    assert cells(read("a;b\n1,234;0,5\n2,345;1,5\n").frame)["a"] == [1.234, 2.345]
    assert cells(read("a;b\n1.234;0,5\n2.345;1,5\n").frame)["a"] == [1234, 2345]
    assert cells(read("a;b\n1,234;0.5\n2,345;1.5\n").frame)["a"] == [1234, 2345]


def test_between_commas_a_point_is_decimal_and_a_comma_is_not(column):
    assert column(["1.234", "2.345"]) == [1.234, 2.345]
    assert column(["1,234", "987"]) == [1234, 987]
    assert column(["1,234", "0,134"]) == [1.234, 0.134]


@pytest.mark.parametrize("word", ["1,234", "1.234"])
def test_an_open_decimal_mark_is_asked_for(word, column):
    with pytest.raises(SpotcheckError, match=f"'{word}' in column 'a'.*--decimal"):
        column([word, "987"], ";")
    assert column([word, "987"], ";", decimal=word[1]) == [1.234, 987]


def test_an_open_order_of_day_and_month_is_asked_for(column):
    words = ["01/02/2024", "03/04/2024"]
    with pytest.raises(SpotcheckError, match=r"2024-02-01 or 2024-01-02.*--date-format"):
        column(words)
    assert column(words, date_format="%m/%d/%Y")[0] == pd.Timestamp("2024-01-02")
    assert column(words, drop=("a",)) == words


def test_other_dates_settle_the_order_of_day_and_month(read, column):
    assert read("a,b\n01/02/2024,25/02/2024\n03/04/2024,26/04/2024\n").frame["a"][0].month == 2
    assert column(["01/11/2023", "01/12/2023", "01/01/2024"])[0] == pd.Timestamp("2023-11-01")


def test_a_date_format_that_does_not_fit_is_refused(column):
    with pytest.raises(SpotcheckError, match=r"does not fit.*%d/%m/%Y"):
        column(["25/02/2024", "26/04/2024"], date_format="%m/%d/%Y")


def test_a_date_format_of_digits_leaves_other_numbers_alone(read, cells):
    frame = read("a,b\n240131,1111\n240229,2121\n", date_format="%y%m%d").frame
    assert cells(frame) == {"a": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-29")], "b": [1111, 2121]}


def test_times_with_offsets_become_utc(column):
    assert (
        column(["2024-03-01T12:00:00+02:00", "2024-03-01T10:00:00Z"])
        == [pd.Timestamp("2024-03-01 10:00")] * 2
    )


def test_counts_of_days_or_seconds_are_dates_only_under_such_a_name(read, cells):
    frame = read("date,timestamp,income\n45322,1706659200,45322\n45323,1706745600,45323\n").frame
    days = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
    assert cells(frame) == {"date": days, "timestamp": days, "income": [45322, 45323]}


@pytest.mark.parametrize("mark", ["#", "*", " p", "†", "¹", " [a]", " (e)"])
def test_a_number_with_a_footnote_mark_is_that_number_and_is_reported(mark, read):
    dataset = read("sun,k\n" + "".join(f"{n}.5{mark * (n % 3 == 0)},a\n" for n in range(100, 130)))
    assert dataset.frame.sun.tolist() == [n + 0.5 for n in range(100, 130)]
    (finding,) = change_findings(dataset.changes, ["sun"])
    assert finding.headline == "Footnote marks ignored in 10 cells of sun"


def test_accented_words_are_quoted_where_the_encoding_is_a_guess(read):
    text = "miasto,x\n" + "Łódź,1\nGdańsk,2\n" * 5
    (finding,) = encoding_findings(read(text.encode("cp1250")), Options())
    assert "£ódŸ" in finding.seen and "--encoding cp1250" in finding.undo
    assert not encoding_findings(read(text), Options())


def test_utf_16_with_no_byte_order_mark_gets_the_name_of_its_encoding(read):
    content = ("town,x\n" + "Köln,1\nOslo,2\n" * 5).encode("utf-16-le")
    assert read(content, encoding="utf-16-le").frame.town[0] == "Köln"
    with pytest.raises(SpotcheckError, match="--encoding utf-16-le"):
        read(content)


def test_a_workbooks_durations_are_seconds_beyond_a_day_too(tmp_path, read):
    book, hours = Workbook(), [0.5, 23, 25.25, 49, 1500]
    book.active.append(["worked", "k"])
    for amount in hours:
        book.active.append([pd.Timedelta(hours=amount).to_pytimedelta(), "a"])
    book.save(tmp_path / "hours.xlsx")
    assert read((tmp_path / "hours.xlsx").read_bytes(), "hours.xlsx").frame.worked.tolist() == [
        3600 * amount for amount in hours
    ]
