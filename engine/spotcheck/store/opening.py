"""Opening a run file in the present format, whichever release saved it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from spotcheck.errors import SpotcheckError
from spotcheck.store.lease import live_lease
from spotcheck.store.runfile import FORMAT_VERSION, RunFile, open_as_saved

_using_copies = threading.RLock()


@contextmanager
def open_file(path: Path) -> Iterator[RunFile]:
    """A file of an earlier format is left as it is, and a copy in memory is migrated."""
    with open_as_saved(path) as file:
        if file.version == FORMAT_VERSION:
            yield file
            return
        with _using_copies:
            yield _migrated_copy(path, (path.stat().st_mtime_ns, path.stat().st_size))


@contextmanager
def edit_file(path: Path) -> Iterator[RunFile]:
    """One transaction. It includes any migration, so an interruption leaves the file as it was."""
    with open_as_saved(path) as file, file.transaction():
        if file.version < FORMAT_VERSION:
            if owner := live_lease(file):
                raise SpotcheckError(
                    f"An earlier version of spotcheck is working on {path} (process {owner.pid} on "
                    f"{owner.host}). Let it finish, or stop it with that version."
                )
            _migrate(file)
        yield file


def cache_in(path: Path, write: Callable[[RunFile], None]) -> None:
    """What could be worked out again is not worth a migration, nor an error if the file is read-only."""
    with suppress(SpotcheckError), open_as_saved(path) as file, file.transaction():
        if file.version == FORMAT_VERSION:
            write(file)


@lru_cache(maxsize=2)
def _migrated_copy(path: Path, stamp: tuple[int, int]) -> RunFile:
    copy = RunFile(path, in_memory=True)
    with open_as_saved(path) as file:
        file.db.backup(copy.db)
    if copy.version < FORMAT_VERSION:
        with copy.transaction():
            _migrate(copy)
    copy.db.execute("PRAGMA query_only = ON")
    return copy


def _migrate(file: RunFile) -> None:
    from spotcheck.store.migration import migrate_run  # loads pandas, which a list of runs does not need

    migrate_run(file)
