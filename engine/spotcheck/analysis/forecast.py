"""A forecast's errors by step ahead, and its predictions beside the actual series."""

import numpy as np
import pandas as pd

from spotcheck.analysis.effects import axis_positions
from spotcheck.analysis.plot_data import Numbers, PlotData
from spotcheck.catalog.recipe import LAST_VALUE, SEASONAL
from spotcheck.data.values import as_text
from spotcheck.errors import unknown_name
from spotcheck.runtime.features.history import series_codes
from spotcheck.tasks.metric import Prediction

MAX_STEPS_LISTED = 60  # a longer horizon is put in bands
MAX_POINTS = 400
SHARE_BEFORE = 0.25  # of the tested steps, for the past that is drawn before them


def by_step(data: PlotData) -> Numbers:
    """Score each step ahead on the pooled rows of all folds.

    The metric is the run's own if that is an error, and MAE otherwise.
    """
    tested, by_row = data.model.once, data.rows.by_row
    metric = data.task.metric("mae") if data.metric.greater_is_better else data.metric
    baseline = SEASONAL if SEASONAL in by_row else LAST_VALUE
    ahead, steps = by_row["ahead"][tested.positions].astype(int), []
    width = -(-ahead.max() // MAX_STEPS_LISTED)
    bands = (ahead - 1) // width
    for band in np.unique(bands):
        in_band = tested.take(np.flatnonzero(bands == band))
        naive = Prediction(by_row[baseline][in_band.positions])
        steps.append(
            {
                "step": band * width + 1,
                "last_step": ahead[bands == band].max(),
                "rows": len(in_band.positions),
                "error": data.score(in_band, metric),
                "mase": data.score(in_band, data.task.metric("mase")),
                "baseline": data.plan.score([metric], data.rows, in_band.positions, naive).get(metric.name),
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


def course(data: PlotData) -> Numbers:
    """Return the actual values and the forecasts of the requested series, or else of the largest."""
    timeline, tested, rows = data.plan.timeline, data.model.once, data.rows
    assert timeline is not None and rows.resampling.time_index is not None
    cells = data.read_columns([timeline.time, *timeline.series])
    name, in_series = None, np.ones(len(rows.target), bool)
    if timeline.series:
        labels = series_labels(cells[list(timeline.series)])
        sizes = pd.Series(np.abs(tested.y_true)).groupby(labels.to_numpy()[tested.positions]).sum()
        name = data.question.series or str(sizes.idxmax())
        if name not in sizes.index:
            raise unknown_name("series", name, sizes.index.tolist(), "the folds")
        in_series = (labels == name).to_numpy()
    backtest, order = tested.take(np.flatnonzero(in_series[tested.positions])), rows.resampling.time_index
    backtest = backtest.take(np.argsort(order[backtest.positions])[-MAX_POINTS:])
    earlier = rows.labelled[in_series[rows.labelled] & (order[rows.labelled] < order[backtest.positions[0]])]
    earlier = earlier[
        -max(int(SHARE_BEFORE * len(backtest.positions)), min(timeline.season, MAX_POINTS // 4)) :
    ]
    plotted, blank = np.append(earlier, backtest.positions), [None] * len(earlier)
    times = cells[timeline.time].take(plotted)
    return {
        "series": name,
        "times": as_text(times).tolist(),
        "x": axis_positions(times) if times.dtype.kind in "fM" else order[plotted],
        "actual": rows.target[plotted],
        "forecast": [*blank, *backtest.prediction.values],
        "step": [*blank, *rows.by_row["ahead"][backtest.positions].astype(int)],
        "score": data.score(backtest),
    }
