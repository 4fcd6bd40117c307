"""Comparing the matches of new rows with those of training, to find a stale or incomplete related table."""

from dataclasses import replace

import numpy as np

from spotcheck.runtime.related.join import Join, JoinedRows, as_ticks
from spotcheck.runtime.words import counted

MIN_SHARE_OF_EXPECTED = 0.5
MIN_SHORTFALL = 3  # rows, and standard deviations of their count
MIN_ROWS_TO_REFUSE = 20  # a few new customers rightly have a short history
MAX_MORE_UNDATED = 0.05
ENDS = (0.001, 0.999)  # quantiles, so that a mistyped year does not hide where a table begins or ends


def with_matches(join: Join, rows: JoinedRows, ages: np.ndarray, window: int) -> Join:
    """Return a join with the record of its training rows' matches. `ages` are those of their latest ones."""
    join = replace(join, matched=float(np.mean(~np.isnan(ages))), near_misses=bool(rows.near_misses))
    if not join.time:
        return join
    recent = float(np.mean(ages <= window)) if window else 0.0
    return replace(
        join, recent=recent, shortest_window=window, history=_span(rows)[0], undated=_undated(rows)
    )


def compare_matches(rows: JoinedRows, ages: np.ndarray) -> tuple[list[str], list[str]]:
    """Return sentences on the differences from training that call for a refusal, and on the lesser ones."""
    join, is_found, grave, lesser = rows.join, ~np.isnan(ages), list[str](), list[str]()
    if rows.near_misses and not join.near_misses:
        grave.append(f"Some rows miss their rows in {join.table}. {rows.near_misses}")
    if _is_far_fewer(is_found, join.matched):
        grave.append(
            f"Only {is_found.mean():.0%} of the rows have a match in {join.table}, against "
            f"{join.matched:.0%} in training, so that table may be stale."
        )
    elif is_found.mean() < MIN_SHARE_OF_EXPECTED * join.matched and join.matched > 0.5:
        lesser.append(f"{join.table} has no match for {counted(int((~is_found).sum()), 'row')}.")
    if not (join.time and is_found.any()):
        return grave, lesser
    (history, gap), is_recent = _span(rows), ages <= join.shortest_window
    if (undated := _undated(rows)) > join.undated + MAX_MORE_UNDATED:
        grave.append(f"In {join.table}, {undated:.0%} of the matching rows lack a readable {join.time}.")
    if gap > 0 and _is_far_fewer(is_recent, join.recent):
        grave.append(
            f"Only {is_recent.mean():.0%} of the rows have a recent match in {join.table}, against "
            f"{join.recent:.0%} in training. It ends {_duration(join, gap)} before most of them, "
            "so it may be stale."
        )
    elif gap > join.shortest_window > 0:
        lesser.append(f"{join.table} ends {_duration(join, gap)} before most of these rows.")
    if history < MIN_SHARE_OF_EXPECTED * join.history:
        (grave if is_found.sum() >= MIN_ROWS_TO_REFUSE else lesser).append(
            f"{join.table} goes back only {_duration(join, history)}, against "
            f"{_duration(join, join.history)} in training, so it may lack its earlier rows."
        )
    return grave, lesser


def _is_far_fewer(is_found: np.ndarray, share: float) -> bool:
    expected = share * len(is_found)
    noise = max(1.0, np.sqrt(expected * (1 - share)))
    return bool(is_found.sum() < min(MIN_SHARE_OF_EXPECTED * expected, expected - MIN_SHORTFALL * noise))


def _span(rows: JoinedRows) -> tuple[int, int]:
    """Return the ticks from the related table's start, and from its end, to the median main row."""
    own, (theirs, is_known) = rows.timed[0], as_ticks(rows.related_times)
    start, end = np.median(own.times[own.keys >= 0]) - np.quantile(theirs[is_known], ENDS, method="nearest")
    return int(start), int(end)


def _undated(rows: JoinedRows) -> float:
    return float(np.mean(rows.timed[1].keys[rows.codes[1] >= 0] < 0))


def _duration(join: Join, ticks: int) -> str:
    return counted(max(round(ticks / join.ticks), 0), "day" if join.has_dates else "step")
