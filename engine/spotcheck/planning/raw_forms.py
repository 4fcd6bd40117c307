"""Recognising the raw forms of a forecast's table: a log, absent zeros, and a column for each period."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import without_derived
from spotcheck.data.finding import Finding
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.values import stored_as
from spotcheck.data.written import as_labels
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options, flag
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.timeline import (
    FewRepeatedTimes,
    IrregularTimes,
    describe_steps,
    find_timeline,
    guess_series,
    infer_step,
    timeline_of,
    times_of,
)
from spotcheck.runtime.features.regular import Regularization, add_zeros, combine_rows, step_starts
from spotcheck.runtime.features.timeline import Timeline, series_codes
from spotcheck.runtime.features.wide import melt, period_columns
from spotcheck.runtime.time_steps import DAY, EPOCH, TimeStep, calendar_key, time_text
from spotcheck.runtime.words import counted, listed

EVERY = {
    "hour": TimeStep("second", 3600, 0),
    "day": TimeStep("second", DAY, 0),
    "week": TimeStep("second", 7 * DAY, 4 * DAY),  # from Monday
    "month": TimeStep("month", 1, 0),
    "quarter": TimeStep("month", 3, 0),
    "year": TimeStep("month", 12, 0),
}
RAW_CHOICES = {"every": tuple(EVERY), "combine": ("sum", "mean", "count"), "absent": ("zero", "unknown")}
ADVICE = "To sum the rows of each step, add --every day, week or month. --combine mean averages them."
AMOUNT = re.compile(
    r"sales|sold|qty|quantity|units|amount|revenue|total|demand|count|orders|dollars|spend", re.I
)
NO_AMOUNT = re.compile(r"discount|price|rate|stock|avg|average|mean|percent|pct|share|account", re.I)
MIN_PERIOD_COLUMNS = 6
MIN_SHARE_OF_DAYS = 0.6  # that have a row, where a log is summed by day unasked
# Gaps are zeros among small counts. Among others they must be common, or else they are taken for lost rows.
MAX_SMALL_COUNT, LOW_QUANTILE, MIN_GAPS_IF_VARIED, MIN_GAPS_IF_STEADY = 3, 0.05, 0.05, 0.15
USUAL_MARGIN, MARGIN_TOLERANCE = 0.9, 0.02  # a quantile of the steps' margins, and a share of a step
MIN_WEEKS_CLOSED = 3


@dataclass(frozen=True)
class RawChoices:
    """The options that say how rows become regular steps."""

    every: str | None
    combine: str | None
    absent: str | None

    @classmethod
    def of(cls, options: Options) -> "RawChoices":
        values = {name: (getattr(options, name) or "").strip().lower() or None for name in RAW_CHOICES}
        for name, value in values.items():
            if value not in (None, *RAW_CHOICES[name]):
                raise unknown_name(f"value of {flag(name)}", str(value), RAW_CHOICES[name])
        return cls(**values)


class RegularTable(NamedTuple):
    """A table with one row for each series and step, and how it was made."""

    dataset: Dataset
    timeline: Timeline
    rules: Regularization
    findings: list[Finding]


def stack_periods(dataset: Dataset, options: Options) -> tuple[Dataset, Options, Finding] | None:
    """Turn a column for each period into a row for each, or return None if the table is not so wide."""
    frame = without_derived(dataset).frame
    periods = period_columns(str(name) for name, cells in frame.items() if stored_as(cells) == "number")
    others = [str(name) for name in frame if name not in periods]
    if len(periods) < MIN_PERIOD_COLUMNS or {options.time, *options.target} & set(others):
        return None
    target = next((name for name in options.target if name not in periods), "value")
    time = options.time or next(name for name in ("period", "period start") if name not in others)
    long = replace(
        without_derived(dataset),
        frame=melt(frame, periods, time, target),
        styles={name: dataset.style(name) for name in others} | {target: dataset.style(periods.index[0])},
        written={
            name: pd.concat([dataset.written[name]] * len(periods), ignore_index=True)
            for name in others
            if name in dataset.written
        },
        utc_offsets={},
    )
    seen = f"The columns {periods.index[0]} to {periods.index[-1]} are named like periods."
    done = f"They are read as the times of {time!r}, and their cells as the target {target!r}."
    finding = Finding("wide-periods", (time,), f"{len(periods):,} columns are read as periods", seen, done)
    return long, replace(options, target=(target,), time=time), finding


def regular_table(kept: Dataset, table: AuditedTable, time: str, choices: RawChoices) -> RegularTable:
    """Find the timeline of a forecast's rows, and sum them or add their zeros where that is needed."""
    [target] = table.choices.targets
    combine = "mean" if choices.combine == "mean" else "sum" if choices.combine or choices.every else ""
    may_be_sparse = choices.absent == "zero" or (not choices.absent and _is_count(kept.frame[target]))
    try:
        if combine:
            timeline = _timeline_of_log(kept, table, time, choices.every)
        else:
            timeline = find_timeline(kept, table, time, may_be_sparse)
    except IrregularTimes as error:
        if combine or isinstance(error, FewRepeatedTimes) or not _is_amount(kept.frame[target]):
            raise SpotcheckError(f"{error} {ADVICE}") from error
        try:
            combine, timeline = "sum", _timeline_of_log(kept, table, time, None)
        except SpotcheckError:
            raise SpotcheckError(f"{error} {ADVICE}") from error

    times = times_of(kept, time, timeline.clock)
    labelled = as_labels(kept, timeline.series)
    frame, times = labelled.frame.assign(**{time: times})[~pd.isna(times)], times[~pd.isna(times)]
    steps = np.floor(timeline.step.numbers(step_starts(times, timeline.step)[0] if combine else times))
    is_zero = choices.absent == "zero" or (
        not choices.absent
        and (
            combine == "sum"
            or (not combine and may_be_sparse and _lacks_zeros(frame, timeline, target, steps))
        )
    )
    margins = _margins(times, timeline.step) if combine == "sum" else Regularization().margins
    rules = Regularization(combine, margins, is_zero, _closed_weekdays(times, timeline))
    if not combine and not is_zero and not _has_gaps(frame, timeline, steps):
        return RegularTable(kept, timeline, Regularization(), [])
    with reraise_unreadable():
        combined, incomplete = combine_rows(frame, timeline, target, rules)
        filled = add_zeros(combined, timeline, target, rules, incomplete)  # they are counted in any case
    findings = [_summed_finding(len(frame), timeline, target, choices)] if combine else []
    findings += [_incomplete_finding(start, timeline) for start in incomplete]
    if absent := len(filled) - len(combined):
        findings.append(_absent_finding(absent, timeline, target, is_zero))
    if not combine and not is_zero:
        return RegularTable(kept, timeline, Regularization(), findings)
    regular = (filled if is_zero else combined).sort_values(time, kind="stable")
    # An incomplete first step has nothing to give, while a last one may hold columns that are known ahead.
    regular = regular[regular[time] >= regular[time][regular[target].notna()].min()].reset_index(drop=True)
    dataset = replace(labelled, frame=regular, written={}, utc_offsets={})
    return RegularTable(dataset, timeline, rules, findings)


