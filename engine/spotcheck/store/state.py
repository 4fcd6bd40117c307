"""Whether a run is going, was cut short, or is whole."""

from typing import Literal

from spotcheck.store import agenda, lease
from spotcheck.store.runfile import RunFile


def read_state(file: RunFile) -> Literal["running", "stopped", "finished"]:
    if lease.live_lease(file):
        return "running"
    return "stopped" if agenda.has_work(file) else "finished"
