"""The check for a --test file that overlaps the training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.planning.checks.copies import COPIED_SHARE
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.checks.time_order import time_ranks
from spotcheck.resampling.resampling import Resampling
from spotcheck.resampling.splitters import Split

TIMES_AS_OFTEN = 3  # as training rows repeat each other


def overlap_finding(
    table: AuditedTable, combined: pd.DataFrame, resampling: Resampling, holdout: Split, source: str
) -> Finding | None:
    """Report test rows that repeat a training row, share its group, or are not later than training.

    `combined` is the table with the test rows appended, and `source` names their file.
    """
    table = replace(table, frame=combined, _codes={})
    facts, train, test = [], holdout.train, holdout.test
    hashes = table.row_hashes([column.name for column in table.features])
    repeated = np.isin(hashes[test], hashes[train])
    base_rate = pd.Series(hashes[train]).duplicated(keep=False).mean() if resampling.group_ids is None else 0
    if table.features and repeated.mean() >= max(COPIED_SHARE, TIMES_AS_OFTEN * base_rate):
        facts.append(f"{repeated.sum():,} repeat a training row")
    if resampling.group and resampling.grouped:
        codes = table.codes(resampling.group)
        if known := np.count_nonzero(np.isin(codes[test], codes[train]) & (codes[test] >= 0)):
            facts.append(f"{known:,} have a {resampling.group} that is in training")
    if resampling.time:
        time_index = time_ranks(table, resampling.time)
        if early := np.count_nonzero((time_index[test] >= 0) & (time_index[test] <= time_index[train].max())):
            facts.append(f"{early:,} are no later than the last training row")
    if not facts:
        return None
    return Finding(
        "test-overlap",
        (),
        f"{source} overlaps the training rows",
        f"Of the {len(test):,} rows of {source}, {' and '.join(facts)}.",
        "The file is used as given, so its score may be too good.",
        "Remove those rows, or use --holdout in place of --test.",
    )
