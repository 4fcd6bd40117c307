"""Creating a run file, and opening one to read or to write, whichever release saved it."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from spotcheck.errors import SpotcheckError
from spotcheck.store.lease import RUNNER, Lease, RunInUse, files_beside, take_lease
from spotcheck.store.runfile import APPLICATION_ID, FORMAT_VERSION, TABLES, RunFile, check_format, explained
from spotcheck.store.viewer import Viewer
from spotcheck.store.waiting import Waiting
from spotcheck.store.writer import Writer
from spotcheck.system.temporary import draft_of

MAX_COPIES = 2

_using_copies = threading.RLock()
_copies: dict[object, RunFile] = {}


class NameTaken(SpotcheckError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists already, and spotcheck never overwrites a run. Choose another name.")


@contextmanager
def open_as_saved(path: Path, max_seconds: float = math.inf) -> Iterator[Viewer]:
    """To read, in whichever format it has."""
    _refuse_absent(path)
    with explained(path), closing(Viewer(path, max_seconds)) as file:
        check_format(file)
        yield file


@contextmanager
def open_file(path: Path) -> Iterator[RunFile]:
    """To read. A file of an earlier format is left as it is, and a copy in memory is migrated."""
    with open_as_saved(path) as file:
        if file.version == FORMAT_VERSION:
            yield file
            return
        with _using_copies:
            yield _migrated_copy(file)


@contextmanager
def wait_for_lease(path: Path) -> Iterator[Lease]:
    """Raises RunInUse if a runner has it. Anyone else has it only for a moment."""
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
def edit_as_saved(path: Path) -> Iterator[Writer]:
    """One transaction, in whichever format the file has. Raises RunInUse if a runner has it."""
    _refuse_absent(path)
    with wait_for_lease(path) as lease, open_writer(path, lease) as file, file.transaction():
        yield file


@contextmanager
def edit_file(path: Path) -> Iterator[Writer]:
    """The transaction includes any migration, so an interruption leaves the file as it was."""
    with edit_as_saved(path) as file:
        _migrate(file)
        yield file


def cache_in(path: Path, write: Callable[[RunFile], None]) -> None:
    """What can be worked out again is worth no wait, migration or error, nor a silent runner's lease."""
    with open_as_saved(path) as saved:
        if saved.version < FORMAT_VERSION or files_beside(path, RUNNER):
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
    """The file appears at `path` whole or not at all, and never in place of another."""
    with reserve(path) as lease, draft_of(path) as draft:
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
    """A name for a run file, free of all that a deleted run of that name left behind."""
    refuse_existing(path)
    try:
        with wait_for_lease(path) as lease:
            refuse_existing(path)
            remove_journals(path)
            yield lease
    except RunInUse as in_use:
        raise NameTaken(path) from in_use


def remove_journals(path: Path) -> None:
    """SQLite would play them into the next file of that name."""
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
