"""The inputs and results of the data checks, and the statistics that they share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.schema import Column
from spotcheck.data.values import category_codes
from spotcheck.planning.roles import ColumnRoles
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling
from spotcheck.runtime.parsing.cells import Style
from spotcheck.runtime.related.join import Join

COLUMNS_TO_ORDER_BY = 6
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(eq=False)
class AuditedTable:
    """A table under audit, whose column roles change as the checks run."""

    frame: pd.DataFrame
    columns: dict[str, Column]  # with the roles given so far
    choices: ColumnRoles
    keys: frozenset[str]  # identifiers, whether or not they are kept
    styles: dict[str, Style] = field(default_factory=dict)
    derived: Collection[str] = ()
    typed: Collection[str] = ()  # the columns whose type the user has set
    joins: tuple[Join, ...] = ()
    spelling_out: list[str] = field(default_factory=list)  # the texts whose words give the target away
    _codes: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def features(self) -> list[Column]:
        """The feature columns, apart from identifiers."""
        return [c for c in self.columns.values() if c.role == "feature" and c.name not in self.keys]

    @cached_property
    def joined(self) -> dict[str, Join]:
        """The join that gave each column of a related table."""
        return {each.name: join for join in self.joins for each in join.features}

    def is_aggregate(self, name: str) -> bool:
        return name in self.joined and not self.joined[name].is_lookup

    def codes(self, name: str) -> np.ndarray:
        """Return a column's integer codes, in the order of its values, with -1 where it is missing."""
        if name not in self._codes:
            series = self.frame[name]
            is_text = self.columns[name].stored == "text"
            codes = category_codes(series)[0] if is_text else pd.factorize(series, sort=True)[0]
            self._codes[name] = codes.astype(np.int32)
        return self._codes[name]

    def numbers(self, columns: list[Column], rows: np.ndarray) -> np.ndarray:
        """Return some columns and rows as a matrix of floats.

        NaN stands for missing and infinite values. Text gives its codes, and dates their microseconds.
        """
        matrix = np.empty((len(rows), len(columns)), order="F")
        for at, column in enumerate(columns):
            if column.stored == "text":
                codes = self.codes(column.name)[rows]
                matrix[:, at] = np.where(codes < 0, np.nan, codes)
            elif column.stored == "date":
                dates = self.frame[column.name].to_numpy()[rows]
                matrix[:, at] = np.where(np.isnat(dates), np.nan, dates.astype(np.int64))
            else:
                matrix[:, at] = self.frame[column.name].to_numpy()[rows]
        matrix[np.abs(matrix) > np.finfo(np.float32).max] = np.nan
        return matrix

    def cell_hashes(self, name: str) -> np.ndarray:
        if self.columns[name].stored != "number":
            return pd.util.hash_array(self.codes(name))
        values = self.frame[name].to_numpy()
        return pd.util.hash_array(np.where(np.isnan(values), np.nan, values + 0.0))  # one NaN, one zero

    def row_hashes(self, names: Iterable[str]) -> np.ndarray:
        return combine_hashes(map(self.cell_hashes, names), len(self.frame))

    def sample(self, rows: np.ndarray, most: int, target: Target | None = None) -> np.ndarray:
        """Return at most so many of these rows, in an order that looks random but follows from their cells.

        What a check finds then depends neither on the order of the file nor on the seed.
        """
        hashes = self._content_hashes[rows]
        if target is not None:  # by rank, which is the same for numbers and for their class codes
            values = target.values[rows].reshape(len(rows), -1)[:, 0]
            hashes = hashes * _MIXER + pd.util.hash_array(pd.factorize(values, sort=True)[0])
        if not pd.Index(hashes).is_unique:  # equal rows must not end up next to each other
            hashes = hashes + pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64) * _MIXER
        keys = pd.util.hash_array(hashes)
        first = np.argpartition(keys, most)[:most] if most < len(rows) else np.arange(len(rows))
        return rows[first[np.argsort(keys[first])]]

    @cached_property
    def _content_hashes(self) -> np.ndarray:
        columns = [c for c in self.columns.values() if c.role != "target" and c.name not in self.keys]
        varied = sorted(columns, key=lambda column: -column.distinct)[:COLUMNS_TO_ORDER_BY]
        return self.row_hashes(column.name for column in varied)


@dataclass(frozen=True, eq=False)
class CheckInput:
    """The input of a check that reads the target."""

    table: AuditedTable
    target: Target
    rows: np.ndarray  # those with a target, outside the holdout
    resampling: Resampling
    only_trees: bool = False  # the user has named the run's models, and all are made of trees
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class CheckResult:
    """A check's finding, and the columns that it excludes from the features."""

    finding: Finding
    excluded: tuple[str, ...] = ()
    reason: str = ""  # why they are excluded


def combine_hashes(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    return reduce(lambda mixed, column: mixed * _MIXER + column, columns, np.zeros(rows, np.uint64))


def ranks(values: np.ndarray) -> np.ndarray:
    """Rank the values down each column. Ties share a rank, and missing values stay missing."""
    return pd.DataFrame(values).rank().to_numpy().reshape(values.shape)


def pair_similarity(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, are_labels: bool
) -> np.ndarray:
    """Return the similarity of paired rows in each column: 1 if equal, 0 if like any two of them.

    For pairs that share a value of some column, this is the share of variance that the column explains,
    without the gain that many small groups would show by chance.
    """
    left, right = values[first], values[second]
    both = np.concatenate([left, right])
    with np.errstate(all="ignore"):
        if are_labels:
            columns = both.reshape(len(both), -1).T
            shares = [np.unique(column, return_counts=True)[1] / len(both) for column in columns]
            by_chance = np.array([1 - (share**2).sum() for share in shares])
            return 1 - (left != right).mean(axis=0) / by_chance
        return np.atleast_1d(1 - ((left - right) ** 2).mean(axis=0) / (2 * both.var(axis=0)))


def neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs of positions that are adjacent once sorted, and whether each pair is equal."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    return order[:-1], order[1:], values[order[:-1]] == values[order[1:]]
