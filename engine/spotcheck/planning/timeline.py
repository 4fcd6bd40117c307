"""The regular steps of a table in time order, its seasons, and the series that its rows belong to."""

from itertools import combinations

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.runtime.features.history import History
from spotcheck.runtime.features.timeline import Timeline, series_codes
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
MIN_SHARE_IF_SPARSE = 0.05  # of the steps that have a row, where absent rows may be zeros
MIN_COLLISIONS = 5  # that chance would give a column which names no series
MIN_SHARE_CLOSED, MIN_WEEKS_OPEN = 0.2, 1.5  # for steps to count only the opening hours
SECONDS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
REPEATS_REMEDY = "Name every column that tells the series apart (--series), or keep one row for each time."
PART_OF_TIME = "is a part of the time"
ADJECTIVES = {"day": "daily", "week": "weekly", "year": "yearly"}


class IrregularTimes(SpotcheckError):
    """The error for times that repeat or are unevenly spaced, as those of a log are."""


class FewRepeatedTimes(IrregularTimes):
    """The error for a table that would have regular steps but for a few repeated times."""

    def __init__(self, seen: str) -> None:
        super().__init__(f"{seen} {REPEATS_REMEDY}")
        self.seen = seen

    def finding(self, time: str) -> Finding:
        done = "The table gets no seasonal baseline and no forecast."
        return Finding(
            "repeated-times", (time,), f"A few times of {time} repeat", self.seen, done, REPEATS_REMEDY
        )


def find_timeline(dataset: Dataset, table: AuditedTable, time: str, may_be_sparse: bool = False) -> Timeline:
    """Infer the step, seasons and series of a time column, or raise SpotcheckError if it has no steps.

    With `may_be_sparse`, most steps of a series may lack a row.
    """
    column = table.columns[time]
    if column.stored == "text" and column.kind != "date":
        raise SpotcheckError(
            f"{time!r} holds text, which has no regular steps. Write it as dates or numbers."
        )
    if column.kind != "date":
        return _timeline_on_clock(dataset, table, time, "number", may_be_sparse)
    # Seasons follow the local clock, unless it repeats an hour at an unusual time.
    offsets = dataset.utc_offsets.get(time)
    if offsets is None or offsets.any() or dataset.style(time).timezone:
        try:
            return _timeline_on_clock(dataset, table, time, "local date", may_be_sparse)
        except IrregularTimes:
            if offsets is None:
                raise
    times = np.unique(dataset.frame[time].dropna().to_numpy())
    is_daily = (np.diff(times) >= np.timedelta64(DAY, "s")).all() and not offsets.any()
    return _timeline_on_clock(dataset, table, time, "local date" if is_daily else "date", may_be_sparse)


def _timeline_on_clock(
    dataset: Dataset, table: AuditedTable, time: str, clock: str, may_be_sparse: bool
) -> Timeline:
    times = times_of(dataset, time, clock)
    frame, times = dataset.frame.assign(**{time: times})[~pd.isna(times)], times[~pd.isna(times)]
    step = infer_step(np.unique(times), time, may_be_sparse)
    steps = step.numbers(times)
    series = table.choices.series or guess_series(table, frame, steps, time, may_be_sparse)
    timeline = timeline_of(table, time, step, series, times, clock)
    try:
        History(frame, timeline)
    except Unreadable as error:
        is_repeat = pd.DataFrame({"series": series_codes(frame, series), "step": steps}).duplicated()
        if is_repeat.mean() <= MAX_SHARE_REPEATED:
            raise FewRepeatedTimes(str(error)) from error
        raise IrregularTimes(f"{error} {REPEATS_REMEDY}") from error
    return timeline


def timeline_of(
    table: AuditedTable, time: str, step: TimeStep, series: tuple[str, ...], times: np.ndarray, clock: str
) -> Timeline:
    """Return the timeline of times that lie on these steps, with its seasons and any opening hours."""
    if clash := set(series) & {time, *table.choices.targets}:
        raise SpotcheckError(f"{min(clash)!r} is the time or the target, so it cannot name the series too.")
    steps = step.numbers(times)
    seasons = _infer_seasons(step, np.ptp(steps) + 1)
    if "day" in seasons and np.ptp(steps) >= MIN_WEEKS_OPEN * (week := 7 * seasons["day"]):
        slots = np.unique(steps % week).astype(int)
        if len(slots) <= (1 - MIN_SHARE_CLOSED) * week:
            hours = len(np.unique(slots % seasons["day"]))
            seasons = {"day": hours} if len(slots) % hours == 0 else {}
            seasons = {
                name: n
                for name, n in (seasons | {"week": len(slots)}).items()
                if 1 < n <= MAX_STEPS_OF_A_SEASON
            }
            step = step._replace(slots=tuple(slots.tolist()))
    return Timeline(time, step, series, seasons, clock)


def count_series(dataset: Dataset, timeline: Timeline) -> int:
    return int(series_codes(dataset.frame, timeline.series).max()) + 1


