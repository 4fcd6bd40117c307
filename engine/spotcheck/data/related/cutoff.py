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
from spotcheck.join_syntax import NONE, JoinClauses, Pair
from spotcheck.options import Options
from spotcheck.runtime.related.join import JoinedRows, are_days
from spotcheck.runtime.related.new_rows import date_text
from spotcheck.runtime.words import listed

CUTOFF_NAME = re.compile(r"\b(as ?of|cut ?off|snapshot|prediction|reference|observation)\b")
STEP_NAME = re.compile(
    r"(?<!per )\b(day|week|month|year|period|step|timestamp|ts)$|^(t|time|as ?of|cut ?off)$"
)
DATE_NAME = re.compile(r"\b(date|datetime|timestamp|at)$|^date\b")
TIME_NAME = re.compile(r"\b(date|time|timestamp|dt|ts|days|created|updated|sent|utc|epoch|when)\b")
OUTCOME_TIME_NAME = re.compile(
    r"\b(last|latest|updated?|modified|end|ended|closed?|cancell?ed|churn|resolved)\b"
)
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
    options: Options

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
        return named or [name for name in names if name == self.options.time] or names

    def _guess(self) -> tuple[str, ...]:
        join, theirs = self.rows.join, self._their_times
        if not theirs:
            self._refuse_unread_times()
            return (NONE,)
        has_dates = stored_as(self.related.frame[theirs[0]]) == "date"
        mine = self._own_times(has_dates)
        pairs = [(own, other) for own in mine for other in theirs]
        same = [pair for pair in pairs if pair[0] == pair[1]]
        if join.is_lookup and self._is_known_beforehand(pairs if has_dates else same, has_dates):
            return (NONE,)
        likely = (same or pairs) if has_dates else same * (len(pairs) == 1)
        if len(mine) == len(likely) == 1 and not (join.is_lookup or self._may_follow_outcome(mine[0])):
            return likely[0]
        cause = f"It is unclear which times of {self.main.name} and {join.table} say what was known then."
        if not mine:
            steps = [
                name for name in time_columns(self.related, of_dates=False) if name in self._own_times(False)
            ]
            pairs = [
                *((name, name) for name in steps),
                *(("DATE" if has_dates else "NUMBER", n) for n in theirs),
            ]
            cause = (
                f"{join.table} is dated by {listed(theirs)}, and {self.main.name} has no such time, "
                "so its rows may come from after the outcome."
            )
        elif join.is_lookup:
            cause = (
                f"{join.table} has one row for each key, but is not dated before the rows that it matches, "
                "so it may hold the outcome."
            )
        raise self._ambiguous(
            f"{cause} With 'before none', every row counts.", [*pairs[:MAX_READINGS], (NONE,)]
        )

    def _may_follow_outcome(self, name: str) -> bool:
        is_doubtful = name in self.options.drop or bool(OUTCOME_TIME_NAME.search(name_words(name)))
        return is_doubtful and name != self.options.time and not CUTOFF_NAME.search(name_words(name))

    def _refuse_unread_times(self) -> None:
        """Refuse events with a column named like a time. Any hint will do if the main table has one."""
        join, pattern = self.rows.join, TIME_NAME if time_columns(self.main) else DATE_NAME
        for name in () if join.is_lookup else self.related.file_columns:
            words = name_words(name)
            if (pattern.search(words) or DATE_NAME.search(words)) and not (
                name in join.columns or BIRTH_NAME.search(words)
            ):
                cause = f"{name!r} of {join.table} is named like a time, so its rows may need a cutoff."
                if stored_as(self.related.frame[name]) == "text":
                    raise self._ambiguous(
                        f"{cause} If it holds dates, add --date-format. If not, decline the cutoff.",
                        [(NONE,)],
                    )
                raise self._ambiguous(
                    cause, [*((own, name) for own in (*self._own_times(False), "NUMBER")), (NONE,)]
                )

    def _is_known_beforehand(self, pairs: list[Pair], has_dates: bool) -> bool:
        """Return whether a dated table with one row for each key is a lookup, and no log of outcomes."""
        own, other = self.rows.codes
        is_complete = np.isin(own, other[other >= 0]).mean() >= MIN_SHARE_LOOKED_UP
        for mine, theirs in pairs:
            times = (
                self.related.frame[theirs]
                .groupby(other)
                .max()
                .drop(-1, errors="ignore")
                .reindex(own)
                .to_numpy()
            )
            # A customer may well sign up on the day of an order, if all customers are listed.
            is_later = np.greater if is_complete else np.greater_equal
            if is_later(times, self.main.frame[mine].to_numpy()).any():
                return False
        return bool(pairs or is_complete or not has_dates)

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
        if mine not in main.frame and (mine.lstrip("-")[:1].isdigit() or mine in ("DATE", "NUMBER")):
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
            rows = self.rows.under(join, own=main.styled([mine]))
        return rows.under(replace(rows.join, unit=_unit(rows))) if join.has_dates else rows


def _has_zone(dataset: Dataset, name: str) -> bool:
    style = dataset.style(name)
    return name in dataset.utc_offsets or not style.local_clock or style.date_format.startswith("Unix")


def _unit(rows: JoinedRows) -> str:
    """Return the longest period of which the related rows give only the first instant."""
    times = rows.related_times
    times = times[times < pd.Series(rows.own_times).max().to_numpy()]
    if not are_days(times):
        return "us"
    days = pd.unique(times)
    periods = [unit for unit in "YM" if (days == days.astype(f"datetime64[{unit}]")).all()]
    return periods[0] if periods and len(days) >= MIN_PERIODS else "D"
