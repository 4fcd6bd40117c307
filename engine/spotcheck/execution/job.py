"""The unit of work, and the small interface of whatever runs it."""

import traceback
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

import pandas as pd

from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan, Rows

if TYPE_CHECKING:
    from spotcheck.execution.workbench import FoldCache

MAX_REASON_LENGTH = 200


@dataclass(frozen=True, eq=False)
class WorkerData:
    """What every worker gets, once."""

    plan: Plan
    rows: Rows
    inputs: pd.DataFrame  # the Dataset with the Schema applied

    @property
    def input_bytes(self) -> int:
        return int(self.inputs.memory_usage().sum())


class Job(Protocol):
    def run(self, bench: "FoldCache") -> Any:
        """Called in a worker."""


@dataclass(frozen=True)
class Failure:
    cause: Literal["error", "crash", "timeout", "memory"]
    reason: str
    error: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        whole = "".join(traceback.format_exception(error))
        if isinstance(error, MemoryError):
            return cls("memory", "ran out of memory", whole)
        first_line = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        return cls("error", first_line[:MAX_REASON_LENGTH] or type(error).__name__, whole)

    @classmethod
    def timeout(cls, seconds: float) -> "Failure":
        return cls("timeout", f"one fit took over {seconds:g} s; --timeout raises the limit")


class PoolLost(SpotcheckError):
    """No worker can go on. That is no fault of any model, and the run can be resumed."""


class Pool(Protocol):
    @property
    def capacity(self) -> int:
        """How many jobs run at once: at least one. On a cluster it changes as workers come and go."""

    def submit(self, ticket: int, job: Job, timeout: float) -> None: ...

    def collect(self, seconds: float) -> list[tuple[int, Any]]:
        """Wait up to `seconds` for jobs to end. Gives each one's ticket, and its result or a Failure."""

    def cancel(self, ticket: int) -> None:
        """End the job's process. Its ticket is never collected."""

    def close(self) -> None:
        """End every job. May be called twice."""
