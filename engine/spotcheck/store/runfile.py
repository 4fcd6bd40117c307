"""The SQLite file that holds a run: its tables, its format version, and small JSON values."""

import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from spotcheck.errors import SpotcheckError

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"spot")
SUFFIX = ".spotcheck"
SECONDS_TO_WAIT_FOR_LOCK = 120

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
    def __init__(self, path: Path, in_memory: bool = False) -> None:
        self.path = path
        # The rollback journal, SQLite's default, leaves one whole file and is safe on NFS.
        self.db = sqlite3.connect(
            ":memory:" if in_memory else f"{path.absolute().as_uri()}?mode=rw",
            uri=True,
            timeout=SECONDS_TO_WAIT_FOR_LOCK,
            isolation_level=None,
            check_same_thread=not in_memory,
        )
        self.db.execute("PRAGMA trusted_schema = OFF")

    @property
    def version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        try:
            yield
            self.db.commit()
        except BaseException:
            self.db.rollback()
            raise

    def get(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: Any) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def forget(self, prefix: str) -> None:
        self.db.execute("DELETE FROM meta WHERE substr(key, 1, ?) = ?", (len(prefix), prefix))

    def log(self, line: str, when: float | None = None) -> None:
        self.db.execute("INSERT INTO log VALUES (?, ?)", (when or time.time(), line))

    def read_log(self) -> list[tuple[float, str]]:
        return self.db.execute("SELECT time, line FROM log ORDER BY rowid").fetchall()

    def close(self) -> None:
        self.db.close()


@contextmanager
def open_as_saved(path: Path) -> Iterator[RunFile]:
    """In whichever format it has. `open_file` gives the present one."""
    if not os.path.isfile(path):
        raise SpotcheckError(f"There is no run file at {path}.")
    with _explained(path), closing(RunFile(path)) as file:
        _check_format(file)
        yield file


@contextmanager
def create_file(path: Path) -> Iterator[RunFile]:
    """The file appears at `path` whole or not at all, and never in place of another."""
    refuse_existing(path)
    with _explained(path):
        descriptor, draft = tempfile.mkstemp(prefix=".draft-", dir=path.parent)  # readable by its owner alone
        os.close(descriptor)
        try:
            with closing(RunFile(Path(draft))) as file:
                file.db.executescript(
                    f"PRAGMA journal_mode = MEMORY; PRAGMA application_id = {APPLICATION_ID};"
                    f"PRAGMA user_version = {FORMAT_VERSION}; BEGIN; {TABLES} COMMIT;"
                )
                with file.transaction():
                    yield file
            move_without_replacing(Path(draft), path)
        finally:
            Path(draft).unlink(missing_ok=True)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise SpotcheckError(
            f"{path} exists already, and spotcheck never overwrites a run. Choose another name."
        )


def move_without_replacing(source: Path, target: Path) -> None:
    try:
        target.touch(0o600, exist_ok=False)
    except FileExistsError:
        refuse_existing(target)
    source.replace(target)


def _check_format(file: RunFile) -> None:
    if file.db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise SpotcheckError(f"{file.path} is not a spotcheck run file.")
    with file.transaction(writing=False):
        pages, page_size = (
            file.db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size")
        )
        if file.db.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchall():
            # These could change what we write, such as the address that a runner connects to.
            raise SpotcheckError(f"{file.path} was altered by another program: it holds triggers or views.")
        if file.path.stat().st_size < pages * page_size:
            raise SpotcheckError(_damaged(file.path))
    if (version := file.version) > FORMAT_VERSION:
        raise SpotcheckError(
            f"{file.path} was saved by a newer spotcheck (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade spotcheck to open it."
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise SpotcheckError(_explain(path, error)) from error
    except OSError as error:
        raise SpotcheckError(f"Cannot write in {path.parent}: {error.strerror}.") from error


def _explain(path: Path, error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    kept = "What was saved still opens; make room, then resume."
    return {
        sqlite3.SQLITE_NOTADB: f"{path} is not a spotcheck run file.",
        sqlite3.SQLITE_CORRUPT: _damaged(path),
        sqlite3.SQLITE_FULL: f"The disk that holds {path} is full. {kept}",
        sqlite3.SQLITE_IOERR: f"Cannot write {path}: the disk or your quota may be full. {kept}",
        sqlite3.SQLITE_READONLY: f"{path} or its folder is read-only. Copy it elsewhere to go on with it.",
        sqlite3.SQLITE_CANTOPEN: f"Cannot open {path} or write beside it. Check the permissions there.",
    }.get(code, f"Cannot use {path}: {error}.")


def _damaged(path: Path) -> str:
    return f"{path} is damaged, perhaps by a copy that was cut short."
