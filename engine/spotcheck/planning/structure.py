"""Detection of how the rows depend on each other, and the choice of the holdout.

Each needs the other: the holdout follows the rule of the folds, and the checks that choose that rule
read the target outside the holdout only. So the rows are first cut by what the features alone suggest,
and cut again if the target does not bear that out.
"""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.options import GIVEN
from spotcheck.planning.checks import copies, joins, subjects, time_order
from spotcheck.planning.checks.subjects import Suspect
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.checks.time_order import time_ranks
from spotcheck.planning.target import Target
from spotcheck.resampling.given import GivenSplits
from spotcheck.resampling.resampling import Resampling
from spotcheck.resampling.schemes import SplitChoices, is_none, options_used_by
from spotcheck.runtime.inner_folds import singletons_for_missing
from spotcheck.runtime.words import listed


@dataclass(frozen=True, eq=False)
class Structure:
    """The groups and time order of a table's rows, and their division into training rows and holdout."""

    resampling: Resampling
    rows: np.ndarray  # open to checks and to cross-validation, in the order that folds are cut from
    holdout: np.ndarray | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, eq=False)
class _Suspicions:
    """The signs of time order, repeated subjects and copied rows in a table."""

    order: tuple[str, str] | None
    suspects: list[Suspect]
    copy_ids: np.ndarray | None

    @property
    def subject(self) -> Suspect | None:
        return next((suspect for suspect in self.suspects if not suspect.may_be_category), None)


def with_column_codes(resampling: Resampling, table: AuditedTable) -> Resampling:
    """Return the resampling with the codes of its time, group and fold columns in this table."""
    time, group, fold = resampling.time, resampling.group, resampling.fold_column
    return replace(
        resampling,
        time_index=time_ranks(table, time) if time else None,
        group_ids=singletons_for_missing(table.codes(group)) if group else resampling.group_ids,
        # As in PredefinedSplit, -1 marks a row that is never tested. So does a blank.
        fold_ids=np.where(table.frame[fold].isin([-1]), -1, table.codes(fold)) if fold else None,
    )


def find_structure(table: AuditedTable, target: Target | None, choices: SplitChoices) -> Structure:
    """Detect time order, groups and copied rows, and split off the holdout accordingly."""
    suspicions = _find_suspicions(table, choices)
    structure = _cut_holdout(_resampling(table, suspicions, choices), table, target, choices)
    first = target.parts[0] if target and target.parts else target  # stands in for several targets
    copy_ids = suspicions.copy_ids
    if copy_ids is not None and not copies.are_copies(table, copy_ids, first, structure.rows):
        copy_ids = None
    suspects = subjects.confirmed_subjects(suspicions.suspects, table, first, structure.rows)
    confirmed = _Suspicions(suspicions.order, suspects, copy_ids)
    if confirmed.subject != suspicions.subject or confirmed.copy_ids is not suspicions.copy_ids:
        structure = _cut_holdout(_resampling(table, confirmed, choices), table, target, choices)
    findings = _time_findings(table, confirmed, structure.resampling, choices)
    findings += _group_findings(table, confirmed, structure.resampling, choices)
    return replace(structure, findings=tuple(findings))


def _find_suspicions(table: AuditedTable, choices: SplitChoices) -> _Suspicions:
    order = joins.shared_history(table) or time_order.find_time_order(table) if choices.time is None else None
    copy_ids, suspects = copies.suspected_copies(table), []
    if choices.group is None:
        keys = joins.shared_keys(table)
        others = subjects.suspected_subjects(table, copy_ids)
        suspects = [*keys, *(each for each in others if all(each.name != key.name for key in keys))]
    return _Suspicions(order, suspects, copy_ids)


def _allows(choices: SplitChoices, setting: str) -> bool:
    kind = choices.scheme
    return not is_none(getattr(choices, setting)) and (kind is None or setting in options_used_by(kind))


