"""The SQLite file that holds a run: its tables, its format version, and small JSON values."""

import errno
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from spotcheck.errors import SpotcheckError

Result = TypeVar("Result")

FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"spot")
SUFFIX = ".spotcheck"

MODELS_TABLE = """CREATE TABLE models (id INTEGER PRIMARY KEY, candidate INTEGER, split INTEGER,
    environment TEXT NOT NULL, model BLOB NOT NULL, UNIQUE (candidate, split))"""
TABLES = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE columns (position INTEGER PRIMARY KEY, name TEXT NOT NULL, levels TEXT, cells BLOB NOT NULL);
CREATE TABLE arrays (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE splits (split INTEGER PRIMARY KEY, train BLOB NOT NULL, test BLOB NOT NULL);
CREATE TABLE steps (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, spec TEXT NOT NULL,
                    finished INTEGER NOT NULL DEFAULT 0, result TEXT);
CREATE TABLE candidates (id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, revision INTEGER NOT NULL,
                         entry TEXT NOT NULL);
CREATE INDEX candidates_by_revision ON candidates (revision);
CREATE TABLE folds (candidate INTEGER, split INTEGER, size INTEGER, result TEXT NOT NULL,
                    PRIMARY KEY (candidate, split, size));
CREATE TABLE predictions (candidate INTEGER, split INTEGER, size INTEGER, predicted BLOB NOT NULL,
                          probabilities BLOB, decisions BLOB, PRIMARY KEY (candidate, split, size));
{MODELS_TABLE};
CREATE TABLE requests (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, spec TEXT NOT NULL);
CREATE TABLE log (time REAL NOT NULL, line TEXT NOT NULL);
"""


class RunFile:
    """A connection to a run's database.

    A file on disk is opened as a `Viewer` or a `Writer`, which allow for other processes.
    """

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path, self.db = path, db

    @property
    def version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def query(self, sql: str, parameters: Sequence[Any] = (), fixed: bool = False) -> list[Any]:
        """Return the rows of a query. `fixed` promises that they never change once the run is saved."""
        return self.db.execute(sql, parameters).fetchall()

    def at_once(self, read: Callable[[], Result]) -> Result:
        """Call `read` so that all its queries see the same state of the file. It may be called repeatedly."""
        return read()

    def get(self, key: str, default: Any = None) -> Any:
        """Return the JSON value of a key in the `meta` table."""
        rows = self.query("SELECT value FROM meta WHERE key = ?", (key,))
        return json.loads(rows[0][0]) if rows else default

    def set(self, key: str, value: Any) -> None:
        """Store a JSON value under a key in the `meta` table."""
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def forget(self, prefix: str) -> None:
        """Delete the keys of the `meta` table that begin with this prefix."""
        self.db.execute("DELETE FROM meta WHERE substr(key, 1, ?) = ?", (len(prefix), prefix))

    def log(self, line: str, when: float | None = None) -> None:
        self.db.execute("INSERT INTO log VALUES (?, ?)", (when or time.time(), line))

    def read_log(self) -> list[tuple[float, str]]:
        return self.query("SELECT time, line FROM log ORDER BY rowid")

    def close(self) -> None:
        self.db.close()


def connect(address: str, timeout: float = 0) -> sqlite3.Connection:
    db = sqlite3.connect(address, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA trusted_schema = OFF")
    return db


def check_format(file: RunFile) -> None:
    """Raise unless the file is a complete, unaltered run file of a format that this release reads."""
    [(application, version, expected_bytes, has_code)] = file.query(
        "SELECT application_id, user_version, page_count * page_size,"
        " EXISTS (SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view'))"
        " FROM pragma_application_id(), pragma_user_version(), pragma_page_count(), pragma_page_size()"
    )
    if application != APPLICATION_ID:
        raise SpotcheckError(f"{file.path} is not a spotcheck run file.")
    if has_code:  # it could change what we write, such as the address that a runner connects to
        raise SpotcheckError(f"{file.path} was altered by another program: it holds triggers or views.")
    if file.path.stat().st_size < expected_bytes:
        raise SpotcheckError(damaged(file.path))
    if version > FORMAT_VERSION:
        raise SpotcheckError(
            f"{file.path} was saved by a newer spotcheck (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade spotcheck to open it."
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn database, decoding and file system errors into a SpotcheckError that says what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise SpotcheckError(_database_error_message(path, error)) from error
    except (json.JSONDecodeError, zlib.error) as error:
        raise SpotcheckError(damaged(path)) from error
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and path.exists():
            raise SpotcheckError(_read_only_message(path)) from error
        raise SpotcheckError(f"Cannot write in {path.parent}: {error.strerror}.") from error


def _database_error_message(path: Path, error: sqlite3.DatabaseError) -> str:
    # The error for text that is not UTF-8 has no code.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    kept = "What was saved still opens; make room, then resume."
    return {
        sqlite3.SQLITE_NOTADB: f"{path} is not a spotcheck run file.",
        sqlite3.SQLITE_CORRUPT: damaged(path),
        sqlite3.SQLITE_FULL: f"The disk that holds {path} is full. {kept}",
        sqlite3.SQLITE_IOERR: f"Cannot write {path}: the disk or your quota may be full. {kept}",
        sqlite3.SQLITE_READONLY: _read_only_message(path),
        sqlite3.SQLITE_CANTOPEN: f"Cannot open {path} or write beside it. Check the permissions there.",
    }.get(code, f"Cannot use {path}: {error}.")


def _read_only_message(path: Path) -> str:
    journal = Path(f"{path}-journal")
    both = f", together with {journal.name}," if os.path.exists(journal) else ""
    return f"{path} or its folder is read-only. Copy it elsewhere{both} to go on with it."


def damaged(path: Path) -> str:
    """Return the error message for a damaged run file."""
    return f"{path} is damaged, perhaps by a copy that was cut short."
