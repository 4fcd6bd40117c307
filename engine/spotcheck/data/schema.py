"""What each column is and what it is for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from spotcheck.errors import SpotcheckError
from spotcheck.runtime.cells import Style
from spotcheck.runtime.changes import Change
from spotcheck.runtime.history import Forecast, Timeline
from spotcheck.runtime.outputs import Scaling
from spotcheck.runtime.time_steps import TimeStep
from spotcheck.runtime.units import Span
from spotcheck.serialization import stored

Kind = Literal["number", "category", "text", "date", "identifier", "constant"]
Role = Literal["feature", "target", "ignored", "group", "time", "fold", "weight", "series", "lagged"]
SourceType = Literal["BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"]

stored(
    "markers na_is_label decimal unit currency factors negative_brackets sentinels date_format first_year "
    "local_clock timezone lacks_utc reads_truth value_labels"
)(Style)
stored("offset scale low high")(Scaling)
stored("unit size start clock day")(TimeStep)
stored("time step series seasons clock")(Timeline)
stored("timeline target horizon types known following lagged calendar origins made")(Forecast)
stored("low high small")(Span)
stored("kind column written read_as total rows")(Change)


@stored("name kind role missing distinct reason stored")
@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    role: Role
    missing: int
    distinct: int
    reason: str = ""  # why it is no feature
    stored: str = ""  # how the Dataset holds it, whatever its kind: "number", "date" or "text"


@stored("name kind source levels part cased blank by_characters offset scale intercept terms", gaps="missing")
@dataclass(frozen=True)
class Input:
    """One column of what `apply_schema` returns. A date gives several."""

    name: str
    kind: Literal["number", "category", "text"]
    source: str  # the user's column
    levels: int = 0  # distinct values, for a category
    missing: bool = False
    part: str = ""  # of a date: "year", "weekday"; "date" where the dates themselves are categories
    cased: tuple[str, ...] = ()  # the folded labels whose spellings are different categories, such as `aa`
    blank: str = ""  # the category that a blank cell counts as
    by_characters: bool = False  # text whose script does not set its words apart
    offset: float = 0.0  # a model is given (x - offset) / scale
    scale: float = 1.0
    # A missing value is filled from the inputs that nearly determine this one, each with a weight and median.
    intercept: float = 0.0
    terms: tuple[tuple[str, float, float], ...] = ()


@stored("name type digits labels")
@dataclass(frozen=True)
class ExpressionSource:
    """A column as an expression saw it in training."""

    name: str
    type: SourceType
    digits: int = 0  # the width of zero-padded codes, which other readers turn into numbers
    labels: tuple[str, ...] = ()  # of a category: the spellings that stand for all the others

    def __post_init__(self) -> None:
        if self.type not in get_args(SourceType):  # it is read from files, and written into a query
            raise SpotcheckError(f"This file is damaged: {self.type!r} is no type of a column.")


@stored("name expression sources gives error", gaps="missing")
@dataclass(frozen=True)
class Derived:
    """One --derive, or with no name the --where."""

    name: str
    expression: str
    sources: tuple[ExpressionSource, ...]
    gives: str  # "number", "days" (an interval), "date" or "text"
    missing: int = 0  # training rows with no value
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


@stored("columns inputs labels tags separator derived where styles scaling weight_scale forecast")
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
    styles: dict[str, Style] = field(default_factory=dict)  # how the file wrote each column, if not plainly
    scaling: dict[str, Scaling] = field(default_factory=dict)  # of each numeric target that needs any
    weight_scale: float = 1.0  # by which the row weights are divided
    forecast: Forecast | None = None

    def named(self, role: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.role == role)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.source for item in self.inputs))

    @property
    def read(self) -> tuple[str, ...]:
        """The user's columns from which the inputs are made."""
        return tuple(self.forecast.types) if self.forecast else self.features

    @property
    def replayed(self) -> tuple[Derived, ...]:
        """The derivations that a prediction needs."""
        needed = ancestry(self.read, self.derived)
        return tuple(item for item in self.derived if item.name in needed)

    @property
    def file_columns(self) -> tuple[str, ...]:
        made = {*(item.name for item in self.derived), *(self.forecast.made if self.forecast else ())}
        return tuple(column.name for column in self.columns if column.name not in made)

    @property
    def needed(self) -> tuple[str, ...]:
        """What a new table must bring: in place of the derived features, their sources."""
        needed = ancestry(self.read, self.derived)
        return tuple(name for name in self.file_columns if name in needed)
