import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spotcheck
from tests.support.commands import command, command_json, refusal, run_script, succeeds
from tests.support.runs import finished_run
from tests.support.tables import shops

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]

WHOLE = shops(200)
END = pd.Timestamp("2024-05-31")
PAST, NEXT_WEEK = WHOLE[WHOLE.date <= END], WHOLE[(WHOLE.date - END).dt.days.between(1, 7)]


def forecasting(frame=PAST, **options):
    frame.to_csv("past.csv", index=False)
    finished_run("past.csv", **{"target": "sales", "models": "ridge-1.0", "horizon": 7, "folds": 4} | options)
    return spotcheck.open_run()


def written(*words):
    succeeds("predict", *words, "--out", "out.csv", "--overwrite")
    return pd.read_csv("out.csv", parse_dates=["date"])


def test_predict_writes_the_next_steps_of_each_series_and_every_export_gives_the_same():
    forecasting()
    forecast = written("last")
    assert list(forecast) == ["shop", "date", "sales"]
    assert forecast[["shop", "date"]].values.tolist() == NEXT_WEEK[["shop", "date"]].values.tolist()
    assert forecast.sales.tolist() == approx(NEXT_WEEK.sales.tolist(), rel=0.25)
    for name in ("m.skops", "m.joblib", "m.py"):
        succeeds("export", "last", "--out", name)
    run_script("m.py", "script.csv")
    for other in (written("m.skops"), joblib.load("m.joblib").predict(), pd.read_csv("script.csv")):
        assert other.sales.tolist() == approx(forecast.sales.tolist())


def test_a_final_forecast_is_made_as_a_folds_is():
    longer, final = forecasting(pd.concat([PAST, NEXT_WEEK])), forecasting()
    # The rows that the model learns from have other origins in the two runs.
    for name, tolerance in {"seasonal": 1e-9, "last-value": 1e-9, "ridge-1.0": 0.02}.items():
        of_fold = longer.out_of_fold(name).query("split == 3").predicted.tolist()
        assert final.predict(name=name).sales.tolist() == approx(of_fold, rel=tolerance)


def test_columns_that_are_known_in_advance_are_asked_for_and_used():
    run = forecasting(known="promo")
    assert "lacks it for 2024-06-01 for shop A" in refusal("predict", "last", "--out", "out.csv")
    NEXT_WEEK[["date", "shop", "promo"]][::-1].to_csv("plan.csv", index=False)
    assert written("last", "plan.csv").sales.tolist() == approx(NEXT_WEEK.sales.tolist(), rel=0.1)
    with_and_without = (
        run.predict(NEXT_WEEK[["date", "shop"]].assign(promo=promo)).sales for promo in (1, 0)
    )
    assert np.divide(*with_and_without).between(1.1, 1.3).all()


def test_a_series_with_no_plan_is_left_out_and_a_flag_may_be_blank_throughout():
    run = forecasting(PAST.assign(promo=PAST.promo.map({1: "yes"})), known="promo")
    plan = NEXT_WEEK.loc[NEXT_WEEK.shop != "B", ["date", "shop"]].assign(promo=None)
    with pytest.warns(UserWarning, match="leaves out 'B'"):
        assert run.predict(plan).shop.value_counts().to_dict() == {"A": 7, "C": 7}


def test_rows_without_a_target_at_the_end_of_the_table_hold_the_known_columns():
    blank = NEXT_WEEK.assign(sales=np.nan, wind=np.nan)
    forecast = forecasting(pd.concat([PAST, blank]), known="promo").predict()
    assert forecast.sales.tolist() == approx(forecasting(known="promo").predict(blank).sales.tolist())


