"""Settling the cutoff of a join: the time before which a main row may see a related row."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import BIRTH_NAME, name_words
from spotcheck.data.related.sources import column_schema
from spotcheck.data.values import resolve_columns, stored_as
from spotcheck.errors import AmbiguousJoin, SpotcheckError
from spotcheck.join_syntax import NONE, JoinClauses
from spotcheck.runtime.related.join import JoinedRows
from spotcheck.runtime.related.new_rows import date_text
from spotcheck.runtime.words import listed

CUTOFF_NAME = re.compile(r"\b(as ?of|cut ?off|snapshot|prediction|reference|observation)\b")
STEP_NAME = re.compile(
    r"(?<!per )\b(day|week|month|year|period|step|timestamp|ts)$|^(t|time|as ?of|cut ?off)$"
)
DATE_NAME = re.compile(r"\b(date|datetime|timestamp|at)$|^date\b")
MIN_SHARE_DATED = 0.8  # of the main rows; a date that many lack is more likely part of the outcome
MIN_SHARE_LOOKED_UP = 0.9  # a dated table that fewer rows match is more likely one of events
MIN_PERIODS = 3
MAX_READINGS = 8


def time_columns(dataset: Dataset, of_dates: bool | None = None) -> list[str]:
    """Return the file's dates, or its numbers that are named as times. By default, dates if it has any."""
    names = [name for name in dataset.file_columns if not BIRTH_NAME.search(name_words(name))]
    dates = [name for name in names if stored_as(dataset.frame[name]) == "date"]
    steps = [n for n in names if stored_as(dataset.frame[n]) == "number" and STEP_NAME.search(name_words(n))]
    return dates if of_dates or (dates and of_dates is None) else steps


@dataclass(frozen=True, eq=False)
class CutoffFinder:
    """The times of two tables whose key is settled. Where two readings are plausible, it raises."""

    main: Dataset
    related: Dataset
    rows: JoinedRows
    clauses: JoinClauses
    time: str | None  # the run's --time

    def dated_rows(self) -> JoinedRows:
        """Return the rows under a join with the typed cutoff, or else with the only plausible one."""
        before = self.clauses.before or self._guess()
        return self.rows if [word.lower() for word in before] == [NONE] else self._with_cutoff(before)

    @property
    def _their_times(self) -> list[str]:
        return [name for name in time_columns(self.related) if name not in self.rows.join.columns]

    def _own_times(self, of_dates: bool) -> list[str]:
        join, frame = self.rows.join, self.main.frame
        names = [n for n in time_columns(self.main, of_dates) if frame[n].notna().mean() >= MIN_SHARE_DATED]
        names = [name for name in names if join.is_lookup or name not in join.own_columns]
        named = [name for name in names if CUTOFF_NAME.search(name_words(name))]
        return named or [name for name in names if name == self.time] or names

    def _guess(self) -> tuple[str, ...]:
        join, theirs = self.rows.join, self._their_times
        if not theirs:
            self._refuse_unread_dates()
            return (NONE,)
        has_dates = stored_as(self.related.frame[theirs[0]]) == "date"
        mine = self._own_times(has_dates)
        if join.is_lookup and (not has_dates or self._is_known_beforehand(mine, theirs)):
            return (NONE,)
        pairs = [(own, other) for own in mine for other in theirs]
        same = [pair for pair in pairs if pair[0] == pair[1]]
        if not join.is_lookup and (len(same) == 1 or (len(pairs) == 1 and has_dates)):
            return (same or pairs)[0]
        cause = f"It is unclear which times of {self.main.name} and {join.table} say what was known then."
        if not mine:
            pairs = [("DATE" if has_dates else "NUMBER", name) for name in theirs]
            cause = (
                f"{join.table} is dated by {listed(theirs)}, and {self.main.name} has no time, "
                "so its rows may come from after the outcome."
            )
        elif join.is_lookup:
            cause = (
                f"{join.table} has one row for each key, but some are dated after the rows that they match, "
                "so they may hold the outcome."
            )
        raise self._ambiguous(
            f"{cause} With 'before none', every row counts.", [*pairs[:MAX_READINGS], (NONE,)]
        )

    def _refuse_unread_dates(self) -> None:
        join = self.rows.join
        for name in () if join.is_lookup else self.related.file_columns:
            if DATE_NAME.search(words := name_words(name)) and not (
                name in join.columns or BIRTH_NAME.search(words)
            ):
                cause = f"{name!r} of {join.table} is named like a date, but is not read as one."
                raise self._ambiguous(f"{cause} If it is one, add --date-format.", [(NONE,)])

    def _is_known_beforehand(self, mine: list[str], theirs: list[str]) -> bool:
        """Return whether a dated table with one row for each key is a lookup, and not a log of outcomes."""
        own, other = self.rows.codes
        earliest = self.related.frame[theirs].min(axis=1).groupby(other).min().drop(-1, errors="ignore")
        if not mine:
            return bool(np.isin(own, earliest.index).mean() >= MIN_SHARE_LOOKED_UP)
        return not (earliest.reindex(own).to_numpy() > self.main.frame[mine].max(axis=1).to_numpy()).any()

    def _ambiguous(self, cause: str, choices: list[tuple[str, ...]]) -> AmbiguousJoin:
        clauses = self.clauses._replace(keys=self.rows.join.keys)
        return AmbiguousJoin(cause, [str(clauses._replace(before=each)) for each in choices])

    def _with_cutoff(self, before: tuple[str, ...]) -> JoinedRows:
        main, related, join, (mine, time) = self.main, self.related, self.rows.join, (before[0], before[-1])
        if len(before) == 1 and time not in related.frame:
            if len(times := self._their_times) != 1:
                cause = f"It is unclear which column of {join.table} says when each row happened."
                raise self._ambiguous(cause, [(mine, name) for name in times or ["THEIRS"]])
            time = times[0]
        [time] = resolve_columns([time], related)
        join = replace(
            join, is_lookup=False, time=time, columns=join.columns | {time: column_schema(related, time)}
        )
        if (kind := join.columns[time].type) == "text":
            raise SpotcheckError(
                f"{time!r} of {join.table} holds text. If those are dates, add --date-format."
            )
        if mine not in main.frame and (mine[:1].isdigit() or mine in ("DATE", "NUMBER")):
            rows = self.rows.under(replace(join, date=date_text(join, mine)))
        else:
            [mine] = resolve_columns([mine], main)
            if stored_as(main.frame[mine]) != kind:
                raise SpotcheckError(
                    f"{time!r} of {join.table} holds {kind}s, but {mine!r} of {main.name} does not."
                )
            own_columns = join.own_columns | {mine: column_schema(main, mine)}
            in_utc = _has_zone(main, mine) and _has_zone(related, time)
            join = replace(join, cutoff=mine, own_columns=own_columns, in_utc=in_utc)
            rows = replace(self.rows, join=join, own=main.styled([mine]))
        return rows.under(replace(rows.join, unit=_unit(rows))) if join.has_dates else rows


def _has_zone(dataset: Dataset, name: str) -> bool:
    return name in dataset.utc_offsets or not dataset.style(name).local_clock


def _unit(rows: JoinedRows) -> str:
    """Return the longest period of which the related rows give only the first instant."""
    times = rows.related_times
    times = times[times < pd.Series(rows.own_times).max().to_numpy()]
    if (times != times.astype("datetime64[D]")).any():
        return "us"
    days = pd.unique(times)
    periods = [unit for unit in "YM" if (days == days.astype(f"datetime64[{unit}]")).all()]
    return periods[0] if periods and len(days) >= MIN_PERIODS else "D"
