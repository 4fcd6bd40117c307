"""Something that a check noticed."""

from dataclasses import dataclass

from spotcheck.serialization import stored


@stored("code columns headline seen done undo")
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
