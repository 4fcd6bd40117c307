"""Applying derived columns (--derive) and the row filter (--where) to a Dataset."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar, get_args

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Derived, ExpressionSource
from spotcheck.data.values import category_codes, code_width, merge_spellings, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_derivation
from spotcheck.runtime.features.derive import SourceType, derive_column
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.system.memory_cap import call_limited

Result = TypeVar("Result")

SPARE_BYTES, SOURCE_COPIES, BYTES_PER_ROW = 250_000_000, 10, 500
MAX_INTEGER = 2**31  # so that the product of any two fits a BIGINT
MAX_LABELS = 200
QUARTER_ADVICE = "A quarter is read as its first day, so write '2024-10-01' for 2024-Q4"
MAX_QUOTED_LENGTH = 60
SQL_TYPES_BY_KIND = {
    "number": r"BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)",
    "days": "INTERVAL",
    "date": r"DATE|TIMESTAMP[\w ]*",
    "text": "VARCHAR",
}


class BadExpression(SpotcheckError):
    """An error in a --derive or --where expression."""

    def __init__(self, context: str, cause: str) -> None:
        super().__init__(f"{context}: {cause}")
        self.cause = cause  # the message alone, for where the expression is already shown


def apply_derivations(dataset: Dataset, options: Options) -> Dataset:
    """Add the options' derived columns and mark the filtered rows, reusing what is already computed."""
    wanted = [split_derivation(text) for text in options.derive]
    n_reused = 0
    for definition, item in zip(wanted, dataset.derived, strict=False):
        if definition != item.definition:
            break
        n_reused += 1
    if n_reused < len(dataset.derived):
        dataset = without_derived(dataset, n_reused)
    for name, expression in wanted[n_reused:]:
        dataset = with_column(dataset, name, expression)
    condition = (options.where or "").strip()
    if condition == (dataset.where.expression if dataset.where else ""):
        return dataset
    return with_condition(dataset, condition) if condition else replace(dataset, where=None, kept=None)


def without_derived(dataset: Dataset, keep: int = 0) -> Dataset:
    """Drop the row filter and the added columns, except for the first `keep` derived ones."""
    frame = dataset.frame.drop(columns=[*dataset.made, *(item.name for item in dataset.derived[keep:])])
    return replace(dataset, frame=frame, derived=dataset.derived[:keep], made=(), where=None, kept=None)


def with_column(dataset: Dataset, name: str, expression: str) -> Dataset:
    """Return the dataset with one more derived column."""
    with _expression_errors(f"--derive {name}={expression}"):
        if clashes := [other for other in dataset.frame.columns if other.strip().lower() == name.lower()]:
            raise SpotcheckError(f"There is a column {clashes[0]!r} already. Choose another name.")
        item, values = _derive(dataset, name, expression, is_condition=False)
    frame = dataset.frame.copy(deep=False)
    frame[name] = _as_stored(values)
    return replace(dataset, frame=frame, derived=(*dataset.derived, item))


def with_condition(dataset: Dataset, expression: str) -> Dataset:
    """Return the dataset with a mask of the rows that meet a condition. No row is removed."""
    with _expression_errors(f"--where {expression}"):
        item, values = _derive(dataset, "", expression, is_condition=True)
        if not (values == 1).any():
            raise SpotcheckError(f"No row of {dataset.name} meets it.")
    return replace(dataset, where=item, kept=(values == 1).to_numpy())


def kept_rows(dataset: Dataset) -> Dataset:
    """Return only the rows that --where keeps, with a new index."""
    if dataset.kept is None:
        return dataset
    kept = dataset.take(np.flatnonzero(dataset.kept[: len(dataset.frame)]))
    return replace(kept, kept=None, sampled_from=dataset.sampled_from or len(dataset.frame))


def replay(dataset: Dataset, derived: Sequence[Derived], where: Derived | None = None) -> Dataset:
    """Apply stored derivations to other rows. They may be untrusted, so they are validated again."""
    dataset = replace(dataset, frame=dataset.frame.copy(deep=False))
    for item in derived:
        dataset.frame[item.name] = _as_stored(_replayed(dataset, item))
    kept = (_replayed(dataset, where) == 1).to_numpy() if where else None
    return replace(dataset, derived=tuple(derived), where=where, kept=kept)


def check_derivations(derived: Iterable[Derived]) -> None:
    """Validate stored derivations, and raise `BadExpression` for one that is not allowed."""
    for item in derived:
        from spotcheck.data.expressions import referenced_columns

        with _expression_errors(f"The derived column {item.name}={item.expression}"):
            for source in item.sources:  # the type is interpolated into a query
                if source.type not in get_args(SourceType):
                    raise SpotcheckError(f"This file is damaged: {source.type!r} is no type of a column.")
            referenced_columns(item.expression, [source.name for source in item.sources], "its sources")


def _replayed(dataset: Dataset, item: Derived) -> pd.Series:
    check_derivations([item])
    with _expression_errors(f"{item.name}={item.expression}" if item.name else f"--where {item.expression}"):
        return _values(dataset, item)


