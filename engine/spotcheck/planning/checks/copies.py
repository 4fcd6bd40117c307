"""The check for rows that are copies of each other, as opposed to rows that happen to coincide."""

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.planning.checks.table import AuditedTable, combine_hashes
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling, is_constant_within

COPIED_SHARE = 0.05
MIN_SHARE_REPEATED = 0.005  # it may be a small class that was copied
COPIED_SHARE_OF_A_CLASS = 0.25
MIN_COPIES_IN_A_CLASS = 10
TIMES_CHANCE = 10
AGREEMENT = 0.9
MAX_COPIES, MAX_SHARE_OF_COPIES = 10, 0.02  # more equal rows than both are a common case, not copies
MIN_DUPLICATE_GROUPS = 15


def suspected_copies(table: AuditedTable) -> np.ndarray | None:
    """Return an id for each row that its copies share, or None if the repeats could be chance.

    This half of the check does not read the target.
    """
    rows, features = len(table.frame), [c for c in table.features if c.name not in table.joined]
    if not features or max(column.distinct for column in features) > (1 - MIN_SHARE_REPEATED) * rows:
        return None
    names = [column.name for column in features]
    copy_ids = pd.factorize(table.row_hashes(names))[0]
    sizes = np.bincount(copy_ids)
    if rows - len(sizes) < max(2, MIN_SHARE_REPEATED * rows):
        return None
    # Where a column differs in most distinct rows, two rows hardly coincide by chance.
    varied = [column for column in features if column.distinct > len(sizes) / 2]
    has_sentences = any(column.kind == "text" for column in varied)
    is_varied = len(sizes) >= MIN_DUPLICATE_GROUPS and (len(varied) >= 2 or has_sentences)
    too_common = sizes > max(MAX_COPIES, MAX_SHARE_OF_COPIES * rows, 3 * np.median(sizes) if is_varied else 0)
    if too_common.any() and not is_varied:
        return None
    is_too_common = too_common[copy_ids]
    repeats = int((sizes[~too_common] - 1).sum())
    # As when a file is pasted twice. One category with levels of equal size looks the same, and is not.
    one_category = len(features) == 1 and features[0].kind == "category"
    all_repeated = len(sizes) >= MIN_DUPLICATE_GROUPS and np.gcd.reduce(sizes) > 1 and not one_category
    if repeats < 2:
        return None
    if not (all_repeated or has_sentences) and repeats < TIMES_CHANCE * _chance_repeats(
        table, names, ~is_too_common
    ):
        return None
    return pd.factorize(np.where(is_too_common, len(sizes) + np.arange(rows), copy_ids))[0]


def are_copies(table: AuditedTable, copy_ids: np.ndarray, target: Target | None, rows: np.ndarray) -> bool:
    """Return whether enough of `rows` repeat, and repeat the target too."""
    rows = table.sample(rows, len(rows), target)  # in a file sorted by its target, neighbours would agree
    rows = rows[np.argsort(copy_ids[rows], kind="stable")]
    repeats = np.flatnonzero(copy_ids[rows[1:]] == copy_ids[rows[:-1]])
    common = len(repeats) >= max(1, COPIED_SHARE * len(rows))
    if target is None or len(repeats) == 0:
        return common
    agree = target.values[rows[repeats]] == target.values[rows[repeats + 1]]
    enough = np.maximum(MIN_COPIES_IN_A_CLASS, COPIED_SHARE_OF_A_CLASS * target.class_sizes(rows))
    in_a_class = (target.class_sizes(rows[repeats[agree]]) >= enough).any()
    return bool(agree.mean() >= AGREEMENT and (common or in_a_class))


def copies_finding(copy_ids: np.ndarray, resampling: Resampling, override: str) -> Finding:
    """Report the copied rows. `override` is any option that stops the splits from keeping groups whole."""
    repeats = len(copy_ids) - int(copy_ids.max()) - 1
    seen = (
        f"{repeats:,} of {len(copy_ids):,} rows repeat another row, far more than would coincide by chance."
    )
    if any(is_constant_within(copy_ids, by) for by in (resampling.groups, resampling.time_index)):
        headline = f"{repeats:,} copied rows: copies share a fold"
        done = "Copies share a fold, so no model is tested on a row that it has seen."
        groups_copies = resampling.grouped and not resampling.group
        undo = "--group none splits them like any other rows." if groups_copies else ""
    else:
        headline = f"{repeats:,} copied rows may inflate the scores"
        subject = f"With {override}, a row" if override else "A row"
        done = f"{subject} can be tested while its copy is in training, so the scores may be too good."
        undo = "Remove the copies from the file."
        if override:
            undo = f"Leave out {override} to keep copies together."
    return Finding("copied-rows", (), headline, seen, done, undo)


def _chance_repeats(table: AuditedTable, names: list[str], mask: np.ndarray) -> int:
    """Count the rows that repeat once each column is shuffled independently."""
    rng = np.random.default_rng(0)  # what is found in a table must not change with --seed
    columns = (rng.permutation(np.sort(table.cell_hashes(name)[mask])) for name in names)
    combined = combine_hashes(columns, int(mask.sum()))
    return len(combined) - len(pd.unique(combined))
