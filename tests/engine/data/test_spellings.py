"""One table, saved in the ways that people and programs save it."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest

from spotcheck.data.read import preview_table, read_table
from spotcheck.options import Options


def plain(frame, **settings):
    return frame.to_csv(index=False, **settings)


def amounts(frame, spell, **settings):
    return plain(frame.assign(amount=frame["amount"].map(spell)), **settings)


def european(value, thousands):
    return f"{value:,.2f}".translate({ord(","): thousands, ord("."): ","})


def inserted(frame, position, line):
    lines = plain(frame).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


SPELLINGS = {
    "plain": plain,
    "semicolons": lambda t: plain(t, sep=";"),
    "tabs": lambda t: plain(t, sep="\t"),
    "bars": lambda t: plain(t, sep="|"),
    "spaces and quotes": lambda t: plain(t, sep=" "),
    "aligned": lambda t: t.to_string(index=False, col_space=12),
    "all quoted": lambda t: plain(t, quoting=csv.QUOTE_ALL),
    "single quotes": lambda t: plain(t, quoting=csv.QUOTE_ALL, quotechar="'"),
    "space after commas": lambda t: plain(t).replace(",", ", "),
    "spaces around quotes": lambda t: plain(t, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "windows lines": lambda t: plain(t, lineterminator="\r\n"),
    "old mac lines": lambda t: plain(t, lineterminator="\r"),
    "no last line end": lambda t: plain(t).rstrip(),
    "trailing separators": lambda t: plain(t).replace("\n", ",\n"),
    "trailing separators below the header": lambda t: plain(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "title": lambda t: "Members, by city\n\n" + plain(t),
    "padded title": lambda t: "Members,,,,,\n,,,,,\n" + plain(t),
    "export details": lambda t: "Exported by,Ann,,,,\nRows,30,,,,\n" + plain(t),
    "comments": lambda t: "# made by hand\n# a, b\n" + plain(t) + "# end\n",
    "group names": lambda t: "who,money,,use,,\n" + plain(t),
    "units": lambda t: inserted(t, 1, ",EUR,,share,count,"),
    "no units": lambda t: inserted(t, 1, ",-,,-,-,"),
    "excel hint": lambda t: "sep=;\n" + plain(t, sep=";"),
    "empty rows": lambda t: inserted(t, 4, "\n  \n,,,,,") + ",,,,,\n\n",
    "repeated header": lambda t: inserted(t, 9, ",".join(t.columns)),
    "totals": lambda t: plain(t) + "Total,123.5,,,99,\n",
    "closing note": lambda t: plain(t) + "\nSource: the office\n",
    "code fence": lambda t: f"```csv\n{plain(t)}```\n",
    "decimal commas": lambda t: plain(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: plain(t, decimal=","),
    "thousands commas": lambda t: amounts(t, "{:,.2f}".format),
    "thousands points": lambda t: amounts(t, lambda v: european(v, "."), sep=";", decimal=","),
    "thousands spaces": lambda t: amounts(t, lambda v: european(v, "\u202f"), sep=";", decimal=","),
    "currency": lambda t: amounts(t, lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})"),
    "units in cells": lambda t: amounts(t, "{} kg".format),
    "exponents": lambda t: amounts(t, "{:.6E}".format),
    "percentages": lambda t: plain(t.assign(rate=t["rate"].map("{:.1%}".format))),
    "utf-8 mark": lambda t: plain(t).encode("utf-8-sig"),
    "utf-16": lambda t: plain(t, sep="\t").encode("utf-16"),
    "cp1252": lambda t: plain(t).encode("cp1252"),
    "separate accents": lambda t: unicodedata.normalize("NFD", plain(t)),
    "gzip": lambda t: gzip.compress(plain(t).encode()),
    "bzip2": lambda t: bz2.compress(plain(t).encode()),
    "xz": lambda t: lzma.compress(plain(t).encode()),
    "json lines": lambda t: t.to_json(orient="records", lines=True, date_format="iso"),
    "json list": lambda t: t.to_json(orient="records", indent=2, date_format="iso"),
    **{
        f"dates {spelling}": lambda t, spelling=spelling: plain(t, date_format=spelling)
        for spelling in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
            *("%m/%d/%y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ"),
        )
    },
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(spelling, people, read, cells):
    dataset = read(SPELLINGS[spelling](people))
    assert cells(dataset.frame) == cells(people)
    assert list(map(str, dataset.frame.dtypes[:3])) == ["category", "float64", "datetime64[us]"]
    assert not [change for change in dataset.changes if change.column]


@pytest.mark.parametrize("settings", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"sep": " "}])
def test_columns_without_a_header_are_numbered(settings, people, read, cells):
    dataset = read(plain(people, header=False, **settings))
    assert cells(dataset.frame) == cells(people.set_axis(list("012345"), axis=1))
    assert "no header" in dataset.reading


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,1,2\n.5,.2,.1\n.3,.9,.4\n.1,.2,.7\n", ["0", "1", "2"], 3),
        ("country,1990,2000,2010\nA,5,3,4\nB,2,9,1\nC,3,3,8\n", ["country", "1990", "2000", "2010"], 3),
        ("2019,2020,2021,y\n5,3,4,a\n2,9,1,b\n3,3,8,a\n", ["2019", "2020", "2021", "y"], 3),
        ("colour,size\nred,big\nblue,big\nred,small\nblue,small\n", ["colour", "size"], 4),
        ("red,big\nblue,big\nred,small\nblue,small\n", ["0", "1"], 4),
        ("?,3,a\n2,4,b\n1,5,a\n7,2,b\n", ["0", "1", "2"], 4),
        ("1,2,3,a\n4,9,2,b\n1,5,1,a\n7,2,0,b\n", ["0", "1", "2", "3"], 4),
        (",a,a,a.1\n0,1,2,3\n1,5,4,2\n", ["Unnamed: 0", "a", "a.2", "a.1"], 2),
        (",y\n0,a\n1,b\n2,a\n", ["Unnamed: 0", "y"], 3),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n"r3" 5 1\n', ["Unnamed: 0", "a", "b"], 3),
        ("size [cm],a:b,[/red],\x1b[1m\n1,2,3,4\n", ["size [cm]", "a:b", "[/red]", "\x1b[1m"], 1),
        ("price\n1,5\n2,25\n3,5\n", ["price"], 3),
        ("name\nAnn Lee\nBo Ek\nCy Young\n", ["name"], 3),
        ("a,b\nx,\n1,2\n3,4\n5,6\n7,8\n", ["a", "b"], 5),
        ("a,b,c\nunknown,n.a.,x\n1,2,y\n3,4,z\n5,6,y\n7,8,y\n", ["a", "b", "c"], 5),
        ('text,y\n"one, two\nthree",a\n"say ""hi""",b\n', ["text", "y"], 2),
        ('text\ty\n"Big" deal\ta\n"open\tb\nplain\ta\n', ["text", "y"], 3),
        ("text,y\nthe film was fine,1\nthe plot was thin,0\nwe all liked it,1\n", ["text", "y"], 3),
        ("the film was fine,1\nthe plot was thin,0\nwe all liked it,1\n", ["0", "1"], 3),
        ("| a | b |\n|---|---|\n| 1 | x |\n| 2 | y |\n", ["a", "b"], 2),
        ("x,rating\n1,good\n2,poor\n3,average\n", ["x", "rating"], 3),
        ("#id,x\n1,2\n2,5\n3,1\n", ["#id", "x"], 3),
    ],
)
def test_the_header_is_told_from_the_data(text, names, rows, read):
    frame = read(text).frame
    assert (list(frame.columns), len(frame)) == (names, rows)


