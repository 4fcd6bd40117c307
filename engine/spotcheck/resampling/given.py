"""The splits of a splitter that was given from Python."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, Self

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.options import GIVEN
from spotcheck.resampling.splitters import Split


class GivenSplits(str):
    """The value of `cv` for a splitter. It is saved as its text, since a run keeps its splits itself."""

    splits: list[Split]
    repeats: int

    @classmethod
    def of(cls, indices: Iterable[Any], rows: int, repeats: int, most: int) -> Self:
        """Take up to `most` pairs of training and test indices into a table of this many rows."""
        given, positions = cls(GIVEN), np.arange(rows, dtype=np.int32)
        given.splits = [Split(positions[train], positions[test]) for train, test in islice(indices, most)]
        given.repeats = repeats
        if not given.splits:
            raise SpotcheckError("cv gave no splits. A generator can be used only once.")
        if any(np.isin(split.test, split.train).any() for split in given.splits):
            raise SpotcheckError("cv tests rows that it also trains on, so its scores would mean nothing.")
        return given

    def among(self, rows: np.ndarray) -> list[Split]:
        """Return the splits with only these rows, which have a target and lie outside any test set."""
        splits = [Split(*(part[np.isin(part, rows)] for part in (s.train, s.test))) for s in self.splits]
        if not all(len(split.train) and len(split.test) for split in splits):
            raise SpotcheckError("A split of cv has no rows with a target to train on, or none to test on.")
        return splits

    def follow(self, time_index: np.ndarray) -> bool:
        """Return whether every split trains only on the past."""
        if (time_index < 0).any():
            return False
        return all(
            time_index[s.train].max(initial=0) <= time_index[s.test].min(initial=len(time_index))
            for s in self.splits
        )

    def keep_whole(self, group_ids: np.ndarray) -> bool:
        return not any(np.isin(group_ids[split.test], group_ids[split.train]).any() for split in self.splits)
