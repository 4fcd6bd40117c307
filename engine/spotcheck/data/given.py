"""Turning the `X` and `y` of scikit-learn into a table, and reading a frame without cleaning it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from spotcheck.data.dataset import Dataset
from spotcheck.data.read import NAME, raw_frame, sampled
from spotcheck.data.reading.convert import convert_table
from spotcheck.data.reading.frames import flat_frame
from spotcheck.data.values import unused_name
from spotcheck.errors import SpotcheckError
from spotcheck.layout import Container, GivenColumn, Layout
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER, Style
from spotcheck.runtime.parsing.new_table import array_as_frame

MAX_CELLS_OF_A_SPARSE_MATRIX = 20_000_000  # it is held as a dense table


class GivenTable(NamedTuple):
    """A frame of the user's features, and of any targets and groups that were given beside them."""

    frame: pd.DataFrame
    container: Container

    @classmethod
    def of(cls, X: Any) -> "GivenTable":
        if isinstance(X, pd.DataFrame):
            return cls(X, "frame")
        if isinstance(X, pd.Series):
            return cls(X.to_frame(X.name or "x0"), "vector")
        if hasattr(X, "to_pandas"):  # as a table of Polars or Arrow has
            return cls.of(X.to_pandas())
        if sparse.issparse(X) and np.prod(X.shape, dtype=float) > MAX_CELLS_OF_A_SPARSE_MATRIX:
            raise SpotcheckError(
                f"X is a sparse matrix of {X.shape[0]:,} by {X.shape[1]:,}, and at most "
                f"{MAX_CELLS_OF_A_SPARSE_MATRIX:,} cells are taken. Give the texts or categories that it was "
                "made from, and put their encoder in the estimator's pipeline."
            )
        try:
            frame = array_as_frame(X)
        except TypeError as error:
            raise SpotcheckError(f"{error} The table may also be a path or a database URL.") from None
        is_vector = not sparse.issparse(X) and np.ndim(X[0]) == 0 if len(frame) else False
        return cls(frame, "sparse" if sparse.issparse(X) else "vector" if is_vector else "array")

    def with_columns(self, values: Any, name: str) -> tuple["GivenTable", tuple[str, ...]]:
        """Add `y` or `groups`, matched by position, and return the new table and the new columns' names."""
        added, container = GivenTable.of(values)
        if len(added) != len(self.frame):
            raise SpotcheckError(f"X has {len(self.frame):,} rows, and {name} has {len(added):,}.")
        frame, names = self.frame.copy(deep=False), []
        for at, (label, cells) in enumerate(added.items()):
            is_named = container == "frame" or getattr(values, "name", None)
            usual = (
                str(label) if is_named and isinstance(label, str) else name + str(at) * (added.shape[1] > 1)
            )
            names.append(unused_name(usual, {str(column) for column in frame}))
            frame[names[-1]] = cells.array
        return self._replace(frame=frame), tuple(names)

    def read_verbatim(self, options: Options) -> tuple[Dataset, Layout]:
        """Return the table with no cell cleaned or reinterpreted, and its layout. The index is ignored."""
        given = self.frame.reset_index(drop=True).infer_objects()
        frame = flat_frame(given, f"The {NAME}")
        times = [name for name, dtype in frame.dtypes.items() if dtype.kind in "mM"]
        dataset = convert_table(raw_frame(frame[times], options), options) if times else Dataset(NAME, frame)
        columns = {
            str(name): dataset.frame[name] if name in times else _verbatim(cells)
            for name, cells in frame.items()
        }
        texts = {
            name: Style(na_is_label=True) for name, cells in columns.items() if cells.dtype == "category"
        }
        dataset = replace(
            dataset, frame=pd.DataFrame(columns), reading=("from Python",), styles=dataset.styles | texts
        )
        described = zip(frame.items(), given.columns, self.frame.dtypes, strict=True)
        layout = (_column(str(name), label, cells, dtype) for (name, cells), label, dtype in described)
        return sampled(dataset, options), Layout(self.container, tuple(layout))


def _verbatim(cells: pd.Series) -> pd.Series:
    is_exact = cells.dtype.kind in "iu" and not (cells.astype(float).abs() >= MAX_EXACT_INTEGER).any()
    if is_exact or cells.dtype.kind == "f":  # larger integers are kept as their digits
        return cells.astype(float)
    codes, values = pd.factorize(cells.astype(object).map(str, na_action="ignore"), sort=True)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(values, dtype="str")))


def _column(name: str, label: Any, cells: pd.Series, given_type: Any) -> GivenColumn:
    column = GivenColumn(
        name, label if isinstance(label, int) else name, str(cells.dtype), is_empty=bool(cells.isna().all())
    )
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        is_text = cells.dtype.kind == "O" and given_type == np.dtype(object)
        return replace(column, dtype="object") if is_text else column
    plain = (
        each if isinstance(each, int | float | str) else str(each) for each in cells.cat.categories.tolist()
    )
    return replace(column, categories=tuple(plain), is_ordered=bool(cells.cat.ordered))
