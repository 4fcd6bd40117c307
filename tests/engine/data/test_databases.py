import pickle
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from spotcheck.data.read import preview_table, read_table
from spotcheck.data.reading import connections, frames, table
from spotcheck.errors import SeveralTables, SpotcheckError
from spotcheck.options import Options
from spotcheck.serialization import dump
from tests.support.sources import to_duckdb, to_sqlite

ROWS = pd.DataFrame({"row": np.arange(600), "patient": np.arange(600) % 100, "y": np.arange(600) % 2})


@pytest.fixture(params=[to_sqlite, to_duckdb])
def shop(request, monkeypatch):
    monkeypatch.setattr(connections, "BATCH_CELLS", 1)
    monkeypatch.setattr(frames, "HEAD_ROWS", 70)
    return request.param("shop #1?.db", Orders=ROWS, empty=ROWS[:0])


def test_a_table_is_chosen_by_name_in_any_case(shop):
    dataset = read_table(Options(shop, table="orders"))
    assert (dataset.name, dataset.frame.row.tolist()) == ("Orders", list(range(600)))
    assert len(preview_table(Options(shop, query="SELECT * FROM Orders"), 5).frame) == 5
    with pytest.raises(SeveralTables, match=r"2 tables: empty, Orders\. Choose one with --table") as raised:
        read_table(Options(shop))
    assert raised.value.tables == ("empty", "Orders")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"table": "order"}, "Did you mean 'Orders'"),
        ({"table": "empty"}, "Table 'empty' of .* has no rows"),
        ({"query": "SELECT * FROM Orders WHERE y > 5"}, "The query on .* has no rows"),
        ({"query": "SELECT nothing FROM Orders"}, "Cannot read .*nothing"),
        ({"query": "SELECT 1", "table": "Orders"}, "not both"),
    ],
)
def test_a_wrong_choice_says_what_is_wrong(shop, choice, message):
    with pytest.raises(SpotcheckError, match=message):
        read_table(Options(shop, **choice))


def test_a_file_that_is_no_database_takes_no_query(read):
    with pytest.raises(SpotcheckError, match="is not a database, so it takes no --query"):
        read("x,y\n1,2\n", query="SELECT x FROM t")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM Orders",
        "SELECT 1; DROP TABLE Orders",
        "WITH a AS (SELECT 1) DELETE FROM Orders",
        "COPY Orders TO 'made.csv'",
        "VACUUM INTO 'made.db'",
        "/* select */ ATTACH 'made.db' AS made",
    ],
)
def test_a_query_can_change_nothing(shop, query):
    before = Path(shop).read_bytes()
    with pytest.raises(SpotcheckError):
        read_table(Options(shop, query=query))
    assert Path(shop).read_bytes() == before
    assert [path.name for path in Path().iterdir()] == [shop]


def test_comments_quotes_and_a_last_semicolon_are_part_of_one_query(shop, cells):
    query = "-- it's; a note\nSELECT row AS a, 'x; 5% :y' AS a FROM Orders LIMIT 1; -- done"
    assert cells(read_table(Options(shop, query=query)).frame) == {"a": [0], "a.1": ["x; 5% :y"]}


def test_a_sample_keeps_groups_whole_even_if_a_query_has_no_order(shop):
    query = "SELECT * FROM Orders ORDER BY random()"
    dataset = read_table(Options(shop, query=query, sample=120, group="patient"))
    assert (dataset.sampled_from, dataset.frame.patient.value_counts().tolist()) == (600, [6] * 20)


def test_a_result_that_cannot_fit_is_refused_before_its_end_but_can_be_sampled(shop, monkeypatch):
    monkeypatch.setattr(table, "free_memory", lambda: 20_000)
    with pytest.raises(SpotcheckError, match="too large: about 600 rows"):
        read_table(Options(shop, table="Orders"))
    with pytest.raises(SpotcheckError, match=r"too large: its first 210 rows .* --sample"):
        read_table(Options(shop, query="SELECT * FROM Orders"))
    assert len(read_table(Options(shop, query="SELECT row, y FROM Orders", sample=50)).frame) == 50


