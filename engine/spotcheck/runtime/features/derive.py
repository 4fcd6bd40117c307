"""Derived columns (--derive) and the row filter (--where), evaluated by DuckDB."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER, Cells, Styled, parse, spread
from spotcheck.runtime.parsing.labels import match_labels, match_names
from spotcheck.runtime.parsing.new_table import ColumnSchema, Table, raw_table, read_columns
from spotcheck.runtime.parsing.styles import RawTable, Unreadable

DISABLED_SETTINGS = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
SourceType = Literal["BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"]


@dataclass(frozen=True)
class ExpressionSource:
    """A column as an expression saw it in training."""

    name: str
    type: SourceType
    digits: int = 0  # the width of zero-padded codes, which other readers turn into numbers
    labels: tuple[str, ...] = ()  # for a category, the canonical spelling of each label


@dataclass(frozen=True)
class Derived:
    """The definition of one --derive column or, if it has no name, of the --where condition."""

    name: str
    expression: str
    sources: tuple[ExpressionSource, ...]
    gives: str  # "number", "days" (an interval), "date" or "text"
    missing: int = 0  # training rows with no value
    error: str = ""  # the error of the first training row that failed

    @property
    def definition(self) -> tuple[str, str]:
        return self.name, self.expression


def ancestry(names: Iterable[str], derived: Sequence[Derived]) -> set[str]:
    """Return the named columns and all those that they are derived from, directly or not."""
    found = set(names)
    for item in reversed(derived):
        if item.name in found:
            found.update(source.name for source in item.sources)
    return found


Evaluate = Callable[[pd.DataFrame, Derived, str, bool], np.ndarray]


@dataclass(frozen=True)
class Derive:
    """A transformer that reads the named columns of a table, and adds the derived ones.

    Attributes
    ----------
    columns : dict of str to ColumnSchema
        What training saw of each column that is read or derived.
    derived : tuple of Derived
        The expressions, each of which may read those before it.
    """

    columns: dict[str, ColumnSchema]
    derived: tuple[Derived, ...] = ()

    @property
    def sources(self) -> list[str]:
        """The columns that a table must have."""
        made = {item.name for item in self.derived}
        return [name for name in self.columns if name not in made]

    def transform(
        self, X: Table, evaluate: Evaluate | None = None, partial: bool = False
    ) -> dict[str, Styled]:
        """Return the columns by name. With `partial`, any that the table lacks are left out."""
        table, wanted = raw_table(X, self.sources), self.sources
        if partial:
            present = match_names(list(table.columns), wanted)
            wanted = [name for name in wanted if name in present]
        columns = read_columns(table, {name: self.columns[name] for name in wanted})
        return self.with_derived(columns, self.derived, evaluate)

    def with_derived(
        self, columns: dict[str, Styled], derived: Sequence[Derived], evaluate: Evaluate | None = None
    ) -> dict[str, Styled]:
        """Compute the derived columns whose sources are present, and put them in `columns`."""
        for item in derived:
            if all(source.name in columns for source in item.sources):
                values = derive_column(columns, item, evaluate=evaluate)
                style = self.columns.get(item.name, ColumnSchema()).style._replace(na_is_label=True)
                columns[item.name] = Styled(Cells.of(pd.Series(values, dtype=values.dtype)), style)
        return columns


class Filter(Derive):
    """A transformer that selects the rows of a table. The last of its `derived` columns is the condition."""

    def evaluate(self, X: Table, evaluate: Evaluate | None = None) -> np.ndarray | None:
        """Return 1, 0 or NaN for each row, or None if the table lacks a column that the condition reads."""
        condition = self.transform(X, evaluate, partial=True).get(self.derived[-1].name)
        return None if condition is None else parse(*condition, "number")

    def rows(self, table: RawTable, evaluate: Evaluate | None = None, keep_blank: bool = False) -> np.ndarray:
        """Return the positions of the rows that meet the condition, or of all if it cannot be evaluated."""
        if table.is_converted or (met := self.evaluate(table, evaluate)) is None:
            return np.arange(table.rows)
        if not len(rows := np.flatnonzero(met != 0 if keep_blank else met == 1)):
            raise Unreadable(f"No row of {table.name} meets the run's filter, {self.derived[-1].expression}.")
        return rows


def derive_column(
    columns: Mapping[str, Styled], item: Derived, strict: bool = False, evaluate: Evaluate | None = None
) -> np.ndarray:
    """Compute a derived column from sources that are typed as in training.

    Unless `strict`, a row that fails gets a missing value.
    """
    import duckdb

    evaluate = evaluate or evaluate_in_process
    sources = [_typed_source(columns[source.name], source) for source in item.sources]
    table = pd.DataFrame({f"c{n}": pd.Series(cells, dtype=cells.dtype) for n, cells in enumerate(sources)})
    # A fraction where training had whole numbers is not rounded: its row is evaluated as DOUBLE.
    needs_double = np.zeros(len(table), bool)
    for cells, source in zip(sources, item.sources, strict=True):
        if source.type == "BIGINT":
            needs_double |= (np.nan_to_num(cells) % 1 > 0) | (np.abs(cells) > MAX_EXACT_INTEGER)
    dtype = {"date": "datetime64[us]", "text": "object"}.get(item.gives, "float64")
    values = np.full(len(table), None).astype(dtype)
    values[~needs_double] = evaluate(table[~needs_double], item, "BIGINT", strict)
    try:
        if needs_double.any():
            values[needs_double] = evaluate(table[needs_double], item, "DOUBLE", strict)
    except duckdb.BinderException:  # the expression is defined for integers only
        pass
    return values


def _typed_source(column: Styled, source: ExpressionSource) -> np.ndarray:
    if source.type in ("DATE", "TIMESTAMP"):
        return np.asarray(parse(*column, "date"))
    if source.type != "VARCHAR":
        numbers = parse(*column, "number")
        return np.where(np.isfinite(numbers), numbers, np.nan)
    text = parse(*column, "text")
    words = text.categories.tolist()
    labels = match_labels(words, source.labels)  # `MALE` is `male` here, as it is for a model
    if column.cells.typed_count:  # codes that another reader took for numbers
        words = [word.zfill(source.digits) for word in words]
    canonical = [label or word for label, word in zip(labels, words, strict=True)]
    return spread(canonical, text.codes, None, object)


def open_database(**settings: Any) -> Any:
    """Open an in-memory DuckDB that reaches no file, loads no extension and shows no progress."""
    import duckdb

    database = duckdb.connect(
        config={**dict.fromkeys(DISABLED_SETTINGS, False), "temp_directory": "", **settings}
    )
    database.execute("SET enable_progress_bar = false")
    return database


def evaluate_in_process(table: pd.DataFrame, item: Derived, integer_type: str, strict: bool) -> np.ndarray:
    """Evaluate an expression in this process. Integer sources are cast to `integer_type`."""
    names = ['"' + source.name.replace('"', '""') + '"' for source in item.sources]
    types = [source.type.replace("BIGINT", integer_type) for source in item.sources]
    columns = ", ".join(f"c{n}::{types[n]} AS {name}" for n, name in enumerate(names))
    value = f"{'' if strict else 'TRY'}(\n{item.expression}\n)"
    value = {
        "number": f"{value}::DOUBLE",
        "days": f"epoch({value}) / 86400",
        "date": f"{value}::TIMESTAMP",
        "text": f"nullif({value}::VARCHAR, '')",
    }[item.gives]
    with open_database(threads=1) as database:
        database.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
        database.register("cells", table)
        result = database.execute(f"SELECT {value} FROM (SELECT {columns} FROM cells)").df()
        return result.iloc[:, 0].to_numpy()
