"""Leases, which let one process at a time write to a run file without file locks, which often fail on NFS.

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
MISSING_FOLDER_ERRNOS = (errno.ENOENT, errno.ESTALE, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EACCES)


@dataclass(frozen=True)
class Holder:
    """The process that holds a run's lease."""

    pid: int
    host: str
    is_runner: bool = True
    waiting: str = ""  # what it is waiting for, if it cannot write

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    def why_wait(self, path: Path) -> str:
        """Return the message for a process that must wait for this holder."""
        return self.waiting or f"Waiting for spotcheck ({self}), which is working on {path}."


class RunInUse(SpotcheckError):
    """Raised when another process holds a run's lease."""

    def __init__(self, holder: Holder) -> None:
        super().__init__(f"This run is already running ({holder}). Attach to it.")
        self.holder = holder


class Lease:
    """This process's right to write to a run file."""

    def __init__(self, file: Path) -> None:
        self.file, self.host = file, socket.gethostname()

    @property
    def is_held(self) -> bool:
        """Whether the lease is still ours. Another process removes it if it takes this one for dead.

        Checking also renews the heartbeat.
        """
        try:
            os.utime(self.file)
        except OSError:
            return False
        return True

    def note(self, waiting: str = "") -> None:
        """Write this host's name and what it is waiting for into the lease, for other processes to show."""
        with suppress(OSError), self.file.open("r+", encoding="utf-8", errors="replace") as text:
            text.write(f"{self.host}\n{waiting}")
            text.truncate()

    def hand_over(self, pid: int) -> Path:
        """Transfer the lease to the runner with this process id, and return its new path."""
        self.file = self.file.rename(self.file.with_name(owned_name(RUNNER, pid)))
        return self.file

    def release(self) -> None:
        with suppress(OSError):
            self.file.unlink()
            self.file.parent.rmdir()

    def drop_requests(self) -> None:
        """Delete the requests posted for one runner. A sender that is still waiting posts its own again."""
        for request in self.file.parent.glob(f"{REQUEST}-*"):
            request.unlink(missing_ok=True)


def live_folder(path: Path) -> Path:
    """Return the folder beside a run that holds its leases and posted requests."""
    return Path(os.path.realpath(path) + FOLDER_SUFFIX)


def live_files(path: Path, *kinds: str) -> list[Path]:
    """Return the lease or request files of these kinds in a run's live folder."""
    try:
        return sorted(
            file for file in live_folder(path).iterdir() if file.name.startswith(kinds) and owner_of(file)
        )
    except OSError as error:
        if error.errno not in MISSING_FOLDER_ERRNOS:
            raise
        return []


def read_holder(path: Path) -> Holder | None:
    """Return the live process that holds a run's lease, or None."""
    while True:
        with suppress(FileNotFoundError):  # released or handed over since it was listed
            return next(filter(None, map(_live_holder, live_files(path, RUNNER, EDITOR))), None)


@contextmanager
def take_lease(path: Path) -> Iterator[Lease]:
    """Hold a run's lease during the block, or raise RunInUse.

    A lease that is handed over outlasts the block, unless the block raises.
    """
    if holder := read_holder(path):
        raise RunInUse(holder)
    own_file = _create_lease_file(path)
    lease = Lease(own_file)
    try:
        lease.note()
        now = last_heartbeat(own_file)  # by the file server's clock, as the others' heartbeats are
        while others := [file for file in live_files(path, RUNNER, EDITOR) if file != own_file]:
            with suppress(FileNotFoundError):
                if holder := _live_holder(others[0], now):
                    raise RunInUse(holder)
                others[0].unlink()
        lease.drop_requests()
        with heartbeat(own_file):
            yield lease
    except BaseException:
        lease.release()
        raise
    if lease.file == own_file:
        lease.release()


def copy_run_permissions(file: Path, path: Path, extra_mode: int = 0) -> None:
    """Give a file the run's read and write permissions and `extra_mode`, whatever the umask."""
    with suppress(OSError):
        file.chmod((path.stat().st_mode & 0o666 if path.exists() else 0) | 0o600 | extra_mode)


def _create_lease_file(path: Path) -> Path:
    """Create this process's lease file, readable by all so that anyone can see who holds the run."""
    file = live_folder(path) / owned_name(EDITOR)
    while True:
        with suppress(FileExistsError):
            file.parent.mkdir()
            copy_run_permissions(file.parent, path, 0o755)
        try:
            file.touch(exist_ok=False)
            copy_run_permissions(file, path, 0o644)
            return file
        except FileNotFoundError:  # the last holder has just removed the folder
            if file.parent.is_symlink():
                raise


def _live_holder(file: Path, now: float | None = None) -> Holder | None:
    """Return the holder that a lease file names, or None if it has abandoned the lease."""
    owner = owner_of(file)
    assert owner is not None
    is_gone = is_abandoned(file, now)
    host, _, waiting = file.read_text("utf-8", "replace").partition("\n")
    return None if is_gone else Holder(owner.pid, host, file.name.startswith(RUNNER), waiting)
