"""Turning a log, or a table that leaves out its zeros, into one row for each series and time step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.features.timeline import Timeline, series_codes
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.time_steps import TimeStep, calendar_key

MAX_ROWS = 20_000_000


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
    starts, shares = step_starts(frame[timeline.time].to_numpy(), timeline.step)
    keys = [timeline.time, *timeline.series]
    groups = frame.assign(**{timeline.time: starts}).groupby(keys, sort=False, dropna=False, observed=True)
    combined = groups.last()
    numbers = combined.select_dtypes("number").columns.tolist()
    combined[numbers] = groups[numbers].mean()
    incomplete = starts[:0]
    if rules.combine == "sum" and target in frame and (is_known := frame[target].notna().to_numpy()).any():
        combined[target], starts, shares = groups[target].sum(min_count=1), starts[is_known], shares[is_known]
        ends = np.array([starts.min(), starts.max()])
        margins = [shares[starts == ends[0]].min(), 1 - shares[starts == ends[1]].max()]
        incomplete = ends[(np.array(margins) > rules.margins) & shares.any()]  # rows may be summed already
        combined.loc[combined.index.get_level_values(0).isin(incomplete), target] = np.nan
    return combined.reset_index()[list(frame)].astype(frame.dtypes.to_dict()), incomplete


def regularize(
    frame: pd.DataFrame,
    timeline: Timeline,
    target: str,
    rules: Regularization,
    continued: pd.DataFrame | None = None,
    max_gap: int = 0,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Apply the rules to rows that have a time, and return the new rows and the incomplete steps' times.

    A series' zeros run from its first row to the table's last target. If the rows are newer than a history
    `continued`, its series get zeros from its end, unless more than `max_gap` steps lie between the tables.
    """
    incomplete = frame[timeline.time].to_numpy()[:0]
    if rules.combine:
        frame, incomplete = combine_rows(frame, timeline, target, rules)
    if rules.absent_is_zero and target in frame and frame[target].notna().any():
        zeros = _absent_rows(frame, timeline, target, continued, max_gap)
        times = zeros[timeline.time].to_numpy()
        is_unknown = np.isin(times, incomplete)
        if rules.closed_weekdays:
            is_unknown |= np.isin(calendar_key(times, "weekday"), rules.closed_weekdays)
        frame = pd.concat([frame, zeros[~is_unknown]], ignore_index=True)
    if rules.combine or rules.absent_is_zero:
        frame = frame.sort_values(timeline.time, kind="stable", ignore_index=True)
    return frame, incomplete


def _absent_rows(
    frame: pd.DataFrame, timeline: Timeline, target: str, continued: pd.DataFrame | None, max_gap: int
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
        after = steps[len(frame) :][continued[target].notna().to_numpy()].max() + 1
        firsts[series[len(frame) :]] = after if known.min() - after <= max_gap else known.min()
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
