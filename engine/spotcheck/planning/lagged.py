"""Adds a forecast's lags to the table, and their anchors to its rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import inputs_for
from spotcheck.data.reading.convert import refusing
from spotcheck.data.schema import Column, Input, Schema
from spotcheck.data.values import stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.features.history import Forecast, History, forecast_columns, training_rows, user_frame
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.targets import Anchors
from spotcheck.tasks.forecasting import NAIVE_ERROR, STEP_AHEAD


def with_lags(dataset: Dataset, schema: Schema, rows: Rows) -> tuple[Dataset, Schema, Rows]:
    """Adds the columns that are made from the past, and the anchors of every row."""
    forecast, size = schema.forecast, len(dataset.frame)
    assert forecast is not None
    frame = history_frame(dataset, forecast)
    with refusing():
        history = History(frame, forecast.timeline)

    steps, horizon = pd.Series(history.steps, frame.index).reindex(range(size)).to_numpy(), forecast.horizon
    last = int(steps[rows.splits[-1].test].max())
    origins = {
        last - horizon * ((last - int(steps[split.test].min())) // horizon + 1) for split in rows.splits
    }
    if rows.holdout:
        if steps[rows.holdout.test].min() <= last:
            raise SpotcheckError(
                f"A forecast is tested on later rows, and {dataset.test_name} has earlier ones. "
                "To predict without a forecast, use --horizon 0."
            )
        origins |= set(range(last, int(steps[rows.holdout.test].max()), horizon))
    forecast = forecast._replace(origins=sorted(origins))
    used, own_origins = training_rows(history, forecast)
    made, lags = forecast_columns(history, forecast, used, own_origins)

    def whole(values: np.ndarray, blank: float = np.nan) -> np.ndarray:
        column = np.full(size, blank, object if values.dtype == object else float)
        column[frame.index[used]] = values
        return column

    names = [_unused(name, dataset) for name in made]
    added = {name: _as_stored(whole(values)) for name, values in zip(names, made.values(), strict=True)}
    dataset = replace(
        dataset, frame=pd.concat([dataset.frame, pd.DataFrame(added)], axis=1), made=tuple(names)
    )
    columns = [_described(dataset.frame[name]) for name in names]
    # Nothing about the target's own lags may depend on its later values, as a rescaling would.
    own_lags = [Input(name, "number", name) for name in names[: len(lags.columns)]]
    inputs = (*schema.inputs, *own_lags, *inputs_for(dataset, columns[len(own_lags) :]))
    schema = replace(
        schema, columns=(*schema.columns, *columns), inputs=inputs, forecast=forecast._replace(made=names)
    )
    anchors = Anchors._make(map(whole, lags.anchors))._replace(history=whole(lags.anchors.history, 0))

    def with_history(split: Split) -> Split:
        return Split(split.train, split.test[anchors.history[split.test] > 0])

    rows = replace(
        rows,
        splits=tuple(split for split in map(with_history, rows.splits) if len(split.test)),
        holdout=rows.holdout and with_history(rows.holdout),
        anchors=anchors,
        by_row={name: whole(values) for name, values in lags.baselines.items()}
        | {
            STEP_AHEAD: whole(history.steps[used] - own_origins),
            NAIVE_ERROR: whole(
                history.naive_errors(frame[forecast.target].to_numpy(), history.series[used], own_origins)
            ),
        },
    )
    if not rows.splits or not anchors.history[rows.splits[0].train].any():
        raise SpotcheckError(
            f"No series has enough history for a horizon of {horizon:,}. Give a shorter one."
        )
    return dataset, schema, rows


def history_frame(dataset: Dataset, forecast: Forecast) -> pd.DataFrame:
    """The columns that a forecast reads, for the rows that have a time and meet any --where."""
    frame = user_frame(dataset.styled(forecast.types), forecast)
    is_dated = frame[forecast.timeline.time].notna()
    return frame[is_dated if dataset.kept is None else is_dated & dataset.kept]


def _unused(name: str, dataset: Dataset) -> str:
    return _unused(f"{name}_", dataset) if name in dataset.frame else name


def _as_stored(values: np.ndarray) -> np.ndarray | pd.Categorical:
    if values.dtype != object:
        return values
    return parse(Cells.of(pd.Series(values, dtype=object)), Style(na_is_label=True), "text")


def _described(cells: pd.Series) -> Column:
    stored, missing = stored_as(cells), int(cells.isna().sum())
    return Column(
        str(cells.name),
        "number" if stored == "number" else "category",
        "feature",
        missing,
        cells.nunique(),
        "",
        stored,
    )
