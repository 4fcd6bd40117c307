"""The type and role of each column, and the keys under which they are stored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from spotcheck.runtime.features.derive import Derived, ExpressionSource, ancestry
from spotcheck.runtime.features.history import Forecast
from spotcheck.runtime.features.regular import Regularization
from spotcheck.runtime.features.timeline import Timeline
from spotcheck.runtime.inputs import Input
from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER, Style
from spotcheck.runtime.parsing.changes import Change
from spotcheck.runtime.parsing.new_table import ColumnSchema
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.runtime.parsing.units import Span
from spotcheck.runtime.related.aggregate import Feature
from spotcheck.runtime.related.join import Join
from spotcheck.runtime.targets import Scaling, Scalings
from spotcheck.runtime.time_steps import TimeStep
from spotcheck.serialization import stored

NUMERIC_LABEL = re.compile(r"[-+]?(0|[1-9][0-9]*)(\.[0-9]+)?")

Kind = Literal["number", "category", "text", "date", "identifier", "constant"]
Role = Literal[
    "feature", "target", "ignored", "group", "time", "fold", "weight", "exposure", "series", "lagged"
]

stored(
    "markers na_is_label decimal unit currency factors negative_brackets sentinels date_format first_year "
    "local_clock timezone lacks_utc reads_truth value_labels"
)(Style)
stored("offset scale low high")(Scaling)
stored("unit size start clock day slots")(TimeStep)
stored("time step series seasons clock")(Timeline)
stored("combine margins absent_is_zero closed_weekdays is_wide")(Regularization)
stored(
    "timeline target horizon types known following lagged calendar origins made "
    "gap has_methods has_zeros effects holidays rules"
)(Forecast)
stored(
    "name kind source levels part cased blank by_characters offset scale intercept terms "
    "length direction is_exposure is_verbatim",
    gaps="missing",
)(Input)
stored("name type digits labels")(ExpressionSource)
stored("name expression sources gives error", gaps="missing")(Derived)
stored("low high small")(Span)
stored("type style span blank_to_pandas")(ColumnSchema)
stored("name statistic column window level tiebreak")(Feature)
stored(
    "name table keys own_columns columns is_lookup is_own_past time cutoff date unit in_utc by_day "
    "features matched recent shortest_window history undated near_misses"
)(Join)
stored("kind column written read_as total rows")(Change)


@stored("name kind role missing distinct reason stored has_words")
@dataclass(frozen=True)
class Column:
    """The type, role and counts of one column."""

    name: str
    kind: Kind
    role: Role
    missing: int
    distinct: int
    reason: str = ""  # why it is not a feature
    stored: str = ""  # how the Dataset holds it, whatever its kind: "number", "date" or "text"
    has_words: bool = False  # a category that is read as text too


@stored("columns inputs labels tags separator derived where styles scaling weight_scale forecast joins")
@dataclass(frozen=True)
class Schema:
    """A run's columns, and how the inputs and targets of its models are made from them."""

    columns: tuple[Column, ...]
    inputs: tuple[Input, ...] = ()
    # For each class target, its labels in code order. Of two classes, the positive one is code 1.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # set if the single target holds tags, such as a;b
    separator: str = ""
    derived: tuple[Derived, ...] = ()
    where: str = ""  # the condition that the training rows met
    styles: dict[str, Style] = field(default_factory=dict)  # how the file wrote each column, if not plainly
    scaling: dict[str, Scaling] = field(default_factory=dict)  # for each numeric target that needs scaling
    weight_scale: float = 1.0  # the divisor of the row weights
    forecast: Forecast | None = None
    joins: tuple[Join, ...] = ()

    def named(self, role: Role) -> tuple[str, ...]:
        """Return the names of the columns that have this role."""
        return tuple(column.name for column in self.columns if column.role == role)

    def scalings(self, targets: Sequence[str]) -> Scalings:
        return Scalings([self.scaling.get(name, Scaling()) for name in targets])

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.source for item in self.inputs))

    @property
    def read(self) -> tuple[str, ...]:
        """The user's columns from which the inputs are made."""
        return tuple(self.forecast.types) if self.forecast else self.features

    @property
    def added(self) -> Sequence[str]:
        """The columns that the plan has added to the table."""
        return self.forecast.made if self.forecast else ()

    @property
    def own_lags(self) -> list[str]:
        """The added columns that are computed from the target and the time."""
        return self.forecast.target_and_time_columns if self.forecast else []

    @property
    def replayed(self) -> tuple[Derived, ...]:
        """The derivations that a prediction needs."""
        needed = ancestry(self.read, self.derived)
        return tuple(item for item in self.derived if item.name in needed)

    @property
    def joined(self) -> tuple[str, ...]:
        """The columns that related tables have added."""
        return tuple(each.name for join in self.joins for each in join.features)

    def used_joins(self, where: Derived | None) -> tuple[Join, ...]:
        """Return the joins that a model and its filter need, each with only the columns that they use."""
        named = [column.name for column in self.columns if column.role != "ignored"]
        named += [source.name for source in where.sources] if where else []
        needed, joins = ancestry(named, self.derived), list[Join]()
        for join in reversed(self.joins):
            if features := tuple(each for each in join.features if each.name in needed):
                read = {join.time, *(theirs for _, theirs in join.keys)}.union(
                    *(each.sources for each in features)
                )
                columns = {name: column for name, column in join.columns.items() if name in read}
                joins.insert(0, replace(join, features=features, columns=columns))
                needed.update(join.own_columns)
        return tuple(joins)

    def features_from(self, join: Join) -> tuple[str, ...]:
        """Return the features that a join gave, and those derived from them."""
        names = {each.name for each in join.features}
        return tuple(name for name in self.features if names & ancestry([name], self.derived))

    @property
    def file_columns(self) -> tuple[str, ...]:
        made = {*(item.name for item in self.derived), *self.added, *self.joined}
        return tuple(column.name for column in self.columns if column.name not in made)

    @property
    def needed(self) -> tuple[str, ...]:
        """The columns that a joined new table must have. A derived feature is replaced by its sources."""
        needed = ancestry(self.read, self.derived)
        return tuple(name for name in (*self.file_columns, *self.joined) if name in needed)


def typed_labels(labels: tuple[str, ...], schema: Schema, target: str) -> list[Any]:
    """Return the labels as pandas would read them from the training file, unless it would merge some."""
    if set(labels) == {"False", "True"}:
        return [label == "True" for label in labels]
    if not any(column.name == target and column.stored == "number" for column in schema.columns):
        all_labels = schema.labels.get(target, labels)
        are_numbers = all(map(NUMERIC_LABEL.fullmatch, all_labels)) and len(
            set(map(float, all_labels))
        ) == len(all_labels)
        # Text such as 1 and 2 was declared to be text, while 1.0 and +1 were kept for their spelling.
        is_plain_text = not are_numbers or all(number_text(float(label)) == label for label in all_labels)
        if is_plain_text or max(map(len, all_labels)) > 15:
            return list(labels)
    numbers = [float(label) for label in labels]
    are_whole = all(number.is_integer() and abs(number) <= MAX_EXACT_INTEGER for number in numbers)
    return [int(number) for number in numbers] if are_whole else numbers
