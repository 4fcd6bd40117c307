"""Run these with `.ci/postgres pytest -m postgres`, which starts a server for them."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy

import spotcheck
from spotcheck.data.read import from_frame, preview_table, read_table
from spotcheck.errors import SeveralTables, SpotcheckError
from spotcheck.options import Options
from tests.support import shops
from tests.support.sources import mixed_table

pytestmark = pytest.mark.postgres
RUN = {"target": "y", "models": "logistic,cart", "folds": 3, "time": "none"}


@pytest.fixture
def shop():
    """A new database with the table `train`."""
    address, name = sqlalchemy.make_url(os.environ["TEST_POSTGRES_URL"]), f"shop_{uuid.uuid4().hex}"
    settings = {"isolation_level": "AUTOCOMMIT", "poolclass": sqlalchemy.NullPool}
    with sqlalchemy.create_engine(address, **settings).connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE {name}")
    with sqlalchemy.create_engine(address.set(database=name), **settings).connect() as connection:
        mixed_table(1).to_sql("train", connection, index=False)
        connection.url = connection.engine.url.render_as_string(hide_password=False)
        yield connection


def command(*words):
    program = Path(sys.executable).with_name("spotcheck")
    done = subprocess.run([program, *words], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("sample", [None, 40])
def test_a_table_gives_the_leaderboard_of_its_dataframe(shop, inline_runner, sample):
    sources = (shop.url, shop.url.replace("postgresql", "postgres"), mixed_table(1))
    scores = [spotcheck.compare(data, sample=sample, **RUN).board for data in sources]
    scores = [frame.drop(columns=[name for name in frame if "seconds" in name]) for frame in scores]
    assert scores[0].equals(scores[2]) and scores[1].equals(scores[2])


def test_the_servers_types_keep_their_meaning(shop):
    query = """SELECT 1.500::numeric AS price, 9007199254740993 AS key, true AS ok, date '2024-01-31' AS day,
        timestamptz '2024-01-31 12:00+02' AS at, interval '26 hours' AS took, time '01:30' AS clock,
        ARRAY[1, 2] AS list, '{"a": 1}'::jsonb AS doc, 'tea'::bytea AS raw, '5% :x' AS note"""
    assert read_table(Options(shop.url, query=query)).frame.iloc[0].tolist() == [
        *(1.5, "9007199254740993", "True", pd.Timestamp("2024-01-31"), pd.Timestamp("2024-01-31 10:00")),
        *(93_600, 5400, "[1, 2]", "{'a': 1}", "tea", "5% :x"),
    ]


def test_tables_and_views_of_every_schema_are_listed(shop):
    shop.exec_driver_sql('CREATE SCHEMA "Old"; CREATE VIEW "Old"."5%% off" AS SELECT * FROM train LIMIT 7')
    shop.exec_driver_sql("CREATE MATERIALIZED VIEW recent AS SELECT * FROM train")
    with pytest.raises(SeveralTables) as raised:
        preview_table(Options(shop.url))
    assert raised.value.tables == ("recent", "train", "Old.5% off")
    assert len(read_table(Options(shop.url, table="Old.5% off")).frame) == 7
    expected = from_frame(mixed_table(1), Options()).frame
    pd.testing.assert_frame_equal(read_table(Options(shop.url, table="public.train")).frame, expected)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT wipe()",
        "WITH gone AS (DELETE FROM train RETURNING *) SELECT * FROM gone",
        "COMMIT; SELECT wipe()",
    ],
)
def test_a_query_can_change_nothing(shop, query):
    shop.exec_driver_sql("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM train; SELECT 1' LANGUAGE sql")
    with pytest.raises(SpotcheckError):
        read_table(Options(shop.url, query=query))
    assert shop.exec_driver_sql("SELECT count(*) FROM train").scalar() == 90


def test_rows_are_fetched_only_as_they_are_needed(shop):
    fails_late = "SELECT n, 1 / (100000 - n) AS x FROM generate_series(1, 100000) AS n"
    assert len(preview_table(Options(shop.url, query=fails_late)).frame) == 50
    with pytest.raises(SpotcheckError, match="division by zero"):
        read_table(Options(shop.url, query=fails_late))


def test_the_usual_places_for_a_password_work(shop, monkeypatch, tmp_path):
    address, bare = shop.engine.url, Options(shop.url).data[:]
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(SpotcheckError, match="PGPASSWORD"):
        read_table(Options(bare))
    assert len(read_table(Options(f"{bare}?password={address.password}")).frame) == 90
    with monkeypatch.context() as patch:
        patch.setenv("PGPASSWORD", address.password)
        assert len(read_table(Options(bare)).frame) == 90
    Path(".pgpass").touch(0o600)
    Path(".pgpass").write_text(f"127.0.0.1:{address.port}:*:{address.username}:{address.password}\n")
    assert len(read_table(Options(bare)).frame) == 90


def test_a_password_reaches_no_file_and_no_output(shop):
    url, password = shop.url, shop.engine.url.password
    shop.exec_driver_sql("CREATE TABLE later AS SELECT * FROM train LIMIT 30")
    choices = ["--target", "y", "--models", "logistic", "--folds", "2", "--time", "none"]
    good = [
        ["run", url, "--table", "train", "--test", url, "--test-table", "later", *choices, "--json"],
        ["show", "last"],
        *(["report", "last", "--out", f"report.{suffix}"] for suffix in ("html", "md", "json")),
        *(["export", "last", "--out", f"model.{suffix}"] for suffix in ("skops", "joblib", "py")),
        ["predict", "last", url, "--table", "later", "--out", "predicted.csv"],
        ["evaluate", "model.skops", url, "--query", "SELECT * FROM later"],
    ]
    bad = [
        ["run", url + "x", *choices],
        ["run", url.replace(password, password + "x"), *choices],
        ["run", url, url],
        ["predict", url, url, "--out", "p.csv"],
    ]
    for words in good + bad:
        code, output = command(*words)
        assert (code == 0) == (words in good), output
        assert password not in output and "Traceback" not in output
    assert not [
        path for path in Path().rglob("*") if path.is_file() and password.encode() in path.read_bytes()
    ]


def test_dates_with_no_end_are_missing(shop):
    query = "SELECT unnest(ARRAY['2024-01-31', '2024-02-13', '9999-12-31', 'infinity']::date[]) AS valid_to"
    expected = pd.to_datetime(["2024-01-31", "2024-02-13", None, None]).tolist()
    assert read_table(Options(shop.url, query=query)).frame.valid_to.tolist() == expected


def test_a_related_table_comes_from_the_server_and_its_password_is_kept_nowhere(shop):
    main, purchases = shops.write_shop()
    main.to_sql("customers", shop, index=False)
    purchases.to_sql("purchases", shop, index=False)
    words = ("--target", "y", "--models", "logistic", "--folds", "3")
    said = [
        command(
            "run", shop.url, "--table", "customers", "--join", "purchases", *words, "--out", "a.spotcheck"
        ),
        command(
            "run", "customers.csv", "--join", f"{shop.url} table purchases", *words, "--out", "b.spotcheck"
        ),
        command(
            "predict",
            "b.spotcheck",
            "customers.csv",
            "--join",
            f"{shop.url} table purchases",
            "--out",
            "p.csv",
        ),
        command("run", "customers.csv", "--join", shop.url, *words),
    ]
    assert [code for code, _ in said] == [0, 0, 0, 2], said
    assert all("Joining purchases" in text for _, text in said[:2]) and "table purchases" in said[3][1]
    password = shop.engine.url.password
    assert not any(password in text for _, text in said)
    assert not any(password.encode() in Path(f"{name}.spotcheck").read_bytes() for name in "ab")
