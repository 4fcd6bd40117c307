"""Intervals and reasons for rows with new blanks or categories, and under row weights."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import spotcheck

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore::UserWarning")]


def flats(rows, seed):
    random = np.random.default_rng(seed)
    area, district = random.uniform(30, 150, rows), random.integers(0, 6, rows)
    price = 3 * area + 40 * district + random.normal(0, 10, rows)
    return pd.DataFrame({"area": area, "district": np.array(list("ABCDEF"))[district], "y": price})


@pytest.mark.parametrize("model", ["lr", "lgbm-0.1-100"])
@pytest.mark.parametrize(("column", "value"), [("area", np.nan), ("district", "Z")])
def test_rows_with_a_new_blank_or_category_get_an_interval_that_holds(model, column, value):
    run, new = spotcheck.compare(flats(600, 0), "y", models=model, folds=3), flats(800, 1)
    is_changed = new.index % 2 == 1
    new[column] = new[column].mask(is_changed, value)
    with pytest.warns(UserWarning, match=f"wider for 400 rows .* '{column}'"):
        found = run.predict(new.drop(columns="y"), interval=0.9, reasons=2)
    is_held = new.y.between(found["low(y)"], found["high(y)"])
    assert (is_held[is_changed].mean(), is_held[~is_changed].mean()) == approx((0.9, 0.9), abs=0.06)
    total = found.attrs["base_values"]["y"] + found["effect(1)"] + found["effect(2)"]
    assert total.tolist() == approx(found.y.tolist(), abs=0.2)


def held(run, new):
    found = run.predict(new.drop(columns="y"), interval=0.9)
    return new.y.between(found["low(y)"], found["high(y)"]).mean()


def test_a_blank_that_a_derived_column_would_have_filled_widens_the_interval_too():
    run = spotcheck.compare(flats(400, 0), "y", derive="square=area*area", models="lr", folds=3)
    assert held(run, flats(400, 1).assign(area=np.nan)) > 0.85


def test_the_interval_holds_for_a_blank_flag_whose_effect_is_far_from_normal():
    def table(seed):
        random = np.random.default_rng(seed)
        x, flag = random.normal(size=600), random.integers(0, 2, 600)
        return pd.DataFrame({"x": x, "flag": flag, "y": x + 10 * flag + random.normal(size=600)})

    run = spotcheck.compare(table(0), "y", models="lr", folds=3)
    assert held(run, table(1).assign(flag=np.nan)) == approx(0.9, abs=0.05)


def test_a_blank_text_is_stood_in_for_by_the_new_tables_or_else_gets_no_interval():
    def table(seed):
        random = np.random.default_rng(seed)
        words = ["the", "room", "was", "and", "with", "stay", "great", "awful", "late"]
        texts = pd.Series([" ".join(random.choice(words, 9)) for _ in range(400)])
        return pd.DataFrame({"note": texts, "y": 20 * texts.str.contains("great") + random.normal(size=400)})

    run, new = spotcheck.compare(table(0), "y", models="ridge-1.0", folds=3), table(1)
    assert held(run, new.assign(note=new.note.mask(new.index >= 50))) > 0.8
    with pytest.warns(UserWarning, match="no interval for 400 rows"):
        assert run.predict(new.assign(note=None), interval=0.9)["low(y)"].isna().all()


def test_blanks_that_training_often_had_widen_nothing(recwarn):
    old, new = (
        frame.assign(area=frame.area.mask(frame.index % 3 == 0)) for frame in (flats(400, 0), flats(60, 1))
    )
    spotcheck.compare(old, "y", models="lr", folds=3).predict(new, interval=0.9)
    assert not [each for each in recwarn if "wider" in str(each.message)]


@pytest.mark.parametrize(
    "model", ["lr", "xgb-0.1-100-0.8-4", "lgbm-0.1-100", "hgb-0.1-100", "cart:max_depth=3"]
)
def test_the_base_value_of_the_reasons_is_the_weighted_mean(model):
    random = np.random.default_rng(0)
    x, is_urban = random.normal(size=400), random.random(400) < 0.2
    frame = pd.DataFrame({"x": x, "urban": is_urban, "w": 1 + 11 * is_urban, "y": 50 + 50 * is_urban + 5 * x})
    found = spotcheck.compare(frame, "y", weight="w", models=model, folds=3).predict(frame[:2], reasons=2)
    assert found.attrs["base_values"]["y"] == approx(np.average(frame.y, weights=frame.w), abs=1.5)
