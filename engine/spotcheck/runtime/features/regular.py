"""Turning a log, or a table that leaves out its zeros, into one row for each series and time step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.features.timeline import Timeline, series_codes
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.time_steps import TimeStep, calendar_key

MAX_ROWS = 20_000_000
MAX_SHARE_BLANK = 0.2  # of a step's targets, if their sum is to be known
MIN_CHANCE_OF_ZEROS = 0.01  # by the history, for a run of absent rows in newer ones
MIN_SHARE_OFF = 0.2  # of a number's values that are 0, if that is its usual state


class Regularization(NamedTuple):
    """The rules by which the user's rows become regular steps. By default they are regular already."""

    combine: str = ""  # "sum" or "mean", for the target of a step's rows
    # The shares of a step that may pass before its first row and after its last, if its sum is complete.
    margins: Sequence[float] = (1.0, 1.0)
    absent_is_zero: bool = False
    closed_weekdays: Sequence[int] = ()  # on which an absent row stays absent
    is_wide: bool = False  # the table has a column for each period


def step_starts(times: np.ndarray, step: TimeStep) -> tuple[np.ndarray, np.ndarray]:
    """Return the start of the step in which each time lies, and the share of that step before the time."""
    step = step._replace(slots=())
    numbers = np.floor(step.numbers(times))
    starts = step.times(numbers)
    return starts, (times - starts) / (step.times(numbers + 1) - starts)


