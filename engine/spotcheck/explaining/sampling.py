"""Shapley values of any function, by sampling permutations of the columns.

A background row is given the explained row's values, one column at a time. Each order of the columns is also
taken backwards, which is exact for interactions between two columns. With few columns every order is taken.
The orders are seeded, so a row's values do not depend on the other rows.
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


def sample_permutations(columns: int, background_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each permutation's ranks of the columns, and the background row from which it starts."""
    count = int(np.clip(MAX_PREDICTIONS_FOR_A_ROW // (2 * columns), 1, background_rows))
    if columns <= MAX_COLUMNS_EXACT:
        ranks = np.array([*permutations(range(columns))] * count)
    else:
        forwards = np.random.default_rng(0).permuted(np.tile(np.arange(columns), (count, 1)), axis=1)
        ranks = np.hstack([forwards, columns - 1 - forwards]).reshape(-1, columns)
    return ranks, np.arange(len(ranks)) * count // len(ranks)


def shapley_of_sum(
    link: Callable[[np.ndarray], np.ndarray], terms: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the base values and Shapley values of a link function of additive scores.

    The model is never called. Both arrays are rows x scores x columns, with the intercept last. `link`
    removes the axis of the scores.
    """
    ranks, starts = sample_permutations(terms.shape[2] - 1, len(background))
    base, effects = np.zeros(len(terms)), np.zeros((len(terms), ranks.shape[1]))
    for rank, start in zip(ranks, starts, strict=True):
        changes = (terms - background[start])[:, :, np.append(-1, np.argsort(rank))]
        changes[:, :, 0] = background[start].sum(axis=1)
        path = link(changes.cumsum(axis=2))
        base, effects = base + path[:, 0], effects + np.diff(path)[:, rank]
    return base / len(ranks), effects / len(ranks)


class PermutationSampler:
    """A model-agnostic explainer, which estimates Shapley values from permutations of the columns.

    `background` is an array or a frame. For each of its columns, `sources` has the index of the user's column
    that it is made from.
    """

    def __init__(
        self,
        function: Callable[[Any], np.ndarray],
        background: Any,
        sources: np.ndarray,
        columns: int,
        threads: int,
    ) -> None:
        self.function, self.background, self.sources = function, background, sources
        self.threads, is_exact = threads, columns <= MAX_COLUMNS_EXACT
        self.ranks, starts = sample_permutations(columns, len(background))
        count = starts[-1] + 1
        # Each prediction is one step of one order. Those that would mix the same values are made once.
        order, step = np.divmod(np.arange(len(self.ranks) * (columns + 1)), columns + 1)
        start = starts[order]
        if is_exact:
            keys = (self.ranks[order] < step[:, None]) @ 2 ** np.arange(columns) + start * 2**columns
        else:
            keys = np.where(step == 0, start, count + np.arange(len(step)))
        _, distinct, self.inverse = np.unique(
            np.where(step == columns, -1, keys), return_index=True, return_inverse=True
        )
        self.order, self.step, self.start = order[distinct], step[distinct], start[distinct]

    def __call__(self, X: Any, quantities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the base value and the effect of each of the user's columns, for each row's quantity."""
        total = len(X) * len(self.order)
        at_once = max(min(CELLS_AT_ONCE // X.shape[1], -(-total // self.threads)), 1)

        def predict(first: int) -> np.ndarray:
            row, mix = np.divmod(np.arange(first, min(first + at_once, total)), len(self.order))
            return self.function(self._mixed(X, row, mix))[np.arange(len(row)), quantities[row]]

        with ThreadPoolExecutor(self.threads) as pool:
            outputs = np.concatenate(list(pool.map(predict, range(0, total, at_once))))
        paths = outputs.reshape(len(X), -1)[:, self.inverse].reshape(len(X), len(self.ranks), -1)
        effects = np.take_along_axis(np.diff(paths), self.ranks[None], axis=2)
        return paths[:, :, 0].mean(axis=1), effects.mean(axis=1)

    def _mixed(self, X: Any, row: np.ndarray, mix: np.ndarray) -> Any:
        from_row = self.ranks[self.order[mix]] < self.step[mix, None]
        return mixed(X, row, self.background, self.start[mix], from_row[:, self.sources])


def mixed(X: Any, rows: np.ndarray, others: Any, other_rows: np.ndarray, from_row: np.ndarray) -> Any:
    """Return these rows of `X`, with the cells of the other rows wherever `from_row` is false."""
    if not isinstance(X, pd.DataFrame):
        return np.where(from_row, X[rows], others[other_rows])
    columns = {
        name: np.where(from_row[:, at], X[name].to_numpy()[rows], others[name].to_numpy()[other_rows])
        for at, name in enumerate(X.columns)
    }
    return pd.DataFrame({name: pd.Series(cells, dtype=cells.dtype) for name, cells in columns.items()})
