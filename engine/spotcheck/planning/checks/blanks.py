"""Categories that have blank cells beside a label, such as None, that pandas reads as blank too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input
from spotcheck.planning.target import Target
from spotcheck.runtime.cells import BLANK_TO_PANDAS
from spotcheck.runtime.labels import label_key

MIN_Z_TO_KEEP_APART = 4


def with_blanks_as_labels(
    inputs: Sequence[Input], frame: pd.DataFrame, target: Target | None, rows: np.ndarray
) -> Iterator[Input]:
    """The two count as one unless the target tells them apart, so that `pd.read_csv` loses nothing."""
    for item in inputs:
        if (
            item.kind == "category"
            and item.missing
            and item.levels > 1
            and frame[item.source].dtype == "category"
        ):
            cells = frame[item.source]
            lost = [label for label in BLANK_TO_PANDAS if label in cells.cat.categories]
            if len(lost) == 1 and not (target and _differ(target, rows, cells.isna(), cells == lost[0])):
                item = replace(item, missing=False, blank=label_key(lost[0], item.cased))
        yield item


def _differ(target: Target, rows: np.ndarray, first: pd.Series, second: pd.Series) -> bool:
    one, other = (np.flatnonzero(chosen.to_numpy()[rows]) for chosen in (first, second))
    for part in target.parts or (target,):
        y = part.values[rows[np.append(one, other)]]
        columns = y[:, None] == np.unique(y) if part.labels else pd.Series(y).rank().to_numpy()[:, None]
        with np.errstate(all="ignore"):
            correlations = np.corrcoef(np.arange(len(y)) < len(one), columns.T)[0, 1:] if len(y) > 2 else 0
        if np.any(np.abs(correlations) * np.sqrt(len(y)) > MIN_Z_TO_KEEP_APART):
            return True
    return False
