"""What each column is and what it is for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from spotcheck.errors import SpotcheckError

Kind = Literal["number", "category", "text", "date", "identifier", "constant"]
Role = Literal["feature", "target", "ignored", "group", "time", "fold"]
SourceType = Literal["BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"]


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
class Source:
    """A column as an expression saw it in training. `style`, `digits` and `na_is_level` are as in Input."""

    name: str
    type: SourceType
    style: str = ""
    digits: int = 0
    na_is_level: bool = False
    labels: tuple[str, ...] = ()  # of a category: the spellings that stand for all the others

    def __post_init__(self) -> None:
        if self.type not in get_args(SourceType):  # it is read from files, and written into a query
            raise SpotcheckError(f"This file is damaged: {self.type!r} is no type of a column.")


@dataclass(frozen=True)
class Derived:
    """One --derive, or with no name the --where."""

    name: str
    expression: str
    sources: tuple[Source, ...]
    gives: str  # "number", "days" (an interval), "date" or "text"
    gaps: int = 0  # training rows with no value
    error: str = ""  # of the first training row that failed

    @property
    def definition(self) -> tuple[str, str]:
        return self.name, self.expression

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Derived":
        nested: dict[str, Any] = {
            "sources": tuple(Source(**s | {"labels": tuple(s.get("labels", ()))}) for s in stored["sources"])
        }
        return cls(**stored | nested)


def ancestry(names: Iterable[str], derived: Sequence[Derived]) -> set[str]:
    """These columns and all that they are made of."""
    found = set(names)
    for item in reversed(derived):
        if item.name in found:
            found.update(source.name for source in item.sources)
    return found


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    inputs: tuple[Input, ...] = ()
    # For each class target, its labels in code order. Of two classes, the positive one is code 1.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # where the one target holds tags, such as a;b
    separator: str = ""
    derived: tuple[Derived, ...] = ()
    where: str = ""  # the condition that the training rows met

    def named(self, role: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.role == role)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.source for item in self.inputs))

    @property
    def replayed(self) -> tuple[Derived, ...]:
        """The derivations that a prediction needs."""
        needed = ancestry(self.features, self.derived)
        return tuple(item for item in self.derived if item.name in needed)

    def of_file(self) -> "Schema":
        """What a new table must bring: in place of the derived features, their sources."""
        made = {item.name for item in self.derived}
        inputs = [item for item in self.inputs if item.source not in made]
        inputs += [
            Input(source.name, "text", source.name, na_is_level=source.na_is_level)
            for item in self.replayed
            for source in item.sources
            if source.name not in made
        ]
        return Schema(tuple(c for c in self.columns if c.name not in made), tuple(inputs), self.labels)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        return cls(
            tuple(Column(**column) for column in stored["columns"]),
            tuple(Input(**item) for item in stored["inputs"]),
            {name: tuple(labels) for name, labels in stored["labels"].items()},
            tuple(stored.get("tags", ())),
            stored.get("separator", ""),
            tuple(map(Derived.from_json, stored.get("derived", ()))),
            stored.get("where", ""),
        )
