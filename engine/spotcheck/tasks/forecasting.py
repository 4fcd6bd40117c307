"""The task of forecasting the next steps of one or more series, and its metrics."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from spotcheck.data.schema import Schema
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.targets import Anchors
from spotcheck.tasks.metric import UNBOUNDED, Outcome
from spotcheck.tasks.regression import MAE, RMSE, SCALED_ERRORS, Regression
from spotcheck.tasks.task import Wording

# These are in `Rows.by_row`, beside each baseline's own forecast.
STEP_AHEAD, NAIVE_ERRORS = "ahead", ("naive error", "naive squared error")


def _scaled_error(power: int, outcome: Outcome) -> np.ndarray:
    """Return MASE or, for a power of 2, RMSSE. A row whose series has never changed does not count."""
    errors = np.abs(outcome.y_true - outcome.prediction.values) ** power
    scaled = errors / outcome.by_row.get(NAIVE_ERRORS[power - 1], np.nan)
    return (outcome.mean(np.nan_to_num(scaled)) / outcome.mean(np.isfinite(scaled))) ** (1 / power)


def _wape(outcome: Outcome) -> np.ndarray:
    return MAE.compute(outcome) / outcome.mean(np.abs(outcome.y_true))


def _bias(outcome: Outcome) -> np.ndarray:
    return outcome.mean(outcome.prediction.values - outcome.y_true) / outcome.mean(np.abs(outcome.y_true))


MASE, RMSSE = (
    replace(
        plain,
        name=name,
        description=SCALED_ERRORS[name],
        aliases=(),
        compute=partial(_scaled_error, power),
        scaled_by=NAIVE_ERRORS[power - 1],
    )
    for plain, name, power in ((MAE, "mase", 1), (RMSE, "rmsse", 2))
)
WAPE = replace(
    MAE,
    name="wape",
    description="The sum of absolute errors, as a share of the target's",
    compute=_wape,
    aliases=(),
)
BIAS = replace(
    WAPE,
    name="bias",
    description="The share by which the forecasts' sum is too high",
    compute=_bias,
    bounds=UNBOUNDED,
    row_loss=None,
    is_signed=True,
)


class Forecasting(Regression):
    """Regression from rolling origins, in which a model learns the difference from a simple forecast."""

    name = "forecasting"
    variant_of = extends = Regression.name
    planner = "spotcheck.planning.forecast.ForecastPlanner"
    delivery = "spotcheck.delivery.forecast.ForecastDelivery"
    metrics = (*Regression.metrics, RMSSE, MASE, WAPE, BIAS)
    further_metrics = tuple(
        metric for metric in Regression.further_metrics if metric.name not in SCALED_ERRORS
    )
    wording = Wording(
        question="How well can {targets} be forecast over {scope}?",
        expected_on="over {scope}",
        scope="",
        main_columns="Next steps",
        about_explanations=(
            " In a forecast, this is only what the model adds to a simple forecast, which already has the "
            "level, trend and seasons, and most of the effect of any known column."
        ),
    )
    has_constant_baseline = False
    combination = "vote"  # a few origins cannot tell good models apart
    uses_best_baseline = expects_one_fold = True
    report_fits = ("future",)
    minor_metrics = ("r2",)  # which says little over a few steps

    @property
    def title(self) -> str:
        return self.name

    def second_metric(self, first: str, imbalanced: bool) -> str:
        return RMSSE.name if first == WAPE.name else WAPE.name

    def training_rows(self, rows: Rows, train: np.ndarray, schema: Schema) -> np.ndarray:
        assert rows.anchors and schema.forecast
        return train[rows.anchors.take(train).training_mask(schema.forecast.timeline.season)]

    def target_encoding(
        self, schema: Schema, targets: Sequence[str], rows: Rows, family: str = ""
    ) -> Anchors:
        assert rows.anchors
        return rows.anchors.fallback(rows.by_row[family]) if family in rows.by_row else rows.anchors
