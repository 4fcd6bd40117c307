"""Requests from viewers to a run. While a runner holds the run file, they are posted as files beside it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from spotcheck.serialization import dump, load, stored
from spotcheck.store.lease import REQUEST, RunInUse, copy_run_permissions, live_files, live_folder
from spotcheck.store.opening import edit_file, open_file
from spotcheck.store.results import count_test_set_use
from spotcheck.store.runfile import RunFile, explained
from spotcheck.store.specs import StepSpec
from spotcheck.store.steps import STEP_KINDS
from spotcheck.store.waiting import Waiting
from spotcheck.store.writer import Writer
from spotcheck.system.owner import owned_name

MAX_ACKNOWLEDGEMENTS = 100


@stored("")
@dataclass(frozen=True)
class Stop:
    """A request that the runner stop."""

    kind: ClassVar[str] = "stop"


@stored("")
@dataclass(frozen=True)
class Detach:
    """A request that the runner outlive the command that started it."""

    kind: ClassVar[str] = "detach"


@stored("names")
@dataclass(frozen=True)
class Skip:
    """A request to skip the named models."""

    kind: ClassVar[str] = "skip"
    names: tuple[str, ...]


@stored("token")
@dataclass(frozen=True)
class Cancel:
    """A request to cancel the step with this token."""

    kind: ClassVar[str] = "cancel"
    token: str


@stored("values")
@dataclass(frozen=True)
class SetValues:
    """A request to set values in the run file's `meta` table."""

    kind: ClassVar[str] = "set"
    values: dict[str, Any]

    def apply(self, file: RunFile) -> None:
        for key, value in self.values.items():
            file.set(key, value)


@stored("occasion")
@dataclass(frozen=True)
class CountTestSetUse:
    """A request to record a use of the test set."""

    kind: ClassVar[str] = "look"
    occasion: str

    def apply(self, file: RunFile) -> None:
        count_test_set_use(file, self.occasion)


Edit = SetValues | CountTestSetUse
Request = Stop | Detach | Skip | Cancel | Edit | StepSpec
KINDS: dict[str, Any] = {
    c.kind: c for c in (Stop, Detach, Skip, Cancel, SetValues, CountTestSetUse)
} | STEP_KINDS


def apply_edit(path: Path, edit: Edit) -> None:
    """Apply an edit to a run file, through its runner if one is live."""
    with send_or_edit(path, [edit]) as file:
        if file:
            edit.apply(file)


@contextmanager
def send_or_edit(path: Path, requests: Sequence[Request]) -> Iterator[Writer | None]:
    """Send requests to a live runner and yield None once it has them. With no runner, yield the file."""
    waiting, posted = Waiting(), live_folder(path) / owned_name(REQUEST)
    with ExitStack() as stack:
        try:
            while (file := _edit_unless_live(path, stack, waiting)) is None:
                with open_file(path) as view:
                    if _is_acknowledged(view, posted):
                        break
                if not posted.exists():
                    post(path, requests, posted)
        finally:
            with suppress(OSError):
                posted.unlink()
        yield None if file is None or _is_acknowledged(file, posted) else file


def post(path: Path, requests: Sequence[Request], posted: Path | None = None) -> None:
    """Post requests for the present runner alone, which may end without having seen them."""
    posted = posted or live_folder(path) / owned_name(REQUEST)
    with explained(path), suppress(FileNotFoundError):
        posted.touch(0o600)
        copy_run_permissions(posted, path)
        posted.write_text(json.dumps([[request.kind, dump(request)] for request in requests]))


def read_posted(path: Path) -> dict[Path, list[Request]]:
    """Return the posted requests by file, oldest first. Ignore users who may not write to the run."""
    found, run_stat = [], path.stat()
    for posted in live_files(path, REQUEST):
        with suppress(OSError, json.JSONDecodeError):  # withdrawn, or not yet whole
            stat = posted.lstat()
            if stat.st_uid in (0, os.getuid(), run_stat.st_uid) or run_stat.st_mode & 0o022:
                requests = [load(KINDS[kind], spec) for kind, spec in json.loads(posted.read_text())]
                found.append((stat.st_mtime_ns, posted, requests))
    return {posted: requests for _, posted, requests in sorted(found)}


def add_request(file: RunFile, request: Request) -> None:
    """Queue a request in the run file, for the next runner."""
    file.db.execute("INSERT INTO requests VALUES (NULL, ?, ?)", (request.kind, json.dumps(dump(request))))


def take_requests(file: RunFile, posted: dict[Path, list[Request]]) -> list[Request]:
    """Return the queued requests and the newly posted ones, and mark them as taken.

    Call it inside a transaction. Each is taken once, even if a kill leaves its file behind.
    """
    # Format 1 kept stops here too, which were for an earlier runner.
    rows = file.query("SELECT kind, spec FROM requests WHERE kind != 'stop' ORDER BY id")
    file.db.execute("DELETE FROM requests")
    if new := [path for path in posted if not _is_acknowledged(file, path)]:
        file.set(
            "answered", [*file.get("answered", []), *(path.name for path in new)][-MAX_ACKNOWLEDGEMENTS:]
        )
    saved = [load(KINDS[kind], json.loads(spec)) for kind, spec in rows]
    return [*saved, *(request for path in new for request in posted[path])]


def _edit_unless_live(path: Path, stack: ExitStack, waiting: Waiting) -> Writer | None:
    try:
        return stack.enter_context(edit_file(path))
    except RunInUse as in_use:
        holder = in_use.holder
    waiting.pause(lambda: holder.why_wait(path))
    return None


def _is_acknowledged(file: RunFile, posted: Path) -> bool:
    return posted.name in file.get("answered", [])
