"""Files that belong to a process. Their names identify it, so no lock is needed to tell if it is alive."""

import hashlib
import os
import re
import secrets
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

HEARTBEAT_SECONDS = 1.0
MAX_SECONDS_WITHOUT_HEARTBEAT = 60
NAME = re.compile(r"-([0-9a-f]{8})-(\d+)-(\d+)-[0-9a-f]{6}(\.\w+)?$")


class Owner(NamedTuple):
    """The process that a file belongs to."""

    machine: str
    pid: int
    born: float  # its start in seconds after boot, which tells it from a later process with the same id

    @property
    def is_local(self) -> bool:
        return self.machine == this_machine()

    @property
    def is_running(self) -> bool:
        """The process's liveness, which is meaningful only for an owner on this machine."""
        try:
            process = psutil.Process(self.pid)
            return abs(_start_time(process) - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


@cache
def this_machine() -> str:
    """Return an id that is the same for processes that can see each other.

    The host name would not do: it can change, and containers share one.
    """
    try:
        identity = Path("/proc/sys/kernel/random/boot_id").read_text() + os.readlink("/proc/self/ns/pid")
    except OSError:  # not Linux
        identity = f"{uuid.getnode()} {psutil.boot_time()}"
    return hashlib.sha256(f"{identity} {os.getuid()}".encode()).hexdigest()[:8]


def owned_name(kind: str, pid: int | None = None) -> str:
    """Return a unique file name that identifies a process, by default this one."""
    process = psutil.Process(pid)
    return f"{kind}-{this_machine()}-{process.pid}-{_start_time(process):.0f}-{secrets.token_hex(3)}"


def owner_of(path: Path) -> Owner | None:
    """Parse the owner from a file's name, or return None if it names none."""
    match = NAME.search(path.name)
    return Owner(match[1], int(match[2]), int(match[3])) if match else None


def is_abandoned(path: Path, now: float | None = None) -> bool:
    """Return whether a file's owner has ended. For an owner on another machine, its heartbeat decides."""
    if (owner := owner_of(path)) and owner.is_local:
        return not owner.is_running
    try:
        return (now or time.time()) - last_heartbeat(path) > MAX_SECONDS_WITHOUT_HEARTBEAT
    except FileNotFoundError:
        return True


def last_heartbeat(path: Path) -> float:
    """Return a file's modification time."""
    descriptor = os.open(path, os.O_RDONLY)  # on NFS, only opening a file gets past the cache
    try:
        return os.fstat(descriptor).st_mtime
    finally:
        os.close(descriptor)


@contextmanager
def heartbeat(path: Path) -> Iterator[None]:
    """Touch a file at regular intervals while the block runs."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _start_time(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()
