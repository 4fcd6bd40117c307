"""Reading the table that one --join names."""

import os
import re
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePath

import pandas as pd

from spotcheck.data.combine import span_of
from spotcheck.data.dataset import Dataset
from spotcheck.data.formats import TABLE_SUFFIXES, format_by_name, is_database
from spotcheck.data.identifiers import ID_NAME, name_words
from spotcheck.data.read import raw_frame, read_raw
from spotcheck.data.reading.convert import convert_table
from spotcheck.data.reading.source import ReadMonitor
from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.data.samples import PREFIX
from spotcheck.data.values import stored_as
from spotcheck.errors import AmbiguousJoin, SeveralTables, SpotcheckError
from spotcheck.join_syntax import JoinText, parse_join
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import BLANK_TO_PANDAS, CellType, Styled, parse
from spotcheck.runtime.parsing.dates import SPREADSHEET_DAYS, numeric_format
from spotcheck.runtime.parsing.new_table import ColumnSchema
from spotcheck.urls import is_url

AMOUNT_NAME = re.compile(r"\b(amount|price|cost|sale|revenue|value|size|byte|population|phone|account)s?\b")


@dataclass(frozen=True, eq=False)
class RelatedTable:
    """A related table, both as it is written and with its columns' types inferred."""

    title: str
    raw: FileTable
    dataset: Dataset

    @classmethod
    def read(cls, text: JoinText, options: Options) -> "RelatedTable":
        raw = read_related(text, options)
        if not raw.rows:
            raise SpotcheckError(f"{raw.name} has no rows.")
        return cls(table_title(text), raw, convert_table(raw, Options()))

    def with_counted_dates(self, keys: Collection[str]) -> "RelatedTable":
        """Return the table with Unix times and numbers such as 20240131 as dates, under any name."""
        frame, styles = self.dataset.frame.copy(deep=False), dict(self.dataset.styles)
        for name in frame.select_dtypes("number").columns.difference(list(keys)):
            date_format, words = numeric_format(frame[name].to_numpy()), name_words(name)
            if date_format not in ("", SPREADSHEET_DAYS) and not (
                ID_NAME.search(words) or AMOUNT_NAME.search(words)
            ):
                style = self.dataset.style(name)._replace(date_format=date_format)
                if (
                    pd.isna(dates := parse(self.raw.columns[name], style, "date")).sum()
                    == frame[name].isna().sum()
                ):
                    frame[name], styles[name] = dates, style
        return replace(self, dataset=replace(self.dataset, frame=frame, styles=styles))

    @property
    def styled(self) -> dict[str, Styled]:
        """The columns as a new table would give them, so that no spellings are merged."""
        return {name: Styled(cells, self.dataset.style(name)) for name, cells in self.raw.columns.items()}


def column_schema(dataset: Dataset, name: str, cell_type: CellType | None = None) -> ColumnSchema:
    """Return how a new table's column is to be read, without any of this one's labels."""
    cell_type = cell_type or stored_as(dataset.frame[name])
    return ColumnSchema(
        cell_type, dataset.style(name), None if cell_type == "text" else span_of(dataset.frame[name])
    )


def event_schema(dataset: Dataset, name: str, is_number: bool) -> ColumnSchema:
    """Return how to read a column that is aggregated, with any label of it that pandas would lose."""
    cells = dataset.frame[name]
    lost = [
        label for label in BLANK_TO_PANDAS if stored_as(cells) == "text" and label in cells.cat.categories
    ]
    return replace(
        column_schema(dataset, name, "number" if is_number else "text"), blank_to_pandas=next(iter(lost), "")
    )


def table_title(text: str) -> str:
    """Return the short name of a related table, such as `purchases` for data/purchases.csv.gz."""
    clauses = parse_join(text)
    path = PurePath(clauses.source.removeprefix(PREFIX).partition("?")[0])
    while path.suffix.lower() in TABLE_SUFFIXES:
        path = path.with_suffix("")
    return clauses.table or path.name or "related"


def check_distinct_titles(texts: Iterable[str]) -> None:
    """Refuse different tables of one name, since a model finds its tables by their names."""
    sources: dict[str, str] = {}
    for text in (text for text in texts if not JoinText.of(text).is_saved):
        title, source = table_title(text), parse_join(text).source
        other = sources.setdefault(title, source)
        if len({os.path.realpath(os.path.expanduser(path)) for path in (source, other)}) > 1:
            raise SpotcheckError(
                f"Both {other} and {source} give a table called {title}. Rename one of them."
            )


def read_related(
    text: JoinText,
    options: Options,
    expected: TrainingColumns | None = None,
    cancelled: threading.Event | None = None,
) -> FileTable:
    """Read the cells of a related table. A bare name is a table or sheet of the file in `options.data`."""
    clauses = parse_join(text)
    # How the main file is laid out says nothing about this one.
    reading = Options(
        na=options.na,
        date_format=options.date_format,
        encoding=options.encoding,
        timezone=options.timezone,
        decimal=options.decimal,
    )
    if text.holds_frame:
        return replace(raw_frame(text.held, reading), name=clauses.source)
    data, table = text.held or clauses.source, clauses.table
    if data == "-":
        raise SpotcheckError("--join cannot read standard input. Save that table to a file.")
    is_bare = not (table or is_url(data) or format_by_name(data) or os.path.exists(os.path.expanduser(data)))
    if is_bare and options.data and _holds_tables(options) and not data.startswith(PREFIX):
        data, table = options.data, data
    place = {"sheet" if format_by_name(data) == "excel" else "table": table or None}
    try:
        reading = replace(reading, data=data, **place)  # type: ignore[arg-type]
        return read_raw(reading, expected or TrainingColumns(), ReadMonitor(cancelled=cancelled))
    except SeveralTables as error:
        readings = [str(clauses._replace(table=name)) for name in error.tables]
        raise AmbiguousJoin(f"{clauses.source} holds several tables.", readings) from error
    except SpotcheckError as error:
        error.args = (re.sub(r" Use part of it with --sample.*", "", str(error)),)
        raise


def _holds_tables(options: Options) -> bool:
    return is_database(options) or (options.format or format_by_name(str(options.data))) == "excel"
