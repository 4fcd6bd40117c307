"""Shapley values of any function, by giving a background row the row's own values, one column at a time.

Each order of the columns is also taken backwards, which is exact for interactions between two columns. With
few columns every order is taken. The orders are seeded, so a row's values do not depend on the other rows.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

MAX_COLUMNS_EXACT = 5
MAX_PREDICTIONS_FOR_A_ROW = 20_000  # a wider table uses fewer of the background rows
CELLS_AT_ONCE = 2_000_000


class PermutationSampler:
    """`owners` has the number of the user's column for each column of `background`, an array or a frame."""

    def __init__(
        self,
        function: Callable[[Any], np.ndarray],
        background: Any,
        owners: np.ndarray,
        columns: int,
        threads: int,
    ) -> None:
        self.function, self.background, self.owners = function, background, owners
        self.threads, is_exact = threads, columns <= MAX_COLUMNS_EXACT
        count = int(np.clip(MAX_PREDICTIONS_FOR_A_ROW // (2 * columns), 1, len(background)))
        if is_exact:
            self.ranks = np.array([*permutations(range(columns))] * count)
        else:
            forwards = np.random.default_rng(0).permuted(np.tile(np.arange(columns), (count, 1)), axis=1)
            self.ranks = np.hstack([forwards, columns - 1 - forwards]).reshape(-1, columns)
        # Each prediction is one step of one order. Those that would mix the same values are made once.
        order, step = np.divmod(np.arange(len(self.ranks) * (columns + 1)), columns + 1)
        start = order * count // len(self.ranks)
        if is_exact:
            keys = (self.ranks[order] < step[:, None]) @ 2 ** np.arange(columns) + start * 2**columns
        else:
            keys = np.where(step == 0, start, count + np.arange(len(step)))
        _, distinct, self.places = np.unique(
            np.where(step == columns, -1, keys), return_index=True, return_inverse=True
        )
        self.order, self.step, self.start = order[distinct], step[distinct], start[distinct]

    def __call__(self, X: Any, quantities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row's quantity, the base value and the effect of each of the user's columns."""
        total = len(X) * len(self.order)
        at_once = max(min(CELLS_AT_ONCE // X.shape[1], -(-total // self.threads)), 1)

        def predict(first: int) -> np.ndarray:
            row, mix = np.divmod(np.arange(first, min(first + at_once, total)), len(self.order))
            return self.function(self._mixed(X, row, mix))[np.arange(len(row)), quantities[row]]

        with ThreadPoolExecutor(self.threads) as pool:
            outputs = np.concatenate(list(pool.map(predict, range(0, total, at_once))))
        paths = outputs.reshape(len(X), -1)[:, self.places].reshape(len(X), len(self.ranks), -1)
        effects = np.take_along_axis(np.diff(paths), self.ranks[None], axis=2)
        return paths[:, :, 0].mean(axis=1), effects.mean(axis=1)

    def _mixed(self, X: Any, row: np.ndarray, mix: np.ndarray) -> Any:
        is_own = self.ranks[self.order[mix]] < self.step[mix, None]
        return mixed(X, row, self.background, self.start[mix], is_own[:, self.owners])


def mixed(X: Any, rows: np.ndarray, others: Any, other_rows: np.ndarray, is_own: np.ndarray) -> Any:
    """These rows of `X`, with the cells of the other rows wherever `is_own` is false."""
    if not isinstance(X, pd.DataFrame):
        return np.where(is_own, X[rows], others[other_rows])
    columns = {
        name: np.where(is_own[:, at], X[name].to_numpy()[rows], others[name].to_numpy()[other_rows])
        for at, name in enumerate(X.columns)
    }
    return pd.DataFrame({name: pd.Series(cells, dtype=cells.dtype) for name, cells in columns.items()})
