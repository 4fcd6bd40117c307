"""A table in a raw form gives the forecast of the same table once it is prepared."""

import runpy
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spotcheck
from tests.support.commands import succeeds
from tests.support.runs import finished_run

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]
QUICK = {"horizon": 3, "models": "ets", "folds": 2}


def order_lines(days=210, rows=1500, seed=0):
    random = np.random.default_rng(seed)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        np.sort(random.integers(days * 1440, size=rows)), "min"
    )
    columns = {"shop": random.choice(["a", "b"], rows), "qty": random.integers(1, 9, rows)}
    return pd.DataFrame({"time": times, **columns, "price": random.integers(1, 5, rows) * 2.5})


def summed(log, column, how="sum"):
    weeks = log.time.dt.to_period("W").dt.start_time
    return log.groupby([weeks, "shop"])[column].agg(how).reset_index()


def forecast(frame, target=None, **options):
    run = spotcheck.compare(frame, target, **QUICK | options)
    return run.predict(name="ets"), {finding.code: finding for finding in run.findings}


def values(frame):
    return frame.sort_values(list(frame.columns[:-1])).iloc[:, -1].tolist()


@pytest.mark.parametrize("how", ["sum", "mean", "count"])
def test_a_log_is_combined_as_pandas_would(how):
    log = order_lines()
    from_log, findings = forecast(log, "qty", every="week", combine=how, series="shop")
    assert values(from_log) == approx(values(forecast(summed(log, "qty", how), "qty")[0]))
    assert from_log.time.min() == pd.Timestamp("2024-07-29") and "summed-log" in findings


def test_order_lines_are_summed_by_day_unasked_and_temperatures_are_not():
    log = order_lines().assign(time=lambda rows: rows.time.dt.normalize())[["time", "qty"]]
    log["line"] = log.groupby("time").cumcount() + 1
    daily = log.set_index("time").qty.resample("D").sum().reset_index()
    assert values(forecast(log, "qty")[0]) == approx(values(forecast(daily, "qty")[0]))
    with pytest.raises(spotcheck.SpotcheckError, match="every"):
        forecast(log.assign(warmth=log.pop("qty") + 0.5), "warmth")


def test_an_incomplete_last_week_of_a_log_is_left_out():
    log = order_lines(days=213)
    from_log, findings = forecast(log, "qty", every="week", series="shop")
    whole_weeks = summed(log[log.time < "2024-07-29"], "qty")
    assert values(from_log) == approx(values(forecast(whole_weeks, "qty")[0]))
    assert "2024-07-29" in findings["incomplete-period"].seen


def test_a_log_is_filtered_and_derived_before_it_is_summed_in_every_export_and_in_a_run_like_it(monkeypatch):
    log = order_lines(days=238)
    log[log.time < "2024-07-29"].to_csv("log.csv", index=False)
    log[log.time >= "2024-07-29"].to_csv("newer.csv", index=False)
    options = {"derive": ("amount=qty*price",), "where": "price>3", "every": "week", "series": "shop"}
    finished_run("log.csv", target="amount", **QUICK, **options)
    by_hand = summed(log[log.price > 3].assign(amount=log.qty * log.price), "amount")
    expected = approx(values(forecast(by_hand, "amount")[0]))
    succeeds("run", "--like", "log-1", "--folds", 3, "--name", "like")
    for suffix in ("skops", "joblib", "py"):
        succeeds("export", "log-1", "--models", "ets", "--out", f"m.{suffix}")
    for source in (["like", "--models", "ets"], ["m.skops"]):
        succeeds("predict", source[0], "newer.csv", *source[1:], "--out", "out.csv", "--overwrite")
        assert values(pd.read_csv("out.csv")) == expected
    assert values(joblib.load("m.joblib").predict(pd.read_csv("newer.csv"))) == expected
    monkeypatch.setattr(sys, "argv", ["m.py", "newer.csv", "script.csv"])
    runpy.run_path("m.py", run_name="__main__")
    assert values(pd.read_csv("script.csv")) == expected