def _resampling(table: AuditedTable, suspicions: _Suspicions, choices: SplitChoices) -> Resampling:
    """Build the resampling, in which time takes precedence over subjects, and subjects over copies."""
    time = _time_column(table, suspicions, choices) if _allows(choices, "time") else None
    given = choices.cv if isinstance(choices.cv, GivenSplits) else None
    if given and time and not given.follow(time_ranks(table, time)):
        time = None
    subject = table.choices.group or (suspicions.subject.name if suspicions.subject else None)
    has_groups = subject is not None or suspicions.copy_ids is not None
    grouped = has_groups and _allows(choices, "group") and (time is None or bool(table.choices.group))
    resampling = Resampling(
        seed=choices.seed,
        shuffle=not choices.no_shuffle,
        gap=choices.gap or 0,
        time=time,
        group=subject,
        grouped=grouped,
        fold_column=table.choices.fold,
        group_ids=suspicions.copy_ids if time or not is_none(choices.group) else None,
    )
    resampling = with_column_codes(resampling, table)
    if given and resampling.groups is not None and not given.keep_whole(resampling.groups):
        return replace(resampling, grouped=False)
    return resampling


def find_time_column(table: AuditedTable, choices: SplitChoices) -> str | None:
    """Return the column that orders the rows, if the options or the table give one."""
    order = time_order.find_time_order(table) if choices.time is None else None
    return _time_column(table, _Suspicions(order, [], None), choices)


def _time_column(table: AuditedTable, suspicions: _Suspicions, choices: SplitChoices) -> str | None:
    if table.choices.time or suspicions.order:
        return suspicions.order[0] if suspicions.order else table.choices.time
    if choices.scheme != "time":
        return None
    dates = time_order.date_columns(table) or time_order.sorted_years(table)
    if len(dates) != 1:
        among = f" It could be {listed(dates)}." if dates else ""
        asked = "--horizon" if choices.horizon else "--cv time"
        raise SpotcheckError(f"{asked} needs --time, the column that says when each row happened.{among}")
    return dates[0]


def _cut_holdout(
    resampling: Resampling, table: AuditedTable, target: Target | None, choices: SplitChoices
) -> Structure:
    resampling = replace(resampling, strata=target.classes if target else None)
    labelled = np.arange(len(table.frame)) if target is None else np.flatnonzero(target.known)
    rows = resampling.in_order(labelled)
    if choices.holdout is None or target is None:
        return Structure(resampling, rows)
    shuffle = resampling.shuffle or choices.shuffle_holdout
    splitter = replace(resampling, shuffle=shuffle, stratify=not choices.no_stratify)
    split = splitter.holdout(rows, choices.holdout)
    return Structure(resampling, split.train, split.test)


def _overriding_option(choices: SplitChoices, setting: str) -> str:
    """Return the option that stops the splits from following "time" or "group", or "" if none does."""
    if is_none(getattr(choices, setting)):
        return f"--{setting} none"
    if choices.scheme == GIVEN:
        return "your splitter"
    if _allows(choices, setting):
        return ""
    if choices.cv is None:
        return "--fold-column" if choices.fold_column else "--test-size"
    return f"--cv {choices.scheme}"


def _time_findings(
    table: AuditedTable, suspicions: _Suspicions, resampling: Resampling, choices: SplitChoices
) -> list[Finding]:
    findings = []
    if suspicions.order:
        override = _overriding_option(choices, "time")
        findings.append(time_order.time_finding(*suspicions.order, resampling, override))
    elif choices.time is None and not resampling.time:
        if dates := time_order.date_columns(table):
            seen = f"The rows are in no steady order of {listed(dates)}."
            findings.append(time_order.possible_time_finding(dates, seen))
        elif years := time_order.sorted_years(table):
            seen = f"The rows are sorted by {listed(years)}, which may or may not be when they happened."
            findings.append(time_order.possible_time_finding(years, seen))
    undated = 0 if resampling.time_index is None else int((resampling.time_index < 0).sum())
    if resampling.time and undated:
        findings.append(time_order.undated_finding(resampling.time, undated))
    return findings


def _group_findings(
    table: AuditedTable, suspicions: _Suspicions, resampling: Resampling, choices: SplitChoices
) -> list[Finding]:
    findings, override = [], _overriding_option(choices, "group")
    if suspicions.subject:
        findings.append(subjects.subjects_finding(table, suspicions.subject, resampling, override))
    # A subject's own attributes mark the same clusters, so they are not reported.
    others = [
        suspect.name
        for suspect in suspicions.suspects
        if suspect != suspicions.subject and not (suspicions.subject and suspect.sign == subjects.UNNAMED)
    ]
    if others:
        findings.append(subjects.possible_groups_finding(others))
    if suspicions.copy_ids is not None:
        findings.append(copies.copies_finding(suspicions.copy_ids, resampling, override))
    return findings
