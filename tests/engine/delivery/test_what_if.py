import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.model_selection import cross_val_predict

from spotcheck.api import deliver
from spotcheck.api.refit import Refit
from spotcheck.api.requests import PredictRequest
from spotcheck.api.rows import predicted_rows
from spotcheck.api.what_if import NewRows, RunRows
from spotcheck.delivery.intervals import ObservedShares
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.seen_values import SeenCategories, SeenDates, SeenNumbers
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells, Style, Styled
from tests.support.commands import command_json, refusal, succeeds
from tests.support.inspecting import FEATURES, folds, logistic, numbers, run_of, table
from tests.support.runs import finished_run
from tests.support.tables import shops

pytestmark = pytest.mark.usefixtures("inline_runner")


def fit_without(run, frame, position):
    train = next(train for train, test in folds(run) if position in test)
    return logistic().fit(frame.loc[train, FEATURES], frame.y[train])


def sales(rows=240, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"size": random.integers(20, 200, rows), "rooms": random.integers(1, 6, rows)})
    frame["town"] = random.choice(["Aby", "Bor", "Cal"], rows)
    frame["sold"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")).date
    frame["price"] = 3 * frame["size"] / frame.rooms + 40 * (frame.town == "Bor") + random.normal(0, 9, rows)
    return frame


def seen(kind, values, style=None):
    return kind("x", Styled(Cells.of(pd.Series(values))), style or Style())


def test_a_changed_row_gets_the_prediction_of_scikit_learns_fit_that_had_not_seen_it(tmp_path):
    run = run_of(tmp_path, frame := table())
    found = command_json(
        "inspect", "last", "--plot", "reasons", "--row", 7, "--set", "a=2.5", "--set", "b=-1"
    )
    row, model = frame.loc[[6], FEATURES], fit_without(run, frame, 6)
    changed = row.assign(a=2.5, b=-1)
    assert found["before"]["prediction"] == pytest.approx(model.predict_proba(row)[0, 1], abs=1e-6)
    assert found["prediction"] == pytest.approx(model.predict_proba(changed)[0, 1], abs=1e-6)
    assert found["decision"] == model.predict(changed)[0]
    assert found["base"] + sum(each["effect"] for each in found["reasons"]) == pytest.approx(
        found["prediction"]
    )
    stored = {each["column"]: each["effect"] for each in numbers(run, "reasons", row=7)["reasons"]}
    assert {each["column"]: each["effect_before"] for each in found["reasons"]} == pytest.approx(stored)


def test_each_flip_lies_just_past_the_linear_boundary_and_the_smallest_comes_first(tmp_path):
    run = run_of(tmp_path, frame := table())
    flips = command_json("inspect", "last", "--row", 3, "--flip")["flips"]
    row, model = frame.loc[[2], FEATURES], fit_without(run, frame, 2)
    slopes = dict(zip(FEATURES, model[1].coef_[0] / model[0].scale_, strict=True))
    edges = {
        name: row[name].item() - model.decision_function(row)[0] / slope for name, slope in slopes.items()
    }
    within = {name: edge for name, edge in edges.items() if frame[name].min() < edge < frame[name].max()}
    assert within and {flip["column"]: float(flip["value"]) for flip in flips} == pytest.approx(
        within, abs=0.02
    )
    for flip in flips:
        assert model.predict(row.assign(**{flip["column"]: float(flip["value"])}))[0] == flip["decision"]
    passed = {
        name: frame[name].between(*sorted([edge, row[name].item()])).mean() for name, edge in within.items()
    }
    assert flips[0]["column"] == min(passed, key=passed.get)


def test_the_decision_follows_the_runs_threshold(tmp_path):
    run = run_of(tmp_path, table(), threshold="0.9")
    row = RunRows(Refit(run)).open(1)
    answers = [row.answer({"a": a, "b": b}) for a in (-9.0, -2.0, 0.0, 2.0, 9.0) for b in (-3.0, 0.0, 3.0)]
    assert any(0.5 < each["prediction"] < 0.9 for each in answers)
    assert all((each["decision"] == "yes") == (each["prediction"] >= 0.9) for each in answers)


@pytest.mark.parametrize(
    "change", [{"size": 90}, {"town": "BOR", "sold": "2021-03-04"}, {"rooms": None}, {"town": "Dun"}]
)
def test_a_changed_new_row_gets_what_predict_gives_for_the_edited_file(change):
    sales().to_csv("train.csv", index=False)
    run = finished_run("train.csv", target="price", models="lr", folds=3, derive="each=size/rooms")
    new, refit = sales(3, seed=1).drop(columns="price"), Refit(run)
    new.to_csv("new.csv", index=False)
    file = deliver.read_new_table(refit.unfitted.card, Options("new.csv"))
    row = NewRows(refit, file, new[[]]).open(2)
    answer = row.answer(row.read_changes(f"{name}={value or ''}" for name, value in change.items()))
    new.assign(**change).to_csv("edited.csv", index=False)
    edited = deliver.read_new_table(refit.unfitted.card, Options("edited.csv"))
    expected = deliver.predict(refit, edited, PredictRequest(interval=0.9)).frame.iloc[1]
    assert [answer["prediction"], answer["interval"]["low"], answer["interval"]["high"]] == pytest.approx(
        list(expected)
    )


@pytest.mark.parametrize("typed", ["2023-12-31T23:00:00+01:00", "2023-07-01T00:30:00+02:00"])
def test_a_time_with_a_zone_is_shown_and_changed_on_its_own_clock(typed):
    times = pd.date_range("2023-04-01", periods=400, freq="17h", tz="Europe/Berlin")
    frame = pd.DataFrame({"when": [time.isoformat() for time in times], "y": times.hour + times.month})
    frame.sample(frac=1, random_state=0).to_csv("train.csv", index=False)
    refit = Refit(finished_run("train.csv", target="y", models="lr", folds=3, cv="kfold"), "lr")
    pd.DataFrame({"when": [frame.when[0], typed]}).to_csv("new.csv", index=False)
    file = deliver.read_new_table(refit.unfitted.card, Options("new.csv"))
    expected = deliver.predict(refit, file, PredictRequest()).frame
    row = NewRows(refit, file, expected[[]]).open(1)
    answer = row.answer(changes := row.read_changes([f"when={typed}"]))
    assert answer["prediction"] == pytest.approx(expected.y[1])
    assert answer["reasons"][0]["was"] == "2023-04-01"
    assert row.fit.seen["when"].text(changes["when"]) == typed.replace("T", " ")
    assert predicted_rows(refit.unfitted.card, expected, file)[0].when[0] == pd.Timestamp("2023-04-01")


def test_a_tags_chance_is_checked_against_the_tested_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    Y = (3 * X + random.normal(size=X.shape) > 0).astype(int)
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "a": Y[:, 0], "b": Y[:, 1]})
    run = finished_run(frame, target="a,b", models="logistic", folds=3)
    chances = cross_val_predict(logistic(), X, Y[:, 1], cv=list(folds(run)), method="predict_proba")[:, 1]
    answer = RunRows(Refit(run)).open(int(chances.argmax()) + 1, "b").answer({})
    is_near = np.abs(chances - chances.max()) <= 0.05
    assert answer["prediction"] == pytest.approx(chances.max(), abs=1e-4)
    assert (answer["observed"]["rows"], answer["observed"]["share"]) == (is_near.sum(), Y[is_near, 1].mean())