def test_numbers_written_by_pandas_come_back_bit_for_bit(read):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(300, 4)) * 10.0 ** random.integers(-40, 40, (300, 4)))
    assert read(plain(frame.add_prefix("x"))).frame.to_numpy().tobytes() == frame.to_numpy().tobytes()


def test_standard_input_can_be_previewed_and_then_read(people, cells, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(plain(people).encode())))
    assert len(preview_table(Options("-"), rows=5).frame) == 5
    assert cells(read_table(Options("-")).frame) == cells(people)


@pytest.mark.parametrize(
    "word", ["Липа Розаби", "官圾柄够", "49 ℃, 39 µm ✅", "Ã©", "€5", "≥3", "charset=cp1252 là"]
)
def test_utf8_is_never_taken_for_another_encoding(word, read):
    assert read(f'a,b\n"{word}",1\nx,2\n').frame["a"][0] == word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("padding", range(4))
def test_a_sample_that_ends_inside_a_character_gives_the_same_encoding(encoding, padding, read, monkeypatch):
    monkeypatch.setattr("spotcheck.data.reading.encodings.BYTES_DECODED_FIRST", 200)
    mark = "" if encoding == "utf-8" else "\ufeff"
    text = f"{mark}a,b{'x' * padding}\n" + f"{'😀' * 20},1\n" * 30
    assert set(read(text.encode(encoding)).frame["a"]) == {"😀" * 20}


def test_an_accent_far_down_settles_the_encoding(read):
    text = "a,b\n" + f"{'x' * 500},1\n" * 2500 + "café,2\n"
    assert read(text.encode("cp1252")).frame["a"].iloc[-1] == "café"


def test_options_override_each_guess(read, cells):
    text = "1:2:3\nЖ:1.234:01/02/2024\nЯ:-999:03/04/2024\n".encode("cp1251")
    options = {"sep": ":", "header": False, "skip_rows": 1, "decimal": ",", "encoding": "cp1251"}
    frame = read(text, "odd.jsonl", format="csv", date_format="%d/%m/%Y", na=("-999",), **options).frame
    days = [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-04-03")]
    assert cells(frame) == {"0": ["Ж", "Я"], "1": [1234, None], "2": days}
    assert list(read("1,2\n3,4\n", header=True).frame.columns) == ["1", "2"]
