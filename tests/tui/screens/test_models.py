import random
from contextlib import asynccontextmanager

import numpy as np
import pytest

from spotcheck.api.runs import list_runs
from spotcheck.api.setup import prepare_run
from spotcheck.catalog.groups.boosting import ABSENT
from spotcheck.data.read import read_table
from spotcheck_tui.launch import parting_words
from tests.support.user import opened, read_back


@asynccontextmanager
async def at_models(**choices):
    async with opened("customers.csv", **choices) as user:
        await user.press("enter")
        yield user


def families(user):
    return {candidate.recipe.family for candidate in user.draft.setup.candidates} - {"baseline"}


def tried(user, family):
    return [c.recipe.params for c in user.draft.setup.candidates if c.recipe.family == family]


async def test_the_cost_and_the_command_follow_the_presets_of_the_command_line(customers):
    async with at_models(models=("knn-3", "lda"), folds=4) as user:
        assert "That is 12 fits" in user.line_with("Try 3 models")
        assert "spotcheck run customers.csv --target churn --models knn-3,lda --folds 4" in user.text


async def test_families_are_found_and_switched_on_and_off(customers):
    async with at_models() as user:
        standard, before = families(user), user.options
        await user.find("adaboost")
        await user.press("space")
        await user.find("random forest")
        await user.press("space")
        assert families(user) == standard - {"rf"} | {"ada"}
        await user.press("space")
        await user.find("adaboost")
        await user.press("space")
        assert user.options == before
        await user.choose("try only")
        assert families(user) == {"ada"}
        await user.press("space")
        assert "at least one model" in user.text


async def test_editing_one_value_list_keeps_the_others_and_a_bad_value_is_refused(customers):
    async with at_models(models=("knn",), param=("knn.weights=uniform,distance",)) as user:
        await user.find("knn")
        await user.press("right", "j", "enter")
        await user.answer("2..4")
        assert len(tried(user, "knn")) == 6
        before = user.options
        await user.press("enter")
        await user.answer("-1")
        assert "knn.n_neighbors cannot be -1" in user.text
        await user.press("escape")
        assert user.options == before


async def test_a_presets_other_values_stay_when_one_list_is_edited(customers):
    async with at_models() as user:
        rounds = {params["n_estimators"] for params in tried(user, "xgb")}
        await user.find("xgb")
        await user.press("right", "j", "enter")
        await user.answer("0.3")
        assert {params["n_estimators"] for params in tried(user, "xgb")} == rounds
        assert {params["learning_rate"] for params in tried(user, "xgb")} == {0.3}


async def test_presets_preprocessing_wrappers_metric_and_splits_are_chosen_by_name(customers):
    async with at_models(repeats=2) as user:
        await user.choose("preset")
        await user.press(*"quick", "enter")
        await user.choose("preprocessing")
        await user.press("space", "space", "enter")
        await user.press("m", *"roc_auc", "enter")
        await user.choose("splits")
        await user.press(*"leave-p-groups", "enter")
        await user.press(*"shop", "enter")
        await user.find("bayes")
        await user.choose("wrap")
        await user.press(*"bag", "enter")
        assert user.options.arguments()[3:] == [
            *("--preset", "quick", "--models", "bag(bayes)", "--views", "auto,none", "--metric", "roc_auc"),
            *("--cv", "leave-p-groups-out", "--group", "shop, town"),
        ]


async def test_settings_are_typed_checked_and_reset(customers):
    async with at_models() as user:
        await user.press("tab")
        await user.find("holdout")
        await user.press("enter")
        await user.answer("a fifth")
        assert "Holdout share needs a number" in user.text
        await user.answer("0.2")
        assert user.draft.setup.plan.holdout_rows == 24
        await user.press("x")
        assert user.options.holdout is None


async def test_an_unshuffled_holdout_can_be_drawn_at_random(customers):
    async with at_models() as user:
        await user.press("tab")
        await user.find("holdout")
        await user.press("enter")
        await user.answer("0.2")
        assert "shuffle_holdout" not in [row.name for row in user.app.screen.form.settings()]
        await user.find("keep row order")
        await user.press("enter")
        assert user.draft.setup.rows.holdout.test.min() == 96
        await user.find("random holdout")
        await user.press("enter")
        assert user.options.shuffle_holdout and user.draft.setup.rows.holdout.test.min() < 96


async def test_options_that_were_refused_from_the_start_block_the_run_until_corrected(customers):
    async with at_models(metric="rmse", models=("nope",)) as user:
        assert "Cannot run" in user.text
        await user.press("enter")
        assert user.screen == "ErrorDialog"
        await user.press("escape")
        await user.choose("reset the models")
        assert "models in about" in user.line_with("Try ")