@pytest.mark.parametrize(("parts", "share"), [(6, 0.7), (6, 0.2), (1, 0.3)])
def test_absent_rows_of_a_count_are_zeros_up_to_the_end_of_the_table(parts, share):
    random, weeks = np.random.default_rng(0), pd.date_range("2022-01-03", periods=100, freq="7D")
    qty = (random.random((parts, 100)) < share) * random.integers(4, 9, (parts, 100))
    qty[:, 0] = qty[0, [89, 99]] = 5
    whole = pd.concat(pd.DataFrame({"part": f"p{at}", "week": weeks, "qty": y}) for at, y in enumerate(qty))
    sold = whole[whole.qty > 0]
    from_sold, findings = forecast(sold, "qty")
    assert values(from_sold) == approx(values(forecast(whole, "qty")[0]))
    assert findings["absent-rows"].headline == f"{np.sum(qty == 0)} absent rows count as 0"
    earlier = spotcheck.compare(sold[sold.week < weeks[90]], "qty", **QUICK)
    with_zeros = earlier.predict(whole[whole.week >= weeks[90]], "ets")
    assert values(earlier.predict(sold[sold.week >= weeks[90]], "ets")) == approx(values(with_zeros))


def test_a_few_lost_rows_of_a_large_count_and_closed_sundays_are_no_zeros():
    days = pd.date_range("2024-01-01", periods=140)
    frame = pd.DataFrame({"day": days, "qty": np.random.default_rng(0).poisson(500, 140)})
    frame = frame[days.day_of_week < 6].drop(index=[30, 135])
    y_pred, findings = forecast(frame, "qty", horizon=7)
    assert y_pred.qty.tolist() == approx([500] * 6, rel=0.06)
    assert findings["absent-rows"].headline == "2 absent rows count as unknown"
    assert forecast(frame, "qty", absent="zero")[1]["absent-rows"].headline == "2 absent rows count as 0"


def test_a_horizon_in_hours_counts_the_opening_hours():
    hours = pd.date_range("2024-01-08", "2024-03-05 23:00", freq="h")
    hours = hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17)]
    calls = np.random.default_rng(0).poisson(10 * hours.hour)
    y_pred = forecast(pd.DataFrame({"time": hours, "calls": calls})[:-16], "calls", horizon=16)[0]
    assert y_pred.time.tolist() == hours[-16:].tolist()
    assert y_pred.calls.tolist() == approx(10 * hours.hour[-16:], rel=0.1)


def iso(times, layout):
    return [layout.format(*time.isocalendar()) for time in times]


@pytest.mark.parametrize(
    ("step", "columns", "time"),
    [
        ("MS", lambda t: {"Year": t.year, "Month": t.month}, None),
        ("MS", lambda t: {"a": t.year, "b": t.month_name()}, "a,b"),
        ("MS", lambda t: {"period": 100 * t.year + t.month}, None),
        ("QS", lambda t: {"year": t.year, "quarter": [f"Q{n}" for n in t.quarter]}, None),
        ("D", lambda t: {"year": t.year, "month": t.month, "day": t.day}, None),
        ("W-MON", lambda t: {"yearweek": [int(word) for word in iso(t, "{}{:02}")]}, "yearweek"),
        ("W-MON", lambda t: {"when": iso(t, "{} W{:02}")}, None),
        (
            "W-MON",
            lambda t: {"year": t.isocalendar().year.to_numpy(), "week": t.isocalendar().week.to_numpy()},
            None,
        ),
    ],
)
def test_a_time_in_parts_is_read_as_dates_in_training_and_in_newer_rows(step, columns, time):
    times = pd.date_range("2020-01-01", periods=83, freq=step)
    frame = pd.DataFrame(columns(times) | {"y": np.random.default_rng(0).normal(50, 1, 83)})
    run = spotcheck.compare(frame[:78], "y", time=time, **QUICK)
    assert run.predict(frame[78:80]).date.tolist() == times[80:].tolist()


