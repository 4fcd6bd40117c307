"""Read-only connections to databases."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import pandas as pd

from spotcheck.data.reading.frames import Batches, rows_in_batch
from spotcheck.data.reading.source import Source, SourceFile
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.system.installation import pip_command
from spotcheck.urls import DatabaseURL

Table = tuple[str | None, str]  # its schema, unless that is the default one, and its name

BATCH_CELLS = 400_000
SECONDS_TO_CONNECT = 10
# The drivers for a URL that names none. These install without a compiler.
DEFAULT_DRIVERS = {
    **dict.fromkeys(("postgres", "postgresql"), "postgresql+psycopg"),
    **{name: f"{name}+pymysql" for name in ("mysql", "mariadb")},
}
# The package to install for a missing module or dialect, where their names differ.
PACKAGES = {
    "psycopg": "psycopg[binary]",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "redshift": "sqlalchemy-redshift",
    "databricks": "databricks-sqlalchemy",
    "clickhousedb": "clickhouse-connect",
    "trino": "trino",
}
TITLES = {"postgresql": "PostgreSQL", "mysql": "MySQL", "mariadb": "MariaDB", "mssql": "SQL Server"}
SESSION_SETTINGS = {
    # With synchronized scans, rows would come in another order whenever someone else scans the table.
    "postgresql": (
        "SET TRANSACTION READ ONLY",
        "SET LOCAL synchronize_seqscans = off",
        "SET LOCAL DateStyle = ISO",
    ),
    **dict.fromkeys(("mysql", "mariadb"), ("SET SESSION TRANSACTION READ ONLY",)),
    "oracle": ("SET TRANSACTION READ ONLY",),
}
SYSTEM_SCHEMAS = ("information_schema", "sys", "mysql", "performance_schema")


class Database(ABC):
    """Base class for databases. Each method opens its own connection, and closes it without a commit."""

    title: str

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def tables(self) -> list[Table]:
        """List the tables and the views."""

    @abstractmethod
    def batches(self, query: str) -> Batches:
        """Run a query, and fetch its rows as they are needed."""

    def quoted(self, table: Table) -> str:
        """Return a table's name, quoted for use in SQL."""
        return ".".join('"' + part.replace('"', '""') + '"' for part in table if part)

    def _fetch_batches(self, cursor: Any, names: list[str]) -> Batches:
        while rows := cursor.fetchmany(rows_in_batch(self.source, len(names), BATCH_CELLS)):
            yield pd.DataFrame(list(map(tuple, rows)), columns=names, dtype=object)

    def _read_error(self, error: object, advice: str = "") -> SpotcheckError:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        return SpotcheckError(f"Cannot read {self.source.name}: {cause}. {advice}".strip())


class SQLite(Database):
    """A SQLite file."""

    title = "SQLite"
    source: SourceFile

    def __init__(self, source: SourceFile, encoding: str | None) -> None:
        super().__init__(source)
        self.encoding = encoding

    def tables(self) -> list[Table]:
        query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        with self._connected() as connection:
            return [(None, name) for (name,) in connection.execute(query)]

    def batches(self, query: str) -> Batches:
        with self._connected() as connection:
            cursor = connection.execute(query)
            yield from self._fetch_batches(cursor, [column[0] for column in cursor.description or ()])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.source.path.absolute().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as connection:
                if cancelled := self.source.monitor.cancelled:
                    connection.set_progress_handler(cancelled.is_set, 100_000)
                if self.encoding:
                    connection.text_factory = partial(str, encoding=self.encoding)
                yield connection
        except (sqlite3.Error, UnicodeError, LookupError) as error:
            self.source.monitor.check()
            advice = "Name its encoding, such as --encoding cp1252." if "decode" in str(error) else ""
            raise self._read_error(error, advice) from error


class DuckDB(Database):
    """A DuckDB file."""

    title = "DuckDB"
    source: SourceFile

    def tables(self) -> list[Table]:
        with self._connected() as connection:
            query = "SELECT nullif(table_schema, 'main'), table_name FROM information_schema.tables"
            return list(connection.execute(query).fetchall())

    def batches(self, query: str) -> Batches:
        from spotcheck.data.reading.arrow import to_frames

        with self._connected() as connection:
            result = connection.sql(query)
            stream = result.to_arrow_reader(rows_in_batch(self.source, len(result.columns), BATCH_CELLS))
            yield from to_frames(stream, stream.schema)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        import duckdb

        from spotcheck.data.duck import connect, literal

        try:
            with connect() as connection:
                path = literal(str(self.source.path.absolute()))
                connection.execute(f"ATTACH {path} AS file (READ_ONLY, TYPE duckdb); USE file")
                connection.execute("SET TimeZone = 'UTC'")  # this machine's zone says nothing of the rows
                yield connection
        except (duckdb.Error, OSError, ValueError) as error:
            advice = "Close the program that writes to it." if "lock" in str(error) else ""
            raise self._read_error(error, advice) from error


