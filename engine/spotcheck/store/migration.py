"""Migration of run files and saved models' cards from earlier formats to the present one."""

import hashlib
import json
import os
from typing import Any

import pandas as pd

from spotcheck.catalog.library import library_versions
from spotcheck.catalog.recipe import Recipe
from spotcheck.data.values import merge_spellings, resolve_names
from spotcheck.options import Options
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.plan import Plan
from spotcheck.planning.roles import ColumnRoles
from spotcheck.planning.structure import with_column_codes
from spotcheck.resampling.resampling import Resampling
from spotcheck.resampling.schemes import named_column
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.parsing.labels import match_labels
from spotcheck.runtime.parsing.numbers import normal_unit
from spotcheck.serialization import load
from spotcheck.store.arrays import read_array
from spotcheck.store.models import environment, write_model
from spotcheck.store.plans import read_plan, write_resampling
from spotcheck.store.results import FINAL, nested_key
from spotcheck.store.runfile import FORMAT_VERSION, MODELS_TABLE, RunFile
from spotcheck.store.table import read_dataset, write_column
from spotcheck.tasks.forecasting import Forecasting
from spotcheck.tasks.registry import TASKS

Json = dict[str, Any]


def migrate_run(file: RunFile) -> None:
    """Bring a run file to the present format. A file on disk must be in a transaction."""
    if file.version == 1:
        _migrate_format_1(file)
    if (plan := file.get("plan"))["schema"].get("forecast"):  # forecasting was a kind of regression
        file.set("plan", plan | {"task": Forecasting.name})
    file.db.execute("DELETE FROM meta WHERE key = 'verdict:max_error'")  # it was based on a mean over folds
    file.db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _migrate_format_1(file: RunFile) -> None:
    options, plan = file.get("options"), file.get("plan")
    if options["no_shuffle"] and options["holdout"]:  # format 1 drew the holdout at random all the same
        options["shuffle_holdout"], about = True, file.get("about")
        file.set("about", about | {"command": about["command"] + " --shuffle-holdout"})
    file.set("options", options)
    file.set("plan", plan | {"schema": upgrade_schema(plan["schema"], options["na"])})
    _migrate_table(file, options)
    migrated_plan = read_plan(file)
    _migrate_resampling(file, migrated_plan, load(Options, options))
    _migrate_searches(file, migrated_plan.scheme.count)
    _migrate_models(file)
    for number, result in file.db.execute("SELECT id, result FROM steps WHERE kind = 'stack'").fetchall():
        if problem := (json.loads(result or "null") or {}).get("problem"):
            failure = json.dumps({"failure": problem})
            file.db.execute("UPDATE steps SET result = ? WHERE id = ?", (failure, number))


def _migrate_table(file: RunFile, options: Json) -> None:
    """Merge the spellings of each label, and make the paths absolute. Format 1 kept both as typed."""
    about = file.get("dataset")
    about["styles"] = file.get("plan")["schema"]["styles"]
    about["paths"] = [os.path.abspath(os.path.expanduser(options[n])) for n in ("data", "test") if options[n]]
    about["has_header"] = "no header" not in about["reading"]
    file.set("dataset", about)
    categorical = file.db.execute("SELECT position, name FROM columns WHERE levels NOTNULL").fetchall()
    for position, name in categorical:
        labels = parse(Cells.of(read_dataset(file, [name]).frame[name]), Style(na_is_label=True), "text")
        write_column(file, position, name, pd.Series(merge_spellings(name, labels)[0]))


def _migrate_resampling(file: RunFile, plan: Plan, options: Options) -> None:
    """Rebuild the rule of the splits, which format 1 kept only in the options, findings and a sentence."""
    columns = {column.name: column for column in plan.schema.columns}
    detected = [finding.columns[0] for finding in plan.findings if finding.code == "repeated-subjects"]
    named, fold_column = (
        name and resolve_names([name], list(columns), plan.data_name)[0]
        for name in (named_column(options.group), options.fold_column)
    )
    time, group = next(iter(plan.schema.named("time")), None), named or next(iter(detected), None)
    grouped = bool(named if time else plan.scheme.question)
    # A run with the splits of an earlier one had their rule written down.
    time, group, grouped = file.get("dataset").get("outline") or (time, group, grouped)
    rule = Resampling(
        plan.scheme.kind,
        plan.seed,
        shuffle=not options.no_shuffle,
        stratify=not options.no_stratify or plan.scheme.kind == "stratified",
        gap=options.gap or 0,
        test_size=options.test_size or Resampling.test_size,
        leave_out=options.leave_out or (2 if plan.scheme.kind == "leave-p-out" else 1),
        time=time,
        group=group,
        grouped=grouped,
        fold_column=fold_column,
        group_ids=None if time else read_array(file, "units"),
    )
    frame = read_dataset(file, [name for name in (time, group, fold_column) if name]).frame
    file.db.execute("DELETE FROM arrays WHERE name IN ('groups', 'steps') OR name LIKE 'outline %'")
    file.db.execute("UPDATE arrays SET name = 'unlabelled' WHERE name = 'untargeted'")
    table = AuditedTable(frame, columns, ColumnRoles(), frozenset(), plan.schema.styles)
    write_resampling(file, with_column_codes(rule, table))


