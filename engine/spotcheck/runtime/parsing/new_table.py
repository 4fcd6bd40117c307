"""A table to predict, read in its own style and compared with the table that the model learnt from.

Of each column, training left a dict: its `type` and `style`, its `span` or `labels`, and any
label that is `blank_to_pandas`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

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
from spotcheck.runtime.parsing.numbers import DOUBTFUL_MULTIPLIERS, MULTIPLIERS, TIME
from spotcheck.runtime.parsing.styles import RawTable, Unreadable
from spotcheck.runtime.parsing.units import SENTINELS, Span, known_factors, settle_units
from spotcheck.runtime.words import counted, examples

TOLD_OF = {
    "unread": "that could not be read as a {type} ({examples}). Such cells count as missing.",
    "sentinel": "with a marker for a missing value ({examples}). Such cells count as missing.",
    "limit": "with a limit in place of a value ({examples}). Each counts as its limit.",
    "footnote": "with a footnote mark ({examples}). Each counts as its number.",
}


Table = pd.DataFrame | RawTable


@dataclass(frozen=True)
class ColumnSchema:
    """What training saw of one column."""

    type: CellType = "text"
    style: Style = Style()
    span: Span | None = None  # of its numbers or dates
    labels: tuple[str, ...] | None = None  # of a category
    blank_to_pandas: str = ""  # a label of its own that pandas would read as missing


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
    telling = [name in needed or dtype == "str" for name, dtype in zip(names, X.dtypes, strict=True)]
    return RawTable.of(X.set_axis(names, axis=1).loc[:, telling])


def read_columns(table: RawTable, trained: Mapping[str, ColumnSchema]) -> dict[str, Styled]:
    """The columns that `trained` names, each with the style in which this table writes it."""
    names = match_names(list(table.columns), list(trained))
    table = replace(table, columns=dict(zip(names, table.columns.values(), strict=True)), _formats={})
    if table.numeric is None:  # an id such as 1.10 says nothing about decimals
        table.numeric = [name for name, known in trained.items() if known.type == "number"]
    if absent := [name for name in trained if name not in table.columns]:
        raise Unreadable(f"The table lacks columns that the model needs: {', '.join(absent)}")
    return {
        name: Styled(table.columns[name], own_style(table, name, known)) for name, known in trained.items()
    }


def own_style(table: RawTable, name: str, known: ColumnSchema) -> Style:
    """How this table writes a column that already has its name from training."""
    usual = known.style
    usual = usual._replace(markers=(*usual.markers, *table.markers))
    if table.is_converted:
        return usual._replace(na_is_label=True) if table.columns[name].written else Style()
    span = known.span
    if table.separator is None and (doubt := _lost_by_pandas(table.columns[name], known, usual, span)):
        raise Unreadable(
            f"In column {name!r}, {doubt}. "
            "Read the table with pd.read_csv(path, dtype=str, keep_default_na=False)."
        )
    if known.type == "text":
        return usual
    style = (_new_date_style if known.type == "date" else _new_number_style)(table, name, usual, span)
    cells = table.columns[name]
    unread = [
        c for c in changed_cells(name, cells, style, parse(cells, style, known.type)) if c.kind == "unread"
    ]
    strays = [change for change in unread if not MISSING_WORD.fullmatch(change.written.strip())]
    filled = cells.ready_count + sum(cells.counts[code] for code in cells.present(style.markers))
    if sum(change.total for change in strays) > max(1, filled / 2):
        raise Unreadable(
            f"Column {name!r} held {known.type}s in training, but in {table.name} it holds "
            f"{strays[0].written!r}. Check that the columns have the right names."
        )
    return style


def _lost_by_pandas(cells: Cells, known: ColumnSchema, usual: Style, span: Span | None) -> str:
    """What a DataFrame's column no longer says, if pandas has converted it by its own rules."""
    label, is_missing = known.blank_to_pandas, len(cells) > cells.ready_count + sum(cells.counts)
    if label and is_missing and not {"", *BLANK_TO_PANDAS} & set(cells.words):
        return f"NaN could be the label {label!r} or a blank, which is '' to this model"
    if cells.values is None or cells.holds_dates:
        return ""
    for value, alike in labels_by_number(known.labels or ()).items():
        if len(alike) > 1 and (cells.values == value).any():
            return f"{value:g} could be the label {alike[0]!r} or {alike[1]!r}"
    if usual.decimal == "," and span and span.fit(cells.values) < span.fit(1000 * cells.values) == 2:
        return "the numbers are a thousandth of training's, as if 1.234 had been read with a decimal point"
    return ""


