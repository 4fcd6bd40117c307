"""DuckDB, kept to the one file that it is given."""

import glob
from functools import cache
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """A database in memory that downloads nothing, spills nothing and draws nothing."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**settings, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


def sealed() -> duckdb.DuckDBPyConnection:
    """For questions about an expression: it holds no data, and can reach no file."""
    return _sealed_database().cursor()


@cache
def _sealed_database() -> duckdb.DuckDBPyConnection:
    database = connect()
    database.execute("SET threads = 1; SET enable_external_access = false")
    return database


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return literal(glob.escape(str(path.absolute())))
