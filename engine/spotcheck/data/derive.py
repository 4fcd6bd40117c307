"""The user's own columns (--derive) and rows (--where)."""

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

SPARE_BYTES, COPIES_OF_THE_SOURCES, BYTES_FOR_A_ROW = 250_000_000, 10, 500
MAX_WHOLE = 2**31  # so that the product of any two fits a BIGINT
MAX_LABELS = 200
QUARTER_ADVICE = "A quarter is read as its first day, so write '2024-10-01' for 2024-Q4"
MAX_QUOTED_LENGTH = 60
GIVES = {
    "number": r"BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)",
    "days": "INTERVAL",
    "date": r"DATE|TIMESTAMP[\w ]*",
    "text": "VARCHAR",
}


class BadExpression(SpotcheckError):
    def __init__(self, typed: str, cause: str) -> None:
        super().__init__(f"{typed}: {cause}")
        self.cause = cause  # enough where the expression is in sight


def shape_table(dataset: Dataset, options: Options) -> Dataset:
    """With the options' derived columns, and their rows marked. What it has already is reused."""
    wanted = [split_derivation(text) for text in options.derive]
    same = 0
    while same < min(len(wanted), len(dataset.derived)) and wanted[same] == dataset.derived[same].definition:
        same += 1
    if same < len(dataset.derived):
        dataset = without_derived(dataset, same)
    for name, expression in wanted[same:]:
        dataset = with_column(dataset, name, expression)
    condition = (options.where or "").strip()
    if condition == (dataset.where.expression if dataset.where else ""):
        return dataset
    return with_condition(dataset, condition) if condition else replace(dataset, where=None, kept=None)


def without_derived(dataset: Dataset, but_first: int = 0) -> Dataset:
    frame = dataset.frame.drop(columns=[*dataset.made, *(item.name for item in dataset.derived[but_first:])])
    return replace(dataset, frame=frame, derived=dataset.derived[:but_first], made=(), where=None, kept=None)


def with_column(dataset: Dataset, name: str, expression: str) -> Dataset:
    with _blaming(f"--derive {name}={expression}"):
        if taken := [other for other in dataset.frame.columns if other.strip().lower() == name.lower()]:
            raise SpotcheckError(f"There is a column {taken[0]!r} already. Choose another name.")
        item, values = _work_out(dataset, name, expression, is_condition=False)
    frame = dataset.frame.copy(deep=False)
    frame[name] = _as_stored(values)
    return replace(dataset, frame=frame, derived=(*dataset.derived, item))


def with_condition(dataset: Dataset, expression: str) -> Dataset:
    with _blaming(f"--where {expression}"):
        item, values = _work_out(dataset, "", expression, is_condition=True)
        if not (values == 1).any():
            raise SpotcheckError(f"No row of {dataset.name} meets it.")
    return replace(dataset, where=item, kept=(values == 1).to_numpy())


def kept_rows(dataset: Dataset) -> Dataset:
    """Only the rows that --where keeps, numbered anew."""
    if dataset.kept is None:
        return dataset
    kept = dataset.take(np.flatnonzero(dataset.kept[: len(dataset.frame)]))
    return replace(kept, kept=None, sampled_from=dataset.sampled_from or len(dataset.frame))


def replay(dataset: Dataset, derived: Sequence[Derived], where: Derived | None = None) -> Dataset:
    """The same derivations on other rows. They may come from someone's file, so they are checked again."""
    dataset = replace(dataset, frame=dataset.frame.copy(deep=False))
    for item in derived:
        dataset.frame[item.name] = _as_stored(_replayed(dataset, item))
    kept = (_replayed(dataset, where) == 1).to_numpy() if where else None
    return replace(dataset, derived=tuple(derived), where=where, kept=kept)


def check_derivations(derived: Iterable[Derived]) -> None:
    for item in derived:
        from spotcheck.data.expressions import columns_read

        with _blaming(f"The derived column {item.name}={item.expression}"):
            for source in item.sources:  # whose type is written into a query
                if source.type not in get_args(SourceType):
                    raise SpotcheckError(f"This file is damaged: {source.type!r} is no type of a column.")
            columns_read(item.expression, [source.name for source in item.sources], "its sources")


