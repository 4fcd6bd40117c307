"""Renaming and deleting runs."""

from pathlib import Path

from spotcheck.api.runs import list_runs
from spotcheck.errors import SpotcheckError
from spotcheck.store import home, lease
from spotcheck.store.runfile import RunFile, move_without_replacing, open_file, refuse_existing


def rename(path: Path, name: str) -> Path:
    """A run in the runs folder moves with its name; one saved elsewhere stays, and its link moves."""
    target = home.path_for_name(name)
    is_at_home = path.resolve().parent == home.runs_folder().resolve()
    with open_file(path) as file:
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
        old_links = home.links_to(path)
        home.make_runs_folder()
        target.symlink_to(path.resolve())
        for link in old_links:
            link.unlink()
    return path


def delete(path: Path) -> None:
    """A file that cannot be read is deleted only if it is among the listed runs."""
    links = home.links_to(path)
    listed = {run.path: run for run in list_runs()}.get(path.resolve())
    if listed is None or listed.state != "unreadable":
        with open_file(path) as file:
            _refuse_live(file, "deleted")
    try:
        for doomed in (path, *links):
            doomed.unlink(missing_ok=True)
    except OSError as error:
        raise SpotcheckError(f"Cannot delete {path}: {error.strerror}.") from error


def _refuse_live(file: RunFile, verb: str) -> None:
    if lease.live_lease(file):
        raise SpotcheckError(f"A run cannot be {verb} while it is going. Stop it first, or let it finish.")