def test_sqlites_loose_types_are_read_like_a_files(cells):
    loose = pd.DataFrame(
        {"n": [1, "2", 3.5, None, "", 6], "key": [2**60 + 1, None, 1, 2, 3, 4]}, dtype=object
    )
    assert cells(read_table(Options(to_sqlite("t.db", t=loose))).frame) == {
        "n": [1, 2, 3.5, None, None, 6],
        "key": [str(2**60 + 1), None, "1", "2", "3", "4"],
    }


def test_duckdb_has_schemas_and_views_and_downloads_no_extension(cells):
    with duckdb.connect("t.duckdb") as database:
        database.execute("CREATE SCHEMA s; CREATE VIEW s.v AS SELECT INTERVAL 26 HOUR AS took, 1.10 AS price")
    assert cells(read_table(Options("t.duckdb", table="s.v")).frame) == {"took": [93_600], "price": [1.1]}
    with pytest.raises(SpotcheckError, match="sqlite_scan"):
        read_table(Options("t.duckdb", query="FROM sqlite_scan('x.db', 't')"))


@pytest.mark.parametrize(
    ("typed", "shown", "password"),
    [
        ("postgresql://ann:s3cret@db:5432/shop", "postgresql://ann@db:5432/shop", "s3cret"),
        ("postgresql://ann:s3cret%40%2F@db/shop", "postgresql://ann@db/shop", "s3cret@/"),
        ("postgresql://ann:s3cret@/?#:x@db/shop?a=b", "postgresql://ann@db/shop?a=b", "s3cret@/?#:x"),
        ("postgresql://ann@corp:s3cret@db/shop", "postgresql://ann@corp@db/shop", "s3cret"),
        ("postgresql://ann:s3cret@db/shop?role=a@b", "postgresql://ann@db/shop?role=a@b", "s3cret"),
        ("postgresql://ann:s3cret@/shop?host=/run", "postgresql://ann@/shop?host=/run", "s3cret"),
        ("postgresql://db:5432/shop?user=a@b&password=s3cret", "postgresql://db:5432/shop?user=a@b", None),
        ("jdbc:postgresql://db/shop?password=s3cret", "postgresql://db/shop", None),
        ("mssql+pyodbc:///?odbc_connect=UID%3Da%3BPWD%3Ds3cret", "mssql+pyodbc:///", None),
    ],
)
def test_options_keep_a_password_out_of_all_that_is_shown_or_saved(typed, shown, password):
    options = Options(typed, test=typed).without("seed")
    assert (options.data, options.test, options.data.password) == (shown, shown, password)
    for form in (repr(options), options.command_line(), dump(options), pickle.dumps(options)):
        assert "s3cret" not in str(form)


def test_a_missing_driver_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(SpotcheckError, match=r"pip install .*'psycopg\[binary\]'"):
        read_table(Options("postgres://ann@127.0.0.1/shop"))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgress://127.0.0.1/shop", "Did you mean 'postgresql'"),
        ("postgresql://127.0.0.1:port/shop", "not a database URL"),
        ("sqlite:///absent.db", "No file 'absent.db'"),
        ("https://127.0.0.1/table.csv", "Download it first"),
    ],
)
def test_a_wrong_url_is_refused_with_no_connection(url, message):
    with pytest.raises(SpotcheckError, match=message):
        read_table(Options(url))
    assert not Path("absent.db").exists()


@pytest.mark.parametrize("typed", ["postgresql:/ann:s3cret@db/shop", "host=db user=ann password=s3cret"])
def test_a_mistyped_url_is_not_repeated(typed):
    with pytest.raises(SpotcheckError, match="write a URL") as raised:
        read_table(Options(typed))
    assert "s3cret" not in str(raised.value)


def test_a_sample_takes_no_table():
    with pytest.raises(SpotcheckError, match="not a database"):
        read_table(Options("sample:iris", table="orders"))


def test_sqlite_text_in_another_encoding_is_read_once_that_is_named():
    with closing(sqlite3.connect("old.db")) as database:
        database.execute("CREATE TABLE t AS SELECT CAST(? AS TEXT) AS town", ["Köln".encode("cp1252")])
    with pytest.raises(SpotcheckError, match="--encoding"):
        read_table(Options("old.db"))
    assert read_table(Options("old.db", encoding="cp1252")).frame.town.tolist() == ["Köln"]
