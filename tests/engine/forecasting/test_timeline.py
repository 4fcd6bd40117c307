import numpy as np
import pandas as pd
import pytest

from spotcheck.errors import SpotcheckError
from tests.support.plans import found, planned
from tests.support.tables import shops


def series(times, **more):
    return pd.DataFrame({"when": times, "y": np.random.default_rng(0).normal(size=len(times)), **more})


def plan_of_shops(frame, **options):
    return planned(frame, target=("sales",), **options)


@pytest.mark.parametrize(
    ("step", "periods", "seasons", "words"),
    [
        ("D", 800, {"week": 7, "year": 365}, "steps of 1 day, with weekly and yearly seasons"),
        ("B", 100, {"week": 5}, "steps of 1 business day, with a weekly season"),
        ("h", 400, {"day": 24, "week": 168}, "steps of 1 hour, with daily and weekly seasons"),
        ("15min", 400, {"day": 96}, "steps of 15 minutes, with a daily season"),
        ("W", 200, {"year": 52}, "steps of 1 week, with a yearly season"),
        ("MS", 60, {"year": 12}, "steps of 1 month, with a yearly season"),
        ("ME", 60, {"year": 12}, "steps of 1 month, with a yearly season"),
        ("QS", 40, {"year": 4}, "steps of 1 quarter, with a yearly season"),
        ("YS", 40, {}, "steps of 1 year, with no season"),
    ],
)
def test_a_date_and_a_number_are_forecast_one_season_ahead(step, periods, seasons, words):
    times = pd.date_range("1980-01-01", periods=periods + 5, freq=step)
    plan, _ = planned(series(times[:periods]).drop(index=[7, 8, 20]), target=())
    assert plan.timeline.seasons == seasons and plan.horizon == next(iter(seasons.values()), 1)
    assert words in found(plan)["forecast"].headline
    assert plan.task_reason == "the table has only a date and a number"
    assert list(plan.timeline.step.times(np.arange(periods, periods + 5))) == list(times[periods:].to_numpy())


def test_a_horizon_of_zero_predicts_from_the_date_alone():
    plan, _ = planned(series(pd.date_range("2020-01-01", periods=90)), horizon=0)
    assert not plan.horizon and "--horizon 7" in found(plan)["regular-steps"].undo


def test_folds_are_rolling_origins_that_end_with_the_table_whatever_its_order():
    frame = shops().sample(frac=1, random_state=0, ignore_index=True)
    plan, rows = plan_of_shops(frame, horizon=5, folds=4)
    days = (frame.date - frame.date.min()).dt.days.to_numpy()
    assert plan.timeline.series == ("shop",) and plan.metric == "rmsse"
    assert plan.task_reason == "set by --horizon"
    for origin, split in zip([99, 104, 109, 114], rows.splits, strict=True):
        assert set(split.train) == set(np.flatnonzero(days <= origin))
        assert set(split.test) == set(np.flatnonzero((days > origin) & (days <= origin + 5)))


def test_only_columns_that_are_declared_or_follow_the_calendar_are_known_in_advance():
    plan, _ = plan_of_shops(shops(), horizon=7)
    assert plan.schema.named("lagged") == ("promo", "wind") and "weekend" in plan.schema.features
    assert not {"promo", "wind"} & set(plan.schema.features)
    plan, _ = plan_of_shops(shops(), horizon=7, known=("promo",))
    assert plan.schema.named("lagged") == ("wind",) and "promo" in plan.schema.features


def test_a_column_of_one_value_and_blanks_does_not_follow_the_calendar():
    frame = shops().assign(promo=lambda rows: rows.promo.map({1: "yes"}))
    assert "promo" in plan_of_shops(frame, horizon=7)[0].schema.named("lagged")


def test_an_hour_that_the_clocks_repeat_is_no_obstacle_and_any_other_repeat_is_named():
    local = pd.date_range("2023-10-20", periods=300, freq="h", tz="Europe/Berlin").tz_localize(None)
    assert local.has_duplicates and planned(series(local))[0].horizon == 24
    plan, _ = planned(series(local.insert(5, local[5])))
    assert not plan.horizon and "2023-10-20 05:00:00 twice" in found(plan)["repeated-times"].seen


def test_a_series_may_be_named_by_two_columns():
    frame = pd.concat([shops().assign(item=item) for item in ("tea", "jam")])
    assert plan_of_shops(frame, horizon=7)[0].series == 6


def test_a_column_of_years_serves_as_the_time():
    plan, _ = planned(series(np.arange(1980, 2020)).rename(columns={"when": "year"}), horizon=3)
    assert plan.timeline.time == "year" and plan.horizon == 3


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: pd.concat([f, f[3:4]]), {}, "date has 2024-01-04 twice for shop A"),
        (lambda f: pd.concat([f, f[3:4]]), {"series": ("shop",)}, "add --every"),
        (lambda f: f[f.date.dt.day.isin([1, 2, 5, 11, 19])], {}, "irregular steps.*add --every"),
        (lambda f: f, {"horizon": 70}, "Give a horizon of at most 59"),
        (lambda f: f.drop(columns="date"), {}, "--horizon needs --time"),
        (lambda f: f, {"known": ("sales",)}, "--known cannot name 'sales'"),
        (lambda f: f, {"known": ("promo",), "horizon": None}, "needs --horizon"),
        (lambda f: f, {"sample": 100}, "--sample has no meaning"),
        (lambda f: f, {"every": "fortnight"}, "fortnight"),
        (lambda f: f, {"every": "week", "horizon": None}, "--every is an option of a forecast"),
        (lambda f: f, {"holidays": "Narnia"}, "a country's ISO code"),
        (lambda f: f, {"metric": "bias"}, "cannot rank"),
        (lambda f: f, {"cv": "kfold"}, "no meaning beside --horizon"),
        (lambda f: f.assign(sales=f.weekend + "!"), {}, "without a horizon"),
    ],
)
def test_what_stands_in_the_way_of_a_forecast_is_named(change, options, message):
    with pytest.raises(SpotcheckError, match=message):
        plan_of_shops(change(shops()), **{"horizon": 7} | options)
