"""The formats that DuckDB reads: Parquet, and large, regular CSV files."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import duckdb
import numpy as np
import pandas as pd

from spotcheck.data.duck import connect, exact_path, literal
from spotcheck.data.reading.layout import Layout
from spotcheck.data.reading.source import Source
from spotcheck.data.reading.table import (
    HEAD_CELLS,
    HEAD_ROWS,
    Expected,
    Irregular,
    NumberText,
    OpenedTable,
    Part,
    Row,
    Wanted,
)
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

VECTOR_ROWS = 2048  # DuckDB's unit of rows
BATCH_CELLS = 1_000_000
NO_NUMBER = "NULL::DOUBLE"
MAX_KNOWN_WORDS = 200


def _batches(query: str, wanted: Wanted) -> Iterator[list[Part]]:
    """The query gives column 3 as `n3` if it is a number, as `k3` if it is a known word, and else as `w3`."""
    with connect() as database:
        result = database.execute(query)
        while len(batch := result.fetch_df_chunk(BATCH_CELLS // VECTOR_ROWS // len(wanted) + 1)):
            yield [_part(batch, position) for position in wanted]


def _part(batch: pd.DataFrame, at: int) -> Part:
    numbers = batch[f"n{at}"].to_numpy(dtype=float, copy=True) if f"n{at}" in batch else None
    if numbers is not None and not np.isnan(numbers).any():
        return Part(numbers, None)
    known = batch[f"k{at}"].array if f"k{at}" in batch else None
    if isinstance(known, pd.Categorical) and not known.isna().any():
        return Part(None, known)
    codes, words = pd.factorize(batch[f"w{at}"].to_numpy(dtype=object))
    if isinstance(known, pd.Categorical):
        codes = np.where(codes < 0, known.codes, codes + len(known.categories))
        words = np.append(known.categories, words)
    return Part(numbers, pd.Categorical.from_codes(codes, pd.Index(words, dtype=object)))


def _select(
    wanted: Wanted, cells: list[str], number: dict[int, str], known: dict[int, set[str]], rows: str
) -> str:
    """Known words come as an ENUM, which spares a Python string for each cell."""
    inner, outer = [], []
    for at in wanted:
        inner.append(cell := cells[at])
        if at in number:
            inner.append(f"{number[at]} AS v{at}")
            outer.append(f"CASE WHEN abs(v{at}) < 1e15 THEN v{at} END AS n{at}")
            outer.append(f"CASE WHEN abs(v{at}) < 1e15 THEN NULL ELSE {cell} END AS w{at}")
        elif at in known:
            inner.append(f"TRY_CAST({cell} AS ENUM({', '.join(map(literal, sorted(known[at])))})) AS k{at}")
            outer += [f"k{at}", f"CASE WHEN k{at} IS NULL THEN {cell} END AS w{at}"]
        else:
            outer.append(f"{cell} AS w{at}")
    return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {rows})"


def scan_csv(
    source: Source, separator: str, layout: Layout, head: list[Row], spaced: bool, wanted: Wanted
) -> Iterator[list[Part]]:
    """Every setting is given, since DuckDB's own guesses hide ragged rows."""
    cells = [f"c{position}" for position in range(layout.width)]
    with source.path.open("rb") as file:
        packing = "gzip" if file.read(2) == b"\x1f\x8b" else "none"
    if packing == "gzip":
        _check_whole(source)
    # Empty rows, notes and repeated headers are for the careful reader to judge.
    odd = " AND ".join(f"coalesce({cell}, '') < '!'" for cell in cells[1:][:50])
    if layout.header:
        odd = f"({odd}) OR {cells[-1]} = {literal(layout.header[-1])} AND c0 = {literal(layout.header[0])}"
    rows = f"""read_csv({exact_path(source.path)}, auto_detect = false, strict_mode = true,
        header = {layout.header is not None}, delim = {literal(separator)}, quote = '"', escape = '"',
        compression = '{packing}', hive_partitioning = false, buffer_size = 8000000,
        columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}})
        WHERE CASE WHEN {odd} THEN error('irregular') ELSE true END"""
    number = {at: _plain_number(cells[at], mark, spaced) for at, mark in wanted.items() if mark is not None}
    known = {at: {row[at] for row in head} - {""} for at, mark in wanted.items() if mark is None}
    known = {at: words for at, words in known.items() if 0 < len(words) <= MAX_KNOWN_WORDS}
    try:
        for parts in _batches(_select(wanted, cells, number, known, rows), wanted):
            if any(_may_hold_rows(part, separator, layout.width) for part in parts):
                raise Irregular
            yield parts
    except duckdb.Error as error:
        raise Irregular from error