def _values(dataset: Dataset, item: Derived, strict: bool = False) -> pd.Series:
    columns = dataset.styled(source.name for source in item.sources)
    values = derive_column(columns, item, strict, evaluate_limited)
    return pd.Series(values, dataset.frame.index, dtype=values.dtype)


def evaluate_limited(table: pd.DataFrame, item: Derived, integer_type: str, strict: bool) -> np.ndarray:
    """Evaluate an expression in a subprocess whose memory limit depends on the size of the table."""
    from spotcheck.data.expressions import evaluate

    needed = SOURCE_COPIES * int(table.memory_usage(deep=True).sum()) + BYTES_PER_ROW * len(table)
    return _call_with_memory_limit(needed, evaluate, table, item, integer_type, strict)


def _call_with_memory_limit(needed: int, function: Callable[..., Result], *arguments: Any) -> Result:
    # DuckDB's own memory limit does not count the text that an expression makes.
    limit = SPARE_BYTES + needed
    try:
        return call_limited(limit, function, *arguments)
    except MemoryError:
        raise SpotcheckError(
            f"The expression needs over {limit / 1e6:,.0f} MB of memory, the most that one may take on "
            "these rows. Look for a very large width, as in printf or lpad."
        ) from None


def _derive(dataset: Dataset, name: str, expression: str, is_condition: bool) -> tuple[Derived, pd.Series]:
    """Validate and evaluate a new expression, and return its definition and its values."""
    import duckdb

    from spotcheck.data.expressions import referenced_columns

    frame = dataset.frame
    names = referenced_columns(expression, list(frame.columns), dataset.name)
    if not names:
        raise SpotcheckError('It reads no column. One whose name is a number goes in "double" quotes.')
    sources = tuple(_source(frame[source]) for source in names)
    item = Derived(name, expression, sources, _result_kind(expression, sources, is_condition))
    try:
        values = _values(dataset, item, strict=True)
    except (duckdb.DataError, duckdb.InvalidInputException) as error:
        item, values = replace(item, error=_first_line(error)), _values(dataset, item)
    if values.dtype.kind == "f" and np.isinf(values).any():
        item = replace(item, error=item.error or "the result is infinite, as for ln(0) or 1/0")
        values = values.where(np.isfinite(values))
    if item.error and values.isna().all():
        raise SpotcheckError(f"It fails in every row: {item.error}.")
    return replace(item, missing=int(values.isna().sum())), values


def _source(series: pd.Series) -> ExpressionSource:
    name, present = str(series.name), series.dropna()
    if stored_as(series) == "text":
        labels = category_codes(series)[1]
        is_category = len(labels) <= min(MAX_LABELS, len(present) / 2)
        return ExpressionSource(name, "VARCHAR", code_width(labels), labels if is_category else ())
    if stored_as(series) == "date":
        return ExpressionSource(name, "DATE" if (present == present.dt.normalize()).all() else "TIMESTAMP")
    is_integer = ((present % 1 == 0) & (present.abs() <= MAX_INTEGER)).all()
    return ExpressionSource(name, "BIGINT" if is_integer else "DOUBLE")


def _result_kind(expression: str, sources: Sequence[ExpressionSource], is_condition: bool) -> str:
    from spotcheck.data.duck import quoted
    from spotcheck.data.expressions import result_type

    columns = ", ".join(f"NULL::{source.type} AS {quoted(source.name)}" for source in sources)
    sql_type = _call_with_memory_limit(0, result_type, expression, columns)
    if is_condition and sql_type != "BOOLEAN":
        raise SpotcheckError("It must be true or false for each row, as Age >= 18 is.")
    for kind, pattern in SQL_TYPES_BY_KIND.items():
        if re.fullmatch(pattern, sql_type):
            return kind
    is_list = sql_type.endswith("]")
    advice = "Take one item, as in string_split(Name, ' ')[1]." if is_list else "Cast it to one."
    raise SpotcheckError(f"It gives a {sql_type}, and a column holds numbers, text or dates. {advice}")


def _as_stored(values: pd.Series) -> np.ndarray | pd.Categorical:
    if values.dtype != object:
        return (values.where(np.isfinite(values)) if values.dtype.kind == "f" else values).to_numpy()
    return merge_spellings("", parse(Cells.of(values), Style(na_is_label=True), "text"))[0]


@contextmanager
def _expression_errors(context: str) -> Iterator[None]:
    """Turn errors into `BadExpression`, prefixed with the option that the user typed."""
    import duckdb

    context = context if len(context) <= MAX_QUOTED_LENGTH else context[: MAX_QUOTED_LENGTH - 3] + "..."
    try:
        yield
    except SpotcheckError as error:
        raise BadExpression(context, str(error)) from None
    except duckdb.Error as error:
        raise BadExpression(context, f"{_first_line(error)}.") from error


def _first_line(error: Exception) -> str:
    line = re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0]).rstrip(".")
    line = re.sub(r"(invalid date field format: .*Q.*), expected.*", rf"\1. {QUARTER_ADVICE}", line)
    return line.replace("You might need to add explicit type casts", "A cast, such as x::DOUBLE, may help")
