"""Something that a check noticed."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    code: str
    columns: tuple[str, ...]
    headline: str  # fits one line under the board: "2 columns set aside: PassengerId, Name"
    seen: str
    done: str
    undo: str = ""

    @property
    def message(self) -> str:
        return " ".join(part for part in (self.seen, self.done, self.undo) if part)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Finding":
        nested: dict[str, Any] = {"columns": tuple(stored["columns"])}
        return cls(**stored | nested)
