"""What the runner is to do: the run's steps, and the requests that viewers leave for it."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from spotcheck.serialization import KEYS, dump, load, stored
from spotcheck.store.runfile import RunFile
from spotcheck.store.specs import StepSpec


@stored("")
@dataclass(frozen=True)
class Stop:
    kind: ClassVar[str] = "stop"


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


Request = Stop | Skip | Cancel | StepSpec
KINDS: dict[str, Any] = {vars(c)["kind"]: c for c in KEYS if issubclass(c, Request) and "kind" in vars(c)}


@dataclass(frozen=True)
class Step:
    """One that was cut short is finished with neither a result nor a failure."""

    id: int
    spec: StepSpec
    finished: bool = False
    result: Any = None  # of the type that its spec gives
    failure: str | None = None


def add_step(file: RunFile, spec: StepSpec) -> int:
    query = "INSERT INTO steps (kind, spec) VALUES (?, ?)"
    return file.db.execute(query, (spec.kind, json.dumps(dump(spec)))).lastrowid or 0


def write_step(file: RunFile, step: Step) -> None:
    result = {"failure": step.failure} if step.failure else dump(step.result)
    row = (json.dumps(dump(step.spec)), step.finished, json.dumps(result), step.id)
    file.db.execute("UPDATE steps SET spec = ?, finished = ?, result = ? WHERE id = ?", row)


def read_steps(file: RunFile, only_unfinished: bool = False) -> list[Step]:
    query = "SELECT id, kind, spec, finished, result FROM steps WHERE NOT (finished AND ?) ORDER BY id"
    steps = []
    for number, kind, text, finished, outcome in file.db.execute(query, (only_unfinished,)).fetchall():
        spec, stored = load(KINDS[kind], json.loads(text)), json.loads(outcome or "null")
        failure = stored.get("failure") if isinstance(stored, dict) else None
        result = None if stored is None or failure else load(spec.gives, stored)
        steps.append(Step(number, spec, bool(finished), result, failure))
    return steps


def unfinished_steps(file: RunFile) -> list[Step]:
    return read_steps(file, only_unfinished=True)


def add_request(file: RunFile, request: Request) -> None:
    file.db.execute("INSERT INTO requests VALUES (NULL, ?, ?)", (request.kind, json.dumps(dump(request))))


def forget_requests(file: RunFile, kind: type[Request]) -> None:
    file.db.execute("DELETE FROM requests WHERE kind = ?", (kind.kind,))


def has_requests(file: RunFile) -> bool:
    return bool(file.db.execute("SELECT 1 FROM requests LIMIT 1").fetchall())


def take_requests(file: RunFile) -> list[Request]:
    """Call inside a transaction."""
    rows = file.db.execute("SELECT kind, spec FROM requests ORDER BY id").fetchall()
    file.db.execute("DELETE FROM requests")
    return [load(KINDS[kind], json.loads(spec)) for kind, spec in rows]
