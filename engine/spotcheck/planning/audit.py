"""A table and the user's choices become a Schema, a task and findings."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.catalog.names import parse_name
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import kept_rows, shape_table, without_derived
from spotcheck.data.finding import Finding
from spotcheck.data.findings import change_findings, column_findings, encoding_findings, schema_findings
from spotcheck.data.inputs import inputs_for, target_scaling
from spotcheck.data.kinds import describe_columns, natural_kind, parse_kinds
from spotcheck.data.schema import Column, Schema
from spotcheck.data.written import as_labels, with_kinds
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.checks import collinear, leaks, shape
from spotcheck.planning.checks.collinear import with_fills
from spotcheck.planning.checks.derived import (
    derivation_findings,
    exclude_target_sources,
    refuse_deriving_from,
)
from spotcheck.planning.checks.shape import with_blanks_as_labels
from spotcheck.planning.checks.table import AuditedTable, CheckInput
from spotcheck.planning.forecast import (
    assign_forecast_roles,
    date_and_number,
    forecast_finding,
    forecast_options,
    settled,
)
from spotcheck.planning.inherit import inherit
from spotcheck.planning.question import BY_OPTION, read_question
from spotcheck.planning.roles import chosen_role, read_choices, with_role
from spotcheck.planning.rolling_origins import check_history
from spotcheck.planning.structure import Structure, settle_structure
from spotcheck.planning.target import Target
from spotcheck.planning.timeline import FewRepeatedTimes, find_timeline, timeline_finding
from spotcheck.planning.weights import read_weights, weight_scale
from spotcheck.resampling.resampling import ARRAYS, Resampling
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.history import Timeline, series_codes
from spotcheck.tasks.registry import TASKS, asked_task

# The checks that read the target, by the code of their finding. They run in this order.
CHECKS = {
    "missing-target": shape.missing_target,
    "target-copy": leaks.target_copies,
    "suspect-leak": leaks.suspect_leaks,
    "repeated-column": collinear.repeated_columns,
    "rare-class": shape.rare_classes,
    "imbalanced": shape.imbalanced_classes,
    "wide-table": shape.wide_table,
}
FOR_EACH_TARGET = ("target-copy", "suspect-leak")


@dataclass(frozen=True, eq=False)
class TableAudit:
    """Row positions are those of the whole table, also under --where."""

    schema: Schema
    task: str | None
    task_reason: str
    findings: tuple[Finding, ...]
    target: Target | None = field(repr=False)
    structure: Structure = field(repr=False)
    table: AuditedTable = field(repr=False)
    dataset: Dataset = field(repr=False)  # with its derived columns
    shown: pd.DataFrame = field(repr=False)  # the rows that --where keeps, indexed by their positions
    inherited: list[Split] | None = field(repr=False)  # the splits of an earlier run
    timeline: Timeline | None = None
    series: int = 1


def audit_table(dataset: Dataset, options: Options) -> TableAudit:
    if dataset.frame.empty:
        raise SpotcheckError(f"{dataset.name} has no rows.")
    has_splits = options.cv or (dataset.earlier_run and not dataset.earlier_run.rows.anchors)
    if options.horizon is None and not has_splits and (bare := date_and_number(dataset, options)):
        with suppress(SpotcheckError):  # such as too little history
            audit = _audit_kept(dataset, replace(options, time=options.time or bare[0]))
            if audit.timeline and audit.task == "regression":
                return _audit_forecast(dataset, replace(options, horizon=audit.timeline.season), False)
    if options.known and not options.horizon:
        raise SpotcheckError("--known says which columns a forecast may use ahead, so it needs --horizon.")
    return _audit_forecast(dataset, options, True) if options.horizon else _audit_kept(dataset, options)


def _audit_forecast(dataset: Dataset, options: Options, is_asked: bool) -> TableAudit:
    audit = _audit_kept(dataset, forecast_options(options))
    if (forecast := audit.schema.forecast) is None:  # there is no target yet
        return audit
    check_history(audit.dataset, audit.structure.rows, forecast)
    return replace(
        audit,
        task_reason="set by --horizon" if is_asked else "the table has only a date and a number",
        findings=(forecast_finding(forecast, audit.series, is_asked), *audit.findings),
    )


def _audit_kept(dataset: Dataset, options: Options) -> TableAudit:
    whole = table_for_roles(dataset, options)
    if whole.kept is None:
        return _audit(whole, whole, options)
    kept, rows = kept_rows(whole), len(whole.frame)
    audit, at = _audit(kept, whole, options), np.flatnonzero(whole.kept)
    return replace(
        audit,
        target=audit.target and widened_target(audit.target, at, rows),
        structure=widened_structure(audit.structure, at, rows),
        table=replace(audit.table, frame=whole.frame, _codes={}),
        shown=kept.frame.set_axis(at),
        inherited=audit.inherited and [Split(at[split.train], at[split.test]) for split in audit.inherited],
    )


def _audit(dataset: Dataset, whole: Dataset, options: Options) -> TableAudit:
    choices, kinds = read_choices(dataset, options), parse_kinds(options.kind, dataset)
    for name in choices.targets:
        refuse_deriving_from(name, whole)
    described = describe_columns(dataset, kinds)
    table = AuditedTable(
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
    sources_of_target = exclude_target_sources(table, whole)
    if is_resampled:
        fresh = Structure(Resampling("shuffle", options.seed), np.arange(len(table.frame)))
    else:
        fresh = settle_structure(table, target, options)
    # A forecast's folds follow from its horizon.
    inheritance = inherit(whole, table, None if is_resampled or options.horizon else target, fresh, options)
    structure = inheritance.structure
    timeline, repeats = (
        _timeline(dataset, table, structure.resampling.time, options) if target else (None, ())
    )
    forecast = (
        assign_forecast_roles(dataset, table, timeline, options) if timeline and options.horizon else None
    )
    series = int(series_codes(dataset.frame, timeline.series).max()) + 1 if timeline else 1
    if not forecast:
        _exclude_group_column(table, structure.resampling)
    if fresh.resampling.group != structure.resampling.group:
        _exclude_group_column(table, replace(fresh.resampling, grouped=False))
    weights = (
        read_weights(
            dataset.frame if whole.kept is None else dataset.frame.set_axis(np.flatnonzero(whole.kept)),
            choices.weight,
            target.known,
        )
        if target and not is_resampled
        else None
    )
    checked = (
        _run_checks(
            CheckInput(
                table,
                target,
                structure.rows,
                structure.resampling,
                _only_trees(options),
                weights,
                bool(forecast),
            )
        )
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
    schema = replace(
        schema,
        derived=whole.derived,
        where=whole.where.expression if whole.where else "",
        weight_scale=weight_scale(weights, structure.rows),
    )
    of_structure = (*structure.findings, *repeats)
    if forecast:
        schema = replace(schema, scaling={}, forecast=settled(forecast, schema))
        of_structure = tuple(finding for finding in of_structure if finding.code == "missing-time")
    elif timeline:
        of_structure += (timeline_finding(timeline, series, can_forecast=task == "regression"),)
    in_use = {column.name for column in noticed if column.kind not in ("identifier", "text")}
    findings = (*change_findings(dataset.changes, in_use), *column_findings(dataset, noticed))
    findings += (*encoding_findings(dataset, options), *of_structure, *checked, *schema_findings(schema))
    findings += (
        *derivation_findings(whole, choices.targets),
        *filter(None, [sources_of_target]),
        *inheritance.findings,
    )
    return TableAudit(
        schema,
        task,
        reason,
        _most_serious_first(findings),
        target,
        structure,
        table,
        whole,
        dataset.frame,
        inheritance.splits,
        timeline,
        series,
    )


def _timeline(
    dataset: Dataset, table: AuditedTable, time: str | None, options: Options
) -> tuple[Timeline | None, tuple[Finding, ...]]:
    if time is None:
        if options.series:
            raise SpotcheckError("--series needs --time, the column that says when each row happened.")
        return None, ()
    try:
        return find_timeline(dataset, table, time, options), ()
    except SpotcheckError as error:
        if options.horizon or options.series:
            raise
        return None, (error.finding(time),) if isinstance(error, FewRepeatedTimes) else ()


def _only_trees(options: Options) -> bool:
    with suppress(SpotcheckError):  # a misspelt name is refused when the models are chosen
        named = [parse_name(name).family for name in options.models]
        return bool(named) and not options.preset and all(family.scale_free for family in named)
    return False


def _exclude_group_column(table: AuditedTable, resampling: Resampling) -> None:
    if resampling.group is None or resampling.group in table.choices.keep:
        return
    column = table.columns[resampling.group]
    if resampling.grouped:
        table.columns[column.name] = with_role(column, "group")
    elif column.role == "feature":
        table.columns[column.name] = with_role(column, "ignored", "identifies each row's group")


def _run_checks(given: CheckInput) -> list[Finding]:
    findings, columns, whole = [], given.table.columns, given.target
    for code, check in CHECKS.items():
        if code in TASKS[whole.task].skipped_checks:
            continue
        for target in whole.parts if whole.parts and code in FOR_EACH_TARGET else [whole]:
            if notice := check(replace(given, target=target)):
                findings.append(notice.finding)
                columns |= {n: with_role(columns[n], "ignored", notice.reason) for n in notice.excluded}
    return findings


def _most_serious_first(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """The leaderboard has room for one headline, and it should be one that changes what the scores mean."""
    serious = (
        *("where-target", "target-copy", "suspect-leak", "outdated-splits", "new-splits", "where"),
        *(
            "time-order",
            "regular-steps",
            "repeated-subjects",
            "copied-rows",
            "derived-target",
            "derive-failed",
            "identifier",
        ),
    )
    return tuple(sorted(findings, key=lambda f: serious.index(f.code) if f.code in serious else len(serious)))


def _schema(dataset: Dataset, table: AuditedTable, target: Target | None, structure: Structure) -> Schema:
    columns: dict[str, Column] = dict(table.columns)
    inputs = with_fills(inputs_for(dataset, list(columns.values())), table, structure.rows)
    inputs = tuple(with_blanks_as_labels(inputs, dataset.frame, target, structure.rows))
    resampling = structure.resampling
    if resampling.time:  # it still gives its inputs, such as the weekday, unless it has a reason not to
        columns[resampling.time] = replace(columns[resampling.time], role="time")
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


def table_for_roles(dataset: Dataset, options: Options) -> Dataset:
    """With its derived columns, and each column in the form that its role calls for."""
    shaped = shape_table(dataset, options)
    choices, kinds = read_choices(shaped, options), parse_kinds(options.kind, shaped)
    table = with_kinds(shaped, kinds, options)
    if any(shaped.style(name).sentinels != table.style(name).sentinels for name in kinds):
        table = shape_table(without_derived(table), options)
    features = [name for name in table.written if name not in (*choices.targets, choices.weight)]
    labels = [
        name
        for name in features
        if name in (choices.group, choices.fold)
        or kinds.get(name, natural_kind(table.frame[name])) in ("category", "text", "identifier")
    ]
    if table.written.keys() & choices.targets:
        target = read_question(kept_rows(table).frame, choices.targets, options, kinds)
        labels += [part.name for part in (target.parts or (target,) if target else ()) if part.labels]
    return as_labels(table, labels, choices.targets)


def widened_target(target: Target, kept: np.ndarray, rows: int) -> Target:
    """A row that is left out has no target, which keeps it out of every fit and score."""
    values = np.full(
        (rows, *target.values.shape[1:]),
        np.nan if target.values.dtype.kind == "f" else -1,
        target.values.dtype,
    )
    values[kept] = target.values
    return replace(
        target, values=values, parts=tuple(widened_target(part, kept, rows) for part in target.parts)
    )


def widened_structure(structure: Structure, kept: np.ndarray, rows: int) -> Structure:
    def widened(codes: np.ndarray | None) -> Any:
        if codes is None:
            return None
        whole = np.full(rows, codes[0])  # as twins of one kept row, the others add no group and no time
        whole[kept] = codes
        return whole

    resampling = replace(
        structure.resampling, **{n: widened(getattr(structure.resampling, n)) for n in ARRAYS}
    )
    holdout = None if structure.holdout is None else kept[structure.holdout]
    return Structure(resampling, kept[structure.rows], holdout, structure.findings)
