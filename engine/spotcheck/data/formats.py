"""The readable file formats and their suffixes. This module imports fast enough for the first screen."""

from pathlib import PurePath

from spotcheck.options import Options
from spotcheck.urls import is_url

FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".data", ".dat"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    ".arff": "arff",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".feather", ".arrow"), "feather"),
    ".dta": "stata",
    **dict.fromkeys((".sav", ".zsav", ".por"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), "sqlite"),
    **dict.fromkeys((".duckdb", ".ddb"), "duckdb"),
}
FORMATS = tuple(dict.fromkeys(FORMAT_OF_SUFFIX.values()))
DATABASE_FORMATS = ("sqlite", "duckdb")
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")
TABLE_SUFFIXES = (*FORMAT_OF_SUFFIX, *COMPRESSION_SUFFIXES)


def format_by_name(name: str) -> str | None:
    """Return the format that a file's name implies, ignoring a compression suffix such as `.gz`."""
    path = PurePath(name.lower())
    if path.suffix in COMPRESSION_SUFFIXES:
        path = PurePath(path.stem)
    return FORMAT_OF_SUFFIX.get(path.suffix)


def is_database(options: Options) -> bool:
    """Return whether the options read their table from a database."""
    data = options.data or ""
    is_named = bool(options.table or options.query or is_url(data))
    return is_named or (options.format or format_by_name(data)) in DATABASE_FORMATS