def times_of(dataset: Dataset, time: str, clock: str) -> np.ndarray:
    return np.asarray(parse(*dataset.styled([time])[time], clock))  # type: ignore[arg-type]


def infer_step(times: np.ndarray, name: str, may_be_sparse: bool = False) -> TimeStep:
    """Infer the regular step of `times`, which are distinct and sorted."""
    if len(times) < MIN_TIMES:
        raise SpotcheckError(
            f"{name!r} has {counted(len(times), 'distinct time')}, too few to show a regular step."
        )
    unit = _infer_unit(times)
    units = units_of(times, unit)
    gaps = np.diff(units).round(9)
    size = float(pd.Series(gaps).mode()[0])
    is_sparse = may_be_sparse and len(times) * gaps.min() >= MIN_SHARE_IF_SPARSE * np.ptp(units)
    if is_sparse and not (gaps % gaps.min()).any():
        size = float(gaps.min())
    step = TimeStep(unit, size, float(units[0]))  # type: ignore[arg-type]
    if unit in ("month", "business day"):
        clock = pd.DatetimeIndex(times)
        day = 31 if clock.is_month_end.all() else int(pd.Series(clock.day).mode()[0])
        step = step._replace(clock=(clock[-1] - clock[-1].normalize()).total_seconds(), day=day)
    is_off_grid = step.numbers(times) % 1 != 0
    if is_off_grid.any() or ((gaps == size).mean() < MIN_SHARE_CONSECUTIVE and not is_sparse):
        at = int(is_off_grid.argmax() if is_off_grid.any() else (gaps != size).argmax() + 1)
        raise IrregularTimes(
            f"{name!r} has irregular steps: the commonest is {describe_steps(step, 1)}, "
            f"but {time_text(times[at - 1])} is followed by {time_text(times[at])}."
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


def guess_series(
    table: AuditedTable, frame: pd.DataFrame, steps: np.ndarray, time: str, may_be_sparse: bool
) -> tuple[str, ...]:
    """Return the column, or pair of columns, within whose values the times are consecutive and unique."""
    if pd.Index(steps).is_unique:
        return ()
    columns = [
        column
        for column in table.columns.values()
        if column.role not in ("target", "weight")
        and column.name != time
        and column.reason != PART_OF_TIME
        and column.kind not in ("date", "text")
        if 2 <= column.distinct <= len(frame) / MIN_TIMES
    ]
    columns = [c for c in columns if c.kind != "number" or not _is_line_number(frame[c.name], steps)]
    columns.sort(key=lambda column: column.kind == "number")
    names = [column.name for column in columns[: 4 * MAX_KEYS_TRIED]]
    for keys in ([(name,) for name in names], list(combinations(names[:MAX_KEYS_TRIED], 2))):
        codes = {key: series_codes(frame, key) for key in keys}
        valid = [key for key in keys if _are_series(codes[key], steps, may_be_sparse)]
        fewest = [key for key in valid if codes[key].max() == min(codes[other].max() for other in valid)]
        if any(not np.array_equal(codes[key], codes[fewest[0]]) for key in fewest):
            choices = listed([",".join(key) for key in fewest])
            raise SpotcheckError(f"The series could be named by {choices}. Choose one (--series).")
        if fewest:
            return fewest[0]
    return ()


def _is_line_number(cells: pd.Series, steps: np.ndarray) -> bool:
    """Return whether a column counts the rows of each time, whose number keeps changing."""
    if cells.min() not in (0, 1):
        return False
    by_time = cells.groupby(steps).agg(["max", "size"])
    is_counter = (by_time["max"] - cells.min() < by_time["size"]).all()
    return bool(is_counter and (by_time["max"].diff() < 0).mean() > 0.1)


def _are_series(codes: np.ndarray, steps: np.ndarray, may_be_sparse: bool) -> bool:
    order = np.lexsort((steps, codes))
    gaps = np.diff(steps[order])[np.diff(codes[order]) == 0]
    is_dense = (gaps == 1).sum() >= MIN_SHARE_CONSECUTIVE * len(steps)
    repeats, repeats_without_series = gaps == 0, pd.Index(steps).duplicated().sum()
    if may_be_sparse and not is_dense:
        per_time, shares = np.unique(steps, return_counts=True)[1], np.bincount(codes) / len(codes)
        return bool(not repeats.any() and per_time @ (per_time - 1) / 2 * (shares @ shares) >= MIN_COLLISIONS)
    return bool(is_dense and repeats.mean() <= MAX_SHARE_REPEATED and repeats.sum() < repeats_without_series)


def describe_steps(step: TimeStep, count: int) -> str:
    """Describe a number of steps, such as "12 months"."""
    names = {"second": SECONDS, "month": MONTHS, "business day": {"business day": 1}}.get(step.unit, {})
    name = next((name for name, size in names.items() if step.size % size == 0), None)
    if name is None:
        return counted(count, "step") + (f" of {step.size:g}" if step.size != 1 else "")
    return counted(count * int(step.size // names[name]), f"open {name}" if step.slots else name)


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
