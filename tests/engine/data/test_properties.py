"""A generated table, written in any supported style, reads back the same."""

import csv
import datetime
import gzip
import io
from contextlib import suppress

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.fuzz import SEEDS, mutated
from spotcheck.data.read import read_table
from spotcheck.data.write import write_table
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

LABELS = ["Oslo", "New York", "Köln", "None", "Total", "it's", 'say "hi"', "a,b", "a;b", "two\nlines", "=1+1"]
AMOUNTS = {
    "plain": "{:.2f}".format,
    "thousands": "{:,.2f}".format,
    "money": lambda value: f"${value:,.2f}" if value >= 0 else f"(${-value:,.2f})",
    "exponent": "{:.10e}".format,
}
DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y%m%d",
    "%Y-%m-%dT%H:%M:%SZ",
]
# These leave no doubt about the style, and the other rows are anything.
FIRST_ROWS = [
    ("Oslo", 1234.56, datetime.date(2020, 1, 25), 0.125, 7),
    ("Total", 0.5, datetime.date(2021, 3, 30), 0.5, 3),
]
ROWS = st.lists(
    st.tuples(
        st.none() | st.sampled_from(LABELS),
        st.none()
        | st.integers(-(10**9), 10**9).map(lambda cents: cents / 100).filter(lambda v: abs(v) % 1 < 0.85),
        st.none() | st.dates(datetime.date(1990, 1, 1), datetime.date(2025, 12, 31)),
        st.none() | st.integers(0, 1000).map(lambda thousandths: thousandths / 1000),
        st.integers(0, 50),
    ),
    min_size=4,
    max_size=25,
)
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "amount": st.sampled_from(list(AMOUNTS)),
        "percent": st.booleans(),
        "date": st.sampled_from(DATES),
        "missing": st.sampled_from(["", "NA", "?", "NULL"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line end": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "title": st.booleans(),
        "packed": st.booleans(),
    }
)
NAMES = ["city", "amount", "joined", "rate", "visits"]


def written(rows, style):
    marks = str.maketrans(".,", ",.") if style["decimal"] == "," else {}
    spell = (
        str,
        lambda amount: AMOUNTS[style["amount"]](amount).translate(marks),
        lambda day: day.strftime(style["date"]),
        lambda rate: (f"{rate:.1%}" if style["percent"] else f"{rate:.3f}").translate(marks),
        str,
    )
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=style["separator"], quoting=style["quoting"], lineterminator=style["line end"]
    )
    writer.writerows([["Members by city"], []] * style["title"] + [NAMES])
    for row in rows:
        writer.writerow(
            style["missing"] if cell is None else f(cell) for f, cell in zip(spell, row, strict=True)
        )
    content = text.getvalue().encode(style["encoding"])
    return gzip.compress(content) if style["packed"] else content


def as_columns(rows):
    columns = dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))
    return columns | {"joined": [day and pd.Timestamp(day) for day in columns["joined"]]}


@given(rows=ROWS, style=STYLES)
def test_a_text_file_reads_back_the_same_in_any_style(rows, style, read, cells):
    rows = FIRST_ROWS + rows
    assert cells(read(written(rows, style)).frame) == as_columns(rows)


@given(rows=ROWS, suffix=st.sampled_from([".jsonl", ".parquet"]))
def test_a_typed_file_reads_back_the_same(rows, suffix, tmp_path, cells):
    columns = as_columns(FIRST_ROWS + rows)
    write_table(pd.DataFrame(columns), tmp_path / f"table{suffix}", overwrite=True)
    assert cells(read_table(Options(str(tmp_path / f"table{suffix}"))).frame) == columns


@given(data=st.data(), suffix=st.sampled_from([".csv", ".arff", ".jsonl"]))
def test_any_input_gives_a_table_or_a_clear_error(data, suffix, read):
    with suppress(SpotcheckError):
        frame = read(mutated(SEEDS[suffix], data.draw(st.randoms(use_true_random=False))), f"t{suffix}").frame
        assert frame.size and frame.columns.is_unique
