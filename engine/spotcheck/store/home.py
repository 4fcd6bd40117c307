"""The runs folder: naming, finding, listing, renaming and deleting runs."""

import itertools
import os
import re
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.store.lease import RunInUse, live_folder, read_holder
from spotcheck.store.opening import (
    edit_unmigrated,
    open_unmigrated,
    open_writer,
    refuse_existing,
    remove_journals,
    reserve,
    wait_for_lease,
)
from spotcheck.store.runfile import SUFFIX, explained
from spotcheck.store.state import read_state
from spotcheck.store.writer import Locked

MAX_NAME_LENGTH = 100
SUMMARY_TIMEOUT_SECONDS = 2


def runs_folder() -> Path:
    return Path(os.environ.get("SPOTCHECK_HOME") or platformdirs.user_data_dir("spotcheck")).expanduser()


def run_paths() -> list[Path]:
    """Return the run files in the runs folder, including links to runs saved elsewhere with --out."""
    return sorted(path for path in runs_folder().glob(f"*{SUFFIX}") if path.is_file())


def path_for_name(name: str) -> Path:
    if not re.fullmatch(rf"\w[\w .,+=@()-]{{0,{MAX_NAME_LENGTH - 1}}}", name) or name == "last":
        raise SpotcheckError(
            f"{name!r} cannot name a run. Use letters, digits, spaces, dots and dashes, but not 'last'."
        )
    return runs_folder() / f"{name}{SUFFIX}"


def unused_name(data_name: str) -> str:
    """Return the first free name for a run on this table, such as `iris-2`."""
    stem = re.sub(r"\W+", "-", data_name.removeprefix("sample:").split(".")[0]).strip("-")[:60] or "run"
    names = (f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if not _is_taken(path_for_name(name)))


def _is_taken(path: Path) -> bool:
    return os.path.lexists(path) or read_holder(path) is not None


def make_runs_folder() -> None:
    try:
        runs_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SpotcheckError(
            f"Cannot make the runs folder {runs_folder()}: {error.strerror}. "
            "Set SPOTCHECK_HOME to a folder that you can write in, or give --out."
        ) from error


def find_run(reference: str) -> Path:
    """Return the path of a run that is given by name, by path, or as `last`."""
    if reference == "last" and (runs := list_runs()):
        return runs[0].path
    paths = run_paths()
    by_name = {path.name.removesuffix(SUFFIX): path for path in paths}
    if reference in by_name:
        return by_name[reference].resolve()
    given = Path(os.path.expanduser(reference))
    if os.path.exists(given) or os.sep in reference or reference.endswith(SUFFIX):
        return Path(os.path.realpath(given))
    if not paths:
        raise SpotcheckError(f"There are no runs in {runs_folder()} yet. Start one with: spotcheck run DATA")
    raise unknown_name("run", reference, by_name)


def links_to(path: Path) -> list[Path]:
    return [link for link in run_paths() if link.is_symlink() and link.resolve() == path.resolve()]


@dataclass(frozen=True)
class RunSummary:
    """One entry of the list of runs."""

    path: Path
    name: str
    state: str  # running, finished, stopped, abandoned (its runner vanished), locked or unreadable
    created: float
    bytes: int
    data: str = ""
    target: tuple[str, ...] = ()
    metric: str = ""
    winner: str | None = None
    score: float | None = None
    host: str | None = None  # of a runner on another machine
    winner_title: str | None = None

    @property
    def why_not_resume(self) -> str | None:
        is_resumable = self.state in ("stopped", "abandoned")
        return None if is_resumable else f"This run is {self.state}, so there is nothing to resume."

    @property
    def why_not_delete(self) -> str | None:
        return "This run is still running. Open it and stop it first." if self.state == "running" else None


def list_runs() -> list[RunSummary]:
    """Return a summary of every run, newest first."""
    runs = []
    for link in run_paths():
        with suppress(FileNotFoundError):  # deleted meanwhile
            runs.append(_summarize(link))
    return sorted(runs, key=lambda run: run.created, reverse=True)


def _summarize(link: Path) -> RunSummary:
    path, name, stat = link.resolve(), link.name.removesuffix(SUFFIX), link.stat()
    try:
        with open_unmigrated(path, SUMMARY_TIMEOUT_SECONDS) as file:
            state, about, winner, lease = file.at_once(
                lambda: (read_state(file), file.get("about"), file.get("winner", {}), file.get("lease"))
            )
        return RunSummary(
            path,
            name,
            "abandoned" if state == "stopped" and lease else state,
            float(about["created"]),
            stat.st_size,
            about["data"],
            tuple(about["target"]),
            about["metric"],
            winner.get("name"),
            winner.get("score"),
            lease["host"] if lease and lease["host"] != socket.gethostname() else None,
            winner.get("title") or winner.get("name"),
        )
    except Exception as error:  # whatever is wrong with one run, the others are listed
        problem = "locked" if isinstance(error, Locked) else "unreadable"
        return RunSummary(path, name, problem, stat.st_mtime, stat.st_size)


def rename_run(path: Path, name: str) -> Path:
    """Rename a run, and return its path.

    A run in the runs folder moves with its name. One saved elsewhere stays, and its link moves.
    """
    from spotcheck.store.requests import SetValues, apply_edit  # loads NumPy, which a list does not need

    target = path_for_name(name)
    with open_unmigrated(path) as file:
        about = file.get("about")
    if about["name"] == name and target.resolve() == path.resolve():
        return path
    refuse_existing(target)
    renaming = SetValues({"about": about | {"name": name}})
    if path.resolve().parent == runs_folder().resolve():
        _refuse_live(path, "renamed")
        with reserve(target), wait_for_lease(path) as lease:
            with open_writer(path, lease) as writer, writer.transaction():
                renaming.apply(writer)
            return path.rename(target.absolute())
    try:
        with edit_unmigrated(path) as writer:  # a new name is no reason to migrate it
            renaming.apply(writer)
    except RunInUse:
        apply_edit(path, renaming)
    old_links = links_to(path)
    make_runs_folder()
    with explained(target):
        target.symlink_to(path.resolve())
        for link in old_links:
            link.unlink()
    return path


def delete_run(path: Path) -> None:
    """Delete a run and its links. An unreadable file is deleted only if it is among the listed runs."""
    if path.resolve() not in [listed.resolve() for listed in run_paths()]:
        with open_unmigrated(path):
            pass
    _refuse_live(path, "deleted")
    try:  # take no lease, since a full disk may have no room for one
        for file in (path, *links_to(path)):
            file.unlink(missing_ok=True)
        remove_journals(path)
    except OSError as error:
        raise SpotcheckError(f"Cannot delete {path}: {error.strerror}.") from error
    shutil.rmtree(live_folder(path), ignore_errors=True)


def _refuse_live(path: Path, verb: str) -> None:
    if read_holder(path) or _summarize(path).state == "running":
        raise SpotcheckError(f"A run cannot be {verb} while it is running. Stop it first, or let it finish.")
