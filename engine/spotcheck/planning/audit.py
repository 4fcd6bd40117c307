"""The audit of a table, which gives its schema, its task and its data warnings."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.catalog.names import parse_name
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import apply_derivations, kept_rows, without_derived
from spotcheck.data.finding import Finding
from spotcheck.data.findings import change_findings, column_findings, encoding_findings, schema_findings
from spotcheck.data.inputs import inputs_for, target_scaling
from spotcheck.data.kinds import describe_columns, natural_kind, parse_kinds
from spotcheck.data.schema import Column, Schema
from spotcheck.data.written import as_labels, with_kinds
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.amounts import with_directions, with_exposure
from spotcheck.planning.checks import collinear, leaks, parts, shape
from spotcheck.planning.checks.collinear import with_fills
from spotcheck.planning.checks.derived import (
    derivation_findings,
    exclude_target_sources,
    refuse_deriving_from,
)
from spotcheck.planning.checks.joins import exclude_leaking_aggregates, join_finding
from spotcheck.planning.checks.shape import with_blanks_as_labels
from spotcheck.planning.checks.table import AuditedTable, CheckInput
from spotcheck.planning.inherit import Inheritance, inherit
from spotcheck.planning.question import read_targets
from spotcheck.planning.roles import chosen_role, read_roles, with_role
from spotcheck.planning.structure import Structure, find_structure
from spotcheck.planning.target import Target, TargetChoices
from spotcheck.planning.timeline import FewRepeatedTimes, count_series, find_timeline, timeline_finding
from spotcheck.planning.weights import read_weights, weight_scale
from spotcheck.resampling.resampling import ARRAYS, Resampling
from spotcheck.resampling.schemes import SplitChoices
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.features.history import Forecast
from spotcheck.runtime.features.timeline import Timeline
from spotcheck.runtime.targets import Scaling
from spotcheck.tasks.registry import TASKS

# The checks that read the target, by the code of their finding. They run in this order.
CHECKS = {
    "missing-target": shape.missing_target,
    "target-copy": leaks.target_copies,
    "read-as-text": parts.informative_parts,
    "suspect-leak": leaks.suspect_leaks,
    "repeated-column": collinear.repeated_columns,
    "rare-class": shape.rare_classes,
    "imbalanced": shape.imbalanced_classes,
    "wide-table": shape.wide_table,
}
FOR_EACH_TARGET = ("target-copy", "suspect-leak")
MOST_SERIOUS = (
    "where-target",
    "target-copy",
    "suspect-leak",
    "joined-target",
    "outdated-splits",
    "new-splits",
    "where",
    "joined",
    "time-order",
    "regular-steps",
    "repeated-subjects",
    "copied-rows",
    "derived-target",
    "derive-failed",
    "identifier",
)


class Timing(NamedTuple):
    """The timeline or forecast of a run, with the findings on how its rows depend on each other."""

    findings: tuple[Finding, ...]
    timeline: Timeline | None = None
    series: int = 1
    forecast: Forecast | None = None


@dataclass(frozen=True, eq=False)
class TableAudit:
    """The result of auditing a table.

    Row positions are those of the whole table, also under --where.
    """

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


class Auditor:
    """Base class that assigns each column of a table its role, and runs the data checks.

    It reads the options once, and passes each stage only its own choices. A task that audits in another way
    overrides `read_targets`, `find_structure`, `find_timing`, `run_checks` or `finish_audit`.

    Parameters
    ----------
    options : Options
        The user's choices.

    Attributes
    ----------
    options : Options
        The user's choices.
    splits : SplitChoices
        The options that affect the splits.
    checks : dict of str to callable
        The checks that `run_checks` runs in order, by the code of their finding. Each takes a `CheckInput`,
        and returns a `CheckResult` or None.
    """

    checks = CHECKS

    def __init__(self, options: Options) -> None:
        self.options, self.splits = options, SplitChoices.of(options)

    def audit(self, dataset: Dataset) -> TableAudit:
        """Audit the rows that --where keeps.

        Parameters
        ----------
        dataset : Dataset
            The table as it was read.

        Returns
        -------
        TableAudit
            The result, whose row positions are those of the whole table.
        """
        whole = prepare_table(dataset, self.options)
        if whole.kept is None:
            return self.finish_audit(self._audit(whole, whole))
        kept, rows = kept_rows(whole), len(whole.frame)
        audit, at = self._audit(kept, whole), np.flatnonzero(whole.kept)
        audit = replace(
            audit,
            target=audit.target and _expand_target(audit.target, at, rows),
            structure=_expand_structure(audit.structure, at, rows),
            table=replace(audit.table, frame=whole.frame, _codes={}),
            shown=kept.frame.set_axis(at),
            inherited=audit.inherited
            and [Split(at[split.train], at[split.test]) for split in audit.inherited],
        )
        return self.finish_audit(audit)

    def read_targets(self, table: AuditedTable, choices: TargetChoices) -> Target | None:
        """Encode the target columns, and infer the task from them.

        Parameters
        ----------
        table : AuditedTable
            The rows that --where keeps.
        choices : TargetChoices
            The options that decide how the targets are read.

        Returns
        -------
        Target or None
            None if no target is named.
        """
        return read_targets(table.frame, table.choices.targets, choices)

    def find_structure(self, whole: Dataset, table: AuditedTable, target: Target | None) -> Inheritance:
        """Find how the rows depend on each other, and keep any earlier run's splits.

        Parameters
        ----------
        whole : Dataset
            The whole table, including the rows that --where leaves out.
        table : AuditedTable
            The rows that --where keeps. The role of a group column is changed in place.
        target : Target or None
            The result of `read_targets`.

        Returns
        -------
        Inheritance
            The groups, time order and holdout, with the earlier run's splits if they still apply.
        """
        fresh = find_structure(table, target, self.splits)
        inheritance = inherit(whole, table, target, fresh, self.splits)
        _exclude_group_column(table, inheritance.structure.resampling)
        if fresh.resampling.group != inheritance.structure.resampling.group:
            _exclude_group_column(table, replace(fresh.resampling, grouped=False))
        return inheritance

    def find_timing(
        self, dataset: Dataset, table: AuditedTable, target: Target, structure: Structure
    ) -> Timing:
        """Find any regular steps of the time column. This is called only if there is a target.

        Parameters
        ----------
        dataset : Dataset
            The rows that --where keeps.
        table : AuditedTable
            The same rows, with the roles given so far.
        target : Target
            The result of `read_targets`.
        structure : Structure
            The groups, time order and holdout from `find_structure`.

        Returns
        -------
        Timing
            The timeline, if any. Its findings are reported in place of those of `structure`.
        """
        if (time := structure.resampling.time) is None:
            if table.choices.series:
                raise SpotcheckError("--series needs --time, the column that says when each row happened.")
            return Timing(structure.findings)
        try:
            timeline = find_timeline(dataset, table, time)
        except SpotcheckError as error:
            if table.choices.series:
                raise
            repeats = [error.finding(time)] if isinstance(error, FewRepeatedTimes) else []
            return Timing((*structure.findings, *repeats))
        series = count_series(dataset, timeline)
        finding = timeline_finding(timeline, series, can_forecast=target.task == "regression")
        return Timing((*structure.findings, finding), timeline, series)

    def run_checks(self, context: CheckInput) -> list[Finding]:
        """Run the checks that read the target, and exclude the columns that they name.

        Parameters
        ----------
        context : CheckInput
            The table, the target and the rows to check. Column roles are changed in place.

        Returns
        -------
        list of Finding
            The findings, in the order of `checks`.
        """
        findings, columns, whole = [], context.table.columns, context.target
        for code, check in self.checks.items():
            if code in TASKS[whole.task].skipped_checks:
                continue
            for target in whole.parts if whole.parts and code in FOR_EACH_TARGET else [whole]:
                if result := check(replace(context, target=target)):
                    findings.append(result.finding)
                    columns |= {n: with_role(columns[n], "ignored", result.reason) for n in result.excluded}
        return findings

    def finish_audit(self, audit: TableAudit) -> TableAudit:
        """Adjust the completed audit. By default, it is returned unchanged.

        Parameters
        ----------
        audit : TableAudit
            The audit, whose row positions are those of the whole table.

        Returns
        -------
        TableAudit
            The audit to plan from.
        """
        return audit

    def describe(self, dataset: Dataset, whole: Dataset) -> AuditedTable:
        """Give each column the role that the options alone imply.

        Parameters
        ----------
        dataset, whole : Dataset
            The rows that --where keeps, and the whole table.

        Returns
        -------
        AuditedTable
            The kept rows, with the type and role of each column.
        """
        choices, kinds = read_roles(dataset, self.options), parse_kinds(self.options.kind, dataset)
        for name in choices.targets:
            refuse_deriving_from(name, whole)
        described = describe_columns(dataset, kinds)
        return AuditedTable(
            dataset.frame,
            {column.name: chosen_role(dataset, column, choices) for column in described},
            choices,
            frozenset(column.name for column in described if column.kind == "identifier"),
            dataset.styles,
            [item.name for item in whole.derived],
            tuple(kinds),
            tuple(whole.joins.values()),
        )

    def _audit(self, dataset: Dataset, whole: Dataset) -> TableAudit:
        table, kinds = self.describe(dataset, whole), parse_kinds(self.options.kind, dataset)
        choices = table.choices
        target = self.read_targets(table, TargetChoices.of(self.options, kinds))
        sources_of_target = exclude_target_sources(table, whole)
        inheritance = self.find_structure(whole, table, target)
        structure, weights, check_findings = inheritance.structure, None, []
        join_findings = exclude_leaking_aggregates(table, whole, structure.resampling)
        timing = self.find_timing(dataset, table, target, structure) if target else Timing(structure.findings)
        if target:
            frame = dataset.frame
            if whole.kept is not None:
                frame = frame.set_axis(np.flatnonzero(whole.kept))
            weights = read_weights(frame, choices.weight, target.known)
            only_trees = _has_only_trees(self.options)
            context = CheckInput(table, target, structure.rows, structure.resampling, only_trees, weights)
            check_findings = self.run_checks(context)
        # A column that the user left out, or that links a related table, needs no finding to explain it.
        links = {name for join in table.joins for name in join.own_columns}
        reported = [c for c in table.columns.values() if c.role == "target" or not choices.left_out(c.name)]
        schema = replace(
            _schema(dataset, table, target, structure),
            derived=whole.derived,
            where=whole.where.expression if whole.where else "",
            weight_scale=weight_scale(weights, structure.rows),
            forecast=timing.forecast,
            joins=table.joins,
        )
        schema = _unadjusted(schema) if self.options.layout else schema
        schema = with_directions(
            with_exposure(schema, dataset.frame, target), self.options.monotone, whole, target
        )
        in_use = {column.name for column in reported if column.kind not in ("identifier", "text")}
        in_use |= {name for join in table.joins for name in join.shown_columns.values()}
        findings = (
            *change_findings(dataset.changes, in_use),
            *column_findings(dataset, [c for c in reported if c.role != "ignored" or c.name not in links]),
            *map(join_finding, table.joins),
            *join_findings,
            *encoding_findings(dataset, self.options),
            *timing.findings,
            *check_findings,
            *schema_findings(schema),
            *derivation_findings(whole, choices.targets),
            *filter(None, [sources_of_target]),
            *inheritance.findings,
        )
        return TableAudit(
            schema,
            target.task if target else None,
            target.reason if target else "",
            _most_serious_first(findings),
            target,
            structure,
            table,
            whole,
            dataset.frame,
            inheritance.splits,
            timing.timeline,
            timing.series,
        )


def _has_only_trees(options: Options) -> bool:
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


def _most_serious_first(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    # The leaderboard has room for one headline, and it should be one that changes what the scores mean.
    priority = {code: rank for rank, code in enumerate(MOST_SERIOUS)}
    return tuple(sorted(findings, key=lambda finding: priority.get(finding.code, len(priority))))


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
    each = (target.parts or (target,)) if target else ()
    for part in each:
        columns[part.name] = replace(columns[part.name], kind="category" if part.labels else "number")
    labels = {part.name: part.labels for part in each if part.labels}
    scaling = {part.name: target_scaling(part.values[structure.rows]) for part in each if not part.labels}
    return Schema(tuple(columns.values()), inputs, labels, styles=dataset.styles, scaling=scaling)


def _unadjusted(schema: Schema) -> Schema:
    """Return the schema under which models get every value as the table has it."""
    inputs = (
        replace(item, offset=0.0, scale=1.0, intercept=0.0, terms=(), blank="", is_verbatim=True)
        for item in schema.inputs
    )
    return replace(schema, inputs=tuple(inputs), scaling=dict.fromkeys(schema.scaling, Scaling()))


def prepare_table(dataset: Dataset, options: Options) -> Dataset:
    """Return the table with its derived columns, and each column in the form that its role needs."""
    shaped = apply_derivations(dataset, options)
    choices, kinds = read_roles(shaped, options), parse_kinds(options.kind, shaped)
    table = with_kinds(shaped, kinds, options)
    if any(shaped.style(name).sentinels != table.style(name).sentinels for name in kinds):
        table = apply_derivations(without_derived(table), options)
    features = [
        name for name in table.written if name not in (*choices.targets, choices.weight, choices.exposure)
    ]
    labels = [
        name
        for name in features
        if name in (choices.group, choices.fold)
        or kinds.get(name, natural_kind(table.frame[name])) in ("category", "text", "identifier")
    ]
    if table.written.keys() & choices.targets:
        target = read_targets(kept_rows(table).frame, choices.targets, TargetChoices.of(options, kinds))
        labels += [part.name for part in (target.parts or (target,) if target else ()) if part.labels]
    return as_labels(table, labels, choices.targets)


def _expand_target(target: Target, kept: np.ndarray, rows: int) -> Target:
    """Expand a target from the `kept` rows to the whole table.

    The other rows get a missing target, which keeps them out of every fit and score.
    """
    missing = np.nan if target.values.dtype.kind == "f" else -1
    values = np.full((rows, *target.values.shape[1:]), missing, target.values.dtype)
    values[kept] = target.values
    return replace(
        target, values=values, parts=tuple(_expand_target(part, kept, rows) for part in target.parts)
    )


def _expand_structure(structure: Structure, kept: np.ndarray, rows: int) -> Structure:
    """Expand a structure from the `kept` rows to the whole table."""

    def expand(codes: np.ndarray | None) -> Any:
        if codes is None:
            return None
        whole = np.full(rows, codes[0])  # the other rows copy a kept one, so they add no group or time
        whole[kept] = codes
        return whole

    arrays = {name: expand(getattr(structure.resampling, name)) for name in ARRAYS}
    resampling = replace(structure.resampling, **arrays)
    holdout = None if structure.holdout is None else kept[structure.holdout]
    return Structure(resampling, kept[structure.rows], holdout, structure.findings)