def combine_rows(
    frame: pd.DataFrame, timeline: Timeline, target: str, rules: Regularization
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return one row for each series and step, and the times of any incomplete first or last step.

    An incomplete step gets a missing target. Other numbers are averaged, and text takes its last value.
    """
    times = frame[timeline.time].to_numpy()
    if not rules.combine:
        return frame, times[:0]
    starts, shares = step_starts(times, timeline.step)
    keys = [timeline.time, *timeline.series]
    groups = frame.assign(**{timeline.time: starts}).groupby(keys, sort=False, dropna=False, observed=True)
    combined = groups.last()
    numbers = combined.select_dtypes("number").columns.tolist()
    combined[numbers] = groups[numbers].mean()
    incomplete = starts[:0]
    if rules.combine == "sum" and target in frame and (is_known := frame[target].notna().to_numpy()).any():
        is_whole = groups[target].count() >= (1 - MAX_SHARE_BLANK) * groups.size()
        combined[target] = groups[target].sum().where(is_whole)
        starts, shares = starts[is_known], shares[is_known]
        ends = np.array([starts.min(), starts.max()])
        margins = [shares[starts == ends[0]].min(), 1 - shares[starts == ends[1]].max()]
        is_summed = ends[0] < ends[1] and not shares.any()
        incomplete = np.unique(ends[(np.array(margins) > rules.margins) & (not is_summed)])
        combined.loc[combined.index.get_level_values(0).isin(incomplete), target] = np.nan
    return combined.reset_index()[list(frame)].astype(frame.dtypes.to_dict()), incomplete


def regularize(
    frame: pd.DataFrame,
    timeline: Timeline,
    target: str,
    rules: Regularization,
    continued: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Apply the rules to rows that have a time, and return the new rows and the incomplete steps' times."""
    frame, incomplete = combine_rows(frame, timeline, target, rules)
    if rules.absent_is_zero:
        frame = add_zeros(frame, timeline, target, rules, incomplete, continued)
    if rules.combine or rules.absent_is_zero:
        frame = frame.sort_values(timeline.time, kind="stable", ignore_index=True)
    return frame, incomplete


def add_zeros(
    frame: pd.DataFrame,
    timeline: Timeline,
    target: str,
    rules: Regularization,
    incomplete: np.ndarray,
    continued: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Append a row with a target of 0 for each absent step, unless it is `incomplete` or a closed weekday.

    A series' zeros run from its first row to the table's last target. If the rows are newer than a history
    `continued`, its series get zeros from its end, unless they have seldom had so many in a row.
    """
    if target not in frame or frame[target].isna().all():
        return frame
    zeros = _absent_rows(frame, timeline, target, continued)
    times = zeros[timeline.time].to_numpy()
    is_unknown = np.isin(times, incomplete)
    if rules.closed_weekdays:
        is_unknown |= np.isin(calendar_key(times, "weekday"), rules.closed_weekdays)
    return _with_added(frame, zeros[~is_unknown], timeline, continued)


def _with_added(
    frame: pd.DataFrame, added: pd.DataFrame, timeline: Timeline, continued: pd.DataFrame | None
) -> pd.DataFrame:
    """Append rows whose other columns look like any row's, since blanks would give their target away.

    Text gets its commonest value, a number that is often 0 gets that, and any other keeps its last value.
    """
    both = pd.concat([continued, frame, added], ignore_index=True)
    is_added = pd.Series(both.index >= len(both) - len(added))
    in_order, series = (
        both.sort_values(timeline.time, kind="stable"),
        pd.Series(series_codes(both, timeline.series)),
    )
    for name in frame.columns.difference(added.columns):
        cells = both[name][~is_added]
        if cells.dtype.kind not in "fM":
            usual: Any = cells.astype(object).value_counts(dropna=False).idxmax()
        elif cells.dtype.kind == "f" and (cells == 0).mean() >= MIN_SHARE_OFF:
            usual = 0.0
        else:
            usual = in_order[name].groupby(series).ffill().sort_index()
        both[name] = both[name].mask(is_added, usual)
    return both[list(frame)][len(both) - len(frame) - len(added) :]


def _absent_rows(
    frame: pd.DataFrame, timeline: Timeline, target: str, continued: pd.DataFrame | None
) -> pd.DataFrame:
    keys = [timeline.time, *timeline.series]
    both = pd.concat([frame[keys], None if continued is None else continued[keys]], ignore_index=True)
    series, steps = (
        series_codes(both, timeline.series),
        np.floor(timeline.step.numbers(both[keys[0]].to_numpy())),
    )
    known = steps[: len(frame)][frame[target].notna().to_numpy()]
    firsts = pd.Series(steps).groupby(series).min().to_numpy(copy=True)
    if continued is not None:
        is_past = continued[target].notna().to_numpy()
        old_series, old_steps = series[len(frame) :][is_past], steps[len(frame) :][is_past]
        is_zero, after = pd.Series(continued[target].to_numpy()[is_past] == 0), old_steps.max() + 1
        is_gap = is_zero.groupby(old_steps).all().mean() ** max(known.min() - after, 0) < MIN_CHANCE_OF_ZEROS
        firsts[series[len(frame) :]] = after = known.min() if is_gap else after
        chances = is_zero.groupby(old_series).mean() ** max(known.max() + 1 - after, 0)
        # The newer rows may be those of some series only.
        left_out = np.setdiff1d(chances.index[chances < MIN_CHANCE_OF_ZEROS], series[: len(frame)])
        firsts[left_out] = np.inf
    counts = (known.max() + 1 - firsts).clip(0).astype(int)
    if counts.sum() > MAX_ROWS:
        raise Unreadable(
            f"With its absent zeros the table would have {counts.sum():,} rows, and the limit is "
            f"{MAX_ROWS:,}. Use longer steps (--every) or fewer series (--where)."
        )
    all_series = np.repeat(np.arange(len(counts)), counts)
    all_steps = np.arange(counts.sum()) + np.repeat(firsts - (counts.cumsum() - counts), counts)
    present = pd.MultiIndex.from_arrays([series[: len(frame)], steps[: len(frame)]])
    is_absent = ~pd.MultiIndex.from_arrays([all_series, all_steps]).isin(present)
    rows = both.take(np.unique(series, return_index=True)[1][all_series[is_absent]])
    rows[timeline.time], rows[target] = timeline.step.times(all_steps[is_absent]), 0.0
    return rows
