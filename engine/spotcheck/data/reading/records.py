"""The reader for JSON Lines, and for JSON that is one list of rows."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from spotcheck.data.reading.encodings import find_encoding
from spotcheck.data.reading.source import SourceFile
from spotcheck.data.reading.table import (
    HEAD_ROWS,
    NumberText,
    OpenedTable,
    Row,
    TrainingColumns,
    scan_rows,
    take_head,
)
from spotcheck.errors import NoRows, SpotcheckError
from spotcheck.options import Options
from spotcheck.system.limits import free_memory

JSON = json.JSONDecoder(parse_float=NumberText, parse_int=NumberText, parse_constant=str)
MEMORY_PER_JSON_BYTE = 12
# Where rows have keys of their own, a table would be nearly all missing values.
MAX_CELLS_IF_SPARSE, MIN_SHARE_FILLED = 2_000_000, 0.02


def open_json(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    encoding, skip = find_encoding(source, options), options.skip_rows or 0

    def records() -> Iterator[dict[str, str]]:
        with source.text(encoding) as text:
            for line, record in _json_values(source, islice(enumerate(text, 1), skip, None)):
                if not isinstance(record, dict) or _holds_columns(record):
                    raise SpotcheckError(
                        f"Line {line:,} of {source.name} is not a row. Write one JSON object for each row, "
                        'such as {"age": 31, "city": "Oslo"}.'
                    )
                yield _flatten(record)

    def find_all_names() -> Row:
        names[:] = _keys(source, records())
        return names

    def rows() -> Iterator[Row]:
        return ([record.get(name, "") for name in names] for record in records())

    first = list(islice(records(), HEAD_ROWS))
    names = _keys(source, first)
    if not names:
        raise NoRows(f"{source.name} has no rows.")
    head_bytes = sum(len(name) + len(cell) + 4 for record in first for name, cell in record.items())
    row_bytes = head_bytes / len(first)
    estimate = round(source.unpacked_size() / row_bytes)
    head = take_head([record.get(name, "") for name in names] for record in first)
    more = find_all_names if len(first) == HEAD_ROWS else None
    return OpenedTable(
        names, head, estimate, scan_rows(rows), ["JSON"], typed=True, encoding=encoding, find_all_names=more
    )


def _keys(source: SourceFile, records: Iterable[dict[str, str]]) -> Row:
    """Return the keys of all the records, and reject records that share too few of them."""
    found: dict[str, str] = {}
    filled = 0
    for rows, record in enumerate(records, 1):
        source.monitor.check()
        found.update(record)
        filled += len(record)
        if rows * len(found) > max(MAX_CELLS_IF_SPARSE, filled / MIN_SHARE_FILLED):
            raise SpotcheckError(
                f"The rows of {source.name} share too few keys to form a table: the first {rows:,} have "
                f"{len(found):,} different ones. If the keys are data, such as ids, write them as values."
            )
    return list(found)


def _json_values(source: SourceFile, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    first = True
    for line, text in lines:
        if not text.strip():
            continue
        if first and text.lstrip().startswith("["):  # one list of all the rows
            if source.unpacked_size() * MEMORY_PER_JSON_BYTE > free_memory():
                raise SpotcheckError(
                    f"{source.name} is one JSON list, too large for this machine's memory. "
                    "Save it as JSON Lines, and read that with --sample ROWS."
                )
            whole = _decode(source, line, text + "".join(rest for _, rest in lines))
            yield from ((line, record) for record in whole)
        else:
            yield line, _decode(source, line, text)
        first = False


def _decode(source: SourceFile, line: int, text: str) -> Any:
    try:
        return JSON.decode(text.rstrip())
    except json.JSONDecodeError as error:
        raise SpotcheckError(
            f"Line {line + error.lineno - 1:,} of {source.name} is not whole JSON ({error.msg}). "
            "Each line must hold one object; if the file was cut short, copy it again."
        ) from error
    except RecursionError as error:
        raise SpotcheckError(f"Line {line:,} of {source.name} is nested too deeply to be a row.") from error


def _holds_columns(record: dict[str, Any]) -> bool:
    """Return whether an object holds whole columns, as {"age": [31, 40]} and {"age": {"0": 31}} do."""
    return bool(record) and all(
        isinstance(value, list) or (isinstance(value, dict) and "0" in value) for value in record.values()
    )


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Flatten a record into cells of text, with dotted names for nested keys."""
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            cells[prefix + key] = value if value.isascii() else value.encode(errors="replace").decode()
        elif value is not None or prefix + key not in cells:
            cells[prefix + key] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return cells
