"""Temporary files and folders. What a killed process leaves behind, the next one removes."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from spotcheck.system.owner import heartbeat, is_abandoned, owned_name, owner_of

PREFIX = "spotcheck-scratch"


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    """Yield a temporary folder that only its owner can read."""
    folder = Path(parent or tempfile.gettempdir()).absolute() / owned_name(PREFIX)
    with _temporary(folder):
        folder.mkdir(0o700)
        yield folder


@contextmanager
def temporary_sibling(path: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield an empty temporary file beside `path`, to be renamed to it once it is complete."""
    draft = path.absolute().with_name(owned_name(f".{PREFIX}") + _suffix(path))
    link = Path(tempfile.gettempdir(), draft.name)  # lets a process in another folder clean it up
    with _temporary(draft), _temporary(link):
        draft.touch(mode, exist_ok=False)
        with suppress(OSError):
            link.symlink_to(draft)
        yield draft


def until_exit(temporary: AbstractContextManager[Path]) -> Path:
    """Enter a temporary path's context, and keep it open until the process exits."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(temporary)


def _suffix(path: Path) -> str:
    return path.suffix if path.suffix[1:].isalnum() and len(path.suffix) < 20 else ""


@contextmanager
def _temporary(path: Path) -> Iterator[None]:
    """Remove abandoned files beside `path`, keep its heartbeat during the block, and then remove it."""
    for other in path.parent.glob(f"*{PREFIX}-*"):
        with suppress(OSError):
            if owner_of(other) and other.lstat().st_uid == os.getuid() and is_abandoned(other):
                _remove(other)
    try:
        with heartbeat(path):
            yield
    finally:
        with suppress(OSError):
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.readlink().with_name(path.name).unlink(missing_ok=True)
    elif path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
