"""The folds of a forecast, and the history that they need."""

import numpy as np

from spotcheck.data.dataset import Dataset
from spotcheck.errors import SpotcheckError
from spotcheck.planning.timeline import describe_steps, times_of
from spotcheck.resampling.schemes import SplitChoices, default_folds
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.features.history import Forecast, Timeline
from spotcheck.runtime.words import listed

MIN_STEPS_TO_LEARN, MIN_SHARE_TO_LEARN = 8, 0.4  # before the first origin; the share is for the default folds
MIN_ROWS_TESTED, MAX_DEFAULT_FOLDS = 150, 20  # folds are added, up to the maximum, to test so many rows


def _min_train_steps(horizon: int, season: int) -> int:
    return max(MIN_STEPS_TO_LEARN, season + min(horizon, season), horizon + 1)


def _steps_of(dataset: Dataset, rows: np.ndarray, timeline: Timeline) -> np.ndarray:
    return timeline.step.numbers(times_of(dataset, timeline.time, timeline.clock)[rows]).astype(int)


def check_history(dataset: Dataset, rows: np.ndarray, forecast: Forecast) -> None:
    """Raise SpotcheckError if the rows span too few steps for the horizon."""
    horizon, timeline = forecast.horizon, forecast.timeline
    span = int(np.ptp(_steps_of(dataset, rows, timeline))) + 1 if len(rows) else 0
    min_train = _min_train_steps(horizon, timeline.season)
    if span < (total := min_train + horizon):
        most = max((n for n in range(1, span) if span >= n + _min_train_steps(n, timeline.season)), default=0)
        advice = f"Give a horizon of at most {most:,}, or more history." if most else "Give more history."
        if timeline.series:
            advice += f" Each value of {listed(timeline.series)} counts as a series."
        raise SpotcheckError(
            f"{describe_steps(timeline.step, span)} are too little history for a horizon of {horizon:,}. It "
            f"takes {total:,} steps: {min_train:,} to learn from, and {horizon:,} to test on. {advice}"
        )


def rolling_origins(
    dataset: Dataset, rows: np.ndarray, forecast: Forecast, choices: SplitChoices
) -> list[Split]:
    """Return the splits of a forecast, the last of which ends with the table.

    `rows` must be in time order.
    """
    horizon, steps, folds = forecast.horizon, _steps_of(dataset, rows, forecast.timeline), choices.folds
    span, min_train = int(np.ptp(steps)) + 1, _min_train_steps(horizon, forecast.timeline.season)
    if folds is None:
        for_rows = -(-MIN_ROWS_TESTED * span // (horizon * len(rows)))
        wanted = max(default_folds(choices, len(rows), 1), min(for_rows, MAX_DEFAULT_FOLDS))
        folds = max(min(wanted, int(span - max(min_train, MIN_SHARE_TO_LEARN * span)) // horizon), 1)
    origins = steps[-1] - horizon * np.arange(min(folds, (span - min_train) // horizon), 0, -1)
    ends = np.searchsorted(steps, [origins, origins + horizon], "right")
    return [Split(rows[:first], rows[first:last]) for first, last in ends.T if last > first]
