"""Keeping the splits of an earlier run, whatever the checks would choose now."""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.data.dataset import Dataset, EarlierRun
from spotcheck.data.finding import Finding
from spotcheck.options import SPLITTING, flag, split_derivation
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.names import typed_one
from spotcheck.planning.structure import Structure, with_columns
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling, known_rows
from spotcheck.resampling.schemes import SplitChoices
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.inner_folds import one_each_if_missing
from spotcheck.runtime.words import counted

FOLLOW_FROM_ROWS = ("loo", "leave-p-out", "leave-p-groups-out")


@dataclass(frozen=True, eq=False)
class Inheritance:
    """Positions count the rows that --where keeps."""

    structure: Structure
    splits: list[Split] | None = None  # None where they are to be cut afresh
    findings: tuple[Finding, ...] = ()


class _Unfit(Exception):
    """Why the earlier splits cannot serve."""


def inherit(
    dataset: Dataset, table: AuditedTable, target: Target | None, fresh: Structure, choices: SplitChoices
) -> Inheritance:
    """`table` has the kept rows of `dataset`, and `fresh` is what the checks make of them."""
    rows = len(dataset.frame)
    kept = np.arange(rows) if dataset.kept is None else np.flatnonzero(dataset.kept)
    earlier = dataset.earlier_run
    if earlier is None or target is None:
        return Inheritance(fresh)
    try:
        _check_choices(earlier, dataset, table, choices)
        return _carried_over(earlier, table, target, fresh, kept, choices)
    except _Unfit as why:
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
        raise _Unfit("the table has other rows")
    if table.choices.targets != earlier.targets:
        raise _Unfit("the target is different")
    settled = {"folds": earlier.folds, "repeats": earlier.repeats, "cv": earlier.rows.resampling.kind}
    for name in SPLITTING:
        before = getattr(earlier.options, name)
        if getattr(choices, name) not in (before, settled.get(name, before)):
            raise _Unfit(f"{flag(name)} is changed")
    if not set(map(split_derivation, earlier.shaping)) <= {item.definition for item in dataset.derived}:
        raise _Unfit("a derived column that shaped them is changed")


def _carried_over(
    earlier: EarlierRun,
    table: AuditedTable,
    target: Target,
    fresh: Structure,
    kept: np.ndarray,
    choices: SplitChoices,
) -> Inheritance:
    then, holdout = earlier.rows.resampling, earlier.holdout
    copy_ids = None
    if then.group_ids is not None and not (then.group or then.time):
        ids = np.where(known_rows(earlier.rows.target), then.group_ids, -1)
        copy_ids = np.unique(one_each_if_missing(ids)[kept], return_inverse=True)[1]
    resampling = with_columns(replace(then, group_ids=copy_ids, strata=target.classes), table)
    usable = target.known if resampling.time_index is None else target.known & (resampling.time_index >= 0)
    place = np.full(earlier.table_rows, -1)
    place[kept[usable]] = np.flatnonzero(usable)
    before = place[np.append(earlier.rows.outside_holdout, [] if holdout is None else holdout).astype(int)]
    old = before[before >= 0]
    new = np.setdiff1d(np.flatnonzero(usable), old)
    if (len(new) or len(old) < len(before)) and earlier.rows.resampling.kind in FOLLOW_FROM_ROWS:
        raise _Unfit(f"{earlier.rows.resampling.kind} splits follow from the rows, which are changed")
    leaders = _leaders(new, old, resampling, fresh.resampling, target, earlier, choices)

    def carried(positions: np.ndarray) -> np.ndarray:
        here = place[positions][place[positions] >= 0]
        return resampling.in_order(np.append(here, new[np.isin(leaders, here)]))

    splits = [Split(carried(split.train), carried(split.test)) for split in earlier.rows.splits]
    splits = [split for split in splits if len(split.test) and len(np.unique(target.values[split.train])) > 1]
    holdout = None if holdout is None else carried(holdout)
    too_few = len(earlier.rows.splits) if earlier.repeats > 1 else min(2, len(earlier.rows.splits))
    if len(splits) < too_few or (holdout is not None and not len(holdout)):
        raise _Unfit("too few of their rows are left")
    agrees = _rule(resampling) == _rule(fresh.resampling)
    explaining = fresh.findings if agrees else earlier.findings
    findings = [
        _kept_finding(earlier, len(before) - len(old), len(new), len(earlier.rows.splits) - len(splits))
    ]
    if not agrees and (fresh.resampling.time or fresh.resampling.grouped):
        findings.append(_outdated_finding(earlier, fresh.resampling))
    structure = Structure(resampling, carried(earlier.rows.outside_holdout), holdout, explaining)
    return Inheritance(structure, splits, tuple(findings))


