"""The reader for CSV and other delimited text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from spotcheck.data.reading.dialect import NONE, SPACES, BadQuotes, Dialect, find_dialect, parse_separator
from spotcheck.data.reading.encodings import find_encoding
from spotcheck.data.reading.layout import Layout, data_rows, find_layout
from spotcheck.data.reading.source import BLOCK, SourceFile
from spotcheck.data.reading.table import OpenedTable, Row, RowLog, Scan, TrainingColumns, scan_rows, take_head
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.words import counted

LINES_SAMPLED = 200
MIN_JOINED_LINES = 5  # so many lines of a row's width in one cell are taken for joined rows
MAX_LINE_LENGTH = 32 * BLOCK
# DuckDB's start-up time pays off above this file size, and this many bytes per column.
QUICK_FROM_BYTES = 4 * BLOCK
QUICK_FROM_COLUMN_BYTES = 20_000


def open_delimited(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    encoding, skip = find_encoding(source, options), options.skip_rows or 0
    lines = _first_lines(source, encoding, skip)
    separator = parse_separator(options.sep) if options.sep else None
    if lines and (hint := re.fullmatch(r'"?sep=([^"])"?\W*', lines[0])):  # Excel's separator hint
        lines, skip, separator = lines[1:], skip + 1, separator or hint[1]
    dialect = find_dialect(lines, separator)

    def numbered() -> Iterator[tuple[int, Row]]:
        with source.text(encoding) as text:
            try:
                yield from dialect.rows(islice(text, skip, None), skip + 1)
            except BadQuotes as error:
                raise SpotcheckError(
                    f"Line {error.args[0]:,} of {source.name} has a quote that is not closed where its cell "
                    "ends. Close it or double it; if the file was cut short, copy it again."
                ) from None

    top = take_head(row for _, row in numbered())
    layout = find_layout(numbered(), options, source.name, expected, dialect.separator in (SPACES, " "))
    layout = _with_row_names(layout, top, dialect)
    if options.sep and layout.width == 1 and (seen := find_dialect(lines, None)).separator != NONE:
        raise SpotcheckError(f"--sep {options.sep!r} leaves {source.name} one column: it has {seen.phrase}.")

    def rows() -> Iterator[Row]:
        body = _check_stray_quotes(islice(numbered(), layout.start, None), source, dialect, layout)
        return data_rows(body, layout, log, partial(_ragged_row_error, source, layout))

    log = RowLog()
    head, size = take_head(rows()), source.unpacked_size()
    row_bytes = sum(len(cell) + 1 for row in head for cell in row) / max(len(head), 1)
    quick = encoding == "utf-8" and not skip and layout.start == (1 if layout.header else 0)
    quick &= layout.width > 1 and size > QUICK_FROM_COLUMN_BYTES * layout.width
    quick &= max(size, source.folder_bytes) > QUICK_FROM_BYTES
    return OpenedTable(
        layout.names,
        head,
        round(size / max(row_bytes, 1)),
        scan_rows(rows),
        [dialect.phrase, *([encoding] if encoding != "utf-8" else []), *layout.reading],
        _quick_scan(source, dialect, layout, head) if quick and not source.head_only else None,
        has_header=layout.header is not None,
        has_free_layout=True,
        separator=dialect.separator,
        encoding=encoding,
        log=log,
        ends_in_mid_line=not source.head_only and _ends_in_mid_line(source, size),
    )


def _first_lines(source: SourceFile, encoding: str, skip: int) -> list[str]:
    """Return the lines from which the dialect is detected, and reject a file that is not text."""
    lines: list[str] = []
    with source.text(encoding) as text:
        for line in islice(iter(lambda: text.readline(MAX_LINE_LENGTH), ""), skip, skip + LINES_SAMPLED):
            lines.append(line)
            if len(line) == MAX_LINE_LENGTH or (len(lines) > 10 and sum(map(len, lines)) > BLOCK // 4):
                break
    start = "".join(lines)
    if len(re.findall(r"[\x00-\x08\x0e-\x19\ue000-\uf8ff]", start[:BLOCK])) > 0.04 * len(start[:BLOCK]) + 2:
        raise SpotcheckError(
            f"{source.name} holds binary data, not a table of text. "
            "Save it as CSV or, if it is text after all, name its encoding, such as --encoding utf-16-le."
        )
    if lines and len(lines[-1]) == MAX_LINE_LENGTH:
        raise SpotcheckError(
            f"{source.name} is not a table: it has a line of over {MAX_LINE_LENGTH:,} characters."
        )
    return lines


def _with_row_names(layout: Layout, top: list[Row], dialect: Dialect) -> Layout:
    """Add an unnamed first column if the rows begin with row names, as R and pandas print them."""
    body = [row for row in top[layout.start :] if row]
    # Between commas, one cell too many is as likely a decimal comma.
    if layout.header is None or not body or (dialect.separator == "," and body[0][0].isdigit()):
        return layout
    longer = all(len(row) == layout.width + 1 for row in body) and any(row[-1].strip() for row in body)
    if longer and len({row[0] for row in body}) == len(body) > 2:
        return replace(layout, header=["", *layout.header], names=["", *layout.names], width=layout.width + 1)
    return layout


def _check_stray_quotes(
    numbered: Iterator[tuple[int, Row]], source: SourceFile, dialect: Dialect, layout: Layout
) -> Iterator[tuple[int, Row]]:
    """Yield the rows, and raise an error where two stray quotes have joined several into one cell."""
    unquoted = replace(dialect, quote=None, escape=None)
    for line, row in numbered:
        if "\n" in (text := dialect.separator.join(row)):
            lines = [each for _, each in unquoted.rows(filter(None, text.split("\n")))]
            whole = [each for each in lines if len(each) == layout.width]
            if len(whole) >= max(2, 0.8 * len(lines)) and len(row) == layout.width == layout.profile.width:
                multiline_column = ["\n" in cell for cell in row].index(True)
                is_data = layout.profile.are_like_data(whole[:LINES_SAMPLED], multiline_column)
                if is_data or (is_data is None and len(whole) >= MIN_JOINED_LINES and layout.width > 1):
                    raise SpotcheckError(
                        f"Line {line:,} of {source.name} opens a quote that is not closed until line "
                        f"{line + text.count(chr(10)):,}, though those lines look like separate rows. "
                        "Remove the stray quote. If they are one cell, save the table as .xlsx or Parquet."
                    )
        yield line, row


def _ragged_row_error(source: SourceFile, layout: Layout, line: int, row: Row) -> SpotcheckError:
    advice = (
        "Put quotes around a cell that holds the separator, or name the separator with --sep."
        if len(row) > layout.width
        else "Correct or remove that line; if the file was cut short, copy it again."
    )
    return SpotcheckError(
        f"Line {line:,} of {source.name} has {counted(len(row), 'field')}, but "
        f"{'the header has' if layout.header else 'most lines have'} {layout.width:,}. {advice}"
    )


def _ends_in_mid_line(source: SourceFile, size: int) -> bool:
    if size != source.path.stat().st_size:  # compressed, and decompression detects truncation
        return False
    with source.path.open("rb") as file:
        file.seek(max(size - 2, 0))
        return not set(file.read()) & set(b'\r\n"')


def _quick_scan(source: SourceFile, dialect: Dialect, layout: Layout, head: list[Row]) -> Scan | None:
    """Return a scan that uses DuckDB, or None if DuckDB cannot read the dialect."""
    if dialect != Dialect(dialect.separator) or dialect.separator in (SPACES, NONE):
        return None
    from spotcheck.data.reading.quick_csv import scan_csv

    spaced = any(cell.startswith(" ") for row in head for cell in row)
    return partial(scan_csv, source, dialect.separator, layout, head, spaced)
