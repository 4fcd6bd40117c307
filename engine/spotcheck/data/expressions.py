"""Validation and evaluation of a user's SQL expression, based on DuckDB's own syntax tree."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from spotcheck.data.duck import quoted, sandbox
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.runtime.features.derive import evaluate_in_process

MAX_CHARS = 10_000
MAX_NEW_TEXT, MAX_NEW_TEXT_PER_ROW = 10_000_000, 200  # characters beyond those of the source columns
ROW_BY_ROW = "An expression sees one row at a time."
SAME_EVERY_TIME = "A row must give the same value every time, on every machine."
PLAIN_NODES = {
    "BETWEEN",
    "CASE",
    "CAST",
    "COLLATE",
    "COMPARISON",
    "CONJUNCTION",
    "CONSTANT",
    "OPERATOR",
    "TYPE",
}
REFUSED_NODES = {
    "SUBQUERY": f"A subquery is not allowed. {ROW_BY_ROW}",
    "WINDOW": f"A window reads other rows. {ROW_BY_ROW}",
    "STAR": "Name each column; * and COLUMNS() are not allowed.",
    "POSITIONAL_REFERENCE": 'Name each column. One that is called 3 is written "3".',
    "LAMBDA": "Lambdas, -> and list comprehensions are not allowed.",
}
# DuckDB calls these consistent, but they look at the database or make a value of any size.
FORBIDDEN_FUNCTIONS = re.compile(
    r"__.*|current_.*|json_(de)?serialize.*|parse_duckdb.*|index_key|invoke|version|alias|finalize|combine"
    r"|to_aggregate_state|repeat|range|generate_series|(list|array)_resize|bitstring|equi_width_bins"
)
# A macro can expand to anything, so only these are allowed.
ALLOWED_MACROS = re.compile(
    r"if|nullif|split_part|date_add|days_in_month|fdiv|fmod|round_even|roundbankers|array_to_string|list_\w+"
)
KEYWORD_VALUES = re.compile(r"current_\w+|localtime(stamp)?|(session_)?user", re.IGNORECASE)
ROW_WISE_FORMS = {"min": "least", "max": "greatest"}


def referenced_columns(expression: str, known: Sequence[str], where: str) -> tuple[str, ...]:
    """Validate that an expression is row-wise, and return the columns that it reads, named as in `known`."""
    names = dict.fromkeys(_resolve_column(name, known, where) for name in _names(expression))
    if len({name.lower() for name in names}) < len(names):
        raise SpotcheckError("It reads two columns whose names differ only in case. Rename one in the file.")
    return tuple(names)


def result_type(expression: str, columns: str) -> str:
    """Return the SQL type of an expression.

    Call this and `evaluate` in a process with limited memory, since DuckDB evaluates constants even here.
    """
    with _out_of_memory(), sandbox() as database:
        query = f"DESCRIBE SELECT (\n{expression}\n) FROM (SELECT {columns})"
        return database.execute(query).fetchall()[0][1]


def evaluate(table: pd.DataFrame, *arguments: Any) -> np.ndarray:
    """Evaluate an expression, and refuse a result with too much text.

    The result leaves the memory-limited process, and may be the source of the next expression.
    """
    with _out_of_memory():
        values = evaluate_in_process(table, *arguments)
    source_length = sum(_text_length(table[name].to_numpy()) for name in table)
    allowed = MAX_NEW_TEXT + MAX_NEW_TEXT_PER_ROW * len(table) + source_length
    if (length := _text_length(values)) > allowed:
        raise SpotcheckError(
            f"The expression makes {length:,} characters of text, and on these rows one may make {allowed:,}."
        )
    return values


def _text_length(cells: np.ndarray) -> int:
    return sum(len(cell) for cell in cells if isinstance(cell, str)) if cells.dtype == object else 0


@contextmanager
def _out_of_memory() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "bad_alloc" in str(error):
            raise MemoryError from None
        raise


def as_written(name: str) -> str:
    """Return a column's name as it is written in an expression, quoted if necessary."""
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) and name.lower() not in _keywords() else quoted(name)


@lru_cache(maxsize=256)
def _names(expression: str) -> tuple[str, ...]:
    names = []
    for node in _walk(_parse(expression)):
        if node["class"] == "COLUMN_REF":
            names.append(_plain_name(node["column_names"]))
        elif node["class"] == "FUNCTION":
            _check_function(node)
        elif node["class"] not in PLAIN_NODES:
            message = f"A {node['class'].lower().replace('_', ' ')} is not allowed."
            raise SpotcheckError(REFUSED_NODES.get(node["class"], message))
    return tuple(names)