def _migrate_searches(file: RunFile, folds: int) -> None:
    """Re-key the outer folds of nested searches. Format 1's digest of a recipe included every default."""
    for (entry,) in file.db.execute("SELECT entry FROM candidates").fetchall():
        if (recipe := json.loads(entry)["recipe"])["search"]:
            keys = (load(Recipe, recipe).key, json.dumps(recipe, sort_keys=True))
            new_key, old_key = (nested_key(key, folds, True) for key in keys)
            file.db.execute("UPDATE meta SET key = ? WHERE key = ?", (new_key, old_key))


def _migrate_models(file: RunFile) -> None:
    """Re-key the cached models. Format 1 fitted them in steps, and keyed them by recipe and libraries."""
    has_models = file.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'models'").fetchall()
    models = file.db.execute("SELECT key, model FROM models ORDER BY id").fetchall() if has_models else []
    file.db.execute("DROP TABLE IF EXISTS models")
    file.db.execute(MODELS_TABLE)
    for table in ("steps", "requests"):
        file.db.execute(f"DELETE FROM {table} WHERE kind = 'refit'")
    by_digest = {}
    for versions in (file.get("versions"), library_versions()) if models else ():
        for candidate, entry in file.db.execute("SELECT id, entry FROM candidates").fetchall():
            text = f"{json.dumps(json.loads(entry)['recipe'], sort_keys=True)} {versions} []"
            by_digest[hashlib.sha256(text.encode()).hexdigest()] = candidate, environment(versions, {})
    for key, model in models:
        if key in by_digest:  # any other was fitted with libraries that are not here, and was of no use
            write_model(file, by_digest[key][0], FINAL, model, by_digest[key][1])


def upgrade_schema(schema: Json, markers: list[str]) -> Json:
    """Bring a schema of format 1 to the present format.

    Format 1 gave each column's style as one string: a date format, or a decimal mark and any unit.
    """
    sources = [source for item in schema.get("derived", ()) for source in item["sources"]]
    na_is_label = {
        item.get("source", item["name"]) for item in (*schema["inputs"], *sources) if item["na_is_level"]
    }
    na_is_label |= {name for name, labels in schema["labels"].items() if "NA" in labels}
    styles = {
        column["name"]: {"markers": markers, "na_is_label": column["name"] in na_is_label}
        | _upgrade_style(column)
        for column in schema["columns"]
    }
    dates = {column["name"] for column in schema["columns"] if column["stored"] == "date"}
    default_parts = {"category": "date", "number": "days"}
    inputs = [
        item | {"part": default_parts.get(item["kind"], "")}
        if item["source"] in dates and not item["part"]
        else item
        for item in schema["inputs"]
    ]
    return schema | {"styles": styles, "inputs": inputs}


def _upgrade_style(column: Json) -> Json:
    style = column["style"]
    if style.startswith((".", ",")):
        unit = normal_unit(style[1:])
        return {"decimal": style[0], "unit": unit, "factors": {"": 1, "%": 0.01, unit: 1}}
    if "date" not in (column["stored"], column["kind"]):
        return {}
    default_format = "%Y" if column["stored"] == "number" else "ISO8601"
    return {"date_format": style or default_format, "local_clock": False}


def upgrade_card(card: Json, version: int) -> Json:
    """Bring the card of a saved model of an earlier format to the present one."""
    card = _upgrade_format_1_card(card) if version == 1 else card
    plain, *variant = (
        task for task in TASKS.values() if task.public_name == card["task"] and not task.extends
    )
    sizes = [len(labels) for labels in card["classes"].values()]
    has_many_classes = bool(sizes) if plain.has_several_targets else max(sizes, default=0) > 2
    task = variant[0] if variant and has_many_classes else plain
    name = Forecasting.name if card["schema"].get("forecast") else task.name
    return card | {"task_name": name, "where": (card.get("reference") or {}).get("where")}


def _upgrade_format_1_card(card: Json) -> Json:
    """Upgrade a format 1 card, whose `form` described any output but one column of classes or numbers."""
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
