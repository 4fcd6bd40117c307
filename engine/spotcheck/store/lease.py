"""Who owns a run. Only the owner writes results."""

import socket
import time
from dataclasses import dataclass
from typing import Literal

import psutil

from spotcheck.serialization import dump, load, stored
from spotcheck.store.runfile import RunFile

# Generous, since the clocks of two hosts differ.
LEASE_TIMEOUT_SECONDS = 60


@stored("host pid born heartbeat")
@dataclass(frozen=True)
class Lease:
    host: str
    pid: int
    born: float  # seconds after boot; tells the runner from a later process with its pid
    heartbeat: float

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def is_live(self) -> bool:
        if not self.is_local:
            return time.time() - self.heartbeat < LEASE_TIMEOUT_SECONDS
        try:
            process = psutil.Process(self.pid)
            return abs(_birth(process) - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


def _birth(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def read_lease(file: RunFile) -> Lease | None:
    lease = file.get("lease")
    return load(Lease, lease) if lease else None


def live_lease(file: RunFile) -> Lease | None:
    lease = read_lease(file)
    return lease if lease and lease.is_live else None


def grant(file: RunFile, pid: int) -> None:
    file.set("lease", dump(Lease(socket.gethostname(), pid, _birth(psutil.Process(pid)), time.time())))


def is_held_by(file: RunFile, pid: int) -> bool:
    lease = read_lease(file)
    return lease is not None and lease.pid == pid and lease.is_local


def renew(file: RunFile, pid: int) -> bool:
    """False if the run has passed to another runner."""
    if not is_held_by(file, pid):
        return False
    file.set("lease", file.get("lease") | {"heartbeat": time.time()})
    return True


def release(file: RunFile) -> None:
    file.set("lease", None)


def read_state(file: RunFile) -> Literal["running", "stopped", "finished"]:
    if live_lease(file):
        return "running"
    steps = file.db.execute("SELECT 1 FROM steps WHERE NOT finished").fetchall()
    requests = file.db.execute("SELECT 1 FROM requests WHERE kind NOT IN ('stop', 'cancel')").fetchall()
    return "stopped" if steps or requests else "finished"
