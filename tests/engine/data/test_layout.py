"""Which lines of a file are rows, and what a file is when it is not a table of ours."""

import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from spotcheck.data.read import read_table
from spotcheck.data.reading import delimited
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

RANDOM = np.random.default_rng(0)
PLANS = pd.DataFrame(
    {
        "cover": RANDOM.choice(["Basic", "Total", "None"], 30),
        "size": RANDOM.uniform(1, 9, 30).round(3),
        "age": RANDOM.integers(20, 70, 30),
    }
)
TEXT = PLANS.to_csv(index=False)


def summary(label, statistic, rows=PLANS):
    return f"{label},{rows['size'].agg(statistic):.3f},{rows['age'].agg(statistic):.1f}\n"


@pytest.mark.parametrize(
    "ending",
    [
        summary("Average", "mean") + summary("Maximum", "max"),
        summary("Total", "sum"),
        summary("Grand total:", "sum")
        + summary("Mean", "mean")
        + summary("Std. dev.", "std")
        + "Count,30,30\n",
        ",,\n" + summary("Median", "median"),
        summary("Mean", "mean") + summary("Min", "min") + "Range,7.5,49\n",
        PLANS.describe().to_csv(header=False),
        summary("Overall", "mean"),
        summary("Durchschnitt", "mean"),
        summary("", "sum"),
        summary("Yhteensä", "sum"),
    ],
)
def test_rows_that_sum_up_the_others_are_left_out_and_listed(ending, read, cells):
    dataset = read(TEXT + ending)
    assert cells(dataset.frame) == cells(PLANS)
    assert [line for change in dataset.changes for line in change.rows] == list(
        range(32, 32 + ending.count("\n"))
    )


@pytest.mark.parametrize("ending", ["Total,6.5,55\n", "Average,2.5,21\n", "Max,3.5,44\n", ",8.5,60\n"])
def test_a_last_row_that_only_sounds_like_a_summary_is_data(ending, read):
    assert len(read(TEXT + ending).frame) == 31


def test_subtotals_are_left_out_too(read, cells):
    parts = [PLANS[:12], PLANS[12:]]
    text = "".join(
        part.to_csv(index=False, header=False) + summary("Subtotal", "sum", part) for part in parts
    )
    assert cells(read("cover,size,age\n" + text + summary("Total", "sum")).frame) == cells(PLANS)


@pytest.mark.parametrize("sample", [None, 100])
def test_subtotals_are_left_out_of_a_sample_and_when_one_is_stale(sample, read):
    parts = [
        PLANS.to_csv(index=False, header=False) + summary(f"g{n} Total", "sum", PLANS[int(n == 0) :])
        for n in range(9)
    ]
    assert read("cover,size,age\n" + "".join(parts), sample=sample).frame["age"].max() < 70


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("opening", "closing"), [('"odd bolt', 'rod 8"'), ('"', '"')])
@pytest.mark.parametrize(("first", "last"), [(5, 20), (3, 4), (1500, 1520)])
def test_stray_quotes_swallow_no_rows(first, last, opening, closing, is_large, read, monkeypatch):
    if is_large:
        monkeypatch.setattr(delimited, "QUICK_FROM_BYTES", 0)
        monkeypatch.setattr(delimited, "QUICK_FROM_COLUMN_BYTES", 0)
    items = {first: opening, last: closing}
    lines = [f"{line / 7:.3f},{items.get(line, 'nut')},{line % 13}\n" for line in range(2, 1600)]
    with pytest.raises(SpotcheckError, match=f"Line {first:,} .* until line {last:,}"):
        read("a,item,y\n" + "".join(lines))


def test_a_cell_of_several_lines_with_commas_is_one_cell(read):
    address = "1 Main St, Flat 2\nSpringfield, IL\nUSA"
    frame = pd.DataFrame({"address": [address, "x"] * 10, "y": range(20)})
    assert read(frame.to_csv(index=False)).frame["address"].tolist() == frame["address"].tolist()


@pytest.mark.parametrize("gap", [" ", "   "])
def test_aligned_columns_may_hold_a_tab_and_quoted_names(gap, read):
    lines = [f'{row.size}{gap}{row.age}{gap}3\t"maker {row.Index} model 2"\n' for row in PLANS.itertuples()]
    frame = read("".join(lines), "cars.data").frame
    assert frame.shape == (30, 4) and frame["3"][0] == "maker 0 model 2"


