"""A model's description of its table: how to read each column, and how to make inputs and targets of it."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.runtime.features.derive import Derive, Evaluate, Filter
from spotcheck.runtime.inner_folds import InnerFolds, Weights, singletons_for_missing
from spotcheck.runtime.inputs import Input, make_inputs
from spotcheck.runtime.parsing.cells import parse
from spotcheck.runtime.parsing.new_table import (
    ColumnSchema,
    Table,
    array_as_frame,
    differences,
    raw_table,
    read_columns,
)
from spotcheck.runtime.parsing.styles import RawTable, Unreadable
from spotcheck.runtime.related.join import Join
from spotcheck.runtime.targets import Output

ROWS_AT_ONCE = 50_000  # that a pipeline predicts, which bounds its memory

NamedColumn = tuple[str, ColumnSchema]


def read_column(table: RawTable, name: str, schema: ColumnSchema) -> np.ndarray:
    """Parse one column of a table as training did."""
    return np.asarray(parse(*read_columns(table, {name: schema})[name], schema.type))


@dataclass(frozen=True)
class SplitRule:
    """The columns that a model's inner splits follow, by their role: "time", "group" or "fold"."""

    columns: dict[str, NamedColumn] = field(default_factory=dict)
    groups_copies: bool = False  # rows with the same inputs are one group
    gap: int = 0
    seed: int = 0

    def inner_folds(self, table: RawTable, inputs: pd.DataFrame) -> InnerFolds:
        """Return the groups and times of a table's rows, warning of any column that cannot be read."""
        ids = {}
        if self.groups_copies:
            ids["group"] = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
        for role, (name, schema) in self.columns.items():
            try:
                values = pd.Series(read_column(table, name, schema))
            except Unreadable as error:
                warnings.warn(f"The model's inner splits cannot follow {name!r}. {error}", stacklevel=4)
                continue
            codes = pd.factorize(values.mask(values == -1) if role == "fold" else values, sort=True)[0]
            ids[role] = codes if role == "time" else singletons_for_missing(codes)
        return InnerFolds(ids.get("group", ids.get("fold")), ids.get("time"), self.gap, self.seed)


@dataclass(frozen=True)
class TableSchema:
    """The stages between a table and a pipeline.

    Attributes
    ----------
    derive : Derive
        Reads the table's columns, and adds the derived ones.
    inputs : tuple of Input
        The columns that the pipeline takes.
    output : Output
        The targets, and the form of the predictions.
    where : Filter or None
        The condition that the training rows meet.
    weight : tuple of (str, ColumnSchema) or None
        The column of row weights, which are divided by `weight_scale`.
    splits : SplitRule
        What the model's inner splits follow.
    joins : tuple of Join
        The related tables, whose columns a table must be given before it is read.
    array_width : int
        The number of columns of the array that it was fitted on, or 0 for any other table.
    """

    derive: Derive
    inputs: tuple[Input, ...]
    output: Output = Output()
    where: Filter | None = None
    weight: NamedColumn | None = None
    weight_scale: float = 1.0
    splits: SplitRule = SplitRule()
    joins: tuple[Join, ...] = ()
    array_width: int = 0

    def as_table(self, X: Any) -> Any:
        """Return an array as a frame, if the model was fitted on one. Any other table is left as it is."""
        is_table = isinstance(X, pd.DataFrame) or hasattr(X, "is_converted")
        if isinstance(X, pd.Series) and X.name in self.derive.columns:
            return X.to_frame()
        return X if is_table or not self.array_width else array_as_frame(X, self.array_width)

    def read(
        self, X: Table, evaluate: Evaluate | None = None, report_new_values: bool = True
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the pipeline's inputs, and a sentence for each way in which `X` is unlike training's."""
        columns = self.derive.transform(X, evaluate)
        inputs = make_inputs(columns, self.inputs, self.levels)
        notes = list(differences(columns, self.derive.columns, report_new_values))
        return (inputs.set_axis(X.index) if isinstance(X, pd.DataFrame) else inputs), notes

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """The categories that training saw, by column."""
        return {name: column.labels or () for name, column in self.derive.columns.items()}

    @property
    def training_columns(self) -> list[str]:
        """The columns of a table that a fit reads, apart from those of the filter."""
        others = [*self.splits.columns.values(), *filter(None, [self.weight])]
        targets = [target.name for target in self.output.targets]
        return list(dict.fromkeys([*self.derive.sources, *targets, *(name for name, _ in others)]))

    def training_rows(self, X: Table) -> tuple[RawTable, np.ndarray]:
        """Return the rows that meet the filter, if the table has its columns, and their positions."""
        table = raw_table(X, [*self.training_columns, *(self.where.sources if self.where else ())])
        rows = self.where.rows(table) if self.where else np.arange(table.rows)
        return table.take(rows), rows

    def weights(self, table: RawTable, given: Any, rows: np.ndarray) -> Weights:
        """Return the scaled weights of some rows: the `given` ones, or else those of the weight column."""
        if given is None and self.weight is None:
            return None
        if given is None and self.weight:
            given = read_column(table, *self.weight)
        return self.scaled_weights(np.asarray(given, float)[rows])

    def scaled_weights(self, weights: np.ndarray) -> np.ndarray:
        """Validate row weights, and put them on the scale that training used."""
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("Every row needs a weight of 0 or more.")
        return weights / self.weight_scale
