"""Converting a table's cells to a Dataset, by inferring each column's type and style for `parse`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.reading.source import ReadMonitor
from spotcheck.data.reading.styles import (
    date_style,
    holds_numbers,
    is_na_a_label,
    number_style,
    numeric_date_style,
)
from spotcheck.data.reading.table import FileTable
from spotcheck.data.values import merge_spellings
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells, CellType, Style, categorical, local_offsets, parse
from spotcheck.runtime.parsing.changes import changed_cells
from spotcheck.runtime.parsing.dates import ISO, numeric_format
from spotcheck.runtime.parsing.numbers import SHORT_TIME, TIME, number_text
from spotcheck.runtime.parsing.styles import RawTable, Unreadable

MANY_COLUMNS = 100
MAX_SPELLINGS_IF_UNIQUE = 1000  # above this, mostly unique numbers are not labels, so their text is dropped


@contextmanager
def reraise_unreadable() -> Iterator[None]:
    """Re-raise the runtime's `Unreadable` as a `SpotcheckError`, which the runtime cannot import."""
    try:
        yield
    except Unreadable as error:
        raise SpotcheckError(str(error)) from None


@reraise_unreadable()
def convert_table(
    table: FileTable, options: Options, monitor: ReadMonitor | None = None, strict: bool = True
) -> Dataset:
    """Infer each column's type and style, and return the parsed table as a Dataset.

    Ambiguous dates or decimals raise an error only if `strict`.
    """
    table = replace(table, _formats={})
    columns, styles, written, offsets, changes = {}, {}, {}, {}, list(table.changes)
    unmerged = {}
    for name, cells in table.columns.items():
        (monitor or ReadMonitor()).check()
        cell_type, style = _infer_type_and_style(table, name, strict and _is_used(name, options), strict)
        columns[name] = values = parse(cells, style, cell_type)
        changes += changed_cells(name, cells, style, values)
        if cell_type == "text":
            columns[name], merged = merge_spellings(name, values)
            changes += merged
            if merged:
                unmerged[name] = pd.Series(values)
        elif cell_type == "number" and (text := _lost_text(cells, style, values)) is not None:
            written[name] = pd.Series(text)
        elif cell_type == "date" and not np.isnan(cells.utc_offsets()).all():
            style = style._replace(timezone=table.timezone or "")
            minutes = pd.Series(local_offsets(cells, style))
            if style.timezone or minutes.any():
                offsets[name] = minutes
                style = style._replace(lacks_utc=minutes.nunique() <= 2 and bool(minutes.all()))
            else:  # the hours that a model learns are UTC's
                style = style._replace(local_clock=False)
        if style != Style():
            styles[name] = style
    # Many separate blocks would slow every later step, and joining them costs a copy.
    frame = pd.DataFrame(columns, copy=len(columns) > MANY_COLUMNS or table.separator is None)
    return Dataset(
        table.name,
        frame,
        (*table.reading, *_style_phrases(list(styles.values()))),
        changes=tuple(changes),
        sheets=table.sheets,
        styles=styles,
        written=written,
        unmerged=unmerged,
        utc_offsets=offsets,
        paths=table.paths,
        separator=table.separator or "",
        encoding=table.encoding,
        has_header=table.has_header,
        sampled_from=table.sampled_from,
    )


def _infer_type_and_style(table: FileTable, name: str, is_used: bool, strict: bool) -> tuple[CellType, Style]:
    plain = Style(table.markers)
    if table.columns[name].holds_dates:
        return "date", plain
    if name in table.declared_dates:
        return "date", date_style(table, name, table.declared_dates[name])
    if name not in table.declared_text:
        try:
            table.check_date_format(name)
            if table.date_formats(name):
                return "date", date_style(table, name)
        except Unreadable:
            if is_used and len(table.words(name)) > 1:
                raise
            if not strict or len(table.words(name)) == 1:
                return "date", date_style(table, name, table.date_formats(name)[0])
        if holds_numbers(table, name):
            style = number_style(table, name, is_used)
            style = style._replace(sentinels=(*style.sentinels, *table.missing_codes.get(name, ())))
            dated = numeric_date_style(name, table.columns[name], style)
            return ("date", dated) if dated else ("number", style)
    value_labels = table.value_labels.get(name, {})
    return "text", plain._replace(na_is_label=is_na_a_label(table, name), value_labels=value_labels)


@reraise_unreadable()
def declared_style(
    file: str, name: str, cells: Cells, wanted: Literal["number", "date"], options: Options, style: Style
) -> Style:
    """Return the style of a column that the user declares to hold numbers or dates."""
    table = RawTable(file, {name: cells}, "", options.decimal, options.date_format, style.markers)
    if wanted == "number":
        return number_style(table, name, is_used=True)
    if table.date_formats(name):
        return date_style(table, name)
    numbers = parse(cells, style, "number")
    are_years = 1000 <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) <= 2200
    fallback = "%Y" if are_years else ISO
    return style._replace(date_format=options.date_format or numeric_format(numbers) or fallback)


def _is_used(name: str, options: Options) -> bool:
    """Return whether the run uses this column, so that an ambiguity in it is worth an error."""
    named = (*options.features, *options.keep, options.weight)
    left_out = name in options.drop or (bool(options.features) and name not in named)
    left_out |= any(f"{name}={kind}" in options.kind for kind in ("category", "text", "identifier"))
    is_source = any(name.lower() in text.lower() for text in (*options.derive, options.where or ""))
    return is_source or not left_out or name in (*options.target, options.time)


def _lost_text(cells: Cells, style: Style, numbers: np.ndarray) -> pd.Categorical | None:
    """Return the text of the cells that formatting their numbers would not restore, if there are any."""
    if style.factors[""] != 1:
        cells = cells.with_values_as_text(style.decimal)
    elif style.sentinels and cells.values is not None:
        cells = cells.with_values_as_text(style.decimal, np.isnan(numbers))
    if not cells.written:
        return None
    values = np.where(np.isin(cells.floats(style), style.sentinels), np.nan, cells.floats(style)).tolist()
    is_mostly_unique = len(cells.written) > max(MAX_SPELLINGS_IF_UNIQUE, len(cells) / 2)
    is_continuous = is_mostly_unique and style.factors[""] == 1
    lost: list[str | None] = [None] * len(cells.written)
    for code in cells.present(style.markers):
        word, value = cells.words[code], values[code]
        if value != value or not (is_continuous or word == number_text(value).replace(".", style.decimal)):
            lost[code] = word
    return categorical(cells.codes, lost) if any(lost) else None


def _style_phrases(styles: list[Style]) -> list[str]:
    """Return the phrases that tell the user how numbers and dates were read."""
    phrases = ["decimal commas"] if any(style.decimal == "," for style in styles) else []
    if any(style.unit in (TIME, SHORT_TIME) for style in styles):
        phrases.append("times as seconds")
    formats = dict.fromkeys(style.date_format for style in styles if style.date_format != ISO)
    return phrases + [f"dates as {date_format}" for date_format in formats]
