"""The fast path for a large, regular CSV file, which uses DuckDB."""

import re
from collections.abc import Iterator

import duckdb
import numpy as np
import pandas as pd

from spotcheck.data.duck import connect, exact_path, literal
from spotcheck.data.reading.layout import Layout
from spotcheck.data.reading.source import SourceFile
from spotcheck.data.reading.table import IrregularFile, Row, WantedColumns
from spotcheck.runtime.parsing.cells import Cells

VECTOR_ROWS = 2048  # DuckDB's unit of rows
BATCH_CELLS = 1_000_000
MAX_KNOWN_WORDS = 200
# A large log's times are parsed during the scan, since millions of distinct strings would be slow in Python.
PLAIN_TIME = r"[12]\d{3}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?"
MIN_BYTES_OF_A_LARGE_LOG = 20_000_000


def _batches(query: str, wanted: WantedColumns) -> Iterator[list[Cells]]:
    """Run the query, and yield the wanted columns of each batch.

    The query gives a cell of column 3 as `n3` if it is a number, `t3` if it is a time, `k3` if it is a known
    word, and else `w3`.
    """
    with connect() as database:
        result = database.execute(query)
        while len(batch := result.fetch_df_chunk(BATCH_CELLS // VECTOR_ROWS // len(wanted) + 1)):
            yield [_cells(batch, position) for position in wanted]


def _cells(batch: pd.DataFrame, at: int) -> Cells:
    if f"t{at}" in batch:
        times, others = batch[f"t{at}"].to_numpy("datetime64[us]", copy=True), batch[f"w{at}"]
        if others.isna().all():
            return Cells.from_values(times)
        return Cells.of_words(np.where(np.isnat(times), others.to_numpy(object), times.astype(str)))
    numbers = batch[f"n{at}"].to_numpy(dtype=float, copy=True) if f"n{at}" in batch else None
    if numbers is not None and not np.isnan(numbers).any():
        return Cells.from_values(numbers)
    known = batch[f"k{at}"].array if f"k{at}" in batch else None
    if isinstance(known, pd.Categorical) and not known.isna().any():
        return Cells.of_words(known)
    codes, words = pd.factorize(batch[f"w{at}"].to_numpy(dtype=object))
    if isinstance(known, pd.Categorical):
        codes = np.where(codes < 0, known.codes, codes + len(known.categories))
        words = np.append(known.categories, words)
    return Cells.of_words(pd.Categorical.from_codes(codes, pd.Index(words, dtype=object)), numbers)


def _select(
    wanted: WantedColumns,
    cells: list[str],
    number: dict[int, str],
    known: dict[int, set[str]],
    times: set[int],
    rows: str,
) -> str:
    """Build the query. Known words come as an ENUM, which spares a Python string for each cell."""
    inner, outer = [], []
    for at in wanted:
        inner.append(cell := cells[at])
        if at in number:
            inner.append(f"{number[at]} AS v{at}")
            outer.append(f"CASE WHEN abs(v{at}) < 1e15 THEN v{at} END AS n{at}")
            outer.append(f"CASE WHEN abs(v{at}) < 1e15 THEN NULL ELSE {cell} END AS w{at}")
        elif at in times:
            is_plain = f"regexp_full_match({cell}, '{PLAIN_TIME}')"
            inner.append(f"CASE WHEN {is_plain} THEN TRY_CAST({cell} AS TIMESTAMP) END AS t{at}")
            outer += [f"t{at}", f"CASE WHEN t{at} IS NULL THEN {cell} END AS w{at}"]
        elif at in known:
            inner.append(f"TRY_CAST({cell} AS ENUM({', '.join(map(literal, sorted(known[at])))})) AS k{at}")
            outer += [f"k{at}", f"CASE WHEN k{at} IS NULL THEN {cell} END AS w{at}"]
        else:
            outer.append(f"{cell} AS w{at}")
    return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {rows})"


def scan_csv(
    source: SourceFile, separator: str, layout: Layout, head: list[Row], spaced: bool, wanted: WantedColumns
) -> Iterator[list[Cells]]:
    """Yield batches of the wanted columns, or raise `IrregularFile` if the Python reader is needed.

    Every setting is explicit, since DuckDB's own guesses hide ragged rows.
    """
    cells = [f"c{position}" for position in range(layout.width)]
    with source.path.open("rb") as file:
        compression = "gzip" if file.read(2) == b"\x1f\x8b" else "none"
    if compression == "gzip":
        _check_not_truncated(source)
    # Empty rows, notes and repeated headers are left to the Python reader.
    irregular = " AND ".join(f"coalesce({cell}, '') < '!'" for cell in cells[1:][:50])
    if header := layout.header:
        irregular = f"({irregular}) OR {cells[-1]} = {literal(header[-1])} AND c0 = {literal(header[0])}"
    rows = f"""read_csv({exact_path(source.path)}, auto_detect = false, strict_mode = true,
        header = {layout.header is not None}, delim = {literal(separator)}, quote = '"', escape = '"',
        compression = '{compression}', hive_partitioning = false, buffer_size = 8000000,
        columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}})
        WHERE CASE WHEN {irregular} THEN error('irregular') ELSE true END"""
    number = {at: _plain_number(cells[at], mark, spaced) for at, mark in wanted.items() if mark is not None}
    known = {at: {row[at] for row in head} - {""} for at, mark in wanted.items() if mark is None}
    is_large = source.path.stat().st_size >= MIN_BYTES_OF_A_LARGE_LOG
    times = {
        at
        for at, words in known.items()
        if is_large and words and all(re.fullmatch(PLAIN_TIME, w) for w in words)
    }
    known = {at: words for at, words in known.items() if 0 < len(words) <= MAX_KNOWN_WORDS}
    try:
        for batch in _batches(_select(wanted, cells, number, known, times, rows), wanted):
            if any(_may_hold_rows(column, separator, layout.width) for column in batch):
                raise IrregularFile
            yield batch
    except duckdb.Error as error:
        raise IrregularFile from error


def _may_hold_rows(cells: Cells, separator: str, width: int) -> bool:
    """Return whether any cell could be several lines that stray quotes have joined."""
    return any("\n" in word and word.count(separator) >= width - 1 for word in cells.written)


def _check_not_truncated(source: SourceFile) -> None:
    """Decompress the whole file, since DuckDB reads a truncated gzip file as a shorter table."""
    with source.bytes() as (stream, _):
        while stream.read(1 << 24):
            source.monitor.check()


def _plain_number(cell: str, mark: str, spaced: bool) -> str:
    """Return the SQL that casts a cell if it is a plain number, and leaves the rest to Python.

    It follows `numbers.PLAIN`, without the cost of a regular expression.
    """
    bare = f"ltrim({cell}, ' ')" if spaced else cell  # trimming every cell doubles the time
    exclusions = [f"{bare} >= '00' AND {bare} < '0:'", f"{bare} < '-'", f"contains({cell}, '_')"]
    if mark != ".":
        exclusions.append(f"contains({cell}, '.')")
    digits = f"replace({cell}, ',', '.')" if mark == "," else cell
    value = f"TRY_CAST({digits} AS DOUBLE)"
    return f"CASE WHEN NOT ({' OR '.join(exclusions)}) THEN {value} END"
