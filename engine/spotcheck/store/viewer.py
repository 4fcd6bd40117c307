"""Reading a run file without a lock, so that a reader cannot hold up or harm a writer.

Instead the reader checks after each query that nothing was written meanwhile, and otherwise reads again.
"""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from spotcheck.errors import SpotcheckError
from spotcheck.store.lease import RunInUse, read_holder, take_lease
from spotcheck.store.runfile import Result, RunFile, connect
from spotcheck.store.waiting import Waiting
from spotcheck.store.writer import WRITE_LOCK, Locked, Writer, why_locked

CHANGE_COUNTER = slice(24, 28)  # in SQLite's header


class _Changed(Exception):
    """Raised when the file changed during a read, which must then be repeated."""


class Viewer(RunFile):
    """A read-only connection to a run file that another process may be writing."""

    def __init__(self, path: Path, max_seconds: float = math.inf) -> None:
        super().__init__(path, connect(":memory:"))
        self.stamp: tuple[object, ...] | None = None  # identifies the state of the file that `db` shows
        self._max_seconds, self._is_reading = max_seconds, False
        self._journal = Path(os.path.realpath(path) + "-journal")

    def query(self, sql: str, parameters: Sequence[Any] = (), fixed: bool = False) -> list[Any]:
        return self.at_once(lambda: self._checked(lambda: RunFile.query(self, sql, parameters), fixed))

    def copy(self) -> RunFile:
        """Return a copy of the database in memory."""
        copy = RunFile(self.path, connect(":memory:"))
        self.at_once(lambda: self._checked(lambda: self.db.backup(copy.db)))
        return copy

    def at_once(self, read: Callable[[], Result]) -> Result:
        if self._is_reading:
            return read()
        waiting, self._is_reading = Waiting(), True
        try:
            while True:
                with suppress(_Changed):
                    if self.stamp is None:
                        self._connect()
                    return read()
                self.stamp = None
                if waiting.seconds > self._max_seconds:
                    raise Locked(self._why_wait())
                waiting.pause(self._why_wait)
        finally:
            self._is_reading = False

    def close(self) -> None:
        with WRITE_LOCK:
            super().close()

    def _connect(self) -> None:
        self.close()
        stamp = self._read_stamp()
        if self._is_mid_write():
            self._recover()
            raise _Changed
        self.db, self.stamp = connect(f"{self.path.absolute().as_uri()}?immutable=1"), stamp
        self.db.execute("BEGIN")  # so that the header and the schema are read only once

    def _checked(self, read: Callable[[], Result], fixed: bool = False) -> Result:
        """Call `read`, and raise _Changed if the file was written meanwhile.

        Fixed rows lie on pages that no write touches, so even a long read of them is consistent.
        """
        try:
            result = read()
        except Exception:
            self._check_unchanged()
            raise
        if not fixed:
            self._check_unchanged()
        return result

    def _check_unchanged(self) -> None:
        if self._is_mid_write() or self._read_stamp() != self.stamp:
            raise _Changed

    def _read_stamp(self) -> tuple[object, ...]:
        try:
            with WRITE_LOCK, self.path.open("rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                return status.st_ino, status.st_mtime_ns, status.st_size, file.read(32)[CHANGE_COUNTER]
        except OSError as error:
            raise SpotcheckError(f"Cannot read {self.path}: {error.strerror}.") from error

    def _is_mid_write(self) -> bool:
        """Return whether SQLite may be changing the file, as shown by a journal with a nonzero first byte."""
        with suppress(OSError):  # opening the folder makes NFS forget that it had no journal
            os.close(os.open(self._journal.parent, os.O_RDONLY))
        try:
            with self._journal.open("rb", buffering=0) as journal:
                return any(journal.read(1))
        except PermissionError:
            return True
        except OSError:
            return False

    def _recover(self) -> None:
        """Roll back the unfinished change of a writer that died, by opening the file as a new writer."""
        with (
            suppress(RunInUse, Locked),
            take_lease(self.path) as lease,
            closing(Writer(self.path, lease, waits=False)) as writer,
            writer.transaction(),
        ):
            pass

    def _why_wait(self) -> str:
        holder = read_holder(self.path)
        return holder.why_wait(self.path) if holder else why_locked(self.path)