def _new_number_style(table: RawTable, name: str, usual: Style, span: Span | None) -> Style:
    cells = table.columns[name]
    numbers = [number for number in cells.numbers if number]
    factors = {**usual.factors, "": 1}
    if not usual.unit or usual.unit in MULTIPLIERS | DOUBTFUL_MULTIPLIERS or TIME in factors:
        factors = known_factors(cells) | factors
    currencies = {number.currency for number in numbers} - {""}
    if usual.currency and currencies and usual.currency not in currencies:
        raise Unreadable(
            f"Column {name!r} of {table.name} is in {min(currencies)}, but the model takes "
            f"{usual.currency}. Convert the column to {usual.currency}."
        )
    mark = table.decimal_mark(name)
    brackets = [usual.negative_brackets]
    if any(number.in_brackets for number in numbers):
        brackets.append(not usual.negative_brackets)
    choices = [
        usual._replace(decimal=decimal, factors=factors, negative_brackets=negative)
        for decimal in ([mark] if mark else dict.fromkeys([usual.decimal, ".", ","]))
        for negative in brackets
    ]
    style = choices[0]
    if span and len(choices) > 1:  # of equals, training's own comes first
        style = min(choices, key=lambda choice: _misfit(parse(cells, choice, "number"), span))
    if span and 0 <= span.low <= span.high <= 1:
        style = style._replace(reads_truth=True)
    if span:
        markers = np.array([value for value in SENTINELS if value <= -99])
        far = markers[span.outside(markers, 2) & np.isin(markers, parse(cells, style, "number"))]
        style = style._replace(sentinels=(*style.sentinels, *far.tolist()))
    return settle_units(table, name, style, span)


def _misfit(values: np.ndarray, span: Span) -> tuple[int, int]:
    return int(span.outside(values, 1).sum()), -span.fit(values)


def _new_date_style(table: RawTable, name: str, usual: Style, span: Span | None) -> Style:
    table.check_date_format(name)
    cells = table.columns[name]
    if table.date_formats(name):
        style = usual._replace(date_format=table.one_date_format(name, usual.date_format))
    else:
        style = usual._replace(decimal=table.decimal_mark(name) or ".")
        if pd.isna(parse(cells, style, "date")).all() or usual.date_format in COUNTS:
            style = style._replace(
                date_format=numeric_format(parse(cells, style, "number")) or usual.date_format
            )
    if span and "%y" in style.date_format and "%y" not in usual.date_format:
        middle = 1970 + (span.low + span.high) / 2 / 365.25
        style = style._replace(first_year=round(middle) - 50)
    style = style._replace(timezone=table.timezone or usual.timezone)
    if usual.lacks_utc and not style.timezone and pd.Series(cells.utc_offsets()).abs().max() == 0:
        raise Unreadable(
            f"Column {name!r} of {table.name} is in UTC, but the model learnt the hours and days of a local "
            "clock. Name that clock, as in --timezone Europe/Berlin, or convert the times to it."
        )
    return style


def differences(
    columns: Mapping[str, Styled], trained: Mapping[str, ColumnSchema], of_new_values: bool
) -> Iterator[str]:
    """A sentence for cells that were not read as written, and for values unlike those of training."""
    for name, known in trained.items():
        if name not in columns:
            continue
        cells, style = columns[name]
        values = parse(cells, style, known.type)
        changes = changed_cells(name, cells, style, values)
        for kind, sentence in TOLD_OF.items():
            if alike := [change for change in changes if change.kind == kind]:
                told = sentence.format(type=known.type, examples=examples([c.written for c in alike]))
                yield f"{name!r} has {counted(sum(change.total for change in alike), 'cell')} {told}"
        if not of_new_values:
            continue
        if len(values) > 1 and pd.isna(values).all():
            yield f"{name!r} is blank in every row."
        if known.span:
            yield from _out_of_range(name, values, known.span)
        if known.labels is not None:
            words = parse(Cells.ready(values) if known.type == "date" else cells, style, "text")
            yield from _unseen(name, words, known.labels)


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