@pytest.mark.parametrize("layout", ["%Y-%m", "%b %Y", "%d/%m/%Y", "%m/%d/%Y"])
def test_a_column_for_each_month_is_read_as_times_in_training_and_in_newer_rows(layout):
    months, skus = pd.date_range("2021-01-01", periods=38, freq="MS"), ["001", "002", "003"]
    cells = np.random.default_rng(0).normal(100, 9, (3, 38)).round(1)
    wide = pd.DataFrame(cells, pd.Index(skus, name="sku"), months.strftime(layout))
    wide.iloc[:, :36].to_csv("wide.csv")
    wide.iloc[:, 36:].to_csv("newer.csv")
    long = pd.DataFrame(
        {"sku": np.repeat(["a", "b", "c"], 38), "month": np.tile(months, 3), "y": cells.ravel()}
    )
    finished_run("wide.csv", **QUICK)
    succeeds("predict", "last", "newer.csv", "--models", "ets", "--out", "out.csv")
    written = pd.read_csv("out.csv", dtype={"sku": str})
    assert list(written) == ["sku", "period", "value"] and written.sku.unique().tolist() == skus
    assert values(written) == approx(values(forecast(long, "y")[0]))


def test_a_known_column_does_not_give_the_added_zeros_away():
    random, weeks = np.random.default_rng(0), pd.date_range("2022-01-03", periods=150, freq="7D")
    frame = pd.DataFrame({"week": np.tile(weeks, 4), "part": np.repeat(list("abcd"), 150)})
    frame = frame.assign(price=random.normal(9, 1, 600), qty=random.poisson(0.7, 600)).query("qty > 0")
    run = finished_run(frame, target="qty", known="price", **QUICK | {"models": "ridge-10.0", "folds": 8})
    scores = {row.name: row.mean for row in run.leaderboard().rows}
    assert scores["ridge-10.0"] > 0.9 * scores["baseline"]


@pytest.mark.parametrize(
    ("newer", "warning"),
    [
        ("time >= '2024-07-29' and shop == 'a'", "ended before the others"),
        ("time >= '2024-08-12'", "no row between"),
        ("time >= '2024-07-29' and time < '2024-07-30'", "is incomplete"),
    ],
)
def test_a_part_of_a_newer_log_is_not_taken_for_a_fall_in_demand(newer, warning):
    log = order_lines(days=238, rows=6000).assign(time=lambda rows: rows.time.dt.normalize())
    run = spotcheck.compare(log[log.time < "2024-07-29"], "qty", every="week", series="shop", **QUICK)
    with pytest.warns(UserWarning, match=warning):
        y_pred = run.predict(log.query(newer), "ets")
    assert y_pred.qty.tolist() == approx([summed(log, "qty").qty.mean()] * 6, rel=0.15)


def test_periods_that_are_no_calendar_months_are_not_read_as_such():
    count, y = np.arange(72), np.random.default_rng(0).poisson(100, 72)
    quarters = pd.DataFrame({"period": 200001 + 100 * (count // 4) + count % 4, "qty": y})
    assert forecast(quarters, "qty")[0].date.dt.month.tolist() == [1, 4, 7]
    for year, period, message in [
        (count // 13, count % 13 + 1, "13 periods a year"),
        (count // 12, (count + 3) % 12 + 1, "fiscal year"),
    ]:
        with pytest.raises(spotcheck.SpotcheckError, match=message):
            forecast(pd.DataFrame({"year": 2015 + year, "month": period, "qty": y}), "qty")


def test_the_totals_of_a_wide_table_are_neither_periods_nor_features():
    months = pd.date_range("2021-01-01", periods=36, freq="MS").strftime("%Y-%m")
    wide = pd.DataFrame(np.random.default_rng(0).poisson(100, (3, 36)), columns=months).assign(
        sku=list("abc")
    )
    totals = {year: wide.filter(like=year).sum(axis=1) for year in ("2021", "2022", "2023")}
    with_totals = wide.assign(**totals, Total=sum(totals.values()))
    assert values(forecast(with_totals, models="ets,lr")[0]) == approx(values(forecast(wide)[0]))
    assert "Total" not in forecast(with_totals)[1]["forecast"].done
