"""What viewers ask of a run. While a runner has the run file, they leave their requests beside it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from spotcheck.serialization import dump, load, stored
from spotcheck.store.lease import REQUEST, RunInUse, files_beside, live_folder, share_as_run
from spotcheck.store.opening import edit_file, open_file
from spotcheck.store.results import count_test_set_use
from spotcheck.store.runfile import RunFile, explained
from spotcheck.store.specs import StepSpec
from spotcheck.store.steps import STEP_KINDS
from spotcheck.store.waiting import Waiting
from spotcheck.store.writer import Writer
from spotcheck.system.owner import owned_name

MAX_ANSWERS_KEPT = 100


@stored("")
@dataclass(frozen=True)
class Stop:
    kind: ClassVar[str] = "stop"


@stored("")
@dataclass(frozen=True)
class Detach:
    """The runner is to outlive the command that started it."""

    kind: ClassVar[str] = "detach"


@stored("names")
@dataclass(frozen=True)
class Skip:
    kind: ClassVar[str] = "skip"
    names: tuple[str, ...]


@stored("token")
@dataclass(frozen=True)
class Cancel:
    kind: ClassVar[str] = "cancel"
    token: str


@stored("values")
@dataclass(frozen=True)
class SetValues:
    kind: ClassVar[str] = "set"
    values: dict[str, Any]

    def apply(self, file: RunFile) -> None:
        for key, value in self.values.items():
            file.set(key, value)


@stored("occasion")
@dataclass(frozen=True)
class CountTestSetUse:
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
    with send_or_edit(path, [edit]) as file:
        if file:
            edit.apply(file)


@contextmanager
def send_or_edit(path: Path, requests: Sequence[Request]) -> Iterator[Writer | None]:
    """Gives None once a live runner has taken the requests. With no runner, gives the file to edit."""
    waiting, posted = Waiting(), live_folder(path) / owned_name(REQUEST)
    with ExitStack() as stack:
        try:
            while (file := _edit_unless_live(path, stack, waiting)) is None:
                with open_file(path) as view:
                    if _is_answered(view, posted):
                        break
                if not posted.exists():
                    post(path, requests, posted)
        finally:
            with suppress(OSError):
                posted.unlink()
        yield None if file is None or _is_answered(file, posted) else file


def post(path: Path, requests: Sequence[Request], posted: Path | None = None) -> None:
    """For the present runner alone, which may end without having seen them."""
    posted = posted or live_folder(path) / owned_name(REQUEST)
    with explained(path), suppress(FileNotFoundError):
        posted.touch(0o600)
        share_as_run(posted, path)
        posted.write_text(json.dumps([[request.kind, dump(request)] for request in requests]))


def read_posted(path: Path) -> dict[Path, list[Request]]:
    """In the order of posting. Someone who may not write to the run may ask nothing of it."""
    found, run = [], path.stat()
    for posted in files_beside(path, REQUEST):
        with suppress(OSError, json.JSONDecodeError):  # withdrawn, or not yet whole
            status = posted.lstat()
            if status.st_uid in (0, os.getuid(), run.st_uid) or run.st_mode & 0o022:
                requests = [load(KINDS[kind], spec) for kind, spec in json.loads(posted.read_text())]
                found.append((status.st_mtime_ns, posted, requests))
    return {posted: requests for _, posted, requests in sorted(found)}


def add_request(file: RunFile, request: Request) -> None:
    """For the next runner."""
    file.db.execute("INSERT INTO requests VALUES (NULL, ?, ?)", (request.kind, json.dumps(dump(request))))


def take_requests(file: RunFile, posted: dict[Path, list[Request]]) -> list[Request]:
    """Call inside a transaction. Each is taken once, even if a kill leaves its file behind."""
    # Format 1 kept stops here too, which were for an earlier runner.
    rows = file.query("SELECT kind, spec FROM requests WHERE kind != 'stop' ORDER BY id")
    file.db.execute("DELETE FROM requests")
    if new := [each for each in posted if not _is_answered(file, each)]:
        file.set("answered", [*file.get("answered", []), *(each.name for each in new)][-MAX_ANSWERS_KEPT:])
    saved = [load(KINDS[kind], json.loads(spec)) for kind, spec in rows]
    return [*saved, *(request for each in new for request in posted[each])]


def _edit_unless_live(path: Path, stack: ExitStack, waiting: Waiting) -> Writer | None:
    try:
        return stack.enter_context(edit_file(path))
    except RunInUse as in_use:
        holder = in_use.holder
    waiting.pause(lambda: holder.why_wait(path))
    return None


def _is_answered(file: RunFile, posted: Path) -> bool:
    return posted.name in file.get("answered", [])
