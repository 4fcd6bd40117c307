"""The past of some series, and from it the columns that a model forecasts with."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.features.lags import Lags, lags_of, window_for
from spotcheck.runtime.parsing.cells import Styled, parse
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.targets import Anchors
from spotcheck.runtime.time_steps import TimeStep, calendar_key, may_repeat, time_text

STEP_AHEAD, BY_SERIES = "step ahead", "series"
MIN_ZEROS_BEFORE_LAUNCH = 12
MIN_NAIVE_ERRORS = 4  # the mean of fewer may be near 0 by chance
CELLS_AT_ONCE = 500_000
MAX_CELLS_FOR_OWN_ORIGINS = 20_000_000  # of all windows; beyond it, neighbouring rows share an origin
MAX_CELLS = 60_000_000  # beyond which a sample of the origins is learnt from


class Timeline(NamedTuple):
    time: str
    step: TimeStep
    series: Sequence[str] = ()
    seasons: Mapping[str, int] = {}  # in steps, the shortest first
    clock: str = "local date"  # how the time is read

    @property
    def season(self) -> int:
        return next(iter(self.seasons.values()), 1)


class Forecast(NamedTuple):
    """How a table is turned into forecasts."""

    timeline: Timeline
    target: str
    horizon: int
    types: Mapping[str, str]  # of each column that is read: number, date or text
    known: Sequence[str] = ()  # in advance, as the user says
    following: Mapping[str, str] = {}  # the columns that follow a key of the calendar, or the series
    lagged: Sequence[str] = ()
    calendar: Sequence[str] = ()  # the keys that become columns
    origins: Sequence[int] = ()  # of the folds and the holdout
    made: Sequence[str] = ()  # the names of the columns that all this adds, in order

    @property
    def own_columns(self) -> list[str]:
        """Those of `made` that come from the target and the time."""
        return [name for name in self.made if name.rpartition(": ")[0] not in self.lagged]


class History:
    """Finds the rows of `frame` by their series and the number of their step."""

    def __init__(self, frame: pd.DataFrame, timeline: Timeline) -> None:
        self.frame, self.timeline, times = frame, timeline, frame[timeline.time].to_numpy()
        numbers = timeline.step.numbers(times)
        if (between := np.flatnonzero(numbers % 1 != 0)).size:
            raise Unreadable(
                f"{timeline.time} has {time_text(times[between[0]])}, which lies between its regular steps."
            )
        self.steps, self.series = numbers.astype(int), series_codes(frame, timeline.series)
        self._first, self._width = self.steps.min(), np.ptp(self.steps) + 1
        keys = self.series * self._width + self.steps - self._first
        # Of an hour that the clocks repeat, only the first is ever looked up.
        self._keys = pd.Index(
            np.where(pd.Index(keys).duplicated() & may_repeat(times, timeline.step), -2 - keys, keys)
        )
        if not self._keys.is_unique:
            row = int(self._keys.duplicated().argmax())
            raise Unreadable(f"{timeline.time} has {time_text(times[row])} twice{self.of_series(row)}.")

    def of_series(self, row: int) -> str:
        names = (f"{name} {self.frame[name].iloc[row]}" for name in self.timeline.series)
        return f" for {', '.join(names)}" * bool(self.timeline.series)

    def rows_at(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """-1 where there is none."""
        places = steps - self._first
        keys = np.where((places >= 0) & (places < self._width), series * self._width + places, -1)
        return self._keys.get_indexer(pd.Index(keys.ravel())).reshape(keys.shape)

    def latest_rows(self, is_known: np.ndarray, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Of each series, the last row with a known value up to that step, or -1."""
        rows = np.flatnonzero(is_known & (self._keys >= 0))
        rows = np.append(-1, rows[np.argsort(self._keys.to_numpy()[rows])])
        keys = series * self._width + np.clip(steps - self._first, -1, self._width - 1)
        found = rows[np.searchsorted(self._keys.to_numpy()[rows[1:]], keys, "right")]
        return np.where(self.series[found] == series, found, -1)

    def launches(self, y: np.ndarray) -> np.ndarray:
        """The step at which each series begins after a long run of zeros, as a new product does, or -inf."""
        firsts, size = np.full(self.series.max() + 1, np.inf), self.series.max() + 1
        np.minimum.at(firsts, self.series[np.abs(y) > 0], self.steps[np.abs(y) > 0])
        zeros = np.bincount(self.series[(y == 0) & (self.steps < firsts[self.series])], minlength=size)
        return np.where(zeros >= MIN_ZEROS_BEFORE_LAUNCH, firsts, -np.inf)

    def naive_errors(self, y: np.ndarray, series: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """What MASE divides by: a series' mean error, up to the origin, in repeating its last season."""
        order, found = np.argsort(self.steps, kind="stable"), np.full(len(origins), np.nan)
        y = np.where(self.steps < self.launches(y)[self.series], np.nan, y)
        for lag in dict.fromkeys([self.timeline.season, 1]):
            errors = np.abs(y - with_nan_at_end(y)[self.rows_at(self.series, self.steps - lag)])
            parts = pd.DataFrame({"sum": np.nan_to_num(errors), "count": np.isfinite(errors)}).take(order)
            running = parts.groupby(self.series[order]).cumsum().sort_index()
            means = (running["sum"] / running["count"]).where(running["count"] >= MIN_NAIVE_ERRORS).to_numpy()
            latest = with_nan_at_end(means)[self.latest_rows(np.isfinite(y), series, origins)]
            found = np.where(found > 0, found, latest)
        return np.where(found > 0, found, np.nan)


def user_frame(columns: Mapping[str, Styled], forecast: Forecast) -> pd.DataFrame:
    cells: dict[str, Any] = {}
    for name, kind in forecast.types.items():
        if name in columns:
            wanted: Any = forecast.timeline.clock if name == forecast.timeline.time else kind
            values = np.asarray(parse(*columns[name], wanted), object if kind == "text" else None)
            values = np.where(np.isfinite(values), values, np.nan) if kind == "number" else values
            cells[name] = pd.Series(values, dtype=values.dtype)
    return pd.DataFrame(cells)


def series_codes(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """In the order in which the series first appear."""
    if not names:
        return np.zeros(len(frame), int)
    return frame.groupby(list(names), sort=False, dropna=False).ngroup().to_numpy()


def with_nan_at_end(values: np.ndarray) -> np.ndarray:
    """So that the row -1 has a missing value."""
    return np.append(values, np.nan)


def last_rows(history: History, target: str) -> np.ndarray:
    """Of each series that has a value."""
    series = np.unique(history.series)
    ends = np.full(len(series), history.steps.max())
    rows = history.latest_rows(history.frame[target].notna().to_numpy(), series, ends)
    return rows[rows >= 0]


def recent_history(frame: pd.DataFrame, forecast: Forecast) -> dict[str, list[Any]]:
    """As JSON values: each series' last window, and any later rows with columns that are known ahead."""
    history = History(frame, forecast.timeline)
    ends, firsts = last_rows(history, forecast.target), np.full(history.series.max() + 1, np.inf)
    firsts[history.series[ends]] = history.steps[ends] - max(
        window_for(forecast.timeline.seasons), forecast.horizon
    )
    is_needed = history.steps > firsts[history.series]
    for key in set(forecast.following.values()) - {BY_SERIES}:  # so that the whole calendar can be filled in
        keys = pd.Series(calendar_key(frame[forecast.timeline.time].to_numpy(), key))
        keys = keys[frame[forecast.target].notna().to_numpy() & np.isfinite(firsts[history.series])]
        is_needed[keys.drop_duplicates(keep="last").index] = True
    recent = frame[is_needed]
    cells = {
        name: c.dt.strftime("%Y-%m-%dT%H:%M:%S.%f") if c.dtype.kind == "M" else c
        for name, c in recent.items()
    }
    return {
        str(name): [None if pd.isna(cell) else cell for cell in own.tolist()] for name, own in cells.items()
    }


def training_rows(history: History, forecast: Forecast) -> tuple[np.ndarray, np.ndarray]:
    """With their origins: a fold's for the rows that it tests, and else one up to a horizon earlier."""

    def scattered(numbers: np.ndarray, choices: int) -> np.ndarray:
        return (pd.util.hash_array(numbers * 1_000_003 + history.series) % np.uint64(choices)).astype(int)

    steps, horizon = history.steps, forecast.horizon
    cells = len(steps) * window_for(forecast.timeline.seasons)
    if cells <= MAX_CELLS_FOR_OWN_ORIGINS:
        origins = steps - 1 - scattered(steps, horizon)
    else:
        origins = steps - 1 - (steps + history.series) % horizon
    folds = np.array([-(2**62), *forecast.origins])
    before = folds[np.searchsorted(folds, steps) - 1]
    is_tested = steps - before <= horizon
    rows = np.flatnonzero(is_tested | (scattered(origins, 1000) < 1000 * MAX_CELLS * horizon / cells))
    return rows, np.where(is_tested, before, origins)[rows]


def forecast_columns(
    history: History, forecast: Forecast, rows: np.ndarray, origins: np.ndarray
) -> tuple[dict[str, np.ndarray], Lags]:
    """The columns that are added to these rows, each from what was known at the row's origin."""
    frame, timeline, series = history.frame, forecast.timeline, history.series[rows]
    ahead = history.steps[rows] - origins
    lags = _lags(history, forecast, series, origins, ahead)
    columns = dict(lags.columns)
    if forecast.horizon > 1:
        columns[STEP_AHEAD] = ahead.astype(float)
    for key in forecast.calendar:
        columns[f"{timeline.time}: {key}"] = calendar_key(frame[timeline.time].to_numpy()[rows], key)
    for name in forecast.lagged:
        cells, is_known = with_nan_at_end(frame[name].to_numpy()), frame[name].notna().to_numpy()
        if forecast.types[name] == "text":  # blank is one of its values, as in a column of ticks
            is_known = is_known | frame[forecast.target].notna().to_numpy()
        columns[f"{name}: lag 1"] = cells[history.latest_rows(is_known, series, origins)]
        if forecast.horizon > 1 and forecast.types[name] == "number":  # a lag that every step can have
            before = history.latest_rows(is_known, series, history.steps[rows] - forecast.horizon)
            columns[f"{name}: {forecast.horizon} steps before"] = cells[before]
    return dict(zip(forecast.made or columns, columns.values(), strict=True)), lags


def _lags(
    history: History, forecast: Forecast, series: np.ndarray, origins: np.ndarray, ahead: np.ndarray
) -> Lags:
    seasons, y = forecast.timeline.seasons, with_nan_at_end(history.frame[forecast.target].to_numpy(float))
    back, launches = np.arange(-window_for(seasons), 0) + 1, history.launches(y[:-1])
    pairs, own = np.unique([series, origins], return_inverse=True, axis=1)
    own, has_known = own.ravel(), bool(forecast.known or forecast.following)
    order, at_once, parts = np.argsort(own, kind="stable"), max(CELLS_AT_ONCE // len(back), 1), []
    firsts = np.arange(0, pairs.shape[1], at_once)
    for first, rows in zip(firsts, np.split(order, np.searchsorted(own[order], firsts[1:])), strict=True):
        of_series, ends = pairs[:, first : first + at_once, None]
        with np.errstate(all="ignore"):
            windows = y[history.rows_at(of_series, ends + back)]
            windows[(ends + back < launches[of_series]) & (launches[of_series] <= ends)] = np.nan
            parts.append(
                lags_of(windows, own[rows] - first, ahead[rows], seasons, forecast.horizon, has_known)
            )

    def joined(pieces: Any) -> np.ndarray:
        return np.concatenate(list(pieces))[np.argsort(order)]

    return Lags(
        Anchors(*map(joined, zip(*(part.anchors for part in parts), strict=True))),
        {name: joined(part.baselines[name] for part in parts) for name in parts[0].baselines},
        {name: joined(part.columns[name] for part in parts) for name in parts[0].columns},
    )
