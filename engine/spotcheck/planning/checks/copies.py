"""Rows that are copies of each other, as opposed to rows that happen to coincide."""

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.planning.checks.table import AuditedTable, mixed_hashes
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling, is_constant_within

COPIED_SHARE = 0.05
SHARE_WORTH_A_LOOK = 0.005  # it may be a small class that was copied
COPIED_SHARE_OF_A_CLASS = 0.25
MIN_COPIES_IN_A_CLASS = 10
TIMES_CHANCE = 10
AGREEMENT = 0.9
MAX_COPIES, MAX_SHARE_OF_COPIES = 10, 0.02  # more equal rows than both are a common case, not copies
MIN_DUPLICATE_GROUPS = 15


def suspected_copies(table: AuditedTable) -> np.ndarray | None:
    """A number for each row, shared by its copies. This half of the check does not read the target."""
    rows, features = len(table.frame), table.features
    if not features or max(column.distinct for column in features) > (1 - SHARE_WORTH_A_LOOK) * rows:
        return None
    names = [column.name for column in features]
    copy_ids = pd.factorize(table.row_hashes(names))[0]
    sizes = np.bincount(copy_ids)
    if rows - len(sizes) < max(2, SHARE_WORTH_A_LOOK * rows):
        return None
    # Where a column differs in most distinct rows, two rows hardly coincide by chance.
    telling = len(sizes) >= MIN_DUPLICATE_GROUPS and sum(c.distinct > len(sizes) / 2 for c in features) >= 2
    too_common = sizes > max(MAX_COPIES, MAX_SHARE_OF_COPIES * rows, 3 * np.median(sizes) if telling else 0)
    if too_common.any() and not telling:
        return None
    is_too_common = too_common[copy_ids]
    repeats = int((sizes[~too_common] - 1).sum())
    # As when a file is pasted twice. One category with levels of equal size looks the same, and is not.
    one_category = len(features) == 1 and features[0].kind == "category"
    all_repeated = len(sizes) >= MIN_DUPLICATE_GROUPS and np.gcd.reduce(sizes) > 1 and not one_category
    if repeats < 2 or not (
        all_repeated or repeats >= TIMES_CHANCE * _by_chance(table, names, ~is_too_common)
    ):
        return None
    return pd.factorize(np.where(is_too_common, len(sizes) + np.arange(rows), copy_ids))[0]


def are_copies(table: AuditedTable, copy_ids: np.ndarray, target: Target | None, rows: np.ndarray) -> bool:
    """Whether enough of `rows` repeat, and repeat the target too."""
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


def copies_finding(copy_ids: np.ndarray, resampling: Resampling, undone_by: str) -> Finding:
    """`undone_by` is the option, if any, that stops the splits from keeping groups whole."""
    repeats = len(copy_ids) - int(copy_ids.max()) - 1
    seen = (
        f"{repeats:,} of {len(copy_ids):,} rows repeat another row, far more than would coincide by chance."
    )
    if any(is_constant_within(copy_ids, by) for by in (resampling.groups, resampling.time_index)):
        return Finding(
            "copied-rows",
            (),
            f"{repeats:,} copied rows: copies share a fold",
            seen,
            "Copies share a fold, so no model is tested on a row that it has seen.",
            "--group none splits them like any other rows."
            if resampling.grouped and not resampling.group
            else "",
        )
    return Finding(
        "copied-rows",
        (),
        f"{repeats:,} copied rows may inflate the scores",
        seen,
        f"{f'With {undone_by}, a' if undone_by else 'A'} row can be tested while its copy is in training, "
        "so the scores may be too good.",
        f"Leave out {undone_by} to keep copies together."
        if undone_by
        else "Remove the copies from the file.",
    )


def _by_chance(table: AuditedTable, names: list[str], among: np.ndarray) -> int:
    """How many rows repeat once each column is shuffled on its own."""
    draw = np.random.default_rng(0)  # what is found in a table must not change with --seed
    columns = (draw.permutation(np.sort(table.cell_hashes(name)[among])) for name in names)
    combined = mixed_hashes(columns, int(among.sum()))
    return len(combined) - len(pd.unique(combined))
