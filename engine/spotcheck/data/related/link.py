"""Settling how a related table is linked: its key, whether it is a lookup, and then its cutoff."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.kinds import NEARLY_ALL
from spotcheck.data.related.cutoff import MAX_READINGS, CutoffFinder, time_columns
from spotcheck.data.related.keys import KeyColumn, plausible_keys
from spotcheck.data.related.sources import RelatedTable, column_schema, table_title
from spotcheck.data.values import resolve_columns
from spotcheck.data.written import written_column
from spotcheck.errors import AmbiguousJoin, SpotcheckError
from spotcheck.join_syntax import JoinClauses, Pair
from spotcheck.options import Options
from spotcheck.runtime.related.join import Join, JoinedRows
from spotcheck.runtime.related.keys import match_keys
from spotcheck.runtime.words import listed

MIN_SHARE_OF_ONE_ROW = 0.95  # of a lookup's keys, where the others' rows are exact copies
HASH_MULTIPLIER = 0x1E3779B97F4A7C15


@dataclass(frozen=True, eq=False)
class Linker:
    """The guesses about one --join. Where two readings are plausible, it raises `AmbiguousJoin`."""

    main: Dataset
    related: RelatedTable
    clauses: JoinClauses
    options: Options

    def link(self) -> tuple[JoinedRows, Dataset]:
        """Return the two tables under a join without features, and the related one's typed columns."""
        main, related, title = self.main, self.related.dataset, self.related.title
        named = [(*resolve_columns([a], main), *resolve_columns([b], related)) for a, b in self.clauses.keys]
        keys = tuple((a, b) for a, b in named) or self._guess_keys()
        join = Join(
            title,
            title,
            keys,
            {name: column_schema(main, name, self._own_keys[name].type) for name, _ in keys},
            {name: column_schema(related, name, self._their_keys[name].type) for _, name in keys},
            is_own_past=self._is_own_past,
        )
        own = {name: self._own_keys[name].written for name, _ in keys}
        if days := [related.frame[b].dropna() for _, b in keys if self._their_keys[b].type == "date"]:
            by_day = all((cells == cells.dt.normalize()).all() for cells in days)
            rows = JoinedRows.of(replace(join, by_day=by_day), own, self.related.styled)
        else:
            texts = [self._own_keys[a].text for a, _ in keys], [self._their_keys[b].text for _, b in keys]
            rows = JoinedRows(join, own, self.related.styled, texts)
        self._refuse_mismatch(rows)
        rows = rows.under(replace(rows.join, is_lookup=self._is_lookup(rows)))
        dated = (
            self.related.with_counted_dates(join.columns)
            if time_columns(main, of_dates=True)
            else self.related
        )
        rows = rows.under(rows.join, theirs=dated.styled)
        rows = CutoffFinder(main, dated.dataset, rows, self.clauses, self.options).dated_rows()
        if rows.join.cutoff and not (self.clauses.keys or self.clauses.before or join.is_own_past):
            self._refuse_calendar(rows)
        return rows, dated.dataset

    @cached_property
    def _own_keys(self) -> dict[str, KeyColumn]:
        main, title = self.main, table_title(str(JoinClauses(self.main.name)))
        return {n: KeyColumn(main.frame[n], written_column(main, n), title) for n in main.frame.columns}

    @cached_property
    def _their_keys(self) -> dict[str, KeyColumn]:
        frame, title = self.related.dataset.frame, self.related.title
        return {name: KeyColumn(frame[name], cells, title) for name, cells in self.related.styled.items()}

    @property
    def _is_own_past(self) -> bool:
        names = set(self.main.file_columns)
        return len(names) > 2 and names <= set(self.related.raw.columns)  # more than a key and a time

    def _guess_keys(self) -> tuple[Pair, ...]:
        mine, title = [self._own_keys[name] for name in self.main.file_columns], self.related.title
        if self._is_own_past and time_columns(self.related.dataset):  # a row's own id finds no earlier row
            mine = [column for column in mine if column.is_possible and not column.is_unique] or mine
        pairs = plausible_keys(mine, list(self._their_keys.values()))
        if len(pairs) == 1:
            return (pairs[0],)
        if not pairs:
            cause = f"No pair of columns is clearly the key that links {title} to {self.main.name}."
            raise AmbiguousJoin(cause, [str(self.clauses._replace(keys=(("MINE", "THEIRS"),)))])
        readings: list[tuple[Pair, ...]] = [(pair,) for pair in pairs[:MAX_READINGS]]
        has_no_past = self._is_own_past and not self.main.frame.duplicated([a for a, _ in pairs]).any()
        if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)) and not has_no_past:
            readings.append(tuple(pairs))
        raise AmbiguousJoin(f"More than one key could link {title}.", map(self._in_full, readings))

    def _in_full(self, keys: tuple[Pair, ...]) -> str:
        """Return the --join that has these keys, with its cutoff if that has only one reading."""
        clauses = self.clauses._replace(keys=keys)
        try:
            return str(full_clauses(replace(self, clauses=clauses).link()[0].join, clauses))
        except SpotcheckError:
            return str(clauses)

    def _refuse_mismatch(self, rows: JoinedRows) -> None:
        names, title = listed(list(rows.join.own_columns)), self.related.title
        has_matches = (rows.codes[1] >= 0).any()
        if rows.near_misses and not (has_matches and self.clauses.keys):
            in_full = AmbiguousJoin.as_flag(str(self.clauses._replace(keys=rows.join.keys)))
            raise SpotcheckError(
                f"{self.main.name} and {title} write {names} differently. {rows.near_misses} "
                "Write them alike in both."
                + f" If they do differ, name the key: {in_full}."
                * bool(has_matches)
            )
        if not has_matches:
            raise SpotcheckError(
                f"No {names} of {self.main.name} occurs in {title}. Check the key of --join."
            )

    def _refuse_calendar(self, rows: JoinedRows) -> None:
        """Refuse a table with one row for the key and time of nearly every main row, as in a calendar."""
        own, theirs = (
            pd.Index(each.keys * HASH_MULTIPLIER + each.times)[each.keys >= 0] for each in rows.timed
        )
        if len(theirs[theirs.isin(own)].unique()) >= NEARLY_ALL * len(own.unique()) and theirs.is_unique:
            join = rows.join
            readings = [
                full_clauses(join, self.clauses),
                self.clauses._replace(keys=(*join.keys, (join.cutoff, join.time))),
            ]
            cause = (
                f"{join.table} has a row at each row's own time, which may be the outcome or known before it."
            )
            raise AmbiguousJoin(cause, map(str, readings))

    def _is_lookup(self, rows: JoinedRows) -> bool:
        codes = match_keys(rows.keys[1], rows.keys[1])[0]
        sizes = np.bincount(codes[codes >= 0])
        if np.mean(sizes[sizes > 0] == 1) < MIN_SHARE_OF_ONE_ROW:
            return False
        repeated = np.flatnonzero((codes >= 0) & (sizes[codes] > 1))
        return len(self.related.dataset.frame.take(repeated).drop_duplicates()) == int(np.sum(sizes > 1))


def full_clauses(join: Join, typed: JoinClauses) -> JoinClauses:
    """Return the clauses that give a join without any guess."""
    before = (join.cutoff or join.date, join.time) if join.time else typed.before
    return typed._replace(keys=join.keys, before=before)
