import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotcheck.data.read import read_raw
from spotcheck.data.reading.table import TrainingColumns
from spotcheck.options import Options

RISING = "".join(f"Land {n},{40 + n}.1,{41 + n}.3,{43 + n}.2\n" for n in range(30))
ANSWERS = "".join(
    f"{900 + 7 * n},{'Bus' * (n % 2)},{'Train' * (n % 3 > 0)},{['Town', 'Village'][n % 5 > 1]}\n"
    for n in range(30)
)
TWO_HEADERS = "id,Which do you use?,,Where?\n,Bus,Train,Response\n" + ANSWERS
THREE_HEADERS = 'StartDate,Q1,Q2\nStart Date,How old are you?,Which shift?\n"{a}","{b}","{c}"\n' + "".join(
    f"2024-03-{n + 1:02},{20 + 3 * n},{['Day', 'Night'][n % 2]}\n" for n in range(30)
)


@pytest.mark.parametrize(
    "header",
    [
        "Country,2010,2011,2012",
        "Country,1990,2000,2015",
        ",2021,2020,2019",
        "Country,2024-01,2024-02,2024-03",
        "Country,01/01/2024,01/02/2024,01/03/2024",
    ],
)
@pytest.mark.parametrize("above", ["", '"Data Source","Indicators",\n\n"Last Updated","2024-06-28",\n\n'])
def test_years_and_dates_name_columns_of_numbers_that_rise_too(read, header, above):
    frame = read(f"{above}{header}\n{RISING}").frame
    assert (len(frame), list(frame)[1:]) == (30, header.split(",")[1:])


def test_a_surveys_second_row_names_the_columns_that_its_first_does_not(read):
    dataset = read(TWO_HEADERS)
    assert list(dataset.frame) == ["id", "Which do you use? Bus", "Which do you use? Train", "Where?"]
    assert (len(dataset.frame), dataset.reading[-1]) == (30, "a header of 2 rows")


def test_a_surveys_further_rows_are_no_answers(read):
    frame = read(THREE_HEADERS).frame
    assert (list(frame), len(frame), frame.Q1.dtype) == (["StartDate", "Q1", "Q2"], 30, float)


@pytest.mark.parametrize("index", [None, "shop"])
def test_two_levels_of_names_from_pandas_are_joined(read, index):
    columns = pd.MultiIndex.from_product([["price", "units"], ["min", "max"]])
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=columns).rename_axis(index)
    found = read(frame.to_csv(index=bool(index))).frame
    assert list(found) == [*filter(None, [index]), "price min", "price max", "units min", "units max"]
    assert len(found) == 30


@pytest.mark.parametrize("text", [TWO_HEADERS, THREE_HEADERS])
def test_a_file_to_predict_has_its_header_read_as_training_had(read, save, text):
    names = tuple(read(text).frame)
    labels = {"bus", "train", "town", "village", "day", "night"}
    table = read_raw(Options(save(text)), TrainingColumns(names, (), labels))
    assert (tuple(table.columns), table.rows) == (names, 30)


def test_a_model_that_knows_the_first_rows_names_still_gets_them(save):
    names = ("id", "weight", "weight.1")
    text = "id,weight,weight\n,kg,lb\n" + "".join(f"{n},{n}.5,{2 * n}.5\n" for n in range(9))
    assert tuple(read_raw(Options(save(text)), TrainingColumns(names)).columns) == names


@pytest.mark.parametrize(
    ("above", "separator", "first"),
    [
        ("# Values may change\n", " ", "0"),
        ("# year, month, level, wind\n", ",", "# year"),
        ("#,month,level,wind\n", ",", "#"),
        ("#A,b,c,d\n#year,month,level,wind\n", ",", "#year"),
        ("# Tide gauge, north pier, in metres, provisional\nyear,month,level,wind\n", ",", "year"),
    ],
)
def test_a_comment_names_the_columns_unless_only_spaces_make_it_as_wide_as_the_rows(
    read, above, separator, first
):
    rows = "".join(f"{2000 + n // 12},{n % 12 + 1},2.{n},{n % 7}.5\n" for n in range(30))
    frame = read(above + rows.replace(",", separator), "tide.txt").frame
    assert (frame.columns[0], len(frame)) == (first, 30)


def test_a_hash_may_name_the_column_that_numbers_the_rows(read):
    assert read("#,name,size\n" + "".join(f"{n},n{n},{n}.5\n" for n in range(9))).frame.columns[0] == "#"


@given(st.integers(0, 10**6), st.booleans())
def test_no_row_of_data_is_taken_for_a_header(read, seed, has_header):
    random, rows = np.random.default_rng(seed), 60
    makers = [
        lambda: random.integers(1990, 2024, rows),
        lambda: random.integers(1, 6, rows),
        lambda: random.normal(size=rows).round(2),
        lambda: np.char.add("level ", random.zipf(2.5, rows).astype(str)),
    ]
    frame = pd.DataFrame({f"c{at}": makers[random.integers(4)]() for at in range(random.integers(3, 9))})
    frame = frame.mask(random.random(frame.shape) < 0.1).assign(y=random.integers(0, 2, rows))
    assert len(read(frame.to_csv(index=False, header=has_header)).frame) == rows


@pytest.mark.parametrize(
    ("header", "first", "makers"),
    [
        ("country,city,y", "Andorra,La Vella,hi", [["Spain", "France"], ["P", "R"], ["hi", "lo"]]),
        ("town,region,pop,y", "T0x,Isles,,", [["T1", "T2"], ["N", "S"], range(200, 900), range(9)]),
        ("a,b,c,d,e", "1,2,3,4,5", [range(1, 6)] * 5),
        (None, "1,2,3,4,5", [range(1, 6)] * 5),
        ("x,y", "1850,2010", [range(1500, 2600)] * 2),
    ],
)
def test_an_unusual_first_row_is_still_data(read, header, first, makers):
    random = np.random.default_rng(0)
    rows = [",".join(str(random.choice(values)) for values in makers) for _ in range(119)]
    assert len(read("\n".join(filter(None, [header, first, *rows]))).frame) == 120
