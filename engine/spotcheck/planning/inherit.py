"""Reuse of an earlier run's splits, even where the checks would now choose others."""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.data.dataset import Dataset, EarlierRun
from spotcheck.data.finding import Finding
from spotcheck.options import SPLITTING, flag, split_derivation
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.names import format_option
from spotcheck.planning.structure import Structure, with_column_codes
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling, known_rows
from spotcheck.resampling.schemes import SplitChoices
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.inner_folds import singletons_for_missing
from spotcheck.runtime.words import counted

EXHAUSTIVE_SCHEMES = ("loo", "leave-p-out", "leave-p-groups-out")


@dataclass(frozen=True, eq=False)
class Inheritance:
    """The structure of the rows, with any splits that are kept from an earlier run.

    Positions count the rows that --where keeps.
    """

    structure: Structure
    splits: list[Split] | None = None  # None where they are to be cut afresh
    findings: tuple[Finding, ...] = ()


class _CannotReuse(Exception):
    """The earlier splits cannot be reused, for the reason in the message."""


def inherit(
    dataset: Dataset, table: AuditedTable, target: Target | None, fresh: Structure, choices: SplitChoices
) -> Inheritance:
    """Reuse the splits of the dataset's earlier run if possible, or else fall back on `fresh`.

    `table` has the kept rows of `dataset`, and `fresh` is the structure that the checks find in them.
    """
    rows = len(dataset.frame)
    kept = np.arange(rows) if dataset.kept is None else np.flatnonzero(dataset.kept)
    earlier = dataset.earlier_run
    if earlier is None or target is None:
        return Inheritance(fresh)
    try:
        _check_choices(earlier, dataset, table, choices)
        return _reuse_splits(earlier, table, target, fresh, kept, choices)
    except _CannotReuse as why:
        finding = Finding(
            "new-splits",
            (),
            f"Not the splits of {earlier.name}: {why}",
            f"The splits of {earlier.name} cannot be kept: {why}.",
            "New ones were cut, so the two runs' scores may not compare by fold.",
        )
        return Inheritance(fresh, None, (finding,))


def _check_choices(earlier: EarlierRun, dataset: Dataset, table: AuditedTable, choices: SplitChoices) -> None:
    if not earlier.same_rows:
        raise _CannotReuse("the table has other rows")
    if table.choices.targets != earlier.targets:
        raise _CannotReuse("the target is different")
    resolved = {"folds": earlier.folds, "repeats": earlier.repeats, "cv": earlier.rows.resampling.kind}
    for name in SPLITTING:
        before = getattr(earlier.options, name)
        if getattr(choices, name) not in (before, resolved.get(name, before)):
            raise _CannotReuse(f"{flag(name)} is changed")
    if not set(map(split_derivation, earlier.shaping)) <= {item.definition for item in dataset.derived}:
        raise _CannotReuse("a derived column that shaped them is changed")


def _reuse_splits(
    earlier: EarlierRun,
    table: AuditedTable,
    target: Target,
    fresh: Structure,
    kept: np.ndarray,
    choices: SplitChoices,
) -> Inheritance:
    previous, holdout = earlier.rows.resampling, earlier.holdout
    copy_ids = None
    if previous.group_ids is not None and not (previous.group or previous.time):
        ids = np.where(known_rows(earlier.rows.target), previous.group_ids, -1)
        copy_ids = np.unique(singletons_for_missing(ids)[kept], return_inverse=True)[1]
    resampling = with_column_codes(replace(previous, group_ids=copy_ids, strata=target.classes), table)
    usable = target.known if resampling.time_index is None else target.known & (resampling.time_index >= 0)
    new_position = np.full(earlier.table_rows, -1)
    new_position[kept[usable]] = np.flatnonzero(usable)
    earlier_rows = np.append(earlier.rows.outside_holdout, [] if holdout is None else holdout).astype(int)
    before = new_position[earlier_rows]
    old = before[before >= 0]
    new = np.setdiff1d(np.flatnonzero(usable), old)
    if (len(new) or len(old) < len(before)) and earlier.rows.resampling.kind in EXHAUSTIVE_SCHEMES:
        raise _CannotReuse(f"{earlier.rows.resampling.kind} splits follow from the rows, which are changed")
    leaders = _rows_to_follow(new, old, resampling, fresh.resampling, target, earlier, choices)

    def remap(positions: np.ndarray) -> np.ndarray:
        mapped = new_position[positions][new_position[positions] >= 0]
        return resampling.in_order(np.append(mapped, new[np.isin(leaders, mapped)]))

    splits = [Split(remap(split.train), remap(split.test)) for split in earlier.rows.splits]
    splits = [split for split in splits if len(split.test) and len(np.unique(target.values[split.train])) > 1]
    holdout = None if holdout is None else remap(holdout)
    min_splits = len(earlier.rows.splits) if earlier.repeats > 1 else min(2, len(earlier.rows.splits))
    if len(splits) < min_splits or (holdout is not None and not len(holdout)):
        raise _CannotReuse("too few of their rows are left")
    agrees = _split_rule(resampling) == _split_rule(fresh.resampling)
    explaining = fresh.findings if agrees else earlier.findings
    folds_lost = len(earlier.rows.splits) - len(splits)
    findings = [_kept_finding(earlier, len(before) - len(old), len(new), folds_lost)]
    if not agrees and (fresh.resampling.time or fresh.resampling.grouped):
        findings.append(_outdated_finding(earlier, fresh.resampling))
    structure = Structure(resampling, remap(earlier.rows.outside_holdout), holdout, explaining)
    return Inheritance(structure, splits, tuple(findings))


