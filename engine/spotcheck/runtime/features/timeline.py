"""The time column of a table, and the series that its rows belong to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.time_steps import TimeStep


class Timeline(NamedTuple):
    """The time column of a table, with its step, series columns and seasons."""

    time: str
    step: TimeStep
    series: Sequence[str] = ()
    seasons: Mapping[str, int] = {}  # in steps, the shortest first
    clock: str = "local date"  # how the time is read

    @property
    def season(self) -> int:
        """The length of the shortest season in steps, or 1 if there is none."""
        return next(iter(self.seasons.values()), 1)


def series_codes(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Return the number of each row's series, in order of first appearance."""
    if not names:
        return np.zeros(len(frame), int)
    return frame.groupby(list(names), sort=False, dropna=False).ngroup().to_numpy()
