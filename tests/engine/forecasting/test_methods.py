"""The statistical methods, known columns, their combination, and the coming steps."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spotcheck
from spotcheck.runtime.features import smoothing
from tests.support.commands import command_json, refusal, succeeds
from tests.support.runs import finished_run, splits_of
from tests.support.tables import shops

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]


def weekly(y, **columns):
    return pd.DataFrame({"week": pd.date_range("2022-01-03", periods=len(y), freq="7D"), "y": y, **columns})


def test_holts_method_matches_its_recursion_written_out(monkeypatch):
    monkeypatch.setattr(smoothing, "LEVEL_RATES", (0.3,))
    monkeypatch.setattr(smoothing, "TRENDS", ((0.2, 0.9),))
    y = np.random.default_rng(0).normal(0.5, 2, 40).cumsum() - 5
    trend, level = np.polyfit(np.arange(1, 21), y[:20], 1)
    for value in y:
        error = value - level - 0.9 * trend
        level, trend = level + 0.9 * trend + 0.3 * error, 0.9 * trend + 0.06 * error
    with np.errstate(all="ignore"):
        y_pred = smoothing.ets(np.append([np.nan] * 5, y)[None], np.zeros(3, int), np.arange(1, 4))
    assert y_pred == approx(level + trend * np.cumsum(0.9 ** np.arange(1, 4)))


def test_tsb_matches_its_recursion_written_out(monkeypatch):
    monkeypatch.setattr(smoothing, "DEMAND_RATES", np.array([0.1]))
    y = np.array([0, 4, 0, 0, 7, 0, 1, 0, 0, 0.0])
    probability, size = 0.3, 4.0
    for value in y:
        probability += 0.1 * ((value > 0) - probability)
        size += 0.1 * (value - size) if value else 0
    assert smoothing.tsb(y[None]) == approx([probability * size])


def test_intermittent_demand_is_forecast_at_its_mean_and_not_its_median():
    random = np.random.default_rng(0)
    demand = (random.random((12, 110)) < 0.3) * random.integers(4, 11, (12, 110))
    frame = pd.concat(weekly(y, part=f"p{at}") for at, y in enumerate(demand))
    run = spotcheck.compare(frame, "y", horizon=13, preset="quick", folds=3)
    assert run.metric == "rmsse"
    for name in (None, "croston", "stack-vote"):
        assert run.predict(name=name).y.sum() == approx(12 * 13 * 0.3 * 7, rel=0.15)


@pytest.mark.parametrize("factors", [{"none": 1, "sale": 3}, {"none": 1, "cut": 1.7, "free": 4, "closed": 0}])
def test_past_promotions_do_not_pass_for_level_or_season(factors):
    random = np.random.default_rng(0)
    kinds = np.where(random.random(138) < 0.6, "none", random.choice(list(factors), 138))
    truth = 100.0 * pd.Series(kinds).map(factors)
    y = (truth * random.normal(1, 0.02, 138)).where(truth.index < 130)
    run = spotcheck.compare(weekly(y, kind=kinds), "y", horizon=8, known="kind", preset="quick", folds=3)
    assert run.predict().y.tolist() == approx(truth[130:].tolist(), rel=0.03, abs=3)


def test_holidays_are_known_in_advance_and_need_no_package_to_predict(monkeypatch):
    days = pd.date_range("2021-01-01", "2024-06-30")
    y = np.random.default_rng(0).normal(100, 3, len(days)) * np.where(days.strftime("%m%d") == "0704", 0.3, 1)
    frame, options = pd.DataFrame({"day": days, "y": y}), {"horizon": 7, "models": "ets", "folds": 2}
    run = spotcheck.compare(frame, "y", holidays="us", **options)
    monkeypatch.setitem(sys.modules, "holidays", None)
    assert run.predict(name="ets").y.tolist() == approx([100, 100, 100, 30, 100, 100, 100], abs=6)
    with pytest.raises(spotcheck.SpotcheckError, match=r"install.* holidays"):
        spotcheck.compare(frame, "y", holidays="US", **options)


def test_a_preset_ends_with_an_even_combination_that_keeps_the_methods_and_wins_ties():
    run = finished_run(shops(), target="sales", horizon=7, folds=2)
    params = run.all_entries()["stack-vote"].recipe.params
    assert run.leaderboard().winner.name == "stack-vote"
    assert params["weights"] == [0.2] * 5 and {"ets", "theta"} < set(params["members"])
    opened = spotcheck.open_run()
    members = [opened.predict(name=name).sales for name in params["members"]]
    assert opened.predict().sales.tolist() == approx(np.mean(members, axis=0))


def test_a_baseline_that_wins_makes_the_forecast():
    y = np.tile(np.random.default_rng(0).integers(10, 90, 52), 4)
    run = spotcheck.compare(weekly(y), "y", horizon=4, models="theta", folds=2)
    assert run.predict().y.tolist() == y[:4].tolist()
    assert command_json("inspect", "last", "--plot", "future")["forecast"] == y[:4].tolist()
    succeeds("report", "last", "--out", "report.md")
    with open("report.md") as report:
        assert "It comes from repeating the last year." in report.read()


def test_a_gap_is_a_lead_time():
    frame = shops()
    run = finished_run(frame, target="sales", horizon=3, gap=4, models="ets", folds=2)
    for train, test in splits_of(run):
        assert set((frame.date[test] - frame.date[train].max()).dt.days) == {5, 6, 7}
    opened = spotcheck.open_run()
    assert set((opened.predict().date - frame.date.max()).dt.days) == {5, 6, 7}
    assert opened.evaluate(shops(130)).rows == 3 * 6


def test_the_folds_include_the_coming_weeks_of_a_year_earlier_and_the_range_holds_them():
    days = pd.date_range("2021-01-01", "2024-12-10")
    is_christmas = (days.month == 12) & (days.day > 12)
    y = np.random.default_rng(0).normal(100, np.where(is_christmas, 50, 5))
    run = finished_run(pd.DataFrame({"day": days, "y": y}), horizon=21, models="theta")
    assert pd.Timestamp("2023-12-25") in days[splits_of(run)[0][1]]
    expected = run.leaderboard().expected
    assert expected.low < 5 and expected.high > 40


def test_an_incomplete_last_month_is_named_and_lowers_no_forecast():
    months = pd.date_range("2019-01-01", periods=70, freq="MS")
    y = np.append(np.random.default_rng(0).normal(200, 8, 69), 45)
    run = spotcheck.compare(pd.DataFrame({"month": months, "y": y}), "y", horizon=6, models="ets")
    assert "incomplete-period" in [finding.code for finding in run.findings]
    assert run.predict(name="ets").y.mean() == approx(200, rel=0.04)


def test_the_next_steps_are_drawn_as_predict_writes_them_and_effects_are_left_out():
    frame = shops()
    finished_run(frame, target="sales", horizon=7, models="ets", folds=3)
    drawn = command_json("inspect", "last", "--plot", "future", "--series", "C")
    written = spotcheck.open_run().predict(interval=0.9).query("shop == 'C'")
    for key, column in {"forecast": "sales", "low": "low(sales)", "high": "high(sales)"}.items():
        assert drawn[key] == approx(written[column].tolist())
    assert drawn["actual"] == approx(frame.sales[-24:].tolist())
    assert drawn["times"][23:25] == ["2024-04-29", "2024-04-30"]
    succeeds("report", "last", "--out", "report.html", "--series", "C")
    with open("report.html") as report:
        assert re.search("The forecast of C for.*90% interval", report.read(), re.DOTALL)
    assert "Z" in refusal("report", "last", "--out", "other.html", "--series", "Z")
    assert "no meaning" in refusal("inspect", "last", "--plot", "effect")
