"""Bad input gets a message with the cause."""

import gzip
import random
from contextlib import suppress

import pytest

from spotcheck.data.read import preview_table, read_table
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

GOOD = "a,b,c\n" + "1,2,left\n3,4,right\n" * 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + "1,2,left,9\n" + GOOD[6:], "Line 22 of table.csv has 4 fields, but the header has 3"),
        (GOOD + "1,2", "Line 22 .* 2 fields"),
        (GOOD + "1", "Line 22 .* 1 field,"),
        (GOOD + "1,2,ri", "cut short.*'ri'"),
        (GOOD + '1,2,"ri\n3,4,left\n', "Line 22 .* quote"),
        ('a,b,c\n1,2,"ri\n' + GOOD[6:], "Line 2 .* quote"),
        ("a,b,c\n1,2,left,9\n" + GOOD[6:], "Line 2 .* 4 fields"),
        ("a,b,c\n1,2\n" + GOOD[6:], "Line 2 .* 2 fields"),
        ("1,2\n" + GOOD[6:], "Line 1 .* 2 fields"),
        ("a,b,c,d\n" + GOOD[6:], "Line 2 .* 3 fields"),
        ("id,x\n1,2,5\n2,3,5\n3,1,25\n", "Line 2 .* 3 fields"),
        ('a,b\n"x\ny",1\n\n1,2,3\nz,2\nw,3\n', "Line 5 "),
        ("1  2  3\n4  5  6\n7  8\n1  2  3\n", "Line 3 .* 2 fields"),
        ("", "is empty"),
        ("a,b,c\n", "no rows"),
        (",,\n,,\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "a picture"),
        (random.Random(0).randbytes(3000), "binary data|not text"),
        ("<!DOCTYPE html><html>", "web page"),
        (gzip.compress(GOOD.encode())[:-12], "cut short"),
        (b"PK\x03\x04\x14\x00broken", "workbook"),
        (b"PAR1\x15\x00broken", "Parquet"),
        ('{"a": 1}\n{"a": 2}\n{"a": ', "Line 3 .* JSON"),
        ('{"a": [1, 2], "b": [3, 4]}', "not a row"),
        ("@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n1,x\n2\n", "Line 6 .* ARFF"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_file_is_refused_with_the_cause(content, message, read):
    with pytest.raises(SpotcheckError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "parqet"}, "Did you mean 'parquet'"),
        ({"format": "excel"}, "workbook"),
        ({"sep": "::"}, "one character"),
        ({"sep": ";"}, "one column: it has commas"),
        ({"decimal": "x"}, "--decimal"),
        ({"date_format": "DD/MM"}, "not a date format"),
        ({"encoding": "klingon"}, "No encoding"),
        ({"encoding": "utf-32"}, "not utf-32 text"),
        ({"skip_rows": 99}, "after --skip-rows"),
        ({"sample": 10, "target": ("cc",)}, "Did you mean 'c'"),
    ],
)
def test_a_bad_option_is_refused(options, message, read):
    with pytest.raises(SpotcheckError, match=message):
        read(GOOD, **options)


def test_a_wrong_path_gets_the_nearest_name(save, tmp_path):
    save(GOOD, "train.csv")
    for data, message in [
        (tmp_path / "trian.csv", "Did you mean 'train.csv'"),
        (tmp_path / "nowhere" / "a.csv", "cannot open the folder"),
        ("sample:irs", "Did you mean 'iris'"),
    ]:
        with pytest.raises(SpotcheckError, match=message):
            read_table(Options(str(data)))


def test_mangled_files_give_a_table_or_a_message(save):
    chance = random.Random(0)
    pieces = [
        *',,,;\t| \n\n\n"#',
        "1",
        "2.5",
        "1,234",
        "a",
        "NA",
        "01/02/2024",
        "20240131",
        "Total",
        "é",
        "-",
    ]
    tables = 0
    for _ in range(150):
        text = list(chance.choice([GOOD[:44], "", "x y\n1 2\n"]))
        for _ in range(chance.randint(1, 9)):
            text.insert(chance.randint(0, len(text)), chance.choice(pieces))
        for reader in (read_table, preview_table):
            with suppress(SpotcheckError):
                frame = reader(Options(save("".join(text)))).frame
                assert frame.size and frame.columns.is_unique
                tables += 1
    assert tables > 50
