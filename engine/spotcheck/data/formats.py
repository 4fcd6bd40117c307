"""The readable file formats and their suffixes. This module imports fast enough for the first screen."""

from pathlib import PurePath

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
