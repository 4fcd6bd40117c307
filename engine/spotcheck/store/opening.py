"""Creating a run file, and opening one to read or to write, whichever release saved it."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from spotcheck.errors import SpotcheckError
from spotcheck.store.lease import RUNNER, Lease, RunInUse, live_files, take_lease
from spotcheck.store.runfile import APPLICATION_ID, FORMAT_VERSION, TABLES, RunFile, check_format, explained
from spotcheck.store.viewer import Viewer
from spotcheck.store.waiting import Waiting
from spotcheck.store.writer import Writer
from spotcheck.system.temporary import temporary_sibling

MAX_COPIES = 2

_copies_lock = threading.RLock()
_copies: dict[object, RunFile] = {}


class NameTaken(SpotcheckError):
    """Raised when a new run's file exists already, or another process is creating it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists already, and spotcheck never overwrites a run. Choose another name.")


@contextmanager
def open_unmigrated(path: Path, max_seconds: float = math.inf) -> Iterator[Viewer]:
    """Open a run file for reading, without migrating it."""
    _refuse_absent(path)
    with explained(path), closing(Viewer(path, max_seconds)) as file:
        check_format(file)
        yield file


@contextmanager
def open_file(path: Path) -> Iterator[RunFile]:
    """Open a run file for reading. One of an earlier format is left alone, and migrated in memory."""
    with open_unmigrated(path) as file:
        if file.version == FORMAT_VERSION:
            yield file
            return
        with _copies_lock:
            yield _migrated_copy(file)


@contextmanager
def wait_for_lease(path: Path) -> Iterator[Lease]:
    """Hold a run's lease. Wait for an editor, which is brief, but raise RunInUse if a runner has it."""
    waiting = Waiting()
    with explained(path), ExitStack() as stack:
        while True:
            try:
                lease = stack.enter_context(take_lease(path))
                break
            except RunInUse as in_use:
                if (holder := in_use.holder).is_runner:
                    raise
            waiting.pause(lambda: holder.why_wait(path))
        yield lease


@contextmanager
def open_writer(path: Path, lease: Lease, waits: bool = True) -> Iterator[Writer]:
    with explained(path), closing(Writer(path, lease, waits)) as file:
        check_format(file)
        yield file


@contextmanager
def edit_unmigrated(path: Path) -> Iterator[Writer]:
    """Open a run file for one transaction, without migrating it. Raise RunInUse if a runner has it."""
    _refuse_absent(path)
    with wait_for_lease(path) as lease, open_writer(path, lease) as file, file.transaction():
        yield file


@contextmanager
def edit_file(path: Path) -> Iterator[Writer]:
    """Open a run file for one transaction, which includes any migration, so an interruption is harmless."""
    with edit_unmigrated(path) as file:
        _migrate(file)
        yield file


def cache_in(path: Path, write: Callable[[RunFile], None]) -> None:
    """Call `write` on a run file if that is possible at once, and otherwise do nothing.

    A value that can be recomputed is not worth a wait, a migration, an error, or taking the lease of a runner
    that has gone silent.
    """
    with open_unmigrated(path) as saved:
        if saved.version < FORMAT_VERSION or live_files(path, RUNNER):
            return
    with (
        suppress(SpotcheckError, OSError),
        take_lease(path) as lease,
        open_writer(path, lease, waits=False) as file,
        file.transaction(),
    ):
        write(file)


@contextmanager
def create_file(path: Path) -> Iterator[Writer]:
    """Create a run file, which appears at `path` whole or not at all, and never replaces another."""
    with reserve(path) as lease, temporary_sibling(path) as draft:
        with closing(Writer(draft, lease)) as file:
            file.db.executescript(
                f"PRAGMA journal_mode = MEMORY; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; BEGIN; {TABLES} COMMIT;"
            )
            with file.transaction():
                yield file
        refuse_existing(path)
        draft.rename(path)


@contextmanager
def reserve(path: Path) -> Iterator[Lease]:
    """Hold the lease on a free path, after removing what a deleted run of that name left behind."""
    refuse_existing(path)
    try:
        with wait_for_lease(path) as lease:
            refuse_existing(path)
            remove_journals(path)
            yield lease
    except RunInUse as in_use:
        raise NameTaken(path) from in_use


def remove_journals(path: Path) -> None:
    """Delete a run's SQLite journals, which would otherwise be replayed into the next file of that name."""
    for suffix in ("-journal", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise NameTaken(path)


def _refuse_absent(path: Path) -> None:
    if not os.path.isfile(path):
        raise SpotcheckError(f"There is no run file at {path}.")


def _migrated_copy(file: Viewer) -> RunFile:
    if (key := (file.path, file.stamp)) not in _copies:
        copy = file.copy()
        _migrate(copy)
        copy.db.execute("PRAGMA query_only = ON")
        if len(_copies) >= MAX_COPIES:
            del _copies[next(iter(_copies))]
        _copies[key] = copy
    return _copies[key]


def _migrate(file: RunFile) -> None:
    if file.version < FORMAT_VERSION:
        from spotcheck.store.migration import migrate_run  # loads pandas, which a list of runs does not need

        migrate_run(file)
