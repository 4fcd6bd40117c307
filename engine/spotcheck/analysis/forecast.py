"""A forecast's errors by step ahead, and its course beside what happened."""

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
    """A step's rows of all folds are scored together, by the run's metric where that is an error."""
    tested, by_row = data.model.once, data.rows.by_row
    metric = data.task.metric("mae") if data.metric.greater_is_better else data.metric
    baseline = SEASONAL if SEASONAL in by_row else LAST_VALUE
    ahead, steps = by_row["ahead"][tested.positions].astype(int), []
    width = -(-ahead.max() // MAX_STEPS_LISTED)
    bands = (ahead - 1) // width
    for band in np.unique(bands):
        own = tested.take(np.flatnonzero(bands == band))
        naive = Prediction(by_row[baseline][own.positions])
        steps.append(
            {
                "step": band * width + 1,
                "last_step": ahead[bands == band].max(),
                "rows": len(own.positions),
                "error": data.score(own, metric),
                "mase": data.score(own, data.task.metric("mase")),
                "baseline": data.plan.score([metric], data.rows, own.positions, naive).get(metric.name),
            }
        )
    return {"error_metric": metric.name, "baseline": baseline, "steps": steps}


def series_labels(cells: pd.DataFrame) -> pd.Series:
    """`cells` are the columns that name the series."""
    codes = series_codes(cells, list(cells.columns))
    firsts = cells.take(np.unique(codes, return_index=True)[1])
    labels = [
        ", ".join(map(str, row)) for row in zip(*(as_text(own) for _, own in firsts.items()), strict=True)
    ]
    return pd.Series(np.array(labels, object)[codes])


def course(data: PlotData) -> Numbers:
    """Of one series: the named one, or else the largest."""
    timeline, tested, rows = data.plan.timeline, data.model.once, data.rows
    assert timeline is not None and rows.resampling.time_index is not None
    cells, name, belongs = (
        data.read_columns([timeline.time, *timeline.series]),
        None,
        np.ones(len(rows.target), bool),
    )
    if timeline.series:
        labels = series_labels(cells[list(timeline.series)])
        sizes = pd.Series(np.abs(tested.y_true)).groupby(labels.to_numpy()[tested.positions]).sum()
        name = data.question.series or str(sizes.idxmax())
        if name not in sizes.index:
            raise unknown_name("series", name, sizes.index.tolist(), "the folds")
        belongs = (labels == name).to_numpy()
    own, order = tested.take(np.flatnonzero(belongs[tested.positions])), rows.resampling.time_index
    own = own.take(np.argsort(order[own.positions])[-MAX_POINTS:])
    earlier = rows.labelled[belongs[rows.labelled] & (order[rows.labelled] < order[own.positions[0]])]
    earlier = earlier[-max(int(SHARE_BEFORE * len(own.positions)), min(timeline.season, MAX_POINTS // 4)) :]
    drawn, blank = np.append(earlier, own.positions), [None] * len(earlier)
    times = cells[timeline.time].take(drawn)
    return {
        "series": name,
        "times": as_text(times).tolist(),
        "x": axis_positions(times) if times.dtype.kind in "fM" else order[drawn],
        "actual": rows.target[drawn],
        "forecast": [*blank, *own.prediction.values],
        "step": [*blank, *rows.by_row["ahead"][own.positions].astype(int)],
        "score": data.score(own),
    }
