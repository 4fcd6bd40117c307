"""The statistical forecasting methods, each of which sees one series at a time.

Their forecasts are computed once for a plan, beside the lags. So each family only reads its own input.
"""

from functools import partial

from spotcheck.catalog.family import Family
from spotcheck.catalog.growth import passes
from spotcheck.catalog.library import ESTIMATORS

forecaster = partial(
    Family,
    group="Forecasting methods",
    estimators={"regressor": f"{ESTIMATORS}.naive.GivenForecast"},
    cost=passes(0, 5e-8, start=0.0005),
    view="none",
    scale_free=True,
    tasks=("forecasting",),
)

FAMILIES = (
    forecaster(
        "ets",
        "Exponential smoothing",
        description="Follows each series' level, trend and seasons",
        prior=1.0,
        reads="ets forecast",
    ),
    forecaster(
        "theta",
        "Theta",
        description="A smoothed level, half of the trend, and the seasons",
        prior=1.0,
        reads="theta forecast",
    ),
    forecaster(
        "croston",
        "Croston (TSB)",
        description="For intermittent demand, which is often 0",
        reads="croston forecast",
    ),
)
