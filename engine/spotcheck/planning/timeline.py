"""The regular steps of a table in time order, its seasons, and the series that its rows belong to."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.runtime.features.history import History, Timeline, series_codes
from spotcheck.runtime.parsing.cells import parse
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.time_steps import DAY, TimeStep, time_text, units_of
from spotcheck.runtime.words import counted, listed

MIN_TIMES = 4
MIN_SHARE_CONSECUTIVE = 0.6  # of the gaps from one time to the next; the rest may be longer
MIN_CYCLES = 1.5  # of a season in the table
MAX_STEPS_OF_A_SEASON = 1440
MAX_KEYS_TRIED = 8
MAX_SHARE_REPEATED = 0.02  # of the rows, where a column still passes for the series
YEAR_AND_PERIOD = re.compile(r"(19|20)\d\d[0-5]\d")
SECONDS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
REPEATS_REMEDY = "Name every column that tells the series apart (--series), or keep one row for each time."
ADJECTIVES = {"day": "daily", "week": "weekly", "year": "yearly"}


class FewRepeatedTimes(SpotcheckError):
    """The error for a table that would have regular steps but for a few repeated times."""

    def __init__(self, seen: str) -> None:
        super().__init__(f"{seen} {REPEATS_REMEDY}")
        self.seen = seen

    def finding(self, time: str) -> Finding:
        done = "The table gets no seasonal baseline and no forecast."
        return Finding(
            "repeated-times", (time,), f"A few times of {time} repeat", self.seen, done, REPEATS_REMEDY
        )


def find_timeline(dataset: Dataset, table: AuditedTable, time: str) -> Timeline:
    """Infer the step, seasons and series of a time column, or raise SpotcheckError if it has no steps."""
    column = table.columns[time]
    if column.stored == "text" and column.kind != "date":
        raise SpotcheckError(
            f"{time!r} holds text, which has no regular steps. Write it as dates or numbers."
        )
    # Days follow the local clock, while hours must not repeat when that clock is set back.
    clocks = ["local date" if column.kind == "date" else "number"]
    if column.kind == "date" and time in dataset.utc_offsets:
        clocks.append("date")
    for clock in clocks:
        times = times_of(dataset, time, clock)
        gaps = np.diff(np.unique(times[~pd.isna(times)]))
        if clock == clocks[-1] or (gaps >= np.timedelta64(DAY, "s")).all():
            break
    is_dated = ~pd.isna(times)
    if clock == "number" and all(YEAR_AND_PERIOD.fullmatch(f"{n:g}") for n in np.unique(times[is_dated])):
        raise SpotcheckError(
            f"{time!r} seems to be a year and a month or week, whose numbers have no regular steps. "
            "Read it as dates, for months with --date-format %Y%m."
        )
    step = _infer_step(np.unique(times[is_dated]), time)
    frame = dataset.frame[is_dated].assign(**{time: times[is_dated]})
    steps = step.numbers(times[is_dated])
    series = table.choices.series or _guess_series(table, frame, steps, time)
    if clash := set(series) & {time, *table.choices.targets}:
        raise SpotcheckError(f"{min(clash)!r} is the time or the target, so it cannot name the series too.")
    timeline = Timeline(time, step, series, _infer_seasons(step, np.ptp(steps) + 1), clock)
    try:
        History(frame, timeline)
    except Unreadable as error:
        is_repeat = pd.DataFrame({"series": series_codes(frame, series), "step": steps}).duplicated()
        if is_repeat.mean() <= MAX_SHARE_REPEATED:
            raise FewRepeatedTimes(str(error)) from error
        raise SpotcheckError(f"{error} {REPEATS_REMEDY}") from error
    return timeline


def count_series(dataset: Dataset, timeline: Timeline) -> int:
    return int(series_codes(dataset.frame, timeline.series).max()) + 1


def times_of(dataset: Dataset, time: str, clock: str) -> np.ndarray:
    return np.asarray(parse(*dataset.styled([time])[time], clock))  # type: ignore[arg-type]


def _infer_step(times: np.ndarray, name: str) -> TimeStep:
    """Infer the regular step of `times`, which are distinct and sorted."""
    if len(times) < MIN_TIMES:
        raise SpotcheckError(
            f"{name!r} has {counted(len(times), 'distinct time')}, too few to show a regular step."
        )
    unit = _infer_unit(times)
    units = units_of(times, unit)
    gaps = np.diff(units).round(9)
    size = float(pd.Series(gaps).mode()[0])
    step = TimeStep(unit, size, float(units[0]))  # type: ignore[arg-type]
    if unit in ("month", "business day"):
        clock = pd.DatetimeIndex(times)
        day = 31 if clock.is_month_end.all() else int(pd.Series(clock.day).mode()[0])
        step = step._replace(clock=(clock[-1] - clock[-1].normalize()).total_seconds(), day=day)
    is_off_grid = step.numbers(times) % 1 != 0
    if is_off_grid.any() or (gaps == size).mean() < MIN_SHARE_CONSECUTIVE:
        at = int(is_off_grid.argmax() if is_off_grid.any() else (gaps != size).argmax() + 1)
        raise SpotcheckError(
            f"{name!r} has irregular steps: the commonest is {describe_steps(step, 1)}, "
            f"but {time_text(times[at - 1])} is followed by {time_text(times[at])}. "
            "Sum or average the rows to regular steps first."
        )
    return step


def _infer_unit(times: np.ndarray) -> str:
    if times.dtype.kind != "M":
        return "number"
    days = np.diff(times) / np.timedelta64(1, "D")
    if days.min() >= 25 and (days % 7).any() and np.diff(units_of(times, "month")).all():
        return "month"
    on_weekdays = np.is_busday(times.astype("datetime64[D]")).all() and (days == 3).sum() > 1
    return "business day" if on_weekdays and np.median(days) == 1 and not (days % 1).any() else "second"


def _infer_seasons(step: TimeStep, span: float) -> dict[str, int]:
    """Return the length in steps of each season that fits into `span` steps often enough, by name."""
    lengths: dict[str, float] = {
        "second": {"day": DAY, "week": 7 * DAY} | ({"year": 365 * DAY} if step.size >= DAY else {}),
        "business day": {"week": 5, "year": 261},
        "month": {"year": 12},
        "number": {},
    }[step.unit]  # type: ignore[assignment]
    periods = {name: length / step.size for name, length in lengths.items()}
    return {
        name: round(period)
        for name, period in periods.items()
        if (period % 1 == 0 or (name == "year" and step.unit == "second"))
        if 2 <= period <= min(span / MIN_CYCLES, MAX_STEPS_OF_A_SEASON)
    }


def _guess_series(table: AuditedTable, frame: pd.DataFrame, steps: np.ndarray, time: str) -> tuple[str, ...]:
    """Return the column, or pair of columns, within whose values the times are consecutive and unique."""
    if pd.Index(steps).is_unique:
        return ()
    columns = [
        column
        for column in table.columns.values()
        if column.role not in ("target", "weight")
        and column.name != time
        and column.kind not in ("date", "text")
        if 2 <= column.distinct <= len(frame) / MIN_TIMES
    ]
    columns.sort(key=lambda column: column.kind == "number")
    names = [column.name for column in columns[: 4 * MAX_KEYS_TRIED]]
    for keys in ([(name,) for name in names], list(combinations(names[:MAX_KEYS_TRIED], 2))):
        codes = {key: series_codes(frame, key) for key in keys}
        valid = [key for key in keys if _are_series(codes[key], steps)]
        fewest = [key for key in valid if codes[key].max() == min(codes[other].max() for other in valid)]
        if any(not np.array_equal(codes[key], codes[fewest[0]]) for key in fewest):
            choices = listed([",".join(key) for key in fewest])
            raise SpotcheckError(f"The series could be named by {choices}. Choose one (--series).")
        if fewest:
            return fewest[0]
    return ()


def _are_series(codes: np.ndarray, steps: np.ndarray) -> bool:
    order = np.lexsort((steps, codes))
    gaps = np.diff(steps[order])[np.diff(codes[order]) == 0]
    is_dense = (gaps == 1).sum() >= MIN_SHARE_CONSECUTIVE * len(steps)
    repeats, repeats_without_series = gaps == 0, pd.Index(steps).duplicated().sum()
    return bool(is_dense and repeats.mean() <= MAX_SHARE_REPEATED and repeats.sum() < repeats_without_series)


def describe_steps(step: TimeStep, count: int) -> str:
    """Describe a number of steps, such as "12 months"."""
    names = {"second": SECONDS, "month": MONTHS, "business day": {"business day": 1}}.get(step.unit, {})
    name = next((name for name, size in names.items() if step.size % size == 0), None)
    if name is None:
        return counted(count, "step") + (f" of {step.size:g}" if step.size != 1 else "")
    return counted(count * int(step.size // names[name]), name)


def describe_timeline(timeline: Timeline, series: int) -> str:
    """Describe a timeline, such as "steps of 1 day, with a weekly season, for 3 series by store"."""
    seasons = " and ".join(ADJECTIVES[name] for name in timeline.seasons)
    if len(timeline.seasons) > 1:
        seasons = f"{seasons} seasons"
    else:
        seasons = f"a {seasons} season" if seasons else "no season"
    each = f", for {series:,} series by {' and '.join(timeline.series)}" if timeline.series else ""
    return f"steps of {describe_steps(timeline.step, 1).removesuffix(' step')}, with {seasons}{each}"


def timeline_finding(timeline: Timeline, series: int, can_forecast: bool) -> Finding:
    headline = f"{timeline.time} has {describe_timeline(timeline, series)}"
    seen = f"The values of {timeline.time} are evenly spaced."
    repeated = next(iter(timeline.seasons), "value") + (" of each series" if timeline.series else "")
    undo = f"These models cannot see the recent past. To forecast from it, add --horizon {timeline.season}."
    columns, done = (timeline.time, *timeline.series), f"A baseline repeats the last {repeated}."
    return Finding("regular-steps", columns, headline, seen, done, undo if can_forecast else "")
