"""Restricted DuckDB connections, and SQL quoting."""

import glob
from functools import cache
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """Open an in-memory database that downloads no extensions, never spills to disk and shows no progress."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**settings, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


def sandbox() -> duckdb.DuckDBPyConnection:
    """Return a cursor for inspecting expressions. Its database holds no data and cannot access files."""
    return _sandbox_database().cursor()


@cache
def _sandbox_database() -> duckdb.DuckDBPyConnection:
    database = connect()
    database.execute("SET threads = 1; SET enable_external_access = false")
    return database


def literal(text: str) -> str:
    """Quote text as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def quoted(name: str) -> str:
    """Quote a name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: Path) -> str:
    """Return a path as an SQL literal, escaped because DuckDB treats every path as a glob pattern."""
    return literal(glob.escape(str(path.absolute())))