def _may_hold_rows(part: Part, separator: str, width: int) -> bool:
    """Whether a cell could be lines that stray quotes have joined."""
    words = () if part.words is None else part.words.categories  # type: ignore[union-attr]
    return any("\n" in word and word.count(separator) >= width - 1 for word in list(words))


def _check_whole(source: Source) -> None:
    """DuckDB takes a gzip file that is cut short for a shorter table."""
    with source.bytes() as (stream, _):
        while stream.read(1 << 24):
            source.watch.check()


def _plain_number(cell: str, mark: str, spaced: bool) -> str:
    """As numbers.PLAIN, without the cost of a regular expression. The rest is left to Python."""
    bare = f"ltrim({cell}, ' ')" if spaced else cell  # trimming every cell doubles the time
    left = [f"{bare} >= '00' AND {bare} < '0:'", f"{bare} < '-'", f"contains({cell}, '_')"]
    if mark != ".":
        left.append(f"contains({cell}, '.')")
    digits = f"replace({cell}, ',', '.')" if mark == "," else cell
    value = f"TRY_CAST({digits} AS DOUBLE)"
    return f"CASE WHEN NOT ({' OR '.join(left)}) THEN {value} END"


def open_parquet(source: Source, options: Options, expected: Expected) -> OpenedTable:
    path = exact_path(source.path)
    try:
        with connect() as database:
            relation = database.sql(f"FROM read_parquet({path}, hive_partitioning = false)")
            names, types = relation.columns, [str(kind) for kind in relation.types]
            aliases = ", ".join(f"c{position}" for position in range(len(names)))
            rows = f"read_parquet({path}, hive_partitioning = false) AS cells({aliases})"
            text = {position: _parquet_text(f"c{position}", kind) for position, kind in enumerate(types)}
            most = max(min(HEAD_ROWS, HEAD_CELLS // len(names)), 20)
            head = database.sql(f"SELECT {', '.join(text.values())} FROM {rows} LIMIT {most}").fetchall()
            [(count,)] = database.sql(f"SELECT count(*) FROM {rows}").fetchall()
            categories = _pandas_categories(database, path)
    except duckdb.Error as error:
        raise _damaged(source, error) from error
    number = {position: _parquet_number(f"c{position}", kind) for position, kind in enumerate(types)}
    kinds = [str if expression == NO_NUMBER else NumberText for expression in number.values()]
    return OpenedTable(
        list(names),
        [[kind(cell) if cell else "" for kind, cell in zip(kinds, row, strict=True)] for row in head],
        count,
        partial(_scan_parquet, source, text, number, rows),
        ["Parquet"],
        typed=True,
        declared_text={position for position, name in enumerate(names) if name in categories},
    )


def _scan_parquet(
    source: Source, text: dict[int, str], number: dict[int, str], rows: str, wanted: Wanted
) -> Iterator[list[Part]]:
    columns = [f"{text[at]} AS w{at}" for at, mark in wanted.items() if mark is None]
    columns += [
        f"{number[at]} AS n{at}, CASE WHEN {number[at]} IS NULL THEN {text[at]} END AS w{at}"
        for at, mark in wanted.items()
        if mark is not None
    ]
    try:
        yield from _batches(f"SELECT {', '.join(columns)} FROM {rows}", wanted)
    except duckdb.Error as error:
        raise _damaged(source, error) from error


def _parquet_text(cell: str, kind: str) -> str:
    if kind in ("FLOAT", "DOUBLE"):
        return rf"regexp_replace({cell}::DOUBLE::VARCHAR, '\.0$', '')"
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"make_timestamp(epoch_us({cell}))::VARCHAR || 'Z'"
    return f"{cell}::VARCHAR"


def _parquet_number(cell: str, kind: str) -> str:
    if kind in ("FLOAT", "DOUBLE"):
        return f"{cell}::DOUBLE"
    if kind.endswith(("INT", "INTEGER", ")")) and (kind.startswith("DECIMAL") or "(" not in kind):
        return f"CASE WHEN abs({cell}::DOUBLE) < 1e15 THEN {cell}::DOUBLE END"
    return NO_NUMBER


def _pandas_categories(database: duckdb.DuckDBPyConnection, path: str) -> set[str]:
    notes = dict(database.sql(f"SELECT key, value FROM parquet_kv_metadata({path})").fetchall())
    with suppress(KeyError, TypeError, ValueError):
        columns = json.loads(notes[b"pandas"])["columns"]
        return {column["name"] for column in columns if column["pandas_type"] == "categorical"}
    return set()


def _damaged(source: Source, error: duckdb.Error) -> SpotcheckError:
    cause = (
        str(error).splitlines()[0].partition("Error: ")[2].replace(str(source.path.absolute()), source.name)
    )
    return SpotcheckError(f"{source.name} is not a whole Parquet file ({cause}). Copy or export it again.")
