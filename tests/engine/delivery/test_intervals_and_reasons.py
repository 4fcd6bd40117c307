import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spotcheck
from spotcheck.api import deliver
from spotcheck.api.monitor import Monitor
from spotcheck.api.refit import Refit
from spotcheck.api.requests import PredictRequest
from spotcheck.delivery.intervals import Intervals, calibrate
from spotcheck.errors import Cancelled
from spotcheck.options import Options
from tests.support.commands import command_json, refusal, succeeds
from tests.support.runs import finished_run
from tests.support.tables import patients, rows_of

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]


def houses(rows, seed):
    """Errors grow with the price."""
    random = np.random.default_rng(seed)
    area = random.uniform(1, 10, rows).round(3)
    return pd.DataFrame(
        {"area": area, "age": random.normal(size=rows).round(2), "y": area * random.normal(10, 2, rows)}
    )


def covered(frame, predicted):
    return frame.y.between(predicted["low(y)"], predicted["high(y)"])


def test_with_few_rows_an_interval_is_the_conformal_quantile_of_the_errors():
    errors = np.random.default_rng(0).permutation(39) + 1.0
    levels = calibrate(errors, np.full(39, 100.0), np.ones(39), 39, 39)
    widths = {each.level: each.widths[0] for each in levels}
    assert max(widths) == 0.975 and widths[0.975] == 39 and widths[0.95] >= np.ceil(40 * 0.95)
    low, high = Intervals(levels, 90.0, None).around(np.array([100.0]), 0.9625)
    assert (low[0], high[0]) == (90, approx(100 + (widths[0.95] + widths[0.975]) / 2))


def test_intervals_cover_cheap_and_dear_rows_alike_and_a_saved_model_gives_the_same():
    finished_run(houses(1200, 0), target="y", models="lr", folds=3)
    new = houses(6000, 1)
    new.to_csv("new.csv", index=False)
    succeeds("export", "last", "--out", "m.skops")
    said = command_json("predict", "m.skops", "new.csv", "--interval", 0.9, "--out", "out.csv")
    predicted = pd.read_csv("out.csv")
    assert said["columns"] == list(predicted) == ["y", "low(y)", "high(y)"]
    pd.testing.assert_frame_equal(spotcheck.open_run().predict(new, interval=0.9), predicted)
    assert 0.88 <= covered(new, predicted).mean() <= 0.93
    assert covered(new, predicted).groupby(pd.qcut(predicted.y, 3)).mean().between(0.86, 0.94).all()
    half = spotcheck.open_model("m.skops").predict(new, interval=0.5)
    wider = spotcheck.open_model("m.skops").predict(new, interval=0.925)
    assert (wider["high(y)"] >= predicted["high(y)"] - 1e-9).all()
    assert covered(new, half).mean() == approx(0.5, abs=0.04)


def test_intervals_are_for_unseen_groups():
    """A neighbour from the same patient would make the errors look tiny."""
    finished_run(patients(count=100, visits=4, classes=0), target="y", models="knn-1", folds=3)
    new = patients(count=500, visits=1, seed=1, classes=0)
    assert 0.85 <= covered(new, spotcheck.open_run().predict(new, interval=0.9)).mean() <= 0.97


def test_under_time_order_intervals_follow_the_later_errors():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1500), "x": random.normal(size=1500)})
    frame["y"] = frame.x + random.normal(size=1500) * np.where(frame.index < 500, 0.1, 1)
    finished_run(frame[:1000], target="y", time="day", features="x", models="lr", folds=4)
    assert (
        0.86 <= covered(frame[1000:], spotcheck.open_run().predict(frame[1000:], interval=0.9)).mean() <= 0.95
    )


def test_reasons_are_the_largest_effects_and_all_add_up_to_the_probability(people_run):
    words = ["new.csv", "--probabilities", "--id", "id", "--reasons"]
    said = command_json("predict", "last", *words, 9, "--out", "all.csv")
    every, (base,) = pd.read_csv("all.csv"), said["base_values"]
    effects = every.filter(like="effect(")
    assert base["of"]["class"] == "lived" and base["base"] + effects.sum(axis=1).to_numpy() == approx(
        every["p(lived)"]
    )
    assert all(set(row) == {"sex", "port", "age", "fare"} for row in every.filter(like="reason(").to_numpy())
    assert (np.diff(effects.abs()) <= 0).all()
    succeeds("export", "last", "--out", "m.skops")
    succeeds("predict", "m.skops", *words, 2, "--out", "two.csv")
    assert rows_of("two.csv") == [row[:10] for row in rows_of("all.csv")]
    assert rows_of("two.csv")[0][4:] == [
        f"{kind}({n})" for n in (1, 2) for kind in ("reason", "value", "effect")
    ]


def test_finding_reasons_tells_its_progress_and_can_be_cancelled(people_run, tmp_path):
    refit, told = Refit(people_run), []
    table = deliver.read_new_table(refit.unfitted.card, Options("new.csv"))

    def tell(doing):
        told.append(doing)
        if "reasons" in doing:
            watch.cancelled.set()

    watch = Monitor(tell)
    with pytest.raises(Cancelled):
        deliver.predict(refit, table, PredictRequest(out="out.csv", reasons=1), watch=watch)
    assert told[-1] == "Finding the reasons: 1 of 25 rows" and not (tmp_path / "out.csv").exists()


def test_intervals_and_reasons_that_cannot_be_had_are_refused(people_run):
    predict = ["predict", "last", "new.csv", "--out", "out.csv"]
    assert "numeric target" in refusal(*predict, "--interval", 0.9)
    assert "Choose from 'died', 'lived'" in refusal(*predict, "--reasons", 1, "--class", "maybe")
    assert "needs reasons" in refusal(*predict, "--class", "died")
    finished_run("train.csv", target="fare", drop="fate", models="lr", folds=2)
    assert "such as 0.9, not 90" in refusal(*predict, "--interval", 90)
    assert "The highest level that they allow is 0.975" in refusal(*predict, "--interval", 0.99)
