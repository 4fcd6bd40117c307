"""The reader for the database rows that --table or --query selects."""

import pickle
import re
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from typing import IO
from urllib.parse import unquote

from spotcheck.data.formats import DATABASE_FORMATS
from spotcheck.data.reading.connections import Database, DuckDB, Server, SQLite, Table
from spotcheck.data.reading.frames import Batches, open_batches
from spotcheck.data.reading.source import ReadMonitor, Source, SourceFile, find_format, find_source
from spotcheck.data.reading.table import OpenedTable, TrainingColumns
from spotcheck.errors import NoRows, SeveralTables, SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.runtime.words import listed
from spotcheck.urls import DatabaseURL

NOT_DATABASES = ("http", "https", "ftp", "sftp", "s3", "s3a", "gs", "az", "abfs", "abfss", "hdfs", "hf")
COMMENT_OR_QUOTED = re.compile(r"--[^\n]*|/\*.*?\*/|'[^']*'|\"[^\"]*\"|`[^`]*`", re.S)
SELECT = re.compile(r"[\s(]*(select|with|from|values|table|(un)?pivot)\b", re.I)
MAX_TABLES_NAMED = 12


def find_database(url: DatabaseURL, monitor: ReadMonitor, head_only: bool) -> Source:
    """Return the source that a URL names: a server, or a file as in `sqlite:///shop.db`."""
    scheme, _, rest = url.partition("://")
    place = unquote(rest.partition("?")[0])
    if scheme.lower() in NOT_DATABASES:
        raise SpotcheckError(f"No file {str(url)!r}. Download it first, or pipe it in and give '-'.")
    if scheme.partition("+")[0] in DATABASE_FORMATS:
        return find_source(place.removeprefix("/") or url, monitor, head_only)
    return Source(place.rpartition("@")[2].rstrip("/").rpartition("/")[2] or scheme, monitor, head_only)


def open_database(source: Source, options: Options, expected: TrainingColumns) -> OpenedTable:
    if options.table and options.query:
        raise SpotcheckError("Give --table or --query, but not both.")
    database, name, rows = _connect(source, options), "", None
    source.monitor.tell(f"Querying {source.name}")
    if options.query:
        query, reading = _validate_query(options.query), [database.title, "a query"]
    else:
        name, table = _choose_table(database, options.table)
        query, reading = f"SELECT * FROM {database.quoted(table)}", [f"{database.title} {source.name}"]
        if not source.head_only:
            with closing(database.batches(query.replace("*", "count(*)", 1))) as counts:
                rows = int(next(counts).to_numpy()[0, 0])

    def batches() -> Batches:
        return database.batches(query)

    # Only a file's own table is sure to give the same rows in the same order a second time.
    is_repeatable = isinstance(source, SourceFile) and not options.query
    needs_copy = options.sample and not (is_repeatable or source.head_only)
    try:
        opened = open_batches(source, _cache_on_disk(batches) if needs_copy else batches, rows, reading)
    except NoRows:
        subject = f"Table {name!r} of" if name else "The query on"
        raise NoRows(f"{subject} {source.name} has no rows.") from None
    opened.name = name
    return opened


def _connect(source: Source, options: Options) -> Database:
    if isinstance(source, SourceFile):
        found = find_format(source, options)
        if found not in DATABASE_FORMATS:
            raise SpotcheckError(f"{source.name} is not a database. Name it by its path alone.")
        return SQLite(source, options.encoding) if found == "sqlite" else DuckDB(source)
    assert isinstance(options.data, DatabaseURL)
    return Server(source, options.data)


def _choose_table(database: Database, chosen: str | None) -> tuple[str, Table]:
    tables = {".".join(filter(None, table)): table for table in database.tables()}
    names = sorted(tables, key=lambda name: (bool(tables[name][0]), name.casefold()))
    where = database.source.name
    if not names:
        raise SpotcheckError(f"The database {where} has no tables.")
    if chosen is None and len(names) > 1:
        raise SeveralTables(
            f"The database {where} has {len(names):,} tables: {listed(names, MAX_TABLES_NAMED)}. "
            "Choose one with --table, or give a --query.",
            names,
        )
    if chosen is None or chosen in tables:
        return chosen or names[0], tables[chosen or names[0]]
    # As in SQL, the case may differ, and the default schema may be named.
    bare = re.sub(r"^(public|main|dbo)\.", "", chosen.casefold())
    if len(matches := [name for name in names if name.casefold() == bare]) == 1:
        return matches[0], tables[matches[0]]
    raise unknown_name("table", chosen, names, where)


def _validate_query(query: str) -> str:
    """Return the query without its closing semicolon, if it is a single SELECT statement.

    A second statement could end the read-only transaction, and some that only read the database write files.
    """
    bare = COMMENT_OR_QUOTED.sub(lambda found: ("x" if found[0][0] in "'\"`" else " ") * len(found[0]), query)
    statement = bare.rstrip("; \t\r\n")
    if ";" in statement or not SELECT.match(statement):
        raise SpotcheckError("--query takes one SELECT statement, since spotcheck only reads a database.")
    return query[: len(statement)]


def _cache_on_disk(batches: Callable[[], Batches]) -> Callable[[], Batches]:
    """Wrap `batches` so that its second pass replays the first.

    The rows are kept in an unnamed temporary file, which ends with this process.
    """
    copies: list[IO[bytes]] = []

    def once() -> Batches:
        try:
            if not copies:
                copies.append(tempfile.TemporaryFile())  # noqa: SIM115
                with closing(batches()) as frames:
                    for frame in frames:
                        pickle.dump(frame, copies[0], pickle.HIGHEST_PROTOCOL)
                        yield frame
                return
            with copies[0] as copy, suppress(EOFError):
                copy.seek(0)
                while True:
                    yield pickle.load(copy)
        except OSError as error:
            raise SpotcheckError(
                f"Cannot keep the rows while a sample is drawn: {error.strerror}. Set TMPDIR to a folder "
                "with more room, or draw the sample in the --query."
            ) from error

    return once
