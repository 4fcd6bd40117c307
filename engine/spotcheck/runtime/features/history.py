"""The history of a set of time series, and the features that a forecast computes from it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spotcheck.runtime.features.known_effects import design_matrix
from spotcheck.runtime.features.lags import Lags, Windows, compute_lags, window_length
from spotcheck.runtime.features.regular import Regularization, step_starts
from spotcheck.runtime.features.timeline import Timeline, series_codes
from spotcheck.runtime.parsing.cells import Styled, parse
from spotcheck.runtime.parsing.styles import Unreadable
from spotcheck.runtime.targets import Anchors
from spotcheck.runtime.time_steps import DAY, calendar_key, may_repeat, time_text

STEP_AHEAD, BY_SERIES, HOLIDAY = "step ahead", "series", "public holiday"
MIN_ZEROS_BEFORE_LAUNCH = 12
MIN_NAIVE_ERRORS = 4  # the mean of fewer may be near 0 by chance
CELLS_AT_ONCE = 500_000
MAX_CELLS_FOR_OWN_ORIGINS = 20_000_000  # in all windows; beyond it, nearby rows share an origin
MAX_CELLS = 60_000_000  # beyond it, training uses a sample of the origins
MAX_UNTESTED_ROWS = 200_000  # likewise


class Forecast(NamedTuple):
    """The settings by which a table is turned into forecasts."""

    timeline: Timeline
    target: str
    horizon: int
    types: Mapping[str, str]  # "number", "date" or "text", for each column that is read
    known: Sequence[str] = ()  # the columns that the user declares known in advance
    following: Mapping[str, str] = {}  # the columns that follow a key of the calendar, or the series
    lagged: Sequence[str] = ()
    calendar: Sequence[str] = ()  # the keys that become columns
    origins: Sequence[int] = ()  # the forecast origins of the folds and the holdout
    made: Sequence[str] = ()  # the names of all added columns, in order
    gap: int = 0  # the steps between the origin and the first that is forecast
    has_methods: bool = False  # see `compute_lags`
    has_zeros: bool = False  # enough for some series to be intermittent
    effects: Mapping[str, Sequence[str]] = {}  # the columns whose effects the anchor has, with any levels
    holidays: Mapping[str, str] = {}  # their names, by ISO date
    rules: Regularization = Regularization()

    @property
    def reach(self) -> int:
        """The steps from the origin to the last that is forecast."""
        return self.gap + self.horizon

    @property
    def target_and_time_columns(self) -> list[str]:
        """The added columns that are computed from the target and the time."""
        return [name for name in self.made if name.rpartition(": ")[0] not in self.lagged]


class History:
    """An index of the rows of `frame` by series and step number."""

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
        # When the clocks repeat an hour, only its first occurrence is ever looked up.
        is_repeat = pd.Index(keys).duplicated() & may_repeat(times, timeline.step)
        self._keys = pd.Index(np.where(is_repeat, -2 - keys, keys))
        if not self._keys.is_unique:
            row = int(self._keys.duplicated().argmax())
            raise Unreadable(f"{timeline.time} has {time_text(times[row])} twice{self.series_phrase(row)}.")

    def series_phrase(self, row: int) -> str:
        """Return a phrase that names a row's series in a message, or "" if there is only one series."""
        names = (f"{name} {self.frame[name].iloc[row]}" for name in self.timeline.series)
        return f" for {', '.join(names)}" if self.timeline.series else ""

    def rows_at(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the row of each pair of series and step, or -1 where there is none."""
        offsets = steps - self._first
        keys = np.where((offsets >= 0) & (offsets < self._width), series * self._width + offsets, -1)
        return self._keys.get_indexer(pd.Index(keys.ravel())).reshape(keys.shape)

    def latest_rows(self, is_known: np.ndarray, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return each series' last row with a known value up to the given step, or -1 if there is none."""
        rows = np.flatnonzero(is_known & (self._keys >= 0))
        rows = np.append(-1, rows[np.argsort(self._keys.to_numpy()[rows])])
        keys = series * self._width + np.clip(steps - self._first, -1, self._width - 1)
        found = rows[np.searchsorted(self._keys.to_numpy()[rows[1:]], keys, "right")]
        return np.where(self.series[found] == series, found, -1)

    def launches(self, y: np.ndarray) -> np.ndarray:
        """Return the step at which each series launches after a long run of zeros, or -inf.

        A new product's sales are an example.
        """
        firsts, size = np.full(self.series.max() + 1, np.inf), self.series.max() + 1
        np.minimum.at(firsts, self.series[np.abs(y) > 0], self.steps[np.abs(y) > 0])
        zeros = np.bincount(self.series[(y == 0) & (self.steps < firsts[self.series])], minlength=size)
        return np.where(zeros >= MIN_ZEROS_BEFORE_LAUNCH, firsts, -np.inf)

    def naive_errors(self, y: np.ndarray, series: np.ndarray, origins: np.ndarray, power: int) -> np.ndarray:
        """Return a series' mean seasonal naive error to this power, up to each origin. It scales a metric."""
        order, result = np.argsort(self.steps, kind="stable"), np.full(len(origins), np.nan)
        y = np.where(self.steps < self.launches(y)[self.series], np.nan, y)
        for lag in dict.fromkeys([self.timeline.season, 1]):
            errors = np.abs(y - with_nan_at_end(y)[self.rows_at(self.series, self.steps - lag)]) ** power
            parts = pd.DataFrame({"sum": np.nan_to_num(errors), "count": np.isfinite(errors)}).take(order)
            running = parts.groupby(self.series[order]).cumsum().sort_index()
            means = (running["sum"] / running["count"]).where(running["count"] >= MIN_NAIVE_ERRORS).to_numpy()
            latest = with_nan_at_end(means)[self.latest_rows(np.isfinite(y), series, origins)]
            result = np.where(result > 0, result, latest)
        return np.where(result > 0, result, np.nan)


def user_frame(columns: Mapping[str, Styled], forecast: Forecast) -> pd.DataFrame:
    """Parse the user's columns that a forecast reads into a DataFrame, skipping absent ones."""
    cells: dict[str, Any] = {}
    for name, kind in forecast.types.items():
        if name in columns:
            wanted: Any = forecast.timeline.clock if name == forecast.timeline.time else kind
            values = np.asarray(parse(*columns[name], wanted), object if kind == "text" else None)
            values = np.where(np.isfinite(values), values, np.nan) if kind == "number" else values
            cells[name] = pd.Series(values, dtype=values.dtype)
    return pd.DataFrame(cells)


def with_nan_at_end(values: np.ndarray) -> np.ndarray:
    """Append NaN, so that the index -1 gives a missing value."""
    return np.append(values, np.nan)


def last_rows(history: History, target: str) -> np.ndarray:
    """Return the last row with a known target, for each series that has one."""
    series = np.unique(history.series)
    ends = np.full(len(series), history.steps.max())
    rows = history.latest_rows(history.frame[target].notna().to_numpy(), series, ends)
    return rows[rows >= 0]


def recent_history(frame: pd.DataFrame, forecast: Forecast) -> dict[str, list[Any]]:
    """Return the rows that later forecasts need, as JSON values by column.

    These are each series' last window, and any later rows with columns that are known in advance.
    """
    history = History(frame, forecast.timeline)
    ends, firsts = last_rows(history, forecast.target), np.full(history.series.max() + 1, np.inf)
    window = max(window_length(forecast.timeline.seasons), forecast.reach)
    firsts[history.series[ends]] = history.steps[ends] - window
    is_needed = history.steps > firsts[history.series]
    for key in set(forecast.following.values()) - {BY_SERIES}:  # so that the whole calendar can be filled in
        keys = pd.Series(calendar_key(frame[forecast.timeline.time].to_numpy(), key))
        keys = keys[frame[forecast.target].notna().to_numpy() & np.isfinite(firsts[history.series])]
        is_needed[keys.drop_duplicates(keep="last").index] = True
    return {str(name): _json_values(column) for name, column in frame[is_needed].items()}


def _json_values(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":
        column = column.dt.strftime("%Y-%m-%dT%H:%M:%S.%f")
    return [None if pd.isna(cell) else cell for cell in column.tolist()]


def training_rows(history: History, forecast: Forecast) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to train on, and the forecast origin of each.

    A row that a fold tests has that fold's origin. Any other has one up to a horizon earlier.
    """

    def hashed(numbers: np.ndarray, choices: int) -> np.ndarray:
        return (pd.util.hash_array(numbers * 1_000_003 + history.series) % np.uint64(choices)).astype(int)

    steps, horizon = history.steps - forecast.gap, forecast.horizon
    cells = len(steps) * window_length(forecast.timeline.seasons)
    if cells <= MAX_CELLS_FOR_OWN_ORIGINS:
        origins = steps - 1 - hashed(steps, horizon)
    else:
        origins = steps - 1 - (steps + history.series) % horizon
    folds = np.array([-(2**62), *forecast.origins])
    before = folds[np.searchsorted(folds, steps) - 1]
    is_tested = steps - before <= horizon
    share = min(MAX_CELLS * horizon / cells, MAX_UNTESTED_ROWS / len(steps) if forecast.has_methods else 1)
    rows = np.flatnonzero(is_tested | (hashed(origins, 1000) < 1000 * share))
    return rows, np.where(is_tested, before, origins)[rows]


def forecast_columns(
    history: History, forecast: Forecast, rows: np.ndarray, origins: np.ndarray
) -> tuple[dict[str, np.ndarray], Lags]:
    """Return the added columns and the lags of these rows, using only what was known at each row's origin."""
    frame, timeline, series = history.frame, forecast.timeline, history.series[rows]
    ahead = history.steps[rows] - origins
    known = {name: frame[name].to_numpy() for name in forecast.effects if name in forecast.types}
    if forecast.holidays:
        known[HOLIDAY] = holidays_at(frame[timeline.time].to_numpy(), forecast)
    X = design_matrix(known, forecast.effects) if forecast.effects else None
    lags = _lags(history, forecast, rows, origins, X)
    columns = lags.columns | ({HOLIDAY: known[HOLIDAY][rows]} if forecast.holidays else {})
    if forecast.horizon > 1:
        columns[STEP_AHEAD] = ahead.astype(float)
    for key in forecast.calendar:
        columns[f"{timeline.time}: {key}"] = calendar_key(frame[timeline.time].to_numpy()[rows], key)
    for name in forecast.lagged:
        cells, is_known = with_nan_at_end(frame[name].to_numpy()), frame[name].notna().to_numpy()
        if forecast.types[name] == "text":  # blank is one of its values, as in a column of ticks
            is_known = is_known | frame[forecast.target].notna().to_numpy()
        columns[f"{name}: lag 1"] = cells[history.latest_rows(is_known, series, origins)]
        if forecast.reach > 1 and forecast.types[name] == "number":  # a lag that every step can have
            before = history.latest_rows(is_known, series, history.steps[rows] - forecast.reach)
            columns[f"{name}: {forecast.reach} steps before"] = cells[before]
    return dict(zip(forecast.made or columns, columns.values(), strict=True)), lags


def holidays_at(times: np.ndarray, forecast: Forecast) -> np.ndarray:
    """Return the name of the holiday at each time or, for steps longer than a day, the number in its step."""
    step, days = forecast.timeline.step, np.array(list(forecast.holidays), "datetime64[D]")
    if step.unit == "month" or (step.unit == "second" and step.size > DAY):
        counts = pd.Series(step_starts(days.astype(times.dtype), step)[0]).value_counts()
        return counts.reindex(step_starts(times, step)[0], fill_value=0).to_numpy(float)
    names = np.array([*forecast.holidays.values(), "none"], object)
    return names[pd.Index(days).get_indexer(pd.Index(times.astype(days.dtype)))]


def _lags(
    history: History, forecast: Forecast, rows: np.ndarray, origins: np.ndarray, X: np.ndarray | None
) -> Lags:
    series, ahead, n_known = (
        history.series[rows],
        history.steps[rows] - origins,
        0 if X is None else X.shape[1],
    )
    seasons, y = forecast.timeline.seasons, with_nan_at_end(history.frame[forecast.target].to_numpy(float))
    offsets, launches = np.arange(-window_length(seasons), 0) + 1, history.launches(y[:-1])
    pairs, window_ids = np.unique([series, origins], return_inverse=True, axis=1)
    window_ids, has_known = window_ids.ravel(), bool(forecast.known or forecast.following or n_known)
    order = np.argsort(window_ids, kind="stable")
    batch_size = max(CELLS_AT_ONCE // (len(offsets) * (1 + n_known // 4)), 1)
    parts = []
    firsts = np.arange(0, pairs.shape[1], batch_size)
    batches = np.split(order, np.searchsorted(window_ids[order], firsts[1:]))
    for first, batch in zip(firsts, batches, strict=True):
        batch_series, ends = pairs[:, first : first + batch_size, None]
        with np.errstate(all="ignore"):
            past_rows = history.rows_at(batch_series, ends + offsets)
            windows = y[past_rows]
            windows[(ends + offsets < launches[batch_series]) & (launches[batch_series] <= ends)] = np.nan
            known = () if X is None else (X[past_rows].transpose(0, 2, 1), X[rows[batch]])
            past = Windows(windows, window_ids[batch] - first, ahead[batch], *known)
            parts.append(compute_lags(past, seasons, forecast.reach, has_known, forecast.has_methods))

    def joined(pieces: Any) -> np.ndarray:
        return np.concatenate(list(pieces))[np.argsort(order)]

    return Lags(
        Anchors(*map(joined, zip(*(part.anchors for part in parts), strict=True))),
        {name: joined(part.baselines[name] for part in parts) for name in parts[0].baselines},
        {name: joined(part.columns[name] for part in parts) for name in parts[0].columns},
    )
