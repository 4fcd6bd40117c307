"""The conversion of a model's card to the schema that the runtime, and so every export, reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from spotcheck.data.derive import check_derivations
from spotcheck.data.schema import Schema, typed_labels
from spotcheck.delivery.card import ModelCard
from spotcheck.runtime.features.derive import Derive, Derived, Filter, ancestry
from spotcheck.runtime.parsing.cells import Style
from spotcheck.runtime.parsing.new_table import ColumnSchema
from spotcheck.runtime.schema import NamedColumn, SplitRule, TableSchema
from spotcheck.runtime.targets import (
    ClustersOutput,
    OutliersOutput,
    Output,
    Scaling,
    TagsOutput,
    TargetColumn,
)

CONDITION = "(where)"  # the name of the filter's column
OUTPUTS = {"outliers": OutliersOutput, "clusters": ClustersOutput}


def table_schema(card: ModelCard, types: Mapping[str, str] = {}) -> TableSchema:
    """Return the schema of a card's `TableModel`. `types` are those of any columns that no input reads."""
    schema = card.schema
    uses = [(i.source, "date" if i.part else "number") for i in schema.inputs if i.part or i.kind == "number"]
    columns = _columns(card, [*schema.needed, *schema.read], [*uses, *types.items()], schema.replayed)
    return TableSchema(
        Derive(columns, _checked(schema.replayed)),
        schema.inputs,
        _output(card),
        table_filter(card),
        next(((name, _column(card, name, "number")) for name in schema.named("weight")), None),
        schema.weight_scale,
        _split_rule(card),
        card.joins,
        array_width(schema),
    )


def array_width(schema: Schema) -> int:
    """Return the number of columns that are named as those of an array are."""
    names = {column.name for column in schema.columns if column.role != "target"}
    return next(at for at in count() if f"x{at}" not in names)


def table_filter(card: ModelCard) -> Filter | None:
    """Return the filter that selects the rows meeting the run's --where, or None if it had none."""
    if card.where is None:
        return None
    every = (*card.schema.derived, replace(card.where, name=CONDITION))
    needed = ancestry([CONDITION], every)
    derived = [item for item in every if item.name in needed]
    names = [column.name for column in card.schema.columns if column.name in needed]
    return Filter(_columns(card, names, [], derived), _checked(derived))


def _checked(derived: Sequence[Derived]) -> tuple[Derived, ...]:
    """Check expressions again, since a card may come from anyone, and drop errors that could quote a cell."""
    check_derivations(derived)
    return tuple(replace(item, missing=0, error="") for item in derived)


def _columns(
    card: ModelCard, names: Iterable[str], uses: list[tuple[str, str]], derived: Sequence[Derived]
) -> dict[str, ColumnSchema]:
    """Describe columns as text, unless `uses` or an expression takes them as numbers or dates."""
    for source in (source for item in derived for source in item.sources if source.type != "VARCHAR"):
        uses = [*uses, (source.name, "date" if source.type in ("DATE", "TIMESTAMP") else "number")]
    types = dict(sorted(uses, key=lambda use: ("text", "number", "date").index(use[1])))
    return {name: _column(card, name, types.get(name, "text")) for name in names}


def _column(card: ModelCard, name: str, cell_type: Any) -> ColumnSchema:
    return ColumnSchema(
        cell_type,
        card.schema.styles.get(name, Style()),
        None if cell_type == "text" else card.spans.get(name),
        tuple(card.levels.get(name, ())) or None,
        card.blank_to_pandas.get(name, ""),
    )


def stored_column(card: ModelCard, name: str) -> NamedColumn:
    """Return the name and schema of a column that need not be an input, such as the time or the group."""
    column = next(column for column in card.schema.columns if column.name == name)
    return name, _column(card, name, "date" if column.kind == "date" else column.stored)


def _split_rule(card: ModelCard) -> SplitRule:
    rule = card.resampling
    if not (rule and card.has_inner_splits):
        return SplitRule()
    roles = {"time": rule.time, "group": rule.group if rule.grouped else None, "fold": rule.fold_column}
    columns = {role: stored_column(card, name) for role, name in roles.items() if name}
    return SplitRule(columns, rule.grouped and not rule.group, rule.gap, rule.seed)


def _output(card: ModelCard) -> Output:
    targets = tuple(_target(card, name) for name in card.targets)
    if card.schema.tags:
        return TagsOutput(targets, tags=card.schema.tags, separator=card.schema.separator)
    return OUTPUTS.get(card.output, Output)(targets, card.threshold, card.unlabelled)


def _target(card: ModelCard, name: str) -> TargetColumn:
    column = _column(card, name, "text" if name in card.classes or card.schema.tags else "number")
    if labels := card.classes.get(name):
        return TargetColumn(name, column, labels, tuple(typed_labels(labels, card.schema, name)))
    return TargetColumn(name, column, scaling=card.schema.scaling.get(name, Scaling()))
