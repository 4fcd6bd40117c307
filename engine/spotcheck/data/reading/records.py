"""JSON Lines and ARFF, whose rows describe themselves."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import arff

from spotcheck.data.reading.room import free_memory
from spotcheck.data.reading.source import Source, find_encoding
from spotcheck.data.reading.table import HEAD_ROWS, Row, Table, scan_rows, take_head
from spotcheck.data.values import number_text
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

# Numbers stay as they are written, to be read like those of any other file.
JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
MEMORY_PER_JSON_BYTE = 12
ARFF_TYPE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(date\b.*|integer\s*)$""", re.I)


def open_json(source: Source, options: Options, expected: Collection[str]) -> Table:
    encoding, skip = find_encoding(source, options), options.skip_rows or 0

    def records() -> Iterator[dict[str, str]]:
        with source.text(encoding) as text:
            for line, record in _json_values(source, islice(enumerate(text, 1), skip, None)):
                if not isinstance(record, dict) or _holds_columns(record):
                    raise SpotcheckError(
                        f"Line {line:,} of {source.name} is not a row. Write one JSON object for each row, "
                        'such as {"age": 31, "city": "Oslo"}.'
                    )
                yield _flat(record)

    def find_all_names() -> Row:
        found = dict.fromkeys(names)
        for record in records():
            source.watch.check()
            found.update(record)
        names[:] = found
        return names

    def rows() -> Iterator[Row]:
        return ([record.get(name, "") for name in names] for record in records())

    first = list(islice(records(), HEAD_ROWS))
    names = list(dict.fromkeys(chain.from_iterable(first)))
    if not names:
        raise SpotcheckError(f"{source.name} has no rows.")
    row_bytes = sum(len(name) + len(cell) + 4 for record in first for name, cell in record.items()) / len(
        first
    )
    estimate = round(source.unpacked_size() / row_bytes)
    head = take_head([record.get(name, "") for name in names] for record in first)
    more = find_all_names if len(first) == HEAD_ROWS else None
    return Table(names, head, estimate, scan_rows(rows), ["JSON"], typed=True, find_all_names=more)


def _json_values(source: Source, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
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


def _decode(source: Source, line: int, text: str) -> Any:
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
    """As in {"age": [31, 40]} or {"age": {"0": 31, "1": 40}}."""
    return bool(record) and all(
        isinstance(value, list) or (isinstance(value, dict) and "0" in value) for value in record.values()
    )


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            cells[prefix + key] = value if value.isascii() else value.encode(errors="replace").decode()
        elif value is not None or prefix + key not in cells:
            cells[prefix + key] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return cells


def open_arff(source: Source, options: Options, expected: Collection[str]) -> Table:
    encoding = find_encoding(source, options)
    attributes: list[tuple[str, Any]] = []

    def rows() -> Iterator[Row]:
        line = 0

        def lines(text: Iterable[str]) -> Iterator[str]:
            nonlocal line
            for line, content in islice(enumerate(text, 1), options.skip_rows, None):  # noqa: B007
                yield ARFF_TYPE.sub(_readable_type, content)

        with source.text(encoding) as text:
            try:
                table = arff.load(lines(text), return_type=arff.DENSE_GEN)
                attributes[:] = table["attributes"]
                yield from ([_arff_text(cell) for cell in row] for row in table["data"])
            except (arff.ArffException, ValueError) as error:
                if isinstance(error, UnicodeError):
                    raise
                cause = re.sub(r"(?<!^)(?=[A-Z])", " ", type(error).__name__).lower()
                raise SpotcheckError(
                    f"Line {line:,} of {source.name} is not valid ARFF ({cause}). "
                    "Mend that line; if the file was cut short, copy it again."
                ) from error

    head = take_head(rows())
    row_bytes = sum(len(cell) + 1 for row in head for cell in row) / max(len(head), 1)
    return Table(
        [name for name, _ in attributes],
        head,
        round(source.unpacked_size() / max(row_bytes, 1)),
        scan_rows(rows),
        ["ARFF"],
        typed=True,
        declared_text={position for position, (_, kind) in enumerate(attributes) if isinstance(kind, list)},
    )


def _readable_type(attribute: re.Match[str]) -> str:
    """The library refuses dates, and rounds off a fraction in an integer column."""
    return attribute[1] + ("string" if attribute[2].lower().startswith("date") else "numeric")


def _arff_text(cell: Any) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else number_text(cell)
