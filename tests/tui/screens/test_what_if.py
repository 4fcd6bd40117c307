import shlex

import pandas as pd
import pytest

from tests.support.commands import command_json
from tests.support.inspecting import numbers, run_of
from tests.support.runs import finished_run
from tests.support.tables import people, shops
from tests.support.user import watching

pytestmark = pytest.mark.usefixtures("inline_runner")


async def opened_row(user):
    await user.press("w")
    await user.until("The smallest change")
    return user.app.screen


async def test_keys_typed_ahead_reach_the_row_and_a_wrong_row_number_loses_nothing(run):
    async with watching(run) as user:
        await user.press("w", "right")
        await user.until("(was ")
        await user.choose("go to a row")
        await user.press(*"9999", "enter")
        await user.until("no row 9,999")
        await user.press("escape")
        assert "(was " in user.prose


async def test_the_arrows_and_typing_move_the_prediction_as_the_copied_command_does(run):
    async with watching(run) as user:
        screen = await opened_row(user)
        assert f"Row {numbers(run, 'mistakes')['listed']['rows'][0][0]} " in user.lines[0]
        first = screen.answer["prediction"]
        await user.press("right", "right", "j", "-", "9", "9", "enter")
        assert (
            f"(was {first:.3f})" in user.prose
            and "! -99 ←" in user.prose
            and "Training saw only" in user.prose
        )
        await user.choose("copy the command")
        found = command_json(*shlex.split(user.app.clipboard)[1:])
        await user.press("escape")
        assert f"is {found['prediction']:.3f} (was" in user.prose
        assert sum(each["is_changed"] for each in found["reasons"]) == 2
        await user.press("x", "u", "u", "u", "u")
        assert f"is {first:.3f}." in user.prose and "←" not in "".join(user.lines[:-1])


async def test_f_flips_the_decision_and_a_value_that_cannot_be_read_stays_to_be_corrected(run):
    async with watching(run, ascii_only=True) as user:
        screen = await opened_row(user)
        before = screen.answer["decision"]
        await user.press("F")
        assert f"It now predicts '{({'yes', 'no'} - {before}).pop()}'" in user.prose
        await user.press("enter", *"abc", "enter")
        assert "takes a number" in user.prose and "'abc'" in user.prose


async def test_a_category_is_chosen_from_a_list_and_a_large_screen_draws_each_columns_curve(tmp_path, frame):
    run = run_of(tmp_path, frame, features=["a", "b", "c", "region"])
    async with watching(run, (160, 50)) as user:
        await user.press("w")
        await user.until("By region")
        assert "By a" in user.text and "→ a" in user.text
        await user.find("region")
        await user.press("enter", *"west", "enter")
        assert "Training never saw this category" in user.prose
        await user.press("tab")
        await user.until(f"Row {numbers(run, 'mistakes')['listed']['rows'][1][0]} ")
        assert "west" not in user.text


async def test_predictions_open_with_the_highest_first_and_enter_gives_the_reasons_of_that_row():
    people(120).to_csv("train.csv", index=False)
    people(25, seed=1, first=500).drop(columns="fate").to_csv("new.csv", index=False)
    run = finished_run("train.csv", target="fate", models="logistic", folds=2)
    command_json("predict", "last", "new.csv", "--id", "id", "--probabilities", "--out", "expected.csv")
    expected, score = pd.read_csv("expected.csv"), f"p({run.plan.positive})"
    ranked = expected.sort_values(score, ascending=False)
    async with watching(run) as user:
        await user.press("P", *"new", "enter", "enter")
        assert list(pd.read_csv("predictions.csv")) == ["id", "fate"]
        assert user.line_with("›  ").split()[2] == str(ranked.id.iloc[0]) and f"{score}↓" in user.text
        await user.press("j", "enter")
        await user.until(f"is {ranked[score].iloc[1]:.3f}.")
        assert f"(id {ranked.id.iloc[1]})" in user.lines[0]


async def test_a_forecast_opens_in_the_order_of_its_steps_and_says_why_it_cannot_be_changed():
    run = finished_run(shops(), target="sales", horizon=7, models="lr", folds=2)
    async with watching(run) as user:
        await user.press("P", "enter")
        first = pd.read_csv("forecast.csv").iloc[0]
        assert all(str(cell) in user.line_with("›  ") for cell in first[:2])
        await user.press("enter")
        await user.until("The predicted sales is")
        await user.press("right")
        assert "made from its scaled history" in user.prose