def test_values_that_training_never_saw_are_marked_and_bad_changes_are_refused():
    sales().assign(key=range(240)).to_csv("train.csv", index=False)
    finished_run("train.csv", target="price", models="lr", folds=3, derive="each=size/rooms", drop="key")
    said = " ".join(
        succeeds("inspect", "last", "--set", "size=900", "--set", "town=Dun", "--set", "sold=").stdout.split()
    )
    assert (
        "! size: Training saw only 20 to 199." in said and "! town: Training never saw this category." in said
    )
    assert "! sold: It was never missing in training." in said and "! rooms" not in said
    for change, cause in {
        "size=big": "size takes a number",
        "sold=soon": "sold takes a date",
        "size=1e999": "size takes a number",
        "each=3": "Change size or rooms instead",
        "key=3": "does not read key",
        "sise=3": "Did you mean 'size'",
        "size": "COLUMN=VALUE",
    }.items():
        assert cause in refusal("inspect", "last", "--set", change)


def test_a_forecasts_row_has_its_reasons_and_interval_but_cannot_be_changed():
    run = finished_run(shops(), target="sales", horizon=7, models="lr", folds=2)
    refit = Refit(run, "lr")
    expected = deliver.predict(refit, None, PredictRequest(interval=0.9)).frame
    row = NewRows(refit, None, expected.iloc[:, :2]).open(9)
    answer = row.answer({})
    found = [answer["prediction"], answer["interval"]["low"], answer["interval"]["high"]]
    assert found == pytest.approx(list(expected.iloc[8, 2:]))
    with pytest.raises(SpotcheckError, match="made from its scaled history"):
        row.read_changes(["sales=3"])


def test_the_arrows_step_through_round_numbers_the_few_values_seen_or_the_commonest_categories():
    ages = seen(SeenNumbers, np.arange(0, 101.0))
    assert [ages.step(33.0, 1), ages.step(33.0, -1), ages.step(0.0, -1), ages.step(None, 1)] == [
        34,
        32,
        0,
        50,
    ]
    classes = seen(SeenNumbers, [1.0, 2.0, 5.0])
    assert [classes.step(2.0, 1), classes.step(5.0, 1), classes.step(2.0, -1)] == [5, 5, 1]
    towns = seen(SeenCategories, list("abbccc"))
    assert [towns.step("c", 1), towns.step("c", -1), towns.step("new", 1)] == ["b", "a", "c"]
    days = seen(SeenDates, pd.date_range("2020-01-01", periods=30))
    assert days.text(days.step(days.read("2020-01-09"), 1)) == "2020-01-10"


def test_a_value_is_typed_as_it_is_shown_or_as_the_training_file_wrote_it():
    prices = seen(SeenNumbers, [1.5, 2.0], Style(decimal=","))
    assert [prices.read(text) for text in ("1.5", "1,5", " 2 ", "", "NA")] == [1.5, 1.5, 2, None, None]


def test_the_observed_share_has_wilsons_interval():
    probabilities, has_class = np.repeat([0.3, 0.8], 50), np.arange(100) % 5 == 0
    shares = ObservedShares(probabilities, has_class, np.ones(100))
    found, expected = shares.near(0.33, 0.9), binomtest(10, 50).proportion_ci(0.9, "wilson")
    assert (found["rows"], found["share"], found["low"], found["high"]) == pytest.approx((50, 0.2, *expected))
    assert shares.near(0.55, 0.9) is None
