"""Reading a run's state: running, stopped or finished."""

from typing import Literal

from spotcheck.store.lease import Holder, read_holder
from spotcheck.store.runfile import RunFile


def read_state(file: RunFile) -> Literal["running", "stopped", "finished"]:
    if live_runner(file):
        return "running"
    if not has_work(file):
        return "finished"
    return "running" if live_runner(file) else "stopped"  # a runner may have started meanwhile


def has_work(file: RunFile) -> bool:
    """Return whether a run has unfinished steps, or queued requests that need a runner."""
    steps = "SELECT 1 FROM steps WHERE NOT finished"
    return bool(file.query(f"{steps} UNION SELECT 1 FROM requests WHERE kind NOT IN ('stop', 'cancel')"))


def live_runner(file: RunFile) -> Holder | None:
    holder = read_holder(file.path)
    return holder if holder and holder.is_runner else None
