"""The connection of a process that only reads a run. It takes no lock, so it cannot hold up or harm a writer.

Instead it checks after each query that nothing was written meanwhile, and otherwise reads again.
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
from spotcheck.store.writer import WRITING, Locked, Writer, why_locked

CHANGE_COUNTER = slice(24, 28)  # in SQLite's header


class _Changed(Exception):
    pass


class Viewer(RunFile):
    def __init__(self, path: Path, max_seconds: float = math.inf) -> None:
        super().__init__(path, connect(":memory:"))
        self.stamp: tuple[object, ...] | None = None  # of the state that `db` shows
        self._max_seconds, self._is_reading = max_seconds, False
        self._journal = Path(os.path.realpath(path) + "-journal")

    def query(self, sql: str, parameters: Sequence[Any] = (), fixed: bool = False) -> list[Any]:
        return self.at_once(lambda: self._checked(lambda: RunFile.query(self, sql, parameters), fixed))

    def copy(self) -> RunFile:
        """In memory."""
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
        with WRITING:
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
        """Fixed rows lie on pages that no write touches, so even a long read of them is whole."""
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
            with WRITING, self.path.open("rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                return status.st_ino, status.st_mtime_ns, status.st_size, file.read(32)[CHANGE_COUNTER]
        except OSError as error:
            raise SpotcheckError(f"Cannot read {self.path}: {error.strerror}.") from error

    def _is_mid_write(self) -> bool:
        """SQLite changes a file only while its journal is there, and begins with other than zero."""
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
        """If the writer has died, a new one rolls its half-made change back as it opens the file."""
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
