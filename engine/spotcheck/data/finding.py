"""The record of a data warning."""

from dataclasses import dataclass

from spotcheck.serialization import stored


@stored("code columns headline seen done undo")
@dataclass(frozen=True)
class Finding:
    """A data warning: what a check has `seen`, what was `done` about it, and how to `undo` that."""

    code: str
    columns: tuple[str, ...]
    headline: str  # fits one line under the leaderboard: "2 columns set aside: PassengerId, Name"
    seen: str
    done: str
    undo: str = ""

    @property
    def message(self) -> str:
        return " ".join(part for part in (self.seen, self.done, self.undo) if part)
