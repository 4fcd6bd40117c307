"""Writing to a run file under its lease. SQLite's locks only keep other programs out."""

import fcntl
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from spotcheck.errors import SpotcheckError
from spotcheck.store.lease import Lease
from spotcheck.store.runfile import Result, RunFile, connect
from spotcheck.store.waiting import Waiting

BUSY_TIMEOUT_SECONDS = 0.05
# Closing any descriptor of a file drops all of a process's locks on it, so none is closed during a write.
WRITE_LOCK = threading.RLock()


class Locked(SpotcheckError):
    """Raised when another program has locked the file, and the caller would not wait."""


class LeaseLost(SpotcheckError):
    """Raised when another process has taken over the run."""


class Writer(RunFile):
    """The connection of the process that holds a run's lease."""

    def __init__(self, path: Path, lease: Lease, waits: bool = True) -> None:
        address = f"{path.absolute().as_uri()}?mode=rw&nolock={not _supports_locks(path):d}"
        super().__init__(path, connect(address, BUSY_TIMEOUT_SECONDS))
        self.lease, self._waits = lease, waits
        self._waiting: Waiting | None = None

    def query(self, sql: str, parameters: Sequence[Any] = (), fixed: bool = False) -> list[Any]:
        return self._when_unlocked(lambda: RunFile.query(self, sql, parameters), self._waits)

    @contextmanager
    def transaction(self, waits: bool = True) -> Iterator[None]:
        """Run the block in an exclusive transaction. Unless `waits` is set, raise Locked if it must wait."""
        self._when_unlocked(self._begin, waits and self._waits)
        try:
            if self._waiting:
                self._waiting = None
                self.lease.note()
            yield
            self.db.commit()
        except BaseException:
            self.db.rollback()
            raise
        finally:
            WRITE_LOCK.release()

    def hand_over(self, pid: int) -> Path:
        """Give the lease to a runner. Call this inside a transaction, and start the runner afterwards."""
        self.set("lease", {"host": self.lease.host, "pid": pid})
        return self.lease.hand_over(pid)

    def _begin(self) -> None:
        if not self.lease.is_held:
            raise LeaseLost(f"Another process has taken over {self.path}.")
        WRITE_LOCK.acquire()
        try:
            self.db.execute("PRAGMA user_version").fetchall()  # to notice a mode that another program set
            if self.db.execute("PRAGMA journal_mode").fetchone() == ("wal",):  # viewers cannot read that
                self.db.execute("PRAGMA journal_mode = DELETE")
            # At once, so that any wait comes before the first change, and holds up no other reader.
            self.db.execute("BEGIN EXCLUSIVE")
        except BaseException:
            WRITE_LOCK.release()
            raise

    def _when_unlocked(self, attempt: Callable[[], Result], waits: bool) -> Result:
        while True:
            try:
                return attempt()
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            self._waiting = self._waiting or Waiting()
            before = self._waiting.reason
            self._waiting.pause(lambda: why_locked(self.path))
            if self._waiting.reason != before:
                self.lease.note(self._waiting.reason)
            if not waits:
                raise Locked(why_locked(self.path))


def why_locked(path: Path) -> str:
    """Return the message for a wait on another program's lock, naming that program if possible."""
    who = "another program"
    with suppress(OSError, psutil.Error):  # only Linux tells which, and only on this machine
        for line in Path("/proc/locks").read_text().splitlines():
            pid, file = line.split()[-4:-2]
            if file.endswith(f":{path.stat().st_ino}") and int(pid) > 0:
                who = f"{psutil.Process(int(pid)).name()} (process {pid})"
                break
    return f"Waiting for {who} to release its lock on {path}. Nothing is lost meanwhile."


def _supports_locks(path: Path) -> bool:
    """Return whether file locks work here. Where they fail, SQLite would see the file as always locked.

    The test locks the first byte, which SQLite never does.
    """
    with WRITE_LOCK, path.open("rb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, 1)
        except OSError:
            return False
    return True
