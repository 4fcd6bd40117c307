"""Joining new rows to the current related tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import Cells
from spotcheck.runtime.parsing.labels import match_names
from spotcheck.runtime.parsing.new_table import Table, raw_table, read_columns
from spotcheck.runtime.parsing.styles import RawTable, Unreadable
from spotcheck.runtime.related.join import Join, JoinedRows, are_days
from spotcheck.runtime.related.staleness import compare_matches
from spotcheck.runtime.words import listed

AnyTable = TypeVar("AnyTable", bound=Table)
RelatedTables = Table | Sequence[Table] | Mapping[str, Table]


def with_related(
    joins: Sequence[Join], X: AnyTable, related: RelatedTables | None, allow_unmatched: bool = False
) -> tuple[AnyTable, list[str]]:
    """Return a table with the joins' columns, and any notes. Without `related`, it must have them already."""
    tables, notes = _by_name(related), list[str]()
    for join in joins:
        if not _candidates(join, joins, tables) and all(each.name in X.columns for each in join.features):
            continue
        own, theirs = (
            raw_table(X, list(join.own_columns)),
            raw_table(find_table(join, joins, tables), list(join.columns)),
        )
        rows = JoinedRows.of(
            join, _read(own, join.own_columns, own.name), _read(theirs, join.columns, join.table)
        )
        if join.has_dates and join.unit == "us" and are_days(rows.related_times):
            rows = rows.under(join := replace(join, unit="D"))
            notes.append(
                f"{join.table} had times of day in training. Without them, a row's own day is not seen."
            )
        if join.time and not (join.cutoff or join.date):
            rows = rows.under(replace(join, date=_after_last(rows)))
            notes.append(
                f"The rows are predicted as of {rows.join.date}, just after the last row of {join.table}."
            )
        columns, ages = rows.compute()
        grave, lesser = compare_matches(rows, ages)
        if grave and not allow_unmatched:
            raise Unreadable(f"{grave[0]} Give all its current rows, or go on with --allow-unmatched.")
        notes += grave + lesser
        X = _with_columns(X, columns)
    return X, notes


def with_date(joins: Sequence[Join], date: Any) -> list[Join]:
    """Replace the one date that some joins were cut off at. With None, they take all the related rows."""
    return [
        replace(join, date="" if date is None else date_text(join, str(date))) if join.date else join
        for join in joins
    ]


def date_text(join: Join, typed: str) -> str:
    """Validate a cutoff that is the same for all rows, and return it as a `Join` holds it."""
    try:
        if not join.has_dates:
            if np.isfinite(number := float(typed)):
                return f"{number:.15g}"
        elif len(typed) >= len("2024-01") and not np.isnat(date := np.datetime64(typed)):
            return str(date)
    except ValueError:
        pass
    wanted = "a date such as 2024-06-30" if join.has_dates else "a number"
    raise Unreadable(
        f"The cutoff for {join.time!r} of {join.table} must be a column or {wanted}, not {typed!r}."
    )


def find_table(join: Join, joins: Sequence[Join], tables: Mapping[str, Table]) -> Table:
    """Return the table that a join reads, which is recognized by its name or else by its columns."""
    found = _candidates(join, joins, tables)
    if not found:
        raise Unreadable(
            f"This model learnt from the related table {join.table}. Give its current rows (--join)."
        )
    if len(found) > 1:
        raise Unreadable(
            f"Any of {listed(found)} could be the related table {join.table}. Give that one its name."
        )
    return tables[found[0]]


def _candidates(join: Join, joins: Sequence[Join], tables: Mapping[str, Table]) -> list[str]:
    def fits(other: Join, name: str) -> bool:
        return set(other.columns) <= set(
            match_names(list(map(str, tables[name].columns)), list(other.columns))
        )

    free = [name for name in tables if not any(name == other.table and fits(other, name) for other in joins)]
    fitting = [name for name in free if fits(join, name)]
    named = [name for name in fitting if join.table in name]
    fitting = [
        name for name in fitting if not any(other.table in name and fits(other, name) for other in joins)
    ]
    misfits = [name for name in free if not any(fits(other, name) for other in joins)]
    if join.table in tables and (fits(join, join.table) or not (named or fitting)):
        return [join.table]
    return named or fitting or misfits


def _by_name(related: Any) -> Mapping[str, Table]:
    if related is None or isinstance(related, Mapping):
        return related or {}
    tables = related if isinstance(related, list | tuple) else [related]
    return {
        f"#{at}": raw_table(table, []) if not hasattr(table, "iloc") else table
        for at, table in enumerate(tables, 1)
    }


def _read(table: RawTable, columns: Mapping[str, Any], name: str) -> dict[str, Any]:
    present = match_names(list(table.columns), list(columns))
    if absent := [repr(column) for column in columns if column not in present]:
        name = name if table.separator is None else table.name
        raise Unreadable(f"The join needs {listed(absent)}, which {name} lacks.")
    return read_columns(table, columns)


def _with_columns(X: Any, columns: Mapping[str, Any]) -> Any:
    # A blank is "", so that it cannot be mistaken for a label that pandas reads as missing.
    series = {
        name: pd.Series(cells).astype("str").fillna("")
        if isinstance(cells, pd.Categorical)
        else pd.Series(cells)
        for name, cells in columns.items()
    }
    if isinstance(X, pd.DataFrame):
        return pd.concat(
            [X.drop(columns=list(series), errors="ignore"), pd.DataFrame(series).set_axis(X.index)], axis=1
        )
    return replace(X, columns=X.columns | {name: Cells.of(cells) for name, cells in series.items()})


def _after_last(rows: JoinedRows) -> str:
    times = rows.related_times
    if rows.join.has_dates:
        times = times[times <= np.datetime64("now") + np.timedelta64(1, "D")]
    if pd.isna(times).all():
        raise Unreadable(f"{rows.join.table} has no row with a {rows.join.time}.")
    if not rows.join.has_dates:
        return f"{np.nanmax(times) + 1:.15g}"
    unit: Any = rows.join.unit.replace("us", "s")
    return str(times.max().astype(f"datetime64[{unit}]") + np.timedelta64(1, unit))
