"""What each column is and what it is for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from spotcheck.errors import SpotcheckError
from spotcheck.serialization import stored

Kind = Literal["number", "category", "text", "date", "identifier", "constant"]
Role = Literal["feature", "target", "ignored", "group", "time", "fold"]
SourceType = Literal["BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"]


@stored("name kind role missing distinct reason stored style")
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


@stored("name kind source levels gaps part style digits na_is_level")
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


@stored("name type style digits na_is_level labels")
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


@stored("name expression sources gives gaps error")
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


def ancestry(names: Iterable[str], derived: Sequence[Derived]) -> set[str]:
    """These columns and all that they are made of."""
    found = set(names)
    for item in reversed(derived):
        if item.name in found:
            found.update(source.name for source in item.sources)
    return found


@stored("columns inputs labels tags separator derived where")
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
