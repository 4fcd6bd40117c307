"""A forecast's errors by step ahead, its past predictions beside the actual series, and its next steps."""

import numpy as np
import pandas as pd

from spotcheck.analysis.effects import axis_positions
from spotcheck.analysis.plot_data import Numbers, PlotData
from spotcheck.catalog.recipe import LAST_VALUE, SEASONAL
from spotcheck.data.values import as_text
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.planning.timeline import times_of
from spotcheck.runtime.features.timeline import series_codes
from spotcheck.tasks.metric import Prediction

MAX_STEPS_LISTED = 60  # a longer horizon is put in bands
MAX_POINTS = 400
BAND_LEVEL = 0.9
HORIZONS_OF_HISTORY, SEASONS_OF_HISTORY, MIN_HISTORY = 3, 2, 24  # that are drawn before the next steps
SHARE_BEFORE = 0.25  # of the tested steps, for the past that is drawn before them


def by_step(data: PlotData) -> Numbers:
    """Score each step ahead on the pooled rows of all folds.

    The metric is the run's own if that is an error, and MAE otherwise.
    """
    tested, by_row = data.model.once, data.rows.by_row
    metric = data.task.metric("mae") if data.metric.greater_is_better else data.metric
    naive = (row.name for row in data.board.ranked if row.name in (SEASONAL, LAST_VALUE))
    baseline = next(naive, SEASONAL if SEASONAL in by_row else LAST_VALUE)  # the stronger
    ahead, steps = by_row["ahead"][tested.positions].astype(int), []
    width = -(-ahead.max() // MAX_STEPS_LISTED)
    bands = (ahead - 1) // width
    for band in np.unique(bands):
        in_band = tested.take(np.flatnonzero(bands == band))
        repeated = Prediction(by_row[baseline][in_band.positions])
        steps.append(
            {
                "step": band * width + 1,
                "last_step": ahead[bands == band].max(),
                "rows": len(in_band.positions),
                "error": data.score(in_band, metric),
                "mase": data.score(in_band, data.task.metric("mase")),
                "baseline": data.plan.score([metric], data.rows, in_band.positions, repeated).get(
                    metric.name
                ),
            }
        )
    return {"error_metric": metric.name, "baseline": baseline, "steps": steps}


def series_labels(cells: pd.DataFrame) -> pd.Series:
    """Return the label of each row's series, given the columns that identify the series."""
    codes = series_codes(cells, list(cells.columns))
    firsts = cells.take(np.unique(codes, return_index=True)[1])
    texts = [as_text(column) for _, column in firsts.items()]
    labels = [", ".join(map(str, row)) for row in zip(*texts, strict=True)]
    return pd.Series(np.array(labels, object)[codes])


def _chosen_series(data: PlotData, cells: pd.DataFrame, among: np.ndarray) -> tuple[str | None, np.ndarray]:
    """Return the label and a mask of the requested series, or else of the largest in the rows `among`."""
    assert data.plan.timeline is not None
    if not data.plan.timeline.series:
        return None, np.ones(len(cells), bool)
    labels = series_labels(cells[list(data.plan.timeline.series)])
    sizes = pd.Series(np.abs(data.rows.target[among])).groupby(labels.to_numpy()[among]).sum()
    name = data.question.series or str(sizes.idxmax())
    if name not in sizes.index:
        raise unknown_name("series", name, sizes.index.tolist(), "this forecast")
    return name, (labels == name).to_numpy()


def time_axis(times: pd.Series) -> Numbers:
    x = axis_positions(times) if times.dtype.kind in "fM" else np.arange(len(times))
    return {"times": as_text(times).tolist(), "x": x}


def future(data: PlotData) -> Numbers:
    """Return the recent values and the next steps of the requested series, or else of the largest."""
    timeline, rows, [target] = data.plan.timeline, data.rows, data.plan.targets
    assert timeline is not None
    cells, ahead = data.read_columns([timeline.time, *timeline.series]), data.next_steps(data.model.name)
    name, in_series = _chosen_series(data, cells, rows.labelled)
    if name is not None:
        ahead = ahead[series_labels(ahead[list(timeline.series)].astype("category")).to_numpy() == name]
    if ahead.empty:
        raise SpotcheckError(f"{name!r} has no forecast, since no row gives its known columns.")
    count = max(HORIZONS_OF_HISTORY * len(ahead), SEASONS_OF_HISTORY * timeline.season, MIN_HISTORY)
    past = rows.labelled[in_series[rows.labelled]][-min(count, MAX_POINTS) :]
    times = times_of(data.read_dataset([timeline.time]), timeline.time, timeline.clock)[past]
    coming = ahead[timeline.time].to_numpy(times.dtype)
    ends = {end: ahead.get(f"{end}({target})", pd.Series()).tolist() for end in ("low", "high")}
    numbers = {"series": name, "actual": rows.target[past], "forecast": ahead[target].tolist()}
    return numbers | ends | time_axis(pd.Series(np.append(times, coming)))


def course(data: PlotData) -> Numbers:
    """Return the actual values and the forecasts of the requested series, or else of the largest."""
    timeline, tested, rows = data.plan.timeline, data.model.once, data.rows
    assert timeline is not None and rows.resampling.time_index is not None
    cells = data.read_columns([timeline.time, *timeline.series])
    name, in_series = _chosen_series(data, cells, tested.positions)
    backtest, order = tested.take(np.flatnonzero(in_series[tested.positions])), rows.resampling.time_index
    backtest = backtest.take(np.argsort(order[backtest.positions])[-MAX_POINTS:])
    # A fold of a year earlier would squeeze the others into a corner.
    if (jumps := np.flatnonzero(np.diff(order[backtest.positions]) > 2 * data.plan.horizon)).size:
        backtest = backtest.take(
            np.arange(jumps[0] + 1 if backtest.splits[jumps[0]] == 0 else 0, len(backtest.splits))
        )
    earlier = rows.labelled[in_series[rows.labelled] & (order[rows.labelled] < order[backtest.positions[0]])]
    earlier = earlier[
        -max(int(SHARE_BEFORE * len(backtest.positions)), min(timeline.season, MAX_POINTS // 4)) :
    ]
    plotted, blank = np.append(earlier, backtest.positions), [None] * len(earlier)
    times = cells[timeline.time].take(plotted)
    return {
        "series": name,
        **time_axis(times),
        "actual": rows.target[plotted],
        "forecast": [*blank, *backtest.prediction.values],
        "step": [*blank, *rows.by_row["ahead"][backtest.positions].astype(int)],
        "score": data.score(backtest),
    }
