"""The results that the workers of one machine compute once, and share through a scratch folder."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib

MIN_BYTES_MAPPED = 2**19
SHARE_OF_FREE_DISK = 0.1


def shared(
    scratch: Path,
    key: object,
    make: Callable[[], Any],
    can_save: Callable[[Any], bool] = lambda _: True,
    maps: bool = True,
) -> Any:
    """Return the result of `make`, which is called only if no worker has saved one under this key.

    With `maps`, large arrays are mapped into memory, and so are read-only.
    """
    path = scratch / hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    with _file_lock(path.with_suffix(".lock")):
        if not path.exists():
            result = make()
            if not (can_save(result) and _save(result, path) and maps):
                return result
    return joblib.load(path, mmap_mode="r" if maps and path.stat().st_size > MIN_BYTES_MAPPED else None)


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    # Where locks do not work, two workers may do the same work, which only wastes time.
    with path.open("a") as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _save(result: Any, path: Path) -> bool:
    """Write a result unless little disk is left, and return whether it was written."""
    draft, room = (
        path.with_suffix(f".{os.getpid()}"),
        SHARE_OF_FREE_DISK * shutil.disk_usage(path.parent).free,
    )
    with suppress(OSError):
        joblib.dump(result, draft)
        if draft.stat().st_size <= room:
            draft.rename(path)  # last, so that no worker sees half a result
            return True
    draft.unlink(missing_ok=True)
    return False