def _timeline_of_log(kept: Dataset, table: AuditedTable, time: str, every: str | None) -> Timeline:
    if table.columns[time].kind != "date":
        raise SpotcheckError(f"Only rows with dates can be combined into steps, and {time!r} holds none.")
    times = times_of(kept, time, "local date")
    frame, times = kept.frame[~pd.isna(times)], times[~pd.isna(times)]
    days = np.unique(times.astype("datetime64[D]"))
    if every:
        step = EVERY[every]
    elif len(days) >= MIN_SHARE_OF_DAYS * (np.ptp(days).astype(int) + 1):
        step = EVERY["day"]
    else:  # such as several rows for each week
        step = infer_step(np.unique(times), time)
    ranks = np.unique(times, return_inverse=True)[1]
    series = table.choices.series or guess_series(table, frame, ranks, time, may_be_sparse=True)
    return timeline_of(table, time, step, series, step_starts(times, step)[0], "local date")


def _is_count(y: pd.Series) -> bool:
    """Return whether the target is a count that is never 0."""
    return bool((y.dropna() % 1 == 0).all() and y.min() > 0)


def _is_amount(y: pd.Series) -> bool:
    """Return whether the target's rows can be added up, as sales can and temperatures cannot."""
    is_amount = AMOUNT.search(str(y.name)) or (_is_count(y) and y.min() == 1)
    return bool(is_amount and not NO_AMOUNT.search(str(y.name)))


