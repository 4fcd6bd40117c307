"""Which one process may write to a run file. It uses no file lock, since those often fail on NFS.

A lease is a file in a folder beside the run. A process adds its own, and holds it if it then sees no other.
"""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from spotcheck.errors import SpotcheckError
from spotcheck.system.owner import heartbeat, is_abandoned, last_heartbeat, owned_name, owner_of

RUNNER, EDITOR = "runner", "editor"  # an editor is a viewer that makes one change
REQUEST = "request"
FOLDER_SUFFIX = "-live"
NO_FOLDER = (errno.ENOENT, errno.ESTALE, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EACCES)


@dataclass(frozen=True)
class Holder:
    pid: int
    host: str
    is_runner: bool = True
    waiting: str = ""  # for what, if it cannot write

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    def why_wait(self, path: Path) -> str:
        return self.waiting or f"Waiting for spotcheck ({self}), which is working on {path}."


class RunInUse(SpotcheckError):
    def __init__(self, holder: Holder) -> None:
        super().__init__(f"This run is already running ({holder}). Attach to it.")
        self.holder = holder


class Lease:
    def __init__(self, file: Path) -> None:
        self.file, self.host = file, socket.gethostname()

    @property
    def is_held(self) -> bool:
        """False once another process has taken this one for dead."""
        try:
            os.utime(self.file)
        except OSError:
            return False
        return True

    def note(self, waiting: str = "") -> None:
        with suppress(OSError), self.file.open("r+", encoding="utf-8", errors="replace") as text:
            text.write(f"{self.host}\n{waiting}")
            text.truncate()

    def hand_over(self, pid: int) -> Path:
        self.file = self.file.rename(self.file.with_name(owned_name(RUNNER, pid)))
        return self.file

    def release(self) -> None:
        with suppress(OSError):
            self.file.unlink()
            self.file.parent.rmdir()

    def drop_requests(self) -> None:
        """They were for one runner. A sender who still waits for an answer sends its own again."""
        for request in self.file.parent.glob(f"{REQUEST}-*"):
            request.unlink(missing_ok=True)


def live_folder(path: Path) -> Path:
    return Path(os.path.realpath(path) + FOLDER_SUFFIX)


def files_beside(path: Path, *kinds: str) -> list[Path]:
    try:
        return sorted(
            file for file in live_folder(path).iterdir() if file.name.startswith(kinds) and owner_of(file)
        )
    except OSError as error:
        if error.errno not in NO_FOLDER:
            raise
        return []


def read_holder(path: Path) -> Holder | None:
    while True:
        with suppress(FileNotFoundError):  # released or handed over since it was listed
            return next(filter(None, map(_holder, files_beside(path, RUNNER, EDITOR))), None)


@contextmanager
def take_lease(path: Path) -> Iterator[Lease]:
    """Raises RunInUse. A lease that is handed over outlasts the block, unless that fails."""
    if holder := read_holder(path):
        raise RunInUse(holder)
    own = _add_file(path)
    lease = Lease(own)
    try:
        lease.note()
        now = last_heartbeat(own)  # by the file server's clock, as the others' heartbeats are
        while others := [file for file in files_beside(path, RUNNER, EDITOR) if file != own]:
            with suppress(FileNotFoundError):
                if holder := _holder(others[0], now):
                    raise RunInUse(holder)
                others[0].unlink()
        lease.drop_requests()
        with heartbeat(own):
            yield lease
    except BaseException:
        lease.release()
        raise
    if lease.file == own:
        lease.release()


def share_as_run(file: Path, path: Path, also: int = 0) -> None:
    """Whoever may read or write the run may do the same here, whatever the umask."""
    with suppress(OSError):
        file.chmod((path.stat().st_mode & 0o666 if path.exists() else 0) | 0o600 | also)


def _add_file(path: Path) -> Path:
    """Anyone may see who has a run."""
    file = live_folder(path) / owned_name(EDITOR)
    while True:
        with suppress(FileExistsError):
            file.parent.mkdir()
            share_as_run(file.parent, path, 0o755)
        try:
            file.touch(exist_ok=False)
            share_as_run(file, path, 0o644)
            return file
        except FileNotFoundError:  # the last holder has just removed the folder
            if file.parent.is_symlink():
                raise


def _holder(file: Path, now: float | None = None) -> Holder | None:
    owner = owner_of(file)
    assert owner is not None
    is_gone = is_abandoned(file, now)
    host, _, waiting = file.read_text("utf-8", "replace").partition("\n")
    return None if is_gone else Holder(owner.pid, host, file.name.startswith(RUNNER), waiting)
