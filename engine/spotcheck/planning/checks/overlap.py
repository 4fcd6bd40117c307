"""A --test file that is not as new to the models as a holdout should be."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.planning.checks.copies import COPIED_SHARE, row_hashes
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.checks.time_order import time_steps
from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Split

TIMES_AS_OFTEN = 3  # as training rows repeat each other


def overlap_finding(
    table: AuditedTable, both: pd.DataFrame, layout: Layout, holdout: Split, where: str
) -> Finding | None:
    """`both` is the table with the test rows appended."""
    table = replace(table, frame=both, _codes={})
    facts, train, test = [], holdout.train, holdout.test
    hashes = row_hashes(table, [column.name for column in table.features])
    repeated = np.isin(hashes[test], hashes[train])
    usual = pd.Series(hashes[train]).duplicated(keep=False).mean() if layout.group_ids is None else 0
    if table.features and repeated.mean() >= max(COPIED_SHARE, TIMES_AS_OFTEN * usual):
        facts.append(f"{repeated.sum():,} repeat a training row")
    if layout.subject and layout.grouped:
        codes = table.codes(layout.subject)
        if known := np.count_nonzero(np.isin(codes[test], codes[train]) & (codes[test] >= 0)):
            facts.append(f"{known:,} have a {layout.subject} that is in training")
    if layout.time:
        steps = time_steps(table, layout.time)
        if early := np.count_nonzero((steps[test] >= 0) & (steps[test] <= steps[train].max())):
            facts.append(f"{early:,} are no later than the last training row")
    if not facts:
        return None
    return Finding(
        "test-overlap",
        (),
        f"{where} overlaps the training rows",
        f"Of the {len(test):,} rows of {where}, {' and '.join(facts)}.",
        "The file is used as given, so the holdout's score may be too good.",
        "Remove those rows, or let --holdout cut one.",
    )
