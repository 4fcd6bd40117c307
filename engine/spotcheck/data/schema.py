"""What each column is and what it is for."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["number", "category", "text", "date", "identifier", "constant"]
Role = Literal["feature", "target", "ignored", "group", "time", "fold"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    role: Role
    missing: int
    distinct: int
    reason: str = ""  # why it is no feature
    stored: str = ""  # how the Dataset holds it, whatever its kind: "number", "date" or "text"
    style: str = ""  # how the file wrote it: a date format, or a decimal mark and any unit


@dataclass(frozen=True)
class Input:
    """One column of what `apply_schema` returns. A date gives several."""

    name: str
    kind: Literal["number", "category", "text"]
    source: str  # the user's column
    levels: int = 0  # distinct values, for a category
    gaps: bool = False
    part: str = ""  # of a date: "year", "weekday"
    style: str = ""  # the date format or decimal mark of cells that arrive as text
    digits: int = 0  # the width of zero-padded codes, which other readers turn into numbers
    na_is_level: bool = False  # `NA` is Namibia or North America here


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    inputs: tuple[Input, ...] = ()
    # For each class target, its labels in code order. Of two classes, the positive one is code 1.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def named(self, role: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.role == role)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.source for item in self.inputs))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return cls(
            tuple(Column(**column) for column in stored["columns"]),
            tuple(Input(**item) for item in stored["inputs"]),
            {name: tuple(labels) for name, labels in stored["labels"].items()},
        )