def _gaps(frame: pd.DataFrame, timeline: Timeline, steps: np.ndarray) -> np.ndarray:
    """Return the distances between each series' rows, without the weekdays that are always closed."""
    times = frame[timeline.time].to_numpy()
    if closed := _closed_weekdays(times, timeline):
        steps = np.busday_count(EPOCH, times.astype("datetime64[D]"), [day not in closed for day in range(7)])
    series = series_codes(frame, timeline.series)
    order = np.lexsort((steps, series))
    return np.diff(steps[order])[np.diff(series[order]) == 0]


def _has_gaps(frame: pd.DataFrame, timeline: Timeline, steps: np.ndarray) -> bool:
    return bool((_gaps(frame, timeline, steps) > 1).any())


def _lacks_zeros(frame: pd.DataFrame, timeline: Timeline, target: str, steps: np.ndarray) -> bool:
    share = np.mean(_gaps(frame, timeline, steps) > 1)
    y = frame[target]
    if y.quantile(LOW_QUANTILE) <= MAX_SMALL_COUNT:
        return bool(share > 0)
    relative = y / y.groupby(series_codes(frame, timeline.series)).transform("median")
    return bool(
        share >= (MIN_GAPS_IF_VARIED if relative.quantile(LOW_QUANTILE) < 0.5 else MIN_GAPS_IF_STEADY)
    )


def _margins(times: np.ndarray, step: TimeStep) -> tuple[float, float]:
    starts, shares = step_starts(times, step)
    by_step = pd.Series(shares).groupby(starts)
    first, last = (each.quantile(USUAL_MARGIN) for each in (by_step.min()[1:], 1 - by_step.max()[:-1]))
    return float(np.nan_to_num(first + MARGIN_TOLERANCE, nan=1)), float(
        np.nan_to_num(last + MARGIN_TOLERANCE, nan=1)
    )


def _closed_weekdays(times: np.ndarray, timeline: Timeline) -> list[int]:
    if timeline.step[:2] != EVERY["day"][:2] or np.ptp(times) < np.timedelta64(MIN_WEEKS_CLOSED, "W"):
        return []
    return sorted(set(range(7)) - set(np.unique(calendar_key(times, "weekday"))))


def _summed_finding(rows: int, timeline: Timeline, target: str, choices: RawChoices) -> Finding:
    verb = {"mean": "averaged", "count": "counted"}.get(choices.combine or "", "summed")
    step = describe_steps(timeline.step._replace(slots=()), 1).removeprefix("1 ")
    each = f" and {listed(timeline.series)}" if timeline.series else ""
    seen = f"The table is read as a log of {counted(rows, 'row')}."
    undo = "--every sets the step, --combine how rows are combined, and --series which are kept apart."
    done = f"The rows are {verb} into one value of {target} for each {step}{each}."
    return Finding("summed-log", (timeline.time,), f"The rows are {verb} by {step}{each}", seen, done, undo)


def _incomplete_finding(start: np.datetime64, timeline: Timeline) -> Finding:
    seen = f"The log covers only a part of the step that begins on {time_text(start)}."
    done = "It is left out, since its sum would be too low."
    return Finding("incomplete-period", (timeline.time,), "An incomplete period is left out", seen, done)


def _absent_finding(count: int, timeline: Timeline, target: str, is_zero: bool) -> Finding:
    rows = counted(count, "absent row")
    meaning, other = ("0", "unknown") if is_zero else ("unknown", "zero")
    headline = f"{rows} {'counts' if count == 1 else 'count'} as {meaning}"
    seen = f"Some steps of {timeline.time} have no row, which makes {rows}."
    done, undo = f"{target} is taken to be {meaning} there.", f"--absent {other} changes that."
    return Finding("absent-rows", (timeline.time,), headline, seen, done, undo)
