"""Finding earlier and live runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from spotcheck.errors import SpotcheckError
from spotcheck.store import home, lease
from spotcheck.store.runfile import SUFFIX, open_file
from spotcheck.store.state import read_state

if TYPE_CHECKING:
    from spotcheck.api.run import Run


@dataclass(frozen=True)
class RunSummary:
    path: Path
    name: str
    state: str  # running, finished, stopped, abandoned (its runner vanished) or unreadable
    created: float
    bytes: int
    data: str = ""
    target: tuple[str, ...] = ()
    metric: str = ""
    winner: str | None = None
    score: float | None = None
    host: str | None = None  # of a runner on another machine


def list_runs() -> list[RunSummary]:
    """The newest first."""
    return sorted(map(_summarize, home.run_paths()), key=lambda run: run.created, reverse=True)


def find_run(reference: str | Path) -> Path:
    """A run's file by path, by name, or `last`."""
    runs = list_runs() if reference == "last" else []
    return runs[0].path if runs else home.find_run(str(reference))


def open_run(reference: str | Path) -> "Run":
    from spotcheck.api.run import Run

    path = find_run(reference)
    with open_file(path):
        return Run(path)


def _summarize(link: Path) -> RunSummary:
    path, name, status = link.resolve(), link.name.removesuffix(SUFFIX), link.stat()
    try:
        with open_file(path) as file, file.transaction(writing=False):
            about, winner = file.get("about"), file.get("winner", {})
            state, owner = read_state(file), lease.read_lease(file)
    except SpotcheckError:
        return RunSummary(path, name, "unreadable", status.st_mtime, status.st_size)
    return RunSummary(
        path,
        name,
        "abandoned" if state == "stopped" and owner else state,
        about["created"],
        status.st_size,
        about["data"],
        tuple(about["target"]),
        about["metric"],
        winner.get("name"),
        winner.get("score"),
        owner.host if owner and not owner.is_local else None,
    )
