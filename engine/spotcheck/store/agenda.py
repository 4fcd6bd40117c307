"""What the runner is to do: the run's steps, and the requests that viewers leave for it."""

import json
from dataclasses import dataclass
from typing import Any

from spotcheck.store.runfile import RunFile


@dataclass(frozen=True)
class Step:
    id: int
    kind: str
    spec: dict[str, Any]
    finished: bool = False
    result: Any = None


@dataclass(frozen=True)
class Request:
    id: int
    kind: str
    spec: dict[str, Any]


def add_step(file: RunFile, kind: str, spec: dict[str, Any]) -> int:
    query = "INSERT INTO steps (kind, spec) VALUES (?, ?)"
    return file.db.execute(query, (kind, json.dumps(spec))).lastrowid or 0


def finish_step(file: RunFile, step: Step, result: Any) -> None:
    file.db.execute("UPDATE steps SET finished = 1, result = ? WHERE id = ?", (json.dumps(result), step.id))


def amend_unfinished(file: RunFile, changes: dict[str, Any]) -> None:
    for step in unfinished_steps(file):
        file.db.execute("UPDATE steps SET spec = ? WHERE id = ?", (json.dumps(step.spec | changes), step.id))


def read_steps(file: RunFile) -> list[Step]:
    rows = file.db.execute("SELECT id, kind, spec, finished, result FROM steps ORDER BY id").fetchall()
    return [
        Step(number, kind, json.loads(spec), bool(finished), json.loads(result or "null"))
        for number, kind, spec, finished, result in rows
    ]


def unfinished_steps(file: RunFile) -> list[Step]:
    rows = file.db.execute("SELECT id, kind, spec FROM steps WHERE NOT finished ORDER BY id").fetchall()
    return [Step(number, kind, json.loads(spec)) for number, kind, spec in rows]


def has_steps_left(file: RunFile) -> bool:
    return bool(file.db.execute("SELECT 1 FROM steps WHERE NOT finished LIMIT 1").fetchall())


def add_request(file: RunFile, kind: str, spec: dict[str, Any]) -> None:
    file.db.execute("INSERT INTO requests (kind, spec) VALUES (?, ?)", (kind, json.dumps(spec)))


def read_requests(file: RunFile) -> list[Request]:
    rows = file.db.execute("SELECT id, kind, spec FROM requests ORDER BY id").fetchall()
    return [Request(number, kind, json.loads(spec)) for number, kind, spec in rows]


def remove_request(file: RunFile, request: Request) -> None:
    file.db.execute("DELETE FROM requests WHERE id = ?", (request.id,))


def has_work(file: RunFile) -> bool:
    return has_steps_left(file) or any(
        request.kind not in ("stop", "cancel") for request in read_requests(file)
    )