def test_newer_history_moves_the_origin_and_may_overlap_or_bring_a_new_series():
    run, newer = forecasting(), WHOLE[WHOLE.date > END]
    forecast = run.predict(newer)
    assert forecast.date.min() == WHOLE.date.max() + pd.Timedelta(days=1)
    pd.testing.assert_frame_equal(run.predict(WHOLE), forecast)
    doubled = WHOLE[WHOLE.shop == "A"].assign(shop="new", sales=lambda rows: 2 * rows.sales)
    by_shop = run.predict(pd.concat([newer, doubled])).groupby("shop").sales.sum()
    assert by_shop["new"] == approx(2 * by_shop["A"], rel=0.05)
    pd.concat([newer, newer[:1]]).to_csv("twice.csv", index=False)
    assert "2024-06-01 twice for shop A" in refusal("predict", "last", "twice.csv", "--out", "out.csv")


def test_intervals_widen_with_the_step_and_cover_series_of_all_sizes():
    random, sizes = np.random.default_rng(0), np.repeat([1.0, 100.0], 40)
    walks = sizes[:, None] * (100 + random.normal(size=(80, 66)).cumsum(axis=1))
    frame = pd.DataFrame({"t": np.tile(range(66), 80), "s": np.repeat([f"s{n}" for n in range(80)], 66)})
    frame["y"] = walks.ravel()
    run = spotcheck.compare(frame[frame.t < 60], "y", time="t", horizon=6, models="ridge-1.0", folds=4)
    forecast, y_true = run.predict(interval=0.9), walks[:, 60:].ravel()
    is_covered = (forecast["low(y)"] <= y_true) & (y_true <= forecast["high(y)"])
    assert is_covered.mean() == approx(0.9, abs=0.05)
    assert [is_covered[:240].mean(), is_covered[240:].mean()] == approx([0.9, 0.9], abs=0.1)  # 40 walks each
    widths = (forecast["high(y)"] - forecast["low(y)"]).groupby(forecast.t).mean()
    assert widths[65] / widths[60] == approx(np.sqrt(6), rel=0.25)


def test_one_spike_counts_as_a_gap():
    run, newer = forecasting(), NEXT_WEEK.copy()
    newer.loc[newer.date == "2024-06-05", "sales"] *= 50
    without = run.predict(newer.assign(sales=newer.sales.mask(newer.date == "2024-06-05")))
    assert run.predict(newer).sales.tolist() == approx(without.sales.tolist())


def test_a_known_cause_may_have_an_effect_far_beyond_the_noise():
    promo = 1 * (np.arange(307) % 37 == 7)
    sales = np.random.default_rng(0).normal(100, 2, 307) + 200 * promo
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=307), "promo": promo, "sales": sales})
    forecast = forecasting(frame[:300], known="promo").predict(frame[300:].drop(columns="sales"))
    assert forecast.sales.tolist() == approx(100 + 200 * promo[300:], rel=0.05)


def test_a_column_that_follows_the_month_is_filled_in_from_beyond_the_window():
    times = pd.date_range("2022-01-01", "2023-12-31 23:00", freq="12h")
    frame = pd.DataFrame({"date": times, "tariff": np.where(times.month < 4, "high", "low")})
    run = forecasting(frame.assign(sales=np.random.default_rng(0).normal(size=len(times))), folds=2)
    assert set(run.model().next_steps(None)[0].rows.tariff) == {"high"}


def test_days_on_which_a_shop_is_always_closed_are_left_out():
    forecasting(PAST[(PAST.shop != "A") | (PAST.date.dt.day_of_week < 6)])
    assert written("last").shop.value_counts().to_dict() == {"A": 6, "B": 7, "C": 7}


def test_newer_rows_are_filtered_and_weighted_as_the_runs_were_and_a_gap_is_named():
    whole = WHOLE.assign(weight=np.where(WHOLE.shop == "A", 1000, 1))
    run = forecasting(whole[whole.date <= END], where="shop <> 'C'", weight="weight", metric="mae")
    assert set(run.predict(whole).shop) == {"A", "B"}
    assert run.evaluate(whole).score < 0.1 * run.evaluate(WHOLE).score
    assert "lacks 'weight'" in run.evaluate(WHOLE).as_json["warnings"][0]
    with pytest.raises(spotcheck.SpotcheckError, match="negative weight"):
        run.evaluate(whole.assign(weight=-whole.weight))
    with pytest.raises(spotcheck.SpotcheckError, match="0 in every row"):
        run.evaluate(whole.assign(weight=np.where(whole.date > END, 0, whole.weight)))
    with pytest.warns(UserWarning, match="no row between 2024-05-31 and 2024-07-01"):
        run.predict(whole[whole.date >= "2024-07-01"])


