"""Choosing the reader for one file or database."""

from collections.abc import Callable
from importlib import import_module

from spotcheck.data.formats import DATABASE_FORMATS
from spotcheck.data.reading.assemble import TableReader
from spotcheck.data.reading.source import ReadMonitor, SourceFile, find_format, find_source
from spotcheck.data.reading.table import OpenedTable, TrainingColumns
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.urls import DatabaseURL

# A format's library is loaded only when a file needs it.
OPENERS = {
    "csv": ("delimited", "open_delimited"),
    "parquet": ("arrow", "open_parquet"),
    "feather": ("arrow", "open_feather"),
    "excel": ("workbook", "open_workbook"),
    "arff": ("arff", "open_arff"),
    "jsonl": ("records", "open_json"),
    "stata": ("labelled", "open_stata"),
    "spss": ("labelled", "open_spss"),
    "sas": ("labelled", "open_sas"),
    **dict.fromkeys(DATABASE_FORMATS, ("database", "open_database")),
}


def open_table(
    options: Options, expected: TrainingColumns, monitor: ReadMonitor, head_only: bool
) -> TableReader:
    """Open `options.data`, which is a file, standard input or a database URL."""
    if isinstance(options.data, DatabaseURL):
        from spotcheck.data.reading.database import find_database, open_database

        database = find_database(options.data, monitor, head_only)
        return TableReader(database, open_database(database, options, expected), options, expected)
    return open_file(find_source(str(options.data), monitor, head_only), options, expected)


def open_file(source: SourceFile, options: Options, expected: TrainingColumns) -> TableReader:
    """Return the reader for a file, according to its format."""
    found = find_format(source, options)
    if found not in DATABASE_FORMATS:
        refuse_database_options(options, source.name)
    module, function = OPENERS[found]
    opener: Callable[..., OpenedTable] = getattr(import_module(f"spotcheck.data.reading.{module}"), function)
    return TableReader(source, opener(source, options, expected), options, expected)


def refuse_database_options(options: Options, name: str) -> None:
    """Raise an error if --table or --query is given for a source that is not a database."""
    if options.table or options.query:
        advice = "--table. Leave that out" if options.table else "--query. Choose its rows with --where"
        raise SpotcheckError(f"{name} is not a database, so it takes no {advice}.")
