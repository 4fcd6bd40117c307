"""The grids of partial dependence. Each value is given by rows of the table that have it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input

POINTS = 15
MAX_LEVELS = 12
TAIL = 0.025  # the share of rows left out at each end, because little is known there
MIN_ROWS = 10  # that must share a value, or its label could identify one person


class Point(NamedTuple):
    """One value of a grid."""

    rows: np.ndarray  # rows that have the value, or for a date the rows of its period, in order
    size: int  # the number of rows that lie nearest to it

    @property
    def row(self) -> int:
        return int(self.rows[len(self.rows) // 2])


class Grid(NamedTuple):
    """The values at which a column's effect is measured."""

    points: list[Point]  # a column of rare categories has none
    deciles: list[int]  # the row at each decile
    words: tuple[str, ...] = ()  # for a text, the word that each point adds to it


def make_grid(cells: pd.Series, item: Input) -> Grid:
    """Return a column's grid, from the cells of its first input, indexed by their rows."""
    rows = (cells.dropna() if item.kind == "number" else cells[:0]).sort_values(kind="stable").index
    return Grid(_points(cells, item), [int(rows[n * len(rows) // 10]) for n in range(1, 10) if len(rows)])


def _points(cells: pd.Series, item: Input) -> list[Point]:
    if item.kind == "text":
        return []
    if item.kind == "category":
        groups = sorted(cells.groupby(pd.factorize(cells)[0]).indices.values(), key=len, reverse=True)
        return _frequent_points([cells.index.to_numpy()[group] for group in groups[:MAX_LEVELS]])
    known = cells.dropna().sort_values(kind="stable")
    missing = _frequent_points([cells.index.to_numpy()[cells.isna()]])
    rows, (values, firsts, counts) = known.index.to_numpy(), np.unique(known, True, False, True)
    if len(values) <= MAX_LEVELS:
        return _frequent_points(np.split(rows, firsts[1:])) + missing
    if item.part:  # whole periods, or the weekday and hour of a single date would pass for a trend
        return [Point(period, len(period)) for period in np.array_split(rows, MAX_LEVELS)] + missing
    # One very common value, such as 0, must not take all the points.
    cumulative = np.cumsum(np.minimum(counts, len(rows) / POINTS))
    chosen = np.unique(np.searchsorted(cumulative, cumulative[-1] * np.linspace(TAIL, 1 - TAIL, POINTS)))
    nearest = np.searchsorted(values[chosen][:-1] / 2 + values[chosen][1:] / 2, values)
    sizes = np.bincount(nearest, counts, len(chosen))
    return [Point(rows[[firsts[at]]], int(size)) for at, size in zip(chosen, sizes, strict=True)] + missing


def _frequent_points(groups: list[np.ndarray]) -> list[Point]:
    return [Point(rows[:1], len(rows)) for rows in groups if len(rows) >= MIN_ROWS]