def test_reasons_add_up_to_each_forecast():
    forecast = forecasting().predict(reasons=50)
    total = forecast["base value"] + forecast.filter(like="effect(").sum(axis=1)
    assert total.tolist() == approx(forecast.sales.tolist())
    assert "has no forecast" in refusal("inspect", "last", "--plot", "reasons", "--row", 1)


def test_later_rows_are_evaluated_a_horizon_at_a_time():
    forecasting(folds=8)
    later = WHOLE[WHOLE.date > END]
    later.to_csv("later.csv", index=False)
    assert command_json("evaluate", "last", "later.csv")["as_expected"]
    erratic = later.sales * np.random.default_rng(0).uniform(0.3, 2, len(later))
    later.assign(sales=erratic).to_csv("erratic.csv", index=False)
    assert command("evaluate", "last", "erratic.csv").returncode == 1


@pytest.mark.parametrize("start", ["2024-03-12", "2024-03-20", "2023-10-20"])
def test_a_daily_peak_keeps_to_the_local_clock_when_that_changes(start):
    times = pd.date_range(start, periods=456, freq="h", tz="Europe/Berlin")
    load = np.random.default_rng(0).normal(10, 1, 456) + 100 * (times.hour == 8)
    pd.DataFrame({"date": times, "load": load}).to_csv("load.csv", index=False)
    finished_run("load.csv", models="theta", folds=2)
    forecast = written("last").set_index("date").load
    assert forecast.index[0] == times[-1].tz_localize(None) + pd.Timedelta(hours=1)
    assert (forecast.idxmax().hour, forecast.max()) == (8, approx(110, rel=0.1))


def test_later_rows_that_the_filter_cannot_decide_are_not_scored():
    whole = WHOLE.assign(is_open=np.where((WHOLE.shop == "C") & (WHOLE.date > END), np.nan, 1))
    run = forecasting(whole[whole.date <= END], where="is_open = 1")
    assert run.evaluate(whole).scored_rows == ((whole.date > END) & (whole.shop != "C")).sum()


def test_only_rows_to_come_may_lack_a_target_without_a_warning():
    planned = pd.concat([PAST, NEXT_WEEK.assign(sales=np.nan)])
    assert "missing-target" not in [finding.code for finding in forecasting(planned).findings]
    planned.iloc[50, planned.columns.get_loc("sales")] = np.nan
    assert "missing-target" in [finding.code for finding in forecasting(planned).findings]


def test_a_large_time_is_named_in_full():
    times = [*range(1_000_000, 1_000_060), 1_000_031]
    pd.DataFrame({"t": times, "y": np.sin(times)}).to_csv("t.csv", index=False)
    assert "1000031" in refusal("run", "t.csv", "--target", "y", "--time", "t", "--horizon", 3)


def test_a_lagged_column_of_ticks_tells_a_tick_from_a_blank():
    random = np.random.default_rng(0)
    is_ticked = random.random(200) < 0.3
    frame = pd.DataFrame(
        {
            "date": pd.date_range("2024-01-01", periods=200),
            "advert": np.where(is_ticked, "yes", None),
            "sales": 100 + 50 * np.roll(is_ticked, 1) + random.normal(size=200),
        }
    )
    board = forecasting(frame, horizon=1, folds=20, metric="mae").board
    assert board.loc["ridge-1.0", "mean"] < 0.5 * board.loc["baseline", "mean"]
    with pytest.warns(UserWarning, match="newer rows lack 'advert'"):
        spotcheck.open_run().predict(pd.DataFrame({"date": [pd.Timestamp("2024-07-19")], "sales": [100]}))
