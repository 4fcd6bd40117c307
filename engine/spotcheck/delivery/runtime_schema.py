"""A model's card in the form that the runtime, and so every export, reads."""

import re
from typing import Any

from spotcheck.catalog.recipe import BASELINES
from spotcheck.data.derive import check_derivations
from spotcheck.data.schema import Schema
from spotcheck.delivery.card import ModelCard
from spotcheck.runtime.cells import MAX_EXACT_INTEGER, Style
from spotcheck.runtime.numbers import number_text
from spotcheck.runtime.outputs import Scaling
from spotcheck.serialization import dump

USED_BY_APPLY_SCHEMA = (
    *("name", "kind", "source", "part", "cased", "blank", "offset", "scale", "intercept", "terms"),
)
USED_TO_DERIVE = ("name", "expression", "sources", "gives")
NUMERIC_LABEL = re.compile(r"[-+]?(0|[1-9][0-9]*)(\.[0-9]+)?")


def runtime_schema(card: ModelCard) -> dict[str, Any]:
    """For a `TableModel`. A card may come from someone's file, so its expressions are checked again."""
    schema = card.schema
    check_derivations(schema.replayed)
    types = _types(card)
    output: dict[str, Any] = {
        "kind": card.output,
        "targets": [_target(card, name) for name in card.targets],
    }
    extras = {"tags": list(schema.tags), "separator": schema.separator, "unlabelled": card.unlabelled}
    extras["threshold"] = dump(card.threshold)
    weight = {name: column_facts(card, name, "number") for name in schema.named("weight")}
    return (
        {
            "output": output | {key: value for key, value in extras.items() if value},
            "columns": {
                name: column_facts(card, name, types.get(name, "text"))
                for name in dict.fromkeys([*schema.needed, *schema.read])
            },
            "derived": [{key: item[key] for key in USED_TO_DERIVE} for item in dump(schema.replayed)],
            "inputs": [
                {
                    key: item[key]
                    for key in USED_BY_APPLY_SCHEMA
                    if item[key] and (key, item[key]) != ("scale", 1)
                }
                for item in dump(schema.inputs)
            ],
            "weight": weight,
            "weight_scale": schema.weight_scale,
        }
        | _inner_splits(card)
        | _forecast(card)
    )


def _forecast(card: ModelCard) -> dict[str, Any]:
    if card.schema.forecast is None:
        return {}
    baseline = card.recipe["family"] if card.recipe["family"] in BASELINES else None
    return {"forecast": dump(card.schema.forecast), "baseline": baseline, "history": card.history}


def _inner_splits(card: ModelCard) -> dict[str, Any]:
    """What a new fit needs to cut them as the run did."""
    rule = card.resampling
    if not (rule and card.has_inner_splits):
        return {}
    roles = {"time": rule.time, "group": rule.grouped and rule.group, "fold": rule.fold_column}
    columns = {role: stored_column_facts(card, name) for role, name in roles.items() if name}
    return {
        "splits": columns | {"copies": rule.grouped and not rule.group, "gap": rule.gap, "seed": rule.seed}
    }


def stored_column_facts(card: ModelCard, name: str) -> dict[str, Any]:
    """A column that no input need be made of, with what training saw of it."""
    column = next(column for column in card.schema.columns if column.name == name)
    return {name: column_facts(card, name, "date" if column.kind == "date" else column.stored)}


def column_facts(card: ModelCard, name: str, cell_type: str) -> dict[str, Any]:
    """What training saw of a column."""
    style, plain = dump(card.schema.styles.get(name, Style())), dump(Style())
    own = {key: value for key, value in style.items() if value != plain[key]}
    span = list(card.spans[name]) if name in card.spans and cell_type != "text" else None
    facts = {"type": cell_type, "style": own, "span": span, "labels": card.levels.get(name)}
    facts["blank_to_pandas"] = card.blank_to_pandas.get(name)
    return {key: value for key, value in facts.items() if value}


def _types(card: ModelCard) -> dict[str, str]:
    """The columns that an input or an expression takes as numbers or dates."""
    uses = [
        (i.source, "date" if i.part else "number") for i in card.schema.inputs if i.part or i.kind == "number"
    ]
    if card.schema.forecast:
        uses += [use for use in card.schema.forecast.types.items() if use[1] != "text"]
    for source in (source for item in card.schema.replayed for source in item.sources):
        if source.type != "VARCHAR":
            uses.append((source.name, "date" if source.type in ("DATE", "TIMESTAMP") else "number"))
    return dict(sorted(uses, key=lambda use: use[1] == "date"))


def _target(card: ModelCard, name: str) -> dict[str, Any]:
    is_text = name in card.classes or card.output == "tags"
    target = {"name": name, "column": column_facts(card, name, "text" if is_text else "number")}
    if labels := card.classes.get(name):
        return target | {"labels": list(labels), "values": typed_labels(labels, card.schema, name)}
    return target | {"scaling": dump(card.schema.scaling.get(name, Scaling()))}


def typed_labels(labels: tuple[str, ...], schema: Schema, target: str) -> list[Any]:
    """The labels as pandas would read them from the training file, unless it would merge some."""
    if set(labels) == {"False", "True"}:
        return [label == "True" for label in labels]
    if next(column.stored for column in schema.columns if column.name == target) != "number":
        every = schema.labels.get(target, labels)
        are_numbers = all(map(NUMERIC_LABEL.fullmatch, every)) and len(set(map(float, every))) == len(every)
        # Text such as 1 and 2 was declared to be text, while 1.0 and +1 were kept for their spelling.
        if (
            not are_numbers
            or all(number_text(float(label)) == label for label in every)
            or max(map(len, every)) > 15
        ):
            return list(labels)
    numbers = [float(label) for label in labels]
    are_whole = all(number.is_integer() and abs(number) <= MAX_EXACT_INTEGER for number in numbers)
    return [int(number) for number in numbers] if are_whole else numbers
