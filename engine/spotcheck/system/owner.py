"""Files that belong to a process. Their names say to which, so no file lock is needed to tell if it lives."""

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
    machine: str
    pid: int
    born: float  # seconds after boot, which tell it from a later process with its id

    @property
    def is_local(self) -> bool:
        return self.machine == this_machine()

    @property
    def is_running(self) -> bool:
        """On this machine."""
        try:
            process = psutil.Process(self.pid)
            return abs(_birth(process) - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


@cache
def this_machine() -> str:
    """The same for processes that can see each other. A host's name can change, and containers share one."""
    try:
        place = Path("/proc/sys/kernel/random/boot_id").read_text() + os.readlink("/proc/self/ns/pid")
    except OSError:  # not Linux
        place = f"{uuid.getnode()} {psutil.boot_time()}"
    return hashlib.sha256(f"{place} {os.getuid()}".encode()).hexdigest()[:8]


def owned_name(kind: str, pid: int | None = None) -> str:
    process = psutil.Process(pid)
    return f"{kind}-{this_machine()}-{process.pid}-{_birth(process):.0f}-{secrets.token_hex(3)}"


def owner_of(path: Path) -> Owner | None:
    found = NAME.search(path.name)
    return Owner(found[1], int(found[2]), int(found[3])) if found else None


def is_abandoned(path: Path, now: float | None = None) -> bool:
    """An owner on another machine is judged by its heartbeat."""
    if (owner := owner_of(path)) and owner.is_local:
        return not owner.is_running
    try:
        return (now or time.time()) - last_heartbeat(path) > MAX_SECONDS_WITHOUT_HEARTBEAT
    except FileNotFoundError:
        return True


def last_heartbeat(path: Path) -> float:
    descriptor = os.open(path, os.O_RDONLY)  # on NFS, only opening a file gets past the cache
    try:
        return os.fstat(descriptor).st_mtime
    finally:
        os.close(descriptor)


@contextmanager
def heartbeat(path: Path) -> Iterator[None]:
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


def _birth(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()
