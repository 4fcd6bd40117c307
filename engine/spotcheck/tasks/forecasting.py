"""The task of forecasting the next steps of one or more series, and its scaled metric."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spotcheck.data.schema import Schema
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.targets import Anchors
from spotcheck.tasks.metric import Outcome
from spotcheck.tasks.regression import MAE, MASE_DESCRIPTION, Regression
from spotcheck.tasks.task import Wording

STEP_AHEAD, NAIVE_ERROR = "ahead", "naive error"  # in `Rows.by_row`, beside each baseline's own forecast


def _mase(outcome: Outcome) -> np.ndarray:
    """Return the mean absolute scaled error. A row whose series has never changed does not count."""
    if outcome.naive_errors is None:
        return np.full(len(outcome.weights), np.nan)
    scaled = np.abs(outcome.y_true - outcome.prediction.values) / outcome.naive_errors
    return outcome.mean(np.nan_to_num(scaled)) / outcome.mean(np.isfinite(scaled))


MASE = replace(MAE, name="mase", description=MASE_DESCRIPTION, compute=_mase, aliases=())


class Forecasting(Regression):
    """Regression from rolling origins, in which a model learns the difference from a simple forecast."""

    name = "forecasting"
    variant_of = extends = Regression.name
    planner = "spotcheck.planning.forecast.ForecastPlanner"
    delivery = "spotcheck.delivery.forecast.ForecastDelivery"
    metrics = (*Regression.metrics, MASE)
    further_metrics = tuple(metric for metric in Regression.further_metrics if metric.name != MASE.name)
    wording = Wording(
        question="How well can {targets} be forecast over {scope}?",
        expected_on="over {scope}",
        scope="",
        main_columns="Columns beyond trend and season",
        about_explanations=(
            " In a forecast, this is what the model adds to the series' level, trend and seasons."
        ),
    )
    has_constant_baseline = False
    minor_metrics = ("r2",)  # which says little over a few steps

    @property
    def title(self) -> str:
        return self.name

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return "rmse" if first == MASE.name else MASE.name

    def training_rows(self, rows: Rows, train: np.ndarray, schema: Schema) -> np.ndarray:
        assert rows.anchors and schema.forecast
        return train[rows.anchors.take(train).training_mask(schema.forecast.timeline.season)]

    def target_encoding(
        self, schema: Schema, targets: Sequence[str], rows: Rows, family: str = ""
    ) -> Anchors:
        assert rows.anchors
        return rows.anchors.fallback(rows.by_row[family]) if family in rows.by_row else rows.anchors
