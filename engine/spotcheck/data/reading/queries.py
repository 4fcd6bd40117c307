"""The formats that DuckDB reads: Parquet, and large, regular CSV files."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial

import duckdb

from spotcheck.data.duck import connect, exact_path, literal
from spotcheck.data.reading.layout import Layout
from spotcheck.data.reading.source import Source
from spotcheck.data.reading.table import HEAD_CELLS, HEAD_ROWS, Irregular, Part, Table, Wanted
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

VECTOR_ROWS = 2048  # DuckDB's unit of rows
BATCH_CELLS = 1_000_000


def _batches(query: str, wanted: Wanted) -> Iterator[list[Part]]:
    """The query gives `w3` for the words of column 3, and `n3` for its numbers if they are wanted."""
    with connect() as database:
        result = database.execute(query)
        while len(batch := result.fetch_df_chunk(BATCH_CELLS // VECTOR_ROWS // len(wanted) + 1)):
            parts = []
            for position, mark in wanted.items():
                words = batch[f"w{position}"].to_numpy(dtype=object)
                numbers = None if mark is None else batch[f"n{position}"].to_numpy(dtype=float, copy=True)
                complete = numbers is not None and not (numbers != numbers).any()
                parts.append(Part(numbers, None if complete else words))
            yield parts


def _select(wanted: Wanted, text: dict[int, str], number: dict[int, str], rows: str) -> str:
    numeric = [position for position, mark in wanted.items() if mark is not None]
    inner = [f"{text[position]} AS t{position}" for position in wanted]
    inner += [f"{number[position]} AS v{position}" for position in numeric]
    outer = [f"t{position} AS w{position}" for position, mark in wanted.items() if mark is None]
    for at in numeric:
        exact = f"abs(v{at}) < 1e15"
        outer.append(f"CASE WHEN {exact} THEN v{at} END AS n{at}")
        outer.append(f"CASE WHEN {exact} THEN NULL ELSE t{at} END AS w{at}")
    return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {rows})"


def scan_csv(
    source: Source, separator: str, layout: Layout, spaced: bool, wanted: Wanted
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
    try:
        yield from _batches(_select(wanted, dict(enumerate(cells)), number, rows), wanted)
    except duckdb.Error as error:
        raise Irregular from error


def _check_whole(source: Source) -> None:
    """DuckDB takes a gzip file that is cut short for a shorter table."""
    with source.bytes() as (stream, _):
        while stream.read(1 << 24):
            source.watch.check()


def _plain_number(cell: str, mark: str, spaced: bool) -> str:
    """As numbers.PLAIN, without the cost of a regular expression. The rest is left to Python."""
    bare = f"ltrim({cell}, ' ')" if spaced else cell  # trimming every cell doubles the time
    left = [f"{bare} >= '00' AND {bare} < '0:'", f"{bare} < '!'", f"contains({cell}, '_')"]
    if mark != ".":
        left.append(f"contains({cell}, '.')")
    digits = f"replace({cell}, ',', '.')" if mark == "," else cell
    value = f"TRY_CAST({digits} AS DOUBLE)"
    return f"CASE WHEN NOT ({' OR '.join(left)}) THEN {value} END"


def open_parquet(source: Source, options: Options, expected: Collection[str]) -> Table:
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
    return Table(
        list(names),
        [[cell or "" for cell in row] for row in head],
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
        return f"make_timestamp(epoch_us({cell}))::VARCHAR"
    return f"{cell}::VARCHAR"


def _parquet_number(cell: str, kind: str) -> str:
    if kind in ("FLOAT", "DOUBLE"):
        return f"{cell}::DOUBLE"
    if kind.endswith(("INT", "INTEGER", ")")) and (kind.startswith("DECIMAL") or "(" not in kind):
        return f"CASE WHEN abs({cell}::DOUBLE) < 1e15 THEN {cell}::DOUBLE END"
    return "NULL::DOUBLE"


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
