"""Whether a run is going, stopped or finished."""

import socket
import time
from typing import Literal

from spotcheck.errors import SpotcheckError
from spotcheck.store.lease import Holder, read_holder
from spotcheck.store.runfile import RunFile
from spotcheck.system.owner import MAX_SECONDS_WITHOUT_HEARTBEAT, Owner, this_machine


def read_state(file: RunFile) -> Literal["running", "stopped", "finished"]:
    if live_runner(file):
        return "running"
    if not has_work(file):
        return "finished"
    return "running" if live_runner(file) else "stopped"  # one may have started with that very work


def has_work(file: RunFile) -> bool:
    steps = "SELECT 1 FROM steps WHERE NOT finished"
    return bool(file.query(f"{steps} UNION SELECT 1 FROM requests WHERE kind NOT IN ('stop', 'cancel')"))


def live_runner(file: RunFile) -> Holder | None:
    holder = read_holder(file.path)
    return holder if holder and holder.is_runner else _format_1_runner(file)


def refuse_format_1_runner(file: RunFile) -> None:
    if runner := _format_1_runner(file):
        raise SpotcheckError(
            f"An earlier version of spotcheck is working on {file.path} ({runner}). "
            "Let it finish, or stop it with that version."
        )


def _format_1_runner(file: RunFile) -> Holder | None:
    """The runners of format 1 keep their lease and heartbeat inside the file."""
    lease = file.get("lease") or {}
    if "heartbeat" not in lease:
        return None
    holder = Holder(lease["pid"], lease["host"])
    if holder.host == socket.gethostname():
        return holder if Owner(this_machine(), holder.pid, lease["born"]).is_running else None
    return holder if time.time() - lease["heartbeat"] < MAX_SECONDS_WITHOUT_HEARTBEAT else None
