"""Where runs live, and what they are called."""

import itertools
import os
import re
from pathlib import Path

import platformdirs

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.store.runfile import SUFFIX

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
    """A run by name or by path."""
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
