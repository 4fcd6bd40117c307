"""The folds of a forecast, and the history that they need."""

import numpy as np

from spotcheck.data.dataset import Dataset
from spotcheck.errors import SpotcheckError
from spotcheck.planning.timeline import describe_steps, times_of
from spotcheck.resampling.schemes import SplitChoices, default_folds
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.features.history import Forecast
from spotcheck.runtime.features.timeline import Timeline
from spotcheck.runtime.time_steps import DAY
from spotcheck.runtime.words import listed

MIN_STEPS_TO_LEARN, MIN_SHARE_TO_LEARN = 8, 0.4  # before the first origin; the share is for the default folds
MIN_ROWS_TESTED, MAX_DEFAULT_FOLDS = 150, 20  # folds are added, up to the maximum, to test so many rows


def _min_train_steps(horizon: int, forecast: Forecast) -> int:
    """Return the fewest steps before the first that a fold tests."""
    season, reach = forecast.timeline.season, forecast.gap + horizon
    return forecast.gap + max(MIN_STEPS_TO_LEARN, season + min(reach, season), reach + 1)


def _steps_of(dataset: Dataset, rows: np.ndarray, timeline: Timeline) -> np.ndarray:
    return timeline.step.numbers(times_of(dataset, timeline.time, timeline.clock)[rows]).astype(int)


def check_history(dataset: Dataset, rows: np.ndarray, forecast: Forecast) -> None:
    """Raise SpotcheckError if the rows span too few steps for the horizon."""
    horizon, timeline = forecast.horizon, forecast.timeline
    span = int(np.ptp(_steps_of(dataset, rows, timeline))) + 1 if len(rows) else 0
    min_train = _min_train_steps(horizon, forecast)
    if span < (total := min_train + horizon):
        most = max((n for n in range(1, span) if span >= n + _min_train_steps(n, forecast)), default=0)
        advice = f"Give a horizon of at most {most:,}, or more history." if most else "Give more history."
        if timeline.series:
            advice += f" Each value of {listed(timeline.series)} counts as a series."
        raise SpotcheckError(
            f"{describe_steps(timeline.step, span)} are too little history for a horizon of {horizon:,}. It "
            f"takes {total:,} steps: {min_train:,} to learn from, and {horizon:,} to test on. {advice}"
        )


def fold_origins(dataset: Dataset, rows: np.ndarray, forecast: Forecast, choices: SplitChoices) -> list[int]:
    """Return the step after which each fold forecasts. The last fold ends with the table.

    By default, one fold tests the coming weeks of a year earlier, which may hold a Christmas. `rows` must be
    in time order.
    """
    horizon, steps, folds = forecast.horizon, _steps_of(dataset, rows, forecast.timeline), choices.folds
    span, min_train = int(np.ptp(steps)) + 1, _min_train_steps(horizon, forecast)
    if folds is None:
        for_rows = -(-MIN_ROWS_TESTED * span // (horizon * len(rows)))
        wanted = max(default_folds(choices, len(rows), 1), min(for_rows, MAX_DEFAULT_FOLDS))
        folds = max(min(wanted, int(span - max(min_train, MIN_SHARE_TO_LEARN * span)) // horizon), 1)
    counts = np.arange(min(folds, (span - min_train) // horizon), 0, -1)
    origins = (steps[-1] - forecast.gap - horizon * counts).tolist()
    if choices.folds is None and (year := _steps_in_a_year(forecast.timeline)):
        earlier = min(int(steps[-1]) - year, origins[0] - horizon)
        is_untested = steps[-1] - year + horizon / 2 < origins[0]
        if is_untested and earlier + forecast.gap - steps[0] >= max(min_train, year / 2):
            origins.insert(0, earlier)
    return origins


def _steps_in_a_year(timeline: Timeline) -> int:
    """Return the steps in a year, or in 52 weeks if they are shorter than a month, or 0 for numbers."""
    step = timeline.step
    week = len(step.slots) or 7 * DAY / step.size
    return round(
        {"second": 52 * week, "business day": 260 / step.size, "month": 12 / step.size}.get(step.unit, 0)
    )


def rolling_origins(dataset: Dataset, rows: np.ndarray, forecast: Forecast) -> list[Split]:
    """Return the split of each of the forecast's origins. `rows` must be in time order."""
    edges = np.add.outer(forecast.origins, [0, forecast.gap, forecast.reach])
    ends = np.searchsorted(_steps_of(dataset, rows, forecast.timeline), edges, "right")
    return [Split(rows[:known], rows[first:last]) for known, first, last in ends if last > first]
