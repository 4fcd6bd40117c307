"""Reading a table to predict in its own style, and comparing it with the training table.

Training leaves a `ColumnSchema` for each column.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import (
    BLANK_TO_PANDAS,
    MISSING_WORD,
    Cells,
    CellType,
    Style,
    Styled,
    parse,
)
from spotcheck.runtime.parsing.changes import changed_cells
from spotcheck.runtime.parsing.dates import COUNTS, days_since_1970, numeric_format
from spotcheck.runtime.parsing.labels import labels_by_number, match_labels, match_names
from spotcheck.runtime.parsing.numbers import ALL_MULTIPLIERS, TIME
from spotcheck.runtime.parsing.styles import RawTable, Unreadable
from spotcheck.runtime.parsing.units import SENTINELS, Span, known_factors, resolve_units
from spotcheck.runtime.words import counted, examples

CHANGE_MESSAGES = {
    "unread": "that could not be read as a {type} ({examples}). Such cells count as missing.",
    "sentinel": "with a marker for a missing value ({examples}). Such cells count as missing.",
    "limit": "with a limit in place of a value ({examples}). Each counts as its limit.",
    "footnote": "with a footnote mark ({examples}). Each counts as its number.",
}


Table = pd.DataFrame | RawTable


@dataclass(frozen=True)
class ColumnSchema:
    """The type, style and values of one column in training."""

    type: CellType = "text"
    style: Style = Style()
    span: Span | None = None  # the range of its numbers or dates
    labels: tuple[str, ...] | None = None  # its labels, if it is a category
    blank_to_pandas: str = ""  # one of its labels that pandas would read as missing


def array_as_frame(X: Any, width: int | None = None) -> pd.DataFrame:
    """Return an array, a list of rows or a sparse matrix as a frame with the columns x0, x1 and so on."""
    X = X.toarray() if hasattr(X, "toarray") else X
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim not in (1, 2):
        shape = f" of shape {array.shape}" if array.ndim else ""
        raise TypeError(
            f"A table is a DataFrame or an array of one or two dimensions, not a {type(X).__name__}{shape}."
        )
    frame = pd.DataFrame(array).infer_objects().add_prefix("x")
    if width is not None and frame.shape[1] != width:
        raise Unreadable(f"X has {frame.shape[1]:,} features, but this model was fitted on {width:,}.")
    return frame


def raw_table(X: Table, needed: list[str]) -> RawTable:
    """Return the cells of a table. A DataFrame's index counts as columns if it lacks a `needed` one."""
    if not isinstance(X, pd.DataFrame):
        if not hasattr(X, "is_converted"):  # a RawTable, perhaps of another copy of this package
            raise TypeError(f"This model takes a pandas DataFrame, not a {type(X).__name__}.")
        return X
    if not set(needed) <= set(match_names([str(name) for name in X.columns], needed)):
        X = X.reset_index(allow_duplicates=True)
    names = match_names([str(name) for name in X.columns], needed)
    # Other columns of text can show how the table writes numbers and dates.
    mask = [name in needed or dtype == "str" for name, dtype in zip(names, X.dtypes, strict=True)]
    return RawTable.of(X.set_axis(names, axis=1).loc[:, mask])


def read_columns(table: RawTable, trained: Mapping[str, ColumnSchema]) -> dict[str, Styled]:
    """Return the columns that `trained` names, each with the style in which this table writes it."""
    names = match_names(list(table.columns), list(trained))
    table = replace(table, columns=dict(zip(names, table.columns.values(), strict=True)), _formats={})
    if table.numeric is None:  # an id such as 1.10 says nothing about decimals
        table.numeric = [name for name, schema in trained.items() if schema.type == "number"]
    if absent := [name for name in trained if name not in table.columns]:
        raise Unreadable(f"The table lacks columns that the model needs: {', '.join(absent)}")
    styles = {name: infer_style(table, name, schema) for name, schema in trained.items()}
    return {name: Styled(table.columns[name], style) for name, style in styles.items()}


