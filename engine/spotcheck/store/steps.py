"""Storing a run's steps: the work that its runner is to do, and the result of each."""

import json
from dataclasses import dataclass
from typing import Any

from spotcheck.serialization import KEYS, dump, load
from spotcheck.store.runfile import RunFile
from spotcheck.store.specs import StepSpec

STEP_KINDS: dict[str, Any] = {c.kind: c for c in KEYS if issubclass(c, StepSpec) and "kind" in vars(c)}


@dataclass(frozen=True)
class Step:
    """One piece of a run's work. If it was cut short, it is finished with neither result nor failure."""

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
    for number, kind, text, finished, outcome in file.query(query, (only_unfinished,)):
        spec, stored = load(STEP_KINDS[kind], json.loads(text)), json.loads(outcome or "null")
        failure = stored.get("failure") if isinstance(stored, dict) else None
        result = None if stored is None or failure else load(spec.gives, stored)
        steps.append(Step(number, spec, bool(finished), result, failure))
    return steps


def unfinished_steps(file: RunFile) -> list[Step]:
    return read_steps(file, only_unfinished=True)
