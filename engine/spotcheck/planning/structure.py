"""Settling how the rows hang together, and which of them are locked away.

Each needs the other: the holdout follows the rule of the folds, and the checks that choose that rule
read the target outside the holdout only. So the rows are first cut by what the features alone suggest,
and cut again if the target does not bear that out.
"""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.checks import copies, subjects, time_order
from spotcheck.planning.checks.subjects import Suspect
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.cut import cut, oldest_first
from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Split
from spotcheck.planning.schemes import SCHEMES, asked_scheme, is_none
from spotcheck.planning.target import Target
from spotcheck.runtime.changes import listed


@dataclass(frozen=True, eq=False)
class Structure:
    layout: Layout
    rows: np.ndarray  # open to checks and to cross-validation, in the order that folds are cut from
    locked: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class _Signs:
    order: tuple[str, str] | None
    suspects: list[Suspect]
    copy_ids: np.ndarray | None

    @property
    def subject(self) -> Suspect | None:
        return next((suspect for suspect in self.suspects if not suspect.may_be_category), None)


def every_row(table: AuditedTable) -> Structure:
    return Structure(Layout(), np.arange(len(table.frame)))


def settle_structure(table: AuditedTable, target: Target | None, options: Options) -> Structure:
    signs = _signs(table, options)
    structure = _lock_away(_layout(table, signs, options), table, target, options)
    first = target.parts[0] if target and target.parts else target  # it speaks for several
    copied = signs.copy_ids is not None and copies.are_copies(signs.copy_ids, first, structure.rows)
    confirmed = _Signs(
        signs.order,
        subjects.confirmed_subjects(signs.suspects, table, first, structure.rows),
        signs.copy_ids if copied else None,
    )
    if confirmed.subject != signs.subject or confirmed.copy_ids is not signs.copy_ids:
        structure = _lock_away(_layout(table, confirmed, options), table, target, options)
    findings = _time_findings(table, confirmed, structure.layout, options)
    findings += _group_findings(table, confirmed, structure.layout, options)
    return replace(structure, layout=replace(structure.layout, findings=tuple(findings)))


def _signs(table: AuditedTable, options: Options) -> _Signs:
    order = time_order.find_time_order(table) if options.time is None else None
    copy_ids = copies.suspected_copies(table)
    return _Signs(
        order,
        subjects.suspected_subjects(table, copy_ids) if options.group is None else [],
        copy_ids,
    )


def _allows(options: Options, setting: str) -> bool:
    kind = asked_scheme(options)
    return not is_none(getattr(options, setting)) and (kind is None or setting in SCHEMES[kind].uses)


def _layout(table: AuditedTable, signs: _Signs, options: Options) -> Layout:
    """Time comes before subjects, and subjects before copies."""
    time = _time_column(table, signs, options) if _allows(options, "time") else None
    subject = table.choices.group or (signs.subject.name if signs.subject else None)
    group_ids = subjects.group_codes(table, subject) if subject else signs.copy_ids
    grouped = (
        group_ids is not None and _allows(options, "group") and (time is None or bool(table.choices.group))
    )
    if not grouped and not time and is_none(options.group):
        group_ids = None
    return Layout(time, time_order.time_steps(table, time) if time else None, subject, group_ids, grouped)


def _time_column(table: AuditedTable, signs: _Signs, options: Options) -> str | None:
    if table.choices.time or signs.order:
        return signs.order[0] if signs.order else table.choices.time
    if asked_scheme(options) != "time":
        return None
    dates = time_order.date_columns(table)
    if len(dates) != 1:
        among = f" It could be {listed(dates)}." if dates else ""
        raise SpotcheckError(f"--cv time needs --time, the column that says when each row happened.{among}")
    return dates[0]


def _lock_away(layout: Layout, table: AuditedTable, target: Target | None, options: Options) -> Structure:
    rows = np.arange(len(table.frame)) if target is None else np.flatnonzero(target.known)
    if layout.steps is not None:
        rows = oldest_first(rows[layout.steps[rows] >= 0], layout.steps)
    if options.holdout is None or target is None:
        return Structure(layout, rows)
    classes = None if options.no_stratify else target.classes
    split: Split = cut(rows, options.holdout, layout, classes, options.seed, options.gap or 0)
    return Structure(layout, split.train, split.test)


def _undone_by(options: Options, setting: str) -> str:
    if is_none(getattr(options, setting)):
        return f"--{setting} none"
    if _allows(options, setting):
        return ""
    if options.cv is None:
        return "--fold-column" if options.fold_column else "--test-size"
    return f"--cv {asked_scheme(options)}"


def _time_findings(table: AuditedTable, signs: _Signs, layout: Layout, options: Options) -> list[Finding]:
    findings = []
    if signs.order:
        findings.append(time_order.time_finding(*signs.order, layout, _undone_by(options, "time")))
    elif options.time is None and not layout.time:
        if dates := time_order.date_columns(table):
            seen = f"The rows are in no steady order of {listed(dates)}."
            findings.append(time_order.possible_time_finding(dates, seen))
        elif years := time_order.sorted_years(table):
            seen = f"The rows are sorted by {listed(years)}, which may or may not be when they happened."
            findings.append(time_order.possible_time_finding(years, seen))
    if layout.time and layout.steps is not None and (undated := int((layout.steps < 0).sum())):
        findings.append(time_order.undated_finding(layout.time, undated))
    return findings


def _group_findings(table: AuditedTable, signs: _Signs, layout: Layout, options: Options) -> list[Finding]:
    findings, undone_by = [], _undone_by(options, "group")
    if signs.subject:
        findings.append(subjects.subjects_finding(table, signs.subject, layout, undone_by))
    # A subject's own attributes mark the same clusters, and are no news.
    others = [
        suspect.name
        for suspect in signs.suspects
        if suspect != signs.subject and not (signs.subject and suspect.sign == subjects.UNNAMED)
    ]
    if others:
        findings.append(subjects.possible_groups_finding(others))
    if signs.copy_ids is not None:
        findings.append(copies.copies_finding(signs.copy_ids, layout, undone_by))
    return findings