def infer_style(table: RawTable, name: str, schema: ColumnSchema) -> Style:
    """Infer the style in which a new table writes a column, which must already have its training name."""
    trained_style = schema.style
    trained_style = trained_style._replace(markers=(*trained_style.markers, *table.markers))
    if table.is_converted:
        return trained_style._replace(na_is_label=True) if table.columns[name].written else Style()
    span = schema.span
    if table.separator is None and (
        ambiguity := _lost_by_pandas(table.columns[name], schema, trained_style, span)
    ):
        raise Unreadable(
            f"In column {name!r}, {ambiguity}. "
            "Read the table with pd.read_csv(path, dtype=str, keep_default_na=False)."
        )
    if schema.type == "text":
        return trained_style
    style = (_new_date_style if schema.type == "date" else _new_number_style)(
        table, name, trained_style, span
    )
    cells = table.columns[name]
    changes = changed_cells(name, cells, style, parse(cells, style, schema.type))
    unread = [change for change in changes if change.kind == "unread"]
    strays = [change for change in unread if not MISSING_WORD.fullmatch(change.written.strip())]
    filled = cells.typed_count + sum(cells.counts[code] for code in cells.present(style.markers))
    if sum(change.total for change in strays) > max(1, filled / 2):
        raise Unreadable(
            f"Column {name!r} held {schema.type}s in training, but in {table.name} it holds "
            f"{strays[0].written!r}. Check that the columns have the right names."
        )
    return style


def _lost_by_pandas(cells: Cells, schema: ColumnSchema, trained_style: Style, span: Span | None) -> str:
    """Describe what pandas' own parsing has made ambiguous in a DataFrame's column, or return ""."""
    label, is_missing = schema.blank_to_pandas, len(cells) > cells.typed_count + sum(cells.counts)
    if label and is_missing and not {"", *BLANK_TO_PANDAS} & set(cells.words):
        return f"NaN could be the label {label!r} or a blank, which is '' to this model"
    if cells.values is None or cells.holds_dates:
        return ""
    for value, labels in labels_by_number(schema.labels or ()).items():
        if len(labels) > 1 and (cells.values == value).any():
            return f"{value:g} could be the label {labels[0]!r} or {labels[1]!r}"
    if trained_style.decimal == "," and span and span.fit(cells.values) < span.fit(1000 * cells.values) == 2:
        return "the numbers are a thousandth of training's, as if 1.234 had been read with a decimal point"
    return ""


def _new_number_style(table: RawTable, name: str, trained_style: Style, span: Span | None) -> Style:
    cells = table.columns[name]
    numbers = [number for number in cells.numbers if number]
    factors = {**trained_style.factors, "": 1}
    if not trained_style.unit or trained_style.unit in ALL_MULTIPLIERS or TIME in factors:
        factors = known_factors(cells) | factors
    currencies = {number.currency for number in numbers} - {""}
    if trained_style.currency and currencies and trained_style.currency not in currencies:
        raise Unreadable(
            f"Column {name!r} of {table.name} is in {min(currencies)}, but the model takes "
            f"{trained_style.currency}. Convert the column to {trained_style.currency}."
        )
    mark = table.decimal_mark(name)
    brackets = [trained_style.negative_brackets]
    if any(number.in_brackets for number in numbers):
        brackets.append(not trained_style.negative_brackets)
    choices = [
        trained_style._replace(decimal=decimal, factors=factors, negative_brackets=negative)
        for decimal in ([mark] if mark else dict.fromkeys([trained_style.decimal, ".", ","]))
        for negative in brackets
    ]
    style = choices[0]
    if span and len(choices) > 1:  # a tie goes to the training style
        style = min(choices, key=lambda choice: _misfit(parse(cells, choice, "number"), span))
    if span and 0 <= span.low <= span.high <= 1:
        style = style._replace(reads_truth=True)
    if span:
        markers = np.array([value for value in SENTINELS if value <= -99])
        far = markers[span.outside(markers, 2) & np.isin(markers, parse(cells, style, "number"))]
        style = style._replace(sentinels=(*style.sentinels, *far.tolist()))
    return resolve_units(table, name, style, span)