async def test_a_tall_terminal_starts_with_every_group_unfolded_and_says_what_each_family_is_good_for(
    customers,
):
    async with at_models(size=(160, 50)) as user:
        await user.press("space")  # any redraw once folded them again
        assert "Good where columns are many or correlated" in user.line_with("[ ] Ridge ")
        await user.press("z")
        assert "[ ] Ridge " not in user.text


TYPED = ["3", "5", "0.25", "2,4", "1..3", "x y", "none", "-1", "knn-9,bag(lda)", "tol=0.1"]
MOVES = [["j"], ["j", "j", "j"], ["k"], ["g", "j"], ["G"]]
COLUMN_KEYS = ["x", "x", "y", "c", "c", "c", "u"]
MODEL_KEYS = ["space", "space", "right", "right", "m", "x", "a", "u"]
SETTING_KEYS = ["c", "c", "c", "x"]


async def press_at_random(user, chance, keys, times):
    """For each value that was typed, whether it was accepted."""
    home, accepted = user.app.screen, []
    for _ in range(times):
        await user.press(*chance.choice(MOVES), chance.choice(keys))
        while (dialog := user.app.screen) is not home:
            if user.screen == "AskDialog":
                await user.answer(chance.choice(TYPED))
                accepted.append(user.app.screen is not dialog)
            elif user.screen == "PickDialog":
                await user.press(*["down"] * chance.randrange(5), "enter")
            if user.app.screen is dialog:
                await user.press("escape")
    return accepted


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
async def test_the_command_line_gives_the_same_run_after_random_keys(customers, seed):
    chance = random.Random(seed)
    async with opened("customers.csv", sample=100 if seed % 2 else None) as user:
        answers = await press_at_random(user, chance, COLUMN_KEYS, 6)
        await user.press("enter")
        answers += await press_at_random(user, chance, MODEL_KEYS, 8)
        await user.press("tab")
        answers += await press_at_random(user, chance, SETTING_KEYS, 8)
        assert any(answers), "no typed value was accepted"
        shown = user.draft.setup
        await user.choose("copy the command")
        line = user.app.clipboard
    typed = read_back(line)
    assert len(typed.arguments()) > 5
    again = prepare_run(read_table(typed), typed)
    assert (again.options, again.plan, again.candidates) == (shown.options, shown.plan, shown.candidates)
    assert again.dataset.frame.equals(shown.dataset.frame)
    assert all(
        np.array_equal(a.test, b.test) for a, b in zip(again.rows.splits, shown.rows.splits, strict=True)
    )


async def test_costs_are_typed_checked_and_become_the_metric(customers):
    async with at_models() as user:
        await user.press("tab")
        await user.find("costs")
        await user.press("enter")
        await user.answer("5")
        assert "two numbers above 0" in user.prose
        await user.answer("1:5")
        assert user.draft.setup.plan.metric == "cost"
        await user.press("escape")
        assert "least cost" in user.line_with("Threshold")


async def test_x_removes_a_model_that_was_added_by_name(customers):
    async with at_models(models=("lda",)) as user:
        await user.press("a", *"knn-3", "enter")
        assert user.options.models == ("lda", "knn-3")
        await user.press("j", "x")
        assert user.options.models == ("lda",)


async def test_unchanged_choices_lead_back_to_their_run_and_changed_ones_to_a_new_one(
    customers, inline_runner
):
    async with at_models(models=("lda",), folds=2, repeats=1) as user:
        await user.press("enter")
        await user.until("Expect about")
        await user.press("escape")
        assert "Enter goes back to it" in user.text
        await user.press("enter")
        assert "Expect about" in user.text and len(list_runs()) == 1
        await user.press("escape", "a", *"knn-3", "enter", "enter")
        await user.until("Expect about")
        assert len(list_runs()) == 2


async def test_choices_that_were_never_run_are_printed_as_a_command_on_the_way_out(customers):
    async with at_models(models=("lda",)) as user:
        assert parting_words(user.app) == []
        await user.press("a", *"knn-3", "enter")
        assert parting_words(user.app)[1].split() == [
            "spotcheck",
            "open",
            "customers.csv",
            "--target",
            "churn",
            "--models",
            "lda,knn-3",
        ]


async def test_typing_replaces_a_settings_value_and_the_cursor_passes_over_headings(customers):
    async with opened("customers.csv", size=(160, 50), folds=4) as user:
        await user.press("enter", "tab", *"jjjj", "enter", "3", "enter")
        assert user.options.folds == 3
        await user.press(*"jjjj")
        assert user.app.screen.settings.current.name == "weight"
        assert all(group in user.text for group in ("Scoring", "Boosting", "Naive Bayes", "Neural networks"))


async def test_a_family_that_is_not_installed_can_be_excluded(customers, monkeypatch):
    monkeypatch.setitem(ABSENT, "absent", "absent-boost")
    async with opened("customers.csv", exclude=("absent", "bayes")) as user:
        await user.press("enter")
        assert user.draft.problem is None and "bayes" not in {
            each.name for each in user.draft.setup.candidates
        }