class Server(Database):
    """A database at a URL, of any kind that SQLAlchemy has a dialect for."""

    def __init__(self, source: Source, url: DatabaseURL) -> None:
        import sqlalchemy

        super().__init__(source)
        self._url = url
        try:
            address = sqlalchemy.make_url(str(url)).update_query_dict(url.secret_parameters)
            address = address.set(DEFAULT_DRIVERS.get(address.drivername), password=url.password)
            self._dialect = address.get_backend_name()
            if address.get_driver_name().startswith("psycopg") and "PGCONNECT_TIMEOUT" not in os.environ:
                address = address.set(query={"connect_timeout": str(SECONDS_TO_CONNECT), **address.query})
            self._engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
        except sqlalchemy.exc.NoSuchModuleError:
            if self._dialect in PACKAGES:
                raise _missing_driver_error(url, self._dialect) from None
            supported = [*TITLES, "oracle", "sqlite"]
            raise unknown_name("kind of database", address.drivername, supported) from None
        except ImportError as error:
            module = error.name or address.get_driver_name()
            raise _missing_driver_error(url, module.partition(".")[0]) from None
        except (sqlalchemy.exc.SQLAlchemyError, ValueError):
            raise SpotcheckError(
                "That is not a database URL. Write one such as postgresql://user@host:5432/database."
            ) from None
        self.title = TITLES.get(self._dialect, self._dialect.title())

    def tables(self) -> list[Table]:
        from sqlalchemy import inspect

        with self._connected() as connection:
            inspector = inspect(connection)
            skipped = (*SYSTEM_SCHEMAS, inspector.default_schema_name)
            # What MySQL calls schemas are its other databases.
            is_mysql = self._dialect in ("mysql", "mariadb")
            others = [] if is_mysql and inspector.default_schema_name else inspector.get_schema_names()
            listers = [inspector.get_table_names, inspector.get_view_names]
            if self._dialect == "postgresql":
                listers.append(inspector.get_materialized_view_names)
            schemas = [None, *(schema for schema in others if schema not in skipped)]
            return [(schema, name) for schema in schemas for lister in listers for name in lister(schema)]

    def quoted(self, table: Table) -> str:
        # The dialect doubles a percent sign for the sake of parameters, and none are sent.
        quote = self._engine.dialect.identifier_preparer.quote
        return ".".join(quote(part).replace("%%", "%") for part in table if part)

    def batches(self, query: str) -> Batches:
        with self._connected() as connection:
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            with streaming.exec_driver_sql(query) as result:
                yield from self._fetch_batches(result, list(result.keys()))

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        from sqlalchemy.exc import SQLAlchemyError

        try:
            with self._engine.connect() as connection:
                if self._engine.driver == "psycopg":
                    _load_dates_as_text(connection.connection.driver_connection)
                for setting in SESSION_SETTINGS.get(self._dialect, ()):
                    connection.exec_driver_sql(setting)
                yield connection
        except (SQLAlchemyError, OSError, ValueError, TypeError) as error:
            cause = self._url.scrub(str(getattr(error, "orig", None) or error))
            needs_password = self._dialect == "postgresql" and "password" in cause
            advice = "Give the password in PGPASSWORD or ~/.pgpass." if needs_password else ""
            # The driver's own error is dropped, since a traceback would show what it quotes.
            raise self._read_error(cause, advice) from None


def _load_dates_as_text(connection: Any) -> None:
    """Make psycopg return dates as text, since Python's dates cannot hold PostgreSQL's 'infinity'."""
    from psycopg.types.string import TextLoader

    for kind in ("date", "timestamp", "timestamptz"):
        connection.adapters.register_loader(kind, TextLoader)


def _missing_driver_error(url: DatabaseURL, missing: str) -> SpotcheckError:
    command = pip_command("install", PACKAGES.get(missing, missing))
    scheme = url.partition(":")[0]
    return SpotcheckError(f"The driver for {scheme} is not installed. Install it with: {command}")