def _rule(resampling: Resampling) -> tuple[str | None, str | None, bool]:
    return resampling.time, resampling.group if resampling.grouped else None, resampling.grouped


def _leaders(
    new: np.ndarray,
    old: np.ndarray,
    resampling: Resampling,
    fresh: Resampling,
    target: Target,
    earlier: EarlierRun,
    choices: SplitChoices,
) -> np.ndarray:
    """For each row that the earlier run lacked, an earlier row whose side it takes in every split."""
    if not len(new):
        return new
    is_intricate = resampling.time and (resampling.grouped or choices.gap)
    if (
        not len(old)
        or is_intricate
        or earlier.rows.resampling.kind == "column"
        or (fresh.grouped and _rule(fresh) != _rule(resampling))
    ):
        raise _Unfit("the rows that it left out belong to none of its folds")
    if resampling.time_index is not None:
        old = resampling.in_order(old)
        return old[
            np.maximum(
                np.searchsorted(resampling.time_index[old], resampling.time_index[new], "right") - 1, 0
            )
        ]
    random = np.random.default_rng(choices.seed)
    classes = np.zeros(len(target.values), int) if target.classes is None else target.classes
    leaders = np.empty(len(new), int)
    for label in np.unique(classes[new]):
        alike, these = old[classes[old] == label], classes[new] == label
        leaders[these] = np.resize(random.permutation(alike if len(alike) else old), these.sum())
    groups = resampling.groups if resampling.group or not fresh.grouped else fresh.groups
    if groups is None:
        return leaders
    of_group = np.empty(groups.max() + 1, int)
    of_group[groups[new]] = leaders
    of_group[groups[old]] = old
    return of_group[groups[new]]


def _kept_finding(earlier: EarlierRun, gone: int, added: int, folds_lost: int) -> Finding:
    changes = [f"{counted(gone, 'row')} of it {'is' if gone == 1 else 'are'} left out."] * bool(gone)
    changes += [f"The folds also take {counted(added, 'row')} that it left out."] * bool(added)
    changes += [f"That leaves {counted(folds_lost, 'fold')} with too few rows to use."] * bool(folds_lost)
    has_holdout = earlier.holdout is not None or earlier.test is not None
    seen_before = (
        " The test set is the same too, so its score is optimistic for changes made after seeing it."
    )
    return Finding(
        "same-splits",
        (),
        f"Same splits as {earlier.name}",
        " ".join([f"Each row is in the fold that it had in {earlier.name}.", *changes]),
        "`spotcheck diff` pairs the two runs' scores by fold." + seen_before * has_holdout,
    )


def _outdated_finding(earlier: EarlierRun, fresh: Resampling) -> Finding:
    column = fresh.time or fresh.group
    rule = (
        "keep copied rows together"
        if column is None
        else f"{'follow' if fresh.time else 'group by'} {column}"
    )
    remedy = typed_one("--time" if fresh.time else "--group", column) if column else "Another --seed"
    return Finding(
        "outdated-splits",
        (column,) if column else (),
        f"New splits would {rule}; these do not",
        f"The checks would now have the splits {rule}, which those of {earlier.name} do not.",
        "They are kept so that the runs compare, but the scores of both may be too good.",
        f"{remedy} cuts new ones.",
    )
