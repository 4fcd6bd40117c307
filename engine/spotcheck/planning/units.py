"""Which rows a bootstrap has to draw together."""

from collections.abc import Sequence

import numpy as np

from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Split

MIN_BLOCKS = 5  # in a fold, or a draw within it could leave nothing to score


def bootstrap_units(layout: Layout, splits: Sequence[Split], rows: int) -> np.ndarray | None:
    """A number for each of the table's `rows`, counted from 0, or None where each stands alone."""
    if layout.steps is None and layout.group_ids is None:
        return None
    units = np.arange(rows) + rows
    if layout.steps is not None:
        first = 0
        for split in splits:
            blocks = _time_blocks(layout.steps, layout.group_ids, split.test)
            units[split.test] = first + blocks
            first += blocks.max() + 1
    elif layout.group_ids is not None:
        units[: len(layout.group_ids)] = layout.group_ids
    return np.unique(units, return_inverse=True)[1].astype(np.int32)


def _time_blocks(steps: np.ndarray, group_ids: np.ndarray | None, test: np.ndarray) -> np.ndarray:
    times, step = np.unique(steps[test], return_inverse=True)
    if len(times) >= MIN_BLOCKS:
        # The cube root of the series' length is the usual size for a block bootstrap.
        length = min(round(float(steps.max() + 1) ** (1 / 3)), len(times) // MIN_BLOCKS)
        return step // length
    return np.arange(len(test)) if group_ids is None else np.unique(group_ids[test], return_inverse=True)[1]