def _parse(expression: str) -> dict[str, Any]:
    if len(expression) > MAX_CHARS or not expression.replace("\n", " ").replace("\t", " ").isprintable():
        raise SpotcheckError(f"An expression holds up to {MAX_CHARS:,} characters, and no control character.")
    with sandbox() as database:
        query = "SELECT json_serialize_sql(?::VARCHAR)"
        try:
            parsed, bare = (
                json.loads(database.execute(query, [f"SELECT {text}"]).fetchall()[0][0])
                for text in (expression, "1")
            )
        except (RecursionError, duckdb.Error):
            raise SpotcheckError("It is nested too deeply. Derive it in several steps.") from None
    if parsed["error"] and parsed.get("error_type") == "parser":
        cause = re.split(r"\n|\. ", parsed["error_message"])[0]
        raise SpotcheckError(
            f"DuckDB cannot read it: {cause}. Write text in 'single' "
            'quotes, and a column with spaces or signs in "double" quotes.'
        )
    statements = parsed.get("statements", [])
    node, template = statements[0]["node"] if len(statements) == 1 else {}, bare["statements"][0]["node"]
    is_bare = all(node.get(clause) == template[clause] for clause in template if clause != "select_list")
    if not is_bare or len(node["select_list"]) != 1 or node["select_list"][0].get("alias"):
        raise SpotcheckError(
            "Give one expression, with no AS, FROM or other clause. "
            'A column with a space in its name goes in "double" quotes.'
        )
    return node["select_list"][0]


def _walk(tree: Any) -> Iterator[dict[str, Any]]:
    stack = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, dict) and "class" in item:
            yield item
        if isinstance(item, dict | list):
            stack += reversed(list(item.values() if isinstance(item, dict) else item))


def _plain_name(pieces: list[str]) -> str:
    if len(pieces) > 1:
        raise SpotcheckError(
            f"A column with a dot in its name goes in double quotes: {quoted('.'.join(pieces))}."
        )
    return pieces[0]


def _resolve_column(name: str, known: Sequence[str], where: str) -> str:
    matches = [name] if name in known else [other for other in known if other.lower() == name.lower()]
    if len(matches) == 1:
        return matches[0]
    if KEYWORD_VALUES.fullmatch(name):
        raise SpotcheckError(f"{name} does not come from the row. {SAME_EVERY_TIME}")
    raise SpotcheckError(f"{unknown_name('column', name, known, where)} (Text goes in 'single' quotes.)")


def _check_function(call: dict[str, Any]) -> None:
    name, kinds = call["function_name"].lower(), _functions()
    if call.get("schema") not in (None, "", "main") or call.get("catalog"):
        raise SpotcheckError(f"Write {name}(COLUMN), not COLUMN.{name}().")
    kind = kinds.get(name)
    if kind is None and name != "unnest":
        usable = [other for other, other_kind in kinds.items() if other_kind == "row" and other[0].isalpha()]
        raise unknown_name("function", name, usable)
    if kind == "aggregate":
        instead = f" Within a row, use {ROW_WISE_FORMS[name]}(a, b)." if name in ROW_WISE_FORMS else ""
        raise SpotcheckError(f"{name.removesuffix('_star')}() reads other rows. {ROW_BY_ROW}{instead}")
    if name == "age" and len(call.get("arguments") or call.get("children") or ()) < 2:
        raise SpotcheckError(f"age() of one date counts from today. {SAME_EVERY_TIME} Give it two dates.")
    if kind != "row":
        raise SpotcheckError(f"{name}() is not allowed. Only functions of the row's own values are.")


@cache
def _functions() -> dict[str, str]:
    """Classify each of DuckDB's functions as "row", "aggregate" or "other"."""
    with sandbox() as database:
        rows = database.execute(
            "SELECT lower(function_name), bool_or(function_type IN ('aggregate', 'window')),"
            " bool_or(function_type = 'scalar' AND stability = 'CONSISTENT'),"
            " bool_or(function_type = 'macro') FROM duckdb_functions() GROUP BY ALL ORDER BY ALL"
        ).fetchall()
    kinds = {}
    for name, is_aggregate, is_consistent, is_macro in rows:
        is_pure = is_consistent and not FORBIDDEN_FUNCTIONS.fullmatch(name)
        is_row_wise = is_pure or (is_macro and ALLOWED_MACROS.fullmatch(name))
        kinds[name] = "aggregate" if is_aggregate else "row" if is_row_wise else "other"
    return kinds


@cache
def _keywords() -> frozenset[str]:
    with sandbox() as database:
        query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        return frozenset(word for (word,) in database.execute(query).fetchall())
