"""What format 1 stored, as the present format has it. Its files are never rewritten; they are read this way.

Format 1 gave each column's style as one string: a date format, or a decimal mark and any unit.
"""

from typing import Any

from spotcheck.runtime.labels import match_labels
from spotcheck.runtime.numbers import normal_unit

Json = dict[str, Any]


def upgrade_schema(schema: Json, markers: list[str]) -> Json:
    sources = [source for item in schema.get("derived", ()) for source in item["sources"]]
    na_is_label = {
        item.get("source", item["name"]) for item in (*schema["inputs"], *sources) if item["na_is_level"]
    }
    na_is_label |= {name for name, labels in schema["labels"].items() if "NA" in labels}
    styles = {
        column["name"]: {"markers": markers, "na_is_label": column["name"] in na_is_label} | _style(column)
        for column in schema["columns"]
    }
    dates = {column["name"] for column in schema["columns"] if column["stored"] == "date"}
    whole = {"category": "date", "number": "days"}
    inputs = [
        item | {"part": whole.get(item["kind"], "")} if item["source"] in dates and not item["part"] else item
        for item in schema["inputs"]
    ]
    return schema | {"styles": styles, "inputs": inputs}


def _style(column: Json) -> Json:
    style = column["style"]
    if style.startswith((".", ",")):
        return {
            "decimal": style[0],
            "unit": (unit := normal_unit(style[1:])),
            "factors": {"": 1, "%": 0.01, unit: 1},
        }
    if "date" not in (column["stored"], column["kind"]):
        return {}
    return {
        "date_format": style or ("%Y" if column["stored"] == "number" else "ISO8601"),
        "local_clock": False,
    }


def upgrade_card(card: Json) -> Json:
    """Its `form` described any output other than one column of classes or numbers."""
    schema, form = upgrade_schema(card["schema"], card["na"]), card["form"]
    classes = {card["target"]: card["labels"]} if card["labels"] else {}
    targets = [column["input"]["source"] for column in form["columns"]] if form else [card["target"]]
    for name, column in zip(targets, form["columns"] if form else (), strict=False):
        if column["labels"]:
            classes[name] = match_labels([str(label) for label in column["labels"]], schema["labels"][name])
    return card | {
        "schema": schema,
        "output": form["kind"] if form else "column",
        "targets": targets,
        "classes": classes,
    }
