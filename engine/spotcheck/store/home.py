"""Where runs live: naming, finding, listing, renaming and deleting them."""

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.store import lease
from spotcheck.store.lease import read_state
from spotcheck.store.runfile import SUFFIX, RunFile, move_without_replacing, open_as_saved, refuse_existing

MAX_NAME_LENGTH = 100


def runs_folder() -> Path:
    return Path(os.environ.get("SPOTCHECK_HOME") or platformdirs.user_data_dir("spotcheck")).expanduser()


def run_paths() -> list[Path]:
    """Runs saved elsewhere with --out are linked from the runs folder."""
    return sorted(path for path in runs_folder().glob(f"*{SUFFIX}") if path.is_file())


def path_for_name(name: str) -> Path:
    if not re.fullmatch(rf"\w[\w .,+=@()-]{{0,{MAX_NAME_LENGTH - 1}}}", name) or name == "last":
        raise SpotcheckError(
            f"{name!r} cannot name a run. Use letters, digits, spaces, dots and dashes, but not 'last'."
        )
    return runs_folder() / f"{name}{SUFFIX}"


def unused_name(data_name: str) -> str:
    stem = re.sub(r"\W+", "-", data_name.removeprefix("sample:").split(".")[0]).strip("-")[:60] or "run"
    names = (f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(path_for_name(name)))


def make_runs_folder() -> None:
    try:
        runs_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SpotcheckError(
            f"Cannot make the runs folder {runs_folder()}: {error.strerror}. "
            "Set SPOTCHECK_HOME to a folder that you can write in, or give --out."
        ) from error


def find_run(reference: str) -> Path:
    """A run by name, by path, or `last`."""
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
    return sorted(map(_summarize, run_paths()), key=lambda run: run.created, reverse=True)


def _summarize(link: Path) -> RunSummary:
    path, name, status = link.resolve(), link.name.removesuffix(SUFFIX), link.stat()
    try:
        with open_as_saved(path) as file, file.transaction(writing=False):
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


def rename_run(path: Path, name: str) -> Path:
    """A run in the runs folder moves with its name; one saved elsewhere stays, and its link moves."""
    target = path_for_name(name)
    is_at_home = path.resolve().parent == runs_folder().resolve()
    with open_as_saved(path) as file:
        with file.transaction():
            if file.get("about")["name"] == name and target.resolve() == path.resolve():
                return path
            refuse_existing(target)
            if is_at_home:
                _refuse_live(file, "renamed")
            file.set("about", file.get("about") | {"name": name})
        if is_at_home:
            move_without_replacing(path, target)
            return target.absolute()
        old_links = links_to(path)
        make_runs_folder()
        target.symlink_to(path.resolve())
        for link in old_links:
            link.unlink()
    return path


def delete_run(path: Path) -> None:
    """A file that cannot be read is deleted only if it is among the listed runs."""
    links = links_to(path)
    listed = {run.path: run for run in list_runs()}.get(path.resolve())
    if listed is None or listed.state != "unreadable":
        with open_as_saved(path) as file:
            _refuse_live(file, "deleted")
    try:
        for doomed in (path, *links):
            doomed.unlink(missing_ok=True)
    except OSError as error:
        raise SpotcheckError(f"Cannot delete {path}: {error.strerror}.") from error


def _refuse_live(file: RunFile, verb: str) -> None:
    if lease.live_lease(file):
        raise SpotcheckError(f"A run cannot be {verb} while it is going. Stop it first, or let it finish.")
