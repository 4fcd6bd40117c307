"""The lag features of a forecast, and the anchors of its rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import inputs_for
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.schema import Column, Input, Kind, Schema
from spotcheck.data.values import stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.planning.forecast_roles import with_effects
from spotcheck.resampling.resampling import Rows
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.features.history import Forecast, History, forecast_columns, training_rows, user_frame
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.targets import Anchors
from spotcheck.tasks.forecasting import NAIVE_ERRORS, STEP_AHEAD


def with_lags(dataset: Dataset, schema: Schema, rows: Rows) -> tuple[Dataset, Schema, Rows]:
    """Add the lag features to the dataset and the schema, and the anchors to the rows."""
    forecast, size = schema.forecast, len(dataset.frame)
    assert forecast is not None
    frame = history_frame(dataset, forecast)
    with reraise_unreadable():
        history = History(frame, forecast.timeline)

    steps, horizon = pd.Series(history.steps, frame.index).reindex(range(size)).to_numpy(), forecast.horizon
    last, origins = forecast.origins[-1] + forecast.reach, set(forecast.origins)
    if rows.holdout:
        if steps[rows.holdout.test].min() <= last:
            raise SpotcheckError(
                f"A forecast is tested on later rows, and {dataset.test_name} has earlier ones. "
                "To predict without a forecast, use --horizon 0."
            )
        test = rows.holdout.test[steps[rows.holdout.test] > last + forecast.gap]
        if not len(test):
            raise SpotcheckError(
                f"The test set is no longer than the gap of {forecast.gap:,}. Give a longer one."
            )
        rows = replace(rows, holdout=Split(rows.holdout.train, test))
        origins |= set(range(last, int(steps[test].max()) - forecast.gap, horizon))
    forecast = with_effects(forecast._replace(origins=sorted(origins)), frame)
    used, row_origins = training_rows(history, forecast)
    features, lags = forecast_columns(history, forecast, used, row_origins)

    def expand(values: np.ndarray, blank: float = np.nan) -> np.ndarray:
        column = np.full(size, blank, object if values.dtype == object else float)
        column[frame.index[used]] = values
        return column

    names = [_unique_name(name, dataset) for name in features]
    added = {name: _as_stored(expand(values)) for name, values in zip(names, features.values(), strict=True)}
    extended = pd.concat([dataset.frame, pd.DataFrame(added)], axis=1)
    dataset = replace(dataset, frame=extended, made=tuple(names))
    columns = [_describe_column(dataset.frame[name]) for name in names]
    # Nothing about the target's own lags may depend on its later values, as a rescaling would.
    target_lags = [Input(name, "number", name) for name in names[: len(lags.columns)]]
    inputs = (*schema.inputs, *target_lags, *inputs_for(dataset, columns[len(target_lags) :]))
    schema = replace(
        schema, columns=(*schema.columns, *columns), inputs=inputs, forecast=forecast._replace(made=names)
    )
    anchors = Anchors._make(map(expand, lags.anchors))._replace(history=expand(lags.anchors.history, 0))

    def with_history(split: Split) -> Split:
        return Split(split.train, split.test[anchors.history[split.test] > 0])

    by_row = lags.baselines | {STEP_AHEAD: history.steps[used] - row_origins}
    for power, name in enumerate(NAIVE_ERRORS, 1):
        by_row[name] = history.naive_errors(
            frame[forecast.target].to_numpy(), history.series[used], row_origins, power
        )
    rows = replace(
        rows,
        splits=tuple(split for split in map(with_history, rows.splits) if len(split.test)),
        holdout=rows.holdout and with_history(rows.holdout),
        anchors=anchors,
        by_row={name: expand(values) for name, values in by_row.items()},
    )
    if not rows.splits or not anchors.history[rows.splits[0].train].any():
        raise SpotcheckError(
            f"No series has enough history for a horizon of {horizon:,}. Give a shorter one."
        )
    return dataset, schema, rows


def history_frame(dataset: Dataset, forecast: Forecast) -> pd.DataFrame:
    """Return the columns that a forecast reads, for the rows that have a time and meet any --where."""
    frame = user_frame(dataset.styled(forecast.types), forecast)
    is_dated = frame[forecast.timeline.time].notna()
    return frame[is_dated if dataset.kept is None else is_dated & dataset.kept]


def _unique_name(name: str, dataset: Dataset) -> str:
    return _unique_name(f"{name}_", dataset) if name in dataset.frame else name


def _as_stored(values: np.ndarray) -> np.ndarray | pd.Categorical:
    if values.dtype != object:
        return values
    return parse(Cells.of(pd.Series(values, dtype=object)), Style(na_is_label=True), "text")


def _describe_column(cells: pd.Series) -> Column:
    stored, missing = stored_as(cells), int(cells.isna().sum())
    kind: Kind = "number" if stored == "number" else "category"
    return Column(str(cells.name), kind, "feature", missing, cells.nunique(), "", stored)
