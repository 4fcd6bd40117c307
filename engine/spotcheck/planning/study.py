"""A table and the user's choices become a Schema, a task and findings."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from spotcheck.catalog.names import parse_name
from spotcheck.data.apply import inputs_for
from spotcheck.data.change_findings import change_findings
from spotcheck.data.column_findings import schema_findings
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import kept_rows
from spotcheck.data.finding import Finding
from spotcheck.data.kinds import column_findings, describe_columns, parse_kinds
from spotcheck.data.scaling import target_scaling
from spotcheck.data.schema import Column, Schema
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.as_written import table_for_roles
from spotcheck.planning.checks.blanks import with_blanks_as_labels
from spotcheck.planning.checks.collinear import with_fills
from spotcheck.planning.checks.table import Evidence, Table
from spotcheck.planning.codes import CODES
from spotcheck.planning.inherit import inherit
from spotcheck.planning.kept import widened_structure, widened_target
from spotcheck.planning.layout import Layout
from spotcheck.planning.likeliest import likeliest_target
from spotcheck.planning.own_columns import own_findings, refuse_deriving_from, set_makers_aside
from spotcheck.planning.plan import Split
from spotcheck.planning.question import BY_OPTION, read_question
from spotcheck.planning.roles import chosen_role, read_choices, with_role
from spotcheck.planning.structure import Structure, every_row, settle_structure
from spotcheck.planning.target import Target
from spotcheck.tasks.registry import TASKS, asked_task

__all__ = ["Study", "likeliest_target", "study_table"]

FOR_EACH_TARGET = ("target-copy", "suspect-leak")


@dataclass(frozen=True, eq=False)
class Study:
    """Row positions are those of the whole table, also under --where."""

    schema: Schema
    task: str | None
    task_reason: str
    findings: tuple[Finding, ...]
    target: Target | None = field(repr=False)
    structure: Structure = field(repr=False)
    table: Table = field(repr=False)
    dataset: Dataset = field(repr=False)  # with its derived columns
    shown: pd.DataFrame = field(repr=False)  # the rows that --where keeps, indexed by their positions
    inherited: list[Split] | None = field(repr=False)  # the splits of an earlier run


def study_table(dataset: Dataset, options: Options) -> Study:
    if dataset.frame.empty:
        raise SpotcheckError(f"{dataset.name} has no rows.")
    if dataset.test_from is not None:
        dataset = dataset.take(slice(dataset.test_from))
    whole = table_for_roles(dataset, options)
    if whole.kept is None:
        return _study(whole, whole, options)
    kept, rows = kept_rows(whole), len(whole.frame)
    study, at = _study(kept, whole, options), np.flatnonzero(whole.kept[:rows])
    return replace(
        study,
        target=study.target and widened_target(study.target, at, rows),
        structure=widened_structure(study.structure, at, rows),
        table=replace(study.table, frame=whole.frame, _codes={}),
        shown=kept.frame.set_axis(at),
        inherited=study.inherited and [Split(at[split.train], at[split.test]) for split in study.inherited],
    )


def _study(dataset: Dataset, whole: Dataset, options: Options) -> Study:
    choices, kinds = read_choices(dataset, options), parse_kinds(options.kind, dataset)
    for name in choices.targets:
        refuse_deriving_from(name, whole)
    described = describe_columns(dataset, kinds)[0]
    table = Table(
        dataset.frame,
        {column.name: chosen_role(dataset, column, choices) for column in described},
        choices,
        frozenset(column.name for column in described if column.kind == "identifier"),
        dataset.styles,
        [item.name for item in whole.derived],
    )
    target, asked = read_question(dataset.frame, choices.targets, options, kinds), asked_task(options.task)
    task, reason = (target.task, target.reason) if target else (None, "")
    is_resampled = asked is not None and not asked.predicts  # nothing is held out, so nothing can leak
    if asked and is_resampled:
        task, reason = asked.name, reason or BY_OPTION
    makers = set_makers_aside(table, whole)
    fresh = every_row(table) if is_resampled else settle_structure(table, target, options)
    inheritance = inherit(whole, table, None if is_resampled else target, fresh, options)
    structure = inheritance.structure
    _set_subject_aside(table, structure.layout)
    if fresh.layout.subject != structure.layout.subject:
        _set_subject_aside(table, replace(fresh.layout, grouped=False))
    checked = (
        _run_checks(Evidence(table, target, structure.rows, structure.layout, _only_trees(options)))
        if target and not is_resampled
        else []
    )
    # A column that the user left out needs no finding to explain it.
    noticed = [
        column
        for column in table.columns.values()
        if column.role == "target" or not choices.left_out(column.name)
    ]
    schema = _schema(dataset, table, target, structure)
    schema = replace(schema, derived=whole.derived, where=whole.where.expression if whole.where else "")
    in_use = {column.name for column in noticed if column.kind not in ("identifier", "text")}
    findings = (*change_findings(dataset.changes, in_use), *column_findings(dataset, noticed))
    findings += (*structure.layout.findings, *checked, *schema_findings(schema))
    findings += (*own_findings(whole, choices.targets), *filter(None, [makers]), *inheritance.findings)
    return Study(
        schema,
        task,
        reason,
        _gravest_first(findings),
        target,
        structure,
        table,
        whole,
        dataset.frame,
        inheritance.splits,
    )


def _only_trees(options: Options) -> bool:
    with suppress(SpotcheckError):  # a misspelt name is refused when the models are chosen
        named = [parse_name(name).family for name in options.models]
        return bool(named) and not options.preset and all(family.scale_free for family in named)
    return False


def _set_subject_aside(table: Table, layout: Layout) -> None:
    if layout.subject is None or layout.subject in table.choices.keep:
        return
    column = table.columns[layout.subject]
    if layout.grouped:
        table.columns[column.name] = with_role(column, "group")
    elif column.role == "feature":
        table.columns[column.name] = with_role(column, "ignored", "says whom a row is about")


def _run_checks(evidence: Evidence) -> list[Finding]:
    findings, columns, whole = [], evidence.table.columns, evidence.target
    for code in CODES.values():
        if not code.check or code.name in TASKS[whole.task].skipped_checks:
            continue
        for target in whole.parts if whole.parts and code.name in FOR_EACH_TARGET else [whole]:
            if notice := code.load()(replace(evidence, target=target)):
                findings.append(notice.finding)
                columns |= {n: with_role(columns[n], "ignored", notice.reason) for n in notice.set_aside}
    return findings


def _gravest_first(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """The board has room for one headline, and it should be one that changes what the scores mean."""
    grave = (
        *("where-target", "target-copy", "suspect-leak", "outdated-splits", "new-splits", "where"),
        *("time-order", "repeated-subjects", "copied-rows", "derived-target", "derive-failed", "identifier"),
    )
    return tuple(sorted(findings, key=lambda f: grave.index(f.code) if f.code in grave else len(grave)))


def _schema(dataset: Dataset, table: Table, target: Target | None, structure: Structure) -> Schema:
    columns: dict[str, Column] = dict(table.columns)
    inputs = with_fills(inputs_for(dataset, list(columns.values())), table, structure.rows)
    inputs = tuple(with_blanks_as_labels(inputs, dataset.frame, target, structure.rows))
    layout = structure.layout
    if layout.time:  # it still gives its inputs, such as the weekday, unless it has a reason not to
        columns[layout.time] = replace(columns[layout.time], role="time")
    if target and target.separator:
        columns[target.name] = replace(columns[target.name], kind="category")
        tags = tuple(part.name for part in target.parts)
        return Schema(tuple(columns.values()), inputs, {}, tags, target.separator, styles=dataset.styles)
    parts = (target.parts or (target,)) if target else ()
    for part in parts:
        columns[part.name] = replace(columns[part.name], kind="category" if part.labels else "number")
    labels = {part.name: part.labels for part in parts if part.labels}
    scaling = {part.name: target_scaling(part.values[structure.rows]) for part in parts if not part.labels}
    return Schema(tuple(columns.values()), inputs, labels, styles=dataset.styles, scaling=scaling)
