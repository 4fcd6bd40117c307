import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spotcheck
from tests.support.commands import command_json, succeeds
from tests.support.runs import by_name, finished_run, splits_of, stored
from tests.support.tables import shops

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]


def last_week(frame, train, test):
    """Each tested row's latest training value of the same shop and weekday."""
    keyed = frame.assign(weekday=frame.date.dt.day_of_week).set_index(["shop", "weekday"])
    latest = keyed.iloc[train].sort_values("date").groupby(["shop", "weekday"]).sales.last()
    return latest[keyed.index[test]].to_numpy()


@pytest.mark.parametrize("horizon", [None, 10])
def test_the_baselines_repeat_the_last_week_and_the_last_value_of_each_series(horizon):
    frame = shops().drop(index=[111, 112, 215]).reset_index(drop=True)
    run = finished_run(frame, target="sales", models="lr", folds=3, horizon=horizon)
    predictions = stored(run)[2]
    for fold, (train, test) in enumerate(splits_of(run)):
        latest = frame.iloc[train].sort_values("date").groupby("shop").sales.last()
        assert predictions["seasonal"][fold].values == approx(last_week(frame, train, test))
        assert predictions["last-value"][fold].values == approx(latest[frame.shop[test]].to_numpy())


def test_a_baseline_that_beats_the_winner_comes_first_in_the_summary_with_a_horizon():
    shops()[["date", "shop", "wind", "sales"]].to_csv("shops.csv", index=False)
    said = succeeds("run", "shops.csv", "--target", "sales", "--models", "knn-7", "--folds", 3).stdout
    summary = " ".join(said.split("Summary")[1].split()[1:])
    assert summary.startswith("No model beats repeating the last week") and "add --horizon 7" in summary
    assert "steps of 1 day, with a weekly season, for 3 series by shop" in " ".join(said.split())


@pytest.mark.parametrize("seed", range(4))
def test_nothing_after_an_origin_changes_that_folds_predictions(seed):
    random = np.random.default_rng(seed)
    frame = shops(seed=seed).sample(frac=0.93, random_state=seed, ignore_index=True)
    options = {
        "target": "sales",
        "models": "ridge-1.0,cart,ets,theta,croston",
        "folds": 3,
        "horizon": int(random.integers(1, 15)),
    }
    options |= [{}, {"known": "promo", "holidays": "US"}, {"gap": 5}, {"every": "day", "absent": "zero"}][
        seed
    ]
    run, fold = finished_run(frame, **options), seed % 3
    is_later = frame.date > run.dataset().frame.date[splits_of(run)[fold][0]].max()
    changed = frame.copy()
    changed.loc[is_later, ["sales", "wind"]] = random.normal(0, 10.0**seed, (is_later.sum(), 2))
    before, after = stored(run)[2], stored(finished_run(changed, **options))[2]
    assert len(before) >= 8
    for name, folds in before.items():
        assert np.array_equal(folds[fold].values, after[name][fold].values), name


def test_a_random_walk_is_no_easier_than_theory_allows():
    walks = np.random.default_rng(0).normal(size=(12, 300)).cumsum(axis=1)
    frame = pd.DataFrame({"t": np.tile(range(300), 12), "walk": np.repeat(list("abcdefghijkl"), 300)})
    options = {"target": "y", "time": "t", "horizon": 20, "metric": "rmse", "folds": 8}
    board = finished_run(frame.assign(y=walks.ravel()), models="ridge-1.0", **options).leaderboard()
    assert by_name(board)["last-value"].mean == approx(np.sqrt(10.5), rel=0.15)
    assert board.winner.mean == approx(np.sqrt(10.5), rel=0.15) and board.finding("no-signal")
    steps = command_json("inspect", "last", "--plot", "horizon")["steps"]
    assert [steps[0]["error"], steps[-1]["error"]] == approx([1, np.sqrt(20)], rel=0.25)


def test_the_metrics_and_the_error_by_step_match_a_calculation_by_hand():
    frame = shops()
    run = finished_run(frame, target="sales", models="lr", folds=3, horizon=4)
    tested = spotcheck.open_run().out_of_fold().join(frame)
    for fold, (train, test) in enumerate(splits_of(run)):
        past = frame.iloc[np.sort(train)]
        scales = past.groupby("shop").sales.agg(lambda sales: sales.diff(7).abs().mean())
        tested.loc[test, "scaled"] = (tested.actual - tested.predicted).abs() / tested.shop.map(scales)
        tested.loc[test, "step"] = (tested.date - past.date.max()).dt.days
        errors, total = (tested.predicted - tested.actual)[test], tested.actual[test].sum()
        squares = past.groupby("shop").sales.agg(lambda sales: sales.diff(7).pow(2).mean())
        by_hand = {
            "mase": tested.scaled[test].mean(),
            "rmsse": np.sqrt((errors**2 / tested.shop[test].map(squares)).mean()),
            "wape": errors.abs().sum() / total,
            "bias": errors.sum() / total,
        }
        scores = run.all_entries()["lr"].summary.scores
        assert {name: scores[name][fold] for name in by_hand} == approx(by_hand)
    steps = command_json("inspect", "last", "--plot", "horizon")["steps"]
    assert [step["mase"] for step in steps] == approx(tested.groupby("step").scaled.mean().tolist())
    drawn = command_json("inspect", "last", "--plot", "forecast", "--series", "C")
    assert drawn["forecast"][-12:] == approx(tested.predicted[tested.shop == "C"].tolist())
    assert drawn["actual"][-12:] == approx(frame.sales[-12:].tolist())


def test_a_product_that_is_launched_late_is_scaled_by_its_own_sales():
    frame = shops()
    frame.loc[(frame.shop == "C") & (frame.date < "2024-04-01"), "sales"] = 0
    finished_run(frame, target="sales", models="ridge-1.0", folds=5, horizon=7, known="promo")
    run = spotcheck.open_run()
    assert run.expected.score < 1
    plan = frame[frame.date > "2024-04-22"].assign(
        sales=np.nan, date=lambda rows: rows.date + pd.DateOffset(7)
    )
    forecast = run.predict(plan, interval=0.9)
    assert (forecast["high(sales)"] < 3 * forecast.sales).all()


def test_a_large_table_learns_from_a_sample_of_origins_and_tests_every_row(monkeypatch):
    monkeypatch.setattr("spotcheck.runtime.features.history.MAX_CELLS", 20_000)
    run = finished_run(shops(), target="sales", models="ridge-1.0", folds=2, horizon=1)
    rows = stored(run)[0]
    assert 80 < np.count_nonzero(rows.anchors.history) < 140 and len(rows.tested) == 6


def test_trees_follow_a_trend_beyond_the_values_that_they_saw():
    y = 50 + 2.0 * np.arange(120) + np.random.default_rng(0).normal(0, 0.5, 120)
    frame = pd.DataFrame({"month": pd.date_range("2010-01-01", periods=120, freq="MS"), "y": y})
    forecast = spotcheck.compare(frame, "y", models="cart", folds=2).predict()
    assert forecast.y.tolist() == approx(50 + 2.0 * np.arange(120, 132), rel=0.02)