def _replayed(dataset: Dataset, item: Derived) -> pd.Series:
    check_derivations([item])
    with _blaming(f"{item.name}={item.expression}" if item.name else f"--where {item.expression}"):
        return _values(dataset, item)


def _values(dataset: Dataset, item: Derived, strict: bool = False) -> pd.Series:
    values = derive_column(
        dataset.styled(source.name for source in item.sources), item, strict, evaluate_limited
    )
    return pd.Series(values, dataset.frame.index, dtype=values.dtype)


def evaluate_limited(table: pd.DataFrame, item: Derived, whole: str, strict: bool) -> np.ndarray:
    from spotcheck.data.expressions import evaluate

    needed = COPIES_OF_THE_SOURCES * int(table.memory_usage(deep=True).sum()) + BYTES_FOR_A_ROW * len(table)
    return _limited(needed, evaluate, table, item, whole, strict)


def _limited(needed: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """DuckDB's own limit does not count the text that an expression makes."""
    limit = SPARE_BYTES + needed
    try:
        return call_limited(limit, function, *arguments)
    except MemoryError:
        raise SpotcheckError(
            f"The expression needs over {limit / 1e6:,.0f} MB of memory, the most that one may take on "
            "these rows. Look for a very large width, as in printf or lpad."
        ) from None


def _work_out(dataset: Dataset, name: str, expression: str, is_condition: bool) -> tuple[Derived, pd.Series]:
    import duckdb

    from spotcheck.data.expressions import columns_read

    frame = dataset.frame
    names = columns_read(expression, list(frame.columns), dataset.name)
    if not names:
        raise SpotcheckError('It reads no column. One whose name is a number goes in "double" quotes.')
    sources = tuple(_source(frame[source]) for source in names)
    item = Derived(name, expression, sources, _gives(expression, sources, is_condition))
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
    is_whole = ((present % 1 == 0) & (present.abs() <= MAX_WHOLE)).all()
    return ExpressionSource(name, "BIGINT" if is_whole else "DOUBLE")


def _gives(expression: str, sources: Sequence[ExpressionSource], is_condition: bool) -> str:
    from spotcheck.data.duck import quoted
    from spotcheck.data.expressions import result_type

    columns = ", ".join(f"NULL::{source.type} AS {quoted(source.name)}" for source in sources)
    kind = _limited(0, result_type, expression, columns)
    if is_condition and kind != "BOOLEAN":
        raise SpotcheckError("It must be true or false for each row, as Age >= 18 is.")
    for gives, pattern in GIVES.items():
        if re.fullmatch(pattern, kind):
            return gives
    advice = "Take one item, as in string_split(Name, ' ')[1]." if kind.endswith("]") else "Cast it to one."
    raise SpotcheckError(f"It gives a {kind}, and a column holds numbers, text or dates. {advice}")


def _as_stored(values: pd.Series) -> np.ndarray | pd.Categorical:
    if values.dtype != object:
        return (values.where(np.isfinite(values)) if values.dtype.kind == "f" else values).to_numpy()
    return merge_spellings("", parse(Cells.of(values), Style(na_is_label=True), "text"))[0]


@contextmanager
def _blaming(typed: str) -> Iterator[None]:
    import duckdb

    typed = typed if len(typed) <= MAX_QUOTED_LENGTH else typed[: MAX_QUOTED_LENGTH - 3] + "..."
    try:
        yield
    except SpotcheckError as error:
        raise BadExpression(typed, str(error)) from None
    except duckdb.Error as error:
        raise BadExpression(typed, f"{_first_line(error)}.") from error


def _first_line(error: Exception) -> str:
    line = re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0]).rstrip(".")
    line = re.sub(r"(invalid date field format: .*Q.*), expected.*", rf"\1. {QUARTER_ADVICE}", line)
    return line.replace("You might need to add explicit type casts", "A cast, such as x::DOUBLE, may help")