def _split_rule(resampling: Resampling) -> tuple[str | None, str | None, bool]:
    return resampling.time, resampling.group if resampling.grouped else None, resampling.grouped


def _rows_to_follow(
    new: np.ndarray,
    old: np.ndarray,
    resampling: Resampling,
    fresh: Resampling,
    target: Target,
    earlier: EarlierRun,
    choices: SplitChoices,
) -> np.ndarray:
    """Return, for each new row, an earlier row whose side it takes in every split."""
    if not len(new):
        return new
    is_constrained = resampling.time and (resampling.grouped or choices.gap)
    has_new_groups = fresh.grouped and _split_rule(fresh) != _split_rule(resampling)
    if not len(old) or is_constrained or earlier.rows.resampling.kind == "column" or has_new_groups:
        raise _CannotReuse("the rows that it left out belong to none of its folds")
    if resampling.time_index is not None:
        old = resampling.in_order(old)
        previous = np.searchsorted(resampling.time_index[old], resampling.time_index[new], "right") - 1
        return old[np.maximum(previous, 0)]
    rng = np.random.default_rng(choices.seed)
    classes = np.zeros(len(target.values), int) if target.classes is None else target.classes
    leaders = np.empty(len(new), int)
    for label in np.unique(classes[new]):
        same_class, mask = old[classes[old] == label], classes[new] == label
        leaders[mask] = np.resize(rng.permutation(same_class if len(same_class) else old), mask.sum())
    groups = resampling.groups if resampling.group or not fresh.grouped else fresh.groups
    if groups is None:
        return leaders
    group_leader = np.empty(groups.max() + 1, int)
    group_leader[groups[new]] = leaders
    group_leader[groups[old]] = old
    return group_leader[groups[new]]


def _kept_finding(earlier: EarlierRun, removed: int, added: int, folds_lost: int) -> Finding:
    seen = f"Each row is in the fold that it had in {earlier.name}."
    if removed:
        seen += f" {counted(removed, 'row')} of it {'is' if removed == 1 else 'are'} left out."
    if added:
        seen += f" The folds also take {counted(added, 'row')} that it left out."
    if folds_lost:
        seen += f" That leaves {counted(folds_lost, 'fold')} with too few rows to use."
    done = "`spotcheck diff` pairs the two runs' scores by fold."
    if earlier.holdout is not None or earlier.test is not None:
        done += " The test set is the same too, so its score is optimistic for changes made after seeing it."
    return Finding("same-splits", (), f"Same splits as {earlier.name}", seen, done)


def _outdated_finding(earlier: EarlierRun, fresh: Resampling) -> Finding:
    column = fresh.time or fresh.group
    verb = "follow" if fresh.time else "group by"
    rule = "keep copied rows together" if column is None else f"{verb} {column}"
    remedy = format_option("--time" if fresh.time else "--group", column) if column else "Another --seed"
    return Finding(
        "outdated-splits",
        (column,) if column else (),
        f"New splits would {rule}; these do not",
        f"The checks would now have the splits {rule}, which those of {earlier.name} do not.",
        "They are kept so that the runs compare, but the scores of both may be too good.",
        f"{remedy} cuts new ones.",
    )