@pytest.fixture
def book(tmp_path):
    def book(change):
        workbook = openpyxl.Workbook()
        for row in [list(PLANS), *PLANS.to_numpy().tolist()]:
            workbook.active.append(row)
        change(workbook.active)
        workbook.save(tmp_path / "book.xlsx")
        return read_table(Options(str(tmp_path / "book.xlsx")))

    return book


def test_each_row_has_the_value_of_its_merged_cell(book):
    def merge(sheet):
        sheet.insert_rows(1)
        sheet["A1"] = "A title"
        for area in ("A1:C1", "A3:A12", "C5:C6"):
            sheet.merge_cells(area)

    dataset = book(merge)
    assert dataset.frame["cover"].tolist() == [PLANS["cover"][0]] * 10 + PLANS["cover"][10:].tolist()
    assert dataset.frame["age"][3] == PLANS["age"][2]
    assert [(c.column, c.rows) for c in dataset.changes if c.kind == "merged"] == [
        ("cover", tuple(range(2, 11))),
        ("age", (4,)),
    ]


def test_merged_cells_of_an_opendocument_sheet_are_filled(tmp_path):
    word = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = [word("", "site") + word("", "b"), word('table:number-rows-spanned="2"', "North") + number(1)]
    rows += ["<table:covered-table-cell/>" + number(2), word("", "South") + number(5)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    names = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<table:table table:name="S">{body}</table:table>'
        archive.writestr("content.xml", f"<office:body {names}>{sheet}</office:body>")
    assert read_table(Options(str(tmp_path / "book.ods"))).frame["site"].tolist() == [
        "North",
        "North",
        "South",
    ]


def test_a_stray_cell_near_the_table_is_left_out_and_one_far_away_is_named(book, cells):
    dataset = book(lambda sheet: sheet.cell(900, 20, "x"))
    assert cells(dataset.frame) == cells(PLANS) and ("note", (900,)) in [
        (c.kind, c.rows) for c in dataset.changes
    ]
    with pytest.raises(SpotcheckError, match="as far away as XFD1048576"):
        book(lambda sheet: sheet.cell(1_048_576, 16_384, "x"))


def test_formulas_without_saved_values_are_named(book):
    with pytest.raises(SpotcheckError, match=r"formulas with no saved values, as in C5.*save it again"):
        book(lambda sheet: sheet.cell(5, 3, "=B5*2"))


def test_json_whose_keys_differ_in_every_line_is_refused(read):
    with pytest.raises(SpotcheckError, match="share too few keys"):
        read("".join(json.dumps({f"key {n}": 1, "y": 2}) + "\n" for n in range(3000)), "t.jsonl")


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ('"MM/dd/yyyy"', "01/02/2024"),
        ("\"dd.MM.yy 'at' HH:mm\"", "'02.01.24 at 00:00'"),
        ("", "2024-01-02T00:00:00"),
    ],
)
def test_an_arff_date_is_read_in_its_own_format(declared, cell, read):
    text = f"@relation r\n@attribute day date {declared}\n@attribute y numeric\n@data\n{cell},1\n?,2\n"
    assert read(text, "t.arff").frame["day"].tolist() == [pd.Timestamp("2024-01-02"), pd.NaT]


@pytest.mark.parametrize(("word", "encoding"), [("Москва", "cp1251"), ("上海成都", "gbk")])
def test_another_code_page_is_asked_for(word, encoding, read):
    content = (f"{word},b\n" + f"{word},1\n" * 30).encode(encoding)
    with pytest.raises(SpotcheckError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding, header=True).frame[word][0] == word


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"RDX3\nX\n", "an R data file"),
        (b"+1 1:0.7 3:1 10:-0.2\n-1 2:0.5\n", "a libsvm file"),
        (b"# made by a program\n0 5:1\n1 2:1 7:1\n", "a libsvm file"),
    ],
)
def test_another_programs_file_is_named_with_what_to_do(content, what, read):
    with pytest.raises(SpotcheckError, match=f"is {what}. Export the table as CSV"):
        read(content, "table.dat")


def test_headers_and_cells_that_only_resemble_trouble_are_read(read):
    assert read("FEA1,FEA2\n1,2\n3,5\n").frame.shape == (2, 2)
    assert read("note,y\n" + "".join(f'"Order {n}, 2024\nThanks",{n}.5\n' for n in range(9))).frame.shape == (
        9,
        2,
    )


def test_times_after_a_number_are_no_libsvm_file(read):
    assert read("1 14:30 15:45\n2 09:05 10:00\n4 11:11 12:12\n").frame.shape == (3, 3)
