"""A private temporary folder for the table and the prepared folds, which workers map into memory."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "spotcheck-scratch-"
SECONDS_TO_TAKE_LOCK = 5


@contextmanager
def scratch_folder() -> Iterator[Path]:
    remove_abandoned()
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as folder,
        locked(Path(folder)),
    ):
        yield Path(folder)


def remove_abandoned() -> None:
    """A runner that was killed leaves its folder behind, unlocked."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > SECONDS_TO_TAKE_LOCK:
                with locked(folder, fcntl.LOCK_NB):
                    shutil.rmtree(folder)


@contextmanager
def locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