def _misfit(values: np.ndarray, span: Span) -> tuple[int, int]:
    """Return a sort key that is lowest for the values that best fit the training range."""
    return int(span.outside(values, 1).sum()), -span.fit(values)


def _new_date_style(table: RawTable, name: str, trained_style: Style, span: Span | None) -> Style:
    table.check_date_format(name)
    cells = table.columns[name]
    if table.date_formats(name):
        style = trained_style._replace(date_format=table.one_date_format(name, trained_style.date_format))
    else:
        style = trained_style._replace(decimal=table.decimal_mark(name) or ".")
        if pd.isna(parse(cells, style, "date")).all() or trained_style.date_format in COUNTS:
            date_format = numeric_format(parse(cells, style, "number")) or trained_style.date_format
            style = style._replace(date_format=date_format)
    if span and "%y" in style.date_format and "%y" not in trained_style.date_format:
        middle = 1970 + (span.low + span.high) / 2 / 365.25
        style = style._replace(first_year=round(middle) - 50)
    style = style._replace(timezone=table.timezone or trained_style.timezone)
    if trained_style.lacks_utc and not style.timezone and pd.Series(cells.utc_offsets()).abs().max() == 0:
        raise Unreadable(
            f"Column {name!r} of {table.name} is in UTC, but the model learnt the hours and days of a local "
            "clock. Name that clock, as in --timezone Europe/Berlin, or convert the times to it."
        )
    return style


def differences(
    columns: Mapping[str, Styled], trained: Mapping[str, ColumnSchema], report_new_values: bool
) -> Iterator[str]:
    """Yield a sentence for cells that were not read as written, and for values unlike those of training."""
    for name, schema in trained.items():
        if name not in columns:
            continue
        cells, style = columns[name]
        values = parse(cells, style, schema.type)
        changes = changed_cells(name, cells, style, values)
        for kind, template in CHANGE_MESSAGES.items():
            if of_kind := [change for change in changes if change.kind == kind]:
                detail = template.format(type=schema.type, examples=examples([c.written for c in of_kind]))
                yield f"{name!r} has {counted(sum(change.total for change in of_kind), 'cell')} {detail}"
        if not report_new_values:
            continue
        if len(values) > 1 and pd.isna(values).all():
            yield f"{name!r} is blank in every row."
        if schema.span:
            yield from _out_of_range(name, values, schema.span)
        if schema.labels is not None:
            words = parse(Cells.from_values(values) if schema.type == "date" else cells, style, "text")
            yield from _unseen(name, words, schema.labels)


def _out_of_range(name: str, values: np.ndarray, span: Span) -> Iterator[str]:
    ends = f"{span.low:g} to {span.high:g}"
    if values.dtype.kind == "M":
        values = days_since_1970(values)
        ends = " to ".join(str(np.datetime64(int(day), "D")) for day in span[:2])
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if far := int(span.outside(values, 1).sum()):
        yield f"{name!r}: {counted(far, 'row')} far outside the range seen in training ({ends})."
    elif len(sizes) > 2 and np.median(sizes) < span.small / 10:
        tiny = counted(int((sizes < span.small / 10).sum()), "row")
        yield f"{name!r}: {tiny} far smaller than the values seen in training ({ends}). Check its unit."


def _unseen(name: str, words: pd.Categorical, labels: Sequence[str]) -> Iterator[str]:
    counts = words.value_counts()
    new = counts[[label is None for label in match_labels(counts.index.tolist(), labels)]]
    if len(new):
        commonest = examples(new.sort_values(ascending=False, kind="stable").index.tolist())
        yield f"{name!r}: {counted(new.sum(), 'row')} with a category not seen in training ({commonest})."
